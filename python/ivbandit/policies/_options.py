"""The policies' options, to the core and back."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypedDict

from ivbandit import _inputs, epochs, kernels
from ivbandit.policies import _labels


class CommonOptions(TypedDict, total=False):
    labels: Sequence[str] | None
    min_probability: float
    max_pending: int
    expire_after: int | None
    default_reward: float | None


_CONVERTERS: dict[str, Callable[[Any, str], Any]] = {
    "labels": lambda labels, _: _labels.checked(labels),
    "min_probability": _inputs.number,
    "max_pending": _inputs.integer,
    "expire_after": _inputs.integer,
    "default_reward": _inputs.number,
}
_READERS: dict[str, Callable[[Any], Any]] = {
    "kernel": kernels._from_native,
    "dual_kernel": kernels._from_native,
    "schedule": epochs._from_native,
}
# What the core holds for an option that was left out.
_UNSET = {
    "labels": [],
    "min_probability": 0,
    "max_pending": 1_000_000,
    "expire_after": 2**53,
    "half_life": math.inf,
}


def native(common: CommonOptions) -> dict[str, Any]:
    given = {name: value for name, value in common.items() if value is not None}
    return {name: _CONVERTERS[name](value, name) for name, value in given.items()}


def learning(kernel: object, half_life: float | None, rank: int) -> dict[str, Any]:
    """The options that every policy with a posterior has."""
    return {
        "kernel": kernels._optional(kernel, "kernel"),
        "half_life": math.inf if half_life is None else _inputs.number(half_life, "half_life"),
        "rank": _inputs.integer(rank, "rank"),
    }


def as_arguments(options: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """The named arguments that would give the core these options, but for the seed."""
    idle = ("seed",) if options.get("certified") else ("seed", "norm_bound")
    if options.get("certification") == "likelihood":
        options = options | {"certified": "likelihood"}
    unset = _UNSET if options.get("notices_change", True) else _UNSET | {"half_life": None}
    return {
        name: _READERS[name](value) if name in _READERS else value
        for name in names
        if name not in idle and (value := options[name]) not in (None, unset.get(name))
    }
