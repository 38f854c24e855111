"""Intervals, margins, links, and logs that live rewards can overrule."""

import copy
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import ivbandit as ivb
from ivbandit import AssumptionWarning, Interval, IVBandit, Margin, envs, simulate
from ivbandit.kernels import Linear

PRICES, MARGIN = Interval(6.5, 20), Margin(6)
MENU = np.arange(6.5, 20.1, 0.5)


def demand(price):
    return 1e5 / price**3


def log_of(rng, rows=2000, leak=0.0):
    """The best price is 9. With a leak, the instrument moves demand too."""
    z, hidden, own, noise = rng.normal(size=(4, rows))
    price = 10.2 * np.exp(0.15 * z + 0.075 * hidden + 0.03 * own)
    return None, price, demand(price) * np.exp(0.3 * hidden + 0.1 * noise + leak * z - 0.05), z


def sell(policy, rng, days, sold=None):
    prices = []
    for _ in range(days):
        made = policy.choose_batch(None, PRICES, value=MARGIN, size=20)
        units = demand(made.actions) * np.exp(0.316 * rng.normal(size=20) - 0.05)
        policy.observe_batch(made.ids, units if sold is None else sold(made.actions))
        prices += list(made.actions)
    return np.array(prices)


def share_of_best(prices):
    return np.mean((prices - 6) * demand(prices)) / (3 * demand(9))


def test_a_sound_log_gives_the_price_and_keeps_its_trust(rng):
    policy = IVBandit().warm_start(*log_of(rng))
    best = policy.best(None, PRICES, value=MARGIN)
    assert best.low <= 9 <= best.high < best.low + 2.5
    assert best.value == pytest.approx(3 * demand(9), rel=0.05)
    assert (policy.rounds, policy.log_trust) == (0, 1)
    assert share_of_best(sell(policy, rng, 50)) > 0.98
    assert policy.log_trust > 0.5


@pytest.mark.parametrize("kernel", [None, ivb.kernels.RBF(4) + Linear()], ids=["arms", "kernel"])
def test_live_rewards_overrule_an_invalid_instrument(rng, kernel):
    policy = IVBandit(kernel).warm_start(*log_of(rng, leak=0.3))
    assert policy.best(None, PRICES, value=MARGIN).action > 12
    with pytest.warns(AssumptionWarning, match="contradict the log"):
        prices = sell(policy, rng, 100)
    assert policy.log_trust < 0.01
    assert share_of_best(prices[1000:]) > 0.96


@pytest.mark.parametrize("seed", range(5))
def test_bounds_far_beyond_the_log_do_not_draw_the_price_after_them(seed):
    policy = IVBandit().warm_start(*log_of(np.random.default_rng(seed)))
    assert policy.best(None, Interval(6, 50), value=MARGIN).action == pytest.approx(9, abs=1)


def test_a_hunch_that_multiplies_large_sales_keeps_the_logarithm(rng):
    """The elasticity is -3, so the best price is 1.5 times the cost."""
    cost, hunch = rng.uniform(4.5, 7.5, 3000), rng.normal(size=3000)
    price = cost + 5 + hunch
    units = rng.poisson(100 * np.exp(0.3 * hunch) * (price / 10) ** -3)
    policy = ivb.IVBandit().warm_start(None, price, units, instruments=cost)
    best = policy.best(None, ivb.Interval(6, 16), value=ivb.Margin(6))
    assert best.action == pytest.approx(9, abs=0.5)


def test_declined_offers_are_no_log_to_be_contradicted():
    rng, policy = np.random.default_rng(1), IVBandit(labels=["nothing", "plan"])
    for _ in range(150):
        income, keen = rng.uniform(10, 90), rng.normal()
        decision = policy.choose([income], None, cost=[0, 7])
        joins = int(decision.arm == 1 and keen > -0.5)
        policy.observe(decision.id, 0.25 * income * joins + 3 * keen + rng.normal(), taken=joins)
    assert policy.log_trust is None
    assert copy.deepcopy(policy).log_trust is None


def test_errors_widen_where_the_log_has_no_prices(rng):
    prices = np.array([4, 10, 30])
    mean, std = IVBandit().warm_start(*log_of(rng)).predict(None, prices, return_std=True)
    assert (np.abs(mean - demand(prices)) < 3 * std).all()
    assert ((std / mean)[[0, 2]] > 10 * (std / mean)[1]).all()


@pytest.mark.parametrize("demand", ["elastic", "exponential", "counts", "purchases"])
@pytest.mark.parametrize(("log_rows", "least"), [(5000, 0.975), (0, 0.93)])
def test_markets_are_priced_well(demand, log_rows, least):
    result = simulate(envs.Market(demand, log_rows=log_rows), IVBandit(), 2000, 3)
    earned = result.final_earned.mean()
    assert earned / (earned + result.final_regret.mean()) > least


