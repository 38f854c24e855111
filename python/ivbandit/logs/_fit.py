"""Estimates the effect of treatments from a confounded log."""

import dataclasses
from collections import Counter
from concurrent.futures import Executor
from typing import Any

import ivbandit
from ivbandit._names import position, suggests_keywords
from ivbandit.logs import _cautions, _curves, _formula, _gains, _prices
from ivbandit.logs._findings import Curve, Effect, effect_of, intervals_of, test_of
from ivbandit.logs._result import Fit
from ivbandit.logs._roles import Roles
from ivbandit.logs._study import Study
from ivbandit.tables import ReadOptions
from ivbandit.tables._files import is_path, rereadable
from ivbandit.tables._options import Names, names_of
from ivbandit.workers import Workers

KERNELS = ("linear", "auto")
ADJUSTMENTS = ("linear", "flexible")
_PLOTTED_ROWS = 2000


@suggests_keywords
def fit(
    log: Any,
    *,
    outcome: str | None = None,
    treatment: Names = (),
    instruments: Names = (),
    controls: Names = (),
    absorb: Names = (),
    formula: str | None = None,
    cluster: Names | None = None,
    weights: str | None = None,
    by: str | None = None,
    adjust: str = "linear",
    kernel: str = "linear",
    curves: bool = True,
    unit_cost: _prices.UnitCost = None,
    bounds: _prices.Bounds = None,
    reading: ReadOptions | None = None,
    executor: Executor | None = None,
) -> Fit:
    """Two-stage least squares beside plain regression, with diagnostics and a verdict.

    log: a file, a folder of Parquet files, or a data frame. Files are streamed, unless
        `absorb`, `formula`, `by` or a flexible adjustment needs their columns in memory.
    instruments: without any, the treatment is taken to be randomised.
    absorb: columns each of whose values has an effect of its own, however many they are.
    formula: the roles above as in fixest, such as "log(q) ~ income | sku + week | log(p) ~ cost".
        Its terms are Python code, so never take one from a stranger.
    cluster: one or two columns within whose values errors may be correlated.
    weights: a column by which rows are weighted, as in weighted least squares.
    by: a column for each of whose values the effects are estimated too.
    adjust: how the controls enter: "linear", or "flexible" for curves that are cross-fitted.
    kernel: of the response curves: "linear", or "auto" for `DualIV`'s default. Effects and
        diagnostics are always linear in the treatments.
    curves: False skips the response curves.
    unit_cost: a number or a column. It says that the treatment is a price and the outcome the units
        sold, and asks for `Fit.advice`. For the best revenue it is 0.
    bounds: the lowest and the highest price to recommend. By default those of the log.
    executor: any `concurrent.futures` executor, or a Dask client, whose workers each read some
        files of a folder. It cannot split two-way clusters, or what needs the columns in memory.
    """
    position("kernel", kernel, KERNELS)
    position("adjust", adjust, ADJUSTMENTS)
    log = rereadable(log)
    source = str(log) if is_path(log) else "a data frame"
    roles = Roles(
        outcome="" if outcome is None else str(outcome),
        treatment=names_of(treatment),
        instruments=names_of(instruments),
        controls=names_of(controls),
        absorb=names_of(absorb),
        cluster=names_of(cluster),
        weights=None if weights is None else str(weights),
        by=None if by is None else str(by),
        unit_cost=unit_cost,
    )
    workers, tables = Workers(executor), []
    if workers.executor:
        _require_splittable(roles, formula, adjust)
    if formula is not None:
        if roles.outcome or roles.treatment or roles.instruments or roles.controls or roles.absorb:
            raise ValueError(
                "a formula names the outcome, the treatments, the instruments, the controls and "
                "what is absorbed; leave those out"
            )
        log, roles, variables = _formula.expanded(formula, log, reading, roles)
        tables, reading = [variables], ReadOptions(missing=[])
    _check(roles, adjust, bounds)
    study = Study(roles.open(log, reading, workers), roles, adjust == "flexible")
    found = study.estimate()
    diagnosis, labels = found.diagnosis, study.table.labels(roles.treatment)
    effects = dict(zip(labels, map(effect_of, diagnosis.effects), strict=True))
    tests, sets, lone = diagnosis.overidentification, diagnosis.anderson_rubin, len(labels) == 1
    agreement = test_of(tests.robust) if tests.robust.degrees_of_freedom else None
    biases = _cautions.curved(found, effects) if adjust == "linear" else {}
    tables.append(study.table)
    dropped = Counter({"with missing values": sum(each.dropped for each in tables)}) + study.dropped
    warnings = [warning for table in tables for warning in table.warnings()]
    warnings += _cautions.of_rows(+study.dropped) + _cautions.of_design(study, found)
    warnings += _cautions.of_instruments(effects, agreement, biases)
    segments = _gains.segments(study)
    for label, segment in segments.levels.items() if segments else ():
        if segment.problem:
            warnings.append(f"no fit in the segment {label!r}: {segment.problem}")
    advice = None
    if unit_cost is not None:
        advice, cautions = _curves.advice(
            *_curves.with_effects_as_controls(log, reading, roles, study.table), bounds
        )
        warnings += cautions
    return Fit(
        outcome=roles.outcome,
        rows=found.rows,
        dropped=dropped.total(),
        errors=f"clustered (by {' and '.join(roles.cluster)})" if roles.cluster else "robust (HC1)",
        kernel=kernel,
        effects=effects,
        anderson_rubin=intervals_of(sets.robust) if lone else None,
        classical_anderson_rubin=intervals_of(sets.classical) if lone else None,
        endogeneity=test_of(diagnosis.endogeneity.robust),
        classical_endogeneity=test_of(diagnosis.endogeneity.classical),
        overidentification=agreement,
        classical_overidentification=test_of(tests.classical) if agreement else None,
        curves=_response_curves(log, reading, study, effects, kernel) if curves else {},
        warnings=warnings,
        _first_stage=found.stages[: _PLOTTED_ROWS if curves and roles.instruments else 0, :-1],
        advice=advice,
        randomised=not roles.instruments,
        source=source,
        roles=dataclasses.asdict(roles) | {"formula": formula, "adjust": adjust},
        dropped_by_cause=dict(dropped),
        missing_by_column=dict(sum((table.missing for table in tables), Counter())),
        version=ivbandit.__version__,
        segments=segments,
        nudge=_gains.nudge(study),
        binary=len(roles.treatment) == 1 and roles.treatment[0] in study.summary.pairs,
        curved_controls=bool(biases),
    )


