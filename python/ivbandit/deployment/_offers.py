"""How a decision's request names its items, so that the journal need not repeat them."""

import numbers
from collections.abc import Iterable, Mapping
from typing import Any

from ivbandit import _core
from ivbandit._names import unknown
from ivbandit.deployment import _catalogues, _draws
from ivbandit.deployment._catalogues import StoredCatalogue
from ivbandit.policies import _records
from ivbandit.policies._records import Record, Stock
from ivbandit.policies._requests import Request

_SHORT_CATALOGUE = 512  # Bytes. Such items stand in the request itself.


def names_of(given: Any) -> list[str]:
    """A whole number stands for its digits, as it does among the keys of a mapping."""
    if (
        isinstance(given, Iterable)
        and not isinstance(given, str | Mapping)
        and not _records.is_frame(given)
    ):
        names = given.to_pylist() if hasattr(given, "to_pylist") else list(given)
        if all(isinstance(name, str | numbers.Integral) for name in names):
            return list(map(str, names))
    raise TypeError(f"stored items are given as a list of names, got {type(given).__name__}")


def like(stored: Stock, new: Mapping[str, Record]) -> list[tuple[str, Record]]:
    """For each list in the new records, a stored item that has one of that name, and stays."""
    fields = {
        name for record in new.values() for name, field in record.items() if isinstance(field, list)
    }
    found = []
    for item, record in stored.items() if fields else ():
        if item not in new and (shared := {name for name in fields if record.get(name)}):
            found.append((item, record))
            if not (fields := fields - shared):
                break
    return found


def among_stored(stored: Stock, actions: Any) -> Stock | None:
    """The stored items that the argument offers, or None if it brings its own."""
    if actions is None:
        if not 0 < len(stored) <= _core.MOST_ITEMS:
            raise ValueError(
                f"an offer has 1 to {_core.MOST_ITEMS:,} items, and {len(stored):,} are stored"
            )
        return stored
    if isinstance(actions, Mapping) and _records.items_in(actions) is not None:
        return None
    if not (names := names_of(actions)):
        raise ValueError("an offer needs at least one item")
    for name in names:
        if name not in stored:
            raise ValueError(unknown("stored item", name, stored))
    if len(offer := Stock({name: stored[name] for name in names})) < len(names):
        raise ValueError("the items on offer must all differ in name")
    return offer


def refer_to_stored(request: Request, key: str, is_all: bool) -> None:
    items = request.pop("items")
    request["catalogue"] = key
    if not is_all:
        request["names"] = list(items)
    if len(items) * request.get("k", 1) > _draws.MOST_IN_FULL:
        request["short"] = len(items)


def refer_to_own(request: Request) -> StoredCatalogue | None:
    """Returns the catalogue that the journal must have."""
    if "items" not in request:
        return None
    catalogue = _catalogues.packed(request["items"])
    if len(catalogue.changes) <= _SHORT_CATALOGUE:
        return None
    del request["items"]
    request["catalogue"] = catalogue.key
    return catalogue
