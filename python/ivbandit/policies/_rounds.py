"""Shapes a call's arguments into the rounds that the core reads."""

import functools
import numbers
from typing import Any, NamedTuple

import numpy as np

from ivbandit import _core, _inputs
from ivbandit._inputs import Floats
from ivbandit.policies import _labels
from ivbandit.policies._labels import Labels

# One-hot actions take the square of this in memory.
_MOST_NUMBERED_ARMS = 4096


class Rounds(NamedTuple):
    """As the core's struct of that name."""

    size: int
    arms: int
    contexts: Floats | None
    actions: Floats
    instruments: Floats | None
    instruments_by_arm: bool
    value: Floats | None
    available: Floats | None


def one(
    policy: "_core._Predictor",
    labels: Labels,
    context: Any,
    actions: Any,
    instrument: Any = None,
    value: Any = None,
    available: Any = None,
) -> tuple[Labels, Rounds]:
    if context is not None:
        context = _inputs.floats(context, "context")
        if context.ndim > 1 and context.shape[:-1] != (1,):
            raise ValueError(
                f"context must have shape (columns,), got {context.shape}; "
                "for many rounds use the batch form"
            )
    labels, actions = _actions(policy, labels, actions)
    if actions.ndim != 2:
        raise ValueError(f"actions must have shape (arms, columns), got {actions.shape}")
    by_arm = False
    if instrument is not None:
        instrument = _inputs.floats(instrument, "instrument")
        by_arm = instrument.ndim > 1 and len(instrument) != 1
        if instrument.ndim > 2 or (by_arm and len(instrument) != len(actions)):
            raise ValueError(
                f"instrument must have shape (columns,) or ({len(actions)}, columns), "
                f"got {instrument.shape}"
            )
    if value is not None:
        value = _inputs.vector(value, "value")
    if available is not None:
        available = _inputs.vector(_labels.mask(labels, available), "available")
    return labels, Rounds(1, len(actions), context, actions, instrument, by_arm, value, available)


def many(
    policy: "_core._Predictor",
    labels: Labels,
    contexts: Any,
    actions: Any,
    instruments: Any = None,
    values: Any = None,
    available: Any = None,
    size: int | None = None,
) -> tuple[Labels, Rounds]:
    sizes = {} if size is None else {"size": _inputs.integer(size, "size")}
    if contexts is not None:
        contexts = _inputs.table(contexts, "contexts")
        sizes["contexts"] = len(contexts)
    labels, actions = _actions(policy, labels, actions)
    if actions.ndim not in (2, 3):
        raise ValueError(f"actions must have shape ([rounds,] arms, columns), got {actions.shape}")
    arms = actions.shape[-2]
    if actions.ndim == 3:
        sizes["actions"] = len(actions)
    by_arm = False
    if instruments is not None:
        instruments = _inputs.floats(instruments, "instruments")
        by_arm = instruments.ndim == 3
        if not by_arm:
            instruments = _inputs.table(instruments, "instruments")
        sizes["instruments"] = len(instruments)
    if not sizes:
        raise ValueError("nothing says how many rounds there are: give contexts, or size=")
    if len(set(sizes.values())) > 1:
        raise ValueError(f"the arguments disagree on the number of rounds: {sizes}")
    values = None if values is None else _inputs.floats(values, "value")
    available = (
        None if available is None else _inputs.floats(_labels.mask(labels, available), "available")
    )
    n = max(sizes.values())
    return labels, Rounds(n, arms, contexts, actions, instruments, by_arm, values, available)


def _actions(policy: "_core._Predictor", labels: Labels, actions: Any) -> tuple[Labels, Floats]:
    if type(actions) is not np.ndarray:
        labels, actions = _labels.unpack(labels, actions)
        if isinstance(actions, numbers.Integral):
            actions = one_hot(
                _inputs.integer(actions, "the number of arms"), policy.action_columns()
            )
    array = _inputs.floats(actions, "actions")
    if array.ndim < 2:
        if array.ndim == 0:
            raise TypeError(f"actions must be an array or a whole number of arms, got {actions!r}")
        array = array[:, None]
    if labels:
        _labels.require_one_each(labels, array.shape[-2])
    return labels, array


@functools.lru_cache(maxsize=8)
def one_hot(arms: int, columns: int) -> Floats:
    """`columns` is 0 until the policy has seen some actions."""
    arms = _inputs.count(arms, "the number of arms")
    columns = columns or arms
    if arms > columns:
        raise ValueError(
            f"got {arms} arms, but the policy's actions have {columns} columns; start with the "
            "largest number of arms, and rule some out with available="
        )
    if arms > _MOST_NUMBERED_ARMS:
        raise ValueError(
            f"a number of arms can be at most {_MOST_NUMBERED_ARMS}, got {arms}; "
            "describe each arm by a few columns instead"
        )
    return np.eye(arms, columns)
