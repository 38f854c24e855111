"""Reads a journal's entry as the decision that it was."""

import contextlib
import datetime
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ivbandit import _core
from ivbandit.deployment._journal import Entry, Journal
from ivbandit.policies import Decision, IntervalDecision, _requests
from ivbandit.policies._labels import Labels


def decision_of(id: Any, draw: np.ndarray, labels: Labels) -> Decision | IntervalDecision:
    """draw: [arm, density, action and three more numbers, probabilities]."""
    arm, density, action = draw[:3].tolist()
    if density:
        return IntervalDecision(id, action, density)
    chances = draw[_core.DRAW_NUMBERS :]
    return Decision(
        id, int(arm), float(chances[int(arm)]), chances, labels[int(arm)] if labels else None
    )


class Past:
    def __init__(self, entry: Entry, own_labels: Labels) -> None:
        self.entry, self.request = entry, json.loads(entry.request)
        self.draw = np.frombuffer(entry.draw, "<f8").astype(np.float64)
        self.arm, self.is_drawn = int(self.draw[0]), "interval" in self.request
        self.chances = self.draw[_core.DRAW_NUMBERS :]
        self.labels = () if self.is_drawn else _requests.labels_of(own_labels, self.request)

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
        if not (self.is_drawn or 0 <= self.arm < len(self.names())):
            raise ValueError
        datetime.datetime.fromtimestamp(self.entry.time, datetime.UTC)
        return self

    def names(self) -> Sequence[str]:
        arms = 0 if self.is_drawn else len(self.chances)
        return _requests.arm_names(self.labels, _requests.doses_of(self.request), arms)

    def arguments(self) -> dict[str, Any]:
        """Those of `Policy.choose`."""
        parts = {name: self.request.get(name) for name in ("context", "instrument")}
        return parts | _requests.offer_of(self.request)

    def earned(self, reward: float) -> float:
        """The reward as the decision valued it."""
        request = self.request
        value = request["value"][self.arm] if "value" in request else 1
        if "unit_cost" in request:
            price = self.draw[2] if self.is_drawn else _requests.rows_of(request)[self.arm][0]
            value = price - request["unit_cost"]
        return float(value * reward - (request["cost"][self.arm] if "cost" in request else 0))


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
