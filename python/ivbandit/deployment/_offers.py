"""How a decision's request names its items, so that the journal need not repeat them."""

import numbers
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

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


def _among_stored(stored: Stock, actions: Any) -> Stock | None:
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


class Offer(NamedTuple):
    """Items on offer, and what stands for them in a request."""

    items: Stock
    reference: Request
    catalogue: StoredCatalogue | None = None  # The journal must have it, unless it is stored.

    def request_for(self, k: int) -> Request:
        """Among many stored items, a draw is kept in short form."""
        is_stored = self.catalogue is None and "catalogue" in self.reference
        is_short = is_stored and len(self.items) * max(k, 1) > _draws.MOST_IN_FULL
        return self.reference | {"short": len(self.items)} if is_short else self.reference


def of_stored(stored: Stock, key: str, actions: Any) -> Offer | None:
    """None if the argument brings its own."""
    if (items := _among_stored(stored, actions)) is None:
        return None
    return Offer(items, {"catalogue": key} | ({} if actions is None else {"names": list(items)}))


def of_own(actions: Any, last: Offer | None) -> Offer | None:
    """None if they are no items. The last offer serves again if it can, as it has been encoded."""
    if (items := _records.items_in(actions)) is None:
        return None
    if last and last.items == items and list(last.items) == list(items):
        return last
    if len((catalogue := _catalogues.packed(items)).changes) <= _SHORT_CATALOGUE:
        return Offer(Stock(items), {"items": items})
    return Offer(Stock(items), {"catalogue": catalogue.key}, catalogue)
