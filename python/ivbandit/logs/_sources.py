"""Opens a file or a data frame as batches of Arrow columns, as often as a caller needs."""

import csv
import io
import itertools
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from ivbandit._names import unknown

_BATCH_ROWS = 1 << 16
_HEAD_BYTES = 1 << 22
_HEADER_SEARCH_ROWS = 100


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """For files that leave room for doubt.

    decimal: "." or ",". By default the numbers themselves must show which.
    encoding: of a text file. By default UTF-8, UTF-16 or Windows-1252, whichever fits.
    sheet: of a workbook. By default the first that has the columns.
    categorical: columns to read as categories, though they hold numbers.
    progress: called with the rows read since its last call, and the file's rows if known.
    """

    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    categorical: Sequence[str] = ()
    progress: Callable[[int, int | None], None] | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', got {self.decimal!r}")


@dataclass(frozen=True)
class Source:
    names: list[str]
    read: Callable[[list[int]], Iterator[list[pa.Array]]]  # Takes positions of columns.
    first_row: int = 1  # What a person would call the first row of data.
    delimiter: str | None = None
    typed: frozenset[int] = frozenset()  # Columns that are known to hold numbers.
    rows: int | None = None

    def position(self, name: str) -> int:
        """Letter case and stray spaces matter only where they tell two columns apart."""
        for same in (str.strip, _folded):
            found = [i for i, own in enumerate(self.names) if same(own) == same(name)]
            if len(found) > 1:
                raise ValueError(f"the table has {len(found)} columns named {name!r}")
            if found:
                return found[0]
        raise ValueError(unknown("column", name, map(str.strip, self.names)))


def open_source(log: Any, wanted: Sequence[str], options: ReadOptions) -> Source:
    """`wanted` names some columns, by which a header is found below any title."""
    if not isinstance(log, str | os.PathLike):
        return _frame(log)
    path = Path(log)
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == b"PAR1":
        return _parquet(path)
    if magic == b"PK\x03\x04":
        return _workbook(path, wanted, options.sheet)
    if magic == b"\xd0\xcf\x11\xe0":
        raise ValueError(f"{path} is an old or locked Excel file; save it as .xlsx or CSV")
    with pa.input_stream(path) as stream:  # Undoes any compression.
        head = stream.read(_HEAD_BYTES)
    if len(head) == _HEAD_BYTES:  # Cut at a line's end, so as not to split a character.
        head = head[: head.rfind(b"\n") // 2 * 2]
    encoding = options.encoding or _encoding(head)
    try:
        text = head.decode(encoding, errors="replace").lstrip("\ufeff")
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}") from None
    if not text.strip():
        raise ValueError(f"{path} is empty")
    if text.lstrip().startswith("{"):
        return _json_lines(path, encoding, text)
    return _delimited(path, encoding, text, wanted)


def _folded(name: str) -> str:
    return " ".join(name.casefold().removeprefix("'").split())


def _encoding(head: bytes) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(head, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    return match.encoding if match else "utf_8"


def _header(
    rows: Iterable[list[str]], wanted: Sequence[str]
) -> tuple[tuple[int, int], int, list[str]]:
    """The first row with the most wanted names, or else the most cells: (merit, index, cells)."""
    names = set(map(_folded, wanted))
    candidates = [
        ((len(names & set(map(_folded, row))), sum(map(bool, row))), index, row)
        for index, row in enumerate(itertools.islice(rows, _HEADER_SEARCH_ROWS))
    ]
    return max(candidates, key=lambda candidate: candidate[0], default=((0, 0), 0, []))


def _typed(schema: pa.Schema) -> frozenset[int]:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal
    return frozenset(i for i, kind in enumerate(schema.types) if any(test(kind) for test in tests))


def _frame(frame: Any) -> Source:
    if isinstance(frame, dict):
        frame = pa.table(frame)
    elif hasattr(frame, "select_dtypes"):  # Arrow refuses pandas columns of mixed objects.
        mixed = dict.fromkeys(
            frame.select_dtypes(include=object, exclude="string").columns, "string"
        )
        frame = pa.Table.from_pandas(frame.astype(mixed), preserve_index=False)
    elif not hasattr(frame, "__arrow_c_stream__"):
        raise TypeError(f"the log must be a path or a data frame, got {type(frame).__name__}")
    table = pa.table(frame)

    def read(positions: list[int]) -> Iterator[list[pa.Array]]:
        return (batch.columns for batch in table.select(positions).to_batches(_BATCH_ROWS))

    return Source(table.column_names, read, typed=_typed(table.schema), rows=len(table))


def _parquet(path: Path) -> Source:
    from pyarrow import parquet

    file = parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20)
    names = file.schema_arrow.names

    def read(positions: list[int]) -> Iterator[list[pa.Array]]:
        chosen = [names[position] for position in positions]
        for batch in file.iter_batches(_BATCH_ROWS, columns=chosen, use_threads=False):
            yield [batch[name] for name in chosen]

    return Source(names, read, typed=_typed(file.schema_arrow), rows=file.metadata.num_rows)


