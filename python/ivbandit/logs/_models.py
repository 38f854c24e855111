"""Kernel fits of a log, and means of them."""

import warnings
from collections.abc import Sequence

from ivbandit import _core, _inputs
from ivbandit._inputs import Floats
from ivbandit._warnings import AssumptionWarning
from ivbandit.logs._findings import Estimate, estimate_of
from ivbandit.logs._table import Table
from ivbandit.regression import DualIV


def fitted(
    table: Table,
    outcome: str,
    treatments: Sequence[str],
    instruments: Sequence[str],
    controls: Sequence[str],
    *,
    weights: str | None = None,
) -> DualIV:
    """It reads X = [controls, treatments]."""
    model = DualIV()
    with warnings.catch_warnings():  # The verdict of a fit speaks of the instruments' strength.
        warnings.simplefilter("ignore", AssumptionWarning)
        for batch in table.large_batches():
            X, Z = batch.matrix([*controls, *treatments]), batch.matrix([*controls, *instruments])
            counts = (
                batch.columns[weights] / table.sample().columns[weights].mean() if weights else None
            )
            model.partial_fit(X, batch.columns[outcome], Z=Z, sample_weight=counts)
    return model


def iv_and_naive(
    table: Table,
    outcome: str,
    treatments: Sequence[str],
    instruments: Sequence[str],
    controls: Sequence[str],
    *,
    weights: str | None = None,
) -> tuple[DualIV, DualIV]:
    """The naive fit takes the treatments as their own instruments."""
    iv, naive = (
        fitted(table, outcome, treatments, movers, controls, weights=weights)
        for movers in (instruments, treatments)
    )
    return iv, naive


def mean_of(model: DualIV, X: Floats, weights: Floats, *, sampled: bool = False) -> Estimate:
    """The mean over n rows of sum_k weights[i, k] f(X[i, k]).  X: (n, K, d).  weights: (n, K).

    `sampled` adds the uncertainty from the n rows being a sample of contexts.
    """
    X, weights = _inputs.floats(X, "X"), _inputs.floats(weights, "weights")
    threads = _inputs.threads(model.threads)
    return estimate_of(_core.mean_response(model._fitted(), X, weights, sampled, threads))
