"""Two threads beside one."""

from functools import partial

import numpy as np

import ivbandit as ivb
from ivbandit import envs, experiments, kernels
from measure import seconds, table

CUBIC = kernels.Polynomial(3)


def report() -> str:
    X, Z = np.random.default_rng(0).normal(size=(2, 4 * 10**6, 4))
    y, simulate = X.sum(axis=1), partial(ivb.simulate, envs.Cubic())
    work = {
        "`simulate`, DIVELS, 2,000 runs of 1,024": partial(
            simulate, ivb.DIVELS(CUBIC, CUBIC), 1024, 2000
        ),
        "`simulate`, IVBandit, 48 runs of 16,384": partial(
            simulate, ivb.IVBandit(CUBIC), 16_384, 48
        ),
        "The paper's experiment, 250 runs a cell": partial(
            experiments.run, experiments.load("paper", runs=250)
        ),
        "`DualIV.fit`, 4 x 10^6 rows, cubic kernels": lambda threads: ivb.DualIV(
            CUBIC, CUBIC, 1e-3, 1e-3, threads=threads
        ).fit(X, y, Z),
    }
    rows = []
    for name, call in work.items():
        one, two = seconds(partial(call, threads=1), partial(call, threads=2), repeats=11)
        rows.append([name, f"{one:.3f}", f"{two:.3f}", f"{one / two:.2f}"])
    return table(["Work", "One thread, s", "Two, s", "Ratio"], rows)
