"""From a table of prices to a recommendation, a running policy and its evaluation."""

import json

import numpy as np
import pandas as pd
import pytest

import ivbandit as ivb
from ivbandit import Interval, Margin, logs
from ivbandit.logs._controls import Controls
from ivbandit.logs._roles import Roles

ROLES = {"outcome": "units", "treatment": "price"}
FLAGS = ("fit", "log.csv", "--outcome", "units", "--treatment", "price")


def profit(price):
    return (price - 6) * 1e5 / price**3


@pytest.fixture
def log():
    _, price, units, shock = ivb.envs.Market(log_rows=4000).log()
    return pd.DataFrame({"price": price[:, 0], "units": units, "shock": shock[:, 0], "cost": 6.0})


@pytest.mark.parametrize("unit_cost", [6, "cost"])
def test_the_advice_covers_the_best_price_and_its_gain(log, unit_cost):
    advice = logs.fit(log, **ROLES, instruments="shock", unit_cost=unit_cost, curves=False).advice
    assert advice.price.low < 9 < advice.price.high < advice.price.low + 1.5
    assert advice.profit.low < profit(9) < advice.profit.high
    assert advice.gain.low < profit(9) - ((log.price - 6) * log.units).mean() < advice.gain.high
    assert not advice.outside_seen


def test_a_price_that_was_never_seen_is_flagged(log):
    found = logs.fit(log, **ROLES, instruments="shock", unit_cost=18, bounds=(5, 40), curves=False)
    assert found.advice.outside_seen
    assert "outside those ever seen" in found.summary()


def test_an_instrument_of_noise_places_no_price(log, rng):
    log["shock"] = rng.normal(size=len(log))
    found = logs.fit(log, **ROLES, instruments="shock", unit_cost=6, bounds=(7, 15), curves=False)
    assert (found.advice.price.low, found.advice.price.high) == pytest.approx((7, 15), abs=0.1)
    assert (found.advice.gain.low, found.advice.gain.high) == (-np.inf, np.inf)
    assert any("cannot place the best price" in warning for warning in found.warnings)


def test_the_best_price_may_lie_anywhere_between_two_that_were_tried(rng):
    price = rng.choice([7.0, 8.0, 12.0, 16.0], 20_000)
    log = {"price": price, "units": rng.poisson(1e5 / price**3)}
    found = logs.fit(log, **ROLES, unit_cost=6, curves=False).advice.price
    assert (found.low, found.high) == (8, 12)


def test_a_continuous_policy_runs_from_the_shell(log, command):
    log.to_csv("log.csv")
    priced = ("--instruments", "shock", "--unit-cost", "cost", "--bounds", "6.5,20")
    printed = command(*FLAGS, *priced, "--save", "p.ivb", "--report", "report.html")
    assert "Recommended price" in printed
    pd.DataFrame({"cost": [6.0] * 300 + [9.0] * 300}).to_csv("today.csv")
    command("decide", "p.ivb", "today.csv", "--out", "decided.csv")
    decided = pd.read_csv("decided.csv")
    assert decided.action[:300].median() == pytest.approx(9, abs=0.7)
    assert decided.action[300:].median() == pytest.approx(13.5, abs=1.5)
    decided.assign(reward=1e5 / decided.action**3).to_csv("sold.csv")
    assert "600 rewards learnt" in command("observe", "p.ivb", "sold.csv")
    roles = ("--action", "price", "--reward", "units", "--instruments", "shock")
    valued = json.loads(command("evaluate", "log.csv", *roles, "--policy", "p.ivb", "--json"))
    assert valued["iv"]["estimate"] == pytest.approx(profit(9), rel=0.04)


def test_a_randomised_log_needs_no_instrument(rng, command):
    price = rng.uniform(6.5, 20, 1000)
    pd.DataFrame({"price": price, "units": rng.poisson(1e5 / price**3)}).to_csv("log.csv")
    assert "taken to be randomised" in command(*FLAGS, "--unit-cost", "6", "--save", "p.ivb")
    best = ivb.load("p.ivb").best(None, Interval(6.5, 20), value=Margin(6))
    assert best.action == pytest.approx(9, abs=0.6)


@pytest.mark.parametrize("names", [("log_price", "units"), ("price", "ln(units)"), ("lp", "lq")])
def test_revenue_from_logarithms_draws_a_warning(log, command, names):
    frame = pd.DataFrame({names[0]: np.log(log.price), names[1]: np.log(log.units), "z": log.shock})
    frame.to_csv("log.csv")
    roles = ("--treatment", names[0], "--outcome", names[1], "--instruments", "z")
    assert "logarithm" in command("fit", "log.csv", *roles, "--revenue", "--save", "p.ivb")
    with pytest.warns(ivb.AssumptionWarning, match="logarithm"):
        logs.start_policy(
            frame, treatment=names[0], outcome=names[1], instruments="z", revenue=True
        )


