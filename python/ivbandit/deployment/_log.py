"""A journal as a table, as a file, and as a lift over uniform play. This loads PyArrow."""

import csv
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from ivbandit import _core, logs
from ivbandit._saving import replacing
from ivbandit._text import spreadsheet_safe
from ivbandit.deployment._entries import Past
from ivbandit.policies import _requests
from ivbandit.policies._decision_log import column_for
from ivbandit.tables._labels import label_of

_BATCH_ROWS = 10_000
_MOST_COLUMNS = 1024  # Of the context. All of it is in `request` too.
_COLUMNS = {
    "id": pa.string(),
    "time": pa.timestamp("us", "UTC"),
    "action": pa.string(),
    "propensity": pa.float64(),
    "reward": pa.float64(),
    "settled": pa.bool_(),
    "earned": pa.float64(),
    "taken": pa.string(),
    "offered": pa.string(),
    "request": pa.string(),
    "version": pa.int64(),
}

Row = tuple[Past, float | None, bool]  # With its reward, and whether that is settled.


def table_of(rows: Iterable[Row]) -> pa.Table:
    """With a column for each field of the context, and numbers for actions that all are."""
    rows = list(rows)
    table = pa.Table.from_batches(_batches(rows), pa.schema(_COLUMNS))
    if rows and not any(past.labels for past, _, _ in rows):
        for name in ("action", "taken"):
            table = table.set_column(
                table.column_names.index(name), name, table[name].cast(pa.float64())
            )
    contexts = [_by_name(past.request.get("context")) for past, _, _ in rows]
    names = dict.fromkeys(name for context in contexts for name in context)
    for name in itertools.islice(names, _MOST_COLUMNS):
        cells = [context.get(name) for context in contexts]
        if any(isinstance(cell, str) for cell in cells):
            cells = [label_of(cell) if isinstance(cell, float) else cell for cell in cells]
        table = table.append_column(column_for(name), pa.array(cells))
    return table


def export(rows: Iterable[Row], path: Path) -> None:
    if path.suffix not in (".parquet", ".csv"):
        raise ValueError(f"an export is a .parquet or a .csv file, got {path.name!r}")
    with replacing(path) as draft:
        if path.suffix == ".parquet":
            with parquet.ParquetWriter(draft, pa.schema(_COLUMNS)) as writer:
                for batch in _batches(rows):
                    writer.write_batch(batch)
            return
        with draft.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerow(_COLUMNS)
            for batch in _batches(rows):
                csv.writer(file).writerows(
                    map(spreadsheet_safe, row.values()) for row in batch.to_pylist()
                )


def lift_of(rows: Iterable[Row]) -> tuple[logs.Estimate | None, logs.Estimate | None, list[str]]:
    """What was earned, its lift over uniform play, and warnings."""
    batches = _batches(row for row in rows if row[1] is not None and row[2])
    table = pa.Table.from_batches(batches, pa.schema(_COLUMNS))
    if len(table) < 2:
        return None, None, []
    try:
        found = logs.evaluate(
            table,
            action="action",
            reward="earned",
            propensity="propensity",
            baseline="logged",
            anytime=True,
        )
    except ValueError as error:
        return None, None, [f"no lift can be given: {error}"]
    assert found.lift is not None
    lift = logs.Estimate(-found.lift.estimate, -found.lift.high, -found.lift.low)
    return found.baseline, lift, found.warnings


def _by_name(context: Any) -> dict[str, Any]:
    if isinstance(context, dict):
        return context
    return {f"context_{j}": value for j, value in enumerate(context or ())}


def _batches(rows: Iterable[Row]) -> Iterator[pa.RecordBatch]:
    cells = itertools.starmap(_cells, rows)
    while some := list(itertools.islice(cells, _BATCH_ROWS)):
        yield pa.record_batch(list(map(list, zip(*some, strict=True))), schema=pa.schema(_COLUMNS))


def _cells(past: Past, reward: float | None, settled: bool) -> tuple[Any, ...]:
    entry, numbers = past.entry, past.draw.tolist()
    if past.is_drawn:
        action = taken = repr(numbers[2])
        propensity, offered = numbers[1], _requests.as_text(numbers[4 : _core.DRAW_NUMBERS])
    else:
        names, chances = past.names(), numbers[_core.DRAW_NUMBERS :]
        action, taken = names[past.arm], names[past.arm if entry.taken is None else entry.taken]
        propensity, offered = chances[past.arm], _requests.offered(names, chances, past.request)
    earned = None if reward is None else past.earned(reward)
    time = round(entry.time * 1e6)
    return (
        entry.id,
        time,
        action,
        propensity,
        reward,
        settled,
        earned,
        taken,
        offered,
        entry.request,
        entry.version,
    )
