"""Items that a journal keeps once, however many decisions offer them.

A catalogue is known by the digest of its content. That is either all of its items, or the changes
since another catalogue, where None removes an item.
"""

import hashlib
import json
from collections.abc import Mapping

from ivbandit.deployment._journal import Journal, StoredCatalogue
from ivbandit.policies._records import Record, Stock
from ivbandit.policies._requests import as_text

_DIGEST_BYTES = 16
_MOST_STORED = 100_000
_MOST_BYTES = 1 << 28
_REMEMBERED = 4


def packed(
    changes: Mapping[str, Record | None], base: str | None = None, stale: int = 0
) -> StoredCatalogue:
    if len(text := as_text(changes)) > _MOST_BYTES:
        raise ValueError(f"the items take {len(text):,} bytes, and the limit is {_MOST_BYTES:,}")
    return StoredCatalogue(_key_of(base, text), base, text, stale)


def _key_of(base: str | None, text: str) -> str:
    return hashlib.blake2b(f"{base or ''}{text}".encode(), digest_size=_DIGEST_BYTES).hexdigest()


class DamagedCatalogue(ValueError):
    pass


class Catalogues:
    """Reads a journal's catalogues, and remembers the latest few."""

    def __init__(self, journal: Journal) -> None:
        self._journal, self._known = journal, dict[str, Stock]()

    def __getitem__(self, key: str) -> Stock:
        known, chain = self._known, []
        if key in known:
            return known[key]
        base: str | None = key
        with self._journal.transaction(writes=False):
            while base is not None and base not in known:
                found = self._journal.catalogue(base)
                if found is None or _key_of(found.base, found.changes) != base:
                    raise DamagedCatalogue(f"the items in {self._journal.location} are damaged")
                chain.append(found.changes)
                base = found.base
        items = Stock(known[base] if base else {})
        for changes in reversed(chain):
            _apply(json.loads(changes), items)
        self._known = dict([*known.items(), (key, items)][-_REMEMBERED:])
        return items

    def change(self, changes: Mapping[str, Record | None]) -> None:
        """Of the stored items. Once more have changed than there are, all are written again."""
        journal = self._journal
        with journal.transaction():
            base = journal.head().stored
            items = Stock(self[base] if base else {})
            changes = {name: each for name, each in changes.items() if items.get(name) != each}
            if not changes:
                return
            _apply(changes, items)
            if len(items) > _MOST_STORED:
                raise ValueError(
                    f"a deployment stores at most {_MOST_STORED:,} items, got {len(items):,}"
                )
            last = journal.catalogue(base) if base else None
            stale = last.stale + len(changes) if last else len(items)
            new = packed(changes, base, stale) if stale < len(items) else packed(items)
            journal.add_catalogue(new)
            journal.store_items(new.key)


def _apply(changes: Mapping[str, Record | None], items: Stock) -> None:
    for name, record in changes.items():
        if record is None:
            items.pop(name, None)
        else:
            items[name] = record
