"""Complete rows of a log, as numbers."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ivbandit import _core
from ivbandit._inputs import Floats, Ints
from ivbandit.tables import _labels, _numbers

_SINGLE_PRECISION = 1e-6
# Where a batch holds each row's count, to which titles and blank lines add nothing.
PLACE = "\0place"


def by_label(codes: Ints, labels: Sequence[str]) -> list[int]:
    """Text comes in the order of its letters, and then whole numbers in that of their sizes."""
    return sorted(
        codes.tolist(), key=lambda code: (len(labels[code]) * labels[code].isdigit(), labels[code])
    )


def group_key(name: str) -> str:
    """Where a batch holds a column that is read as groups. It may hold it as numbers too."""
    return f"\0group {name}"


def text_key(name: str) -> str:
    return f"\0text {name}"


def _pooled(rows: int, columns: int) -> Floats:
    """Arrow's pool reuses the last batch's pages, even where the C library returns them at once."""
    return np.ndarray((rows, columns), np.float64, pa.allocate_buffer(8 * rows * columns))


class Population(NamedTuple):
    """How some rows stand for many, as the core's struct of that name has it."""

    weights: Floats | None
    clusters: list[Ints]


@dataclass(frozen=True)
class Batch:
    """Complete rows. A category is its number among the sorted categories of its column."""

    columns: dict[str, Floats]
    rows: Ints  # As a person would number them in the file.
    categories: dict[str, list[str]]

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, picks: Any) -> "Batch":
        columns = {name: values[picks] for name, values in self.columns.items()}
        return Batch(columns, self.rows[picks], self.categories)

    def column(self, name: str) -> Floats:
        """As the core takes it."""
        return np.ascontiguousarray(self.columns[name])

    def codes(self, name: str) -> Ints:
        return self.columns[name].astype(np.int64)

    def matrix(self, names: Collection[str], *, drop_first: bool = False) -> Floats:
        """The columns side by side, with a 0/1 column for each category."""
        columns = [self.column(name) for name in names]
        categories = [len(self.categories.get(name, ())) for name in names]
        return _core.one_hot(columns, categories, len(self), drop_first, _pooled)

    def with_gaps_as_category(self, names: Collection[str]) -> "Batch":
        """Those of the columns that have categories get one more, for a missing value."""
        own = {name: labels for name, labels in self.categories.items() if name in names}
        codes = {name: np.nan_to_num(self.columns[name], nan=len(own[name])) for name in own}
        more = {name: [*labels, ""] for name, labels in own.items()}
        return Batch(self.columns | codes, self.rows, self.categories | more)

    def places(self) -> Ints:
        return self.codes(PLACE)

    def weights(self, name: str | None) -> Floats | None:
        return None if name is None else self.column(name)

    def group(self, name: str) -> Ints:
        """The number of each row's label in one of the table's `groups`."""
        return self.codes(group_key(name))

    def text(self, name: str) -> list[str]:
        """The cells of one of the table's `texts`."""
        return list(self.columns[text_key(name)].tolist())

    def records(
        self, names: Collection[str], no_number: float | None = None
    ) -> list[dict[str, Any]]:
        """Each row by name, with categories as their labels, and None for one that is missing."""
        columns = {}
        for name in names:
            labels, values = self.categories.get(name), self.columns[name].tolist()
            gap = None if labels else no_number
            columns[name] = [
                gap if math.isnan(x) else labels[int(x)] if labels else x for x in values
            ]
        return [{name: columns[name][i] for name in names} for i in range(len(self))]

    def levels(self, name: str, most: int) -> Floats:
        """A column's distinct values, or if there are more, that many across most of its range."""
        return _core.treatment_levels(self.column(name), most)

    def arms(self, name: str, labels: Sequence[str]) -> Ints:
        """Each row's place among the labels, which a column of numbers matches by value."""
        values = self.columns[name]
        if name in self.categories:
            own = np.array(_labels.places_among(self.categories[name], labels))
            arms = own[values.astype(np.int64)]
        else:
            distinct, inverse = np.unique(values, return_inverse=True)
            keys = _numbers.typed(pa.array(labels, pa.string()))["."]
            arms = nearest(keys, distinct)[inverse]
        listed = ", ".join(labels[:20]) + ", ..." * (len(labels) > 20)
        self.require(name, arms >= 0, f"is not one of the policy's actions: {listed}")
        return np.asarray(arms, np.int64)

    def require(self, name: str, good: np.ndarray, complaint: str) -> None:
        if not good.all():
            at = int(good.argmin())
            value = self.columns[name][at]
            shown = (
                repr(self.categories[name][int(value)]) if name in self.categories else f"{value:g}"
            )
            raise ValueError(f"column {name!r}, row {self.rows[at]}: {shown} {complaint}")


def nearest(keys: Floats, values: Floats) -> Ints:
    """Each value's place among the keys, or -1. Fractions may differ as in single precision."""
    order = np.argsort(keys)[: np.count_nonzero(~np.isnan(keys))]
    if not len(order):
        return np.full(len(values), -1)
    places = order[np.searchsorted((keys[order][1:] + keys[order][:-1]) / 2, values)]
    near = np.isclose(values, keys[places], rtol=_SINGLE_PRECISION * (values % 1 != 0), atol=0)
    return np.where(near, places, -1)


def joined(batches: Sequence[Batch | None]) -> Batch:
    parts = [batch for batch in batches if batch is not None]
    if len(parts) == 1:
        return parts[0]
    columns = {
        name: np.concatenate([part.columns[name] for part in parts]) for name in parts[0].columns
    }
    return Batch(columns, np.concatenate([part.rows for part in parts]), parts[0].categories)
