"""Results as tidy tables, made and written a cell at a time."""

import numbers
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from ivbandit.experiments import _identity
from ivbandit.experiments._experiment import Cell, Experiment
from ivbandit.simulation import SimulationResult
from ivbandit.simulation._statistics import quantiles, std_error
from ivbandit.workers import build

_ROWS_A_BATCH = 1 << 16
_QUANTILES = {"q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95, "worst": 1.0}


def reader(
    experiment: Experiment, results: dict[Cell, SimulationResult], by_run: bool
) -> pa.RecordBatchReader:
    names, settings = _names(experiment), _settings(experiment)
    measures = _runs if by_run else _statistics

    def batch(row: int, measured: dict[str, Any]) -> pa.RecordBatch:
        rows = pa.array(np.full(len(measured["round"]), row, np.int32))
        before, after = (
            {name: column.take(rows) for name, column in part.items()} for part in (names, settings)
        )
        numbers = {name: pa.array(values, from_pandas=True) for name, values in measured.items()}
        return pa.record_batch(before | numbers | after)

    batches = (
        batch(row, measured)
        for row, cell in enumerate(experiment.cells)
        if cell in results
        for measured in measures(results[cell])
    )
    example = SimulationResult(np.ones(1, np.int64), *np.zeros((3, 1, 1)))
    return pa.RecordBatchReader.from_batches(batch(0, next(measures(example))).schema, batches)


def _runs(result: SimulationResult) -> Iterator[dict[str, Any]]:
    runs, marks = result.regret.shape
    step = max(_ROWS_A_BATCH // marks, 1)
    for first in range(0, runs, step):
        rows = np.arange(first, min(first + step, runs), dtype=np.int64)
        yield {
            "run": np.repeat(rows, marks),
            "round": np.tile(result.checkpoints, len(rows)),
            "regret": result.regret[rows].ravel(),
            "error": result.error[rows].ravel(),
            "earned": result.earned[rows].ravel(),
        }


def _statistics(result: SimulationResult) -> Iterator[dict[str, Any]]:
    curves = quantiles(result.regret, list(_QUANTILES.values()))
    yield {
        "round": result.checkpoints,
        "mean": result.regret.mean(axis=0),
        "std_error": std_error(result.regret),
        **dict(zip(_QUANTILES, curves, strict=True)),
        "error": result.error.mean(axis=0),
        "earned": result.earned.mean(axis=0),
    }


def _names(experiment: Experiment) -> dict[str, pa.Array]:
    """By column, a value for each cell: the two names, and each grid's keys after a dot."""
    columns = {}
    for side in ("world", "policy"):
        columns[side] = _column([getattr(cell, f"{side}_name") for cell in experiment.cells])
        points = [getattr(cell, f"{side}_point") for cell in experiment.cells]
        for key in dict.fromkeys(key for point in points for key in point):
            columns[f"{side}.{key}"] = _column([point.get(key) for point in points])
    return columns


def _settings(experiment: Experiment) -> dict[str, pa.Array]:
    cells = experiment.cells
    return {
        "horizon": pa.array([cell.horizon for cell in cells], pa.int64()),
        "runs": pa.repeat(experiment.runs, len(cells)),
        "seed": pa.array([experiment.seed] * len(cells), pa.uint64()),
        "world_settings": _column([_identity.describe(cell.world) for cell in cells]),
        "policy_settings": _column([_identity.describe(cell.policy) for cell in cells]),
        "version": _column([build()] * len(cells)),
        "delay": pa.array([cell.delay for cell in cells], pa.int64()),
    }


def _column(values: list[Any]) -> pa.Array:
    """Numbers or flags if all are, and otherwise text, of which each value is held once."""
    given = [value for value in values if value is not None]
    flags = [isinstance(value, bool | np.bool_) for value in given]
    if all(flags):
        return pa.array(values, pa.bool_())
    if not any(flags) and all(isinstance(value, numbers.Real) for value in given):
        whole = all(
            isinstance(value, numbers.Integral) and abs(int(value)) < 2**63 for value in given
        )
        return pa.array([None if v is None else int(v) if whole else float(v) for v in values])
    texts = [None if value is None else str(value) for value in values]
    return pa.array(texts, pa.string()).dictionary_encode()
