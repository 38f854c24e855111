"""Continuous actions, and actions that are prices."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ivbandit import _core, _inputs
from ivbandit._inputs import Floats


@dataclass(frozen=True)
class Interval:
    """Stands for `actions` where any number from `low` to `high` may be chosen.

    In a batch, each end may also hold one number for each round.
    """

    low: ArrayLike
    high: ArrayLike

    def __post_init__(self) -> None:
        _core.check_intervals(self._table())

    def _table(self) -> Floats:
        """(1 or n, 2)."""
        low, high = _inputs.vector(self.low, "low"), _inputs.vector(self.high, "high")
        if not (len(low) and len(high)) or len({len(low), len(high)} - {1}) > 1:
            raise ValueError(f"an interval has {len(low)} lower ends but {len(high)} upper ones")
        return np.column_stack(np.broadcast_arrays(low, high))


@dataclass(frozen=True)
class Margin:
    """Stands for `value` where the action is a price and the reward is the units sold.

    Each unit then earns ``price - unit_cost``. Demand is taken never to be negative and to fall as
    the price rises, and no price below the cost is chosen. In a batch, `unit_cost` may also hold
    one number for each round.
    """

    unit_cost: ArrayLike

    def __post_init__(self) -> None:
        _core.check_unit_costs(self._table())

    def _table(self) -> Floats:
        """(1 or n, 1)."""
        costs = _inputs.vector(self.unit_cost, "unit_cost")
        if not len(costs):
            raise ValueError("a margin needs a unit cost")
        return costs[:, None]
