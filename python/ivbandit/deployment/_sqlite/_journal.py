"""The statements behind each call of a `Journal`."""

import contextlib
import errno
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

from ivbandit import _core
from ivbandit._database import Database
from ivbandit._saving import sync, sync_name
from ivbandit.deployment._journal import (
    Head,
    Published,
    StoredCatalogue,
    checksum_of,
    restored,
    stored,
)
from ivbandit.deployment._sqlite import _layout
from ivbandit.policies._event import Event

_FAULT = "is not a sound deployment: {}"
_PART_BYTES = 1 << 18  # A policy is written in parts, so that a decision never waits for all of it.
_PAGE_ROWS = 64  # A row can take a megabyte.
_LAST = "max(pruned_through, coalesce((SELECT max(number) FROM decisions), 0))"
_EVENTS = (
    "SELECT d.number, d.version, d.id, d.time, d.request, d.draw, d.checksum, r.number, r.reward, "
    "r.taken, r.places, r.checksum "
    "FROM decisions d LEFT JOIN rewards r ON r.decision = d.number"
)
_REWARD_COLUMNS = 5  # They come last.


def opened(path: Path, sync: bool) -> "SQLiteJournal":
    return SQLiteJournal(Database(path, sync, _FAULT))


def create(
    path: Path,
    policy: bytes,
    reward_window: float | None,
    default_reward: float | None,
    seed: int | None,
) -> None:
    """The file appears whole or not at all, and never replaces another."""
    if path.exists() or Path(f"{path}-wal").exists():
        raise FileExistsError(errno.EEXIST, "a deployment never replaces a file", str(path))
    draft = path.with_name(f"{path.name}.{os.urandom(4).hex()}.tmp")
    draft.touch()
    try:
        with contextlib.closing(Database(draft, True, _FAULT)) as database:
            with database.transaction():
                _layout.create(database, reward_window, default_reward, seed)
                SQLiteJournal(database).publish(Published(1, policy, 0), {})
            database.run("PRAGMA journal_mode = WAL")
        sync(draft)
        os.link(draft, path)
        sync_name(path)
    finally:
        draft.unlink()


