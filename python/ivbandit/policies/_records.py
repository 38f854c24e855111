"""Contexts and items that are given by name: dictionaries, and the rows of frames."""

import contextlib
import datetime
import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ivbandit import _core, _inputs
from ivbandit._inputs import Floats, is_record

Field = str | float | list[str] | list[float] | None
Record = dict[str, Field]
Items = dict[str, Record]


class Stock(dict[str, Record]):
    """Items whose records are plain and never change, so that a reader need encode them once."""

    encoded: "tuple[_core._Predictor, tuple[str, ...], Floats | None, Floats | None] | None" = None


class Named(NamedTuple):
    """What a call gave by name. The policy keeps `vocabulary` once the call has succeeded."""

    records: list[Record] | None = None
    items: Items | None = None
    vocabulary: "_core.Vocabulary | None" = None
    context_pairs: Floats | None = None
    item_keys: Floats | None = None

    def keep_in(self, policy: _core.Policy) -> None:
        if self.vocabulary is not None:
            policy.keep(self.vocabulary)


def plain(record: Any) -> Record:
    if record is None:
        return {}
    if not is_record(record):
        raise TypeError(f"expected a record, got {type(record).__name__}")
    return {str(name): _field(name, value) for name, value in record.items()}


def is_frame(contexts: Any) -> bool:
    return hasattr(contexts, "columns")


def names_in(things: Any) -> list[str] | None:
    """The texts of any sequence or set of them, and None for anything else."""
    if (
        type(things) is list and things and {*map(type, things)} == {str}
    ):  # The common case, quickly.
        return things[:]
    numeric = getattr(getattr(things, "dtype", None), "kind", "O") in "biuf"
    if (
        numeric
        or is_frame(things)
        or isinstance(things, str | Mapping)
        or not isinstance(things, Iterable)
    ):
        return None
    things = things.to_pylist() if hasattr(things, "to_pylist") else things
    if not isinstance(next(iter(things), None), str):
        return None
    listed = list(things)
    return list(map(str, listed)) if all(isinstance(each, str) for each in listed) else None


def items_in(actions: Any) -> Items | None:
    """From a mapping of names to records, or from names alone."""
    if isinstance(actions, Stock):
        return actions
    if type(actions) is int:
        return None
    if type(actions) is not list and isinstance(actions, Mapping):
        if not actions or not all(each is None or is_record(each) for each in actions.values()):
            return None
        items = {str(name): {} if each is None else plain(each) for name, each in actions.items()}
    elif (names := names_in(actions)) is not None:
        items, actions = {name: {} for name in names}, names
    else:
        return None
    if len(items) < len(actions):
        raise ValueError("the items on offer must all differ in name")
    return items


def items_taken(actions: Any) -> list[tuple[str, Record]]:
    """The item of each row of a log, from names or from a list of {name: record}."""
    if isinstance(actions, list) and all(isinstance(each, Mapping) for each in actions):
        if any(len(each) != 1 for each in actions):
            raise ValueError("each row of a log takes one item, as {name: record}")
        return [item for each in actions for item in (items_in(each) or {}).items()]
    return [(name, {}) for name in names_in(actions) or ()]


def read(
    reader: "_core._Predictor",
    contexts: Any,
    items: Iterable[tuple[str, Record]],
    offer: bool = True,
) -> tuple[Any, Floats | None, Named]:
    """The contexts and the items as rows of numbers. Contexts without names pass through."""
    records, items = None, list(items)
    if is_frame(contexts):
        columns = _columns_of(contexts)
        if not items and (found := _of_numeric_frame(reader, columns)):
            return found
        records = [
            plain(dict(zip(columns, row, strict=True)))
            for row in zip(*(each.tolist() for each in columns.values()), strict=True)
        ]
    elif isinstance(contexts, list | tuple) and is_record(
        next((each for each in contexts if each is not None), None)
    ):
        records = list(map(plain, contexts))
    if records is None and not items:
        return contexts, None, Named()
    rows = reader.encode(records or [], items, offer)
    named = Named(records, dict(items) or None, rows.vocabulary, rows.context_pairs, rows.item_keys)
    return contexts if records is None else rows.contexts, rows.actions if items else None, named


def by_column(reader: "_core._Predictor", named: Named, role: str, given: Any) -> tuple[Any, Named]:
    """A frame of actions or instruments, or a row of one, in the order that the first one had."""
    names = list(given.keys()) if is_record(given) else _inputs.column_names(given)
    if not names:
        return given, named
    vocabulary = named.vocabulary or reader.vocabulary()
    if not getattr(vocabulary, f"{role}_names"):
        setattr(vocabulary, f"{role}_names", names)
        named = named._replace(vocabulary=vocabulary)
    return _inputs.in_order(given, role, getattr(vocabulary, f"{role}_names")), named


def _columns_of(frame: Any) -> dict[str, np.ndarray]:
    names = list(getattr(frame, "column_names", frame.columns))
    if len(set(names)) < len(names):
        raise ValueError("the frame has two columns of one name")
    columns = {str(name): np.asarray(frame[name]) for name in names}
    return {
        name: each.astype("M8[s]") if each.dtype.kind == "M" else each
        for name, each in columns.items()
    }


def _of_numeric_frame(
    reader: "_core._Predictor", columns: dict[str, np.ndarray]
) -> tuple[Floats, None, Named] | None:
    """A first frame of numbers keeps its columns as they are, so that plain arrays can follow."""
    if not columns or any(
        each.dtype.kind not in "biuf" or each.ndim > 1 for each in columns.values()
    ):
        return None
    known = reader.numeric_columns() if reader.reads_names() else list(columns)
    if not known or not set(known) <= columns.keys():
        return None
    rows = _inputs.floats(np.column_stack([columns[name] for name in known]), "contexts")
    if np.isnan(rows).any():
        return None
    if reader.reads_names() or not isinstance(reader, _core.Policy) or not len(rows):
        return rows, None, Named()
    names: dict[str, list[str]] = {name: [] for name in known}
    return rows, None, Named(vocabulary=reader.with_columns(names, np.median(rows, axis=0)))


def _field(name: Any, value: Any) -> Field:
    if value is None or type(value) is str or (type(value) is float and value == value):
        return value
    if isinstance(value, str):
        return str(value)
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values.
        return None
    if isinstance(value, datetime.date | datetime.time):
        return str(value).removesuffix(" 00:00:00")
    if hasattr(value, "__float__") and not getattr(value, "ndim", 0):
        return None if math.isnan(number := float(value)) else number
    if isinstance(value, list | tuple | set | frozenset) or getattr(value, "ndim", 0) == 1:
        return _listed(name, value)
    raise TypeError(
        f"the field {name!r} must be text, a number, a flag, a list or None, "
        f"got {type(value).__name__}"
    )


def _listed(name: Any, values: Any) -> list[str] | list[float]:
    """Tags, in an order of their own, or an embedding."""
    if len(values) > _core.MOST_LISTED:
        raise ValueError(
            f"the field {name!r} lists {len(values):,} values, "
            f"and the limit is {_core.MOST_LISTED:,}"
        )
    if all(isinstance(each, str) for each in values):
        return sorted(set(map(str, values)))
    with contextlib.suppress(ValueError):  # Lists within it may differ in length.
        if (numbers := np.asarray(values)).dtype.kind in "biuf" and numbers.ndim == 1:
            return list(numbers.astype(float).tolist())
    raise TypeError(
        f"the field {name!r} must be a list of numbers alone, or a list or set of texts alone"
    )
