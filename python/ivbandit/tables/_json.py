"""JSON Lines, and one JSON array of objects.

Arrow parses each block in which a column keeps its type. Any other goes to the module json.
"""

import dataclasses
import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ivbandit.tables import _cells, _records
from ivbandit.tables._records import Record, Records
from ivbandit.tables._source import Chunk, Source, require_small
from ivbandit.tables._text_file import TextFile, arrow_copy, lines_of

_TYPES = {str: pa.string(), bool: pa.bool_(), int: pa.float64(), float: pa.float64()}


def objects(lines: Iterable[tuple[int, str]]) -> Records:
    for number, line in lines:
        if line.strip():
            try:
                yield number, _object(number, json.loads(line))
            except json.JSONDecodeError as error:
                raise ValueError(f"row {number} is not JSON: {error.msg}") from None


def open_lines(text: TextFile, wanted: Sequence[str]) -> Source:
    examples = _records.examples_in(_flat(objects(text.lines())), wanted)
    names = list(examples)

    def read(positions: list[int], labels: Collection[int]) -> Iterator[Chunk]:
        types = {names[at]: _TYPES.get(type(examples[names[at]])) for at in positions}
        first = 1
        for block, table in text.parsed(partial(_plain_rows, types)):
            if table is None:
                records = _flat(objects(enumerate(lines_of(block), first)))
                yield from _records.chunks_of(records, dict.fromkeys(types))
            else:
                cells = [_cells.of_arrow(name, table[name]) for name in types]
                yield Chunk(first + np.arange(len(table)), cells)
            first += block.count(b"\n")

    return Source(names, read, nested=True)


def open_array(text: TextFile, wanted: Sequence[str]) -> Source:
    whole = bytearray()
    for block in text.blocks():
        whole += block
        require_small(len(whole), "a JSON array")
    rows = [(number, _object(number, each)) for number, each in enumerate(json.loads(whole), 1)]
    source = _records.source_of(lambda: _flat(iter(rows)), wanted)
    return dataclasses.replace(source, rows=len(rows))


def _object(number: int, value: Any) -> Record:
    if not isinstance(value, dict):
        raise ValueError(f"row {number} is not a JSON object")
    return value


def _flat(records: Records) -> Records:
    return ((number, _records.flattened(record)) for number, record in records)


def _plain_rows(types: dict[str, pa.DataType | None], block: bytes) -> pa.Table | None:
    from pyarrow import json as arrow_json

    if not types or any(kind is None or "." in name for name, kind in types.items()):
        return None
    try:
        table = arrow_json.read_json(
            arrow_copy(block),
            arrow_json.ReadOptions(use_threads=False, block_size=len(block)),
            arrow_json.ParseOptions(pa.schema(types), unexpected_field_behavior="ignore"),
        )
        table.validate(full=True)
    except pa.ArrowInvalid:
        return None
    numbers = [column for column in table.columns if pa.types.is_floating(column.type)]
    rounded = any((pc.max(pc.abs(each)).as_py() or 0) >= _cells.MOST_EXACT for each in numbers)
    return None if rounded or len(table) != block.count(b"\n") else table
