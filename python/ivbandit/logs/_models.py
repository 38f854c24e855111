"""Kernel fits of a log, and means of them."""

from collections.abc import Sequence

from ivbandit import _core, _inputs, kernels
from ivbandit._inputs import Floats
from ivbandit.logs._findings import Estimate, estimate_of
from ivbandit.logs._table import Table
from ivbandit.regression import DualIV


def iv_and_naive(
    table: Table,
    outcome: str,
    treatments: Sequence[str],
    instruments: Sequence[str],
    controls: Sequence[str],
    *,
    linear: bool = False,
) -> tuple[DualIV, DualIV]:
    """Both read X = [controls, treatments]."""
    settings = (kernels.Linear(), kernels.Linear(), 0.0, 0.0) if linear else (None,) * 4
    iv, naive = DualIV(*settings), DualIV(*settings)
    for batch in table.large_batches():
        X, y = batch.matrix([*controls, *treatments]), batch.columns[outcome]
        iv.partial_fit(X, y, Z=batch.matrix([*controls, *instruments]))
        naive.partial_fit(X, y)
    return iv, naive


def mean_of(model: DualIV, X: Floats, weights: Floats, *, sampled: bool = False) -> Estimate:
    """The mean over n rows of sum_k weights[i, k] f(X[i, k]).  X: (n, K, d).  weights: (n, K).

    `sampled` adds the uncertainty from the n rows being a sample of contexts.
    """
    X, weights = _inputs.floats(X, "X"), _inputs.floats(weights, "weights")
    threads = _inputs.threads(model.threads)
    return estimate_of(_core.mean_response(model._fitted(), X, weights, sampled, threads))
