"""Holdouts, rewards that add up, and what `status` shows."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import ivbandit as ivb
from ivbandit import _core
from ivbandit.deployment import _watching
from policies.catalogue import POLICIES


def test_a_holdout_is_uniform_and_gives_the_lift(deploy, rng):
    live, rates = deploy(ivb.IVBandit(), holdout=0.2), np.array([0.6, 0.2, 0.1])
    for t in range(2000):
        live.observe(t, rng.random() < rates[live.choose(None, 3, id=t).arm])
        if t % 200 == 99:
            live.learn()
    log, status = live.log().to_pandas(), live.status()
    held, others = log[log.holdout], log[~log.holdout]
    assert stats.binomtest(len(held), 2000, 0.2).pvalue > 0.001
    assert stats.chisquare(held.action.value_counts()).pvalue > 0.001
    assert_allclose(held.propensity, 1 / 3)
    assert status.lift.estimate == pytest.approx(others.reward.mean() - held.reward.mean())
    truth = rates[others.action.astype(int)].mean() - rates.mean()
    assert 0.15 < status.lift.low < truth < status.lift.high
    roles = {"action": "action", "reward": "reward", "propensity": "propensity"}
    worst = ivb.logs.evaluate(log, **roles, policy=lambda _: "2").doubly_robust
    assert 0 < worst.low < rates[2] < worst.high < 0.2
    assert ivb.logs.evaluate(log, **roles, baseline="logged").rows == 2000


def test_the_interval_of_a_holdout_is_welchs(rng):
    chosen, held = rng.normal(1, 1, 40_000), rng.normal(0, 2, 10_000)
    lift = _core.lift_over_holdout(chosen, held, False)[1]
    expected = stats.ttest_ind(chosen, held, equal_var=False).confidence_interval()
    assert_allclose([lift.low, lift.high], expected, atol=2e-4)
    silent = _core.lift_over_holdout(1.0 * (rng.random(2000) < 0.01), np.zeros(50), True)[1]
    assert silent.low < 0  # Fifty silences are what a rate of 1% gives.


@pytest.mark.filterwarnings("ignore::ivbandit.AssumptionWarning")
@pytest.mark.parametrize("name", POLICIES)
def test_every_policy_keeps_a_holdout_to_what_is_available(tmp_path, rng, name):
    with ivb.Deployment.create(
        tmp_path / "a.db", POLICIES[name](), holdout=0.5, sync=False
    ) as live:
        for z in rng.normal(size=40):
            made = live.choose([z], 3, [z], available=[True, False, True])
            live.observe(made.id, made.arm == 0)
            assert live.learn() == 1
        log = live.log().to_pandas()
    assert set(log.offered[log.holdout]) == {'{"0":0.5,"2":0.5}'}


def test_slates_and_prices_are_held_out_too(deploy, tmp_path):
    live = deploy(ivb.IVBandit(), holdout=0.5)
    shop = ivb.Deployment.create(
        tmp_path / "prices.db", ivb.IVBandit(), holdout=0.5, seed=0, sync=False
    )
    for t in range(400):
        live.observe(t, live.choose(None, 4, k=2, id=t).arms == 0)
        price = shop.choose(None, ivb.Interval(2, 10), value=ivb.Margin(2), id=t).action
        shop.observe(t, 12 - price)
        assert t % 20 < 19 or live.learn() == shop.learn() == 20
    for each, chance in ((live, 1 / 4), (shop, 1 / 8)):
        log = each.log().to_pandas()
        assert_allclose(log.propensity[log.holdout], chance)
        assert each.status().lift.low > 0


def test_a_held_out_slate_earns_what_its_places_do(deploy):
    live = deploy(holdout=0.5)
    for t in range(30):
        live.observe(t, live.choose(None, 2, k=2, value=[3, 10], cost=[1, 0], id=t).arms == 0)
    assert (live.status().earned.estimate, live.status().lift.estimate) == (2, 0)


def test_rewards_add_up_and_each_counts_once(deploy, clock):
    live = deploy(ivb.UCB1(), reward_window=10, combine="sum")
    for id in "abc":
        live.choose(None, 1, id=id)
    assert [live.observe("a", amount) for amount in (1, 20, 1.0, 20)] == [True, True, False, False]
    assert [live.observe("b", 5, event=order) for order in (7, 8, "7")] == [True, True, False]
    assert (live.learn(), live.status().waiting) == (0, 3)
    clock[0] += 11
    assert (live.observe("a", 3), live.observe("a", 20), live.learn()) == (False, False, 2)
    assert live.log()["reward"].to_pylist() == [21, 10, None]
    assert live.policy.predict(None, 1) == pytest.approx(15.5)
    status = live.status()
    assert (status.rewards, status.repeated, status.late, status.unlearnt) == (4, 4, 1, 0)
    assert live.prune(0) == 3


def test_a_sum_must_suit_the_policy(deploy):
    with pytest.raises(ValueError, match="needs a reward_window"):
        deploy(combine="sum")
    live = deploy(ivb.GKBUCB(family="bernoulli"), reward_window=99, combine="sum")
    live.choose([0.0], 2, id="a")
    assert [live.observe("a", 1), live.observe("a", 1)] == [True, False]
    with pytest.raises(ValueError, match="[Bb]ernoulli"):
        live.observe("a", 1, event="second")


def test_sums_of_slates_from_a_table(deploy):
    live = deploy(reward_window=99, combine="sum")
    live.choose(None, 3, k=2, id="a")
    rows = pd.DataFrame({"id": "a", "place": [0, 1, 0, 1], "reward": [1, 0, 20, 5]})
    with pytest.raises(ValueError, match="name their events"):
        ivb.logs.observe(live, rows, place="place")
    for _ in range(2):
        ivb.logs.observe(live, rows.assign(order=[*"xxyy"]), place="place", event="order")
    assert live.log()["reward"].to_pylist() == [21, 5]


@pytest.mark.parametrize(
    ("options", "lag"), [({}, 70), ({"reward_window": 40, "default_reward": 0}, 60)]
)
def test_the_lag_and_the_age(deploy, shell, clock, options, lag):
    live = deploy(**options)
    live.choose(None, 2, id="a")
    clock[0] += 30
    live.observe("a", 1)
    clock[0] += 70
    status = json.loads(shell("status", "live.db", "--json"))
    assert (status["unlearnt"], status["lag"], status["policy_age"]) == (1, lag, 100)
    live.learn()
    clock[0] += 5
    assert (live.status().unlearnt, live.status().lag, live.status().policy_age) == (0, 0, 5)


@pytest.mark.parametrize("holdout", [0, 0.3])
def test_the_report_shows_when_the_lift_went(deploy, shell, tmp_path, rng, holdout):

    live = deploy(ivb.IVBandit(min_probability=0.1), holdout=holdout)
    shell("status", "live.db", "--report", "live.html")
    assert "Too few" in (tmp_path / "live.html").read_text()
    for t in range(800):
        live.observe(t, live.choose(None, 2, id=t).arm * (t < 600) + rng.normal(0, 0.1))
        if t % 20 == 19:
            live.learn()
    log = live.log().to_pandas()
    gains = ((log.action - 0.5) * (log.index < 600))[~log.holdout]
    truths = gains.groupby(gains.index // 200).mean()  # About 0.4, and in the end 0.
    periods = _watching.periods(live._reader(live._journal))
    for (_, lift, _, _), truth in zip(periods, truths, strict=True):
        assert lift.low - 0.05 < truth < lift.high + 0.05 < truth + 0.35
    shell("status", "live.db", "--report", "live.html")
    assert "<img" in (tmp_path / "live.html").read_text()
