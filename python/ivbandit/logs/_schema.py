"""How a policy reads a table: the columns of its context, and its arms."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ivbandit import _core, _inputs
from ivbandit._inputs import Floats
from ivbandit.logs import _prices
from ivbandit.logs._batch import Batch
from ivbandit.policies import Interval, Margin, Policy
from ivbandit.policies._labels import name_of_number
from ivbandit.policies._rounds import own_interval
from ivbandit.tables._options import Names, names_of


@dataclass(frozen=True)
class Schema:
    """How a policy reads a table: its context's categories by column, and its arms."""

    context: dict[str, list[str]]
    labels: Sequence[str]
    actions: Floats | Interval
    value: Floats | None = None
    unit_cost: _prices.UnitCost = None
    by_row: bool = False  # Whether each row of the log says which part of the interval it offered.
    own: "_core._Schema | None" = None  # That of the policy, if it was made from a table.

    @classmethod
    def of(
        cls, policy: Policy, context: Names | None, actions: ArrayLike | Interval | None
    ) -> "Schema":
        """A policy that was not made from a table needs its context and actions named."""
        own = policy._core.schema()
        if own.actions.size or own.interval:
            if context or actions is not None:
                raise ValueError("this policy knows its context and actions; leave them out")
            return cls(
                own.context,
                policy._labels,
                Interval(*own.interval) if own.interval else own.actions,
                own.value if own.value.size else None,
                own.cost_column or own.unit_cost,
                own=own,
            )
        columns: dict[str, list[str]] = {name: [] for name in names_of(context)}
        if isinstance(actions, Interval):
            return cls(columns, (), _prices.interval_of(actions))
        labels = policy._labels
        if actions is None and not labels:
            raise ValueError(
                "this policy was not made from a table, so give its context columns, and its "
                "actions as a list of numbers or a number of one-hot arms"
            )
        if actions is None or isinstance(actions, int):
            table = np.eye(actions or len(labels))
        else:
            table = _inputs.table(actions, "actions")
            labels = labels or (number_labels(table[:, 0]) if table.shape[1] == 1 else ())
        return cls(columns, labels or number_labels(np.arange(len(table))), table)

    def priced(self, revenue: bool, unit_cost: _prices.UnitCost) -> "Schema":
        """The same, with the action times the reward as what is earned if either asks for that."""
        if not revenue and unit_cost is None:
            return self
        if not isinstance(self.actions, Interval) and self.actions.shape[1] != 1:
            raise ValueError("revenue needs actions that are numbers, such as prices")
        if revenue and unit_cost:
            raise ValueError("revenue ignores costs, so give it or a unit cost, but not both")
        if isinstance(self.actions, Interval) or unit_cost is not None:
            return dataclasses.replace(self, value=None, unit_cost=unit_cost or 0.0)
        return dataclasses.replace(
            self, value=np.ascontiguousarray(self.actions[:, 0]), unit_cost=None
        )

    def numbers(self) -> list[str]:
        """The columns of costs and bounds."""
        return [
            *_prices.cost_columns(self.unit_cost),
            *(self.own.bound_columns if self.own else ()),
        ]

    def actions_in(self, batch: Batch) -> Floats | Interval:
        """The argument `actions` of a policy, for these rows."""
        if not (own := self.own) or not own.interval:
            return self.actions
        products: Any = -1
        if column := own.product_column:
            name = list(self.context)[list(own.context).index(column)]  # A log may have renamed it.
            products = np.nan_to_num(batch.columns[name], nan=-1)
        costs = 0 if self.unit_cost is None else _prices.costs_in(batch, self.unit_cost)
        return own_interval(
            own, products, costs, [batch.columns[name] for name in own.bound_columns]
        )

    def value_in(self, batch: Batch) -> Floats | Margin | None:
        """The argument `value` of a policy, for these rows."""
        return (
            self.value
            if self.unit_cost is None
            else Margin(_prices.costs_in(batch, self.unit_cost))
        )

    def give_to(self, policy: Policy) -> None:
        actions, cost = self.actions, self.unit_cost
        policy._core.set_schema(
            self.context,
            None if isinstance(actions, Interval) else actions,
            self.value,
            actions._table()[0].tolist() if isinstance(actions, Interval) else [],
            *((None, cost) if isinstance(cost, str) else (cost, None)),
        )
        policy._schema = policy._core.schema()


def number_labels(values: np.ndarray) -> tuple[str, ...]:
    return tuple(map(name_of_number, values))


def arms_of(
    sample: Batch, name: str, actions: ArrayLike | Interval | None
) -> tuple[Sequence[str], Floats | Interval]:
    """The labels and the features of a treatment's arms."""
    if name in sample.categories:
        if actions is not None:
            raise ValueError(f"{name!r} holds categories, which are the actions; leave actions out")
        return sample.categories[name], np.eye(len(sample.categories[name]))
    if isinstance(actions, Interval):
        return (), actions
    levels = sample.levels(name, 15) if actions is None else _inputs.vector(actions, "actions")
    return number_labels(levels), levels[:, None]
