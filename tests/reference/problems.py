"""Regression problems with a known answer. The benchmarks use them too."""

import itertools

import numpy as np

CURVES = {"abs": np.abs, "identity": np.positive, "sin": np.sin, "step": lambda x: 1.0 * (x > 0)}


def curve(rng, f, n):
    Z, e = rng.uniform(-3, 3, (n, 2)), rng.normal(size=n)
    x = Z[:, 0] + e + 0.1 * rng.normal(size=n)
    return x, f(x) + e + 0.1 * rng.normal(size=n), Z


def one_slope(rng, n, instruments, unequal):
    """f(x) = x. Only the first instrument matters."""
    Z, (e, v) = rng.normal(size=(n, instruments)), rng.normal(size=(2, n))
    x = 0.5 * Z[:, 0] + 0.8 * e + 0.6 * v
    return x, x + e * (0.3 + np.abs(Z[:, 0]) if unequal else 1), Z


def demand(rng, n, rho=0.5):
    """Hartford and others' ticket sales: X, y, Z, a test grid, and f on it."""

    def h(t):
        return 2 * ((t - 5) ** 4 / 600 + np.exp(-4 * (t - 5) ** 2) + t / 10 - 2)

    def f(p, t, s):
        return 100 + (10 + p) * s * h(t) - 2 * p

    s, t, (z, v, noise) = rng.integers(1, 8, n), rng.uniform(0, 10, n), rng.normal(size=(3, n))
    p = 25 + (z + 3) * h(t) + v
    y = f(p, t, s) + rho * v + np.sqrt(1 - rho**2) * noise
    axes = np.linspace(10, 25, 20), np.linspace(0, 10, 20), range(1, 8)
    grid = np.array(list(itertools.product(*axes)))
    return np.column_stack([p, t, s]), y, np.column_stack([z, t, s]), grid, f(*grid.T)
