"""Simulated categories of products, whose true profit is known for any price list."""

import numpy as np
import pandas as pd
from scipy.optimize import minimize

import ivbandit as ivb

FORMS = ("one nest", "random coefficients", "several nests", "complements", "independent")
ROLES = {
    "outcome": "units",
    "treatment": "price",
    "instruments": "quote",
    "unit_cost": "cost",
    "product": "sku",
    "market": ["store", "week"],
    "absorb": "store",
    "cluster": "week",
}


class Category:
    """Prices rise with a hidden demand, part of which all stores share in a week."""

    def __init__(self, form="one nest", seed=0, products=10, stores=8, weeks=80, visits=3000):
        self.form, self.rng = form, np.random.default_rng(seed)
        rng, self.shape = self.rng, (stores, weeks, products)
        self.names = [f"p{j:03}" for j in range(products)]
        self.cost = rng.uniform(1.5, 3.5, products)
        self.usual = self.cost + rng.lognormal(0.45, 0.25, products)
        self.appeal = rng.normal(-1 - np.log(products), 0.4, products)
        self.visits = visits * rng.lognormal(0, 0.3, (stores, 1, 1))
        self.hidden, self.quote = 0.25 * self.shock(), self.shock()
        noise = 0.02 * rng.normal(size=self.shape)
        self.prices = self.usual * np.exp(0.09 * self.quote + 0.2 * self.hidden + noise)

    def shock(self):
        stores, weeks, products = self.shape
        sizes = (self.shape, (weeks, products), (stores, weeks, 1), (weeks, 1))
        return sum(self.rng.normal(size=size) for size in sizes) / 2

    def demand(self, prices):
        def nested(slope, nests=1, within=0.6):
            worth = np.exp(self.appeal + self.hidden - slope * (prices - self.cost - 1.6))
            nest = np.arange(len(self.cost)) % nests
            sums = worth @ (nest[:, None] == np.arange(nests))
            return worth * sums[..., nest] ** (within - 1) / (1 + (sums**within).sum(2)[..., None])

        if self.form == "one nest":
            return self.visits * nested(1.2)
        if self.form == "several nests":
            return self.visits * nested(1.4, 3, 0.4)
        if self.form == "random coefficients":
            return self.visits * sum(nested(slope, within=1) for slope in (0.5, 1, 1.5, 2.5)) / 4
        moves = np.log(prices / self.usual)
        partners = moves[..., np.arange(len(self.cost)) ^ 1] * (self.form == "complements")
        return self.visits * np.exp(self.appeal + self.hidden - 2.6 * moves - 0.6 * partners)

    def log(self, prices=None):
        prices = np.broadcast_to(self.prices if prices is None else prices, self.shape)
        store, week, j = np.indices(self.shape).reshape(3, -1)
        units = self.rng.poisson(self.demand(prices)).ravel()
        return pd.DataFrame(
            {"store": store, "week": week, "sku": np.array(self.names)[j], "cost": self.cost[j]}
            | {"price": prices.ravel(), "quote": self.quote.ravel(), "units": units}
        )

    def plan(self, log=None, **more):
        return ivb.logs.price_list(self.log() if log is None else log, **(ROLES | more))

    def profit(self, prices):
        return ((prices - self.cost) * self.demand(np.asarray(prices))).sum()

    def best(self, low=None, high=None):
        """By default, within all but the stray prices of the log."""
        ends = np.quantile(self.prices, [0.005, 0.995], axis=(0, 1))
        bounds = np.transpose(ends if low is None else [low, high])
        return minimize(lambda p: -np.log(self.profit(p)), bounds.mean(1), bounds=bounds).x


def prices_of(plan):
    return np.array([price.estimate for price in plan.prices])
