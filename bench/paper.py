"""The paper's experiment, and the default policy on the same instances."""

import numpy as np

import ivbandit as ivb
from ivbandit import experiments, kernels, plotting
from measure import CORES, IMAGES, table


def report() -> str:
    results = experiments.run(experiments.load("paper"), threads=CORES)
    plotting.regret(results, bound=True).savefig(IMAGES / "paper.png", dpi=90)
    rows = []
    for cell, result in results.cells.items():
        policy = ivb.IVBandit(kernels.Polynomial(3))
        ours = ivb.simulate(cell.world, policy, 1024, 1000, threads=CORES).final_regret
        theirs = result.final_regret
        figures = np.median(theirs), theirs.mean(), theirs.max(), ours.mean(), ours.max()
        share = f"{ours.mean() / theirs.mean():.2f}"
        rows.append(
            [cell.world.n_arms, cell.world.rho, *(f"{value:,.0f}" for value in figures), share]
        )
    header = [
        "Arms",
        "rho",
        "DIVELS median",
        "mean",
        "worst",
        "IVBandit mean",
        "worst",
        "Ratio of means",
    ]
    return table(header, rows)
