"""Fits, Gram matrices and whole experiments beside their peers, on one thread."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from linearmodels.iv import IV2SLS
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

import ivbandit as ivb
import numpy_peers
from ivbandit import envs, experiments, kernels
from measure import seconds, table
from reference.dual_iv import dense_coefficients

Comparison = tuple[str, str, Callable[[], object], Callable[[], object]]

CUBIC, RBF = kernels.Polynomial(3), kernels.RBF()
RNG = np.random.default_rng(0)


def confounded(rows: int, columns: int = 4) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    Z, hidden = RNG.normal(size=(rows, columns)), RNG.normal(size=(rows, 1))
    X = Z + hidden / 2
    return X, np.sin(X).sum(axis=1) + hidden[:, 0], Z


def cubic_fits() -> Iterator[Comparison]:
    X, y, Z = confounded(10**6)

    def with_linearmodels() -> object:
        Phi, Psi = numpy_peers.cubic_features(X).T, numpy_peers.cubic_features(Z).T
        return IV2SLS(y, Phi[:, :1], Phi[:, 1:], Psi[:, 1:]).fit(cov_type="unadjusted").params

    work = "`DualIV.fit`, 10^6 rows, cubic kernels"
    given, tuned = ivb.DualIV(CUBIC, CUBIC, 1e-3, 1e-3), ivb.DualIV(CUBIC, CUBIC)
    in_numpy = partial(numpy_peers.dual_iv, X, y, Z, 1e-3)
    yield work, "NumPy: features, normal equations", partial(given.fit, X, y, Z), in_numpy
    yield work, "linearmodels", partial(given.fit, X, y, Z), with_linearmodels
    yield f"{work}, penalties tuned", "NumPy, untuned", partial(tuned.fit, X, y, Z), in_numpy


def rbf_fits() -> Iterator[Comparison]:
    def literal(X: np.ndarray, y: np.ndarray, Z: np.ndarray, penalty: float) -> object:
        K, L = rbf_kernel(X, gamma=0.5), rbf_kernel(Z, gamma=0.5)
        return dense_coefficients(K, L, y, penalty, penalty)

    for columns, penalty in ((4, 1e-3), (2, 1e-3), (4, 1e-8)):
        rows, model = (
            confounded(2000, columns),
            ivb.DualIV(RBF, RBF, penalty, penalty, solver="dense"),
        )
        work = f"Dense RBF solve, 2,000 rows, d = {columns}, penalties {penalty:g}"
        yield work, "NumPy, literal", partial(model.fit, *rows), partial(literal, *rows, penalty)

    X, y, Z = confounded(10**5)
    model = ivb.DualIV(RBF, RBF, 1e-3, 1e-3, solver="low_rank", rank=500)
    yield (
        "Rank-500 RBF fit, 10^5 rows, d = 4",
        "scikit-learn: Nystroem, Ridge",
        partial(model.fit, X, y, Z),
        lambda: Ridge().fit(Nystroem(gamma=0.5, n_components=500).fit_transform(X), y),
    )

    A, B = RNG.normal(size=(2, 4000, 4))
    work = "RBF Gram matrix, 4000 x 4000, d = 4"
    yield work, "scikit-learn", partial(RBF, A, B), partial(rbf_kernel, A, B, gamma=0.5)


def simulations() -> Iterator[Comparison]:
    paper = experiments.load("paper", runs=50)

    def paper_in_numpy() -> None:
        for cell in paper.cells * paper.runs:
            numpy_peers.divels_run(RNG, cell.world.n_arms, cell.world.rho, cell.horizon)

    work = "The paper's experiment, 50 runs a cell"
    yield work, "NumPy in feature form", partial(experiments.run, paper), paper_in_numpy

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
    for group in (cubic_fits, rbf_fits, simulations):
        for work, peer, *calls in group():
            ours, theirs = seconds(*calls)
            rows.append([work, peer, f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.1f}"])
    return table(["Work", "Peer", "Ours, s", "Theirs, s", "Ratio"], rows)
