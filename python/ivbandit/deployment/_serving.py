"""The calls of a deployment that serve requests: items, decisions and rewards."""

import copy
import itertools
import numbers
import os
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, overload

from numpy.typing import ArrayLike

from ivbandit._names import suggests_keywords
from ivbandit.deployment import _offers, _rewards
from ivbandit.deployment._journal import Journal
from ivbandit.deployment._stores._store import lock_state
from ivbandit.deployment._worker import Worker
from ivbandit.policies import Decision, Interval, IntervalDecision, Policy, Slate, _records
from ivbandit.policies._predictor import Actions, Context, Value

if TYPE_CHECKING:
    from ivbandit.logs._running import Asked

_MOST_ID_LETTERS = 256


class Serving:
    def __init__(self, journal: Journal) -> None:
        self._journal, self._worker = journal, Worker(journal)
        self._unseen: list[str] = []  # Ids that were made up for calls that then failed.

    @property
    def policy(self) -> Policy:
        """A copy of the policy that is served. Changing it does not change the deployment."""
        return self._worker.loaded().policy

    @property
    def items(self) -> dict[str, dict[str, Any]]:
        """A copy of the stored items, by name."""
        return copy.deepcopy(dict(self._stored()))

    def put_items(self, items: Mapping[str, Mapping[str, Any] | None] | Iterable[str]) -> None:
        """Stores items, or replaces their records, for all workers.

        From then on, a list of names in :meth:`choose` means stored items, and None offers them
        all. An item keeps what was learnt about it when its record changes.

        Args:
            items: A mapping from names to records, or a list of names.

        Example:
            >>> import ivbandit as ivb
            >>> with ivb.Deployment.create("hats.db", ivb.IVBandit()) as live:
            ...     live.put_items({"hat": {"price": 19}, "cap": {"price": 9}, "fez": None})
            ...     live.remove_items(["cap"])
            ...     sorted(live.choose({"country": "SE"}, k=2).labels)
            ['fez', 'hat']
        """
        items = items if isinstance(items, Mapping) else _offers.names_of(items)
        if not len(items):
            return
        if (records := _records.items_in(items)) is None:
            raise TypeError("items must be a mapping from names to records, or a list of names")
        with self._journal.transaction():
            lock_state(self._journal.store)
            others = _offers.like(self._stored(), records)
            # What no decision could offer, alone or beside the others, is refused now.
            self._worker.refreshed().policy._core.encode([], [*others, *records.items()], False)
            self._worker.reader.catalogues.change(records)

    def remove_items(self, names: Iterable[str]) -> None:
        """Takes stored items off offer, for all workers. Their open decisions still take rewards.

        Args:
            names: Their names. One that is not stored is passed over.
        """
        self._worker.reader.catalogues.change(dict.fromkeys(_offers.names_of(names)))

    @overload
    def choose(
        self,
        context: Context,
        actions: Actions = None,
        instrument: ArrayLike | None = None,
        *,
        k: int,
        id: str | int | None = None,
        value: Value = None,
        cost: ArrayLike | None = None,
        available: ArrayLike | set[str] | None = None,
    ) -> Slate: ...
    @overload
    def choose(
        self,
        context: Context,
        actions: Actions | Interval = None,
        instrument: ArrayLike | None = None,
        *,
        id: str | int | None = None,
        value: Value = None,
        cost: ArrayLike | None = None,
        available: ArrayLike | set[str] | None = None,
    ) -> Decision | IntervalDecision: ...
    @suggests_keywords
    def choose(
        self,
        context: Context,
        actions: Actions | Interval = None,
        instrument: ArrayLike | None = None,
        *,
        id: str | int | None = None,
        value: Value = None,
        cost: ArrayLike | None = None,
        available: ArrayLike | set[str] | None = None,
        k: int | None = None,
    ) -> Decision | IntervalDecision | Slate:
        """Chooses an arm as :meth:`Policy.choose` does, and writes the decision to the journal.

        Args:
            context: What is known before the choice, as for :meth:`Policy.choose`.
            actions: The arms on offer, as for :meth:`Policy.choose`. Once :meth:`put_items` has
                been called, a list of names means stored items, and None offers them all.
            instrument: The instrument, as for :meth:`Policy.choose`.
            id: Your own id for the decision, as a whole number or text of up to 256 characters. The
                same id again gives the same decision, so a request can safely be retried. None
                makes one up.
            value: What one unit of reward is worth on each arm, or a :class:`Margin`.
            cost: What it costs to play each arm.
            available: A flag for each arm that says whether it can be played now, or the labels of
                the arms that can.
            k: The number of places in a slate. None chooses a single arm.

        Returns:
            A :class:`Decision` with that id, a :class:`Slate` if ``k`` is given, or an
            :class:`IntervalDecision` if the actions are an :class:`Interval`.
        """
        if self._unseen:
            self._withdraw_unseen()
        own = f"d{time.time_ns():x}{os.urandom(8).hex()}" if id is None else id
        key = key_of(own)
        try:
            event = self._worker.choose(
                key, k, context, actions, instrument, value, available, cost
            )
        except OSError:
            if id is None:
                self._unseen.append(key)
            raise
        return event.decision(own)

    @suggests_keywords
    def observe(
        self,
        id: str | int,
        reward: float | ArrayLike,
        *,
        taken: int | str | None = None,
        event: str | int | None = None,
    ) -> bool:
        """Writes a decision's reward to the journal. Any worker may do so.

        Args:
            id: The id of the decision.
            reward: What was observed, as for :meth:`Policy.observe`. A slate takes a list.
            taken: The number or the name of the arm that was really taken, if the choice was not
                followed.
            event: Where rewards add up, your own name for this one, such as an order's number. A
                reward counts once for each name. Without a name, it counts once for each amount.

        Returns:
            True if the reward counts, and False if it came late or again, or the decision is
            damaged.

        Raises:
            ValueError: If the id was never used, or has been pruned or forgotten.
        """
        outcome = self._credit(id, reward, taken, event)
        self._count([outcome])
        if outcome == "unknown":
            raise ValueError(f"unknown decision id {id!r}")
        return outcome is None

    def _credit(self, id: Any, reward: Any, taken: Any, event: Any) -> str | None:
        delivery = None if event is None else key_of(event, "an event")
        return _rewards.credit(self._worker, key_of(id), reward, taken, delivery)

    def _count(self, outcomes: list[str | None]) -> None:
        for kind in ("late", "repeated", "unknown"):
            if kind in outcomes:
                self._journal.count(kind, outcomes.count(kind))

    def _withdraw_unseen(self) -> None:
        """A server may have stored a decision whose answer was lost, and which nobody can retry."""
        for key in self._unseen[:]:
            if event := self._journal.find(key):
                self._journal.remove([(event.number, False)], None)
            self._unseen = [each for each in self._unseen if each != key]

    def _stored(self) -> _records.Stock:
        key = self._journal.head().stored
        return self._worker.reader.catalogues[key] if key else _records.Stock()

    def _adds_rewards(self) -> bool:
        return self._journal.adds_rewards

    def _choose_all(self, asked: "Asked", ids: Sequence[str] | None) -> list[Any]:
        own_ids, before = itertools.repeat(None) if ids is None else iter(ids), self._worker.current
        try:
            with self._journal.transaction():
                return asked.one_by_one(
                    lambda *given, **others: self.choose(*given, id=next(own_ids), **others)
                )
        except BaseException:
            self._worker.current = before  # A start may have been taken back.
            raise

    def _observe_all(
        self, outcomes: Sequence[tuple[str, Any, Any, Any]], skip_unknown: bool
    ) -> list[str]:
        with self._journal.transaction():
            found = [self._credit(*outcome) for outcome in outcomes]
            if "unknown" in found and not skip_unknown:
                raise ValueError(f"unknown decision id {outcomes[found.index('unknown')][0]!r}")
            self._count(found)
        return [
            f"skipped {count:,} {kind} rewards" for kind, count in Counter(found).items() if kind
        ]


def key_of(id: Any, what: str = "an id") -> str:
    """17 and "17" are one id, as a table would not tell them apart."""
    if type(id) is not str and (isinstance(id, bool) or not isinstance(id, str | numbers.Integral)):
        raise TypeError(f"{what} must be text or a whole number, got {id!r}")
    if not 0 < len(key := str(id)) <= _MOST_ID_LETTERS:
        raise ValueError(
            f"{what} must have from 1 to {_MOST_ID_LETTERS} characters, got {len(key):,}"
        )
    return key
