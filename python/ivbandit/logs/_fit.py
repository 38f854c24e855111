"""Estimates the effect of treatments from a confounded log."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ivbandit import _core, _inputs
from ivbandit._names import position, suggests_keywords
from ivbandit.logs import _models, _prices
from ivbandit.logs._findings import (
    SIGNIFICANCE,
    Curve,
    Effect,
    Fit,
    Intervals,
    Test,
    strength_warnings,
)
from ivbandit.logs._sources import ReadOptions
from ivbandit.logs._table import GROUP, Batch, Names, Table, names_of

KERNELS = ("linear", "auto")
_FEW_CLUSTERS = 30


@suggests_keywords
def fit(
    log: Any,
    *,
    outcome: str,
    treatment: Names,
    instruments: Names = (),
    controls: Names = (),
    cluster: str | None = None,
    kernel: str = "linear",
    curves: bool = True,
    unit_cost: _prices.UnitCost = None,
    bounds: _prices.Bounds = None,
    reading: ReadOptions | None = None,
) -> Fit:
    """Two-stage least squares beside plain regression, with diagnostics and a verdict.

    log: a CSV, TSV, Parquet, JSON Lines or xlsx file, or a data frame. Files are streamed.
    instruments: without any, the treatment is taken to be randomised.
    cluster: a column within whose values errors may be correlated.
    kernel: of the response curves: "linear", or "auto" for `DualIV`'s default. Effects and
        diagnostics are always linear.
    curves: False skips the response curves, and three passes over the log.
    unit_cost: a number or a column. It says that the treatment is a price and the outcome the units
        sold, and asks for `Fit.advice`. For the best revenue it is 0.
    bounds: the lowest and the highest price to recommend. By default those of the log.
    """
    position("kernel", kernel, KERNELS)
    treatments, instruments, controls = map(names_of, (treatment, instruments, controls))
    if unit_cost is None and bounds is not None:
        raise ValueError("bounds are those of a price, and need a unit cost; for revenue it is 0")
    if unit_cost is not None and len(treatments) != 1:
        raise ValueError(f"a unit cost needs one treatment, the price, got {len(treatments)}")
    table = open_by_roles(
        log, reading, outcome, treatments, instruments, controls, cluster, unit_cost
    )
    randomised, instruments = not instruments, instruments or treatments
    labels = table.labels(treatments)
    widths = [len(table.labels(names)) for names in (controls, instruments, treatments)]
    if widths[1] < widths[2]:
        raise ValueError(
            f"{widths[2]} treatment columns need at least as many instruments, got {widths[1]}"
        )
    linear = _core.LinearIV(*widths)

    def rows_of(batch: Batch) -> _inputs.Floats:
        return batch.matrix([*controls, *instruments, *treatments, outcome], drop_first=True)

    rows = 0
    for batch in table.batches():
        linear.add(rows_of(batch), _inputs.threads(None))
        rows += len(batch)
    if unidentified := [labels[index] for index in linear.solve()]:
        raise ValueError(
            f"the instruments do not identify the effect of {unidentified[0]!r}: once the controls "
            "and other treatments are allowed for, they do not move it"
        )
    for batch in table.batches():
        linear.add_scores(
            rows_of(batch), batch.columns[GROUP].astype(np.int64) if cluster else None
        )
    found = linear.diagnose()

    effects = dict(zip(labels, map(_effect, found.effects), strict=True))
    warnings = table.warnings() + strength_warnings(effects)
    overidentified = found.overidentification.robust.degrees_of_freedom > 0
    agreement = _test(found.overidentification.robust) if overidentified else None
    if agreement and agreement.p_value < SIGNIFICANCE:
        warnings.append(f"the over-identification test fails, with p = {agreement.p_value:.2g}")
    if cluster and table.groups < _FEW_CLUSTERS:
        warnings.append(f"with only {table.groups} clusters, the errors may be too small")
    sample = table.sample(2000) if curves else batch.take(slice(0))
    advice = None
    if unit_cost is not None:
        warnings += _prices.logarithm_warnings(table.sample(), treatments[0], outcome)
        demand = _models.fitted(table, outcome, treatments, instruments, controls)
        advice, cautions = _prices.advise(
            table, demand, outcome, treatments[0], controls, unit_cost, bounds
        )
        warnings += cautions
    return Fit(
        outcome=outcome,
        rows=rows,
        dropped=table.dropped,
        errors=f"clustered (by {cluster})" if cluster else "robust (HC1)",
        kernel=kernel,
        effects=effects,
        anderson_rubin=_intervals(found.anderson_rubin.robust) if len(labels) == 1 else None,
        classical_anderson_rubin=_intervals(found.anderson_rubin.classical)
        if len(labels) == 1
        else None,
        endogeneity=_test(found.endogeneity.robust),
        classical_endogeneity=_test(found.endogeneity.classical),
        overidentification=agreement,
        classical_overidentification=_test(found.overidentification.classical)
        if overidentified
        else None,
        curves=_curves(table, sample, outcome, treatments, instruments, controls, kernel)
        if curves
        else {},
        warnings=warnings,
        _first_stage=linear.first_stage(rows_of(sample))[: 0 if randomised else None],
        advice=advice,
        randomised=randomised,
    )


def open_by_roles(
    log: Any,
    reading: ReadOptions | None,
    outcome: str,
    treatments: list[str],
    instruments: list[str],
    controls: list[str],
    cluster: str | None = None,
    unit_cost: _prices.UnitCost = None,
) -> Table:
    if not treatments:
        raise ValueError("name at least one treatment")
    others = [*treatments, *instruments, *controls]
    numeric = [outcome, *_prices.cost_columns(unit_cost)]
    table = Table(log, reading, numeric=numeric, flexible=others, groups=cluster)
    positions = [table.position(name) for name in (outcome, *others)]
    for name in others:
        if positions.count(table.position(name)) > 1:
            raise ValueError(f"column {name!r} is named twice; each column has one role")
    for name in treatments:
        if not table.labels([name]):
            raise ValueError(f"the treatment {name!r} never varies")
    return table


def _effect(found: "_core._LinearEffect") -> Effect:
    return Effect(
        estimate=found.interval.estimate,
        std_error=found.std_error,
        low=found.interval.low,
        high=found.interval.high,
        naive_estimate=found.naive_estimate,
        naive_std_error=found.naive_std_error,
        first_stage_f=found.first_stage_f.robust,
        classical_first_stage_f=found.first_stage_f.classical,
        conditional_f=found.conditional_f.robust,
        classical_conditional_f=found.conditional_f.classical,
    )


def _test(found: "_core._ChiSquareTest") -> Test:
    return Test(found.statistic, found.degrees_of_freedom, found.p_value)


def _intervals(found: "list[_core._ConfidenceInterval]") -> Intervals:
    return [(interval.low, interval.high) for interval in found]


def _curves(
    table: Table,
    sample: Batch,
    outcome: str,
    treatments: Sequence[str],
    instruments: Sequence[str],
    controls: Sequence[str],
    kernel: str,
) -> dict[str, Curve]:
    models = _models.iv_and_naive(
        table, outcome, treatments, instruments, controls, linear=kernel == "linear"
    )
    curves, ones = {}, np.ones((len(sample), 1))
    for name in (name for name in treatments if name not in table.categories):
        levels = sample.levels(name, 21)
        means = []
        for level in levels:
            moved = Batch(
                sample.columns | {name: level * ones[:, 0]}, sample.rows, sample.categories
            )
            X = moved.matrix([*controls, *treatments])[:, None]
            means.append([_models.mean_of(model, X, ones) for model in models])
        curves[name] = Curve(levels.tolist(), *map(list, zip(*means, strict=True)))
    return curves
