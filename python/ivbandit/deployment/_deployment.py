"""A policy that several processes run together, and that is learnt from their journal."""

import contextlib
import copy
import itertools
import math
import numbers
import os
import time
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from ivbandit import _inputs
from ivbandit._names import suggests_keywords, unknown
from ivbandit._saving import PathLike
from ivbandit.deployment import _events, _learning, _offers
from ivbandit.deployment._catalogues import Catalogues
from ivbandit.deployment._journal import Head, Journal
from ivbandit.deployment._learning import policy_in
from ivbandit.deployment._sqlite import _journal as _sqlite
from ivbandit.deployment._status import COUNTS, Status
from ivbandit.policies import (
    Decision,
    Interval,
    IntervalDecision,
    Policy,
    Slate,
    _records,
    _requests,
)
from ivbandit.policies._decisions import places_of
from ivbandit.policies._event import Event
from ivbandit.policies._predictor import Actions, Context, Value

if TYPE_CHECKING:
    import pyarrow as pa

    from ivbandit.logs._running import Asked

_MOST_ID_LETTERS = 256

_MOST_REQUEST_BYTES = 1 << 20


class _Current(NamedTuple):
    head: Head
    policy: Policy  # Nothing changes it, so threads share it without a lock.
    waiting: Iterator[int]  # It counts the decisions that this worker adds to the unlearnt ones.


