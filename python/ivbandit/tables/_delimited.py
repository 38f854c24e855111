"""CSV and its kin.

Arrow parses each block in which every line is a plain row. A block with anything else, such as a
blank row or a cell of several lines, goes to the module csv, which can say where each row lies.
"""

import collections
import csv
import io
import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ivbandit.tables import _cells
from ivbandit.tables._source import HEADER_SEARCH_ROWS, Chunk, Source, header_among
from ivbandit.tables._text_file import MOST_LINE_BYTES, TextFile, arrow_copy

_DELIMITERS = ",;\t| "
_MOST_HEADER_LINES = 20
_SURE_FRACTION = re.compile(r"-?(0\.\d+|\d+\.(\d\d?|\d{4,}))")  # No thousands look like this.


def open_file(text: TextFile, wanted: Sequence[str], decimal: str | None) -> Source:
    csv.field_size_limit(max(csv.field_size_limit(), MOST_LINE_BYTES))
    layout = _Layout(text, wanted, decimal)
    by_hand = layout.delimiter != ","
    return Source(
        layout.names, layout.read, by_hand=by_hand, from_spreadsheet=True, warnings=layout.warnings
    )


class _Layout:
    def __init__(self, text: TextFile, wanted: Sequence[str], decimal: str | None) -> None:
        self._text, self.warnings = text, list[str]()
        lines = list(itertools.islice(io.StringIO(text.head, ""), 2 * HEADER_SEARCH_ROWS))

        def starting_at(index: int, delimiter: str) -> list[str]:
            own = lines[index : index + _MOST_HEADER_LINES]
            return next(csv.reader(own, delimiter=delimiter, skipinitialspace=True))

        headers = {
            mark: header_among((starting_at(i, mark) for i in range(len(lines))), wanted)
            for mark in _DELIMITERS
        }
        # Spaces also part the words of a title, so they must find more names to win.
        self.delimiter = max(
            headers, key=lambda mark: (headers[mark].found, mark != " ", headers[mark].filled)
        )
        header = headers[self.delimiter]
        below = self._rows(iter(lines[header.above :]))
        self.names, self._header_row = next(below), header.above + 1
        self._header_lines = header.above + below.line_num
        sample = [row for row in below if len(row) >= len(self.names) and any(row)][:-1]
        if self._has_row_names(sample):
            self.names = ["", *self.names]
        self._width = len(sample[0]) if sample else len(self.names)
        self._least_width = max((at + 1 for at, name in enumerate(self.names) if name), default=0)
        self._fractions = {
            at
            for row in sample
            for at, cell in enumerate(row)
            if decimal != "," and _SURE_FRACTION.fullmatch(cell)
        }

    def read(self, positions: list[int], labels: Collection[int]) -> Iterator[Chunk]:
        types = {
            str(at): pa.float64() if at in self._fractions and at not in labels else pa.string()
            for at in positions or [0]
        }
        parsed = self._text.parsed(partial(self._plain_rows, types))
        row, skip = self._header_row, self._header_lines
        for block, table in parsed:
            if table is None:
                rows = list(self._careful_rows(block, (more for more, _ in parsed), skip, row + 1))
                numbers = row + 1 + np.flatnonzero(list(map(bool, rows)))
                columns = [
                    pa.array([cells[at] for cells in rows if cells], pa.string())
                    for at in positions
                ]
                row, skip = row + len(rows), 0
            else:
                numbers, columns = row + 1 + np.arange(len(table)), table.columns
                row += len(table)
            named = zip(positions, columns, strict=False)
            yield Chunk(numbers, [_cells.of_arrow(self.names[at], each) for at, each in named])

    def _rows(self, lines: Iterator[str], strict: bool = False) -> Any:
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=strict)

    def _has_row_names(self, sample: list[list[str]]) -> bool:
        """R writes each row's name first, and none for that column in the header."""
        names = [row[0] for row in sample]
        longer = all(len(row) == len(self.names) + 1 for row in sample)
        # A decimal comma also gives one more cell, but its first part is no row's name.
        counted = all(map(str.isdecimal, names)) and names == sorted(names, key=int)
        words = not any(name.lstrip("-").isdecimal() for name in names)
        return (
            longer
            and any(row[-1].strip() for row in sample)
            and len(set(names)) == len(names)
            and (self.delimiter != "," or counted or words)
        )

    def _plain_rows(self, types: dict[str, pa.DataType], block: bytes) -> pa.Table | None:
        from pyarrow import csv as arrow_csv

        quoted, mark = b'"' in block, self.delimiter.encode()
        if self._width != len(self.names) or (quoted and mark + b' "' in block):
            return None
        ended = block + b"\n" if quoted else block  # An open quote would swallow this empty row.
        try:
            table = arrow_csv.read_csv(
                arrow_copy(ended),
                arrow_csv.ReadOptions(
                    use_threads=False,
                    block_size=len(ended),
                    column_names=list(map(str, range(self._width))),
                ),
                arrow_csv.ParseOptions(delimiter=self.delimiter, ignore_empty_lines=False),
                arrow_csv.ConvertOptions(
                    column_types=types, include_columns=list(types), null_values=["", "NA"]
                ),
            )
        except pa.ArrowInvalid:
            as_text = dict.fromkeys(types, pa.string())
            return None if types == as_text else self._plain_rows(as_text, block)
        if quoted and len(table) != np.count_nonzero(np.frombuffer(ended, np.uint8) == ord("\n")):
            return None
        table = table.slice(0, len(table) - quoted)
        blank = rb'(?m)^[ \t"%b]*\r?\n' % re.escape(mark)
        if all(map(_has_gaps, table.columns)) and re.search(blank, block):
            return None
        return table

    def _careful_rows(
        self, block: bytes, later: Iterator[bytes], skip: int, first: int
    ) -> Iterator[list[str]]:
        """The rows up to the end of this block, or of a later one. A blank one has no cells."""
        waiting, taken = collections.deque(_lines(block)), list[str]()

        def lines() -> Iterator[str]:
            while True:
                if not waiting:
                    waiting.extend(_lines(next(later, b"")))
                if not waiting:
                    return
                taken.append(waiting.popleft())
                yield taken[-1]

        rows = self._rows(itertools.islice(lines(), skip, None))
        for number in itertools.count(first):
            try:
                cells: list[str] = next(rows, [])
                del taken[:skip]
                if len(taken) > 1 or (cells and cells[-1].endswith("\n")):
                    self._check_quotes(taken, number)
            except csv.Error:
                raise ValueError(f"row {number} opens a quote that is not closed") from None
            if not "".join(cells).strip().strip("\x1a"):  # DOS ends a file with that.
                cells = []
            elif len(cells) < self._least_width or "".join(cells[len(self.names) :]).strip():
                raise ValueError(
                    f"row {number} has {len(cells)} cells, but the header has {len(self.names)}: "
                    f"{taken[0].rstrip()[:80]!r}"
                )
            yield cells
            taken.clear()
            skip = 0
            if not waiting:
                return

    def _check_quotes(self, lines: list[str], number: int) -> None:
        """A cell of several lines must end as RFC 4180 says. Otherwise it has swallowed rows."""
        next(self._rows(iter(lines), strict=True))
        like_rows = all(line.count(self.delimiter) + 1 == len(self.names) for line in lines)
        if like_rows and len(self.names) > 1 and not self.warnings:
            self.warnings.append(
                f"row {number} has a quoted cell of {len(lines)} lines that each look like a row; "
                "if they are rows, remove the quotes"
            )


def _lines(block: bytes) -> io.StringIO:
    """Bytes that are no text are an error only in a cell that is read."""
    return io.StringIO(block.decode(errors="surrogateescape"), "")


def _has_gaps(column: pa.ChunkedArray) -> bool:
    if pa.types.is_floating(column.type):
        return bool(column.null_count)
    return not pc.min(pc.binary_length(pc.ascii_trim_whitespace(column))).as_py()
