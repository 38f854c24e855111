"""Unit costs, bounds and prices, as a log and its options give them."""

import re
from collections.abc import Sequence

import numpy as np

from ivbandit import _inputs
from ivbandit._inputs import Floats
from ivbandit.logs._batch import Batch
from ivbandit.policies import Interval

UnitCost = float | str | None
Bounds = Sequence[float | str] | Interval | None

# Such as log_price, ln(q), LogUnits or price_log, but not logo.
_LOGARITHM = re.compile(
    r"(^|[\W_])(?i:log|ln)(10|2)?($|[\W_A-Z])|^(?i:l(n|og)?)(?i:price|prc|q|qty|quant|sales|units|p)$"
)


def cost_columns(unit_cost: UnitCost) -> list[str]:
    return [unit_cost] if isinstance(unit_cost, str) else []


def costs_in(batch: Batch, unit_cost: float | str) -> Floats:
    if isinstance(unit_cost, str):
        return batch.column(unit_cost)
    return np.full(len(batch), _inputs.number(unit_cost, "unit_cost"))


def bound_columns(bounds: Bounds) -> list[str]:
    return (
        [each for each in bounds if isinstance(each, str)]
        if isinstance(bounds, list | tuple)
        else []
    )


def ends_in(batch: Batch, bounds: Sequence[float | str] | Interval) -> list[Floats]:
    """Each row's floor and ceiling."""
    ends = (
        bounds
        if bound_columns(bounds) and not isinstance(bounds, Interval)
        else interval_of(bounds)._table()[0].tolist()
    )
    if len(ends) != 2:
        raise ValueError(f"bounds must be the lowest and the highest price, got {len(ends)} values")
    return [
        batch.column(end)
        if isinstance(end, str)
        else np.full(len(batch), _inputs.number(end, "bounds"))
        for end in ends
    ]


def interval_of(bounds: Sequence[float | str] | Interval) -> Interval:
    ends = (
        bounds._table().ravel()
        if isinstance(bounds, Interval)
        else _inputs.vector(bounds, "bounds")
    )
    if len(ends) != 2:
        raise ValueError(
            f"bounds must be the lowest and the highest action, got {len(ends)} numbers"
        )
    return Interval(*ends.tolist())


def logarithm_warnings(sample: Batch, price: str, units: str) -> list[str]:
    """A price times the units sold is money only if neither is a logarithm."""
    if price in sample.categories:
        raise ValueError("revenue needs actions that are numbers, such as prices")
    causes = [f"{name!r} is named like one" for name in (price, units) if _LOGARITHM.search(name)]
    if np.quantile(sample.columns[price], 0.01) < 0:
        causes.append(f"{price!r} is often negative")
    if not causes:
        return []
    return [
        f"revenue and profit multiply {price!r} by {units!r}, which means nothing if either is a "
        f"logarithm, and {' and '.join(causes)}. Give the price and the units themselves"
    ]