class SQLiteJournal:
    def __init__(self, database: Database) -> None:
        self.database, self._run = database, database.run
        if not _layout.is_current(database):
            self._migrate()
        ((self.reward_window, self.default_reward, seed),) = self._run(
            "SELECT reward_window, default_reward, seed FROM state"
        )
        self.seed: int = seed % 2**64
        self.location = str(database.path)

    def reopened(self) -> Self:
        return type(self)(self.database.reopened())

    def close(self) -> None:
        self.database.close()

    def transaction(self, *, writes: bool = True) -> contextlib.AbstractContextManager[None]:
        return self.database.transaction(writes=writes)

    def erase_removed(self) -> bool:
        return self.database.erase_deleted()

    def _migrate(self) -> None:
        """The policy is saved again, since in version 1 it held the text of its categories."""
        with self.database.transaction():
            if _layout.is_current(self.database):  # Another process was first.
                return
            _layout.migrate(self.database)
            old = self.published()
            policy = _core.to_bytes(_core.from_bytes(old.policy))
            self.publish(old._replace(version=old.version + 1, policy=policy), {})
        self._run("VACUUM")  # Its free pages may hold what was pruned.

    def published(self) -> Published:
        with self.database.transaction(writes=False):
            ((version, draft, through),) = self._run(
                "SELECT version, draft, learnt_through FROM state"
            )
            parts = self._run(
                "SELECT bytes FROM parts WHERE version = ? AND draft = ? ORDER BY part",
                (version, draft),
            )
        return Published(version, b"".join(part for (part,) in parts), through)

    def publish(self, new: Published, counts: dict[str, int]) -> bool:
        draft = os.urandom(8).hex()
        for part, start in enumerate(range(0, len(new.policy), _PART_BYTES)):
            self._run(
                "INSERT INTO parts VALUES (?, ?, ?, ?)",
                (new.version, draft, part, new.policy[start : start + _PART_BYTES]),
            )
        with self.database.transaction():
            won = self.database.changes(
                "UPDATE state SET version = ?, draft = ?, learnt_through = ? WHERE version = ?",
                (new.version, draft, new.learnt_through, new.version - 1),
            )
            for name, count in counts.items() if won else ():
                self.count(name, count)
        while self.database.changes(
            "DELETE FROM parts WHERE rowid IN (SELECT p.rowid FROM parts p, state s "
            "WHERE p.version <= s.version AND p.draft != s.draft LIMIT 1)"
        ):
            pass
        return won

    def head(self) -> Head:
        return Head(*self._run(f"SELECT version, stored, {_LAST} - learnt_through FROM state")[0])

    def catalogue(self, key: str) -> StoredCatalogue | None:
        rows = self._run("SELECT key, base, changes, stale FROM catalogues WHERE key = ?", (key,))
        return StoredCatalogue(*rows[0]) if rows else None

    def add_catalogue(self, new: StoredCatalogue) -> bool:
        return self.database.changes(
            "INSERT OR IGNORE INTO catalogues (key, base, changes, stale) VALUES (?, ?, ?, ?)", new
        )

    def store_items(self, key: str) -> None:
        self._run("UPDATE state SET stored = ?", (key,))

    def remove_unused_catalogues(self) -> None:
        """The long search holds no lock. What has come since is looked at while writers wait."""
        offers = "SELECT DISTINCT catalogue FROM decisions WHERE number > ?"
        last = self.last_decision()
        used = {key for (key,) in self._run(offers, (0,))}
        with self.database.transaction():
            used |= {self.head().stored, *(key for (key,) in self._run(offers, (last,)))}
            bases = dict(self._run("SELECT key, base FROM catalogues"))
            for key in used:
                while key in bases:
                    key = bases.pop(key)
            for key in bases:
                self._run("DELETE FROM catalogues WHERE key = ?", (key,))

    def add_decision(self, event: Event, stored_items: str | None) -> bool:
        return self.database.changes(
            f"INSERT OR IGNORE INTO decisions SELECT {_LAST} + 1, "
            "?1, ?2, version, ?3, ?4, ?5, ?6, ?7 FROM state WHERE version = ?8 AND stored IS ?9 "
            "AND (?7 IS NULL OR EXISTS (SELECT 1 FROM catalogues WHERE key = ?7))",
            (
                *stored(event),
                _layout.digest(event.id),
                event.request.get("catalogue"),
                event.version,
                stored_items,
            ),
        )

    def add_reward(self, event: Event, time: float) -> bool:
        decision, reward, taken = event.number, event.reward, event.taken
        places = json.dumps(event.rewards) if event.rewards else None
        return self.database.changes(
            "INSERT OR IGNORE INTO rewards SELECT NULL, d.number, ?, ?, ?, ?, ? "
            "FROM state, decisions d WHERE d.number = ? AND d.number > closed_through",
            (time, reward, taken, checksum_of(decision, reward, taken, places), places, decision),
        )

    def find(self, id: str) -> Event | None:
        return next(self._events("d.digest = ?", _layout.digest(id)), None)

    def _events(self, condition: str, *values: object) -> Iterator[Event]:
        for row in self._run(f"{_EVENTS} WHERE {condition}", values):
            yield restored(row[:-_REWARD_COLUMNS], row[-_REWARD_COLUMNS:])

    def count(self, name: str, more: int = 1) -> None:
        self._run(
            "INSERT INTO counts VALUES (?, ?) "
            "ON CONFLICT (name) DO UPDATE SET count = count + excluded.count",
            (name, more),
        )

    def mark_damaged(self, decision: int) -> None:
        self._run("INSERT OR IGNORE INTO damaged VALUES (?)", (decision,))

    def counts(self) -> dict[str, int]:
        damaged = "SELECT 'damaged', count(*) FROM damaged"
        return dict(self._run(f"SELECT name, count FROM counts UNION ALL {damaged}"))

    def last_decision(self) -> int:
        return int(self._run(f"SELECT {_LAST} FROM state")[0][0])

    def last_reward(self) -> int:
        return int(self._run("SELECT coalesce(max(number), 0) FROM rewards")[0][0])

    def closed_at(self, now: float) -> int:
        ((closed,),) = self._run("SELECT closed_through FROM state")
        return (
            int(closed)
            if self.reward_window is None
            else self.aged(now, self.reward_window, closed)
        )

    def aged(self, now: float, age: float, after: int = 0) -> int:
        """`after` is known to be so old."""
        young = (
            "SELECT number FROM decisions WHERE number > ?1 AND time > ?2 AND time <= ?3 "
            "ORDER BY number LIMIT 1"
        )
        old = self._run(
            "SELECT number FROM decisions WHERE number > ?1 AND time <= ?2 "
            f"AND number < coalesce(({young}), 1e19) ORDER BY number DESC LIMIT 1",
            (after, now - age, now),
        )
        return int(old[0][0]) if old else after

    def close_through(self, decision: int) -> None:
        self._run(
            "UPDATE state SET closed_through = ? WHERE closed_through < ?", (decision, decision)
        )

    def events(self, after: int, through: int, *, by_reward: bool = False) -> Iterator[Event]:
        key = "r.number" if by_reward else "d.number"
        page = f"{key} > ? AND {key} <= ? ORDER BY {key} LIMIT {_PAGE_ROWS}"
        start = None
        while start != after:
            start = after
            for event in self._events(page, start, through):
                after = event.reward_number or 0 if by_reward else event.number
                yield event

    def remove(self, decisions: Sequence[tuple[int, bool]]) -> int:
        removed = 0
        with self.database.transaction():
            for number, rewarded in decisions:
                if rewarded:
                    gone = self.database.changes(
                        "DELETE FROM rewards WHERE decision = ?", (number,)
                    )
                    self.count("pruned_rewards", gone)
                removed += self.database.changes(
                    "DELETE FROM decisions WHERE number = ?1 "
                    "AND NOT EXISTS (SELECT 1 FROM rewards WHERE decision = ?1)",
                    (number,),
                )
            self.count("pruned", removed)
            # No number is given out twice.
            self._run(
                "UPDATE state SET pruned_through = max(pruned_through, ?)", (decisions[-1][0],)
            )
        return removed

    def volumes(self, closed: int) -> tuple[int, int, int]:
        ((decisions, rewards, young, answered),) = self._run(
            "SELECT (SELECT count(*) FROM decisions), (SELECT count(*) FROM rewards), "
            "(SELECT count(*) FROM decisions WHERE number > ?), "
            "(SELECT count(*) FROM rewards WHERE decision > ?)",
            (closed, closed),
        )
        return decisions, rewards, young - answered
