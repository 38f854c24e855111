import numpy as np
import pandas as pd
import pytest

import ivbandit as ivb
from ivbandit import logs

ROLES = {"action": "arm", "reward": "reward", "propensity": "p"}
NAMES = ("ips", "snips", "doubly_robust")


def logged(rng, n):
    """Uniform play over its three arms is worth 1."""
    c = rng.normal(size=n)
    p = np.exp(0.5 * np.tanh(c)[:, None] * [-1, 0, 1] + [0, 0.3, 0.6])
    p /= p.sum(axis=1, keepdims=True)
    arm = (p.cumsum(axis=1) < rng.uniform(size=(n, 1))).sum(axis=1)
    return pd.DataFrame(
        {
            "c": c,
            "arm": arm,
            "p": p[np.arange(n), arm],
            "reward": arm * (1 + c) + rng.normal(size=n),
        }
    )


def test_the_estimates_follow_their_formulas_however_arms_are_named(rng):
    log = logged(rng, 500)
    w = 1 / 3 / log.p
    for arms in (log.arm, log.arm + 1, log.arm.map({0: "z", 1: "y", 2: "x"})):
        result = logs.evaluate(log.assign(arm=arms), **ROLES)
        assert result.ips.estimate == pytest.approx((w * log.reward).mean())
        assert result.snips.estimate == pytest.approx((w * log.reward).sum() / w.sum())
        assert result.effective_sample_size == pytest.approx(w.sum() ** 2 / (w**2).sum())
        assert result.warnings == []


def test_intervals_cover_and_a_model_narrows_them(rng):
    results = [logs.evaluate(logged(rng, 600), **ROLES, context="c") for _ in range(400)]
    widths = {}
    for name in NAMES:
        low, high = np.array([(getattr(r, name).low, getattr(r, name).high) for r in results]).T
        assert 0.92 <= np.mean((low <= 1) & (high >= 1)) <= 0.98
        widths[name] = (high - low).mean()
    assert widths["doubly_robust"] < 1.1 * widths["ips"]


@pytest.mark.parametrize("period", [2, 3, 4])
def test_a_log_whose_actions_take_turns_is_valued_rightly(period):
    arms = np.arange(600) % period
    log = pd.DataFrame({"arm": arms, "reward": arms == 1, "p": 1 / period})
    found = logs.evaluate(log, **ROLES, policy=lambda row: 1)
    assert found.doubly_robust.estimate == pytest.approx(1, abs=0.01)


def test_a_policy_is_valued_as_it_stands(rng):
    greedy = ivb.KernelUCB(ivb.kernels.Linear(), width=0).warm_start(
        [[0]] * 3, np.eye(3), [0, 1, 2]
    )
    log = logged(rng, 5000)
    result = logs.evaluate(log, **ROLES, policy=greedy, context="c", actions=3)
    assert all(getattr(result, name).low < 2 < getattr(result, name).high for name in NAMES)
    assert greedy.rounds == 0
    with pytest.raises(ValueError, match="3 is not one of the policy's actions: 0, 1, 2"):
        logs.evaluate(log.assign(arm=log.arm + 1), **ROLES, policy=greedy, context="c", actions=3)


def test_bad_probabilities_and_poor_overlap(rng):
    log = logged(rng, 500)
    for bad in (0, 1.2, -0.1):
        log.loc[6, "p"] = bad
        with pytest.raises(ValueError, match=f"row 7: {bad} is not a probability"):
            logs.evaluate(log, **ROLES)
    log.loc[6, "p"] = 1e-6
    assert "poor overlap" in logs.evaluate(log, **ROLES).warnings[0]
    assert "weights average" in logs.evaluate(logged(rng, 500), **ROLES, actions=6).warnings[0]


def test_instruments_rank_the_prices_where_regression_does_not():
    season, price, units, cost = (part.ravel() for part in ivb.envs.Pricing(5000).log())
    log = {"season": season, "price": price, "units": units, "cost": cost}
    prices = np.array([2.5, 3.5, 5, 7, 8.5])
    result = logs.evaluate(
        log,
        action="price",
        reward="units",
        instruments="cost",
        context="season",
        actions=prices,
        revenue=True,
    )
    truth = prices * (25 - 2.5 * prices)
    iv, naive = (
        np.array([both[side].estimate for both in result.actions.values()])
        for side in ("iv", "naive")
    )
    assert list(np.argsort(iv)) == list(np.argsort(truth)) != list(np.argsort(naive))
    assert result.iv.low < truth.mean() < result.iv.high


