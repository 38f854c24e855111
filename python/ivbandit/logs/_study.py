"""The rows of a fit: which are used, and what is seen of them on the way."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from ivbandit import _ahead, _core
from ivbandit.logs import _linear
from ivbandit.logs._batch import Batch, joined
from ivbandit.logs._roles import Roles
from ivbandit.logs._table import Table


class Summary:
    """Weighted means of some columns, and their values while each has no more than two."""

    def __init__(self, roles: Roles) -> None:
        names = [roles.outcome, *roles.treatment, *roles.instruments[:1]]
        self._weights, self._weight, self.weightless = roles.weights, 0.0, 0
        self._sums = dict.fromkeys(names, 0.0)
        self.pairs: dict[str, set[float]] = {name: set() for name in names}
        # The instrument and the treatment of what may be a nudge, and their weighted product.
        lone = len(roles.instruments) == len(roles.treatment) == 1
        self._nudge = [*roles.instruments, *roles.treatment] if lone else []
        self._both = 0.0

    @property
    def is_nudge(self) -> bool:
        """Whether there is one treatment and one instrument, and each is 0 or 1."""
        return bool(self._nudge) and all(self.pairs.get(name) == {0, 1} for name in self._nudge)

    def take_up(self) -> tuple[float, float]:
        """The share who took the treatment without the nudge, and with it."""
        nudged, taking = (self._sums[name] for name in self._nudge)
        return float((taking - self._both) / (self._weight - nudged)), self._both / nudged

    def add(self, batch: Batch) -> None:
        weights = batch.columns[self._weights] if self._weights else None
        self._weight += len(batch) if weights is None else weights.sum()
        for name in self._sums:
            values = batch.columns[name]
            self._sums[name] += float((values if weights is None else weights * values).sum())
            if name in self.pairs:
                ends = {values.min(), values.max()}
                self.pairs[name] |= ends
                if len(self.pairs[name]) > 2 or not np.isin(values, list(ends)).all():
                    del self.pairs[name]
        if self._nudge and self.pairs.keys() >= set(self._nudge):
            both = np.multiply(*(batch.columns[name] for name in self._nudge))
            self._both += float((both if weights is None else weights * both).sum())

    def merge(self, later: "Summary") -> None:
        self._weight += later._weight
        self._both += later._both
        self.weightless += later.weightless
        self._sums = {name: total + later._sums[name] for name, total in self._sums.items()}
        both = {
            name: self.pairs[name] | ends
            for name, ends in later.pairs.items()
            if name in self.pairs
        }
        self.pairs = {name: ends for name, ends in both.items() if len(ends) <= 2}

    def mean(self, name: str) -> float:
        return self._sums[name] / self._weight


class Study:
    """It streams the table, unless an option needs every row at once."""

    def __init__(self, table: Table, roles: Roles, flexible: bool) -> None:
        self.table, self.roles, self.flexible = table, roles, flexible
        self.shape = self._plain_shape = _linear.shape_of(table, roles)
        self.dropped = Counter[str]()
        self.summary, self._passed = Summary(roles), False
        self.held: Batch | None = None
        self._prepared: _linear.Rows | None = None
        if roles.absorb or roles.by or flexible:
            batch = joined([batch for part in self._read(list) for batch in part])
            self.held = self._without_singletons(batch)
            self.dropped["alone in a level of an absorbed effect"] = len(batch) - len(self.held)
            self.summary = Summary(roles)
            self.summary.add(self.held)
            self._prepared, self.shape = _linear.prepared(self.held, roles, self.shape, flexible)

    def whole(self) -> Batch:
        """All the rows that are used."""
        return self.held or joined([batch for part in self._read(list) for batch in part])

    @property
    def is_nudge(self) -> bool:
        """It is known after the first pass."""
        return self.summary.is_nudge and self.shape.instruments == 1

    def estimate(self, part: Batch | None = None) -> _linear.Found:
        """Of all the rows, or of a part of those that are held."""
        rows, shape, roles = self._prepared, self.shape, self.roles
        if part is not None:
            rows, shape = _linear.prepared(
                self._without_singletons(part), roles, self._plain_shape, self.flexible
            )
        go_through = self._streamed if rows is None else _linear.pass_over(rows)
        moments = _linear.first_pass(go_through, shape)
        _linear.require_identified(moments, roles.outcome, self.table.labels(roles.treatment))
        sample = self._streamed_sample() if rows is None else _linear.sample_of(rows)
        is_nudge = part is None and self.is_nudge
        return _linear.second_pass(go_through, shape, moments, sample, is_nudge)

    def _read(self, read: Callable[[Iterator[Batch]], Any]) -> Iterator[Any]:
        """As `Table.read`, for the rows that are used."""
        for result, summary in self.table.read(
            partial(_read_weighted, self.roles, not self._passed, read)
        ):
            if summary:
                self.summary.merge(summary)
            yield result
        if self.summary.weightless == self.table.rows:
            raise ValueError(f"every weight in column {self.roles.weights!r} is 0")
        self.dropped["with a weight of 0"] = self.summary.weightless
        self._passed = True

    def _streamed(self, read: Callable[[Iterable[_linear.Rows]], Any]) -> Iterator[Any]:
        return self._read(partial(_read_rows, self.roles, read))

    def _streamed_sample(self) -> _linear.Rows:
        sample = with_weight(self.roles.weights, self.table.sample(_linear.SAMPLE_ROWS))
        return _linear.rows_of(sample, self.roles)

    def _without_singletons(self, batch: Batch) -> Batch:
        factors = [batch.group(name) for name in self.roles.absorb]
        kept = _core.non_singleton_rows(factors, len(batch)).astype(bool)
        if not kept.any():
            raise ValueError("every row is alone in a level of an absorbed effect, so none is left")
        return batch if kept.all() else batch.take(kept)


def with_weight(name: str | None, batch: Batch) -> Batch:
    if not name:
        return batch
    batch.require(name, batch.columns[name] >= 0, "is a negative weight")
    return batch.take(batch.columns[name] > 0)


def _read_weighted(
    roles: Roles, summarises: bool, read: Callable[[Iterator[Batch]], Any], batches: Iterator[Batch]
) -> tuple[Any, Summary | None]:
    summary = Summary(roles) if summarises else None

    def used() -> Iterator[Batch]:
        for batch in batches:
            kept = with_weight(roles.weights, batch)
            if summary:
                summary.weightless += len(batch) - len(kept)
            if summary and len(kept):
                summary.add(kept)
            if len(kept):
                yield kept

    return read(used()), summary


def _read_rows(
    roles: Roles, read: Callable[[Iterable[_linear.Rows]], Any], batches: Iterator[Batch]
) -> Any:
    return read(_ahead.fetched(_linear.rows_of(batch, roles) for batch in batches))
