"""Whether DualIV's defaults converge on ordinary data, and whether their intervals cover."""

import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from ivbandit import DualIV
from measure import table

SIZES, RUNS = (2000, 20_000, 100_000), 20
Curve = Callable[[np.ndarray], np.ndarray]


def bent(x: np.ndarray) -> np.ndarray:
    return np.log(np.abs(x - 1) + 1) * np.sign(x - 1)


def purchase_rate(price: np.ndarray) -> np.ndarray:
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    return 1 / (1 + np.exp(price[:, None] - 4 - 2 * nodes)) @ weights / weights.sum()


def draw(
    name: str, rng: np.random.Generator, n: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, Curve]:
    """x, y, z and f."""
    z, v, noise = rng.normal(size=(3, n))
    match name:
        case "Purchases":
            x = 5 + 0.7 * z + v
            return x, 4 + 2 * v + rng.logistic(size=n) > x, z, purchase_rate
        case "Counts":
            x = np.exp(0.3 * z + 0.3 * v)
            return x, rng.poisson(np.exp(0.5 * v - 0.125) / x**2), z, lambda x: x**-2.0
        case "A log-normal treatment":
            x = np.exp(0.3 * z + 0.5 * v)
            return x, v - x + 0.3 * noise, z, np.negative
        case "Heavy tails":
            return z + v, bent(z + v) + 0.5 * v + rng.standard_t(2.5, n), z, bent
    x = 1.5 * (z > 0) + v
    return x, bent(x) + 0.7 * v + 0.5 * noise, z > 0, bent


def scores(name: str, n: int, run: int) -> tuple[float, float]:
    x, y, z, f = draw(name, np.random.default_rng([2026, run]), n)
    at = np.quantile(x, np.linspace(0.05, 0.95, 19))
    found, errors = DualIV(threads=1).fit(x, y, Z=z).predict(at, return_std=True)
    return np.sqrt(np.mean((found - f(at)) ** 2)), np.mean(np.abs(found - f(at)) < 1.96 * errors)


def report() -> str:
    names = ("Purchases", "Counts", "A log-normal treatment", "Heavy tails", "A 0/1 instrument")
    with ProcessPoolExecutor(os.cpu_count()) as pool:

        def cell(name: str, n: int) -> str:
            errors, covered = np.transpose(list(pool.map(partial(scores, name, n), range(RUNS))))
            return f"{errors.mean():.4f} ({errors.max():.4f}), {covered.mean():.0%}"

        rows = [[name, *(cell(name, n) for n in SIZES)] for name in names]
    return table(["Problem", *(f"{n:,} rows" for n in SIZES)], rows)
