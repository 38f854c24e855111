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
from ivbandit.deployment import _entries
from ivbandit.deployment._entries import Past, Row
from ivbandit.deployment._journal import Journal
from ivbandit.findings._parts import Estimate
from ivbandit.logs import _weighting
from ivbandit.logs._sample import SAMPLE_ROWS
from ivbandit.policies import Interval, Margin, Uniform, _requests
from ivbandit.policies._labels import Labels

_LATEST_ROWS = 100_000
_SAMPLE_FIELDS = 1 << 19
_BATCH_NUMBERS = 1 << 16  # Rows times arms.


def over_uniform(
    journal: Journal, labels: Labels
) -> tuple[Estimate | None, Estimate | None, list[str]]:
    """What was earned, its lift, and warnings."""
    closed = journal.closed_at(time.time())
    last = journal.last_decision() if journal.default_reward is None else closed
    first = max(last - _LATEST_ROWS, 0)

    def rows(through: int) -> Iterator[Row]:
        return _entries.rows(journal, labels, closed, journal.entries(first, through))

    ids = defaultdict[str | int, int](itertools.count().__next__)  # Of arms, and of cells.
    rewards, sample, stride, held = np.full(last - first, np.nan), [], 1, 0
    for past, reward, settled in rows(last):
        if reward is None or not settled:
            continue
        number, fields = past.entry.number, _requests.fields_of(past.request)
        rewards[number - first - 1] = reward
        if number % stride == 0:
            sample.append((fields, ids[_names(past)[past.arm]], reward, number))
            held += len(fields)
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
    answered = (
        row
        for row in rows(first + len(used))
        if not math.isnan(used[row.past.entry.number - first - 1])
    )
    try:
        model = _core.CrossFittedRewards(
            columns.matrix(contexts), np.array(arms), np.array(outcomes, float), np.array(keys)
        )
        batches = (_weighted(some, columns, ids) for some in _batches(answered))
        ends = np.nanmin(used), np.nanmax(used)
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


def _names(past: Past) -> Sequence[str | int]:
    return range(len(past.chances)) if past.is_drawn else past.names()


def _batches(rows: Iterator[Row]) -> Iterator[list[Row]]:
    """Rows from intervals are apart from the others, and so are those that have a unit cost."""
    for _, alike in itertools.groupby(
        rows, lambda row: row.past.is_drawn + ("unit_cost" in row.past.request) * 2
    ):
        some: list[Row] = []
        widest = 0
        for row in alike:
            some.append(row)
            widest = max(widest, len(row.past.chances), len(row.past.entry.request) // 8)
            if len(some) * widest > _BATCH_NUMBERS:
                yield some
                some, widest = [], 0
        if some:
            yield some


def _weighted(
    rows: list[Row], columns: _weighting.RecordColumns, ids: dict[str | int, int]
) -> _weighting.Rows:
    """Offers of fewer arms are filled up with arms that nobody plays."""
    pasts = [row.past for row in rows]
    shape = len(rows), max(len(past.chances) for past in pasts)
    arm_ids, chances, target, values, costs = np.full(shape, -1), *np.zeros((4, *shape))
    for i, past in enumerate(pasts):
        own, request = slice(len(past.chances)), past.request
        arm_ids[i, own] = [ids[name] for name in _names(past)]
        chances[i, own], target[i, own] = past.chances, request.get("available", 1)
        values[i, own], costs[i, own] = request.get("value", 1), request.get("cost", 0)
        if "unit_cost" in request and not past.is_drawn:
            values[i, own] = np.subtract(_requests.doses_of(request), request["unit_cost"])
    if pasts[0].is_drawn:
        target, values = _over_cells(pasts)
    arms = np.array([past.arm for past in pasts])
    return _weighting.Rows(
        columns.matrix([_requests.fields_of(past.request) for past in pasts]),
        np.array([past.entry.number for past in pasts]),
        arm_ids,
        arms,
        np.array([past.earned(reward or 0) for past, reward, _ in rows]),
        chances[np.arange(len(rows)), arms],
        target / target.sum(axis=1, keepdims=True),
        chances=chances,
        values=values,
        costs=costs,
    )


def _over_cells(pasts: list[Past]) -> tuple[Floats, Floats]:
    """Uniform play's probability for each cell of an interval, and a reward's value there."""
    ends = np.array([past.request["interval"] for past in pasts])
    costs = np.array([past.request["unit_cost"] for past in pasts if "unit_cost" in past.request])
    target, _, rounds = Uniform()._probabilities(
        np.empty((len(pasts), 0)), Interval(*ends.T), value=Margin(costs) if len(costs) else None
    )
    middles = _core.locate_actions(rounds, np.array([past.action for past in pasts])).middles
    return target, middles - costs[:, None] if len(costs) else np.ones(target.shape)
