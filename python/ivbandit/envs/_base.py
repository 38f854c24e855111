"""What worlds have in common."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ivbandit import _core, _inputs
from ivbandit._inputs import Floats, Ints
from ivbandit._settings import Settings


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
        log = Log(*self._core.instance(_inputs.seed(seed)).log())
        return log if len(log.rewards) else None

    def _rounds(self, seed: int) -> Iterator[Round]:
        instance = self._core.instance(seed)
        while True:
            contexts, actions, instruments, value, means, rewards, taken = _draw(instance, 64)
            for i in range(64):
                yield Round(
                    context=None if contexts is None else contexts[i],
                    actions=actions[i] if actions.ndim == 3 else actions,
                    instrument=None if instruments is None else instruments[i],
                    value=value,
                    means=means[i],
                    rewards=rewards[i],
                    taken=None if taken is None else taken[i],
                )


def _draw(instance: _core.Instance, n: int) -> Scenes:
    contexts, actions, instruments, by_arm, value, means, rewards, taken = instance.draw(n)
    arms = means.shape[1]
    if by_arm:
        actions, instruments = (np.reshape(part, (n, arms, -1)) for part in (actions, instruments))
    return Scenes(
        contexts if contexts.size else None,
        actions,
        instruments if instruments.size else None,
        value[0] if value.size else None,
        means,
        rewards,
        taken.reshape(n, arms) if taken.size else None,
    )
