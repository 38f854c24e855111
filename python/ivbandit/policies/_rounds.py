"""Shapes a call's arguments into the rounds that the core reads."""

import numbers
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ivbandit import _core, _inputs
from ivbandit._inputs import Floats
from ivbandit.policies import _labels, _records
from ivbandit.policies._labels import Labels
from ivbandit.policies._prices import Interval, Margin
from ivbandit.policies._records import Named


class Rounds(NamedTuple):
    """As the core's struct of that name, and what was given by name."""

    size: int
    arms: int
    contexts: Floats | None
    actions: Floats | None
    one_hot_columns: int
    instruments: Floats | None
    instruments_by_arm: bool
    value: Floats | None
    available: Floats | None
    cost: Floats | None
    interval: Floats | None
    unit_cost: Floats | None
    named: Named


class _Menu(NamedTuple):
    """The arms on offer: a table of actions, one-hot rows with so many columns, or an interval."""

    labels: Labels
    arms: int
    actions: Floats | None
    one_hot_columns: int = 0
    interval: Floats | None = None


def one(
    policy: "_core._Predictor",
    labels: Labels,
    context: Any,
    actions: Any,
    instrument: Any = None,
    value: Any = None,
    available: Any = None,
    cost: Any = None,
) -> tuple[Labels, Rounds]:
    if context is not None and type(context) is not np.ndarray and _inputs.is_record(context):
        context = [context]
    context, (labels, arms, actions, columns, interval), named = _read(
        policy, labels, context, actions
    )
    if context is not None:
        context = _inputs.floats(context, "context")
        if context.ndim > 1 and context.shape[:-1] != (1,):
            raise ValueError(
                f"context must have shape (columns,), got {context.shape}; "
                "for many rounds use the batch form"
            )
    value, unit_cost = _split_margin(value)
    if actions is not None and actions.ndim != 2:
        raise ValueError(f"actions must have shape (arms, columns), got {actions.shape}")
    by_arm = False
    if instrument is not None:
        if type(instrument) is not np.ndarray:
            instrument, named = _records.by_column(policy, named, "instrument", instrument)
        instrument = _inputs.floats(instrument, "instrument")
        by_arm = instrument.ndim > 1 and len(instrument) != 1
        if instrument.ndim > 2 or (by_arm and len(instrument) != arms):
            raise ValueError(
                f"instrument must have shape (columns,) or ({arms}, columns), "
                f"got {instrument.shape}"
            )
    if value is not None:
        value = _inputs.vector(_labels.by_arm(labels, value, "value"), "value")
    if available is not None:
        available = _inputs.vector(_labels.mask(labels, available), "available")
    if cost is not None:
        cost = _inputs.vector(_labels.by_arm(labels, cost, "cost"), "cost")
    return labels, Rounds(
        1,
        arms,
        context,
        actions,
        columns,
        instrument,
        by_arm,
        value,
        available,
        cost,
        interval,
        unit_cost,
        named,
    )