def _delimited(path: Path, encoding: str, head: str, wanted: Sequence[str]) -> Source:
    from pyarrow import csv as arrow_csv

    lines = list(itertools.islice(io.StringIO(head, newline=None), _HEADER_SEARCH_ROWS))
    candidates = [
        (
            *_header(
                (
                    next(csv.reader([line[:100_000]], delimiter=mark, skipinitialspace=True))
                    for line in lines
                ),
                wanted,
            ),
            mark,
        )
        for mark in ",;\t|"
    ]
    _, index, names, delimiter = max(candidates, key=lambda candidate: candidate[0])
    keys = [str(position) for position in range(len(names))]

    def read(positions: list[int]) -> Iterator[list[pa.Array]]:
        ragged = []

        def skip_if_blank(row: Any) -> str:
            if not row.text.strip(f" \t{delimiter}\x1a"):
                return "skip"
            ragged.append(
                f"row {row.number} has {row.actual_columns} cells, "
                f"but the header has {len(names)}: {row.text[:80]!r}"
            )
            return "error"

        chosen = [keys[position] for position in positions]
        try:
            with arrow_csv.open_csv(
                path,
                arrow_csv.ReadOptions(
                    use_threads=False, skip_rows=index + 1, column_names=keys, encoding=encoding
                ),
                arrow_csv.ParseOptions(
                    delimiter=delimiter,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=skip_if_blank,
                ),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(chosen, pa.string()), include_columns=chosen
                ),
            ) as reader:
                yield from (batch.columns for batch in reader)
        except (pa.ArrowInvalid, UnicodeError) as error:
            if not any(line.strip() for line in lines[index + 1 :]):
                return
            reason = ragged[0] if ragged else f"{error} (if the encoding is to blame, name it)"
            raise ValueError(f"{path}: {reason}") from None

    return Source(names, read, index + 2, delimiter)


def _as_text(rows: Iterator[list[Any]]) -> Iterator[list[pa.Array]]:
    """Cells of any type, which may differ within a column, go the way of a text file's."""
    while batch := list(itertools.islice(rows, _BATCH_ROWS // 4)):
        yield [
            pa.array(["" if cell is None else str(cell) for cell in column], pa.string())
            for column in zip(*batch, strict=True)
        ]


def _json_lines(path: Path, encoding: str, head: str) -> Source:
    def records(lines: Iterable[str]) -> Iterator[dict[str, Any]]:
        for number, line in enumerate(lines, start=1):
            try:
                record = json.loads(line.lstrip("\ufeff")) if line.strip() else {}
            except json.JSONDecodeError as error:
                raise ValueError(f"{path}: row {number} is not JSON: {error.msg}") from None
            if not isinstance(record, dict):
                raise ValueError(f"{path}: row {number} is not a JSON object")
            yield record

    whole_lines = head.split("\n")[:-1] or [head]
    names = list(dict.fromkeys(key for record in records(whole_lines) for key in record))

    def read(positions: list[int]) -> Iterator[list[pa.Array]]:
        with io.TextIOWrapper(pa.input_stream(path), encoding) as lines:
            absent = {False: "", True: "NA"}  # An empty line is blank; an object may lack values.
            yield from _as_text(
                [
                    absent[bool(record)] if record.get(names[i]) is None else record[names[i]]
                    for i in positions
                ]
                for record in records(lines)
            )

    return Source(names, read)


def _workbook(path: Path, wanted: Sequence[str], sheet: str | None) -> Source:
    import zipfile

    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, OSError):
        raise ValueError(f"{path} is a zip archive, but not a whole .xlsx workbook") from None
    sheets = {each.title: each for each in book.worksheets}
    if sheet is not None and sheet not in sheets:
        raise ValueError(unknown("sheet", sheet, sheets))
    candidates = []
    for each in sheets.values() if sheet is None else [sheets[sheet]]:
        each.reset_dimensions()  # Some writers state them wrongly.
        rows = (["" if cell is None else str(cell) for cell in row] for row in each.values)
        candidates.append((*_header(rows, wanted), each))
    _, index, names, chosen = max(candidates, key=lambda candidate: candidate[0][0])

    def read(positions: list[int]) -> Iterator[list[pa.Array]]:
        rows = itertools.islice(chosen.values, index + 1, None)
        return _as_text([row[i] if i < len(row) else None for i in positions] for row in rows)

    return Source(names, read, index + 2)
