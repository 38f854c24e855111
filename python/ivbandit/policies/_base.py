"""The methods that every policy has."""

import contextlib
import copy
import json
from collections.abc import Callable, Mapping
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from ivbandit import _core, _inputs, _warnings, epochs
from ivbandit._core import choose_shortcut, observe_shortcut
from ivbandit._inputs import Floats, Ints
from ivbandit._locks import new_lock
from ivbandit._names import keywords, suggests_keywords
from ivbandit._saving import PathLike, Saveable
from ivbandit._settings import describe
from ivbandit.policies import _labels, _options, _records, _requests, _rounds
from ivbandit.policies._decision_log import DecisionLog
from ivbandit.policies._decisions import Decision, Decisions, IntervalDecision, IntervalDecisions
from ivbandit.policies._options import CommonOptions
from ivbandit.policies._prices import Interval
from ivbandit.policies._snapshot import Actions, Context, Contexts, Predictor, Snapshot, Value


class Policy(Predictor, Saveable):
    """The base of all policies. A call that raises changes nothing, and threads may share one.

    Every policy takes these keyword options:

    labels: a name for each arm. Decisions then carry it, `available` and `taken` accept it, and
        `actions` may be None for one-hot arms.
    min_probability: a floor under each available arm, for off-policy evaluation later.
    max_pending: beyond this many decisions without a reward (1,000,000), the oldest expire.
    expire_after: a decision also expires once this many others have followed it.
    default_reward: what an expired decision is taken to have earned, such as 0 for no click.
    """

    _core: _core.Policy

    def _create(
        self, kind: Callable[[dict[str, Any]], Any], seed: int, common: CommonOptions, **own: Any
    ) -> None:
        self._restore(kind({"seed": _inputs.seed(seed), **_options.native(common), **own}))

    def _restore(self, core: Any) -> Self:
        self._core, self._labels = core, tuple(core.options()["labels"])
        self._lock, self._schema = new_lock(), core.schema()
        self._set_decision_log(None)
        self._unsaid_warnings: list[str] = []
        core.on_warning(self._unsaid_warnings)
        return self

    def _set_decision_log(self, decision_log: DecisionLog | None) -> None:
        self._decision_log = decision_log
        # The native shortcuts for `choose` and `observe` know nothing of a log.
        self._route = (
            None if decision_log else _core.route(self._core, self._lock, Decision, self._labels)
        )

    def _to_bytes(self) -> bytes:
        with self._lock:
            return _core.to_bytes(self._core)

    def save(self, path: PathLike) -> None:
        """Writes a file that `ivbandit.load` and C++ can read. A crash leaves the old one whole."""
        with self._lock:
            if self._decision_log:
                self._decision_log.sync()
            super().save(path)

    def __getstate__(self) -> dict[str, Any]:
        return self._own_attributes() | {"_core": self._to_bytes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._restore(_core.from_bytes(state["_core"]))

    def _fresh(self, seed: int) -> Self:
        """A copy for one run of a simulation, which has seen nothing and gives no warnings."""
        fresh = object.__new__(type(self))
        vars(fresh).update(copy.deepcopy(self._own_attributes()))
        fresh._restore(self._core.fresh(seed))._core.on_warning(None)
        return fresh

    def _own_attributes(self) -> dict[str, Any]:
        """Those that a user's subclass has added."""
        ours = (
            "_core",
            "_labels",
            "_lock",
            "_decision_log",
            "_route",
            "_unsaid_warnings",
            "_schema",
        )
        return {name: value for name, value in vars(self).items() if name not in ours}

    def _describe(self) -> str:
        """The call that makes a policy with these settings. A simulation sets the seed itself."""
        kind = next(kind for kind in type(self).__mro__ if kind.__module__.startswith("ivbandit."))
        settings = _options.as_arguments(self._core.options(), keywords(kind.__init__))  # type: ignore[misc]
        return describe(self, settings | self._own_attributes())

    def _is_native(self) -> bool:
        """False for a subclass that changes how rounds are played."""
        return all(
            getattr(type(self), name) is getattr(Policy, name)
            for name in ("choose", "observe", "predict", "warm_start")
        )

    def _probabilities(
        self, contexts: Any, actions: Any, instruments: Any = None, **offer: Any
    ) -> tuple[Floats, _labels.Labels, _rounds.Rounds]:
        """What `choose_batch` would use. Unless given, instruments are 0: only values need them."""
        with self._lock:
            if instruments is None:
                instruments = np.zeros((len(contexts), self._core.instrument_columns()))
            labels, rounds = self._many(contexts, actions, instruments, **offer)
            return self._core.probabilities(rounds), labels, rounds

    def _before_choosing(self) -> None:
        if self._decision_log:
            self._decision_log.flush()

    def _after_choosing(
        self, first_id: int, labels: _labels.Labels, rounds: _rounds.Rounds
    ) -> None:
        named = rounds.named
        if named.vocabulary is not None:
            self._core.keep(named.vocabulary)
        with_record = bool(named.records) and not self._schema.context
        if with_record or rounds.available is not None or (labels and labels != self._labels):
            by_round = with_record or (
                rounds.available is not None and rounds.available.size > rounds.arms
            )
            for i in range(rounds.size):
                if by_round or i == 0:
                    note = _requests.as_text(
                        _requests.names_of(self._labels, labels, rounds, i, with_record)
                    )
                self._core.annotate(first_id + i, note)
        if self._decision_log:
            # The decisions stand. Rows of those that expired are tried again by the next call.
            with contextlib.suppress(OSError, ValueError):
                self._decision_log.flush()

    def _learn(self, ids: Ints, rewards: Floats, taken: Ints | None) -> None:
        """The log is written first, so that a full disk leaves the policy as it was."""
        if log := self._decision_log:
            log.flush()
        with (
            log.appending(self._core.inspect(ids, rewards, taken))
            if log
            else contextlib.nullcontext()
        ):
            self._core.observe_batch(ids, rewards, taken)
        self._after_rewards()

    def _after_rewards(self) -> None:
        self._core.after_observing()
        while self._unsaid_warnings:
            _warnings.warn(self._unsaid_warnings.pop(0))

    def _labels_of(self, id: int) -> _labels.Labels:
        """Those of an open decision's arms."""
        return _requests.labels_of(self._labels, json.loads(self._core.note(id) or "{}"))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.rounds} decisions, {self.observed} rewards>"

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
    ) -> Decision | IntervalDecision:
        """Picks an arm. The kernel sees arm k as ``[context, actions[k]]``.

        context: (dc,), or None, or a record such as {"country": "SE", "age": None}.
        actions: (K, da), or a number of arms, which stands for one-hot rows, or a mapping from
            labels to rows; or items, as names or as a mapping from names to records.
            From an `Interval` it draws a number, and returns an `IntervalDecision`.
        instrument: (dz,), or (K, dz) where each arm has its own, or None.
        value, cost: (K,) each. The policy then maximises ``value[k] * mean reward - cost[k]``,
            such as price times units, or a sale less what its coupon costs to send. Where the
            actions are prices, `value` may be a `Margin`.
        available: (K,), false for arms that cannot be played now; or the labels of those that can.
        """
        core = self._core
        with self._lock:
            labels, rounds = self._one(context, actions, instrument, value, available, cost)
            self._before_choosing()
            if core.epoch_due():
                core.before_choosing(rounds, 0, 1)
            decision: Decision | IntervalDecision
            if rounds.interval is None:
                decision = core.choose(rounds, Decision, labels)
            else:
                decision = IntervalDecision(**vars(core.choose_action(rounds)))
            self._after_choosing(decision.id, labels, rounds)
        return decision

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
    ) -> Decisions | IntervalDecisions:
        """The same as n calls of `choose`, with a first axis of length n on each argument.

        `actions`, `value`, `cost` and `available` may leave that axis out to hold for every round.
        `size` gives n when no argument does. `contexts` may be a frame or a list of records.
        """
        core = self._core
        with self._lock:
            labels, rounds = self._many(
                contexts, actions, instruments, value, available, cost, size
            )
            core.check(rounds)
            self._before_choosing()
            n, first_id = rounds.size, core.rounds()
            ids = np.arange(first_id, first_id + n)
            arms, probabilities = np.empty(n, np.int64), np.empty((n, rounds.arms))
            drawn, densities = np.empty(n), np.empty(n)
            for first, count in epochs._pieces(core, rounds):
                piece = slice(first, first + count)
                if rounds.interval is None:
                    made = core.choose_batch(rounds, first, count)
                    arms[piece], probabilities[piece] = made.arms, made.probabilities
                else:
                    found = core.choose_actions(rounds, first, count)
                    drawn[piece], densities[piece] = found.actions, found.densities
            self._after_choosing(first_id, labels, rounds)
        if rounds.interval is not None:
            return IntervalDecisions(ids, drawn, densities)
        names = [labels[arm] for arm in arms] if labels else None
        return Decisions(ids, arms, probabilities[np.arange(n), arms], probabilities, names)

    @observe_shortcut
    @suggests_keywords
    def observe(self, id: int, reward: float, *, taken: int | str | None = None) -> None:
        """Gives a decision its reward, however late. `taken` is the arm really taken."""
        id, reward = _inputs.integer(id, "id"), _inputs.number(reward, "reward")
        with self._lock:
            taken = _labels.arm(self._labels_of(id), taken) if isinstance(taken, str) else taken
            arms = None if taken is None else np.array([_inputs.integer(taken, "taken")])
            self._learn(np.array([id]), np.array([reward]), arms)

    @suggests_keywords
    def observe_batch(
        self, ids: ArrayLike, rewards: ArrayLike, *, taken: ArrayLike | None = None
    ) -> None:
        """`observe` for many decisions. If one row is bad, none counts.

        A refit that falls due within the batch waits for its end. After Ctrl-C, the rows up to that
        point count and the rest are still pending.
        """
        ids, rewards = _inputs.integers(ids, "ids"), _inputs.vector(rewards, "rewards")
        with self._lock:
            if taken is not None and np.asarray(taken).dtype.kind in "OUT":
                names = np.asarray(taken, object).ravel().tolist()
                if len(names) != len(ids):
                    raise ValueError(f"got {len(ids)} ids but {len(names)} arms taken")
                taken = list(map(_labels.arm, map(self._labels_of, ids.tolist()), names))
            self._learn(ids, rewards, None if taken is None else _inputs.integers(taken, "taken"))

    @suggests_keywords
    def warm_start(
        self,
        contexts: Contexts,
        actions_taken: ArrayLike,
        rewards: ArrayLike,
        instruments: ArrayLike | None = None,
    ) -> Self:
        """Learns from a log whose actions may have followed the hidden variable.

        contexts: (n, dc), records or None. Exogenous, unless `exogenous` says otherwise.
        actions_taken: (n, da) features, n labels or names of items, or n times {name: record}.
        instruments: (n, dz). They need not be those of live rounds. None trusts the log.
        """
        rewards = _inputs.vector(rewards, "rewards")
        if self._labels and all(isinstance(item, str) for item in np.ravel(actions_taken)):
            arms = [_labels.arm(self._labels, item) for item in np.ravel(actions_taken).tolist()]
            actions_taken = np.equal.outer(arms, np.arange(len(self._labels)))
        with self._lock:
            items: list[tuple[str, _records.Record]] = [
                (name, {}) for name in _records.names_in(actions_taken) or ()
            ]
            if isinstance(actions_taken, list) and all(
                isinstance(each, Mapping) for each in actions_taken
            ):
                items = [
                    item
                    for each in actions_taken
                    for item in (_records.items_in(each) or {}).items()
                ]
            contexts, rows, named = _records.read(self._core, contexts, items, offer=False)
            actions_taken = actions_taken if rows is None else rows
            parts = {
                "contexts": contexts,
                "actions_taken": actions_taken,
                "instruments": instruments,
            }
            C, A, Z = (
                None if part is None else _inputs.upright(_inputs.table(part, name), len(rewards))
                for name, part in parts.items()
            )
            self._core.warm_start(C, A, rewards, Z, _inputs.threads(None))
            if named.vocabulary is not None:
                self._core.keep(named.vocabulary)
            self._core.end_epoch()
        return self

    def snapshot(self) -> Snapshot:
        """What the policy believes now, frozen: its predictions and its probabilities.

        DIVELS and Uniform have no posterior, and so no snapshots.
        """
        with self._lock:
            return Snapshot._of(self._core.snapshot(), self._labels, self._schema)

    def log_decisions(self, path: PathLike | None) -> None:
        """Appends a CSV row for each reward from now on, for `logs.evaluate`. None stops it.

        A row has the id, action, propensity, reward, context and instrument, and then what was
        taken and what was on offer. For an `Interval`, the propensity is a density. The file is
        synced when the policy is saved, and when logging stops. A policy that is saved and loaded
        does not go on logging by itself.
        """
        with self._lock:
            if self._decision_log and self._decision_log.path.exists():
                self._decision_log.sync()
            if path is None:
                self._core.log_decisions(None)
            self._set_decision_log(None if path is None else DecisionLog(self._core, path))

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
    def unfamiliar(self) -> int:
        """Values in records, and items, that were new or missing when the policy met them."""
        return self._core.unfamiliar()

    @property
    def epoch(self) -> int:
        """The current epoch, from 1."""
        return self._core.epoch()
