"""Columns whose labels are only told apart, such as clusters, however many there are."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ivbandit._inputs import Floats
from ivbandit.logs import _cells


def key_of(name: str) -> str:
    """Where a batch holds the numbers of a column's labels."""
    return f"\0group {name}"


class Groups:
    """Numbers the labels of one column in the order in which they first come."""

    def __init__(self) -> None:
        self._seen: pa.Array | None = None

    def labels(self) -> list[str]:
        return [] if self._seen is None else list(pc.cast(self._seen, pa.string()).to_pylist())

    def numbers(self, cells: pa.Array) -> Floats:
        """NaN for a missing label."""
        encoded = cells if pa.types.is_dictionary(cells.type) else cells.dictionary_encode()
        labels = encoded.dictionary
        if not pa.types.is_integer(labels.type):
            labels = _cells.tidy(labels)
        seen = labels[:0] if self._seen is None else self._seen
        places = pc.index_in(labels, seen)
        if places.null_count > labels.null_count:
            seen = pa.concat_arrays([seen, labels.filter(places.is_null()).drop_null().unique()])
            places = pc.index_in(labels, seen)
        self._seen = seen
        numbers = pc.cast(places, pa.float64()).take(encoded.indices)
        return np.asarray(numbers.to_numpy(zero_copy_only=False))
