"""Warm-starts a policy from a table of any length: from a sample, and then sums of the rest."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ivbandit import _core, _inputs
from ivbandit._inputs import Floats
from ivbandit.logs import _sample, _shuffle
from ivbandit.logs._batch import Batch, joined
from ivbandit.logs._table import Table
from ivbandit.policies import IVBandit

_LEAST_ROWS = 8192  # Each piece has a first stage of its own.


class Columns(NamedTuple):
    controls: list[str]
    treatments: list[str]
    outcome: str
    instruments: list[str]

    def rewards(self, batch: Batch) -> Floats:
        return np.ascontiguousarray(batch.columns[self.outcome])

    def arguments(self, batch: Batch) -> tuple[Floats, Floats, Floats, Floats, int]:
        C, A, Z = map(batch.matrix, (self.controls, self.treatments, self.instruments))
        return C, A, self.rewards(batch), Z, _inputs.threads(None)


def start(policy: IVBandit, table: Table, columns: Columns) -> None:
    sample = table.sample()
    bar, total = _sample.bar_of(sample), _core.LogShare()
    policy._core.warm_start(*columns.arguments(sample))
    policy._core.end_epoch()
    ordered = _shuffle.is_sorted_by(
        sample, [columns.outcome, *columns.treatments], columns.controls
    )
    for share in table.read(
        partial(_share_of, None if ordered else policy, columns, bar), in_parts=True
    ):
        total.merge(share)
    total.add_to(policy._core, _inputs.threads(None))
    if ordered or not total.suits_pilot():
        for piece in _shuffle.pieces(table, bar):
            policy._core.warm_start(*columns.arguments(piece))
    if table.rows > len(sample):
        policy._core.end_epoch()


def _share_of(
    pilot: IVBandit | None, columns: Columns, bar: int, batches: Iterator[Batch]
) -> _core.LogShare:
    """Without a pilot, it only traces the rewards."""
    share = _core.LogShare()

    def rest() -> Iterator[Batch]:
        for batch in batches:
            share.trace(columns.rewards(batch))  # `evaluate` recognises a log by its own order.
            yield _sample.beyond(bar, batch)

    for batch in _large(rest()):
        if pilot and share.suits_pilot():
            share.read(pilot._core, *columns.arguments(batch))
    return share


def _large(batches: Iterator[Batch]) -> Iterator[Batch]:
    """The same rows, with small batches joined to their neighbours."""
    full: list[Batch] = []
    filling: list[Batch] = []
    for batch in filter(len, batches):
        filling.append(batch)
        if sum(map(len, filling)) >= _LEAST_ROWS:
            if full:
                yield joined(full)
            full, filling = filling, []
    if full or filling:
        yield joined(full + filling)
