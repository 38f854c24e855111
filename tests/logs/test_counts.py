"""Zeros, empty shelves, coupons and several products in `fit`."""

import numpy as np
import pandas as pd
import pyfixest
import pytest

import ivbandit as ivb
from ivbandit import logs

ROLES = {"outcome": "units", "treatment": "price", "instruments": "quote"}


def shop(rng, level=1.0, rows=20_000, cost=2.0):
    """The elasticity is -3, so the best price is 1.5 times the cost."""
    quote, hidden = rng.normal(size=(2, rows))
    price = 1.6 * cost * np.exp(0.15 * quote + 0.05 * hidden)
    mean = level * np.exp(0.3 * hidden) * (price / (1.6 * cost)) ** -3
    units = rng.poisson(mean * rng.gamma(5, 1 / 5, rows))
    return pd.DataFrame({"price": price, "units": units, "quote": quote, "cost": cost})


def elasticity(log, **more):
    (effect,) = logs.fit(log.assign(price=np.log(log.price)), **ROLES, **more).effects.values()
    return effect


@pytest.mark.filterwarnings("ignore:::pyfixest")
def test_without_instruments_it_is_poisson_regression(rng):
    log = shop(rng, rows=3000).assign(store=rng.integers(40, size=3000))
    theirs = pyfixest.fepois("units ~ price + quote | store", log, vcov={"CRV1": "store"})
    roles = {"controls": "quote", "absorb": "store", "cluster": "store", "family": "poisson"}
    ours = logs.fit(log, outcome="units", treatment="price", **roles).effects["price"]
    assert ours.estimate == pytest.approx(theirs.coef()["price"], rel=1e-5)
    assert ours.std_error == pytest.approx(theirs.se()["price"], rel=1e-2)


def test_a_logarithm_keeps_the_zeros(rng):
    found = logs.fit(shop(rng, 0.6), formula="log(units) ~ 1 | log(price) ~ quote")
    (effect,) = found.effects.values()
    assert found.rows == 20_000
    assert effect.estimate == pytest.approx(-3, abs=0.2)


def test_a_row_that_sold_out_is_a_lower_bound(rng):
    log = shop(rng, 20).assign(stock=24)
    log["units"] = np.minimum(log.units, 24)
    assert elasticity(log, censored_at="stock").estimate == pytest.approx(-3, abs=0.1)
    assert elasticity(log, family="poisson").estimate > -2.3


def test_a_discount_costs_its_share_of_each_unit(rng):
    log = shop(rng, 20)
    log["price"] = 1 - log.price / 8
    advice = logs.fit(log, **ROLES, unit_cost=2, share_off=8).advice
    assert advice.price.estimate == pytest.approx(3, abs=0.1)


@pytest.fixture
def two_products(rng):
    parts = [shop(rng, 20, 3000, cost).assign(sku=f"at {cost}") for cost in (2, 20)]
    return pd.concat(parts, ignore_index=True)


def test_each_segment_gets_its_own_price(two_products):
    found = logs.fit(two_products, **ROLES, unit_cost="cost", by="sku")
    prices = [segment.advice.price.estimate for segment in found.segments.levels.values()]
    assert prices == pytest.approx([3, 30], rel=0.1)


def test_a_saved_policy_keeps_each_product_in_its_range(two_products, tmp_path):
    logs.start_policy(two_products, **ROLES, unit_cost="cost", controls="sku").save(tmp_path / "a")
    policy = ivb.load(tmp_path / "a")
    for cost in (2, 20) * 100:
        assert cost < policy.choose({"sku": f"at {cost}", "cost": cost}, None).action < 3 * cost
