"""Warm-starts a policy from a table of any length: from a sample, and then sums of the rest."""

from collections.abc import Iterator
from functools import partial

from ivbandit import _core, _inputs
from ivbandit._inputs import Floats
from ivbandit.logs import _sample, _shuffle
from ivbandit.logs._batch import Batch, joined
from ivbandit.logs._roles import Roles
from ivbandit.logs._table import Table
from ivbandit.policies import IVBandit

_LEAST_ROWS = 8192  # Each piece has a first stage of its own.


def start(policy: IVBandit, table: Table, roles: Roles) -> None:
    sample = table.sample()
    bar, total = _sample.bar_of(sample), _core.LogShare()
    _learn(policy, sample, roles)
    policy._core.end_epoch()
    ordered = _shuffle.is_sorted_by(sample, roles)
    for share in table.read(
        partial(_share_of, None if ordered else policy, roles, bar), in_parts=True
    ):
        total.merge(share)
    total.add_to(policy._core, _inputs.threads(None))
    if ordered or not total.suits_pilot():
        for piece in _shuffle.pieces(table, bar):
            _learn(policy, piece, roles)
    if table.rows > len(sample):
        policy._core.end_epoch()


def _learn(policy: IVBandit, batch: Batch, roles: Roles) -> None:
    C, A, y, Z, threads = _arguments(batch, roles)
    policy._core.warm_start(C, A, y, Z, None, None, threads)


def _arguments(batch: Batch, roles: Roles) -> tuple[Floats, Floats, Floats, Floats, int]:
    C, A, Z = map(batch.matrix, (roles.controls, roles.treatment, roles.instruments))
    return C, A, batch.column(roles.outcome), Z, _inputs.threads(None)


def _share_of(
    pilot: IVBandit | None, roles: Roles, bar: int, batches: Iterator[Batch]
) -> _core.LogShare:
    """Without a pilot, it only traces the rewards."""
    share = _core.LogShare()

    def rest() -> Iterator[Batch]:
        for batch in batches:
            share.trace(
                batch.column(roles.outcome)
            )  # `evaluate` recognises a log by its own order.
            yield _sample.beyond(bar, batch)

    for batch in _large(rest()):
        if pilot and share.suits_pilot():
            share.read(pilot._core, *_arguments(batch, roles))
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
