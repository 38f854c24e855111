"""A policy at one moment."""

import contextlib
from typing import Any, NoReturn, Self

from numpy.typing import ArrayLike

from ivbandit import _core
from ivbandit._inputs import Floats
from ivbandit._names import suggests_keywords
from ivbandit.policies import _rounds
from ivbandit.policies._labels import Labels
from ivbandit.policies._predictor import Actions, Context, Contexts, Predictor, Value


class Snapshot(Predictor):
    """A policy as it stood when :meth:`Policy.snapshot` was called.

    A snapshot never changes, so any number of threads may use it at once, without waiting for each
    other or for the policy. It makes no decisions, takes no rewards, and cannot be pickled.

    Example:
        >>> import ivbandit as ivb
        >>> policy = ivb.KernelUCB()
        >>> frozen = policy.snapshot()
        >>> policy.observe(policy.choose([0.5], 2).id, 1.0)
        >>> frozen.probabilities([0.5], 2).tolist()  # It has not seen that reward.
        [0.5, 0.5]
    """

    _lock = contextlib.nullcontext()

    def __init__(self) -> None:
        raise TypeError("a Snapshot comes from a policy's snapshot()")

    @classmethod
    def _of(cls, core: _core.Snapshot, labels: Labels, schema: "_core._Schema") -> Self:
        snapshot = object.__new__(cls)
        vars(snapshot).update(_core=core, _labels=labels, _schema=schema)
        return snapshot

    @suggests_keywords
    def probabilities(
        self,
        context: Context,
        actions: Actions,
        instrument: ArrayLike | None = None,
        *,
        value: Value = None,
        cost: ArrayLike | None = None,
        available: ArrayLike | set[str] | None = None,
    ) -> Floats:
        """Gives the probabilities with which :meth:`Policy.choose` would have played each arm.

        Args:
            context: The context, as for :meth:`Policy.choose`.
            actions: The arms, as for :meth:`Policy.choose`, but not an :class:`Interval`.
            instrument: The instrument, if the policy's rounds have one.
            value: What one unit of reward is worth on each arm, or a :class:`Margin`.
            cost: What it costs to play each arm.
            available: A flag for each arm that says whether it can be played, or the labels of the
                arms that can.

        Returns:
            An array with a probability for each arm.
        """
        rounds = self._one(context, actions, instrument, value, available, cost)
        return self._of_arms(rounds).reshape(-1)

    @suggests_keywords
    def probabilities_batch(
        self,
        contexts: Contexts,
        actions: Actions,
        instruments: ArrayLike | None = None,
        *,
        value: Value = None,
        cost: ArrayLike | None = None,
        available: ArrayLike | set[str] | None = None,
        size: int | None = None,
    ) -> Floats:
        """Gives the probabilities that :meth:`Policy.choose_batch` would have used in n rounds.

        Args:
            contexts: The contexts, as for :meth:`Policy.choose_batch`.
            actions: The arms, as for :meth:`Policy.choose_batch`, but not an :class:`Interval`.
            instruments: The instruments, if the policy's rounds have them.
            value: As for :meth:`probabilities`, or an array of shape (n, K).
            cost: As for :meth:`probabilities`, or an array of shape (n, K).
            available: As for :meth:`probabilities`, or an array of shape (n, K).
            size: The number of rounds, if no other argument shows it.

        Returns:
            An array of shape (n, K), each of whose rows sums to 1.
        """
        rounds = self._many(contexts, actions, instruments, value, available, cost, size)
        return self._of_arms(rounds)

    def _of_arms(self, rounds: _rounds.Rounds) -> Floats:
        if rounds.interval is not None:
            raise TypeError("an Interval has no arms to give probabilities; list some actions")
        return self._core.probabilities(rounds)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("a Snapshot cannot be changed; take a new one")

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Snapshot cannot be pickled; send the policy, and take a snapshot there")
