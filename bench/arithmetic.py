"""How near the inner loops come to the rate of NumPy's matrix product."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import ivbandit as ivb
from ivbandit import kernels
from measure import seconds, table
from serving import compiled


def hot_loops() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        compiled(
            Path(__file__).with_name("hot_loops.cpp"),
            "-DNDEBUG",
            "-pthread",
            "-o",
            f"{folder}/loops",
        )
        lines = subprocess.check_output(f"{folder}/loops", text=True).splitlines()
    return {name: float(rate) / 1e9 for name, rate in (line.split("|") for line in lines)}


def report() -> str:
    rng, cubic, rows = np.random.default_rng(0), kernels.Polynomial(3), 10**6
    A, (X, Z) = rng.normal(size=(2000, 2000)), rng.normal(size=(2, rows, 4))
    # Multiply-adds: the lower half of psi psi', and all of [phi, y] psi'.
    work = {
        "NumPy, a product of two 2000 x 2000 matrices": (2000**3, partial(np.matmul, A, A)),
        "The moment update, within a cubic fit of 10^6 rows": (
            rows * (35 * 36 // 2 + 36 * 35),
            partial(ivb.DualIV(cubic, cubic, 1e-3, 1e-3).fit, X, X[:, 0].copy(), Z),
        ),
    }
    for columns in (4, 32, 256):
        points = rng.normal(size=(3000, columns)) / np.sqrt(columns)
        name = f"RBF Gram matrix, 3000 x 3000, d = {columns}"
        work[name] = 3000**2 * columns, partial(kernels.RBF(), points, points.copy())
    counts, calls = zip(*work.values(), strict=True)
    rates = 2e-9 * np.array(counts) / seconds(*calls, repeats=9)
    found = dict(zip(work, rates, strict=True)) | hot_loops()
    return table(
        ["Work", "GFLOP/s", "Of NumPy's rate"],
        ([name, f"{rate:.1f}", f"{rate / rates[0]:.0%}"] for name, rate in found.items()),
    )
