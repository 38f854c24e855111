"""Price lists, against categories whose true profit is known and against pyblp."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pyblp
import pytest
from numpy.testing import assert_allclose

from ivbandit import logs
from reference.categories import FORMS, Category, prices_of


@pytest.fixture(scope="module")
def world():
    return Category(seed=1)


@pytest.fixture(scope="module")
def plan(world):
    return world.plan()


def delivered(world, plan):
    return world.profit(prices_of(plan)) / world.profit(np.array(plan.current_prices)) - 1


def test_substitutes_get_nearly_the_best_profit(world, plan):
    assert world.profit(prices_of(plan)) > 0.99 * world.profit(world.best())
    assert plan.lift.low < delivered(world, plan) < plan.lift.high < plan.lift.low + 0.08


@pytest.mark.parametrize("form", FORMS[1:])
def test_other_forms_of_demand_gain_about_what_is_promised(form):
    world = Category(form, seed=2)
    plan = world.plan()
    assert delivered(world, plan) > 0
    assert plan.lift.estimate == pytest.approx(delivered(world, plan), abs=0.05)


def test_another_list_is_valued(world, plan):
    now = np.array(plan.current_prices)
    found = plan.evaluate(dict(zip(plan.products, 0.93 * now, strict=True)))
    assert found.low < world.profit(0.93 * now) / world.profit(now) - 1 < found.high < 0
    assert plan.evaluate({}).estimate == 0
    with pytest.raises(ValueError, match="product 'p0000'"):
        plan.evaluate({"p0000": 3})


def test_the_plan_and_its_draws_obey_the_rules(world):
    plan = world.plan(max_change=0.1, endings=[0.29, 0.49, 0.79, 0.99], min_margin=0.25)
    policy = plan.start_policy()
    lists = np.array([prices_of(plan), *(list(policy.choose().values()) for _ in range(30))])
    assert (abs(lists / plan.current_prices - 1) <= 0.1 + 1e-9).all()
    assert (1 - world.cost / lists >= 0.25 - 1e-9).all()
    assert set(np.round(lists % 1, 2).ravel()) <= {0.29, 0.49, 0.79, 0.99}
    assert len(np.unique(lists, axis=0)) > 20
    assert "max_change" in plan.held_by


def test_rules_that_contradict_each_other_name_the_product(world):
    with pytest.raises(ValueError, match=r"'p000' contradict.*min_margin.*max_change"):
        world.plan(max_change=0.05, min_margin=0.9)


def test_a_market_has_each_product_once(world):
    with pytest.raises(ValueError, match="has 8 rows for 'p000'"):
        world.plan(market="week")


def test_a_weak_instrument_keeps_the_current_prices(world, rng):
    log = world.log()
    plan = world.plan(log.assign(quote=rng.normal(size=len(log))))
    assert prices_of(plan).tolist() == plan.current_prices
    assert "weak" in plan.warnings[0]


def test_the_order_of_rows_and_the_currency_do_not_matter(world):
    log = world.log()
    other = log.assign(price=100 * log.price, cost=100 * log.cost).sample(frac=1, random_state=0)
    assert_allclose(prices_of(world.plan(other)), 100 * prices_of(world.plan(log)), rtol=2e-3)


@pytest.mark.parametrize(("column", "factor"), [("price", 100), ("price", 0.01), ("units", 300)])
def test_one_wild_row_changes_little(world, column, factor):
    log = world.log().astype({"units": float})
    clean = prices_of(world.plan(log))
    log.loc[7, column] *= factor
    plan = world.plan(log)
    assert_allclose(prices_of(plan), clean, rtol=5e-3)
    assert plan.warnings[0].startswith("rows")


def test_the_unit_of_sales_matters_little(world):
    log = world.log()
    tonnes = world.plan(log.assign(units=log.units / 1e5))
    assert_allclose(prices_of(tonnes), prices_of(world.plan(log)), rtol=0.03)


@pytest.mark.parametrize("seed", range(4))
def test_a_short_log_does_not_recommend_a_loss(seed):
    plan = Category("independent", seed, stores=2, weeks=26).plan()
    assert plan.lift.estimate >= 0
    assert set(plan.held_by) == {"uncertainty"}


def test_a_coupon_is_a_lower_price(world):
    log = world.log()
    coupons = log.assign(full=8.0, coupon=8 - log.price).drop(columns="price")
    plan = world.plan(coupons, treatment="coupon", amount_off="full")
    assert_allclose(8 - np.array(plan.discounts), prices_of(world.plan(log)), rtol=1e-4)


def test_empty_shelves_do_not_flatten_demand(world, plan, rng):
    log = world.log()
    stock = np.ceil(log.groupby("sku").units.transform("mean") * rng.uniform(0.8, 1.6, len(log)))
    log = log.assign(stock=stock, units=np.minimum(log.units, stock))
    bounded, plain = world.plan(log, censored_at="stock"), world.plan(log)
    whole = np.trace(plan.elasticities)
    assert np.trace(bounded.elasticities) == pytest.approx(whole, rel=0.06)
    assert np.trace(plain.elasticities) / whole < 0.85


def test_live_sales_overrule_a_log_whose_instrument_is_invalid():
    world = Category(seed=3, products=4, stores=12, weeks=60)
    log = world.log()
    plan = world.plan(log.assign(units=np.round(log.units * np.exp(0.15 * log.quote))))
    policy, best = plan.start_policy(), world.profit(world.best())
    for first in range(0, 60, 10):
        drawn = [list(policy.choose().values()) for _ in range(120)]
        sales = world.log(np.tile(np.reshape(drawn, (12, 10, 4)), (1, 6, 1)))
        sales = sales[sales.week.between(first, first + 9)].drop(columns="quote")
        policy.observe(sales.assign(week=sales.week + 60))
    regrets = [1 - world.profit(prices_of(each)) / best for each in (plan, policy.plan)]
    assert regrets[0] > 0.02
    assert regrets[1] < regrets[0] / 2


def test_a_plan_survives_pickling(plan):
    assert pickle.loads(pickle.dumps(plan)).to_dict() == plan.to_dict()


def test_the_command_writes_names_as_text(command, world):
    world.log().replace({"p000": "=1+1", "p001": "<b>$x$"}).to_csv("log.csv", index=False)
    flags = "--outcome units --treatment price --instruments quote --unit-cost cost --product sku"
    flags += " --market store,week --time week --json --report a.html --table a.csv --draw b.csv"
    found = json.loads(command("price-list", "log.csv", *flags.split()))
    assert_allclose(pd.read_csv("a.csv").price, [row["price"] for row in found["list"]])
    assert len(pd.read_csv("b.csv")) == 10
    assert "'=1+1" in Path("a.csv").read_text()
    page = Path("a.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;$x$" in page
    assert "<b>$x$" not in page


@pytest.mark.filterwarnings("ignore:::pyblp")
def test_elasticities_of_cereals_agree_with_a_nested_logit():
    frame = pd.read_csv(pyblp.data.NEVO_PRODUCTS_LOCATION)
    means = frame.groupby("market_ids")[[f"demand_instruments{k}" for k in range(20)]].transform(
        "mean"
    )
    means.columns = [
        f"demand_instruments{k}" for k in range(20, 40)
    ]  # As our first stage has them.
    pyblp.options.verbose = False
    formula = pyblp.Formulation("0 + prices", absorb="C(product_ids)")
    solved = pyblp.Problem(formula, frame.join(means).assign(nesting_ids=1)).solve(
        rho=0.5, method="1s"
    )
    theirs = solved.compute_elasticities().reshape(94, 24, 24)
    shares = frame.shares.to_numpy().reshape(94, 24, 1)
    theirs = (shares * theirs).sum(0) / shares.sum(0)
    plan = logs.price_list(
        frame.assign(units=1e4 * frame.shares),
        outcome="units",
        treatment="prices",
        instruments=[f"demand_instruments{k}" for k in range(20)],
        unit_cost=0.05,
        product="product_ids",
        market="market_ids",
    )
    order = [plan.products.index(name) for name in frame.product_ids[:24]]
    ours, others = plan.elasticities[np.ix_(order, order)], ~np.eye(24, dtype=bool)
    assert np.trace(ours) == pytest.approx(np.trace(theirs), rel=0.15)
    assert_allclose(np.diag(ours), np.diag(theirs), rtol=0.3)  # Its kappa is fixed at 1.
    assert np.corrcoef(ours[others], theirs[others])[0, 1] > 0.9
    # How many sales stay in the category sets the cross elasticities' size, and is hard to tell.
    sold = shares.sum(0).ravel()
    diverted = 1 - (sold @ theirs).sum() / (sold @ np.diag(theirs))
    assert plan.competition.low < diverted < plan.competition.high
