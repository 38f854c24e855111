"""The methods that every policy has."""

import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ivbandit import _core, _inputs, epochs
from ivbandit._inputs import Floats, Ints
from ivbandit._names import suggests_keywords
from ivbandit._settings import describe
from ivbandit.policies import _rounds

MAX_PENDING = 1_000_000


class Decision(NamedTuple):
    """One choice. Give `id` back to `Policy.observe` with the reward."""

    id: int
    arm: int
    probability: float
    probabilities: Floats


class Decisions(NamedTuple):
    """n choices. `probability` (n,) is of the arms chosen; `probabilities` (n, K) is of all."""

    ids: Ints
    arms: Ints
    probability: Floats
    probabilities: Floats


class Policy:
    """The base of all policies. A call that raises changes nothing, and threads may share one."""

    def __init__(self, core: _core.Policy, settings: dict[str, Any]) -> None:
        self._core = core
        self._settings = settings
        self._lock = threading.Lock()

    def __repr__(self) -> str:
        return describe(self, self._settings)

    @suggests_keywords
    def choose(
        self,
        context: ArrayLike | None,
        actions: ArrayLike,
        instrument: ArrayLike | None = None,
        *,
        value: ArrayLike | None = None,
        available: ArrayLike | None = None,
    ) -> Decision:
        """Picks an arm. The kernel sees arm k as ``[context, actions[k]]``.

        context: (dc,), or None.
        actions: (K, da), or a number of arms, which stands for one-hot rows.
        instrument: (dz,), or (K, dz) where each arm has its own, or None.
        value: (K,). The policy then maximises ``value[k] * f``, such as price times units.
        available: (K,), false for arms that cannot be played now.
        """
        core = self._core
        with self._lock:
            rounds = _rounds.one(core, context, actions, instrument, value, available)
            epochs._before_choice(core, rounds)
            return Decision(*core.choose(rounds))

    @suggests_keywords
    def choose_batch(
        self,
        contexts: ArrayLike | None,
        actions: ArrayLike,
        instruments: ArrayLike | None = None,
        *,
        value: ArrayLike | None = None,
        available: ArrayLike | None = None,
        size: int | None = None,
    ) -> Decisions:
        """The same as n calls of `choose`, with a first axis of length n on each argument.

        `actions`, `value` and `available` may leave that axis out to hold for every round.
        `size` gives n when no argument does.
        """
        core = self._core
        with self._lock:
            rounds = _rounds.many(core, contexts, actions, instruments, value, available, size)
            core.check(rounds)
            n, n_arms = rounds[:2]
            ids = np.arange(core.rounds(), core.rounds() + n)
            arms, probabilities = np.empty(n, np.int64), np.empty((n, n_arms))
            for first, count in epochs._pieces(core, n):
                piece = slice(first, first + count)
                arms[piece], probabilities[piece] = core.choose_batch(rounds, first, count)
        return Decisions(ids, arms, probabilities[np.arange(n), arms], probabilities)

    @suggests_keywords
    def observe(self, id: int, reward: float, *, taken: int | None = None) -> None:
        """Gives a decision its reward, however late. `taken` is the arm really taken."""
        id, reward = _inputs.integer(id, "id"), _inputs.number(reward, "reward")
        taken = None if taken is None else _inputs.integer(taken, "taken")
        with self._lock:
            self._core.observe(id, reward, taken)
            epochs._after_rewards(self._core)

    @suggests_keywords
    def observe_batch(
        self, ids: ArrayLike, rewards: ArrayLike, *, taken: ArrayLike | None = None
    ) -> None:
        """`observe` for many decisions. If one row is bad, none counts."""
        arms = None if taken is None else _inputs.integers(taken, "taken")
        ids, rewards = _inputs.integers(ids, "ids"), _inputs.vector(rewards, "rewards")
        with self._lock:
            self._core.observe_batch(ids, rewards, arms)
            epochs._after_rewards(self._core)

    def predict(self, context: ArrayLike | None, actions: ArrayLike) -> Floats:
        """The estimate of f for each arm: (K,)."""
        with self._lock:
            rounds = _rounds.one(self._core, context, actions, None, None, None)
            return self._core.predict(rounds).reshape(-1)

    def predict_batch(self, contexts: ArrayLike | None, actions: ArrayLike) -> Floats:
        """The estimate of f for each round and arm: (n, K)."""
        with self._lock:
            return self._core.predict(_rounds.many(self._core, contexts, actions))

    @property
    def rounds(self) -> int:
        """Decisions made so far."""
        return self._core.rounds()

    @property
    def observed(self) -> int:
        """Rewards learnt from so far."""
        return self._core.observed()

    @property
    def pending(self) -> int:
        """Decisions that still wait for a reward."""
        return self._core.pending()

    @property
    def expired(self) -> int:
        """Decisions that stopped waiting."""
        return self._core.expired()

    @property
    def epoch(self) -> int:
        """The current epoch, from 1."""
        return self._core.epoch()


def common_options(seed: int, max_pending: int) -> _core.PolicyOptions:
    return _core.PolicyOptions(_inputs.seed(seed), _inputs.integer(max_pending, "max_pending"))
