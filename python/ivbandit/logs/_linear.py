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
# What makes blank sums, and the columns that they read if not all.
_Sums = tuple[Callable[[], Any], list[int] | None]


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
    on_instrument: "list[_core._LinearEffect]"  # A nudge's, on take-up and on the outcome.


class Dependence(NamedTuple):
    """As the core's struct of that name."""

    design_effect: float
    level_variance: float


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


def first_pass(go_through: Pass, shape: Shape) -> _core.LinearMoments:
    (moments,) = _sums(go_through, [(partial(_core.LinearMoments, *shape), None)])
    assert isinstance(moments, _core.LinearMoments)
    return moments


def second_pass(
    go_through: Pass, shape: Shape, moments: _core.LinearMoments, sample: Rows, is_nudge: bool
) -> Found:
    """For a nudge, it also regresses the treatment and the outcome on the instrument."""
    fits: list[_Sums] = [(partial(_core.LinearIV, moments), None)]
    for column in (shape.controls + 1, shape.controls + 2) if is_nudge else ():
        picks = [*range(shape.controls + 1), shape.controls, column]
        fits.append((partial(_core.LinearIV, moments.on_instrument(column)), picks))
    linear, *others = _sums(go_through, fits)
    return Found(
        moments.rows(),
        linear.design(),
        linear.diagnose(),
        sample,
        linear.stages(sample.values),
        [each.diagnose().effects[0] for each in others],
    )


def require_identified(
    moments: _core.LinearMoments, outcome: str, treatments: Sequence[str]
) -> None:
    design = _core.LinearIV(moments).design()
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


def _sums(go_through: Pass, wanted: list[_Sums]) -> list[Any]:
    parts = go_through(partial(_sums_of_part, wanted))
    totals: list[Any] = next(parts)
    for part in parts:
        for total, more in zip(totals, part, strict=True):
            total.merge(more)
    return totals


def _sums_of_part(wanted: list[_Sums], pieces: Iterable[Rows]) -> list[Any]:
    sums, threads = [blank() for blank, _ in wanted], _inputs.threads(None)
    for rows in pieces:
        for each, (_, picks) in zip(sums, wanted, strict=True):
            values = rows.values if picks is None else rows.values.take(picks, axis=1)
            each.add(values, rows.weights, rows.clusters, threads)
    return sums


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
    rows = Population(found.sample.weights, found.sample.clusters)
    cautions = [each.caution for each in found.diagnosis.effects]
    return Dependence(*_core.dependence(found.stages, rows, cautions, found.rows))
