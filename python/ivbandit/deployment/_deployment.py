"""A policy that several processes run together, and that is learnt from their journal."""

import contextlib
import itertools
import math
import numbers
import os
import time
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from numpy.typing import ArrayLike

from ivbandit import _inputs
from ivbandit._names import suggests_keywords, unknown
from ivbandit._saving import PathLike
from ivbandit.deployment import _events, _learning
from ivbandit.deployment._journal import Journal
from ivbandit.deployment._learning import policy_in
from ivbandit.deployment._sqlite import _journal as _sqlite
from ivbandit.deployment._status import COUNTS, Status
from ivbandit.policies import Decision, Interval, IntervalDecision, Policy, _requests
from ivbandit.policies._event import Event
from ivbandit.policies._predictor import Actions, Context, Value

if TYPE_CHECKING:
    import pyarrow as pa

    from ivbandit.logs._running import Asked

_MOST_ID_LETTERS = 256
_MOST_REQUEST_BYTES = 1 << 20


class _Current(NamedTuple):
    version: int
    policy: Policy  # Nothing changes it, so threads share it without a lock.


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
    ) -> Decision | IntervalDecision:
        """Chooses an arm as :meth:`Policy.choose` does, and writes the decision to the journal.

        Args:
            context: What is known before the choice, as for :meth:`Policy.choose`.
            actions: The arms on offer, as for :meth:`Policy.choose`.
            instrument: The instrument, as for :meth:`Policy.choose`.
            id: Your own id for the decision, as a whole number or text of up to 256 characters. The
                same id again gives the same decision, so a request can safely be retried. None
                makes one up.
            value: What one unit of reward is worth on each arm, or a :class:`Margin`.
            cost: What it costs to play each arm.
            available: A flag for each arm that says whether it can be played now, or the labels of
                the arms that can.

        Returns:
            A :class:`Decision` with that id, or an :class:`IntervalDecision` if the actions are an
            :class:`Interval`.
        """
        id = f"d{time.time_ns():x}{os.urandom(4).hex()}" if id is None else id
        key = _key_of(id)
        while True:
            version, policy = self._current
            round = policy._one(context, actions, instrument, value, available, cost)
            asked = _requests.describe(policy._labels, round)
            request = _requests.as_text(asked)
            if len(request) > _MOST_REQUEST_BYTES:
                raise ValueError(
                    f"the context and the offer take {len(request):,} bytes, and the limit is "
                    f"{_MOST_REQUEST_BYTES:,}; offer fewer actions, or fewer features"
                )
            if not policy._core.has_started():
                self._start(version, round)
                continue
            draw = policy._core.propose(round, self._journal.seed, key)
            event = Event(
                key, asked, request, draw, round.labels, time=time.time(), version=version
            )
            if self._journal.add_decision(event):
                return event.decision(id)
            if earlier := self._find(key):
                if earlier.damaged:
                    raise ValueError(f"the record of decision {id!r} is damaged; use a new id")
                return earlier.decision(id)
            self._current = self._loaded()

    @suggests_keywords
    def observe(self, id: str | int, reward: float, *, taken: int | str | None = None) -> bool:
        """Writes a decision's reward to the journal. Any worker may do so.

        Args:
            id: The id of the decision.
            reward: What was observed, as for :meth:`Policy.observe`.
            taken: The number or the name of the arm that was really taken, if the choice was not
                followed.

        Returns:
            True if the reward counts, and False if it came late, or the decision already had one or
            is damaged.

        Raises:
            ValueError: If the id was never used, or has been pruned.
        """
        outcome = self._credit(_key_of(id), _inputs.number(reward, "reward"), taken)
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

        journal, (version, policy) = self._journal, self._loaded()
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
            version=version,
            changes=policy.changes,
            earned=earned,
            lift=lift,
            warnings=cautions,
        )

    def _loaded(self) -> _Current:
        published = self._journal.published()
        return _Current(published.version, policy_in(published))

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
            event = next(_events.sound(self._journal, self._current.policy._labels, [event]), event)
        return event

    def _credit(self, key: str, reward: float, taken: int | str | None) -> str | None:
        """Returns why the reward was not credited, which it also counts."""
        journal, outcome = self._journal, "unknown"
        if event := self._find(key):
            if event.damaged:
                return "damaged"
            policy, names = self._current.policy, event.names()
            if isinstance(taken, str) and taken not in names:
                raise ValueError(unknown("action", taken, names))
            taken = names.index(taken) if isinstance(taken, str) else taken
            event.reward = reward
            event.taken = None if taken is None else _inputs.integer(taken, "taken")
            if not policy._core.has_started():
                policy = self._loaded().policy
            policy._core.check_outcome(len(names), event.arm, reward, event.taken)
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
        self, outcomes: Sequence[tuple[str, float, Any]], skip_unknown: bool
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
