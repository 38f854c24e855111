"""What a deployment writes to its tables, and reads from them."""

import contextlib
import errno
import os
import struct
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ivbandit import _core
from ivbandit._saving import sync, sync_name
from ivbandit.deployment import _layout
from ivbandit.deployment._database import Database

_PART_BYTES = 1 << 18  # A policy is written in parts, so that a decision never waits for all of it.
_PAGE_ROWS = 64  # A row can take a megabyte.
_LAST = "max(pruned_through, coalesce((SELECT max(number) FROM decisions), 0))"
_ENTRIES = (
    "SELECT d.number, d.id, d.time, d.version, d.request, d.draw, r.number, r.reward, r.taken, "
    "d.checksum, r.checksum FROM decisions d LEFT JOIN rewards r ON r.decision = d.number"
)


class Entry(NamedTuple):
    """A decision, with its reward if one has come."""

    number: int
    id: str
    time: float
    version: int
    request: str
    draw: bytes
    reward_number: int | None
    reward: float | None
    taken: int | None
    checksum: int | None  # Rows of version 1 have none.
    reward_checksum: int | None

    def is_intact(self) -> bool:
        decision = _checksum(self.id, self.time, self.request, self.draw)
        return self.checksum in (None, decision) and self.reward_checksum in (
            None,
            _checksum(self.number, self.reward, self.taken),
        )


def _checksum(*values: object) -> int:
    """The CRC-32 of the values in turn: text in UTF-8, a number as a double, null as nothing."""
    crc = 0
    for value in values:
        if isinstance(value, int | float):
            value = struct.pack("<d", value + 0.0)  # SQLite drops the sign of a zero.
        data = value.encode() if isinstance(value, str) else value
        crc = zlib.crc32(data, crc) if isinstance(data, bytes) else crc
    return crc


class Published(NamedTuple):
    version: int
    policy: bytes
    learnt_through: int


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
        with contextlib.closing(Database(draft, sync=True)) as database:
            with database.transaction():
                _layout.create(database, reward_window, default_reward, seed)
                Journal(database).publish(Published(1, policy, 0), {})
            database.run("PRAGMA journal_mode = WAL")
        sync(draft)
        os.link(draft, path)
        sync_name(path)
    finally:
        draft.unlink()


class Journal:
    def __init__(self, database: Database) -> None:
        self.database, self._run = database, database.run
        if _layout.version_of(database) == 1:
            self._migrate()
        ((self.reward_window, self.default_reward, seed),) = self._run(
            "SELECT reward_window, default_reward, seed FROM state"
        )
        self.seed: int = seed % 2**64

    def _migrate(self) -> None:
        """The policy is saved again, since in version 1 it held the text of its categories."""
        with self.database.transaction():
            if _layout.version_of(self.database) > 1:  # Another process was first.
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
        """False if another learner has published that version first."""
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

    def add_decision(self, id: str, time: float, version: int, request: str, draw: bytes) -> bool:
        """False if the id is taken, or if that version is no longer the latest."""
        return self.database.changes(
            f"INSERT OR IGNORE INTO decisions SELECT {_LAST} + 1, ?, ?, version, ?, ?, ?, ? "
            "FROM state WHERE version = ?",
            (
                id,
                time,
                request,
                draw,
                _checksum(id, time, request, draw),
                _layout.digest(id),
                version,
            ),
        )

    def add_reward(self, decision: int, time: float, reward: float, taken: int | None) -> bool:
        """False if the decision has one, or has been closed."""
        return self.database.changes(
            "INSERT OR IGNORE INTO rewards SELECT NULL, d.number, ?, ?, ?, ? "
            "FROM state, decisions d WHERE d.number = ? AND d.number > closed_through",
            (time, reward, taken, _checksum(decision, reward, taken), decision),
        )

    def find(self, id: str) -> Entry | None:
        found = self._run(f"{_ENTRIES} WHERE d.digest = ?", (_layout.digest(id),))
        return next(map(Entry._make, found), None)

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
        """The last decision whose window has closed, as have those of all before it."""
        ((closed,),) = self._run("SELECT closed_through FROM state")
        return (
            int(closed)
            if self.reward_window is None
            else self.aged(now, self.reward_window, closed)
        )

    def aged(self, now: float, age: float, after: int = 0) -> int:
        """The last decision that is so old, as all before it are. `after` is known to be one.

        A time in the future comes from a clock that was wrong, and says nothing. Such a decision is
        old once a later one is.
        """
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
        """From now on they take no reward, whatever another process's clock says."""
        self._run(
            "UPDATE state SET closed_through = ? WHERE closed_through < ?", (decision, decision)
        )

    def entries(self, after: int, through: int, *, by_reward: bool = False) -> Iterator[Entry]:
        """By the numbers of the decisions, or of the rewards. No lock is held between pages."""
        key = "r.number" if by_reward else "d.number"
        query = f"{_ENTRIES} WHERE {key} > ? AND {key} <= ? ORDER BY {key} LIMIT {_PAGE_ROWS}"
        while page := list(map(Entry._make, self._run(query, (after, through)))):
            yield from page
            after = page[-1].reward_number or 0 if by_reward else page[-1].number

    def times(self) -> Iterator[float]:
        """Of the decisions, in order."""
        return (entry.time for entry in self.entries(0, self.last_decision()))

    def remove(self, decisions: Sequence[tuple[int, bool]]) -> int:
        """Each comes with whether it had a reward. One that has got its reward since then stays."""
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
        """The decisions and the rewards that are held, and the decisions that still wait."""
        ((decisions, rewards, young, answered),) = self._run(
            "SELECT (SELECT count(*) FROM decisions), (SELECT count(*) FROM rewards), "
            "(SELECT count(*) FROM decisions WHERE number > ?), "
            "(SELECT count(*) FROM rewards WHERE decision > ?)",
            (closed, closed),
        )
        return decisions, rewards, young - answered