def many(
    policy: "_core._Predictor",
    labels: Labels,
    contexts: Any,
    actions: Any,
    instruments: Any = None,
    values: Any = None,
    available: Any = None,
    costs: Any = None,
    size: int | None = None,
) -> tuple[Labels, Rounds]:
    sizes = {} if size is None else {"size": _inputs.integer(size, "size")}
    contexts, (labels, arms, actions, columns, interval), named = _read(
        policy, labels, contexts, actions
    )
    if contexts is not None:
        contexts = _inputs.table(contexts, "contexts")
        sizes["contexts"] = len(contexts)
    values, unit_costs = _split_margin(values)
    for name, table in {"the interval": interval, "the margin": unit_costs}.items():
        if table is not None and len(table) > 1:
            sizes[name] = len(table)
    if actions is not None and actions.ndim > 2:
        if actions.ndim > 3:
            raise ValueError(
                f"actions must have shape ([rounds,] arms, columns), got {actions.shape}"
            )
        sizes["actions"] = len(actions)
    by_arm = False
    if instruments is not None:
        if _records.is_frame(instruments):
            instruments, named = _records.by_column(policy, named, "instrument", instruments)
        instruments = _inputs.floats(instruments, "instruments")
        by_arm = instruments.ndim == 3
        if not by_arm:
            instruments = _inputs.table(instruments, "instruments")
        sizes["instruments"] = len(instruments)
    if not sizes:
        raise ValueError("nothing says how many rounds there are: give contexts, or size=")
    if len(set(sizes.values())) > 1:
        raise ValueError(f"the arguments disagree on the number of rounds: {sizes}")
    values = (
        None if values is None else _inputs.floats(_labels.by_arm(labels, values, "value"), "value")
    )
    available = (
        None if available is None else _inputs.floats(_labels.mask(labels, available), "available")
    )
    costs = None if costs is None else _inputs.floats(_labels.by_arm(labels, costs, "cost"), "cost")
    n = max(sizes.values())
    return labels, Rounds(
        n,
        arms,
        contexts,
        actions,
        columns,
        instruments,
        by_arm,
        values,
        available,
        costs,
        interval,
        unit_costs,
        named,
    )


def one_by_one(
    choose: Callable[..., Any], size: int, contexts: Any, actions: Any, **others: Any
) -> Iterator[Any]:
    """Calls a `choose` for each round of a batch. An argument that is None is left out."""
    for i in range(size):
        own = {name: _part_of(part, i) for name, part in others.items() if part is not None}
        arms = _part_of(actions, i) if isinstance(actions, Interval) else actions
        yield choose(_part_of(contexts, i), arms, **own)


def _part_of(argument: Any, i: int) -> Any:
    """What round i has of an argument of a batch: its own row, or what all rounds share."""
    if isinstance(argument, Margin | Interval):
        table = argument._table()
        return type(argument)(*table[i % len(table)].reshape(-1).tolist())
    by_round = isinstance(argument, list) and not np.isscalar(next(iter(argument), 0))
    return argument[i] if by_round or np.ndim(argument) == 2 else argument


def _split_margin(value: Any) -> tuple[Any, Floats | None]:
    """Plain values and unit costs, of which at most one is not None."""
    return (None, value._table()) if isinstance(value, Margin) else (value, None)


def _read(
    policy: "_core._Predictor", labels: Labels, contexts: Any, actions: Any
) -> tuple[Any, _Menu, Named]:
    """Bare names are some of the policy's labels if it has any, and otherwise items."""
    might_be_items = isinstance(actions, Mapping) or not labels
    items = _records.items_in(actions) if might_be_items else None
    contexts, rows, named = _records.read(policy, contexts, (items or {}).items())
    if _records.is_frame(actions):
        actions, named = _records.by_column(policy, named, "action", actions)
    menu = _Menu(tuple(items), len(items), rows) if items else _menu(policy, labels, actions)
    return contexts, menu, named


def _menu(policy: "_core._Predictor", labels: Labels, actions: Any) -> _Menu:
    if type(actions) is not np.ndarray or actions.dtype.kind in "OU":
        if isinstance(actions, Interval):
            return _Menu((), 0, None, interval=actions._table())
        labels, actions = _labels.unpack(labels, actions)
        if isinstance(actions, numbers.Integral):
            arms = _inputs.count(actions, "the number of arms")
            _labels.require_one_each(labels, arms)
            # The policy's actions have 0 columns until it has seen some.
            return _Menu(labels, arms, None, policy.action_columns() or arms)
    array = _inputs.floats(actions, "actions")
    if array.ndim < 2:
        if array.ndim == 0:
            raise TypeError(f"actions must be an array or a whole number of arms, got {actions!r}")
        array = array[:, None]
    _labels.require_one_each(labels, array.shape[-2])
    return _Menu(labels, array.shape[-2], array)
