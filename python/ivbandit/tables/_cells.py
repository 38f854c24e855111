"""A stretch of one column, in the types that its file or frame gave it."""

import decimal
import json
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MOST_EXACT = 2**53  # A float holds every whole number below it.
_NUMBERS = (numbers.Real, decimal.Decimal, np.bool_)
_LISTS = (list, tuple, set, np.ndarray)
_types = pa.types


@dataclass(frozen=True)
class Cells:
    """A cell can have both a number and a text: a truth, a long id, or a value with a label.

    numbers: float64, or None if no cell has one.
    text: strings, or None if no cell has one.
    declared: whether the source says that these are categories.
    listed: whether the text is lists, as JSON.
    """

    numbers: pa.Array | None = None
    text: pa.Array | None = None
    declared: bool = False
    listed: bool = False

    def categories(self, codes: pa.Array) -> "Cells":
        """These as the levels of a column of codes."""
        values, text = (
            None if part is None else part.take(codes) for part in (self.numbers, self.text)
        )
        return Cells(values, text, declared=True)


def is_numeric(kind: pa.DataType) -> bool:
    tests = _types.is_integer, _types.is_floating, _types.is_boolean, _types.is_decimal
    return any(test(kind) for test in tests)


def of_arrow(name: str, array: pa.Array | pa.ChunkedArray) -> Cells:
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    kind = array.type
    if _types.is_dictionary(kind):
        return of_arrow(name, array.dictionary).categories(array.indices)
    if isinstance(kind, pa.BaseExtensionType):  # Such as a UUID.
        return of_values(name, array.to_pylist())
    if _types.is_list(kind) or _types.is_large_list(kind):
        return of_values(name, array.to_pylist())
    if _types.is_nested(kind):
        raise ValueError(f"column {name!r} holds {kind}, not numbers or text")
    if _types.is_duration(kind):
        return of_arrow(name, array.cast(pa.int64()))
    if not is_numeric(kind):
        return Cells(text=array.cast(pa.string()))
    values = array.cast(pa.float64(), safe=False)
    rounded = not _types.is_floating(kind) and (pc.max(pc.abs(values)).as_py() or 0) >= MOST_EXACT
    return Cells(values, array.cast(pa.string()) if rounded or _types.is_boolean(kind) else None)


def of_values(name: str, values: Sequence[Any]) -> Cells:
    """Python objects, whose types may differ from cell to cell. None is missing."""
    kinds = set(map(type, values)) - {type(None)}
    if any(issubclass(kind, dict) for kind in kinds):
        raise ValueError(f"column {name!r} holds a dict, not numbers or text")
    if any(issubclass(kind, _LISTS) for kind in kinds):
        lists = [
            list(each) if isinstance(each, _LISTS) else [each] * (each is not None)
            for each in values
        ]
        return Cells(text=pa.array([json.dumps(each, default=str) for each in lists]), listed=True)
    if kinds <= {float}:
        return Cells(numbers=pa.array(values, pa.float64()))
    if kinds == {str}:
        return Cells(text=pa.array(values, pa.string()))
    floats = [float(value) if isinstance(value, _NUMBERS) else None for value in values]
    text = [_text(value, number) for value, number in zip(values, floats, strict=True)]
    return Cells(pa.array(floats, pa.float64()), pa.array(text, pa.string()))


def _text(value: Any, number: float | None) -> str | None:
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    exact = number is not None and (isinstance(value, float) or not abs(number) >= MOST_EXACT)
    return None if value is None or exact else str(value)
