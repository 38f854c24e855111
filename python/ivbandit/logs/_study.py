"""The rows of a fit: which are used, and what is seen of them on the way."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ivbandit import _ahead, _core
from ivbandit.logs import _linear
from ivbandit.logs._batch import Batch, joined
from ivbandit.logs._roles import Roles
from ivbandit.logs._table import Table


class Summary:
    """Weighted means of some columns, and their values while each has no more than two."""

    def __init__(self, names: list[str], weights: str | None) -> None:
        self._weights, self._weight = weights, 0.0
        self._sums = dict.fromkeys(names, 0.0)
        self.pairs: dict[str, set[float]] = {name: set() for name in names}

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

    def mean(self, name: str) -> float:
        return self._sums[name] / self._weight


class Study:
    """It streams the table, unless an option needs every row at once."""

    def __init__(self, table: Table, roles: Roles, flexible: bool) -> None:
        self.table, self.roles, self._flexible = table, roles, flexible
        self.shape = self._plain_shape = _linear.shape_of(table, roles)
        self.dropped = Counter[str]()
        summed = [roles.outcome, *roles.treatment, *roles.instruments[:1]]
        self.summary, self._passed = Summary(summed, roles.weights), False
        self.held: Batch | None = None
        self._prepared: _linear.Rows | None = None
        if roles.absorb or roles.by or flexible:
            batch = joined(list(self.batches()))
            self.held = self._with_company(batch)
            self.dropped["alone in a level of an absorbed effect"] = len(batch) - len(self.held)
            self._prepared, self.shape = _linear.prepared(self.held, roles, self.shape, flexible)

    def batches(self) -> Iterator[Batch]:
        """The rows that are used, as the table has them."""
        if self.held is not None:
            yield self.held
            return
        weightless, used = 0, 0
        for batch in self.table.batches():
            if name := self.roles.weights:
                batch.require(name, batch.columns[name] >= 0, "is a negative weight")
                weightless += int((batch.columns[name] == 0).sum())
                batch = batch.take(batch.columns[name] > 0)
            if len(batch):
                if not self._passed:
                    self.summary.add(batch)
                used += len(batch)
                yield batch
        if not used:
            raise ValueError(f"every weight in column {self.roles.weights!r} is 0")
        self.dropped["with a weight of 0"] = weightless
        self._passed = True

    def passes(self) -> Iterator[_linear.Rows]:
        if self._prepared is not None:
            return iter([self._prepared])
        return _ahead.fetched(_linear.rows_of(batch, self.roles) for batch in self.batches())

    def estimate(self, part: Batch | None = None) -> _linear.Found:
        """Of all the rows, or of a part of those that are held."""
        names = self.roles.outcome, self.table.labels(self.roles.treatment)
        if part is None:
            return _linear.estimate(self.passes, self.shape, *names)
        rows, shape = _linear.prepared(
            self._with_company(part), self.roles, self._plain_shape, self._flexible
        )
        return _linear.estimate(lambda: [rows], shape, *names)

    def _with_company(self, batch: Batch) -> Batch:
        factors = [batch.group(name) for name in self.roles.absorb]
        kept = _core.rows_with_company(factors, len(batch)).astype(bool)
        if not kept.any():
            raise ValueError("every row is alone in a level of an absorbed effect, so none is left")
        return batch if kept.all() else batch.take(kept)
