"""What a deployment's latest decisions earned, and how much more than uniform play would have.

It reads the journal twice, and holds a sample of it and one batch.
"""

import itertools
import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ivbandit import _core
from ivbandit._inputs import Floats
from ivbandit.deployment import _events
from ivbandit.deployment._journal import Journal
from ivbandit.findings._parts import Estimate
from ivbandit.logs import _weighting
from ivbandit.logs._sample import SAMPLE_ROWS
from ivbandit.policies import Interval, Margin, Uniform, _requests
from ivbandit.policies._event import Event
from ivbandit.policies._labels import Labels

_LATEST_ROWS = 100_000
_LATEST_NUMBERS = 1 << 27  # Of their draws, which bounds the time where offers are very large.
_SAMPLE_FIELDS = 1 << 19
_BATCH_NUMBERS = 1 << 16  # Rows times arms.


def over_uniform(
    journal: Journal, labels: Labels
) -> tuple[Estimate | None, Estimate | None, list[str]]:
    """What was earned, its lift, and warnings."""
    closed = journal.closed_at(time.time())
    last = journal.last_decision() if journal.default_reward is None else closed
    width = max((len(event.draw) for event in journal.events(last - 1, last)), default=0)
    first = max(last - min(_LATEST_ROWS, _LATEST_NUMBERS // max(width, 1)), 0)

    def events(through: int) -> Iterator[Event]:
        return _events.sound(journal, labels, journal.events(first, through), closed)

    ids = defaultdict[str | int, int](itertools.count().__next__)  # Of arms, and of cells.
    rewards, sample, stride, held = np.full(last - first, np.nan), [], 1, 0
    ends = math.inf, -math.inf
    for event in events(last):
        if event.reward is None or not event.settled:
            continue
        number, earned = event.number, event.rewards or [event.reward]
        rewards[number - first - 1] = event.reward
        ends = min(ends[0], *earned), max(ends[1], *earned)
        for each in event.places() if number % stride == 0 else ():
            fields = _requests.fields_of(each.request)
            sample.append((fields, ids[_names(each)[each.arm]], each.reward, number))
            held += sum(len(field) if isinstance(field, list) else 1 for field in fields.values())
        if len(sample) > SAMPLE_ROWS or held > _SAMPLE_FIELDS:
            stride *= 2
            sample = [each for each in sample if each[-1] % stride == 0]
            held //= 2
    start = int(np.isnan(rewards).argmin()) if len(rewards) else 0  # Earlier ones may be pruned.
    used = rewards[: start + _core.fairly_answered(rewards[start:])]
    if np.count_nonzero(~np.isnan(used)) < 2 or not sample:
        return None, None, []
    contexts, arms, outcomes, keys = zip(*sample, strict=True)
    columns = _weighting.RecordColumns(contexts)
    looked_at = events(first + len(used))
    answered = (
        each
        for event in looked_at
        if not math.isnan(used[event.number - first - 1])
        for each in event.places()
    )
    try:
        model = _core.CrossFittedRewards(
            columns.matrix(contexts), np.array(arms), np.array(outcomes, float), np.array(keys)
        )
        batches = (_weighted(some, columns, ids) for some in _batches(answered))
        found = _weighting.valued(model, ends, batches, has_baseline=False, anytime=True)
    except ValueError as error:
        return None, None, [f"no lift can be given: {error}"]
    assert found.lift is not None
    lift = Estimate(0 - found.lift.estimate, 0 - found.lift.high, 0 - found.lift.low)
    if np.nanmin(used) == np.nanmax(used) and (silent := np.isnan(used[start:]).sum()):
        found.warnings.append(
            f"all rewards are alike, and {silent:,} decisions have none. If silence means 0, these "
            "figures are too high and the policy learns nothing; deploy it with a default_reward"
        )
    return found.baseline, lift, found.warnings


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
    events: list[Event], columns: _weighting.RecordColumns, ids: dict[str | int, int]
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
    numbers = np.array([event.number for event in events])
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
        clusters=numbers % _LATEST_ROWS if has_slates else None,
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
