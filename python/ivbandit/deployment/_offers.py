"""How a decision's request names its items, so that the journal need not repeat them."""

from typing import Any

from ivbandit import _core
from ivbandit._names import unknown
from ivbandit.deployment import _catalogues, _draws
from ivbandit.deployment._journal import StoredCatalogue
from ivbandit.policies import _records
from ivbandit.policies._records import Stock
from ivbandit.policies._requests import Request

_SHORT_CATALOGUE = 512  # Bytes. Such items stand in the request itself.


def among_stored(stored: Stock, actions: Any) -> Stock | None:
    """The stored items that the argument offers, or None if it brings its own."""
    if actions is None:
        if not 0 < len(stored) <= _core.MOST_ITEMS:
            raise ValueError(
                f"an offer takes from 1 to {_core.MOST_ITEMS:,} items, and {len(stored):,} are stored"
            )
        return stored
    if (names := _records.names_in(actions)) is None:
        return None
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