def test_the_density_is_that_of_the_draws(rng):
    policy = IVBandit().warm_start(*log_of(rng, 100))
    made = policy.choose_batch(None, Interval(5, 20), value=MARGIN, size=40_000)
    assert 6 < made.actions.min() < made.actions.max() < 20
    assert np.mean(1 / made.density) == pytest.approx(14, rel=0.15)
    for density in np.unique(made.density)[-5:]:
        alike = made.actions[made.density == density]
        assert len(alike) / 40_000 == pytest.approx(density * np.ptp(alike), rel=0.1)


@pytest.mark.parametrize("kind", [IVBandit, ivb.KernelIGW, ivb.Uniform])
def test_a_policy_that_knows_nothing_draws_evenly(kind):
    made = kind().choose(None, Interval(-1, 3))
    assert (made.id, made.density) == (0, pytest.approx(0.25))
    assert -1 <= made.action <= 3


def test_each_round_may_have_its_own_interval_and_cost():
    costs = np.array([1.0, 5.0, 50.0])
    made = IVBandit().choose_batch(None, Interval(0, 2 * costs), value=Margin(costs))
    assert ((costs < made.actions) & (made.actions < 2 * costs)).all()
    assert_allclose(made.density, 1 / costs)


def test_a_dose_is_found_without_any_value(rng):
    policy = IVBandit()
    for _ in range(600):
        made = policy.choose(None, Interval(-2, 2))
        policy.observe(made.id, -((made.action - 0.7) ** 2) + 0.2 * rng.normal())
    assert policy.best(None, Interval(-2, 2)).action == pytest.approx(0.7, abs=0.2)


@pytest.mark.parametrize("kind", [IVBandit, ivb.KernelTS, ivb.KernelIGW])
@pytest.mark.parametrize("value", [Margin(10), MENU - 10], ids=["margin", "plain"])
def test_nothing_is_sold_below_cost(rng, kind, value):
    """A line through this log predicts negative sales at low prices."""
    price = rng.uniform(12, 20, 200)
    policy = kind(Linear()).warm_start(None, price, 5 * (price - 12) + rng.random(200))
    assert MENU[policy.choose_batch(None, MENU, value=value, size=500).arms].min() >= 10


def test_a_negative_value_may_still_win_where_rewards_are_negative(rng):
    policy = IVBandit()
    for _ in range(200):
        made = policy.choose(None, 2, value=[1, -1])
        policy.observe(made.id, rng.normal(-1, 0.5))
    assert policy.best(None, 2, value=[1, -1]).action == 1


@pytest.mark.parametrize("family", ["auto", "bernoulli"])
def test_a_log_of_purchases_gives_the_purchase_rate(rng, family):
    z, hidden = rng.normal(size=(2, 20_000))
    price = 5 + 0.7 * z + hidden
    bought = rng.random(20_000) < expit(4 - price + 2 * hidden)
    at = np.linspace(3, 7, 9)
    policy = IVBandit(family=family).warm_start(None, price, bought, z)
    assert_allclose(
        policy.predict(None, at), expit(4 - at[:, None] + 2 * hidden).mean(1), atol=0.025
    )


@pytest.mark.parametrize(
    ("family", "kernel"), [("auto", None), ("bernoulli", None), ("bernoulli", Linear())]
)
def test_live_instruments_work_under_a_link(rng, family, kernel):
    policy, arms = IVBandit(kernel, family=family, min_probability=0.3), np.array([0.0, 1.0])
    for _ in range(40):
        z, hidden = rng.normal(size=(2, 200))
        made = policy.choose_batch(z + hidden, arms, z)
        chance = expit(0.5 * arms[made.arms] - (z + hidden) + 2 * hidden)
        policy.observe_batch(made.ids, rng.random(200) < chance)
    at = np.array([-2.0, 0, 2])
    truth = expit(0.5 * arms[:, None] - at[:, None, None] + 2 * rng.normal(size=10**5)).mean(axis=2)
    assert_allclose(policy.predict_batch(at, arms), truth, atol=0.045)
    assert_allclose(copy.deepcopy(policy).predict_batch(at, arms), policy.predict_batch(at, arms))


@pytest.mark.parametrize("later", ["counts", "losses"])
def test_a_link_gives_way_to_rewards_that_contradict_it(rng, later):
    price = rng.uniform(6.5, 20, 500)
    policy = IVBandit().warm_start(None, price, rng.random(500) < 1 - price / 25)
    sold = {"counts": lambda p: rng.poisson(8 - p / 3), "losses": lambda p: rng.normal(-p / 5, 1)}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", AssumptionWarning)
        prices = sell(policy, rng, 150, sold[later])
    usual = np.median(prices[-500:])
    expected = 8 - usual / 3 if later == "counts" else -usual / 5
    assert policy.predict(None, [usual])[0] == pytest.approx(expected, rel=0.15)


def test_a_log_can_still_be_overruled_after_its_link_has_changed(rng):
    policy = IVBandit().warm_start(None, rng.uniform(6.5, 20, 500), np.full(500, 50.0))
    with pytest.warns(AssumptionWarning, match="contradict the log"):
        assert share_of_best(sell(policy, rng, 50)[500:]) > 0.96


