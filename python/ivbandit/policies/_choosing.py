"""How a policy opens decisions, for one round or for many."""

import contextlib
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from ivbandit import epochs
from ivbandit._core import choose_shortcut
from ivbandit._inputs import Floats
from ivbandit._names import suggests_keywords
from ivbandit.policies import _requests, _rounds
from ivbandit.policies._decisions import (
    Decision,
    Decisions,
    IntervalDecision,
    IntervalDecisions,
    Slate,
    Slates,
    places_of,
    stacked,
)
from ivbandit.policies._predictor import Actions, Context, Contexts, Value
from ivbandit.policies._prices import Interval
from ivbandit.policies._state import PolicyState


class Choosing(PolicyState):
    def _probabilities(
        self, contexts: Any, actions: Any, instruments: Any = None, k: int = 0, **offer: Any
    ) -> tuple[Floats, _rounds.Rounds]:
        """What `choose_batch` would use if no decision waited. For slates it is (n, k, K).

        Unless given, instruments are 0: only values need them.
        """
        with self._lock:
            if instruments is None:
                instruments = np.zeros((len(contexts), self._core.instrument_columns()))
            rounds = self._many(contexts, actions, instruments, **offer)
            found = self._core.as_it_stands(rounds, k)
            return found.reshape(rounds.size, *[k][:k], -1) if len(found) else found, rounds

    def _before_choosing(self) -> None:
        if self._decision_log:
            self._decision_log.flush()

    def _after_choosing(self, first_id: int, rounds: _rounds.Rounds, places: int = 1) -> None:
        rounds.named.keep_in(self._core)
        with_record = bool(rounds.named.records) and not self._schema.context
        masks, labels = rounds.available, rounds.labels
        if with_record or masks is not None or (labels and labels != self._labels):
            by_round = with_record or (masks is not None and masks.size > rounds.arms)
            for i in range(rounds.size):
                if by_round or i == 0:
                    note = _requests.as_text(
                        _requests.names_of(self._labels, rounds, i, with_record)
                    )
                for place in range(places):
                    self._core.annotate(first_id + i * places + place, note)
        if self._decision_log:
            # The decisions stand. Rows of those that expired are tried again by the next call.
            with contextlib.suppress(OSError, ValueError):
                self._decision_log.flush()

    def _slates(self, rounds: _rounds.Rounds, k: int) -> list[Slate]:
        core, slates, first_id = self._core, [], self._core.rounds()
        if rounds.size * k > core.longest_batch():
            raise ValueError(
                f"{rounds.size * k:,} places would expire in part, as max_pending and "
                f"expire_after allow {core.longest_batch():,}"
            )
        try:
            for i in range(rounds.size):
                core.before_choosing(rounds, i, 1)
                made = core.choose_slate(rounds, i, k)
                labels = [rounds.labels[arm] for arm in made.arms] if rounds.labels else None
                slates.append(Slate(**vars(made), labels=labels))
            self._after_choosing(first_id, rounds, k)
        except BaseException:
            core.withdraw(first_id)
            raise
        return slates

    @overload
    def choose(
        self,
        context: Context,
        actions: Actions,
        instrument: ArrayLike | None = None,
        *,
        k: int,
        value: Value = None,
        cost: ArrayLike | None = None,
        available: ArrayLike | set[str] | None = None,
    ) -> Slate: ...
    @overload
    def choose(
        self,
        context: Context,
        actions: Interval,
        instrument: ArrayLike | None = None,
        *,
        value: Value = None,
        cost: ArrayLike | None = None,
        available: ArrayLike | set[str] | None = None,
    ) -> IntervalDecision: ...
    @overload
    def choose(
        self,
        context: Context,
        actions: Actions,
        instrument: ArrayLike | None = None,
        *,
        value: Value = None,
        cost: ArrayLike | None = None,
        available: ArrayLike | set[str] | None = None,
    ) -> Decision: ...
    @choose_shortcut
    @suggests_keywords
    def choose(
        self,
        context: Context,
        actions: Actions | Interval,
        instrument: ArrayLike | None = None,
        *,
        value: Value = None,
        cost: ArrayLike | None = None,
        available: ArrayLike | set[str] | None = None,
        k: int | None = None,
    ) -> Decision | IntervalDecision | Slate:
        """Chooses an arm for one round, and opens a decision that waits for its reward.

        The model sees arm k as the row ``[context, actions[k]]``. The arms may change from round to
        round, but the first round fixes the number of columns in the context, the actions and the
        instrument.

        Args:
            context: What is known before the choice. It is a row of numbers, or a record such as
                ``{"country": "SE", "age": None}``, or None if nothing is known. In a record, a
                list of numbers is an embedding, and a list of texts is a set of tags.
            actions: The arms on offer. Give their number K, which stands for one-hot rows; an array
                with a row of features for each arm; a mapping from labels to such rows; a list of
                names; or a mapping from names to records. An :class:`Interval` offers any number in
                a range. None offers the policy's ``labels``, or the actions of the table that it
                was started from.
            instrument: A row of numbers that move the context, and reach the reward in no other
                way. Where each arm has its own instrument, give K rows. Only :class:`IVBandit` and
                :class:`DIVELS` use it.
            value: What one unit of reward is worth on each arm. The policy maximises
                ``value[k] * mean reward - cost[k]``. Where the actions are prices, give a
                :class:`Margin`.
            cost: What it costs to play each arm, such as the cost of sending a coupon.
            available: A flag for each arm that says whether it can be played now, or the labels of
                the arms that can.
            k: The number of places in a slate, each of which gets a different arm. Each place
                counts as a decision. None chooses a single arm.

        Returns:
            A :class:`Decision`, a :class:`Slate` if ``k`` is given, or an
            :class:`IntervalDecision` if ``actions`` is an :class:`Interval`.

        Example:
            >>> import ivbandit as ivb
            >>> policy = ivb.IVBandit()
            >>> items = {"hat": {"warm": True}, "cap": {"warm": False}}
            >>> decision = policy.choose({"country": "SE"}, items, available=["hat"])
            >>> decision.label, decision.probability
            ('hat', 1.0)
        """
        with self._lock:
            core = self._core
            rounds = self._one(context, actions, instrument, value, available, cost)
            self._before_choosing()
            if k is not None:
                return self._slates(rounds, places_of(k))[0]
            if core.epoch_due():
                core.before_choosing(rounds, 0, 1)
            decision: Decision | IntervalDecision
            if rounds.interval is None:
                decision = core.choose(rounds, Decision, rounds.labels)
            else:
                decision = IntervalDecision(**vars(core.choose_action(rounds)))
            self._after_choosing(decision.id, rounds)
        return decision

    @overload
    def choose_batch(
        self,
        contexts: Contexts,
        actions: Actions,
        instruments: ArrayLike | None = None,
        *,
        k: int,
        value: Value = None,
        cost: ArrayLike | None = None,
        available: ArrayLike | set[str] | None = None,
        size: int | None = None,
    ) -> Slates: ...
    @overload
    def choose_batch(
        self,
        contexts: Contexts,
        actions: Interval,
        instruments: ArrayLike | None = None,
        *,
        value: Value = None,
        cost: ArrayLike | None = None,
        available: ArrayLike | set[str] | None = None,
        size: int | None = None,
    ) -> IntervalDecisions: ...
    @overload
    def choose_batch(
        self,
        contexts: Contexts,
        actions: Actions,
        instruments: ArrayLike | None = None,
        *,
        value: Value = None,
        cost: ArrayLike | None = None,
        available: ArrayLike | set[str] | None = None,
        size: int | None = None,
    ) -> Decisions: ...
    @suggests_keywords
    def choose_batch(
        self,
        contexts: Contexts,
        actions: Actions | Interval,
        instruments: ArrayLike | None = None,
        *,
        value: Value = None,
        cost: ArrayLike | None = None,
        available: ArrayLike | set[str] | None = None,
        size: int | None = None,
        k: int | None = None,
    ) -> Decisions | IntervalDecisions | Slates:
        """Chooses arms for n rounds, as n calls of :meth:`choose` would.

        If the call is interrupted, it leaves no decision open.

        Args:
            contexts: An array with a row for each round, a data frame, a list of records, or None.
            actions: The arms on offer in every round, in any form that :meth:`choose` takes. An
                array of shape (n, K, columns) gives each round its own.
            instruments: An array with a row for each round. Where each arm has its own instrument,
                its shape is (n, K, columns).
            value: As for :meth:`choose`, or an array of shape (n, K).
            cost: As for :meth:`choose`, or an array of shape (n, K).
            available: As for :meth:`choose`, or an array of shape (n, K).
            size: The number of rounds, if no other argument shows it.
            k: The number of places in each round's slate. None chooses single arms.

        Returns:
            :class:`Decisions`, :class:`Slates` if ``k`` is given, or :class:`IntervalDecisions` if
            ``actions`` is an :class:`Interval`.

        Example:
            >>> import ivbandit as ivb
            >>> policy = ivb.IVBandit()
            >>> decisions = policy.choose_batch([[0.1], [0.7], [0.4]], actions=2)
            >>> policy.observe_batch(decisions.ids, [1.0, 0.0, 0.5])
            >>> policy.observed
            3
        """
        with self._lock:
            core = self._core
            rounds = self._many(contexts, actions, instruments, value, available, cost, size)
            core.check(rounds)
            self._before_choosing()
            if places := places_of(k):
                return stacked(self._slates(rounds, places), places)
            n, first_id = rounds.size, core.rounds()
            ids = np.arange(first_id, first_id + n)
            arms, probabilities = np.empty(n, np.int64), np.empty((n, rounds.arms))
            drawn, densities = np.empty(n), np.empty(n)
            try:
                for first, count in epochs._pieces(core, rounds):
                    piece = slice(first, first + count)
                    if rounds.interval is None:
                        made = core.choose_batch(rounds, first, count)
                        arms[piece], probabilities[piece] = made.arms, made.probabilities
                    else:
                        found = core.choose_actions(rounds, first, count)
                        drawn[piece], densities[piece] = found.actions, found.densities
                self._after_choosing(first_id, rounds)
                if rounds.interval is not None:
                    return IntervalDecisions(ids, drawn, densities)
                names = [rounds.labels[arm] for arm in arms] if rounds.labels else None
                return Decisions(ids, arms, probabilities[np.arange(n), arms], probabilities, names)
            except BaseException:
                core.withdraw(first_id)  # Nobody has seen them, so nobody could answer them.
                raise
