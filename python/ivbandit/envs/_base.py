"""What worlds have in common."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ivbandit import _core, _inputs
from ivbandit._inputs import Floats, Ints
from ivbandit._settings import Settings

_ROUNDS_A_DRAW = 64  # Enough to share the cost of a native call. The rounds do not depend on it.


@dataclass(frozen=True, kw_only=True, eq=False)
class Round:
    """One round with the truth behind it. The policy sees the arguments of `Policy.choose`.

    means: (K,), f for each arm.
    rewards: (K,), what choosing each arm would bring.
    taken: (K,), the arm that would really be taken after each choice.
    """

    actions: ArrayLike
    means: ArrayLike
    rewards: ArrayLike
    context: ArrayLike | None = None
    instrument: ArrayLike | None = None
    value: ArrayLike | None = None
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
        """The first n rounds of one instance."""
        return _draw(self._core.instance(_inputs.seed(seed)), _inputs.count(n, "n"))

    def log(self, *, seed: int = 0) -> Log | None:
        """The log that policies start from in one instance, if this world has one."""
        past = self._core.instance(_inputs.seed(seed)).log()
        if not len(past.rewards):
            return None
        return Log(past.contexts, past.actions, past.rewards, past.instruments)

    def _rounds(self, seed: int) -> Iterator[Round]:
        instance = self._core.instance(seed)
        while True:
            scenes = _draw(instance, _ROUNDS_A_DRAW)
            for i in range(_ROUNDS_A_DRAW):
                yield Round(
                    context=None if scenes.contexts is None else scenes.contexts[i],
                    actions=scenes.actions[i] if scenes.actions.ndim == 3 else scenes.actions,
                    instrument=None if scenes.instruments is None else scenes.instruments[i],
                    value=scenes.value,
                    means=scenes.means[i],
                    rewards=scenes.rewards[i],
                    taken=None if scenes.taken is None else scenes.taken[i],
                )


def _draw(instance: _core.Instance, n: int) -> Scenes:
    drawn = instance.draw(n)
    actions, instruments, arms = drawn.actions, drawn.instruments, drawn.means.shape[1]
    if drawn.instruments_by_arm:
        actions, instruments = (np.reshape(part, (n, arms, -1)) for part in (actions, instruments))
    return Scenes(
        contexts=drawn.contexts if drawn.contexts.size else None,
        actions=actions,
        instruments=instruments if instruments.size else None,
        value=drawn.value[0] if drawn.value.size else None,
        means=drawn.means,
        rewards=drawn.rewards,
        taken=drawn.taken.reshape(n, arms) if drawn.taken.size else None,
    )