class Deployment:
    """A policy in one SQLite file, which any processes and threads on one machine may share.

    :meth:`create` makes the file, and each worker then opens it. A worker decides from the latest
    published policy, and writes each decision and reward to the file's journal. :meth:`learn` turns
    the journal into the next policy. Used in a ``with`` statement, a deployment is closed at the
    end.

    Args:
        path: The file to open, which must be on a local disk.
        sync: Whether each write reaches the disk before the call returns. False is faster, and
            still survives the crash of any program, but a power cut may then lose the last moments.

    Example:
        >>> import ivbandit as ivb
        >>> ivb.Deployment.create("shop.db", ivb.IVBandit()).close()
        >>> with ivb.Deployment("shop.db") as live:
        ...     decision = live.choose({"country": "SE"}, ["hat", "cap"], id="request-17")
        ...     live.observe("request-17", 1.0)
        ...     live.learn()
        True
        1
    """

    @suggests_keywords
    def __init__(self, path: PathLike, *, sync: bool = True) -> None:
        self._path, self._sync = Path(path).resolve(strict=True), _inputs.flag(sync, "sync")
        self._journal: Journal = _sqlite.opened(self._path, self._sync)
        self._catalogues = Catalogues(self._journal)
        self._current = self._loaded()

    @classmethod
    @suggests_keywords
    def create(
        cls,
        path: PathLike,
        policy: Policy,
        reward_window: float | None = None,
        default_reward: float | None = None,
        *,
        seed: int | None = None,
        sync: bool = True,
    ) -> Self:
        """Makes the file from a copy of a policy, and opens it.

        Args:
            path: The file to make.
            policy: A built-in policy, which may have learnt already. Its open decisions get no
                rewards from the deployment.
            reward_window: The number of seconds for which a decision takes a reward. None waits for
                ever.
            default_reward: What a decision earns if its window closes without a reward, such as 0
                for no click. Every reward is then learnt only once its window has closed, so that
                clicks are not learnt sooner than silences. None uses the policy's own
                ``default_reward``, if it has one.
            seed: Together with a decision's id, it decides the draw. None picks one at random, so
                that two deployments draw independently for the same users.
            sync: Whether each write of this instance reaches the disk before the call returns.

        Returns:
            The open deployment.

        Raises:
            FileExistsError: If the file exists.
        """
        if not isinstance(policy, Policy) or not policy._is_native():
            raise TypeError(f"a deployment takes one of ivbandit's own policies, got {policy!r}")
        window = _inputs.optional_number(reward_window, "reward_window")
        default = _inputs.optional_number(default_reward, "default_reward")
        own = policy._core.options()["default_reward"]
        if window is not None and not 0 < window < math.inf:
            raise ValueError(f"reward_window must be a positive number of seconds, got {window}")
        if (default := own if default is None else default) is not None:
            if window is None:
                raise ValueError("a default_reward needs a reward_window, after which it is earned")
            policy._core.check_outcome(1, 0, default, None)
        if policy.pending:
            warnings.warn(
                f"a deployment takes no rewards for the policy's {policy.pending:,} open decisions",
                stacklevel=3,
            )
        seed = None if seed is None else _inputs.seed(seed)
        _sqlite.create(Path(path).absolute(), policy._to_bytes(), window, default, seed)
        return cls(path, sync=sync)

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, (self._path, self._sync)

    def __repr__(self) -> str:
        return f"Deployment({str(self._path)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Lets go of the file until the next call. Nothing is lost if this is never called."""
        self._journal.close()

    @property
    def policy(self) -> Policy:
        """A copy of the latest published policy. Changing it does not change the deployment."""
        return policy_in(self._journal.published())

    @property
    def items(self) -> dict[str, dict[str, Any]]:
        """A copy of the stored items, by name."""
        key = self._journal.head().stored
        return copy.deepcopy(dict(self._catalogues[key])) if key else {}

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
            head, policy, _ = self._refreshed()
            others = _offers.like(self._catalogues[head.stored], records) if head.stored else []
            # What no decision could offer, alone or beside the others, is refused now.
            policy._core.encode([], [*others, *records.items()], False)
            self._catalogues.change(records)

    def remove_items(self, names: Iterable[str]) -> None:
        """Takes stored items off offer, for all workers. Their open decisions still take rewards.

        Args:
            names: Their names. One that is not stored is passed over.
        """
        self._catalogues.change(dict.fromkeys(_offers.names_of(names)))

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
        id = f"d{time.time_ns():x}{os.urandom(4).hex()}" if id is None else id
        key, places = _key_of(id), places_of(k)
        while True:
            current, fault = self._current, None
            try:
                terms = instrument, value, available, cost
                if event := self._decide(current, key, places, context, actions, terms):
                    return event.decision(id)
            except (ValueError, TypeError) as error:  # The stored items may have changed.
                fault = error
            if earlier := self._find(key):
                if earlier.damaged:
                    raise ValueError(f"the record of decision {id!r} is damaged; use a new id")
                if (k_then := earlier.request.get("k")) != k:
                    raise ValueError(f"decision {id!r} was made with k={k_then}, and not k={k}")
                return earlier.decision(id)
            if self._refreshed().head.stored == current.head.stored and fault:
                raise fault

    def _decide(
        self,
        current: _Current,
        key: str,
        places: int,
        context: Context,
        actions: Any,
        terms: tuple[Any, ...],
    ) -> Event | None:
        """None if the id is taken, or if the journal has moved on."""
        (version, stored, _), policy, waiting = current
        offer = _offers.among_stored(self._catalogues[stored], actions) if stored else None
        round = policy._one(context, offer or actions, *terms)
        draws = policy._core.propose(round, places, next(waiting), self._journal.seed, key)
        asked = _requests.describe(policy._labels, round) | ({"k": places} if places else {})
        kept, own = dict(asked), None
        if stored and offer:
            _offers.refer_to_stored(kept, stored, actions is None)
        else:
            own = _offers.refer_to_own(kept)
        if len(text := _requests.as_text(kept)) > _MOST_REQUEST_BYTES:
            raise ValueError(
                f"the context and the offer take {len(text):,} bytes, and the limit is "
                f"{_MOST_REQUEST_BYTES:,}; offer fewer actions, or fewer features"
            )

        if not policy._core.has_started():
            self._start(version, round)
            return None
        draw = np.concatenate(draws) if places else draws[0]
        event = Event(
            key, asked | kept, text, draw, round.labels, time=time.time(), version=version
        )
        if self._journal.add_decision(event, stored):
            return event
        with self._journal.transaction() if own else contextlib.nullcontext():
            is_added = (
                own
                and self._journal.add_catalogue(own)
                and self._journal.add_decision(event, stored)
            )
        return event if is_added else None

    @suggests_keywords
    def observe(
        self, id: str | int, reward: float | ArrayLike, *, taken: int | str | None = None
    ) -> bool:
        """Writes a decision's reward to the journal. Any worker may do so.

        Args:
            id: The id of the decision.
            reward: What was observed, as for :meth:`Policy.observe`. A slate takes a list.
            taken: The number or the name of the arm that was really taken, if the choice was not
                followed.

        Returns:
            True if the reward counts, and False if it came late, or the decision already had one or
            is damaged.

        Raises:
            ValueError: If the id was never used, or has been pruned.
        """
        outcome = self._credit(_key_of(id), reward, taken)
        if outcome == "unknown":
            raise ValueError(f"unknown decision id {id!r}")
        return outcome is None

    def learn(self) -> int:
        """Learns from the decisions that are settled, and publishes the new policy to all workers.

        With a ``default_reward``, a decision is settled when its window closes, and otherwise when
        its reward comes. Any process may call this at any time. If it is killed, the next call
        learns the same rewards.

        Returns:
            The number of rewards that were learnt. If two processes learn at once, one publishes,
            and the other returns 0.
        """
        with contextlib.closing(self._journal.reopened()) as journal:
            return _learning.learn(journal)

    def log(self) -> "pa.Table":
        """Reads the journal as a table, which :func:`ivbandit.logs.evaluate` takes.

        Returns:
            An Arrow table with a row for each decision that has not been pruned. Its ``reward`` is
            null while a decision waits. Only the rows that are ``settled`` give a fair mean.
        """
        from ivbandit.deployment import _log

        return _log.table_of(self._events())

    def export(self, path: PathLike) -> None:
        """Writes the table of :meth:`log` to a file, in bounded memory.

        The context is only in the column ``request``, and has no columns of its own.

        Args:
            path: The file to write, whose name ends in ``.parquet`` or ``.csv``. It may replace an
                earlier export, as long as the deployment still has all of that one's decisions.
        """
        from ivbandit.deployment import _log

        _log.write(self._events(), Path(path), self._journal)

    @suggests_keywords
    def prune(self, older_than: float, *, export: PathLike | None = None) -> int:
        """Removes old decisions that no learner needs any more, so that the file stops growing.

        Without a ``reward_window``, that includes those that still have no reward.

        Args:
            older_than: The age in seconds beyond which such a decision is removed.
            export: A new ``.parquet`` or ``.csv`` file, to which those decisions are written first.

        Returns:
            The number of decisions that were removed.
        """
        from ivbandit.deployment import _pruning

        if not (age := _inputs.number(older_than, "older_than")) >= 0:
            raise ValueError(f"older_than must be 0 or more seconds, got {age}")
        archive = None if export is None else Path(export)
        return _pruning.prune(self._journal, self._current.policy._labels, age, archive)

    def status(self) -> Status:
        """Counts the decisions and the rewards, and estimates the lift over uniform play.

        Returns:
            A :class:`~ivbandit.deployment.Status`.
        """
        from ivbandit.deployment import _lift

        journal, (head, policy, _) = self._journal, self._loaded()
        earned, lift, cautions = _lift.over_uniform(journal, policy._labels)
        with journal.transaction(writes=False):
            counts = Counter(journal.counts())
            decisions, rewards, waiting = journal.volumes(journal.closed_at(time.time()))
        return Status(
            decisions=decisions + counts["pruned"],
            rewards=rewards + counts["pruned_rewards"],
            waiting=waiting,
            **{name: counts[name] for name in COUNTS},
            unfamiliar=policy.unfamiliar,
            version=head.version,
            changes=policy.changes,
            earned=earned,
            lift=lift,
            warnings=cautions,
        )

    def _loaded(self) -> _Current:
        with self._journal.transaction(writes=False):
            head, published = self._journal.head(), self._journal.published()
        return _Current(head, policy_in(published), itertools.count(head.unlearnt))

    def _refreshed(self) -> _Current:
        head, current = self._journal.head(), self._current
        is_known = head.version == current.head.version
        self._current = current = current._replace(head=head) if is_known else self._loaded()
        return current

    def _start(self, version: int, round: Any) -> None:
        """The first decision fixes the widths of the inputs, for every worker."""
        with self._journal.transaction():
            base = self._journal.published()
            if base.version == version:
                policy = policy_in(base)
                policy._core.start(round)
                round.named.keep_in(policy._core)
                self._journal.publish(
                    base._replace(version=version + 1, policy=policy._to_bytes()), {}
                )
        self._current = self._loaded()

    def _find(self, key: str) -> Event | None:
        if event := self._journal.find(key):
            labels = self._current.policy._labels
            event = next(_events.sound(self._journal, labels, [event], 0, self._catalogues), event)
        return event

    def _credit(self, key: str, reward: Any, taken: int | str | None) -> str | None:
        """Returns why the reward was not credited, which it also counts."""
        journal, outcome = self._journal, "unknown"
        is_list = _inputs.is_list(reward)
        rewards = (
            _inputs.vector(reward, "reward").tolist()
            if is_list
            else [_inputs.number(reward, "reward")]
        )
        if event := self._find(key):
            if event.damaged:
                return "damaged"
            policy, names, k = (
                self._current.policy,
                event.places()[0].names(),
                event.request.get("k"),
            )
            if len(rewards) != (k or 1):
                raise ValueError(f"decision {key!r} takes {k or 1} rewards, got {len(rewards)}")
            if k and taken is not None:
                raise ValueError("a slate takes no `taken`")
            if isinstance(taken, str) and taken not in names:
                raise ValueError(unknown("action", taken, names))
            taken = names.index(taken) if isinstance(taken, str) else taken
            event.reward, event.rewards = sum(rewards), rewards if k else None
            event.taken = None if taken is None else _inputs.integer(taken, "taken")
            if not policy._core.has_started():
                policy = self._loaded().policy
            if k and not all(map(math.isfinite, rewards)):
                raise ValueError(f"the rewards of a slate must be finite, got {rewards}")
            for each in rewards:
                policy._core.check_outcome(len(names), event.arm, each, event.taken)
            now = time.time()
            in_time = now <= event.time + (journal.reward_window or math.inf)
            if in_time and journal.add_reward(event, now):
                return None
            outcome = "late" if (journal.find(key) or event).reward_number is None else "repeated"
        journal.count(outcome)
        return outcome

    def _events(self) -> Iterator[Event]:
        journal, labels = self._journal, self._current.policy._labels
        events = journal.events(0, journal.last_decision())
        return _events.sound(journal, labels, events, journal.closed_at(time.time()))

    def _stored_names(self) -> list[str]:
        key = self._journal.head().stored
        return list(self._catalogues[key]) if key else []

    def _choose_all(self, asked: "Asked", ids: Sequence[str] | None) -> list[Any]:
        own_ids = itertools.repeat(None) if ids is None else iter(ids)
        try:
            with self._journal.transaction():
                return asked.one_by_one(
                    lambda *given, **others: self.choose(*given, id=next(own_ids), **others)
                )
        finally:
            self._current = self._loaded()  # A start may have been taken back.

    def _observe_all(
        self, outcomes: Sequence[tuple[str, Any, Any]], skip_unknown: bool
    ) -> list[str]:
        with self._journal.transaction():
            found = [self._credit(_key_of(id), reward, taken) for id, reward, taken in outcomes]
            if "unknown" in found and not skip_unknown:
                raise ValueError(f"unknown decision id {outcomes[found.index('unknown')][0]!r}")
        return [
            f"skipped {count:,} {kind} rewards" for kind, count in Counter(found).items() if kind
        ]


def _reopened(path: Path, sync: bool) -> Deployment:
    return Deployment(path, sync=sync)


def _key_of(id: Any) -> str:
    """17 and "17" are one id, as a table would not tell them apart."""
    if isinstance(id, bool) or not isinstance(id, str | numbers.Integral):
        raise TypeError(f"an id must be text or a whole number, got {id!r}")
    if not 0 < len(key := str(id)) <= _MOST_ID_LETTERS:
        raise ValueError(
            f"an id must have from 1 to {_MOST_ID_LETTERS} characters, got {len(key):,}"
        )
    return key
