"""Predictions, from a policy or from a snapshot of one."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any, Literal, overload

from numpy.typing import ArrayLike

from ivbandit import _core, _inputs
from ivbandit._inputs import Floats
from ivbandit._names import suggests_keywords
from ivbandit.policies import _rounds
from ivbandit.policies._decisions import Recommendation
from ivbandit.policies._prices import Interval, Margin

Context = ArrayLike | Mapping[str, Any] | None
Contexts = ArrayLike | Sequence[Mapping[str, Any]] | None
Actions = ArrayLike | Mapping[str, ArrayLike | Mapping[str, Any] | None] | None
Value = ArrayLike | Margin | None


class Predictor(_rounds.RoundReader):
    _lock: contextlib.AbstractContextManager[Any]

    @overload
    def predict(
        self, context: Context, actions: Actions, *, return_std: Literal[False] = False
    ) -> Floats: ...
    @overload
    def predict(
        self, context: Context, actions: Actions, *, return_std: Literal[True]
    ) -> tuple[Floats, Floats]: ...
    @suggests_keywords
    def predict(
        self, context: Context, actions: Actions, *, return_std: bool = False
    ) -> Floats | tuple[Floats, Floats]:
        """Estimates f, the mean reward that each arm would cause in a context.

        Args:
            context: The context, as for :meth:`Policy.choose`.
            actions: The arms, as for :meth:`Policy.choose`, but not an :class:`Interval`.
            return_std: Whether to return standard errors too. They say how well the mean reward is
                known, and leave out the noise of a single reward. :class:`DIVELS` and
                :class:`Uniform` have none.

        Returns:
            An array with an estimate for each arm. With ``return_std``, a pair of such arrays,
            which hold the estimates and their standard errors.
        """
        with self._lock:
            return _predictions(self._core, self._one(context, actions), return_std, 0)

    @overload
    def predict_batch(
        self, contexts: Contexts, actions: Actions, *, return_std: Literal[False] = False
    ) -> Floats: ...
    @overload
    def predict_batch(
        self, contexts: Contexts, actions: Actions, *, return_std: Literal[True]
    ) -> tuple[Floats, Floats]: ...
    @suggests_keywords
    def predict_batch(
        self, contexts: Contexts, actions: Actions, *, return_std: bool = False
    ) -> Floats | tuple[Floats, Floats]:
        """Estimates f for each arm in each of n rounds.

        Args:
            contexts: The contexts, as for :meth:`Policy.choose_batch`.
            actions: The arms, as for :meth:`Policy.choose_batch`, but not an :class:`Interval`.
            return_std: Whether to return standard errors too, as :meth:`predict` does.

        Returns:
            An array of shape (n, K). With ``return_std``, a pair of such arrays, which hold the
            estimates and their standard errors.
        """
        with self._lock:
            return _predictions(self._core, self._many(contexts, actions), return_std, slice(None))

    @suggests_keywords
    def best(
        self,
        context: Context,
        actions: Actions | Interval,
        *,
        value: Value = None,
        cost: ArrayLike | None = None,
        available: ArrayLike | set[str] | None = None,
    ) -> Recommendation:
        """Recommends the action for which ``value * f - cost`` looks highest.

        It does not explore, and opens no decision. :class:`DIVELS` and :class:`Uniform` cannot
        recommend, since they have no posterior. With a :class:`Margin`, a price whose profit is far
        less certain than that of others is passed over.

        Args:
            context: The context, as for :meth:`Policy.choose`.
            actions: The arms or the :class:`Interval` to choose from.
            value: What one unit of reward is worth on each arm, or a :class:`Margin`.
            cost: What it costs to play each arm.
            available: A flag for each arm that says whether it can be played, or the labels of the
                arms that can.

        Returns:
            A :class:`Recommendation`, which also has an interval for the action that is truly best.
        """
        with self._lock:
            found = self._core.best(self._one(context, actions, None, value, available, cost))
        return Recommendation(found.action, found.low, found.high, found.value)


def _predictions(
    core: "_core._Predictor", rounds: _rounds.Rounds, return_std: bool, rows: int | slice
) -> Floats | tuple[Floats, Floats]:
    if not _inputs.flag(return_std, "return_std"):
        return core.predict(rounds)[rows]
    found = core.predict_with_std(rounds)
    return found.mean[rows], found.std[rows]
