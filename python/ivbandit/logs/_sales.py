"""Rows of a log, as the core's model of demand reads them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ivbandit import _inputs
from ivbandit._inputs import Floats, Ints
from ivbandit.logs import _prices
from ivbandit.logs._batch import Batch
from ivbandit.logs._roles import Roles


class Sales(NamedTuple):
    """As the core's struct of that name, with what a price list needs of each row."""

    units: Floats
    stock: Floats | None
    weights: Floats | None
    treatments: Floats
    instruments: Floats | None
    controls: Floats | None
    factors: list[Ints]
    clusters: list[Ints]
    products: Ints | None = None
    markets: Ints | None = None
    is_live: Floats | None = None
    costs: Floats | None = None
    floors: Floats | None = None
    ceilings: Floats | None = None
    times: Floats | None = None


class Rules(NamedTuple):
    max_change: float | None = None
    min_margin: float | None = None
    endings: Sequence[float] = ()


class Discount(NamedTuple):
    """It says that the treatment is taken off a full price, which is a number or a column."""

    amount_off: float | str | None = None
    share_off: float | str | None = None

    def columns(self) -> list[str]:
        if None not in self:
            raise ValueError("give amount_off or share_off, but not both")
        return [each for each in self if isinstance(each, str)]

    def full_prices(self, batch: Batch) -> Floats | None:
        full = self.share_off if self.amount_off is None else self.amount_off
        if isinstance(full, str):
            return batch.column(full)
        return None if full is None else np.full(len(batch), _inputs.number(full, "the full price"))

    def paid(self, batch: Batch, treatment: str) -> Floats:
        given, full = batch.column(treatment), self.full_prices(batch)
        if full is None:
            return given
        return full - given if self.share_off is None else full * (1 - given)

    def of(self, prices: Floats, full: Floats) -> Floats:
        return full - prices if self.share_off is None else 1 - prices / full


def crossed(batch: Batch, names: Sequence[str]) -> Ints:
    """Numbers the combinations that the rows have, from 0."""
    codes = np.zeros(len(batch), np.int64)
    for name in names:
        own = batch.group(name)
        codes = np.unique(codes * (own.max() + 1) + own, return_inverse=True)[1]
    return codes


def of_counts(batch: Batch, roles: Roles) -> Sales:
    batch.require(roles.outcome, batch.columns[roles.outcome] >= 0, "is a negative count")
    ways = [[name] for name in roles.cluster] + [roles.cluster] * (len(roles.cluster) > 1)
    return Sales(
        batch.column(roles.outcome),
        batch.column(roles.censored_at) if roles.censored_at else None,
        batch.weights(roles.weights),
        batch.matrix(roles.treatment, drop_first=True),
        batch.matrix(roles.instruments, drop_first=True) if roles.instruments else None,
        batch.matrix(roles.controls, drop_first=True) if roles.controls else None,
        [crossed(batch, [name]) for name in roles.absorb],
        [crossed(batch, names) for names in ways],
    )


def of_prices(batch: Batch, roles: Roles, bounds: _prices.Bounds, discount: Discount) -> Sales:
    """All rows are of one product."""
    assert roles.unit_cost is not None
    (price,) = roles.treatment
    if price in batch.categories:
        raise ValueError(f"column {price!r} must hold numbers")
    paid = discount.paid(batch, price)
    batch.require(price, paid > 0, "does not leave a positive price")
    floors, ceilings = (None, None) if bounds is None else _prices.ends_in(batch, bounds)
    return of_counts(batch, roles)._replace(
        treatments=paid[:, None],
        products=np.zeros(len(batch), np.int64),
        costs=_prices.costs_in(batch, roles.unit_cost),
        floors=floors,
        ceilings=ceilings,
    )
