"""ivbandit beside its peers, on one thread."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

import ivbandit as ivb
import numpy_peers
from ivbandit import envs, kernels
from measure import machine, seconds, table

CUBIC = kernels.Polynomial(3)


def comparisons() -> Iterator[tuple[str, str, list[float]]]:
    rng = np.random.default_rng(0)
    policy = ivb.DIVELS(CUBIC, CUBIC)
    yield (
        "DIVELS, 300 runs",
        "NumPy",
        seconds(
            lambda: ivb.simulate(envs.Cubic(), policy, 1024, 300),
            lambda: [numpy_peers.divels_run(rng, 4, 0.5, 1024) for _ in range(300)],
        ),
    )
    X = rng.normal(size=(4000, 4))
    yield (
        "RBF Gram matrix",
        "scikit-learn",
        seconds(lambda: kernels.RBF()(X), lambda: rbf_kernel(X)),
    )


def report() -> str:
    rows = [
        (work, peer, f"{a:.3f}", f"{b:.3f}", f"{b / a:.1f}") for work, peer, (a, b) in comparisons()
    ]
    return f"{table(['Work', 'Peer', 'Ours, s', 'Theirs, s', 'Ratio'], rows)}\n\n{machine()}"
