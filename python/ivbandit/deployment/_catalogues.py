"""Items that a journal keeps once, however many decisions offer them.

A catalogue is known by the digest of its content. That is either all of its items, or the changes
since another catalogue, where None removes an item.
"""

import json
from collections.abc import Mapping
from typing import NamedTuple

from ivbandit.deployment._journal import Journal
from ivbandit.deployment._rows import digest
from ivbandit.deployment._stores._store import lock_state
from ivbandit.policies._records import Record, Stock
from ivbandit.policies._requests import as_text

_MOST_STORED = 100_000
_MOST_BYTES = 1 << 28
_REMEMBERED = 4


class StoredCatalogue(NamedTuple):
    key: str
    base: str | None
    changes: str  # As JSON.
    stale: int  # The changes since the last catalogue that had all of its items.


def packed(
    changes: Mapping[str, Record | None], base: str | None = None, stale: int = 0
) -> StoredCatalogue:
    if len(text := as_text(changes)) > _MOST_BYTES:
        raise ValueError(f"the items take {len(text):,} bytes, and the limit is {_MOST_BYTES:,}")
    return StoredCatalogue(_key_of(base, text), base, text, stale)


def _key_of(base: str | None, text: str) -> str:
    return digest(f"{base or ''}{text}").hex()


class DamagedCatalogue(ValueError):
    pass


class Catalogues:
    """A journal's catalogues. It remembers the latest few that it has read."""

    def __init__(self, journal: Journal) -> None:
        self._journal, self._store, self._known = journal, journal.store, dict[str, Stock]()

    def __getitem__(self, key: str) -> Stock:
        known, chain = self._known, []
        if key in known:
            return known[key]
        base: str | None = key
        with self._journal.transaction(writes=False):
            while base is not None and base not in known:
                found = self._stored(base)
                if found is None or _key_of(found.base, found.changes) != base:
                    raise DamagedCatalogue(f"the items in {self._store.location} are damaged")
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
            lock_state(self._store)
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
            last = self._stored(base) if base else None
            stale = last.stale + len(changes) if last else len(items)
            new = packed(changes, base, stale) if stale < len(items) else packed(items)
            self.add(new)
            self._store.run("UPDATE state SET stored = ?1", (new.key,))

    def add(self, new: StoredCatalogue) -> None:
        """It is then safe from any sweep that has begun."""
        self._store.run(
            "INSERT INTO catalogues SELECT ?1, ?2, ?4, sweeps, ?3 FROM state WHERE 1 = 1 "
            "ON CONFLICT (key) DO UPDATE SET sweeps = excluded.sweeps "
            "WHERE catalogues.sweeps < excluded.sweeps",
            new,
        )

    def remove_unused(self) -> bool:
        """A sweep, for which no decision waits. False if a long write prevents it for now.

        Once it has begun, a decision can only use the stored items, or a catalogue that has been
        added again. So it finds all other uses, after waiting for those that are on their way.
        """
        journal, run = self._journal, self._store.run
        if not run("SELECT 1 FROM catalogues LIMIT 1"):
            return True
        with journal.transaction():
            run("UPDATE state SET sweeps = sweeps + 1")
            ((sweep, stored),) = run("SELECT sweeps, stored FROM state")
        if not self._store.wait_for_writers():
            return False
        used, offers = {stored}, "SELECT DISTINCT catalogue FROM decisions"
        for span in journal.spans("decisions", 0, journal.last_decision()):
            used.update(key for (key,) in run(f"{offers} WHERE number > ?1 AND number <= ?2", span))
        # What has been stored since the sweep began builds on what was stored then.
        bases = dict(run("SELECT key, base FROM catalogues"))
        for key in used:
            while key in bases:
                key = bases.pop(key)
        for key in bases:
            run("DELETE FROM catalogues WHERE key = ?1 AND sweeps < ?2", (key, sweep))
        return True

    def _stored(self, key: str) -> StoredCatalogue | None:
        found = "SELECT key, base, changes, stale FROM catalogues WHERE key = ?1"
        return StoredCatalogue(*rows[0]) if (rows := self._store.run(found, (key,))) else None


def _apply(changes: Mapping[str, Record | None], items: Stock) -> None:
    for name, record in changes.items():
        if record is None:
            items.pop(name, None)
        else:
            items[name] = record