def test_a_long_log_whose_residual_reveals_all_noise_stays_right(rng):
    context, z, hidden = (rng.normal(size=(3, 40_000)) / 2).round(1)
    policy = IVBandit().warm_start(context, z + hidden, context * (z + hidden) + hidden, z)
    at = np.array([-1.0, 0, 1])
    assert_allclose(policy.predict_batch(at, at), np.outer(at, at), atol=0.05)


@pytest.mark.parametrize("pieces", [1, 20])
def test_every_row_of_a_long_log_counts_under_a_link(rng, pieces):
    """Eight times the rows must give about 8^-1/2 = 0.35 times the standard error."""
    z, hidden = rng.normal(size=(2, 128_000))
    price = z + hidden / 2
    bought = 1.0 * (rng.random(len(z)) < expit(hidden - price))
    found = []
    for rows in (16_000, 128_000):
        policy = IVBandit(Linear(), family="bernoulli")
        for part in np.array_split(np.arange(rows), pieces):
            policy = copy.deepcopy(policy).warm_start(None, price[part], bought[part], z[part])
        found.append(policy.predict(None, [-1.0, 1.0], return_std=True))
    (_, short), (means, long) = found
    assert_allclose(long / short, 8**-0.5, rtol=0.15)
    assert_allclose(means, expit(hidden - [[-1], [1]]).mean(axis=1), atol=0.01)


def test_a_confounded_log_may_come_a_row_at_a_time(rng):
    _, price, units, z = log_of(rng, 2000)
    policy = IVBandit().warm_start(None, price[:80], units[:80], z[:80])
    for i in range(80, 2000):
        policy.warm_start(None, price[i : i + 1], units[i : i + 1], z[i : i + 1])
    low, high = np.log(copy.deepcopy(policy).predict(None, [9, 11]))
    assert (high - low) / np.log(11 / 9) == pytest.approx(-3, abs=0.3)  # Regression finds -2.2.


@pytest.mark.parametrize("purchases", [False, True])
def test_the_scale_of_rewards_changes_nothing_under_a_link(rng, purchases):
    _, price, units, z = log_of(rng, 500)
    units = 1.0 * (units > 100) if purchases else units
    plain, scaled = (IVBandit().warm_start(None, price, unit * units, z) for unit in (1, 1e6))
    assert_allclose(scaled.predict(None, MENU), 1e6 * plain.predict(None, MENU), rtol=1e-6)


def test_a_saved_policy_goes_on_alike(rng, tmp_path):
    policy = IVBandit().warm_start(*log_of(rng, 300))
    sell(policy, rng, 5)
    waiting = policy.choose(None, PRICES, value=MARGIN)
    policy.save(tmp_path / "policy.ivb")
    loaded = ivb.load(tmp_path / "policy.ivb")
    loaded.log_decisions(tmp_path / "log.csv")
    for each in (policy, loaded):
        each.observe(waiting.id, 100)
    row = pd.read_csv(tmp_path / "log.csv").iloc[0]
    assert (row.action, row.propensity) == pytest.approx((waiting.action, waiting.density))
    assert_array_equal(*(sell(each, np.random.default_rng(1), 10) for each in (policy, loaded)))
    assert loaded.snapshot().best(None, PRICES) == policy.best(None, PRICES)


def test_a_world_of_ones_own_may_offer_an_interval():
    def world(rng):
        means = demand(np.linspace(6.5, 20, 200))
        while True:
            yield envs.Round(
                actions=PRICES, value=MARGIN, means=means, rewards=means + rng.normal()
            )

    ours, uniform = (simulate(world, p, 300, 1).final_regret for p in (IVBandit(), ivb.Uniform()))
    assert ours < uniform / 5


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda policy: Interval(2, 2), "low < high"),
        (lambda policy: Interval(3, 2), "low < high"),
        (lambda policy: Interval(0, np.inf), "interval"),
        (lambda policy: Margin(np.nan), "unit cost"),
        (lambda policy: policy.choose(None, PRICES, value=Margin(20)), "not below the highest"),
        (lambda policy: policy.choose(None, MENU, value=Margin(25)), "not below the highest"),
        (lambda policy: policy.choose(None, PRICES, value=[1, 2]), "use a margin"),
        (lambda policy: policy.choose(None, np.ones((2, 2)), value=MARGIN), "in one column"),
        (lambda policy: policy.choose(None, PRICES, value=Margin([1, 2])), "once for each"),
        (lambda policy: policy.predict(None, PRICES), "list of actions"),
        (lambda policy: policy.observe(0, 0.5), "whole number"),
        (lambda policy: policy.observe(0, 1, taken=0), "no arms"),
        (lambda policy: policy.warm_start(None, [7, 8], [1, -1]), "whole number"),
        (lambda policy: IVBandit(family="poison"), "did you mean 'poisson'"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, words):
    policy = IVBandit(family="poisson")
    policy.choose(None, PRICES)
    before = policy._to_bytes()
    with pytest.raises(ValueError, match=words):
        call(policy)
    assert policy._to_bytes() == before
