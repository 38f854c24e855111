"""Excel workbooks, through openpyxl."""

import contextlib
import itertools
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from ivbandit._names import unknown
from ivbandit.tables._records import chunks_of_rows
from ivbandit.tables._source import Chunk, Source, header_among


def open_file(path: Path, wanted: Sequence[str], sheet: str | None) -> Source:
    with _sheets(path) as sheets:
        if sheet is not None and sheet not in sheets:
            raise ValueError(unknown("sheet", sheet, sheets))
        headers = {
            title: header_among(map(_as_names, each.values), wanted)
            for title, each in sheets.items()
            if sheet in (None, title)
        }
    title = max(headers, key=lambda title: headers[title].found)
    header = headers[title]
    with zipfile.ZipFile(path) as archive:  # openpyxl reports this flag also where it is absent.
        is_stale = re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml"))

    def read(positions: list[int], labels: Collection[int]) -> Iterator[Chunk]:
        gaps: dict[int, Sequence[int]] = {}  # By row, the cells that are there and have no value.
        zeros: dict[int, set[int]] = {at: set() for at in positions if is_stale}  # Rows, by column.

        def filled(sheet: Any) -> Iterator[tuple[int, list[Any]]]:
            for number, row in itertools.islice(enumerate(sheet.rows, 1), header.above + 1, None):
                there = [at for at in positions if at < len(row)] or range(len(row))
                if empty := [at for at in there if _has_no_value(row[at])]:
                    gaps[number] = empty
                for at in (at for at in zeros if at < len(row) and row[at].value == 0):
                    zeros[at].add(number)
                if any(cell.value is not None and str(cell.value).strip() for cell in row):
                    yield number, [_value(row[at]) if at < len(row) else None for at in positions]

        with _sheets(path) as sheets:
            yield from chunks_of_rows(filled(sheets[title]), [header.names[at] for at in positions])
        if gaps or any(zeros.values()):
            _refuse_formulas(path, title, gaps, zeros)

    others = [other for other in headers if other != title and headers[other].names == header.names]
    notes = [
        f"only the sheet {title!r} is read, though {other!r} has the same columns"
        for other in others
    ]
    return Source(header.names, read, from_spreadsheet=True, warnings=notes[:1])


@contextlib.contextmanager
def _sheets(path: Path, *, formulas: bool = False) -> Iterator[dict[str, Any]]:
    import openpyxl

    with path.open("rb") as file:
        with warnings.catch_warnings():  # Of styles and the like, which it could not write again.
            warnings.simplefilter("ignore", UserWarning)
            book = openpyxl.load_workbook(file, read_only=True, data_only=not formulas)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some writers state them wrongly.
        yield {sheet.title: sheet for sheet in book.worksheets}


def _as_names(row: Sequence[Any]) -> list[str]:
    return ["" if cell is None else str(cell) for cell in row]


def _has_no_value(cell: Any) -> bool:
    """A formula that gave empty text has the type of text."""
    return cell.value is None and hasattr(cell, "row") and cell.data_type == "n"


def _value(cell: Any) -> Any:
    """A format such as 00000 pads a code with zeros."""
    if type(cell.value) is int and (shown := cell.number_format) and set(shown) == {"0"}:
        return f"{cell.value:0{len(shown)}d}"
    return cell.value


def _refuse_formulas(
    path: Path, title: str, gaps: dict[int, Sequence[int]], zeros: dict[int, set[int]]
) -> None:
    """A program that cannot calculate stores no value for a formula, or 0 for every one."""
    found: dict[int, list[Any]] = defaultdict(list)
    with _sheets(path, formulas=True) as sheets:
        for number, row in enumerate(sheets[title].rows, 1):
            for at in {*gaps.get(number, ()), *zeros}:
                if at < len(row) and row[at].data_type == "f":
                    found[at].append(row[at])
    for at, cells in found.items():
        empty = [cell for cell in cells if at in gaps.get(cell.row, ())]
        if empty or all(cell.row in zeros[at] for cell in cells):
            cell = (empty or cells)[0]
            raise ValueError(
                f"row {cell.row} has a formula with no stored value, in {cell.coordinate}; "
                "open the workbook in a spreadsheet, calculate it anew, and save it"
            )
