"""What a deployment asks of the place that keeps its decisions, its rewards and its policy."""

import contextlib
import datetime
import json
import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from ivbandit.deployment import _draws
from ivbandit.policies._event import Event


def stored(event: Event) -> tuple[str, float, str, bytes, int]:
    """What any journal keeps of a decision: its id, time, request, draw and checksum."""
    request = event.request
    if "short" in request:
        draw = _draws.shortened(event.draw, request.get("k", 0), request.get("available"))
    else:
        draw = event.draw.astype("<f8").tobytes()
    values = event.id, event.time, event.text, draw
    return *values, checksum_of(*values)


def restored(decision: Sequence[Any], reward: Sequence[Any]) -> Event:
    """From values that may be damaged, and so be of any type.

    decision: its number and its version, and then what `stored` gave.
    reward: its number, the reward, the arm taken, a slate's rewards as JSON and their checksum, or
        None for each.
    """
    number, version, id, time, text, draw, checksum = decision
    reward_number, amount, taken, amounts, reward_checksum = reward
    event = Event(
        id, {}, text, np.empty(0), (), amount, taken, time, version, number, reward_number
    )
    decision_holds = checksum in (None, checksum_of(id, time, text, draw))
    reward_holds = reward_checksum is None or reward_checksum == checksum_of(
        number, amount, taken, amounts
    )
    with contextlib.suppress(ValueError, TypeError, LookupError, AttributeError, OverflowError):
        if decision_holds and reward_holds:
            event.request = request = json.loads(text)
            event.rewards = amounts and json.loads(amounts)
            if arms := request.get("short"):
                event.draw = _draws.lengthened(
                    draw, request.get("k", 0), arms, request.get("available")
                )
            else:
                event.draw = np.frombuffer(draw, "<f8").astype(float)
            if checksum is not None or _can_be_read(event):  # Rows of version 1 have none.
                return event
    event.damaged = True
    return event


def _can_be_read(event: Event) -> bool:
    event.arguments()
    event.earned()
    datetime.datetime.fromtimestamp(event.time, datetime.UTC)
    return event.is_drawn if "interval" in event.request else 0 <= event.arm < len(event.names())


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


class Head(NamedTuple):
    """What a decision is made from."""

    version: int
    stored: str | None  # The key of the stored items' catalogue.
    unlearnt: int  # About so many decisions.


class StoredCatalogue(NamedTuple):
    key: str
    base: str | None
    changes: str  # As JSON.
    stale: int  # The changes since the last catalogue that had all of its items.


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

    def head(self) -> Head: ...

    def catalogue(self, key: str) -> StoredCatalogue | None: ...

    def add_catalogue(self, new: StoredCatalogue) -> bool:
        """False if it is there already."""

    def store_items(self, key: str) -> None: ...

    def remove_unused_catalogues(self) -> None: ...

    def add_decision(self, event: Event, stored_items: str | None) -> bool:
        """False if the id is taken, the head has moved on, or the request's catalogue is absent."""

    def add_reward(self, event: Event, time: float) -> bool:
        """False if the journal has one for that decision, or has closed it."""

    def find(self, id: str) -> Event | None: ...

    def events(self, after: int, through: int, *, by_reward: bool = False) -> Iterator[Event]:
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
