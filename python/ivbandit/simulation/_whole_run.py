"""A policy that is one function of the arrays of a run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ivbandit import _core, _inputs
from ivbandit._inputs import Floats, Ints
from ivbandit.simulation._blocks import Block

# Numba's generator takes 32 bits of seed, and a function that JAX has compiled takes 31.
_SEEDS = 1 << 31
# How NumPy and Numba say that an array cannot be written to.
_READ_ONLY = ("read-only", "modify readonly", "setitem(readonly")


class RunArrays(NamedTuple):
    """It is a named tuple, because Numba and JAX both take those as arguments."""

    context: Floats | None
    actions: int | Floats
    instrument: Floats | None
    rewards: Floats
    value: Floats | None
    available: NDArray[np.bool_] | None
    taken: Ints | None


@dataclass(frozen=True, repr=False)
class WholeRun:
    """A policy for `simulate` that plays a whole run in one call, in NumPy, Numba or JAX.

    The function is called as ``function(rounds, seed)``, and returns an integer array with the arm
    of each round. It meets the same draws as any other policy. `seed` is the run's own, and is
    below 2**31, so that NumPy, Numba and JAX all take it. For n rounds of K arms, `rounds` is a
    named tuple with these fields, whose arrays are read-only.

    ``context``
        The contexts, with shape (n, columns), or None.
    ``actions``
        The number K, if the world gives a number. Otherwise the shape is (K, columns), or
        (n, K, columns) if the actions change. An interval comes as K evenly spread arms.
    ``instrument``
        The instruments, with shape (n, columns) or (n, K, columns), or None.
    ``rewards``
        The reward that each arm would bring, with shape (n, K).
    ``value``, ``available``, ``taken``
        Each is None, or has shape (n, K) and the meaning that it has in `envs.Round`.

    The function is trusted to read a reward only for the arm that it has chosen, and to keep
    nothing from one run to the next. A `delay` cannot be enforced, so it is refused. The function
    is not given a world's log, and its error of f is NaN.

    Args:
        function: The function that plays a run.

    Attributes:
        function: That function.

    Example:
        >>> import numpy as np
        >>> import ivbandit as ivb
        >>> def at_random(rounds, seed):
        ...     n, arms = rounds.rewards.shape
        ...     return np.random.default_rng(seed).integers(arms, size=n)
        >>> result = ivb.simulate(ivb.envs.Cubic(), ivb.WholeRun(at_random), horizon=100, runs=3)
        >>> result.final_regret.shape
        (3,)
    """

    function: Callable[[Any, int], ArrayLike]

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError(f"WholeRun needs a function of rounds and seed, got {self.function!r}")

    def __repr__(self) -> str:
        return f"WholeRun({getattr(self.function, '__qualname__', self.function)})"


def require_no_delay(delay: int) -> None:
    if delay:
        raise ValueError(
            f"delay must be 0 with WholeRun, got {delay}; its function holds every reward from "
            "the start, so it must apply any delay itself"
        )


def play(policy: WholeRun, run: Block, seed: int, tally: _core.Tally) -> Ints:
    """Returns the arm of each round, once the tally has counted it."""
    shown = RunArrays(*[_read_only(getattr(run, name)) for name in RunArrays._fields])
    try:
        chosen = policy.function(shown, seed % _SEEDS)
    except Exception as error:
        if any(words in str(error) for words in _READ_ONLY):
            raise ValueError(
                f"{policy!r} wrote into a read-only array; "
                "the arrays of its rounds cannot be changed, so copy one first"
            ) from error
        raise
    arms = _arms(chosen, len(run.means))
    _core.tally_arms(tally, arms, run.means, run.rewards, run.value, run.available)
    return arms


def _read_only(part: Any) -> Any:
    if isinstance(part, np.ndarray):
        part = part.view()
        part.setflags(write=False)
    return part


def _arms(chosen: Any, horizon: int) -> Ints:
    name = "the arms that WholeRun's function returns"
    if chosen is None:
        raise TypeError("WholeRun's function must return its arms, but it returned None")
    try:
        arms = np.asarray(chosen)
    except ValueError:
        raise ValueError(f"{name} must be one array, of shape ({horizon},)") from None
    if arms.shape != (horizon,):
        raise ValueError(f"{name} must have shape ({horizon},), one a round, got {arms.shape}")
    return _inputs.integers(arms, name)
