"""A policy that several processes run together, and that is learnt from their journal."""

import math
import secrets
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from ivbandit import _inputs
from ivbandit._names import suggests_keywords, unknown
from ivbandit._saving import PathLike
from ivbandit.deployment import _learning, _removal, _stretches
from ivbandit.deployment._events import Reader
from ivbandit.deployment._journal import Journal
from ivbandit.deployment._serving import Serving, key_of
from ivbandit.deployment._status import Status
from ivbandit.deployment._stores import _tables
from ivbandit.deployment._stores._places import Place
from ivbandit.deployment._versions import Versions
from ivbandit.policies import Policy
from ivbandit.policies._event import Event

if TYPE_CHECKING:
    import pyarrow as pa

_COMBINATIONS = ("first", "sum")


class Deployment(Serving):
    """A policy that any processes and threads share, in an SQLite file or on a PostgreSQL server.

    :meth:`create` makes it, and each worker then opens it. A worker decides from the latest
    published policy, and writes each decision and reward to the journal. :meth:`learn` turns the
    journal into the next policy. Used in a ``with`` statement, a deployment is closed at the end.

    Args:
        path: A file on a local disk, or an address that starts with ``postgresql://``.
        name: Which of a database's deployments to open. None means the one named "default".
        sync: Whether each write reaches the disk before the call returns. False is faster, and
            still survives the crash of any worker, but a power cut or a crash of the server may
            then lose the last moments.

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
    def __init__(self, path: PathLike, *, name: str | None = None, sync: bool = True) -> None:
        self._place, self._sync = Place.of(path, name), _inputs.flag(sync, "sync")
        super().__init__(Journal(self._place.opened(self._sync)))
        self._versions = Versions(self._journal.store)

    @classmethod
    @suggests_keywords
    def create(
        cls,
        path: PathLike,
        policy: Policy,
        reward_window: float | None = None,
        default_reward: float | None = None,
        *,
        name: str | None = None,
        holdout: float = 0.0,
        combine: Literal["first", "sum"] = "first",
        seed: int | None = None,
        sync: bool = True,
    ) -> Self:
        """Makes a deployment from a copy of a policy, and opens it.

        Args:
            path: The file to make, or the address of a PostgreSQL database.
            policy: A built-in policy, which may have learnt already. Its open decisions get no
                rewards from the deployment.
            reward_window: The number of seconds for which a decision takes a reward. None waits for
                ever.
            default_reward: What a decision earns if its window closes without a reward, such as 0
                for no click. Every reward is then learnt only once its window has closed, so that
                clicks are not learnt sooner than silences. None uses the policy's own
                ``default_reward``, if it has one.
            name: Tells it from the database's other deployments. None means "default".
            holdout: The share of decisions that are uniform, against which :meth:`status` measures
                the lift.
            combine: With "first", a decision's first reward stands. With "sum", those within its
                ``reward_window`` add up, and are learnt when that closes.
            seed: Together with a decision's id, it decides the draw. None picks one at random, so
                that two deployments draw independently for the same users.
            sync: Whether each write of this instance reaches the disk before the call returns.

        Returns:
            The open deployment.

        Raises:
            FileExistsError: If the file exists, or the database has a deployment of that name.
        """
        place, sync = Place.of(path, name), _inputs.flag(sync, "sync")
        window = _inputs.optional_number(reward_window, "reward_window")
        default = _inputs.optional_number(default_reward, "default_reward")
        if default is None and isinstance(policy, Policy) and policy._is_native():
            default = policy._core.options()["default_reward"]
        saved = _saved(policy, default)
        if window is not None and not 0 < window < math.inf:
            raise ValueError(f"reward_window must be a positive number of seconds, got {window}")
        if default is not None and window is None:
            raise ValueError("a default_reward needs a reward_window, after which it is earned")
        if not 0 <= (holdout := _inputs.number(holdout, "holdout")) < 1:
            raise ValueError(f"holdout must be a share from 0 to below 1, got {holdout}")
        if combine not in _COMBINATIONS:
            raise ValueError(unknown("combine", combine, _COMBINATIONS))
        if combine == "sum" and window is None:
            raise ValueError('combine="sum" needs a reward_window, after which the sum is final')
        seed = secrets.randbits(64) if seed is None else _inputs.seed(seed)
        with place.creating() as store:
            rewards = {"reward_window": window, "default_reward": default, "combine": combine}
            _tables.add_state(
                store,
                name=place.name and store.escaped(place.name),
                holdout=holdout,
                seed=seed,
                **rewards,
            )
            Versions(store).begin(saved)
        return cls(path, name=name, sync=sync)

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, (self._place, self._sync)

    def __repr__(self) -> str:
        name = "" if self._place.name is None else f", name={self._place.name!r}"
        return f"Deployment({self._journal.store.location!r}{name})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Lets go of the database until the next call. Nothing is lost if this is never called."""
        self._worker.close()

    def learn(self) -> int:
        """Learns from the decisions that are settled, and publishes the new policy to all workers.

        With a ``default_reward``, or where rewards add up, a decision is settled when its window
        closes, and otherwise when its reward comes. Any process may call this at any time. If it is
        killed, the next call learns the same rewards.

        Returns:
            The number of rewards that were learnt. If two processes learn at once, one publishes,
            and the other returns 0.
        """
        with self._journal.apart() as journal:
            if not (published := _learning.learn(journal)):
                return 0
        self._worker.adopt(published)
        return published.learnt

    def versions(self) -> "pa.Table":
        """Lists the policies that :meth:`rollback` can serve.

        At most 24 are kept. They are the first, the latest six, and others that lie further apart
        the older they are.

        Returns:
            An Arrow table, oldest first, with each ``version``, the ``time`` at which it was
            published, its number of ``rewards_learnt``, and whether it is ``served``.
        """
        from ivbandit.deployment import _log

        with self._journal.transaction(writes=False):
            return _log.of_versions(self._versions.all(), self._versions.served())

    def rollback(self, version: int) -> None:
        """Serves an earlier policy, on all workers, until :meth:`resume` or :meth:`rebuild`.

        Learning goes on meanwhile, but what it publishes is not served.

        Args:
            version: One of :meth:`versions`.

        Example:
            >>> import ivbandit as ivb
            >>> with ivb.Deployment.create("caps.db", ivb.IVBandit()) as live:
            ...     counted = live.observe(live.choose(None, ["hat", "cap"]).id, -999)
            ...     learnt = live.learn()
            ...     live.rollback(1)
            ...     live.policy.observed
            0
        """
        version = version.as_py() if hasattr(version, "as_py") else version
        self._versions.pin(_inputs.integer(version, "version"))

    def resume(self) -> None:
        """Ends a :meth:`rollback`, so that the latest policy is served again."""
        self._versions.resume()

    @suggests_keywords
    def rebuild(
        self, policy: Policy | None = None, *, exclude: Any = None, keep_excluded: bool = True
    ) -> int:
        """Learns again from the journal while serving goes on, and then serves the result.

        It ends a :meth:`rollback`. If :meth:`forget` has been called since learning last began, all
        earlier versions are erased.

        Args:
            policy: The policy to begin with, as for :meth:`create`. It needs the same ``labels``.
                None takes the one that the deployment was created or last rebuilt with.
            exclude: Leaves out the decisions that were made from ``start`` to ``end``, both
                included, given as ``(start, end)`` or as a list of such pairs. A time is as in
                :meth:`log`, or a datetime with a time zone, or seconds since 1970. None stands for
                the beginning, or for now. They stay out of all later learning.
            keep_excluded: False takes back what earlier rebuilds have excluded.

        Returns:
            The number of rewards that the new policy has learnt.

        Example:
            >>> import ivbandit as ivb
            >>> with ivb.Deployment.create("scarves.db", ivb.IVBandit()) as live:
            ...     for id, reward in enumerate([1.0, 0.0, -999]):
            ...         counted = live.observe(live.choose(None, 2, id=id).id, reward)
            ...     live.rebuild(exclude=(live.log()["time"][2], None))
            2
        """
        keep = _inputs.flag(keep_excluded, "keep_excluded")
        stretches = [] if exclude is None else _stretches.of(exclude, self._journal.now())
        origin, served = None, self.policy
        if policy is not None:
            origin = _saved(policy, self._journal.default_reward)
            self._require_successor(policy, origin, served)
        with self._journal.apart() as journal:
            return _learning.rebuild(journal, served, origin, stretches, keep)

    def _require_successor(self, new: Policy, saved: bytes, old: Policy) -> None:
        """Requests that rely on the policy's own arms must go on meaning the same."""

        if new._labels != old._labels:
            raise ValueError(f"the policy needs the deployment's labels, {list(old._labels)}")
        offers = [bool(each._schema.interval or each._schema.actions.size) for each in (old, new)]
        if offers == [True, False]:
            raise ValueError("the policy needs actions of its own, as one from start_policy has")
        if self._versions.served().learnt and saved == old._to_bytes():
            raise ValueError("that policy has learnt the journal already; give a new one, or None")

    def forget(self, ids: Iterable[str | int] | str | int) -> int:
        """Erases decisions and their rewards from the journal.

        What the policy has learnt from them goes at the next :meth:`rebuild`. An SQLite file is
        rewritten, for which its workers wait, so give many ids in one call.

        Args:
            ids: The ids of the decisions. One that the journal lacks is passed over. If it may
                have been pruned, the next rebuild still erases the versions that may know it.

        Returns:
            The number of decisions that were erased.
        """
        ids = ids.to_pylist() if hasattr(ids, "to_pylist") else ids
        listed = ids if isinstance(ids, Iterable) and not isinstance(ids, str | bytes) else [ids]
        keys = list(dict.fromkeys(map(key_of, listed)))
        with self._journal.apart() as journal:
            return _removal.forget(self._reader(journal), keys) if keys else 0

    @suggests_keywords
    def copy_to(self, path: PathLike, *, name: str | None = None) -> Self:
        """Copies the whole deployment, as it is at one moment, to a new file or a database.

        This one stays as it is. To move it, stop its workers first.

        Args:
            path: The file to make, or the address of a PostgreSQL database.
            name: The name of the copy, as for :meth:`create`.

        Returns:
            The open copy.

        Raises:
            FileExistsError: If the file exists, or the database has a deployment of that name.
        """
        place = Place.of(path, name)
        with self._journal.store.apart() as source, place.creating(source.file) as target:
            _tables.copy(source, target, place.name)
        return type(self)(path, name=name, sync=self._sync)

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
        """Removes old decisions that no learner needs any more, so that the journal stops growing.

        Without a ``reward_window``, that includes those that still have no reward. A later
        :meth:`rebuild` cannot learn them again.

        Args:
            older_than: The age in seconds beyond which such a decision is removed.
            export: A new ``.parquet`` or ``.csv`` file, to which those decisions are written first.

        Returns:
            The number of decisions that were removed.
        """
        if not (age := _inputs.number(older_than, "older_than")) >= 0:
            raise ValueError(f"older_than must be 0 or more seconds, got {age}")
        archive = None if export is None else Path(export)
        return _removal.prune(self._reader(self._journal), age, archive)

    def status(self) -> Status:
        """Counts the decisions and the rewards, and estimates the lift over uniform play.

        Returns:
            A :class:`~ivbandit.deployment.Status`.
        """
        from ivbandit.deployment import _watching

        with self._journal.apart() as journal:
            return _watching.status(self._reader(journal), self.policy)

    def write_report(self, path: PathLike) -> Status:
        """Writes the status as one HTML page, which draws the reward and the lift over time.

        Args:
            path: The file to write. It may replace an earlier report, and nothing else.

        Returns:
            The status that the page shows.
        """
        from ivbandit.deployment import _report, _watching

        status = self.status()
        _report.write(status, _watching.periods(self._reader(self._journal)), path)
        return status

    def _reader(self, journal: Journal) -> Reader:
        return Reader(journal, self._worker.current.policy._labels)

    def _events(self) -> Iterator[Event]:
        journal = self._journal
        return self._reader(journal).events(0, journal.last_decision(), journal.closed())


def _reopened(place: Place, sync: bool) -> Deployment:
    return Deployment(place.where, name=place.name, sync=sync)


def _saved(policy: Policy, default_reward: float | None) -> bytes:
    """A policy that a deployment can begin with."""
    if not isinstance(policy, Policy) or not policy._is_native():
        raise TypeError(f"a deployment takes one of ivbandit's own policies, got {policy!r}")
    if default_reward is not None:
        policy._core.check_outcome(1, 0, default_reward, None)
    if policy.pending:
        warnings.warn(
            f"a deployment takes no rewards for the policy's {policy.pending:,} open decisions",
            stacklevel=4,
        )
    return policy._to_bytes()
