"""The default policies are as simple as their world, and notice when it changes."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ivbandit as ivb
from ivbandit import GKBUCB, IVBandit, KernelUCB, envs, logs, simulate
from ivbandit.kernels import RBF, Linear, Polynomial
from reference import file_format

DEFAULTS = [IVBandit, lambda **options: GKBUCB(family="gaussian", **options)]


def play(policy, rewards, X=None, Z=None, actions=None):
    """The arms, for rewards that are (rounds, arms) and come 20 at a time."""
    arms = []
    for rows in np.arange(len(rewards)).reshape(-1, 20):
        shown = (None if part is None else part[rows] for part in (X, Z))
        offer = rewards.shape[1] if actions is None else actions[rows]
        made = policy.choose_batch(next(shown), offer, next(shown), size=20)
        policy.observe_batch(made.ids, rewards[rows, made.arms])
        arms.extend(made.arms)
    return np.array(arms)


def losses(means, arms):
    return means.max(axis=1) - means[np.arange(len(arms)), arms]


def noisy(rng, means, deviation=1.0):
    return means + deviation * rng.normal(size=means.shape)


def stepped(before, after, rounds, at):
    return np.where(np.arange(rounds)[:, None] < at, before, after)


def features_of(policy, side="context"):
    """The columns that its features read, and whether they have a kernel."""
    stored = file_format.read(policy._to_bytes())["effects"][1]["posterior"]["tensor"][side]
    return {stored["dense"][j]["index"] for j in stored["linear"]}, stored["landmarks"].size > 0


@pytest.mark.parametrize("make", DEFAULTS)
@pytest.mark.parametrize(
    ("shape", "columns", "curved"),
    [
        (lambda X: 0 * X[:, 0], set(), False),
        (lambda X: X[:, 2] - X[:, 7], {2, 7}, False),
        (lambda X: 1.5 * np.sin(2 * X[:, 4]), {4}, True),
    ],
    ids=["noise", "lines", "curves"],
)
def test_only_what_the_rewards_support_stays_on(rng, make, shape, columns, curved):
    X, policy = rng.normal(size=(8000, 10)), make(min_probability=0.1)
    play(policy, noisy(rng, np.outer(shape(X), [1, -1, 0.5]) + np.array([0, 0.1, 0.2])), X)
    assert features_of(policy) == (columns, curved)


def test_steep_arms_are_not_given_up_among_many_columns():
    for seed in range(25):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(3000, 20))
        means = X[:, :2] @ [[-0.4, 0.1, 0.3, 0.3, -0.3], [-0.2, -1.7, 0, 2.2, 0.1]] + [
            0,
            -0.6,
            0.6,
            0,
            0.4,
        ]
        assert losses(means, play(IVBandit(seed=seed), noisy(rng, means), X))[-1000:].mean() < 0.2


def test_items_that_pay_along_a_line_get_no_curves(rng):
    actions, policy = rng.normal(size=(3000, 8, 4)), IVBandit()
    play(policy, noisy(rng, actions @ [1, -0.5, 0.3, 0.5]), actions=actions)
    assert not features_of(policy, "action")[1]


@pytest.mark.parametrize("late", [lambda X: X[:, 3], lambda X: X[:, 1] * X[:, 5]])
def test_a_block_comes_back_when_the_rewards_call_for_it(rng, late):
    X, policy = rng.normal(size=(14_000, 10)), IVBandit()
    means = stepped([0.3, 0.0], np.outer(late(X), [1, -1]), 14_000, 6000)
    rewards = noisy(rng, means)
    play(policy, rewards[:6000], X[:6000])
    assert features_of(policy) == (set(), False)
    arms = play(policy, rewards[6000:], X[6000:])
    assert losses(means[-2000:], arms[-2000:]).mean() < 0.06


def test_a_log_is_read_in_full_by_a_policy_that_had_found_its_world_plain(rng):
    policy, X = IVBandit(), rng.normal(size=(40_000, 2))
    play(policy, rng.normal(size=(1000, 2)), X[:1000])
    arms = rng.integers(2, size=len(X))
    policy.warm_start(X, np.eye(2)[arms], noisy(rng, arms * 0.3 * np.sin(2 * X[:, 0])))
    assert_allclose(policy.predict([np.pi / 4, 0], 2), [0, 0.3], atol=0.08)


def test_exploration_ends_and_evaluate_stays_honest(rng):
    policy, means, parts = IVBandit(), np.array([1.0, 3.0, 2.0]), []
    for _ in range(1000):
        made = policy.choose_batch(None, 3, size=20)
        rewards = noisy(rng, means[made.arms])
        policy.observe_batch(made.ids, rewards)
        parts.append(np.c_[made.arms, made.probabilities[np.arange(20), made.arms], rewards])
    log = pd.DataFrame(np.vstack(parts), columns=["arm", "p", "reward"]).astype({"arm": int})
    assert (log["arm"][10_000:] != 1).sum() < 10
    found = logs.evaluate(log, action="arm", reward="reward", propensity="p")
    assert found.doubly_robust.low < means.mean() < found.doubly_robust.high
    assert any("had no chance in the log" in warning for warning in found.warnings)


@pytest.mark.parametrize("make", DEFAULTS)
@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_prize_that_comes_one_time_in_fifty_is_seldom_missed(make, noise):
    regret = simulate(envs.Lottery(chance=0.02, noise=noise), make(), 4000, 200, checkpoints=[3000])
    assert (np.diff(regret.regret) > 500).mean() <= 0.1


@pytest.mark.parametrize(
    "make",
    [
        *DEFAULTS,
        lambda: IVBandit(Linear()),
        lambda: GKBUCB(Linear(), family="gaussian"),
    ],
)
def test_an_abrupt_change_is_reported_once_and_followed(rng, make):
    means, policy = stepped([1.0, 0.6, 0.1], [0.0, 0.4, 0.9], 8000, 5000), make()
    arms = play(policy, noisy(rng, means))
    (change,) = policy.changes
    assert change.began == pytest.approx(5000, abs=100)
    assert 5000 < change.noticed < 5200
    assert policy.current_half_life == np.inf
    assert losses(means, arms)[5000:].sum() < 300


def test_what_did_not_change_is_kept(rng):
    X, slopes = rng.normal(size=(11_000, 4)), rng.normal(size=(4, 4)) / 2
    means = stepped(X @ slopes, X @ slopes - [2, 0, 0, 0], 11_000, 10_000)
    policy = IVBandit(min_probability=0.1)
    play(policy, noisy(rng, means), X)
    assert len(policy.changes) == 1
    found, errors = policy.predict_batch(X[-200:], 4, return_std=True)
    # A thousand rewards alone would leave errors of 0.14 or more.
    assert errors[:, 1:].mean() < 0.09
    assert np.sqrt(np.mean((found - means[-200:]) ** 2)) < 0.12


def test_the_effect_is_learnt_anew_after_a_change_under_confounding(rng):
    z, hidden = rng.normal(size=(2, 9000, 1))
    X, policy = z + hidden, IVBandit(min_probability=0.1)
    means = stepped(X * [1, -1], X * [-0.5, 0.5], 9000, 5000)
    play(policy, noisy(rng, means + hidden, 0.5), X, z)
    assert len(policy.changes) == 1
    assert_allclose(policy.predict([1.0], 2), [-0.5, 0.5], atol=0.15)


@pytest.mark.filterwarnings("ignore:live rewards contradict")
@pytest.mark.parametrize("logged", [False, True])
def test_a_price_follows_a_market_that_turns(rng, logged):
    def sold(price, elasticity):
        return rng.poisson(30 * (price / 2) ** elasticity)

    policy, prices = IVBandit(), []
    if logged:
        cost = rng.normal(size=3000)
        price = 2 * np.exp(0.2 * cost + 0.05 * rng.normal(size=3000))
        policy.warm_start(None, price, sold(price, -3), cost)
    for t in range(5000):
        made = policy.choose(None, ivb.Interval(1.1, 4), value=ivb.Margin(1))
        policy.observe(made.id, sold(made.action, -3 if t < 3000 else -1.5))
        prices.append(made.action)
    assert policy.changes[0].began == pytest.approx(3000, abs=50)
    assert np.median(prices[2500:3000]) == pytest.approx(1.5, abs=0.1)
    assert np.median(prices[-500:]) == pytest.approx(3, abs=0.5)


@pytest.mark.parametrize("make", DEFAULTS)
def test_drift_gets_a_half_life_unless_one_is_given(rng, make):
    turns = np.arange(20_000)[:, None] / 10_000 + [0, 1 / 3, 2 / 3]
    means = 0.7 * np.sin(2 * np.pi * turns)
    policies = [make(half_life=half_life) for half_life in (None, 5000, np.inf)]
    found, slow, never = (losses(means, play(each, noisy(rng, means))).sum() for each in policies)
    assert found < min(slow, never) / 2
    assert 100 < policies[0].current_half_life < 2000
    assert [each.current_half_life for each in policies[1:]] == [5000, np.inf]
    assert not any(each.changes for each in policies[1:])
    assert "half_life=inf" in make(half_life=np.inf)._describe()


def test_forgetting_ends_when_the_drift_does(rng):
    turns = np.minimum(np.arange(120_000), 10_000)[:, None] / 10_000 + [0.25, 0.6]
    rewards, policy = noisy(rng, np.sin(2 * np.pi * turns)), IVBandit()
    play(policy, rewards[:10_000])
    amid = policy.current_half_life
    play(policy, rewards[10_000:])
    assert 9 * amid <= policy.current_half_life


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, means: 1.0 * (rng.random(means.shape) < means / 20),
        lambda rng, means: means + rng.standard_t(2.5, means.shape),
        lambda rng, means: means + rng.lognormal(0, 1.5, means.shape),
    ],
    ids=["clicks", "heavy", "skewed"],
)
@pytest.mark.filterwarnings("ignore:a reward lay")
def test_a_steady_world_raises_no_alarm(rng, draw):
    for seed in range(4):
        policy = IVBandit(seed=seed)
        play(policy, draw(rng, np.tile([0.6, 0.5, 0.2], (30_000, 1))))
        assert not policy.changes


@pytest.mark.parametrize("make", [*DEFAULTS, lambda: IVBandit(Polynomial(2))])
def test_a_policy_that_is_saved_amid_changes_goes_on_alike(rng, make):
    X, angle = rng.normal(size=(6000, 2)), np.linspace(0, 6, 6000)[:, None]
    rewards = noisy(rng, stepped(0, 2, 6000, 3000) + X * np.cos(angle) + np.sin(angle) * [1, -1])
    whole, saved, arms = make(), make(), []
    for rows in np.split(np.arange(6000), 30):
        saved = pickle.loads(pickle.dumps(saved))
        arms.extend(play(saved, rewards[rows], X[rows]))
    assert_array_equal(arms, play(whole, rewards, X))
    assert saved.changes == whole.changes != []


def test_status_reports_a_change(rng, tmp_path):
    with ivb.Deployment.create(tmp_path / "live.db", IVBandit(), seed=1) as live:
        for t in range(700):
            made = live.choose(None, 2)
            live.observe(made.id, (made.arm == (t >= 500)) * 2 + 1 + rng.normal(0, 0.5))
            if t % 50 == 49:
                live.learn()
        status = live.status()
    (change,) = status.changes
    assert change.began == pytest.approx(500, abs=20)
    assert str(change) in status.summary()
    assert status.to_dict()["changes"][0]["half_life"] is None


@pytest.mark.parametrize("early", [1000, 9000])
@pytest.mark.parametrize(
    "make",
    [
        lambda: KernelUCB(rank=48),
        lambda: KernelUCB(RBF(0.8), rank=48),
        lambda: GKBUCB(RBF(0.8), family="gaussian", rank=48),
        lambda: IVBandit(rank=48),
    ],
)
def test_early_contexts_do_not_fix_the_features(rng, make, early):
    X = np.r_[rng.uniform(-3, -1, (early, 2)), rng.uniform(0, 1.5, (4000, 2))]
    means = np.sin(1.5 * X @ [[1, -1], [0.5, 1]] + [0, 1])
    arms = play(make(), noisy(rng, means, 0.3), X)
    assert losses(means, arms)[-1500:].mean() < 0.03


def test_steep_shared_slopes_do_not_hide_the_columns_in_which_arms_differ():
    for seed in range(4):
        rng = np.random.default_rng([seed, 8])
        X, slopes = rng.normal(size=(4000, 9)), 0.08 * rng.choice([-1, 1], (9, 4))
        means = X @ slopes + 1.5 * X[:, :1] - X[:, 1:2]
        policy = ivb.IVBandit(seed=seed)
        for rows in np.arange(4000).reshape(-1, 20):
            made = policy.choose_batch(X[rows], 4)
            policy.observe_batch(made.ids, means[rows, made.arms] + rng.normal(size=20))
        best = policy.predict_batch(X, 4).argmax(axis=1)
        gain = means[np.arange(4000), best].mean() - means.mean()
        assert gain > 0.7 * (means.max(axis=1).mean() - means.mean())
        assert not policy.changes


@pytest.mark.parametrize("make", DEFAULTS)
@pytest.mark.parametrize("start", [0, 3000])
@pytest.mark.parametrize("clicks", [True, False])
def test_a_policy_recovers_from_a_silent_feed(make, start, clicks, rng):
    kinds = rng.integers(6, size=9000)
    means = np.where(np.arange(3) == kinds[:, None] % 3, 0.4, 0.08)
    rewards = 1.0 * (rng.random(means.shape) < means) if clicks else noisy(rng, means, 0.3)
    rewards[start : start + 2000] = 0
    policy, X = make(), np.eye(6)[kinds]
    play(policy, rewards[: start + 2020], X)
    policy = pickle.loads(pickle.dumps(policy))
    later = slice(start + 2020, None)
    lost = losses(means[later], play(policy, rewards[later], X[later]))
    assert lost[-1000:].mean() < 0.02  # Any one arm loses 0.21.
    assert any(abs(change.began - start - 2000) < 50 for change in policy.changes)


def test_a_few_contexts_matter_again_after_they_did_not(rng):
    """Their rows merge, and the residuals of merged rows must not pass for noise."""
    X = rng.integers(2, size=(12_000, 1)) * 1.0
    means = stepped(0.1, np.where(np.arange(3) == X, 0.3, 0.08), 12_000, 4000)
    for seed in range(4):
        arms = play(IVBandit(seed=seed), 1.0 * (rng.random(means.shape) < means), X)
        assert losses(means, arms)[-2000:].mean() < 0.03  # Any one arm loses 0.11.
