"""How a policy learns, from the rewards of its decisions or from a log."""

import json
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ivbandit import _inputs, _warnings
from ivbandit._core import observe_shortcut
from ivbandit._inputs import Floats, Ints
from ivbandit._names import suggests_keywords
from ivbandit.policies import _labels, _records, _requests
from ivbandit.policies._predictor import Contexts
from ivbandit.policies._state import PolicyState


class Observing(PolicyState):
    def _learn(self, ids: Ints, rewards: Floats, taken: Ints | None) -> None:
        """The log is written first, so that a full disk leaves the policy as it was."""
        if not (log := self._decision_log):
            self._core.observe_batch(ids, rewards, taken)
        else:
            log.flush()
            before = self.observed
            try:
                with log.appending(self._core.inspect(ids, rewards, taken)):
                    self._core.observe_batch(ids, rewards, taken)
            finally:
                if self.observed == before:  # The batch was undone.
                    log.entries.clear()
        self._after_rewards()

    def _after_rewards(self) -> None:
        self._core.after_observing()
        while self._unsaid_warnings:
            _warnings.warn(self._unsaid_warnings.pop(0))

    def _observe_slates(self, ids: Ints, rewards: Floats, taken: object) -> None:
        """rewards: (n, k)."""
        if taken is not None:
            raise ValueError("a slate takes no `taken`")
        with self._lock:
            for id in ids.tolist():
                self._core.require_places(id, rewards.shape[1])
            self._learn(
                np.add.outer(ids, np.arange(rewards.shape[1])).ravel(), rewards.ravel(), None
            )

    def _labels_of(self, id: int) -> _labels.Labels:
        """Those of an open decision's arms."""
        return _requests.labels_of(self._labels, json.loads(self._core.note(id) or "{}"))

    @observe_shortcut
    @suggests_keywords
    def observe(
        self, id: int, reward: float | ArrayLike, *, taken: int | str | None = None
    ) -> None:
        """Gives a decision its reward. Rewards may come late, and in any order.

        Args:
            id: The ``id`` of the decision.
            reward: What was observed. If the decision had a ``value`` or a ``cost``, leave those
                out: report the units sold, and not the profit. A :class:`Slate` takes a list with a
                reward for each place.
            taken: The number or the label of the arm that was really taken, if the choice was not
                followed.

        Raises:
            ValueError: If the decision is unknown, has expired or has had its reward, or if the
                reward is one that the policy's family cannot give.

        Example:
            >>> import ivbandit as ivb
            >>> policy = ivb.IVBandit(labels=["plain", "coupon"])
            >>> decision = policy.choose([0.4], None, available=["coupon"])
            >>> policy.observe(decision.id, 1.0, taken="plain")  # The coupon was declined.
            >>> policy.pending
            0
        """
        id = _inputs.integer(id, "id")
        if _inputs.is_list(reward):
            return self._observe_slates(
                np.array([id]), _inputs.vector(reward, "reward")[None], taken
            )
        reward = _inputs.number(reward, "reward")
        with self._lock:
            taken = _labels.arm(self._labels_of(id), taken) if isinstance(taken, str) else taken
            arms = None if taken is None else np.array([_inputs.integer(taken, "taken")])
            self._learn(np.array([id]), np.array([reward]), arms)

    @suggests_keywords
    def observe_batch(
        self, ids: ArrayLike, rewards: ArrayLike, *, taken: ArrayLike | None = None
    ) -> None:
        """Gives many decisions their rewards. If one row is bad, none counts.

        A refit that falls due within the batch waits for its end. After Ctrl-C too, either all the
        rewards count or none does.

        Args:
            ids: The ids of the decisions.
            rewards: The reward of each decision. For slates, its shape is (n, k).
            taken: The number or the label of the arm that was really taken in each decision. None
                says that every choice was followed.
        """
        ids, rewards = _inputs.integers(ids, "ids"), _inputs.floats(rewards, "rewards")
        if rewards.ndim == 2 and len(rewards) == len(ids) and rewards.shape[1] > 1:
            return self._observe_slates(ids, rewards, taken)
        rewards = _inputs.vector(rewards, "rewards")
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
        """Learns from a log of n past rounds, whose actions may have followed a hidden variable.

        Args:
            contexts: An array with a row for each round, a data frame, a list of records, or None.
                The hidden variable is taken not to touch them, unless the ``exogenous`` argument of
                :class:`IVBandit` says otherwise.
            actions_taken: The action of each round, as an array with a row of features for each, a
                list of labels or names, or a list of ``{name: record}``.
            rewards: The reward of each round.
            instruments: A row for each round of what moved the action, and reached the reward in no
                other way. These need not be the instruments of live rounds. None trusts the log, as
                is right if its actions were randomised.

        Returns:
            The policy itself.

        Example:
            In this log, prices followed hidden demand. A price of 5 truly sells 12.5 units in the
            middle of the season.

            >>> import ivbandit as ivb
            >>> seasons, prices, units, costs = ivb.envs.Pricing(log_rows=1000).log()
            >>> policy = ivb.IVBandit().warm_start(seasons, prices, units, instruments=costs)
            >>> 12 < float(policy.predict([0.5], [5.0])[0]) < 13
            True
        """
        rewards = _inputs.vector(rewards, "rewards")
        if self._labels and all(isinstance(item, str) for item in np.ravel(actions_taken)):
            actions_taken = _labels.one_hot(self._labels, np.ravel(actions_taken).tolist())
        with self._lock:
            items = _records.items_taken(actions_taken)
            contexts, rows, named = _records.read(self._core, contexts, items, offer=False)
            if _records.is_frame(actions_taken):
                actions_taken, named = _records.by_column(
                    self._core, named, "action", actions_taken
                )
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
            self._core.warm_start(
                C, A, rewards, Z, named.context_pairs, named.item_keys, _inputs.threads(None)
            )
            named.keep_in(self._core)
            self._core.end_epoch()
        return self
