"""ivbandit beside its peers, on one thread."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

import ivbandit as ivb
import numpy_peers
from ivbandit import envs, experiments, kernels
from measure import machine, seconds, table

Comparison = tuple[str, str, Callable[[], object], Callable[[], object]]


def comparisons() -> Iterator[Comparison]:
    rng = np.random.default_rng(0)
    paper = experiments.load("paper", runs=50)

    def paper_in_numpy() -> None:
        for cell in paper.cells * paper.runs:
            numpy_peers.divels_run(rng, cell.env.n_arms, cell.env.rho, cell.horizon)

    work = "The paper's experiment, 50 runs a cell"
    yield work, "NumPy in feature form", partial(experiments.run, paper), paper_in_numpy

    X, Y = rng.normal(size=(2, 4000, 4))
    work = "RBF Gram matrix, 4000 x 4000, d = 4"
    yield work, "scikit-learn", partial(kernels.RBF(), X, Y), partial(rbf_kernel, X, Y, gamma=0.5)

    world, kernel = envs.RandomFunction(), kernels.RBF(0.2)
    samples = [world.sample(5000, seed=seed) for seed in range(10)]
    yield (
        "GKBUCB, 150 arms, 10 runs of 5,000 rounds",
        "NumPy with rank-one updates",
        partial(ivb.simulate, world, ivb.GKBUCB(kernel, ridge=1), 5000, 10),
        lambda: [numpy_peers.gkb_run(kernel(sample.actions), sample.rewards) for sample in samples],
    )


def report() -> str:
    rows = []
    for work, peer, *calls in comparisons():
        ours, theirs = seconds(*calls)
        rows.append([work, peer, f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.1f}"])
    return f"{table(['Work', 'Peer', 'Ours, s', 'Theirs, s', 'Ratio'], rows)}\n\n{machine()}"
