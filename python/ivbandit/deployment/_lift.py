"""What some of a deployment's decisions earned, and how much more than uniform play would have.

It reads the journal twice, and holds a sample of it and one batch.
"""

import itertools
import math
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ivbandit import _core
from ivbandit._inputs import Floats
from ivbandit.deployment import _events
from ivbandit.deployment._events import Reader
from ivbandit.findings._parts import Estimate, estimate_of
from ivbandit.logs import _weighting
from ivbandit.logs._sample import SAMPLE_ROWS
from ivbandit.policies import Interval, Margin, Uniform, _requests
from ivbandit.policies._event import Event

_SAMPLE_FIELDS = 1 << 19
_BATCH_NUMBERS = 1 << 16  # Rows times arms.


class Lift(NamedTuple):
    earned: Estimate | None
    lift: Estimate | None
    warnings: list[str]
    times: tuple[float, float] = math.nan, math.nan  # Of the first and the last decision used.


def over_uniform(
    reader: Reader, spans: Sequence[Sequence[int]], closed: int, anytime: bool
) -> Lift:
    """Of the decisions whose numbers are in those ranges, each given as (after, through)."""

    def events() -> Iterator[Event]:
        for after, through in spans:
            yield from (each for each in reader.events(after, through, closed) if not each.excluded)

    sample, holdout = _Sample(), reader.journal.holdout
    seen = array("d")  # For each decision: its number, time and reward, what it earned, its group.
    for event in events():
        reward = event.reward if event.settled and event.reward is not None else math.nan
        worth = sum(each.earned() for each in event.places()) if holdout else math.nan
        seen.extend((event.number, event.time, reward, worth, event.is_held_out))
        if not (math.isnan(reward) or holdout):
            sample.add(event)
    numbers, times, rewards, earned, is_held_out = np.reshape(seen, (-1, 5)).T.copy()
    start = int(np.isnan(rewards).argmin()) if len(rewards) else 0  # Earlier ones may be pruned.
    end = start + _core.fairly_answered(rewards[start:])
    if len(used := np.flatnonzero(~np.isnan(rewards[:end]))) < 2:
        return Lift(None, None, [])
    if holdout:
        found = _by_holdout(earned[used], is_held_out[used] > 0, anytime)
    else:
        places = dict(zip(numbers[used].tolist(), itertools.count(), strict=False))
        found = _by_weights(
            (each for each in events() if each.number in places), sample, places, anytime
        )
    if np.ptp(rewards[used]) == 0 and (silent := end - start - len(used)):
        found.warnings.append(
            f"all rewards are alike, and {silent:,} decisions have none. If silence means 0, these "
            "figures are too high and the policy learns nothing; deploy it with a default_reward"
        )
    return found._replace(times=(times[used[0]], times[used[-1]]))


def _by_holdout(earned: Floats, is_held_out: np.ndarray, anytime: bool) -> Lift:
    groups = earned[~is_held_out], earned[is_held_out]
    if min(map(len, groups)) < 2:
        return Lift(None, None, [])
    own, lift = _core.lift_over_holdout(*groups, anytime)
    return Lift(estimate_of(own), estimate_of(lift), [])


class _Sample:
    """Evenly spread rows for the model of rewards, and the range of all rewards."""

    def __init__(self) -> None:
        self.ids = defaultdict[str | int, int](itertools.count().__next__)  # Of arms, and of cells.
        self.rows: list[tuple[dict[str, Any], int, float | None, int]] = []
        self.ends, self._stride, self._held = (math.inf, -math.inf), 1, 0
        self._numbers = itertools.count()

    def add(self, event: Event) -> None:
        rewards, at = event.rewards or [event.reward or 0], next(self._numbers)
        self.ends = min(self.ends[0], *rewards), max(self.ends[1], *rewards)
        for each in event.places() if at % self._stride == 0 else ():
            fields = _requests.fields_of(each.request)
            self.rows.append((fields, self.ids[_names(each)[each.arm]], each.reward, at))
            self._held += sum(len(one) if isinstance(one, list) else 1 for one in fields.values())
        if len(self.rows) > SAMPLE_ROWS or self._held > _SAMPLE_FIELDS:
            self._stride, self._held = 2 * self._stride, self._held // 2
            self.rows = [row for row in self.rows if row[-1] % self._stride == 0]


