"""Predictions, from a policy or from a snapshot of one."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NoReturn, Self, overload

from numpy.typing import ArrayLike

from ivbandit import _core, _inputs
from ivbandit._inputs import Floats
from ivbandit._names import suggests_keywords
from ivbandit.policies import _rounds
from ivbandit.policies._decisions import Recommendation
from ivbandit.policies._labels import Labels
from ivbandit.policies._prices import Interval, Margin

Context = ArrayLike | Mapping[str, Any] | None
Contexts = ArrayLike | Sequence[Mapping[str, Any]] | None
Actions = ArrayLike | Mapping[str, ArrayLike | Mapping[str, Any] | None] | None
Value = ArrayLike | Margin | None


class Predictor:
    _schema: "_core._Schema"
    _core: "_core._Predictor"
    _labels: Labels
    _lock: contextlib.AbstractContextManager[Any]

    def _one(
        self,
        context: Any,
        actions: Any,
        instrument: Any = None,
        value: Any = None,
        available: Any = None,
        cost: Any = None,
    ) -> tuple[Labels, _rounds.Rounds]:
        if actions is None:
            actions, value = self._own_offer(context, value)
        return _rounds.one(
            self._core, self._labels, context, actions, instrument, value, available, cost
        )

    def _many(
        self,
        contexts: Any,
        actions: Any,
        instruments: Any = None,
        value: Any = None,
        available: Any = None,
        cost: Any = None,
        size: int | None = None,
    ) -> tuple[Labels, _rounds.Rounds]:
        if actions is None:
            actions, value = self._own_offer(contexts, value)
        return _rounds.many(
            self._core, self._labels, contexts, actions, instruments, value, available, cost, size
        )

    def _own_offer(self, contexts: Any, value: Any) -> tuple[Any, Any]:
        """The actions and values of a policy that was made from a table."""
        own = self._schema
        if value is None and own.cost_column:
            try:
                rows = isinstance(contexts, list)
                costs = (
                    [row[own.cost_column] for row in contexts]
                    if rows
                    else contexts[own.cost_column]
                )
            except (LookupError, TypeError):
                raise ValueError(
                    f"give the unit cost as {own.cost_column!r} in a record, or as a Margin"
                ) from None
            value = Margin(costs)
        elif value is None and own.unit_cost is not None:
            value = Margin(own.unit_cost)
        elif value is None and own.value.size:
            value = own.value
        return Interval(
            *own.interval
        ) if own.interval else own.actions if own.actions.size else None, value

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
        """The estimate of f for each arm: (K,).

        With `return_std` it returns the estimates and their standard errors, which say how well
        the mean reward is known and leave out the noise of a single reward.
        """
        with self._lock:
            _, rounds = self._one(context, actions)
            return _predictions(self._core, rounds, return_std, 0)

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
        """`predict` for each round: (n, K)."""
        with self._lock:
            _, rounds = self._many(contexts, actions)
            return _predictions(self._core, rounds, return_std, slice(None))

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
        """The action whose ``value * f - cost`` looks highest, with an interval for the true one.

        The arguments are those of `Policy.choose`. It neither explores nor opens a decision.
        """
        with self._lock:
            _, rounds = self._one(context, actions, None, value, available, cost)
            found = self._core.best(rounds)
        return Recommendation(found.action, found.low, found.high, found.value)


class Snapshot(Predictor):
    """A policy as it stood when `Policy.snapshot` was called.

    It never changes, and any number of threads may use it at once without waiting for each other
    or for the policy. It makes no decisions and takes no rewards.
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
        """The probabilities that `Policy.choose` would have used for these arguments: (K,)."""
        _, rounds = self._one(context, actions, instrument, value, available, cost)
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
        """The same for the arguments of `Policy.choose_batch`: (n, K)."""
        _, rounds = self._many(contexts, actions, instruments, value, available, cost, size)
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


def _predictions(
    core: "_core._Predictor", rounds: _rounds.Rounds, return_std: bool, rows: int | slice
) -> Floats | tuple[Floats, Floats]:
    if not _inputs.flag(return_std, "return_std"):
        return core.predict(rounds)[rows]
    found = core.predict_with_std(rounds)
    return found.mean[rows], found.std[rows]
