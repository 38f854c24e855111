"""Turns what users pass into what the core takes. Types are checked here, values in the core."""

import numbers
import operator
import os
import sys
from collections.abc import Mapping, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

_MOST_THREADS = 4096
_FLOAT64 = np.dtype(np.float64)


def floats(values: Any, name: str) -> Floats:
    """A C-contiguous float64 array, copied only if it must be."""
    if type(values) is np.ndarray and values.dtype is _FLOAT64 and values.flags.carray:
        return values
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries; every value must be present")
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} is ragged; its rows must be equally long") from None
    if array.dtype.kind == "O":
        for item in array.flat:
            if isinstance(item, str | bytes) or not hasattr(item, "__float__"):
                raise TypeError(f"{name} must hold numbers, found {item!r}")
    elif array.dtype.kind not in "biuf":
        found = "text" if array.dtype.kind in "UST" else array.dtype
        raise TypeError(f"{name} must hold real numbers, got {found}")
    return np.require(array, np.float64, ["C", "A", "E"])


def table(values: Any, name: str) -> Floats:
    """(rows, columns). A flat array is a single column."""
    array = floats(values, name)
    if array.ndim == 1:
        return array[:, None]
    if array.ndim != 2:
        raise ValueError(f"{name} must have shape (rows, columns), got {array.shape}")
    return array


def is_record(row: Any) -> bool:
    """Whether a row has its values by name: a mapping, or a row of a pandas frame."""
    if type(row) is dict:
        return True
    series = "pandas" in sys.modules and isinstance(row, sys.modules["pandas"].Series)
    return isinstance(row, Mapping) or (series and row.index.inferred_type == "string")


def column_names(frame: Any) -> list[str]:
    names = list(getattr(frame, "column_names", getattr(frame, "columns", ())))
    return names if all(isinstance(name, str) for name in names) else []


def in_order(given: Any, name: str, expected: list[str]) -> Floats:
    """A table. The columns of a frame, or of one row of it, are matched to `expected` by name."""
    is_row = is_record(given) and bool(set(expected) & set(given.keys()))
    names = list(given.keys()) if is_row else column_names(given)
    if not (names and expected) or (names == expected and not is_row):
        return table(given, name)
    if missing := [column for column in expected if column not in names]:
        raise ValueError(f"{name} lacks the columns {missing}, which it had before")
    return table(np.column_stack([floats(given[each], name) for each in expected]), name)


def upright(array: Floats, rows: int) -> Floats:
    """Turns (1, rows) into the single column that it must mean."""
    return array.reshape(rows, 1) if array.shape == (1, rows) else array


def vector(values: Any, name: str) -> Floats:
    """(n,), from any array with at most one long axis."""
    array = floats(values, name)
    if array.ndim > 1 and array.size != max(array.shape):
        raise ValueError(f"{name} must have shape (n,), got {array.shape}")
    return array.reshape(-1)


def optional_vector(values: Any, name: str) -> Floats | None:
    return None if values is None else vector(values, name)


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, got {value!r}")
    return bool(value)


def integers(values: Any, name: str) -> Ints:
    array = np.asarray(values)
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"{name} must hold integers, got {array.dtype}")
    if array.ndim > 1 and array.size != max(array.shape):
        raise ValueError(f"{name} must have shape (n,), got {array.shape}")
    return np.require(array.reshape(-1), np.int64, ["C", "A", "E"])


def integer(value: Any, name: str) -> int:
    if type(value) is int and 0 <= value < 2**63:
        return value
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, got {value!r}")
    whole = operator.index(value)
    if abs(whole) >= 2**63:
        raise ValueError(f"{name} is too large: {whole}")
    return whole


def count(value: Any, name: str) -> int:
    whole = integer(value, name)
    if whole < 1:
        raise ValueError(f"{name} must be at least 1, got {whole}")
    return whole


def number(value: Any, name: str) -> float:
    if isinstance(value, (float, numbers.Real)):  # The first is far quicker to test.
        return float(value)
    if value is None or isinstance(value, str):
        raise TypeError(f"{name} must be a number, got {value!r}")
    array = floats(value, name)
    if array.size != 1:
        raise ValueError(f"{name} must be one number, got shape {array.shape}")
    return float(array.item())


def optional_number(value: Any, name: str) -> float | None:
    return None if value is None else number(value, name)


def seed(value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"seed must be an integer, got {value!r}")
    if not 0 <= int(value) < 2**64:
        raise ValueError(f"seed must be between 0 and 2**64 - 1, got {value}")
    return int(value)


def threads(value: int | None) -> int:
    """None means OMP_NUM_THREADS if that is set, else every core that the process may use."""
    if value is not None:
        if not 1 <= integer(value, "threads") <= _MOST_THREADS:
            raise ValueError(f"threads must be between 1 and {_MOST_THREADS}, got {value}")
        return int(value)
    limit = os.environ.get("OMP_NUM_THREADS", "")
    if limit.isdecimal() and int(limit) > 0:
        return int(limit)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def is_list(value: Any) -> bool:
    return (
        isinstance(value, Sized)
        and not isinstance(value, str | bytes)
        and getattr(value, "ndim", 1) > 0
    )