def test_a_policys_own_decision_log_can_be_evaluated(tmp_path, rng):
    policy = ivb.IVBandit(ivb.kernels.Linear(), min_probability=0.1)
    policy.log_decisions(path := tmp_path / "decided.csv")
    for _ in range(20):
        chosen = policy.choose_batch(rng.normal(size=(100, 2)), 3)
        policy.observe_batch(chosen.ids, chosen.arms + rng.normal(size=100))
    assert list(pd.read_csv(path)) == [
        "id",
        "action",
        "propensity",
        "reward",
        "context_0",
        "context_1",
        *("arm", "taken", "offered", "request", "settled_below"),
    ]
    uniform = logs.evaluate(path, action="action", reward="reward", propensity="propensity")
    assert uniform.rows == 2000
    assert uniform.snips.estimate == pytest.approx(1, abs=0.15)


def test_rows_without_a_context_count(rng):
    guest, offer = rng.random((2, 20_000)) < [[0.4], [0.5]]
    log = {
        "arm": np.where(offer, "offer", "plain"),
        "reward": rng.random(20_000) < 0.6 + offer * np.where(guest, -0.5, 0.1),
        "p": np.full(20_000, 0.5),
        "income": np.where(guest, np.nan, rng.normal(size=20_000)),
        "tier": np.where(guest, None, "gold"),
    }
    for policy, gain in [
        (lambda row: "offer", -0.07),
        (lambda row: "offer" if row["income"] > -9 and row["tier"] else "plain", 0.13),
        (ivb.KernelUCB(labels=["offer", "plain"], min_probability=0.5), 0),
    ]:
        found = logs.evaluate(
            log, **ROLES, context=["income", "tier"], policy=policy, baseline="logged"
        )
        assert (found.rows, found.lift.estimate) == (20_000, pytest.approx(gain, abs=0.015))


def test_users_who_come_back_widen_the_interval_as_they_should(rng):
    user, arm = np.arange(4000) // 20, rng.integers(2, size=4000)
    log = pd.DataFrame({"user": user, "arm": arm, "p": 0.5})
    log["reward"] = 2 * rng.normal(size=200)[user] + rng.normal(size=4000)
    found = logs.evaluate(log, **ROLES, cluster="user").ips
    error = log.groupby("user").reward.mean().sem()
    assert found.high - found.low == pytest.approx(2 * 1.972 * error, rel=0.01)
    guests = logs.evaluate(log.assign(user=log.user.where(log.user < 100)), **ROLES, cluster="user")
    assert (guests.rows, guests.ips.estimate) == (4000, pytest.approx(found.estimate))


def test_a_title_or_another_format_changes_nothing(rng, tmp_path):
    log = logged(rng, 25_000)
    (tmp_path / "log.csv").write_text("A test in March\n\n" + log.to_csv(index=False))
    plain, titled = (
        logs.evaluate(each, **ROLES, context="c").doubly_robust
        for each in (log, tmp_path / "log.csv")
    )
    assert (titled.estimate, titled.low) == pytest.approx((plain.estimate, plain.low), rel=1e-9)


@pytest.mark.parametrize("first", [238471150920017, 2**62])
def test_long_ids_stay_apart(tmp_path, first):
    log = pd.DataFrame({"reward": [0, 1, 2, 3] * 50, "p": 0.25})
    log.assign(arm=first + log.reward, wanted=first + 3).to_csv(path := tmp_path / "log.csv")
    for candidate in ({"policy_column": "wanted"}, {"policy": lambda row: first + 3}):
        assert logs.evaluate(path, **ROLES, **candidate).ips.estimate == 3


def test_a_density_is_known_for_one_though_prices_were_rounded(rng):
    price = rng.uniform(5, 15, 5000).round(2)
    found = logs.evaluate({"arm": price, "reward": 20 - price, "p": np.full(5000, 0.1)}, **ROLES)
    assert found.ips.estimate == pytest.approx(20 - price.mean(), rel=1e-3)


@pytest.mark.parametrize("chances", [[0.5, 0.5, 0], [0.5, 0.49999, 0.00001]])
def test_an_action_that_had_no_chance_is_bounded(rng, chances):
    """It pays 1 every time, and the others 1 time in 10, so uniform play earns 0.4."""
    arm = rng.integers(2, size=3000)
    log = {"arm": arm, "reward": rng.random(3000) < 0.1, "p": np.take(chances, arm)}
    found = logs.evaluate(log, **ROLES, actions=3)
    for each in (found.ips, found.snips, found.doubly_robust):
        assert 0 < each.low < 0.2 / 3 < 0.4 < each.high < 0.45


def test_quick_rewards_do_not_speak_for_decisions_that_still_wait(tmp_path, rng):
    policy = ivb.Uniform()
    policy.log_decisions(tmp_path / "log.csv")
    ids, clicks = policy.choose_batch(None, 2, size=3000).ids, rng.random(3000) < 0.3
    come = clicks | (ids < 1500)
    policy.observe_batch(ids[come], clicks[come])
    found = logs.evaluate(
        tmp_path / "log.csv", action="action", reward="reward", propensity="propensity"
    )
    assert found.ips.estimate == pytest.approx(clicks[:1500].mean(), abs=0.01)
