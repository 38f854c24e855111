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
    """One round of a world of your own, together with the truth behind it.

    The policy sees only the fields that are arguments of :meth:`ivbandit.Policy.choose`. Every
    argument is given by keyword.

    Args:
        actions: The K arms on offer. For an :class:`~ivbandit.Interval`, the arms are K evenly
            spread points from one end to the other, and an action counts as the nearest of them.
        means: The true f of each arm, from which regret is computed.
        rewards: The reward that choosing each arm would bring in this round.
        context: The context, if there is one.
        instrument: The instrument, if there is one.
        value: What one unit of reward is worth on each arm, or a :class:`~ivbandit.Margin`.
        available: A flag for each arm that says whether it can be played.
        taken: For each arm that might be chosen, the arm that would really be taken. None says that
            every choice is followed.

    Example:
        >>> import ivbandit as ivb
        >>> def coins(rng):
        ...     while True:
        ...         heads = rng.random(2) < [0.3, 0.7]
        ...         yield ivb.envs.Round(actions=2, means=[0.3, 0.7], rewards=heads)
        >>> result = ivb.simulate(coins, ivb.GKBUCB(), horizon=200, runs=1)
        >>> bool(result.final_regret[0] < 20)  # Uniform play would lose about 40.
        True
    """

    actions: ArrayLike | Interval
    means: ArrayLike
    rewards: ArrayLike
    context: ArrayLike | None = None
    instrument: ArrayLike | None = None
    value: ArrayLike | Margin | None = None
    available: ArrayLike | None = None
    taken: ArrayLike | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Rounds:
    """A block of n rounds of a world of your own, which is far quicker than n of :class:`Round`.

    The results are those of the same rounds, yielded one by one. Blocks may have any lengths, and
    may be mixed with single rounds. Rounds beyond the horizon are left out. Every argument is given
    by keyword, and every number must be finite. Where an argument has a column for each of the K
    arms, one of shape (K,) holds for all n rounds, except that `rewards` gives n and K.

    Args:
        actions: The number K, or a table of shape (K, columns) or (n, K, columns), or an
            :class:`~ivbandit.Interval` as in :class:`Round`.
        means: The true f of each arm, with shape (n, K).
        rewards: The reward that choosing each arm would bring, with shape (n, K).
        context: The contexts, with shape (n, columns), if there are any.
        instrument: The instruments, with shape (n, columns), or (n, K, columns) if each arm has its
            own.
        value: What one unit of reward is worth on each arm, with shape (n, K), or a
            :class:`~ivbandit.Margin`.
        available: Flags of shape (n, K) that say which arms can be played.
        taken: The arm that would really be taken after each choice, with shape (n, K).

    Example:
        >>> import ivbandit as ivb
        >>> def coins(rng):
        ...     while True:
        ...         heads = rng.random((100, 2)) < [0.3, 0.7]
        ...         yield ivb.envs.Rounds(actions=2, means=[0.3, 0.7], rewards=heads)
        >>> result = ivb.simulate(coins, ivb.GKBUCB(), horizon=200, runs=1)
        >>> bool(result.final_regret[0] < 20)  # Uniform play would lose about 40.
        True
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
    """Some rounds of a world and the truth behind them, as :meth:`World.sample` gives them.

    It is a named tuple. For n rounds of K arms, its first four fields have the shapes that
    :meth:`ivbandit.Policy.choose_batch` takes.

    Attributes:
        contexts: The context of each round, or None if the world has none.
        actions: A row of features for each arm, or K such rows for each round if they change.
        instruments: The instrument of each round, or None if the world has none.
        value: What one unit of reward is worth on each arm, or None.
        means: The true f of each arm in each round, with shape (n, K).
        rewards: The reward that choosing each arm would bring, with shape (n, K).
        taken: The arm that would really be taken after each choice, with shape (n, K). It is None
            if every choice is followed.

    Example:
        >>> import ivbandit as ivb
        >>> scenes = ivb.envs.Crossing(n_arms=4).sample(10)
        >>> scenes.contexts.shape, scenes.actions.shape, scenes.means.shape
        ((10, 2), (4, 2), (10, 4))
    """

    contexts: Floats | None
    actions: Floats
    instruments: Floats | None
    value: Floats | None
    means: Floats
    rewards: Floats
    taken: Ints | None


class Log(NamedTuple):
    """The past rounds of a world, as :meth:`World.log` gives them.

    It is a named tuple of the arguments of :meth:`ivbandit.Policy.warm_start`, in their order.

    Attributes:
        contexts: A row with the context of each round.
        actions_taken: A row with the action of each round.
        rewards: The reward of each round.
        instruments: A row with the instrument of each round.

    Example:
        >>> import ivbandit as ivb
        >>> seasons, prices, units, costs = ivb.envs.Pricing(log_rows=100).log()
        >>> prices.shape, units.shape
        ((100, 1), (100,))
    """

    contexts: Floats
    actions_taken: Floats
    rewards: Floats
    instruments: Floats


class World(Settings):
    """The base of the built-in worlds, which holds the methods that they share.

    A world is a recipe. Each run of a simulation draws an *instance* of it, which has its own
    random parameters. A world cannot be changed, and its arguments can be read as attributes.

    Example:
        >>> import ivbandit as ivb
        >>> world = ivb.envs.Cubic(rho=0.8)
        >>> world.rho, world.sample(5).rewards.shape, world.log()
        (0.8, (5, 4), None)
    """

    _core: _core.World

    def sample(self, n: int, *, seed: int = 0) -> Scenes:
        """Draws the first rounds of one instance, together with the truth behind them.

        Args:
            n: The number of rounds.
            seed: The seed of the instance.

        Returns:
            The rounds, as :class:`Scenes`. An interval of actions comes as evenly spread arms.
        """
        return _scenes(self._core.instance(_inputs.seed(seed)).draw(_inputs.count(n, "n")))

    def log(self, *, seed: int = 0) -> Log | None:
        """Draws the log that policies start from in one instance.

        Args:
            seed: The seed of the instance.

        Returns:
            A :class:`Log`, or None if this world has none.
        """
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
