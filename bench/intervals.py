"""How often the intervals of `logs.fit` cover, in designs that break the usual ones."""

import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from ivbandit import logs
from measure import table

DRAWS = 1000
CONFOUNDING = 0.8  # The correlation of the two stages' errors. The true slope is 0.


@dataclass(frozen=True)
class Design:
    rows: int = 1000
    instruments: int = 1
    strength: float = 0.5  # The deviation of the treatment that the instruments explain.
    clusters: int = 0
    spread: float = 0  # That of the logarithms of the clusters' sizes.
    unequal: bool = False
    two_way: bool = False
    absorbed: int = 0  # The levels of an effect.
    lone_levels: bool = False
    seasonal: bool = False


DESIGNS = {
    "One strong instrument": Design(),
    "One instrument, F = 4": Design(strength=0.055),
    "One instrument, F = 15, unequal noise": Design(strength=0.2, unequal=True),
    "5 instruments, F = 12": Design(instruments=5, strength=0.235),
    "50 instruments, F = 13": Design(2000, 50, 0.55),
    "100 instruments in 500 rows, F = 3": Design(500, 100, 0.63),
    "20 instruments, 250 absorbed levels": Design(instruments=20, strength=0.6, absorbed=250),
    "8 clusters": Design(strength=2, clusters=8),
    "40 clusters of log-normal size": Design(1600, 1, 1.5, 40, 1.5),
    "40 clusters, 10 instruments": Design(1600, 10, 1.5, 40),
    "200 uneven clusters, 30 instruments": Design(2000, 30, 1, 200, 0.7),
    "Two-way clusters, 25 by 25": Design(1250, 1, 1.5, 25, two_way=True),
    "A seasonal control, flexible": Design(600, strength=1, seasonal=True),
    "Noise: one instrument": Design(strength=0),
    "Noise: 6 clusters": Design(strength=0, clusters=6),
    "Noise: 20 instruments, 40 uneven clusters": Design(1600, 20, 0, 40, 1),
    "Noise: 20 levels, 3 seen once": Design(instruments=20, strength=0, lone_levels=True),
}


def fitted(design: Design, rng: np.random.Generator) -> logs.Fit:
    n, k = design.rows, design.instruments
    groups = {}
    if design.clusters:
        sizes = np.exp(design.spread * rng.normal(size=design.clusters))
        groups["g"] = np.repeat(
            np.arange(design.clusters), np.ceil(n * sizes / sizes.sum()).astype(int)
        )
        n = len(groups["g"])
    if design.two_way:
        groups["h"] = rng.integers(design.clusters, size=n)

    def by_groups(columns: int) -> np.ndarray:
        parts = (rng.normal(size=(design.clusters, columns))[codes] for codes in groups.values())
        return sum(parts, np.zeros((n, columns)))

    Z = by_groups(k) if groups else rng.normal(size=(n, k))
    if design.lone_levels:
        Z = 1.0 * (
            np.r_[1:4, rng.choice(np.r_[0, 4 : k + 1], n - 3)][:, None] == np.arange(1, k + 1)
        )
    v, w = (by_groups(2) + rng.normal(size=(n, 2))).T * (
        0.3 + np.abs(Z[:, 0]) if design.unequal else 1
    )
    log, options = dict(groups), {"cluster": list(groups)}
    shared = np.zeros(n)
    if design.absorbed:
        log["level"], options["absorb"] = np.arange(n) % design.absorbed, "level"
        shared = rng.normal(size=design.absorbed)[log["level"]]
    if design.seasonal:
        log["day"], options["controls"], options["adjust"] = (
            rng.uniform(0, 365, n),
            "day",
            "flexible",
        )
        shared = np.cos(2 * np.pi * log["day"] / 365)
    Z = Z + shared[:, None]
    log["x"] = design.strength * Z.sum(axis=1) / np.sqrt(k) + v
    log["y"] = shared + CONFOUNDING * v + np.sqrt(1 - CONFOUNDING**2) * w
    names = {f"z{j}": column for j, column in enumerate(Z.T)}
    return logs.fit(
        log | names, outcome="y", treatment="x", instruments=list(names), curves=False, **options
    )


def scores(design: Design, draw: int) -> list[float]:
    fit = fitted(design, np.random.default_rng([2026, draw]))
    effect = fit.effects["x"]
    return [
        abs(effect.estimate) < 1.96 * effect.std_error,
        effect.low <= 0 <= effect.high,
        any(low <= 0 <= high for low, high in fit.anderson_rubin),
        not effect.weak,
        effect.high - effect.low,
        2 * 1.96 * effect.std_error,
    ]


def report() -> str:
    rows = []
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        for name, design in DESIGNS.items():
            found = np.array(list(pool.map(partial(scores, design), range(DRAWS), chunksize=25)))
            usual, ours, anderson_rubin, strong = found[:, :4].mean(axis=0)
            width, usual_width = np.median(found[:, 4:], axis=0)
            shares = (ours, anderson_rubin, usual, strong, np.isinf(found[:, 4]).mean())
            widths = f"{width:.2f} / {usual_width:.2f}".replace("inf", "unbounded")
            rows.append([name, *(f"{share:.1%}" for share in shares), widths])
    columns = ["Recommended", "Anderson-Rubin", "Usual", "Not weak", "Unbounded"]
    return table(["Design", *columns, "Median width: recommended / usual"], rows)
