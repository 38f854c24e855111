"""DualIV with its settings left to the data."""

from collections.abc import Iterator

import numpy as np

from ivbandit import DualIV
from ivbandit.kernels import Linear
from measure import table
from reference.problems import CURVES, curve, demand, one_slope


def rows() -> Iterator[list[str]]:
    rng = np.random.default_rng(2026)
    for name, f in CURVES.items():
        scores = []
        for X, y, Z in (curve(rng, f, 4000) for _ in range(20)):
            fitted = DualIV().fit(X[:2000], y[:2000], Z=Z[:2000]).predict(X[2000:])
            scores.append(np.mean((fitted - f(X[2000:])) ** 2) / y.var())
        yield [
            f"Curve: {name}, 20 draws",
            "MSE / Var(y)",
            f"{np.mean(scores):.4f}",
            f"{max(scores):.4f}",
        ]
    scores = [
        np.log10(np.mean((DualIV().fit(X, y, Z=Z).predict(grid) - truth) ** 2))
        for X, y, Z, grid, truth in (demand(rng, 1000) for _ in range(20))
    ]
    yield ["Demand, 20 draws", "log10 MSE", f"{np.mean(scores):.2f}", f"{max(scores):.2f}"]
    for name, kernel, instruments, unequal in [
        ("linear kernels", Linear(), 1, False),
        ("linear kernels, unequal noise", Linear(), 1, True),
        ("linear kernels, 200 instruments", Linear(), 200, False),
        ("default kernels, unequal noise", None, 1, True),
    ]:
        covered, points = [], np.array([-1.0, 0.0, 1.0])
        for x, y, Z in (one_slope(rng, 1000, instruments, unequal) for _ in range(500)):
            values, errors = DualIV(kernel, kernel).fit(x, y, Z=Z).predict(points, return_std=True)
            covered.append(np.abs(values - points) < 1.96 * errors)
        yield [
            f"One slope, {name}, 500 draws",
            "95% intervals cover",
            f"{np.mean(covered):.1%}",
            "",
        ]


def report() -> str:
    return table(["Problem", "Measure", "Mean", "Worst"], rows())
