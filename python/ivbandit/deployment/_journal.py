"""What a deployment asks of the place that keeps its decisions, its rewards and its policy."""

import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol, Self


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
        decision = checksum_of(self.id, self.time, self.request, self.draw)
        return self.checksum in (None, decision) and self.reward_checksum in (
            None,
            checksum_of(self.number, self.reward, self.taken),
        )


def checksum_of(*values: object) -> int:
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


class Journal(Protocol):
    """Any threads may share one, and any processes may each have their own.

    Decisions have rising numbers, and so have rewards. A failure of the storage is an OSError.
    """

    location: str  # For messages, and for the permissions of what is exported.
    reward_window: float | None
    default_reward: float | None
    seed: int

    def reopened(self) -> Self:
        """The same journal by another connection, whose work does not hold up this one's."""

    def close(self) -> None:
        """The next call connects again."""

    def transaction(self, *, writes: bool = True) -> AbstractContextManager[None]:
        """The calls within it see one state, and count together or not at all. It may be nested."""

    def published(self) -> Published: ...

    def publish(self, new: Published, counts: dict[str, int]) -> bool:
        """The counts are added with it. False if another learner has published that version."""

    def add_decision(self, id: str, time: float, version: int, request: str, draw: bytes) -> bool:
        """False if the id is taken, or if that version is no longer the latest."""

    def add_reward(self, decision: int, time: float, reward: float, taken: int | None) -> bool:
        """False if the decision has one, or has been closed."""

    def find(self, id: str) -> Entry | None: ...

    def entries(self, after: int, through: int, *, by_reward: bool = False) -> Iterator[Entry]:
        """By the numbers of the decisions, or of the rewards. No writer waits for the reader."""

    def last_decision(self) -> int:
        """No decision with this number or a lower one is still to be written."""

    def last_reward(self) -> int:
        """Likewise."""

    def aged(self, now: float, age: float) -> int:
        """The last decision that is so old, as all before it are.

        A time in the future comes from a clock that was wrong, and says nothing. Such a decision is
        old once a later one is.
        """

    def closed_at(self, now: float) -> int:
        """The last decision whose window has closed, as have those of all before it."""

    def close_through(self, decision: int) -> None:
        """From now on they take no reward, whatever another process's clock says."""

    def count(self, name: str, more: int = 1) -> None: ...

    def mark_damaged(self, decision: int) -> None:
        """It counts once as "damaged", however often it is found."""

    def counts(self) -> dict[str, int]: ...

    def volumes(self, closed: int) -> tuple[int, int, int]:
        """The decisions and the rewards that are held, and the decisions that still wait."""

    def remove(self, decisions: Sequence[tuple[int, bool]]) -> int:
        """Each comes with whether it had a reward. One that has got its reward since then stays."""

    def erase_removed(self) -> bool:
        """Leaves no copy of what was removed. False if a reader prevents that for now."""
