"""How fast dual IV's error falls in the paper's world, when arms are played uniformly."""

import itertools

import numpy as np
from matplotlib.figure import Figure

import ivbandit as ivb
from ivbandit import envs, kernels
from measure import IMAGES, table

SIZES = 4 ** np.arange(4, 9)
TEST_ROWS = 2000
CUBIC, MATERN = kernels.Polynomial(3), kernels.Matern(2.5, [2, 2, 4, 4])
# Theorem C.5 has n^(-nu / (2 nu + d)), with d = 4 and nu = 2.5 + d/2.
ESTIMATORS = {
    "Cubic kernel": (CUBIC, CUBIC, "instrument", -0.5, "Theorem 3.1"),
    "Matern kernel": (MATERN, MATERN, "instrument", -4.5 / 13, "Theorem C.5"),
    "Matern kernel, unconfounded": (MATERN, MATERN, "instrument", None, ""),
    "Cubic kernel, published dual": (CUBIC, CUBIC, "outcome_and_instrument", None, ""),
}


def error(name: str, n: int, penalty: float, seed: int) -> float:
    scene = envs.Cubic().sample(n + TEST_ROWS, seed=seed)
    played = np.arange(n + TEST_ROWS), np.random.default_rng(seed).integers(4, size=n + TEST_ROWS)
    actions = scene.actions[played[1]]
    X, Z = (np.hstack([part, actions]) for part in (scene.contexts, scene.instruments))
    y = scene.rewards[played]
    if "unconfounded" in name:  # The same noise, dealt out anew, and no need for an instrument.
        y, Z = (
            scene.means[played] + np.random.default_rng(seed).permutation(y - scene.means[played]),
            X,
        )
    kernel, dual_kernel, dual, *_ = ESTIMATORS[name]
    model = ivb.DualIV(kernel, dual_kernel, 1e-3 / n, penalty / n, dual, "low_rank", rank=256)
    model.fit(X[:n], y[:n], Z=Z[:n])
    return float(np.sqrt(np.mean((model.predict(X[n:]) - scene.means[played][n:]) ** 2)))


def curve(name: str) -> list[float]:
    """At each size the penalty is chosen on 6 instances, and the error reported on 30 others."""
    errors = []
    for n in SIZES.tolist():
        penalty = min(
            10.0 ** np.arange(-6, 1),
            key=lambda value: np.mean([error(name, n, value, 1000 + s) for s in range(6)]),
        )
        errors.append(float(np.mean([error(name, n, penalty, seed) for seed in range(30)])))
    return errors


def report() -> str:
    figure = Figure(figsize=(6.4, 4.4), dpi=110, layout="constrained")
    axes = figure.add_subplot(xlabel="rows", ylabel="root mean square error of f")
    rows = []
    for (name, (*_, rate, source)), colour in zip(ESTIMATORS.items(), itertools.count()):
        errors = curve(name)
        axes.loglog(SIZES, errors, "o-", color=f"C{colour}", label=name)
        if rate:
            theory = errors[0] * (SIZES / SIZES[0]) ** rate
            axes.loglog(SIZES, theory, ":", color=f"C{colour}", label=f"slope of {source}")
        slope = np.polyfit(np.log(SIZES), np.log(errors), 1)[0]
        promised = f"{rate:.2f} ({source})" if rate else ""
        rows.append([name, f"{errors[0]:.3f}", f"{errors[-1]:.3f}", f"{slope:.2f}", promised])
    axes.legend(fontsize="small")
    figure.savefig(IMAGES / "rates.png")
    return table(["Estimator", "Error, 256 rows", "65,536 rows", "Slope", "Theory"], rows)
