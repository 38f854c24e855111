"""The columns by which a kernel fit reads the controls of a log.

A kernel fit shrinks the effect of a category that has few rows, and what is left of that effect
biases the fit if the instruments differ between categories too. Such a control is read by its
categories' means of the instruments and the treatments instead (Mundlak's device). What those leave
of an instrument is unrelated to anything that is constant within a category.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ivbandit._inputs import Floats
from ivbandit.logs._batch import Batch
from ivbandit.logs._roles import Roles
from ivbandit.logs._table import Table

_MOST_INDICATORS = 32  # The cost of a fit grows as the square of their number.
_LEAST_ROWS_AN_INDICATOR = 200  # With fewer on average, the shrinkage shows in a price's interval.


@dataclass(frozen=True)
class Controls:
    names: list[str]
    means: dict[str, Floats] = field(default_factory=dict)  # Each is (categories, columns).

    @classmethod
    def of(cls, table: Table, roles: Roles) -> "Controls":
        table.sample()  # It counts the rows.
        names, weights = roles.controls, roles.weights
        averaged = list(dict.fromkeys([*roles.treatment, *roles.instruments]))
        most = min(_MOST_INDICATORS, table.rows // _LEAST_ROWS_AN_INDICATOR)
        most = max(most, len(table.labels(averaged)) + 1)  # So many means tell as many apart.
        many = [name for name in names if len(table.categories.get(name, ())) > most]
        if not many:
            return cls(list(names))
        parts = list(table.read(partial(_totals, many, averaged, weights)))
        totals = {name: np.sum([part[name] for part in parts], axis=0) for name in many}
        return cls(list(names), {name: _means(total) for name, total in totals.items()})

    def beside(self, batch: Batch, others: Sequence[str] = ()) -> Floats:
        """The controls' columns, and then those of `others`."""
        plain = batch.matrix([*(name for name in self.names if name not in self.means), *others])
        means = [each[batch.codes(name)] for name, each in self.means.items()]
        return np.hstack([*means, plain]) if means else plain


def _totals(
    names: list[str], averaged: list[str], weights: str | None, batches: Iterator[Batch]
) -> dict[str, Any]:
    """For each name, (categories, 1 + columns): the weight, and then the weighted sums."""
    totals: dict[str, Any] = dict.fromkeys(names, 0)
    for batch in batches:
        terms = np.c_[np.ones(len(batch)), batch.matrix(averaged, drop_first=True)]
        if weights:
            terms *= batch.columns[weights][:, None]
        for name in names:
            codes, size = batch.codes(name), len(batch.categories[name])
            totals[name] += np.column_stack([np.bincount(codes, each, size) for each in terms.T])
    return totals


def _means(totals: Floats) -> Floats:
    """A category with no weight gets the means of all rows."""
    known = np.where(totals[:, :1] > 0, totals, totals.sum(axis=0))
    return np.asarray(known[:, 1:] / known[:, :1])