def _by_weights(
    events: Iterator[Event], sample: _Sample, places: dict[float, int], anytime: bool
) -> Lift:
    """places: from a decision's number to its place among those that the sample was given."""
    contexts, arms, outcomes, keys = zip(*sample.rows, strict=True)
    columns = _weighting.RecordColumns(contexts)
    answered = (each for event in events for each in event.places())
    try:
        model = _core.CrossFittedRewards(
            columns.matrix(contexts), np.array(arms), np.array(outcomes, float), np.array(keys)
        )
        batches = (_weighted(some, columns, sample.ids, places) for some in _batches(answered))
        found = _weighting.valued(model, sample.ends, batches, has_baseline=False, anytime=anytime)
    except ValueError as error:
        return Lift(None, None, [f"no lift can be given: {error}"])
    assert found.lift is not None
    lift = Estimate(0 - found.lift.estimate, 0 - found.lift.high, 0 - found.lift.low)
    return Lift(found.baseline, lift, found.warnings)


def _names(event: Event) -> Sequence[str | int]:
    return range(len(event.chances)) if event.is_drawn else event.names()


def _batches(events: Iterator[Event]) -> Iterator[list[Event]]:
    """Draws from intervals are apart from the others, and so are those that have a unit cost."""
    kinds = itertools.groupby(events, lambda event: (event.is_drawn, "unit_cost" in event.request))
    for _, alike in kinds:
        yield from _events.in_batches(
            alike, lambda event: max(len(event.chances), len(event.text) // 8), _BATCH_NUMBERS
        )


def _weighted(
    events: list[Event],
    columns: _weighting.RecordColumns,
    ids: dict[str | int, int],
    places: dict[float, int],
) -> _weighting.Rows:
    """Offers of fewer arms are filled up with arms that nobody plays."""
    shape = len(events), max(len(event.chances) for event in events)
    arm_ids, chances, target, values, costs = np.full(shape, -1), *np.zeros((4, *shape))
    for i, event in enumerate(events):
        own, request = slice(len(event.chances)), event.request
        arm_ids[i, own] = [ids[name] for name in _names(event)]
        chances[i, own], target[i, own] = event.chances, request.get("available", 1)
        values[i, own], costs[i, own] = request.get("value", 1), request.get("cost", 0)
        if "unit_cost" in request and not event.is_drawn:
            values[i, own] = np.subtract(_requests.doses_of(request), request["unit_cost"])
    if events[0].is_drawn:
        target, values = _over_cells(events)
    arms = np.array([event.arm for event in events])
    numbers = np.array([places[event.number] for event in events])
    has_slates = any("slate" in event.request for event in events)
    return _weighting.Rows(
        columns.matrix([_requests.fields_of(event.request) for event in events]),
        numbers,
        arm_ids,
        arms,
        np.array([event.earned() for event in events]),
        chances[np.arange(len(events)), arms],
        target / target.sum(axis=1, keepdims=True),
        chances=chances,
        values=values,
        costs=costs,
        clusters=numbers if has_slates else None,
        decisions=numbers if has_slates else None,
        places=max(event.request.get("k", 1) for event in events),
    )


def _over_cells(events: list[Event]) -> tuple[Floats, Floats]:
    """Uniform play's probability for each cell of an interval, and a reward's value there."""
    ends = np.array([event.request["interval"] for event in events])
    costs = np.array(
        [event.request["unit_cost"] for event in events if "unit_cost" in event.request]
    )
    target, rounds = Uniform()._probabilities(
        np.empty((len(events), 0)), Interval(*ends.T), value=Margin(costs) if len(costs) else None
    )
    middles = _core.locate_actions(rounds, np.array([event.action for event in events])).middles
    return target, middles - costs[:, None] if len(costs) else np.ones(target.shape)