def test_logged_densities_value_other_policies(log, rng, tmp_path):
    logger = ivb.Uniform()
    logger.log_decisions(tmp_path / "decided.csv")
    made = logger.choose_batch(None, Interval(6.5, 20), size=20_000)
    logger.observe_batch(made.ids, rng.poisson(1e5 / made.actions**3))
    pricer = ivb.IVBandit().warm_start(None, log.price, log.units, log.shock)
    roles = {"action": "action", "reward": "reward", "propensity": "propensity", "unit_cost": 6}
    drawn = pricer.choose_batch(None, Interval(6.5, 20), value=Margin(6), size=3000).actions
    for policy, actions, truth in [
        (pricer, Interval(6.5, 20), profit(drawn).mean()),
        ("uniform", Interval(8, 12), profit(np.linspace(8, 12, 999)).mean()),
        ("uniform", None, profit(np.linspace(6.5, 20, 999)).mean()),
    ]:
        found = logs.evaluate(tmp_path / "decided.csv", **roles, policy=policy, actions=actions)
        assert found.ips.estimate == pytest.approx(truth, rel=0.07)
        assert found.doubly_robust.estimate == pytest.approx(truth, rel=0.01)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"unit_cost": 50}, "not below the highest price"),
        ({"unit_cost": 6, "bounds": (20, 6.5)}, "low < high"),
        ({"bounds": (6.5, 20)}, "need a unit cost"),
    ],
)
def test_bad_prices_are_named(log, options, words):
    with pytest.raises(ValueError, match=words):
        logs.fit(log, **ROLES, instruments="shock", curves=False, **options)


def shops_log(rows, shops, seed):
    """Shops that sell more also pay more for their goods. The best price is 4 + 1 / 0.18."""
    rng = np.random.default_rng(seed)
    shop, size = rng.integers(shops, size=rows), rng.normal(size=shops)
    hidden, cost = rng.normal(size=rows), rng.normal(size=rows) + 0.8 * size[shop]
    price = 10 + 1.2 * cost + hidden + 0.5 * size[shop] + 0.3 * rng.normal(size=rows)
    scale = np.exp(3 + 0.7 * size[shop] + 0.3 * hidden)
    units = rng.poisson(scale * np.exp(-0.18 * price))
    frame = pd.DataFrame({"units": units, "price": price, "cost": cost, "shop": shop})
    return frame.assign(shop="s" + frame.shop.astype(str)), scale.mean()


@pytest.mark.parametrize(("rows", "shops"), [(1500, 500), (600, 30), (5000, 500)])
def test_small_categories_do_not_bias_a_price(rows, shops):
    frame, scale = shops_log(rows, shops, seed=rows)
    roles = {"outcome": "units", "treatment": "price", "instruments": "cost", "controls": "shop"}
    advice = logs.fit(frame, **roles, unit_cost=4, curves=False).advice
    price = advice.price.estimate
    profit = (price - 4) * scale * np.exp(-0.18 * price)
    assert profit > 0.97 * scale * np.exp(-0.18 * 4 - 1) / 0.18
    assert advice.profit.low < profit < advice.profit.high


def test_a_weight_counts_as_copies_in_the_means_of_categories():
    frame = shops_log(400, 100, seed=0)[0].assign(w=np.arange(400) % 3)
    roles = Roles("units", ["price"], ["cost"], ["shop"], weights="w")
    table = roles.open(frame, None)
    means = Controls.of(table, roles).beside(table.sample())
    copies = frame.loc[frame.index.repeat(frame.w)]
    expected = copies.groupby("shop")[["price", "cost"]].mean().reindex(frame.shop)
    np.testing.assert_allclose(means, expected.fillna(copies[["price", "cost"]].mean()))


def test_weights_say_whom_the_price_is_for(rng):
    city, (z, hidden) = np.arange(4000) % 2, rng.normal(size=(2, 4000))
    price = 3 * np.exp(0.2 * z + 0.04 * hidden)
    weights, elasticity = np.where(city, 1, 9), np.where(city, -1.8, -4)
    units = rng.poisson(100 * (1 + 2 * city) * np.exp(0.2 * hidden) * (price / 3.5) ** elasticity)
    log = {"city": city, "z": z, "price": price, "units": units, "w": weights}
    grid = np.linspace(2, 6, 401)
    profits = (grid - 2) * (9 * (grid / 3.5) ** -4 + 3 * (grid / 3.5) ** -1.8)
    roles = {"outcome": "units", "treatment": "price", "instruments": "z", "controls": "city"}
    found = logs.fit(log, **roles, weights="w", unit_cost=2, kernel="auto")
    assert found.advice.price.estimate == pytest.approx(grid[profits.argmax()], rel=0.05)
    assert found.advice.profit.estimate == pytest.approx(10.2 * profits.max(), rel=0.05)
    curve = found.curves["price"]
    level = curve.levels[8] / 3.5
    assert curve.iv[8].estimate == pytest.approx(10.2 * (9 * level**-4 + 3 * level**-1.8), rel=0.05)


@pytest.mark.parametrize("shared_cost", [True, False])
def test_clusters_reach_the_intervals_of_prices_and_curves(shared_cost):
    """The elasticity is -3, so 3 is the best price, and it sells 200 units on average."""
    week, held = np.arange(800) // 20, []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        z = rng.normal(size=40)[week] if shared_cost else rng.normal(size=800)
        hidden = 0.25 * rng.normal(size=40)[week]
        price = 3 * np.exp(0.15 * z + 0.2 * hidden + 0.02 * rng.normal(size=800))
        units = rng.poisson(200 * np.exp(hidden - 0.25**2 / 2) * (price / 3) ** -3)
        log = {"week": week, "z": z, "price": price, "units": units}
        roles = {"outcome": "units", "treatment": "price", "instruments": "z", "cluster": "week"}
        found = logs.fit(log, **roles, unit_cost=2, kernel="auto")
        best, profit, curve = found.advice.price, found.advice.profit, found.curves["price"]
        truths = (
            3,
            200 * (best.estimate - 2) * (best.estimate / 3) ** -3,
            200 * (curve.levels[8] / 3) ** -3,
        )
        held.append(
            [e.low <= t <= e.high for e, t in zip((best, profit, curve.iv[8]), truths, strict=True)]
        )
    assert (np.sum(held, axis=0) >= 17).all()
