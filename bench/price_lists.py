"""Price lists in categories of several forms, and their time beside one linear fit."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import ivbandit as ivb
from measure import seconds, table
from reference.categories import FORMS, Category, prices_of

SEEDS = range(2028, 2128)
ROUNDING = 1e-3  # Of a price that is held at a limit.


def scores(form: str, seed: int) -> list[float]:
    world = Category(form, seed)
    plan, best = world.plan(), world.best()
    earned = world.profit(prices_of(plan))
    lift = earned / world.profit(np.array(plan.current_prices)) - 1
    low, high = np.transpose([(price.low, price.high) for price in plan.prices])
    held = np.mean((low <= best * (1 + ROUNDING)) & (best * (1 - ROUNDING) <= high))
    covered = plan.lift.low <= lift <= plan.lift.high
    return [earned / world.profit(best), plan.lift.estimate, lift, covered, held]


def accuracy(form: str) -> list[str]:
    with ProcessPoolExecutor() as pool:
        share, promised, lift, covered, held = np.transpose(
            list(pool.map(partial(scores, form), SEEDS))
        )
    return [
        form.capitalize(),
        f"{share.mean():.1%} ({share.min():.1%})",
        f"{np.mean(lift >= 0):.0%}",
        f"{promised.mean():+.1%}",
        f"{lift.mean():+.1%}",
        f"{np.mean(abs(promised - lift) <= 0.05):.0%}",
        f"{covered.mean():.0%}",
        f"{held.mean():.0%}",
    ]


def times(stores: int) -> list[str]:
    world = Category(products=200, stores=stores, weeks=100, visits=60_000)
    log = world.log()
    roles = {"outcome": "units", "treatment": "price", "instruments": "quote", "cluster": "week"}
    listed, fitted = seconds(
        lambda: world.plan(log),
        lambda: ivb.logs.fit(log, **roles, absorb=["sku", "store"], curves=False),
        repeats=3,
    )

    return [f"{len(log):,}", f"{listed:.2f} s", f"{fitted:.2f} s", f"{listed / fitted:.1f}"]


def report() -> str:
    headings = ["Demand", "Share of the best profit (worst)", "Logs that gain", "Promised"]
    headings += ["Delivered", "Within 5 points", "Lifts covered", "Prices covered"]
    found = table(headings, list(map(accuracy, FORMS)))
    timed = table(["Rows of 200 products", "`price_list`", "`fit`", "Ratio"], [times(5), times(50)])
    return f"{found}\n\n{timed}"
