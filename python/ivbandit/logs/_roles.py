"""The part that each column plays in a fit."""

from dataclasses import dataclass, field
from typing import Any

from ivbandit.logs import _prices
from ivbandit.logs._batch import Batch, Population
from ivbandit.logs._table import Table
from ivbandit.tables import ReadOptions
from ivbandit.tables._options import names_of
from ivbandit.workers import Workers


@dataclass(frozen=True)
class Roles:
    outcome: str
    treatment: list[str]
    instruments: list[str]
    controls: list[str]
    absorb: list[str] = field(default_factory=list)
    cluster: list[str] = field(default_factory=list)
    weights: str | None = None
    by: str | None = None
    unit_cost: _prices.UnitCost = None
    censored_at: str | None = None
    price_terms: list[str] = field(default_factory=list)  # Columns of bounds and of full prices.

    @property
    def numbers(self) -> list[str]:
        """The columns that must be numbers, beside the outcome."""
        cost = _prices.cost_columns(self.unit_cost)
        return [*names_of(self.weights), *cost, *names_of(self.censored_at), *self.price_terms]

    @property
    def movers(self) -> list[str]:
        """The instruments. A randomised treatment is its own."""
        return self.instruments or self.treatment

    def population(self, batch: Batch) -> Population:
        return Population(batch.weights(self.weights), [batch.group(name) for name in self.cluster])

    def open(self, log: Any, reading: ReadOptions | None, workers: Workers | None = None) -> Table:
        if not self.outcome:
            raise ValueError("name the outcome and the treatment, or give a formula")
        if not (count := len(self.treatment)):
            raise ValueError("name at least one treatment")
        if self.unit_cost is not None and count > 1:
            raise ValueError(f"a unit cost needs one treatment, the price, got {count}")
        if len(self.cluster) > 2:
            raise ValueError(f"errors can be clustered in one or two ways, got {len(self.cluster)}")
        others = [*self.treatment, *self.instruments, *self.controls]
        table = Table(
            log,
            reading,
            numeric=[self.outcome, *self.numbers],
            flexible=others,
            groups=[*self.absorb, *self.cluster, *names_of(self.by)],
            choices=dict.fromkeys(self.treatment, ()),
            workers=workers,
        )
        for exclusive in ([self.outcome, *others], self.absorb, self.cluster):
            positions = [table.position(name) for name in exclusive]
            for name in exclusive:
                if positions.count(table.position(name)) > 1:
                    raise ValueError(f"column {name!r} is named twice; each column has one role")
        for name in self.treatment:
            if not table.labels([name]):
                raise ValueError(f"the treatment {name!r} never varies")
        return table