def _check(roles: Roles, adjust: str, bounds: _prices.Bounds) -> None:
    if not roles.outcome:
        raise ValueError("name the outcome and the treatment, or give a formula")
    if roles.unit_cost is None and bounds is not None:
        raise ValueError("bounds are those of a price, and need a unit cost; for revenue it is 0")
    if roles.unit_cost is not None and len(roles.treatment) != 1:
        raise ValueError(f"a unit cost needs one treatment, the price, got {len(roles.treatment)}")
    if adjust == "flexible" and not roles.controls:
        raise ValueError("a flexible adjustment needs controls to adjust for")


def _require_splittable(roles: Roles, formula: str | None, adjust: str) -> None:
    whole = {
        "absorb": roles.absorb,
        "formula": formula,
        "by": roles.by,
        "a flexible adjustment": adjust == "flexible",
        "two-way clustering": len(roles.cluster) > 1,
    }
    if given := [name for name, value in whole.items() if value]:
        raise ValueError(
            f"{given[0]} needs all rows in one process, so it cannot be split among workers; "
            "leave it out, or fit without workers"
        )


def _response_curves(
    log: Any,
    reading: ReadOptions | None,
    study: Study,
    effects: dict[str, Effect],
    kernel: str,
) -> dict[str, Curve]:
    roles, curves = study.roles, {}
    if kernel != "linear":
        opened = _curves.with_effects_as_controls(log, reading, roles, study.table)
        curves = _curves.of_kernel_fits(*opened)
    return curves | _curves.of_slopes(
        study, effects, [name for name in roles.treatment if name not in curves]
    )
