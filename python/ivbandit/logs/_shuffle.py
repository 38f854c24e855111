"""Fair pieces of a log that was sorted by its outcome or its treatment.

A control function fits each piece by itself, and would take such a selection for an effect.
"""

import pickle
import tempfile
from collections.abc import Iterator

import numpy as np

from ivbandit.logs import _sample
from ivbandit.logs._batch import Batch, joined
from ivbandit.logs._roles import Roles
from ivbandit.logs._table import Table

_PIECE_NUMBERS = 1 << 22
_MOST_CORRELATION = 0.4  # Of neighbours in the sample. Files split at the median give 0.64.


def is_sorted_by(sample: Batch, roles: Roles) -> bool:
    """Whether the outcome or a treatment follows the rows' order, within the controls' levels."""
    levels = [sample.codes(name) for name in roles.controls if name in sample.categories]
    for name in (roles.outcome, *roles.treatment):
        values = np.unique(sample.columns[name], return_inverse=True)[1].astype(float)
        values -= values.mean()
        for codes in levels:
            values -= (np.bincount(codes, values) / np.bincount(codes).clip(1))[codes]
        if values[1:] @ values[:-1] > _MOST_CORRELATION * (values @ values):
            return True
    return False


def pieces(table: Table, bar: int) -> Iterator[Batch]:
    """The rows that a sample with this bar left out, dealt like cards by way of temporary files."""
    width = len(table.sample(1).columns) + sum(map(len, table.categories.values()))
    count = 1 + table.rows * width // _PIECE_NUMBERS
    with tempfile.TemporaryFile() as file:
        places: list[list[int]] = [[] for _ in range(count)]
        for batch in table.batches():
            rest = _sample.beyond(bar, batch)
            hands = _sample.hands(rest, count)
            order = np.argsort(hands, kind="stable")
            for starts, picks in zip(
                places, np.split(order, np.searchsorted(hands[order], range(1, count))), strict=True
            ):
                if len(picks):
                    starts.append(file.tell())
                    part = rest.take(picks)
                    pickle.dump((part.columns, part.rows), file)

        def part_at(start: int) -> Batch:
            file.seek(start)
            columns, rows = pickle.load(file)
            return Batch(columns, rows, table.categories)

        yield from (joined(list(map(part_at, starts))) for starts in places if starts)
