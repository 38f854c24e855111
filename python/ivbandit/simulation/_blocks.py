"""Rounds as tables of fixed shapes, whichever way a world gave them."""

import numbers
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ivbandit import _core, _inputs, envs
from ivbandit._inputs import Floats, Ints
from ivbandit.policies import Interval, Margin

# The parts of a block that have a row for each round. Actions have one only if they are 3-D.
BY_ROUND = (
    "means",
    "rewards",
    "context",
    "instrument",
    "value",
    "available",
    "taken",
    "interval",
    "unit_cost",
)
_NUMBERS = ("means", "rewards", "context", "instrument", "value", "actions")


@dataclass(slots=True, eq=False)
class Block:
    """n rounds of K arms. Its arrays may be the world's own, which the next block can overwrite."""

    actions: int | Floats  # K, (K, da) or (n, K, da).
    means: Floats  # (n, K), as are the rewards, value, available and taken.
    rewards: Floats
    context: Floats | None = None  # (n, dc).
    instrument: Floats | None = None  # (n, dz) or (n, K, dz).
    value: Floats | None = None
    available: NDArray[np.bool_] | None = None
    taken: Ints | None = None
    interval: Floats | None = None  # (n, 2). The actions are then spread over it.
    unit_cost: Floats | None = None  # (n, 1). The value is then the action less this.

    @property
    def instruments_by_arm(self) -> bool:
        return self.instrument is not None and self.instrument.ndim == 3

    @property
    def actions_by_round(self) -> bool:
        return not isinstance(self.actions, int) and self.actions.ndim == 3

    def tables(self) -> dict[str, Any]:
        """Those parts that are present and have a row for each round."""
        names = (*BY_ROUND, "actions") if self.actions_by_round else BY_ROUND
        return {name: part for name in names if (part := getattr(self, name)) is not None}

    def head(self, n: int) -> "Block":
        return replace(self, **{name: part[:n] for name, part in self.tables().items()})

    def require_finite(self, played: int) -> None:
        """`played` is the number of rounds before these."""
        for name in _NUMBERS:
            part = getattr(self, name)
            if isinstance(part, np.ndarray) and not _core.all_finite(part):
                place = tuple(np.argwhere(~np.isfinite(part))[0])
                row = place[0] if name in self.tables() else 0
                raise ValueError(
                    f"{name} must be finite, but the world gave {part[place]} "
                    f"in round {played + row}"
                )

    def one_by_one(self) -> Iterator[envs.Round]:
        """The rows are copies, since a policy may keep them."""
        tables = self.tables()
        actions = self.actions if isinstance(self.actions, int) else self.actions.copy()
        for i in range(len(self.means)):
            parts = {name: part[i].copy() for name, part in tables.items()}
            parts.setdefault("actions", actions)
            if "interval" in parts:
                parts["actions"] = Interval(*parts.pop("interval").tolist())
            if "unit_cost" in parts:
                parts["value"] = Margin(parts.pop("unit_cost").item())
            yield envs.Round(**parts)


def of_rounds(given: envs.Rounds) -> Block:
    rewards = _inputs.floats(given.rewards, "rewards")
    if rewards.ndim != 2 or not rewards.shape[1]:
        raise ValueError(f"rewards must have shape (rounds, arms), got {rewards.shape}")
    shape = n, arms = rewards.shape
    block = Block(arms, _by_arm(given.means, "means", shape), rewards)
    if isinstance(given.actions, Interval):
        ends = given.actions._table()
        block.interval = _by_round(ends, "the interval", n)
        spread = np.array([np.linspace(low, high, arms)[:, None] for low, high in ends])
        block.actions = spread[0] if len(ends) == 1 else spread
    else:
        block.actions = _actions(given.actions, n, arms)
    if given.context is not None:
        block.context = _columns(given.context, "context", (n,))
    if given.instrument is not None:
        block.instrument = _columns(given.instrument, "instrument", (n,), shape)
    if isinstance(given.value, Margin):
        if isinstance(block.actions, int) or block.actions.shape[-1] != 1:
            raise ValueError("a Margin needs actions that are prices, one number for each arm")
        block.unit_cost = _by_round(given.value._table(), "the margin", n)
        block.value = block.actions[..., 0] - block.unit_cost
    elif given.value is not None:
        block.value = _by_arm(given.value, "value", shape)
    if given.available is not None:
        block.available = _available(given.available, shape)
    if given.taken is not None:
        block.taken = _taken(given.taken, shape)
    return block


def of_round(given: envs.Round) -> Block:
    context, instrument = given.context, given.instrument
    if context is not None:
        context = _inputs.vector(context, "context")[None]
    if instrument is not None:
        instrument = _inputs.floats(instrument, "instrument")
        by_arm = instrument.ndim > 1 and len(instrument) != 1
        instrument = instrument[None] if by_arm else instrument.reshape(1, -1)
    value = given.value
    rounds = envs.Rounds(
        actions=given.actions,
        means=_inputs.vector(given.means, "means"),
        rewards=_inputs.vector(given.rewards, "rewards")[None],
        context=context,
        instrument=instrument,
        value=value if isinstance(value, Margin) else _inputs.optional_vector(value, "value"),
        available=given.available,
        taken=given.taken,
    )
    return of_rounds(rounds)


def _actions(given: Any, n: int, arms: int) -> int | Floats:
    if isinstance(given, (int, numbers.Integral)):  # The first is far quicker to test.
        if _inputs.integer(given, "actions") != arms:
            raise ValueError(f"actions says {given} arms, but rewards has shape {(n, arms)}")
        return arms
    actions = _columns(given, "actions", (arms,), (n, arms))
    if actions is None:
        raise ValueError("actions must have at least one column")
    return actions


def _columns(given: Any, name: str, *allowed: tuple[int, ...]) -> Floats | None:
    """An array whose shape before its columns is allowed. A flat one is a single column."""
    array = _inputs.floats(given, name)
    table = array[:, None] if array.ndim == 1 else array
    if table.shape[:-1] not in allowed:
        shapes = " or ".join(f"({', '.join(map(str, rows))}, columns)" for rows in allowed)
        raise ValueError(f"{name} must have shape {shapes} to match rewards, got {array.shape}")
    return table if table.shape[-1] else None


def _by_arm(given: Any, name: str, shape: tuple[int, ...]) -> Floats:
    table = _inputs.floats(given, name)
    if table.shape == shape:
        return table
    if table.shape != shape[1:]:
        raise ValueError(
            f"{name} must have shape {shape} or {shape[1:]} to match rewards, got {table.shape}"
        )
    return table[None].repeat(shape[0], axis=0)


def _by_round(table: Floats, name: str, n: int) -> Floats:
    if len(table) not in (1, n):
        raise ValueError(f"{name} is for {len(table)} rounds, but rewards has {n}")
    return table if len(table) == n else table.repeat(n, axis=0)


def _available(given: Any, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    table = _by_arm(given, "available", shape)
    flags = table.astype(bool)
    if (flags != table).any():
        raise ValueError("available must hold true or false for each arm")
    if not flags.any(axis=1).all():
        raise ValueError("available must leave at least one arm in every round")
    return flags


def _taken(given: Any, shape: tuple[int, ...]) -> Ints:
    table = _by_arm(given, "taken", shape)
    if not ((table >= 0) & (table < shape[1]) & (table == table.round())).all():
        raise ValueError(f"taken must hold arms, which are numbered from 0 to {shape[1] - 1}")
    return table.astype(np.int64)
