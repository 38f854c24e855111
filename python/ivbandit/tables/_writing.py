"""Writes a table in batches, as CSV or Parquet, in the place of no other kind of file."""

import csv
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from ivbandit._names import unknown
from ivbandit._saving import PathLike, holds_other_data, is_database, replacing
from ivbandit._text import spreadsheet_safe

_KINDS = (".csv", ".parquet")


def write(table: pa.RecordBatchReader, path: PathLike, telling: int, source: PathLike = "") -> None:
    """Its kind of table is known by the first `telling` columns. `source` is the rows' own file."""
    target, first = Path(path), table.schema.names[:telling]
    if kind_of(target) == ".csv":
        write_csv(table, path, ",".join([*first, ""]).encode(), source)
        return
    with replacing(path, b"PAR1", source) as draft:
        if has_content(target) and parquet.read_schema(target).names[:telling] != first:
            raise holds_other_data(path)
        with parquet.ParquetWriter(draft, table.schema) as batches:
            for batch in table:
                batches.write_batch(batch)


def write_csv(
    table: pa.RecordBatchReader, path: PathLike, beginning: bytes, source: PathLike = ""
) -> None:
    with (
        replacing(path, beginning, source) as draft,
        draft.open("w", newline="", encoding="utf-8") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(spreadsheet_safe, table.schema.names))
        for batch in table:
            writer.writerows(zip(*map(_cells, batch.columns), strict=True))


def kind_of(path: Path) -> str:
    if (suffix := path.suffix.lower()) not in _KINDS:
        raise ValueError(unknown("file type", suffix, _KINDS))
    return suffix


def has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0 and not is_database(path)


def _cells(column: pa.Array) -> list[object]:
    if pa.types.is_dictionary(column.type):
        labels = _cells(column.dictionary)
        return [None if code is None else labels[code] for code in column.indices.to_pylist()]
    cells: list[object] = column.to_pylist()
    return list(map(spreadsheet_safe, cells)) if pa.types.is_string(column.type) else cells
