"""A fair sample of a table's rows, which is the same however the table is cut into pieces."""

import numpy as np

from ivbandit.logs._batch import Batch, joined

SAMPLE_ROWS = 20_000
# 2^64 over the golden ratio, whose multiples spread evenly.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Sample:
    """The rows whose places have the least keys."""

    def __init__(self) -> None:
        self._parts: list[Batch] = []
        self._bar = np.uint64(2**64 - 1)

    def add(self, batch: Batch) -> None:
        self._parts.append(batch.take(np.flatnonzero(_keys(batch) <= self._bar)))
        if sum(map(len, self._parts)) > 2 * SAMPLE_ROWS:
            self._parts = [self.of(SAMPLE_ROWS)]
            self._bar = _keys(self._parts[0]).max()

    def merge(self, later: "Sample") -> None:
        for part in later._parts:
            self.add(part)

    def of(self, size: int) -> Batch:
        rows = joined(self._parts)
        if len(rows) <= size:
            return rows
        keys = _keys(rows)  # No two are equal.
        return rows.take(np.flatnonzero(keys < np.partition(keys, size)[size]))


def bar_of(sample: Batch) -> int:
    """The largest key in a sample."""
    return int(_keys(sample).max())


def beyond(bar: int, batch: Batch) -> Batch:
    """The rows that a sample with this bar left out."""
    return batch.take(_keys(batch) > np.uint64(bar))


def hands(batch: Batch, count: int) -> np.ndarray:
    """For each row, which of so many fair samples it belongs to."""
    return (
        np.asarray(_keys(batch) // np.uint64((2**64 - 1) // count))
        .clip(max=count - 1)
        .astype(np.int64)
    )


def _keys(batch: Batch) -> np.ndarray:
    return batch.places().astype(np.uint64) * _GOLDEN
