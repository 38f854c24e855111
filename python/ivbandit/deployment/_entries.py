"""Reads a journal's entry as the decision that it was."""

import contextlib
import datetime
import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ivbandit.deployment._journal import Entry, Journal
from ivbandit.policies._labels import Labels
from ivbandit.policies._played import Played


class Past(Played):
    def __init__(self, entry: Entry, own_labels: Labels) -> None:
        draw = np.frombuffer(entry.draw, "<f8").astype(np.float64)
        super().__init__(json.loads(entry.request), draw, own_labels)
        self.entry = entry

    @classmethod
    def of(cls, journal: Journal, entry: Entry, own_labels: Labels) -> "Past | None":
        """None for an entry that is damaged, which the journal is told of."""
        with contextlib.suppress(ValueError, TypeError, LookupError, AttributeError, OverflowError):
            if entry.is_intact():
                past = cls(entry, own_labels)
                return past if entry.checksum is not None else past._tried()
        journal.mark_damaged(entry.number)
        return None

    def _tried(self) -> "Past":
        """Without a checksum, an entry counts as sound if all of it can be read."""
        self.arguments()
        self.earned(self.entry.reward or 0)
        has_arm = 0 <= self.arm < len(self.names())
        if not (self.is_drawn if "interval" in self.request else has_arm):
            raise ValueError
        datetime.datetime.fromtimestamp(self.entry.time, datetime.UTC)
        return self


class Row(NamedTuple):
    past: Past
    reward: float | None  # The default reward, if the window has closed without one.
    settled: bool


def rows(journal: Journal, labels: Labels, closed: int, entries: Iterable[Entry]) -> Iterator[Row]:
    """Those that are sound. The windows have closed through the decision of that number."""
    default = journal.default_reward
    for entry in entries:
        if past := Past.of(journal, entry, labels):
            is_closed = entry.number <= closed
            reward = default if entry.reward is None and is_closed else entry.reward
            yield Row(past, reward, is_closed or (default is None and reward is not None))
