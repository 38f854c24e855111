"""Values a candidate by the probabilities that a log recorded, whatever holds that log."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ivbandit import _core
from ivbandit._inputs import Floats, Ints
from ivbandit.findings import _parts
from ivbandit.findings._evaluation import Evaluation

_MOST_RECORD_COLUMNS = 128
_MUCH_UNTRIED = 0.01


class Rows(NamedTuple):
    """n rows with K arms each. From `arms` on, the fields are those of the core's `LoggedRows`."""

    contexts: Floats  # (n, d), for the model of the rewards.
    keys: Ints  # (n): rows with one key fall into one of its folds.
    arm_ids: Ints  # (K) or (n, K): how that model knows the arms.
    arms: Ints
    earned: Floats
    propensities: Floats
    target: Floats
    baseline: Floats | None = None
    chances: Floats | None = None
    values: Floats | None = None
    costs: Floats | None = None
    weights: Floats | None = None
    clusters: Ints | None = None
    decisions: Ints | None = None  # (n), where some rows are places of one slate,
    places: int = 1  # and the most that one has.


class RecordColumns:
    """The commonest fields and categories of some records, as columns for the model of rewards."""

    def __init__(self, records: Iterable[Mapping[str, Any]]) -> None:
        counts = Counter(key for record in records for key, _ in _cells(record))
        common = counts.most_common(_MOST_RECORD_COLUMNS)
        self._places = {key: place for place, (key, _) in enumerate(common)}
        self._blank = [0 if isinstance(part, str) else math.nan for _, part in self._places]

    def matrix(self, records: Sequence[Mapping[str, Any]]) -> Floats:
        rows = np.tile(np.array(self._blank, float), (len(records), 1))
        for row, record in zip(rows, records, strict=True):
            for key, value in _cells(record):
                if value is not None and (at := self._places.get(key)) is not None:
                    row[at] = value
        return rows


def _cells(record: Mapping[str, Any]) -> Iterator[tuple[tuple[str, str | int], float | None]]:
    """A key has the field's name, and a category or the position of a number."""
    for name, field in record.items():
        for j, value in enumerate(field if isinstance(field, list) else [field]):
            yield ((name, value), 1) if isinstance(value, str) else ((name, j), value)


def valued(
    model: _core.CrossFittedRewards,
    reward_range: tuple[float, float],
    batches: Iterable[Rows],
    has_baseline: bool,
    anytime: bool,
) -> Evaluation:
    sums, places, singles, slates = _core.OffPolicy(*reward_range, has_baseline), 0, 0, set[int]()
    most = 1
    for rows in batches:
        most = max(most, rows.places)
        places += len(rows.arms)
        singles += len(rows.arms) if rows.decisions is None else 0
        slates.update(() if rows.decisions is None else rows.decisions.tolist())
        arms = rows.target.shape[1]
        sums.add(rows, model.predict(rows.contexts, rows.keys, rows.arm_ids.ravel(), arms))
    found = sums.value(anytime)

    def estimate_of(part: Any) -> Any:
        """A slate earns the sum over its places. Those of merged logs may share a number."""
        of_row = _parts.estimate_of(part)
        return of_row and _parts.Estimate(
            *(
                min(places / (singles + len(slates)), most) * end
                for end in (of_row.estimate, of_row.low, of_row.high)
            )
        )

    return Evaluation(
        found.rows,
        _of_overlap(found, sums.least(), sums.greatest()),
        ips=estimate_of(found.ips),
        snips=estimate_of(found.snips),
        doubly_robust=estimate_of(found.doubly_robust),
        effective_sample_size=found.effective_sample_size,
        baseline=estimate_of(found.baseline),
        lift=estimate_of(found.lift),
        anytime=anytime,
    )


def _of_overlap(found: "_core._OffPolicyValue", least: float, greatest: float) -> list[str]:
    warnings = []
    if found.weights_are_concentrated:
        warnings.append(
            f"poor overlap: the {found.rows:,} rows count as {found.effective_sample_size:,.0f}, "
            f"and the largest weight is {found.largest_weight:,.0f}"
        )
    if found.mean_weight_is_off:
        warnings.append(
            f"poor overlap: the weights average {found.mean_weight.estimate:.3g}, not 1, so the "
            "log lacks some of the policy's actions, or its probabilities are wrong"
        )
    if (untried := max(found.untried, found.baseline_untried)) > _MUCH_UNTRIED:
        warnings.append(
            f"poor overlap: {untried:.0%} of the actions to be valued had no chance in the log, or "
            f"hardly any. The intervals allow them any mean reward from {least:.4g} to "
            f"{greatest:.4g}; a min_probability would narrow them"
        )
    return warnings
