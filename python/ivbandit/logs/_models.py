"""Kernel fits of a log, and means of them."""

import copy
import dataclasses
import warnings
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ivbandit import _core, _inputs
from ivbandit._inputs import Floats
from ivbandit._warnings import AssumptionWarning
from ivbandit.findings._parts import Estimate, estimate_of
from ivbandit.logs import _sample, _shuffle
from ivbandit.logs._batch import Batch, Population
from ivbandit.logs._controls import Controls
from ivbandit.logs._linear import Dependence
from ivbandit.logs._roles import Roles
from ivbandit.logs._table import Table
from ivbandit.regression import DualIV


class Demand(DualIV):
    """Its outcome is the units sold at a price, so it leans to the logarithm as its link."""

    def _unfitted(self, x_names: list[str], z_names: list[str]) -> _core.DualIV:
        model = super()._unfitted(x_names, z_names)
        _core.expect_demand(model)
        return model


class _Columns(NamedTuple):
    controls: Controls
    roles: Roles
    full_weight: float  # That of one independent row.

    def feed(self, model: DualIV, batch: Batch) -> DualIV:
        roles = self.roles
        weights = batch.columns[roles.weights] if roles.weights else np.ones(len(batch))
        counts = weights / self.full_weight if roles.weights or roles.cluster else None
        X, Z = (self.controls.beside(batch, each) for each in (roles.treatment, roles.movers))
        return model.partial_fit(X, batch.columns[roles.outcome], Z, counts)

    def grown(self, pilot: DualIV, bar: int, batches: Iterator[Batch]) -> DualIV:
        model = copy.deepcopy(pilot)
        for batch in batches:
            rest = _sample.beyond(bar, batch)
            if rest.columns[self.roles.weights].any() if self.roles.weights else len(rest):
                self.feed(model, rest)
        return model


def fitted(
    table: Table,
    roles: Roles,
    controls: Controls,
    dependence: Dependence,
    kind: type[DualIV] = DualIV,
) -> DualIV:
    """It reads X = [controls, treatments]. A sample fixes its features, and the rest is summed.

    Rows that depend on each other count for less, in its errors and in how much detail it fits.
    """
    sample = table.sample()
    usual = sample.columns[roles.weights].mean() if roles.weights else 1
    if not usual > 0:
        raise ValueError(
            f"nearly every weight in column {roles.weights!r} is 0; leave those rows out"
        )
    columns = _Columns(controls, roles, usual * dependence.design_effect)
    with warnings.catch_warnings():  # The verdict of a fit speaks of the instruments' strength.
        warnings.simplefilter("ignore", AssumptionWarning)
        model = columns.feed(kind(), sample)
    if table.rows > len(sample):
        model = _with_the_rest(model, table, columns)
    if dependence.level_variance > 0:
        X = controls.beside(sample, roles.treatment)
        _core.doubt_level(model._fitted(), X, dependence.level_variance, _inputs.threads(None))
    return model


def _with_the_rest(pilot: DualIV, table: Table, columns: _Columns) -> DualIV:
    sample, roles = table.sample(), columns.roles
    model, bar = copy.deepcopy(pilot), _sample.bar_of(sample)
    if pilot._fitted().link() != "identity" and _shuffle.is_sorted_by(sample, roles):
        return columns.grown(pilot, bar, _shuffle.pieces(table, bar))
    for grown in table.read(partial(columns.grown, pilot, bar), in_parts=True):
        _core.add_growth(model._fitted(), grown._fitted(), pilot._fitted())
    return model


def iv_and_naive(
    table: Table, roles: Roles, controls: Controls, dependence: Dependence
) -> tuple[DualIV, DualIV]:
    """The naive fit takes the treatments as their own instruments."""
    naive = dataclasses.replace(roles, instruments=[])
    return fitted(table, roles, controls, dependence), fitted(table, naive, controls, dependence)


def mean_of(
    model: DualIV, X: Floats, weights: Floats, rows: Population, *, sampled: bool = False
) -> Estimate:
    """The mean over n rows of sum_k weights[i, k] f(X[i, k]).  X: (n, K, d).  weights: (n, K).

    `sampled` adds the uncertainty from the n rows being a sample of contexts.
    """
    X, weights = _inputs.floats(X, "X"), _inputs.floats(weights, "weights")
    threads = _inputs.threads(model.threads)
    return estimate_of(_core.mean_response(model._fitted(), X, weights, rows, sampled, threads))
