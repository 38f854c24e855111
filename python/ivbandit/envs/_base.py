"""What worlds have in common."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ivbandit import _core, _inputs
from ivbandit._inputs import Floats, Ints
from ivbandit._settings import Settings
from ivbandit.policies import Interval, Margin

_ROUNDS_A_DRAW = 64  # Enough to share the cost of a native call. The rounds do not depend on it.


@dataclass(frozen=True, kw_only=True, eq=False)
class Round:
    """One round with the truth behind it. The policy sees the arguments of `Policy.choose`.

    means: (K,), f for each arm.
    rewards: (K,), what choosing each arm would bring.
    taken: (K,), the arm that would really be taken after each choice.

    Where `actions` is an `Interval`, the K arms are evenly spread over it from end to end, and an
    action counts as the nearest of them.
    """

    actions: ArrayLike | Interval
    means: ArrayLike
    rewards: ArrayLike
    context: ArrayLike | None = None
    instrument: ArrayLike | None = None
    value: ArrayLike | Margin | None = None
    available: ArrayLike | None = None
    taken: ArrayLike | None = None


class Scenes(NamedTuple):
    """n rounds, with the shapes of `Policy.choose_batch`. Means, rewards and taken are (n, K)."""

    contexts: Floats | None
    actions: Floats
    instruments: Floats | None
    value: Floats | None
    means: Floats
    rewards: Floats
    taken: Ints | None


class Log(NamedTuple):
    """The arguments of `Policy.warm_start`, in order."""

    contexts: Floats
    actions_taken: Floats
    rewards: Floats
    instruments: Floats


class World(Settings):
    """The base of the built-in worlds. Each run draws its own parameters."""

    _core: _core.World

    def sample(self, n: int, *, seed: int = 0) -> Scenes:
        """The first n rounds of one instance. An interval comes as evenly spread actions."""
        return _scenes(self._core.instance(_inputs.seed(seed)).draw(_inputs.count(n, "n")))

    def log(self, *, seed: int = 0) -> Log | None:
        """The log that policies start from in one instance, if this world has one."""
        past = self._core.instance(_inputs.seed(seed)).log()
        if not len(past.rewards):
            return None
        return Log(past.contexts, past.actions, past.rewards, past.instruments)

    def _rounds(self, seed: int) -> Iterator[Round]:
        instance = self._core.instance(seed)
        while True:
            drawn = instance.draw(_ROUNDS_A_DRAW)
            scenes = _scenes(drawn)
            for i in range(_ROUNDS_A_DRAW):
                actions = scenes.actions[i] if scenes.actions.ndim == 3 else scenes.actions
                yield Round(
                    context=None if scenes.contexts is None else scenes.contexts[i],
                    actions=Interval(*drawn.interval[0]) if drawn.interval.size else actions,
                    instrument=None if scenes.instruments is None else scenes.instruments[i],
                    value=Margin(drawn.unit_cost[i, 0]) if drawn.unit_cost.size else scenes.value,
                    means=scenes.means[i],
                    rewards=scenes.rewards[i],
                    taken=None if scenes.taken is None else scenes.taken[i],
                )


def _scenes(drawn: "_core._Scenes") -> Scenes:
    actions, instruments, (n, arms) = drawn.actions, drawn.instruments, drawn.means.shape
    value = drawn.value if drawn.unit_cost.size else drawn.value.reshape(-1)
    if drawn.instruments_by_arm:
        actions, instruments = (np.reshape(part, (n, arms, -1)) for part in (actions, instruments))
    return Scenes(
        contexts=drawn.contexts if drawn.contexts.size else None,
        actions=actions,
        instruments=instruments if instruments.size else None,
        value=value if value.size else None,
        means=drawn.means,
        rewards=drawn.rewards,
        taken=drawn.taken.reshape(n, arms) if drawn.taken.size else None,
    )
