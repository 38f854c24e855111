"""The files of Stata, SPSS and SAS, through pyreadstat."""

import dataclasses
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ivbandit.tables import _cells
from ivbandit.tables._cells import Cells
from ivbandit.tables._source import Chunk, Source

_CHUNK_CELLS = 1 << 22  # Each chunk skips the rows before it again, so they are large.


def open_file(path: Path, kind: str, reader: str, encoding: str | None) -> Source:
    try:
        import pyreadstat
    except ImportError:
        raise ValueError(f"{kind} needs the extra: pip install 'ivbandit[stata]'") from None

    def load(**options: Any) -> Any:
        function = getattr(pyreadstat, reader)
        return function(str(path), output_format="dict", encoding=encoding, **options)

    about = load(metadataonly=True)[1]

    def read(positions: list[int], labels: Collection[int]) -> Iterator[Chunk]:
        names = [about.column_names[at] for at in positions]
        step = _CHUNK_CELLS // max(len(names), 1)
        first, count = 0, step
        while count == step:
            columns = load(
                usecols=names or about.column_names[:1], row_offset=first, row_limit=step
            )[0]
            count = len(next(iter(columns.values())))
            cells = [
                _labelled(name, list(columns[name]), about.variable_value_labels.get(name, {}))
                for name in names
            ]
            yield Chunk(first + 1 + np.arange(count), cells)
            first += count

    return Source(about.column_names, read, about.number_rows)


def _labelled(name: str, values: list[Any], labels: dict[Any, str]) -> Cells:
    """Numbers that all have labels are categories. Two, such as no and yes, stay 0 and 1."""
    cells = _cells.of_values(name, values)
    present = {value for value in values if value is not None and value == value}
    if len(labels) <= 2 or not present <= labels.keys():
        return cells
    text = pa.array(map(labels.get, values), pa.string())
    return dataclasses.replace(cells, text=text, declared=True)
