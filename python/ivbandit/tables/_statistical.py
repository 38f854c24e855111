"""The files of Stata, SPSS and SAS, through pyreadstat."""

import dataclasses
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ivbandit.tables import _cells, _labels, _numbers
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
                _labelled(
                    name, list(columns[name]), _distinct(about.variable_value_labels.get(name, {}))
                )
                for name in names
            ]
            yield Chunk(first + 1 + np.arange(count), cells)
            first += count

    return Source(about.column_names, read, about.number_rows)


def _labelled(name: str, values: list[Any], labels: dict[Any, str]) -> Cells:
    """Numbers that all have labels are categories. Two, such as no and yes, stay 0 and 1."""
    cells = _cells.of_values(name, values)
    if len(labels) <= 2:
        return cells
    present = {value for value in values if value is not None and value == value}
    text = pa.array(map(labels.get, values), pa.string())
    text = text if cells.text is None else pc.coalesce(text, cells.text)
    return dataclasses.replace(cells, text=text, declared=present <= labels.keys())


def _distinct(labels: dict[Any, str]) -> dict[Any, str]:
    """A label gets its code in brackets if it could be taken for another, a number or a gap."""
    alike = Counter(map(_labels.likeness, labels.values()))

    def is_clear(code: str, label: str) -> bool:
        is_word = _numbers.has_words([label]) and label.strip().lower() not in _labels.MISSING
        return alike[_labels.likeness(label)] == 1 and (is_word or label == code)

    codes = map(_labels.label_of, (key if isinstance(key, str) else float(key) for key in labels))
    return {
        key: label if is_clear(code, label) else f"{label} ({code})"
        for code, (key, label) in zip(codes, labels.items(), strict=True)
    }
