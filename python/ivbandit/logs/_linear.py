"""Feeds the rows of a table to the core's linear fits."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ivbandit import _core, _inputs
from ivbandit._inputs import Floats, Ints
from ivbandit.logs._batch import Batch, Population
from ivbandit.logs._roles import Roles
from ivbandit.logs._table import Table

SAMPLE_ROWS = 10_000  # Enough to see a curve that would bias a slope.
_MOST_FLEXIBLE_INSTRUMENTS = 8  # More are seldom numbers, and each would add a control.
_LEVEL, _NORMAL_WIDTH = 0.95, 1.96


class Shape(NamedTuple):
    """The widths of a row's parts, and the degrees of freedom that were absorbed."""

    controls: int
    instruments: int
    treatments: int
    absorbed: int = 0


class Rows(NamedTuple):
    values: Floats  # [controls, instruments, treatments, outcome]
    weights: Floats | None
    clusters: list[Ints]
    numbers: Floats  # The controls that are not categories, as the table has them.

    def take(self, picks: slice | np.ndarray) -> "Rows":
        return Rows(
            np.ascontiguousarray(self.values[picks]),
            None if self.weights is None else self.weights[picks].copy(),
            [way[picks].copy() for way in self.clusters],
            np.ascontiguousarray(self.numbers[picks]),
        )


# A pass gives what a function makes of the rows of each part of a table, in order.
Pass = Callable[[Callable[[Iterable[Rows]], Any]], Iterator[Any]]


def pass_over(rows: Rows) -> Pass:
    return lambda read: iter([read([rows])])


def sample_of(rows: Rows) -> Rows:
    rng, size = np.random.default_rng(0), len(rows.values)
    return rows.take(np.sort(rng.choice(size, min(size, SAMPLE_ROWS), replace=False)))


class Found(NamedTuple):
    rows: int
    design: "_core._LinearDesign"
    diagnosis: "_core._LinearDiagnosis"
    sample: Rows
    stages: Floats  # Of the sample.


class Dependence(NamedTuple):
    """What clusters and uneven weights cost a fit that takes its rows to be independent."""

    design_effect: float = 1  # So many rows say as much of a slope as one independent row.
    level_variance: float = 0  # What the mean outcome's variance has beyond that.


class Unidentified(ValueError):
    """The instruments say nothing of some treatment, or the outcome of anything."""


def shape_of(table: Table, roles: Roles) -> Shape:
    shape = Shape(
        *(len(table.labels(names)) for names in (roles.controls, roles.movers, roles.treatment))
    )
    if shape.instruments < shape.treatments:
        raise ValueError(
            f"{shape.treatments} treatment columns need at least as many instruments, "
            f"got {shape.instruments}"
        )
    return shape


def rows_of(batch: Batch, roles: Roles) -> Rows:
    names = [*roles.controls, *roles.movers, *roles.treatment, roles.outcome]
    return Rows(
        batch.matrix(names, drop_first=True),
        *roles.population(batch),
        batch.matrix([name for name in roles.controls if name not in batch.categories]),
    )


def prepared(batch: Batch, roles: Roles, shape: Shape, flexible: bool) -> tuple[Rows, Shape]:
    """All the rows at once, with flexible controls added and the absorbed effects taken out."""
    rows, threads = rows_of(batch, roles), _inputs.threads(None)
    factors = [batch.group(name) for name in roles.absorb]
    if flexible:
        few = shape.instruments <= _MOST_FLEXIBLE_INSTRUMENTS and bool(roles.instruments)
        targets = np.ascontiguousarray(
            rows.values[:, shape.controls + (0 if few else shape.instruments) :]
        )
        folds = next(iter(rows.clusters), None)
        predicted = _core.cross_fitted(
            batch.matrix(roles.controls), targets, rows.weights, folds, factors, threads
        )
        rows = rows._replace(values=np.hstack([predicted, rows.values]))
        shape = shape._replace(controls=shape.controls + targets.shape[1])
    absorbed = _core.absorb(rows.values, factors, rows.weights, rows.clusters, threads)
    return rows, shape._replace(absorbed=absorbed)


def found(linear: _core.LinearIV, count: int, sample: Rows) -> Found:
    return Found(count, linear.design(), linear.diagnose(), sample, linear.stages(sample.values))


def solved(
    go_through: Pass, shape: Shape, outcome: str, treatments: Sequence[str]
) -> tuple[_core.LinearIV, int]:
    """The sums of two passes, and the number of rows."""
    moments = _merged(go_through(partial(_summed, partial(_core.LinearMoments, *shape))))
    linear = _core.LinearIV(moments)
    design = linear.design()
    if design.unidentified:
        name = treatments[design.unidentified[0]]
        raise Unidentified(
            f"the instruments do not identify the effect of {name!r}: "
            "once the controls and other treatments are allowed for, they do not move it"
        )
    if not design.outcome_varies:
        raise Unidentified(
            f"the outcome {outcome!r} never varies, once the controls are allowed for"
        )
    return _merged(go_through(partial(_summed, partial(_core.LinearIV, moments)))), moments.rows()


def on_instrument(go_through: Pass, shape: Shape, column: int) -> "_core._LinearEffect":
    """Plain regression of one column of the rows on the lone instrument."""
    picks = [*range(shape.controls + 1), shape.controls, column]
    linear, _ = solved(lambda read: go_through(partial(_of_columns, picks, read)), shape, "", [""])
    return linear.diagnose().effects[0]


def _of_columns(
    picks: list[int], read: Callable[[Iterable[Rows]], Any], pieces: Iterable[Rows]
) -> Any:
    return read(
        rows._replace(values=np.ascontiguousarray(rows.values[:, picks])) for rows in pieces
    )


def _summed(blank: Callable[[], Any], pieces: Iterable[Rows]) -> Any:
    sums, threads = blank(), _inputs.threads(None)
    for rows in pieces:
        sums.add(rows.values, rows.weights, rows.clusters, threads)
    return sums


def _merged(parts: Iterator[Any]) -> Any:
    total = next(parts)
    for part in parts:
        total.merge(part)
    return total


def curve_biases(found: Found) -> list[float]:
    """For each treatment, the bias that comes of entering the controls as straight lines."""
    treatments, sample = len(found.diagnosis.effects), found.sample
    if not sample.numbers.size:
        return [0.0] * treatments
    stages, units = np.ascontiguousarray(found.stages.T), next(iter(sample.clusters), None)
    return [
        _core.bias_from_curves(sample.numbers, fitted, stages[-1], units)
        for fitted in stages[:treatments]
    ]


def dependence(found: Found) -> Dependence:
    sample, effects = found.sample, found.diagnosis.effects
    if sample.weights is None and not sample.clusters:
        return Dependence()
    rows, share = Population(sample.weights, sample.clusters), len(sample.values) / found.rows
    residuals = np.ascontiguousarray(found.stages[:, -1])
    # The linear fit's own intervals show what few or uneven clusters add.
    widths = [
        _core.student_critical_value(_LEVEL, int(each.degrees_of_freedom))
        * each.cautious_error
        / each.std_error
        for each in effects
        if 0 < each.std_error <= each.cautious_error < np.inf
    ]
    caution = (max(widths, default=_NORMAL_WIDTH) / _NORMAL_WIDTH) ** 2
    fitted = found.stages.T[: len(effects)]
    slopes = max(
        1, *(caution * _core.design_effect(each * residuals, rows, share) for each in fitted)
    )
    level = caution * _core.design_effect(residuals, rows, share)
    variance = np.average(residuals**2, weights=sample.weights) / found.rows
    return Dependence(slopes, max(level - slopes, 0) * variance)
