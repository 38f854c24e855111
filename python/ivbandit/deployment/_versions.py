"""The policies that a deployment has published, and which of them it serves."""

import itertools
import os
from collections.abc import Sequence
from typing import NamedTuple

from ivbandit.deployment._stores._store import Store, lock_state

MOST_KEPT = 24
_LATEST_KEPT = 6
_PART_BYTES = 1 << 18  # A policy is written in parts, so that a decision never waits for all of it.


class Version(NamedTuple):
    number: int
    time: float
    policy: str  # The key of its parts.
    learnt: int
    refused: int
    through: int  # How far the journal has been learnt.
    origin: str | None  # The key of the policy that learning began with, if that is known.
    stretches: str  # As JSON, the times that are left out.
    forgets: int  # The calls of `forget` that there had been when learning began.

    @property
    def recipe(self) -> tuple[str | None, str, int]:
        """Versions that share it are stages of one pass over the journal."""
        return self.origin, self.stretches, self.forgets


class Versions:
    def __init__(self, store: Store) -> None:
        self._store, self._run = store, store.run

    def all(self) -> list[Version]:
        return [Version(*row) for row in self._run("SELECT * FROM versions ORDER BY version")]

    def latest(self) -> Version:
        return self._one("latest")

    def served(self) -> Version:
        return self._one("served")

    def _one(self, which: str) -> Version:
        return Version(*self._run(f"SELECT v.* FROM state JOIN versions v ON version = {which}")[0])

    def is_pinned(self) -> bool:
        return bool(self._run("SELECT pinned FROM state")[0][0])

    def forgets(self) -> int:
        return int(self._run("SELECT forgets FROM state")[0][0])

    def note_forgetting(self) -> None:
        self._run("UPDATE state SET forgets = forgets + 1")

    def read(self, policy: str) -> bytes:
        """Within the transaction that found its key."""
        part = "SELECT bytes FROM parts WHERE policy = ?1 AND part = ?2"
        found = (self._run(part, (policy, number)) for number in itertools.count())
        return b"".join(rows[0][0] for rows in itertools.takewhile(bool, found))

    def begin(self, policy: bytes) -> None:
        key = self._write(policy, 1)
        self._add(Version(1, 0, key, 0, 0, 0, key, "[]", 0))

    def inherit(self, number: int, policy: bytes, learnt: int, refused: int, through: int) -> None:
        """Begins with a policy that has learnt from the journal, and whose origin is lost."""
        key = self._write(policy, number)
        self._add(Version(number, 0, key, learnt, refused, through, None, "[]", 0))

    def replace(self, version: Version, policy: bytes) -> None:
        key = self._write(policy, version.number)
        self._run("UPDATE versions SET policy = ?1 WHERE version = ?2", (key, version.number))

    def advance(self, version: Version) -> None:
        """Past a part of the journal that held nothing to learn."""
        self._run(
            "UPDATE versions SET through = ?1 WHERE version = ?2 AND through < ?1",
            (version.through, version.number),
        )

    def publish(self, successor: Version, policy: bytes) -> bool:
        """False if another version has taken its number."""
        key = self._write(policy, successor.number)
        with self._store.transaction():
            if won := self._locked_latest().number == successor.number - 1:
                self._add(successor._replace(policy=key))
        self._tidy()
        return won

    def publish_rebuilt(
        self, replaced: Version, new: Version, policy: bytes, origin: bytes | None
    ) -> int:
        """It is served at once. Returns how many versions went for what they may remember."""
        with self._store.transaction():
            if (latest := self._locked_latest()).recipe != replaced.recipe:
                raise OSError(f"{self._store.location}: another rebuild came first; try again")
            number = latest.number + 1
            new = new._replace(number=number, policy=self._write(policy, number))
            self._add(new._replace(origin=self._write(origin, number)) if origin else new)
            self.resume()
            gone = self._store.changes("DELETE FROM versions WHERE forgets < ?1", (new.forgets,))
        self._tidy()
        return gone

    def pin(self, number: int) -> None:
        with self._store.transaction():
            lock_state(self._store)
            if number not in (kept := [version.number for version in self.all()]):
                listed = ", ".join(map(str, kept))
                raise ValueError(f"version {number} is not kept; those that are kept are {listed}")
            self._run("UPDATE state SET served = ?1, oldest = ?1, pinned = 1", (number,))

    def resume(self) -> None:
        self._run("UPDATE state SET served = latest, oldest = latest, pinned = 0")

    def _locked_latest(self) -> Version:
        lock_state(self._store)
        return self.latest()

    def _write(self, policy: bytes, version: int) -> str:
        key = os.urandom(8).hex()
        for part, start in enumerate(range(0, len(policy), _PART_BYTES)):
            row = key, part, version, policy[start : start + _PART_BYTES]
            self._run("INSERT INTO parts VALUES (?1, ?2, ?3, ?4)", row)
        return key

    def _add(self, version: Version) -> None:
        """It is dated now."""
        row = version.number, *version[2:]
        self._run("INSERT INTO versions VALUES (?1, clock(), ?2, ?3, ?4, ?5, ?6, ?7, ?8)", row)
        self._run(
            "UPDATE state SET latest = ?1, served = CASE pinned WHEN 0 THEN ?1 ELSE served END",
            (version.number,),
        )
        if len(kept := self.all()) > MOST_KEPT:
            spare = _least_missed(kept, self.served())
            self._run("DELETE FROM versions WHERE version = ?1", (spare.number,))

    def _tidy(self) -> None:
        """Parts for a later version than the latest belong to a learner that is still writing."""
        while self._store.changes(
            "DELETE FROM parts WHERE (policy, part) IN (SELECT policy, part FROM parts p, state "
            "WHERE version <= latest AND NOT EXISTS "
            "(SELECT 1 FROM versions v WHERE p.policy IN (v.policy, v.origin)) LIMIT 1)"
        ):
            pass


def _least_missed(kept: Sequence[Version], served: Version) -> Version:
    """The one that leaves the shortest gap for its age, so that gaps grow in proportion to age."""
    now = kept[-1].time

    def gap(at: int) -> float:
        before, after = kept[at - 1].time, kept[at + 1].time
        return (after - before) / (now - before) if now > before else 0

    return kept[
        min((at for at in range(1, len(kept) - _LATEST_KEPT) if kept[at] != served), key=gap)
    ]
