"""Estimates the effect of treatments from a confounded log."""

import dataclasses
from collections import Counter
from concurrent.futures import Executor
from typing import Any

import ivbandit
from ivbandit._names import position, suggests_keywords
from ivbandit.logs import _advice, _cautions, _curves, _formula, _gains, _linear, _prices
from ivbandit.logs._findings import Curve, Effect, effect_of, intervals_of, test_of
from ivbandit.logs._linear import Dependence, Found, Unidentified
from ivbandit.logs._result import Fit
from ivbandit.logs._roles import Roles
from ivbandit.logs._study import Study
from ivbandit.logs._table import Table
from ivbandit.tables import ReadOptions
from ivbandit.tables._files import is_path, rereadable
from ivbandit.tables._options import Names, names_of
from ivbandit.workers import Workers

KERNELS = ("linear", "auto")
ADJUSTMENTS = ("auto", "linear", "flexible")
_MOST_HELD_NUMBERS = 1 << 28  # Rows times columns that a fit will hold without being asked.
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
    adjust: str = "auto",
    kernel: str = "linear",
    curves: bool = True,
    unit_cost: _prices.UnitCost = None,
    bounds: _prices.Bounds = None,
    reading: ReadOptions | None = None,
    executor: Executor | None = None,
) -> Fit:
    """Estimates the effect of a treatment from a confounded log, and judges the instruments.

    It runs two-stage least squares beside plain regression, which it calls naive. Columns are named
    by their roles, and an argument that takes several takes one name or a list.

    Args:
        log: A file, a folder of Parquet files, a data frame, or a dictionary of columns. Files are
            streamed, unless ``absorb``, ``formula``, ``by`` or a flexible adjustment needs their
            columns in memory.
        outcome: The column of what was earned.
        treatment: The columns of what was chosen, perhaps in answer to something unrecorded.
        instruments: The columns that moved the treatment, and reached the outcome in no other way.
            Without any, the treatment is taken to be randomised.
        controls: Other columns that affect the outcome, and that the unrecorded thing does not
            touch.
        absorb: Columns each of whose values has an effect of its own (a fixed effect), however many
            values there are.
        formula: The five roles above in the notation of R's fixest, such as
            ``"log(q) ~ income | sku + week | log(p) ~ cost"``. It needs the extra ``formula``. Its
            terms are run as Python code, so never take one from a stranger.
        cluster: One or two columns within whose values the errors may be correlated.
        weights: A column by which rows are weighted, as in weighted least squares.
        by: A column for each of whose values the effects are also estimated separately.
        adjust: How the controls enter. It is ``"linear"``, or ``"flexible"`` to let them act
            through curves. ``"auto"`` is flexible only if straight lines would bias an effect,
            and never for a formula, whose terms are taken as they are written.
        kernel: The shape of the response curves. It is ``"linear"``, or ``"auto"`` for the default
            of :class:`~ivbandit.DualIV`. The effects and the diagnostics are always linear in the
            treatments.
        curves: Whether to compute the response curves.
        unit_cost: What one unit costs, as a number or a column. It says that the treatment is a
            price and the outcome the units sold, and asks for :attr:`Fit.advice`. Give 0 for the
            price with the most revenue.
        bounds: The lowest and the highest price to recommend. By default they are those of the log.
        reading: How to read a table that leaves room for doubt. See :class:`ReadOptions`.
        executor: A ``concurrent.futures`` executor or a Dask client, whose workers each read some
            files of a folder. It cannot be used with two cluster columns, or with an argument that
            needs the columns in memory.

    Returns:
        A :class:`Fit`, with the effects, the diagnostics and a verdict.

    Example:
        The true effect of x is 2, but something hidden moves both x and y.

        >>> import numpy as np
        >>> import ivbandit as ivb
        >>> z, hidden = np.random.default_rng(0).normal(size=(2, 2000))
        >>> log = {"z": z, "x": z + hidden, "y": 2 * (z + hidden) + 2 * hidden}
        >>> found = ivb.logs.fit(log, outcome="y", treatment="x", instruments="z")
        >>> effect = found.effects["x"]
        >>> round(effect.estimate), round(effect.naive_estimate)
        (2, 3)

    References:
        The :doc:`/bibliography` credits each of the tests and intervals.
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
    # A formula states its own terms, and means what it means in fixest.
    adjust = "linear" if adjust == "auto" and formula is not None else adjust
    study, found, biases = _estimated(roles.open(log, reading, workers), roles, adjust)
    dependence = _linear.dependence(found)
    diagnosis, labels = found.diagnosis, study.table.labels(roles.treatment)
    effects = dict(zip(labels, map(effect_of, diagnosis.effects), strict=True))
    tests, sets, lone = diagnosis.overidentification, diagnosis.anderson_rubin, len(labels) == 1
    agreement = test_of(tests.robust) if tests.robust.degrees_of_freedom else None
    tables.append(study.table)
    dropped = Counter({"with missing values": sum(each.dropped for each in tables)}) + study.dropped
    warnings = [warning for table in tables for warning in table.warnings()]
    warnings += _cautions.of_rows(+study.dropped) + _cautions.of_design(study, found)
    warnings += _cautions.of_instruments(effects, agreement, biases)
    segments = _gains.segments(study)
    for label, segment in segments.levels.items() if segments else ():
        if segment.problem:
            warnings.append(f"no fit in the segment {label!r}: {segment.problem}")
    if (nudge := _gains.nudge(study)) and nudge.effect_on_take_up.high < 0:
        warnings.append(
            f"{nudge.nudged} lowers take-up. If it marks those who were not nudged, the nudge's "
            "effects have the opposite signs"
        )
    advice = None
    if unit_cost is not None:
        advice, cautions = _advice.advise(
            *_curves.with_effects_as_controls(log, reading, roles, study.table), dependence, bounds
        )
        advice, doubts = _advice.checked_by(effects[labels[0]], advice)
        warnings += cautions + doubts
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
        curves=_response_curves(log, reading, study, effects, kernel, dependence) if curves else {},
        warnings=warnings,
        _first_stage=found.stages[: _PLOTTED_ROWS if curves and roles.instruments else 0, :-1],
        advice=advice,
        randomised=not roles.instruments,
        source=source,
        roles=dataclasses.asdict(roles)
        | {"formula": formula, "adjust": "flexible" if study.flexible else "linear"},
        dropped_by_cause=dict(dropped),
        missing_by_column=dict(sum((table.missing for table in tables), Counter())),
        version=ivbandit.__version__,
        segments=segments,
        nudge=nudge,
        binary=len(roles.treatment) == 1 and roles.treatment[0] in study.summary.pairs,
        curved_controls=bool(biases) or (study.flexible and adjust == "auto"),
        _dependence=dependence,
    )


def _estimated(table: Table, roles: Roles, adjust: str) -> tuple[Study, Found, dict[str, float]]:
    """With the bias that straight lines for the controls leave in each effect that has one."""
    study = Study(table, roles, adjust == "flexible")
    try:
        found = study.estimate()
    except Unidentified as error:  # Rows that were dropped may be the cause.
        raise Unidentified("; ".join([str(error), *table.warnings()])) from None
    biases = {} if study.flexible else _cautions.curved(found, table.labels(roles.treatment))
    fits = found.rows * found.sample.values.shape[1] <= _MOST_HELD_NUMBERS or study.held is not None
    if biases and adjust == "auto" and fits:
        del study, found
        return _estimated(table, roles, "flexible")
    return study, found, biases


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
    dependence: Dependence,
) -> dict[str, Curve]:
    roles, curves = study.roles, {}
    if kernel != "linear":
        opened = _curves.with_effects_as_controls(log, reading, roles, study.table)
        curves = _curves.of_kernel_fits(*opened, dependence)
    return curves | _curves.of_slopes(
        study, effects, [name for name in roles.treatment if name not in curves]
    )
