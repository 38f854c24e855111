"""Formats in which each row names its own values."""

import dataclasses
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ivbandit.tables import _cells
from ivbandit.tables._source import Chunk, Source, matches

Record = dict[str, Any]
Records = Iterator[tuple[int, Record]]  # With the rows' numbers.

ABSENT = "(absent)"
_SEARCH_ROWS = 1000
_OBJECT_ROWS = 1 << 14  # In a chunk whose cells are Python objects first.


def flattened(record: Record, prefix: str = "") -> Record:
    """An object within another gives dotted names."""
    flat: Record = {}
    for key, value in record.items():
        flat |= (
            flattened(value, f"{prefix}{key}.")
            if isinstance(value, dict)
            else {prefix + key: value}
        )
    return flat


def examples_in(records: Records, wanted: Sequence[str]) -> Record:
    """A value for each name. It reads on until the wanted ones have come."""
    examples: Record = {}
    while some := list(itertools.islice(records, _SEARCH_ROWS)):
        for _, record in some:
            examples |= {name: record[name] for name in record if examples.get(name) is None}
        if all(matches(name, list(examples), nested=True) for name in wanted):
            break
    return examples


def chunks_of(records: Iterable[tuple[int, Record]], defaults: Record) -> Iterator[Chunk]:
    """`defaults` has the columns, each with its value in a row that does not name it."""
    picked = (
        (number, [record.get(*pair) for pair in defaults.items()]) for number, record in records
    )
    return chunks_of_rows(picked, list(defaults))


def chunks_of_rows(numbered: Iterator[tuple[int, list[Any]]], names: list[str]) -> Iterator[Chunk]:
    while some := list(itertools.islice(numbered, _OBJECT_ROWS)):
        numbers, rows = zip(*some, strict=True)
        yield Chunk(np.array(numbers), list(map(_cells.of_values, names, zip(*rows, strict=True))))


def source_of(
    records: Callable[[], Records], wanted: Sequence[str], sparse: bool = False
) -> Source:
    """sparse: as in Vowpal Wabbit, an absent number is 0, and text is always a category."""
    examples = examples_in(records(), wanted)
    names = list(examples)

    def read(positions: list[int], labels: Collection[int]) -> Iterator[Chunk]:
        textual = {names[at]: isinstance(examples[names[at]], str) for at in positions}
        defaults = {
            name: (ABSENT if text else 0.0) if sparse else None for name, text in textual.items()
        }
        for rows, columns in chunks_of(records(), defaults):
            pairs = zip(columns, textual.values(), strict=True)
            yield Chunk(
                rows,
                [dataclasses.replace(cells, declared=sparse and text) for cells, text in pairs],
            )

    return Source(names, read, nested=True)
