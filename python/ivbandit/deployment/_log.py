"""A journal as a table, and as a file. This loads PyArrow."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import csv, parquet

from ivbandit._saving import holds_other_data
from ivbandit.deployment._events import in_batches
from ivbandit.deployment._journal import Journal
from ivbandit.deployment._stretches import microseconds
from ivbandit.deployment._versions import Version
from ivbandit.policies import _requests
from ivbandit.policies._decision_log import column_for
from ivbandit.policies._event import Event
from ivbandit.tables import _writing
from ivbandit.tables._labels import label_of

_BATCH_BYTES = 1 << 22
_ROW_BYTES = 1 << 9  # What Python takes for a row's small cells.
_CSV_BLOCK_BYTES = 1 << 24  # It must hold the longest row.
_TELLING_COLUMNS = 3
_MOST_ITEMS_A_ROW = 4096  # No evaluation takes more.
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
    "holdout": pa.bool_(),
    "excluded": pa.bool_(),
}


def table_of(events: Iterable[Event]) -> pa.Table:
    """With a column for each field of the context, and numbers for actions that all are."""
    fields: dict[str, list[Any]] = {}
    named = False

    def noted() -> Iterator[Event]:
        nonlocal named
        for place, event in enumerate(_rows(events)):
            named = named or bool(event.labels())
            for name, cell in _requests.fields_of(event.request).items():
                if name in fields or len(fields) < _MOST_COLUMNS:
                    cells = fields.setdefault(name, [])
                    cells += [*itertools.repeat(None, place - len(cells)), cell]
            yield event

    table = _reader(noted()).read_all()
    for name in ("action", "taken") if len(table) and not named else ():
        table = table.set_column(
            table.column_names.index(name), name, table[name].cast(pa.float64())
        )
    for name, cells in fields.items():
        cells += itertools.repeat(None, len(table) - len(cells))
        if len({_kind_of(cell) for cell in cells if cell not in (None, [])}) > 1:
            cells = [_as_text(cell) for cell in cells]
        elif [] in cells and any(isinstance(cell, str | float) for cell in cells):
            cells = [None if cell == [] else cell for cell in cells]
        table = table.append_column(column_for(name), pa.array(cells))
    return table


def of_versions(kept: list[Version], served: Version) -> pa.Table:
    return pa.table(
        {
            "version": [each.number for each in kept],
            "time": pa.array([microseconds(each.time) for each in kept], _COLUMNS["time"]),
            "rewards_learnt": [each.learnt for each in kept],
            "served": [each == served for each in kept],
        }
    )


def _kind_of(cell: Any) -> tuple[bool, bool]:
    is_list = isinstance(cell, list)
    return is_list, isinstance(cell[0] if is_list else cell, str)


def _as_text(cell: Any) -> str | None:
    if isinstance(cell, list):
        return _requests.as_text(cell)
    return None if cell is None else cell if isinstance(cell, str) else label_of(float(cell))


def _rows(events: Iterable[Event]) -> Iterator[Event]:
    """One for each place, whose text has the whole request, unless the items are very many."""
    for event in events:
        for row in event.places():
            if {"catalogue", "place"} & row.request.keys():
                left_out = {"catalogue", "names", "short"}
                if row.request.get("short", 0) > _MOST_ITEMS_A_ROW:
                    left_out.add("items")
                row.text = _requests.as_text(
                    {name: part for name, part in row.request.items() if name not in left_out}
                )
            yield row


def write(events: Iterable[Event], path: Path, journal: Journal) -> None:
    """It replaces an earlier export only if the journal still has every decision of that."""
    if _writing.kind_of(path) and _writing.has_content(path):
        held = (
            microseconds(each.time)
            for each in journal.events(0, journal.last_decision())
            if not each.damaged
            for _ in range(each.request.get("k", 1))
        )
        try:
            is_covered = all(time in held for time in _times_in(path))  # Both are in order.
        except pa.ArrowException:
            is_covered = False
        if not is_covered:
            raise holds_other_data(path)
    _writing.write(_reader(_rows(events)), path, _TELLING_COLUMNS, journal.store.file)


def _times_in(path: Path) -> Iterator[int]:
    if _writing.kind_of(path) == ".parquet":
        batches = parquet.ParquetFile(path).iter_batches(columns=["time"])
    else:
        batches = csv.open_csv(
            path,
            csv.ReadOptions(block_size=_CSV_BLOCK_BYTES),
            csv.ParseOptions(newlines_in_values=True),
            csv.ConvertOptions(include_columns=["time"], column_types={"time": _COLUMNS["time"]}),
        )
    for batch in batches:
        yield from batch["time"].cast(pa.int64()).to_pylist() if batch.num_columns else [-1]


def _reader(events: Iterable[Event]) -> pa.RecordBatchReader:
    schema = pa.schema(_COLUMNS)
    batches = in_batches(
        events, lambda event: _ROW_BYTES + len(event.text) + event.draw.nbytes, _BATCH_BYTES
    )
    return pa.RecordBatchReader.from_batches(
        schema, (pa.RecordBatch.from_pylist(list(map(_cells, some)), schema) for some in batches)
    )


def _cells(event: Event) -> dict[str, Any]:
    cells = event.cells()
    return cells | {
        "action": str(cells["action"]),
        "taken": str(cells["taken"]),
        "time": microseconds(event.time),
        "settled": event.settled,
        "earned": None if event.reward is None else event.earned(),
        "version": event.version,
        "holdout": event.is_held_out,
        "excluded": event.excluded,
    }
