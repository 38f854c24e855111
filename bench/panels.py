"""A fit with absorbed effects and clusters beside pyfixest, each in a process of its own."""

import importlib.metadata

import numpy as np

from measure import alone, table

REPEATS = 5
SETUP = """
import pandas as pd
{imports}
def panel(n):
    rng = np.random.default_rng(0)
    sku, week = rng.integers(30_000, size=n), rng.integers(150, size=n)
    cost, income, hidden, noise = rng.normal(size=(4, n))
    price = cost + hidden + np.sin(sku) + np.cos(week)
    units = income - 2 * price + hidden + noise + np.sin(sku) + week / 100
    return pd.DataFrame(
        dict(sku=sku, week=week, cost=cost, income=income, price=price, units=units), copy=False
    )
fit = lambda frame: {fit}
fit(panel(60_000))  # Whatever is loaded or compiled at the first call is not timed.
frame = panel({rows})
open("/proc/self/clear_refs", "w").write("5")  # The peak of memory starts again here.
"""
FORMULA = '"units ~ income | sku + week | price ~ cost"'
ROLES = 'outcome="units", treatment="price", instruments="cost", controls="income"'
OURS = "from ivbandit import logs"
FITS = {
    f"pyfixest {importlib.metadata.version('pyfixest')}": (
        "import pyfixest",
        f'pyfixest.feols({FORMULA}, frame, vcov={{"CRV1": "sku"}})',
    ),
    "`logs.fit`, with roles": (
        OURS,
        f'logs.fit(frame, {ROLES}, absorb=["sku", "week"], cluster="sku")',
    ),
    "`logs.fit`, with a formula": (OURS, f'logs.fit(frame, formula={FORMULA}, cluster="sku")'),
}


def measured(imports: str, fit: str, rows: int) -> tuple[float, float]:
    """Seconds, and the megabytes that the fit adds to the process."""
    seconds, before, after = alone(SETUP.format(imports=imports, fit=fit, rows=rows), "fit(frame)")
    return seconds, after - before


def report() -> str:
    sizes = (10**5, 10**6)
    runs = [
        [[measured(*fit, rows) for rows in sizes] for fit in FITS.values()] for _ in range(REPEATS)
    ]
    found = np.median(runs, axis=0)
    theirs = found[0, 1, 0]
    rows = [
        [name, f"{seconds:.2f}", f"{theirs / seconds:.1f}", f"{mb:.0f}", f"{seconds / few:.1f}"]
        for name, ((few, _), (seconds, mb)) in zip(FITS, found, strict=True)
    ]
    return table(["Fit", "Seconds", "Ratio", "Added MB", "Time over that of 10^5 rows"], rows)
