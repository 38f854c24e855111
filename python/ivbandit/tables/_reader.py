"""Some columns of a table as typed Arrow batches, as often as a caller needs them."""

import copy
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from ivbandit.tables import _files, _frames, _totals
from ivbandit.tables._columns import LABELS, Column, Wanted
from ivbandit.tables._options import ReadOptions, names_of
from ivbandit.tables._source import Chunk, Source
from ivbandit.tables._spool import Spool
from ivbandit.workers import Workers

_Result = TypeVar("_Result")


def open_source(log: Any, wanted: Sequence[str], options: ReadOptions) -> Source:
    with _files.blamed_on(log):
        return (
            _files.open_file(log, wanted, options)
            if _files.is_path(log)
            else _frames.open_frame(log)
        )


class Reader:
    """It parses a table once, and keeps the typed columns. A folder is read again instead.

    A batch has the rows' numbers, and then each wanted column: float64 with NaN for what is
    missing, or int32 places among the column's `labels`, with null for what is missing, or text.
    """

    def __init__(
        self,
        log: Any,
        wanted: Sequence[Wanted],
        options: ReadOptions,
        workers: Workers | None = None,
    ) -> None:
        self._log, self._options, self._workers = log, options, workers or Workers()
        if self._workers.executor and not (_files.is_path(log) and Path(log).is_dir()):
            raise ValueError(
                "workers share out files, so the log must be a folder of Parquet files"
            )
        self._source = open_source(log, [each.name for each in wanted], options)
        self.positions = [self._source.position(each.name) for each in wanted]
        forced = set(map(self._source.position, names_of(options.categorical)))
        self._columns = [
            Column(
                dataclasses.replace(each, kind="categories")
                if each.kind == "either" and position in forced
                else each,
                dataclasses.replace(options, progress=None),
            )
            for each, position in zip(wanted, self.positions, strict=True)
        ]
        # By the place of a column of labels: those in use, and the spellings that were missing.
        self.labels: dict[int, list[str]] = {}
        self.missing: dict[int, list[str]] = {}
        self.warnings: list[str] = []
        self._places: dict[int, pa.Array] = {}
        self._kept: Spool | None = None
        if self._of_labels() or not set(self.positions) <= set(self._source.numeric):
            self._keep()

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        for batch in self._kept or self._typed(settled=True):
            arrays = batch.columns
            for at, places in self._places.items():
                arrays[1 + at] = places.take(arrays[1 + at])
            yield pa.RecordBatch.from_arrays(arrays, batch.schema.names)

    @property
    def has_parts(self) -> bool:
        return bool(self._source.parts)

    def each_part(self, read: Callable[["Reader"], _Result]) -> Iterator[_Result]:
        """In their order. Any workers run `read`, each on a reader of its own."""
        parts, template = self._source.parts, copy.copy(self)
        template._columns, template._workers = copy.deepcopy(self._columns), Workers()
        template._options = dataclasses.replace(self._options, progress=None)
        template._source, template._log = parts[0], Path(self._log)
        results = self._workers.map(partial(_read_part, template, read), parts)
        for part, result in zip(parts, results, strict=True):
            if self._options.progress:
                self._options.progress(part.rows or 0, self._source.rows)
            yield result

    def _of_labels(self) -> list[int]:
        return [at for at, column in enumerate(self._columns) if column.reading == LABELS]

    def _keep(self) -> None:
        """The first chunk decides how columns are read. If later ones object, it starts again."""
        guesses = self._survey(settled=False)
        usual = self._settle()
        for column in self._columns:
            self.warnings += column.check(usual, self._source.by_hand)
        if guesses != {tuple(column.reading for column in self._columns)}:
            self._survey(settled=True)
        if self._source.from_spreadsheet and self._kept and self._kept.cells <= _totals.MOST_CELLS:
            _totals.refuse_totals(pa.Table.from_batches(self))
        for at in self._of_labels():
            column = self._columns[at]
            self.labels[at], missing, warnings = column.labels()
            self.missing[at] = sorted(missing.intersection(column.numbering.labels()) - {""})
            self.warnings += warnings
            places = {label: place for place, label in enumerate(self.labels[at])}
            self._places[at] = pa.array(map(places.get, column.numbering.labels()), pa.int32())
        self.warnings = list(dict.fromkeys(self._source.warnings + self.warnings))

    def _survey(self, settled: bool) -> set[tuple[str, ...]]:
        """Goes through all rows. Returns the ways in which the columns were read."""
        if not self.has_parts:
            self._kept = Spool(self._typed(settled))
            if not self._kept.cells:
                raise ValueError("the table has no rows")
            return {tuple(column.reading for column in self._columns)}
        if not self._source.rows:
            raise ValueError("the table has no rows")
        readings = set()
        for columns in self.each_part(partial(Reader._surveyed, settled=settled)):
            readings.add(tuple(column.reading for column in columns))
            for ours, theirs in zip(self._columns, columns, strict=True):
                ours.merge(theirs)
        return readings

    def _surveyed(self, settled: bool) -> list[Column]:
        for _ in self._typed(settled):
            pass
        return self._columns

    def _settle(self) -> str | None:
        marks = {column.own_mark for column in self._columns} - {None}
        usual = marks.pop() if len(marks) == 1 else None
        for column in self._columns:
            column.settle(usual)
        return usual

    def _typed(self, settled: bool) -> Iterator[pa.RecordBatch]:
        for rows, cells in self._chunks():
            numbers = [
                column.survey(each, rows) for column, each in zip(self._columns, cells, strict=True)
            ]
            if not settled:
                self._settle()
                settled = True
            arrays = [
                column.values(each, by_mark, rows)
                for column, each, by_mark in zip(self._columns, cells, numbers, strict=True)
            ]
            names = ["row", *(column.name for column in self._columns)]
            yield pa.RecordBatch.from_arrays([pa.array(np.asarray(rows)), *arrays], names)

    def _chunks(self) -> Iterator[Chunk]:
        distinct = list(dict.fromkeys(self.positions))
        labels = {
            at
            for at, column in zip(self.positions, self._columns, strict=True)
            if column.reading == LABELS or column.kind == "text"
        }
        with _files.blamed_on(self._log):
            for rows, cells in self._source.read(distinct, labels):
                if len(rows):
                    yield Chunk(rows, [cells[distinct.index(at)] for at in self.positions])
                if self._options.progress:
                    self._options.progress(len(rows), self._source.rows)


def _read_part(template: Reader, read: Callable[[Reader], _Result], part: Source) -> _Result:
    reader = copy.copy(template)
    reader._source, reader._columns = part, copy.deepcopy(template._columns)
    return read(reader)
