"""A candidate that is being valued, as it would have acted on the rows of a log."""

import collections
import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ivbandit import _core
from ivbandit._inputs import Floats, Ints
from ivbandit.logs import _offers, _prices
from ivbandit.logs._batch import Batch, text_key
from ivbandit.logs._schema import Schema
from ivbandit.policies import Interval, Policy, Uniform, _requests
from ivbandit.policies._rounds import Rounds, one_by_one

_SUM_ROUNDING = 1e-6


class Column(NamedTuple):
    """The candidate that takes the action in this column."""

    name: str


Candidate = Policy | Column | Callable[[Mapping[str, Any]], Any]


class NeedsColumn(Exception):
    """A function asked for a column that has not been read."""


class Choices(NamedTuple):
    """For n rows and K arms, which for an interval are its cells."""

    probabilities: Floats  # (n, K)
    actions: Floats  # (n, K, da)
    values: Floats  # (n, K): what one unit of reward is worth.


class Logged(NamedTuple):
    """What the log did in n rows. An action outside an interval has the arm K."""

    arms: Ints
    widths: Floats  # A logged density times this is a probability.
    values: Floats


def recorded(batch: Batch) -> list[_requests.Request]:
    """What each row of one of our own logs was asked."""
    if text_key("request") not in batch.columns:
        return [{}] * len(batch)
    return [json.loads(cell) if cell else {} for cell in batch.text("request")]


class Target:
    """offered: the column that says what each row had on offer, if there is one.

    sample: some rows of the log, whose medians stand in for numbers that a policy must have.
    columns: the names of all that the log has.
    """

    def __init__(
        self,
        candidate: Candidate,
        schema: Schema,
        action: str,
        offered: str | None,
        sample: Batch,
        columns: Sequence[str],
    ) -> None:
        self._candidate, self._schema, self._action = candidate, schema, action
        self._offered, self._sample, self._columns = offered, sample, columns

    def chances(self, batch: Batch) -> Floats | None:
        if not self._offered or isinstance(self._schema.actions, Interval):
            return None
        return _offers.chances_in(batch.text(self._offered), self._schema.labels, empty_is_all=True)

    def choices(
        self, batch: Batch, chances: Floats | None, requests: list[_requests.Request]
    ) -> Choices:
        schema = self._schema
        available = None if chances is None else ~np.isnan(chances)
        if isinstance(self._candidate, Policy):
            probabilities = self._of_policy(self._candidate, batch, available, requests)
        else:
            probabilities = self._of_answers(self._answers(batch, requests), batch, available)
        if isinstance(schema.actions, Interval):
            actions = self._located(batch, batch.columns[self._action]).middles[:, :, None]
        else:
            actions = np.broadcast_to(schema.actions, (len(batch), *schema.actions.shape))
        return Choices(probabilities, actions, self._values(batch, actions[:, :, 0]))

    def logged(self, batch: Batch) -> Logged:
        taken = batch.columns[self._action]
        if isinstance(self._schema.actions, Interval):
            located = self._located(batch, taken)
            return Logged(located.cells, located.widths, self._values(batch, taken[:, None])[:, 0])
        arms = batch.arms(self._action, self._schema.labels)
        prices, value = self._schema.actions[arms, :1], self._schema.value
        values = self._values(batch, prices)[:, 0] if value is None else value[arms]
        return Logged(arms, np.ones(len(batch)), values)

    def _actions(self, batch: Batch) -> Floats | Interval:
        if not (self._schema.by_row and self._offered):
            return self._schema.actions_in(batch)
        offers = list(map(json.loads, batch.text(self._offered)))
        if not all(isinstance(offer, list) for offer in offers):
            raise ValueError("the log mixes intervals with lists of actions; value each kind apart")
        return Interval(*np.transpose(offers))

    def _located(self, batch: Batch, actions: Floats) -> "_core._Located":
        rounds = Uniform()._many(
            batch.matrix([]), self._actions(batch), value=self._schema.value_in(batch)
        )
        return _core.locate_actions(rounds, np.ascontiguousarray(actions))

    def _values(self, batch: Batch, prices: Floats) -> Floats:
        schema = self._schema
        if schema.unit_cost is None:
            return np.ones(prices.shape) * (1 if schema.value is None else schema.value)
        return prices - _prices.costs_in(batch, schema.unit_cost)[:, None]

    def _of_policy(
        self,
        policy: Policy,
        batch: Batch,
        available: np.ndarray | None,
        requests: list[_requests.Request],
    ) -> Floats:
        """Rows that recorded their own requests are asked again as they were."""
        if _is_blind(policy) and not isinstance(self._schema.actions, Interval):
            offer = (
                np.ones((len(batch), len(self._schema.labels))) if available is None else available
            )
            if self._schema.unit_cost is None:
                return np.asarray(offer / offer.sum(axis=1, keepdims=True))
        if _is_blind(policy) or not any(requests):
            return _probabilities(
                policy,
                batch.matrix([]) if _is_blind(policy) else self._contexts(policy, batch),
                self._actions(batch),
                value=self._schema.value_in(batch),
                available=available,
            )[0]
        alike = collections.defaultdict(list)
        for i, request in enumerate(requests):
            alike[
                json.dumps(request | {"context": None, "instrument": None, "slate": None})
            ].append(i)
        parts = [
            self._asked_again(
                policy,
                batch.take(rows),
                [requests[i] for i in rows],
                None if available is None else available[rows],
            )
            for rows in alike.values()
        ]
        return np.concatenate(parts)[np.argsort(np.concatenate(list(alike.values())))]

    def _asked_again(
        self,
        policy: Policy,
        batch: Batch,
        requests: list[_requests.Request],
        available: np.ndarray | None,
    ) -> Floats:
        """The rows have one offer."""
        schema, first = self._schema, requests[0]
        contexts, instruments = (
            [each[part] for each in requests] if part in first else None
            for part in ("context", "instrument")
        )
        offer = {
            "actions": self._actions(batch),
            "value": schema.value_in(batch),
            "available": available,
        }
        if {"actions", "items"} & first.keys():
            offer = _requests.offer_of(first)
        contexts = self._contexts(policy, batch) if contexts is None else contexts
        if "k" in first:
            found, rounds = policy._probabilities(
                contexts, offer.pop("actions"), instruments, first["k"], **offer
            )
            found = found[:, first["place"]]
        else:
            found, rounds = _probabilities(
                policy, contexts, offer.pop("actions"), instruments, **offer
            )
        if not {"actions", "items"} & first.keys():
            return found
        names = _requests.arm_names(rounds.labels, _requests.doses_of(first), rounds.arms)
        used = np.flatnonzero(first.get("available") or np.ones(rounds.arms))
        probabilities = np.zeros((len(batch), len(schema.labels)))
        probabilities[
            :, _offers.places_of([names[a] for a in used.tolist()], schema.labels, "action")
        ] = found[:, used]
        return probabilities

    def _contexts(self, policy: Policy, batch: Batch) -> Any:
        names = list(self._schema.context)
        if not policy._core.reads_names() or not names:
            return self._filled(batch, names)
        own = list(policy._schema.context) or names  # A log may have renamed them.
        return [dict(zip(own, row.values(), strict=True)) for row in batch.records(names)]

    def _filled(self, batch: Batch, names: list[str]) -> Floats:
        """As for a policy from a table, a gap is the column's median, or none of its categories."""
        parts = [np.empty((len(batch), 0))]
        for name in names:
            if name in batch.categories:
                parts.append(batch.with_gaps_as_category([name]).matrix([name])[:, :-1])
                continue
            seen = self._sample.columns[name][~np.isnan(self._sample.columns[name])]
            parts.append(
                np.nan_to_num(batch.columns[name], nan=np.median(seen) if len(seen) else 0)
            )
        return np.column_stack(parts)

    def _answers(self, batch: Batch, requests: list[_requests.Request]) -> list[Any]:
        if isinstance(self._candidate, Column):
            return [row[self._candidate.name] for row in batch.records([self._candidate.name])]
        assert callable(self._candidate)
        names = [name for name in batch.columns if not name.startswith("\0")]
        rows = zip(batch.records(names, no_number=math.nan), requests, strict=True)
        answers, contexts = [], [each.get("context") for each in requests]
        fields = {name for context in contexts if isinstance(context, dict) for name in context}
        others = set(self._columns) - fields
        for cells, request in rows:
            answer = self._candidate(row := _Row(cells, request, others))
            if request.get("k", 1) > 1 and np.isscalar(answer) and not row.knows_place:
                raise ValueError(
                    f"a slate cannot have {answer!r} at every place; "
                    f"return a list of actions, or read row[{_requests.PLACE!r}]"
                )
            answers.append(_at_place(answer, request, len(self._schema.labels)))
        return answers

    def _of_answers(
        self, answers: Sequence[Any], batch: Batch, available: np.ndarray | None
    ) -> Floats:
        """An answer is an action, or probabilities by action or in the actions' order."""
        labels = self._schema.labels
        if isinstance(self._schema.actions, Interval):
            located = self._located(batch, np.array(answers, float))
            if (outside := located.cells == located.middles.shape[1]).any():
                raise ValueError(
                    f"row {batch.rows[outside][0]}: the action is outside the log's interval"
                )
            return np.asarray(np.eye(located.middles.shape[1])[located.cells])
        probabilities, places = np.zeros((len(batch), len(labels))), {}
        for row, answer in zip(probabilities, answers, strict=True):
            if np.ndim(answer) and len(answer) != len(labels):
                raise ValueError(
                    f"expected a probability for each of {len(labels)} actions, got {len(answer)}"
                )
            chances = (
                dict(zip(labels, answer, strict=True))
                if np.ndim(answer)
                else answer
                if isinstance(answer, Mapping)
                else {answer: 1}
            )
            if (names := tuple(chances)) not in places:
                places[names] = _offers.places_of(names, labels, "action")
            row[places[names]] = list(chances.values())
        sound = (probabilities >= 0).all(axis=1) & (
            abs(probabilities.sum(axis=1) - 1) < _SUM_ROUNDING
        )
        if not sound.all():
            raise ValueError(f"row {batch.rows[~sound][0]}: the probabilities do not sum to 1")
        if available is not None and (absent := (probabilities * ~available).any(axis=1)).any():
            raise ValueError(
                f"row {batch.rows[absent][0]}: the candidate takes an action that was not on offer"
            )
        return probabilities


def _at_place(answer: Any, request: _requests.Request, actions: int) -> Any:
    """A function may answer with a ranking, of which the items on offer fill the places."""
    if not np.ndim(answer):
        return answer
    kind, k = np.asarray(answer).dtype.kind, request.get("k", 1)
    if kind in "biuf" and ("k" not in request or (kind == "f" and len(answer) == actions)):
        return answer  # A probability for each action.
    offered = request.get("items")
    slate = [each for each in answer if offered is None or _offers.spelt(each) in offered][:k]
    if len(set(slate)) != k:
        raise ValueError(f"expected {k} different actions that are on offer, got {answer}")
    return slate[request.get("place", 0)]


def _is_blind(policy: Policy) -> bool:
    return type(policy) is Uniform and policy._is_native()


def _probabilities(
    policy: Policy, contexts: Any, actions: Any, instruments: Any = None, **offer: Any
) -> tuple[Floats, Rounds]:
    """A `choose` that the user wrote is called for each row, and what it draws stands for it."""
    found, rounds = policy._probabilities(contexts, actions, instruments, **offer)
    if not policy._replaces("choose"):
        return found, rounds
    made = []
    for each in one_by_one(
        policy.choose, rounds.size, contexts, actions, instrument=instruments, **offer
    ):
        made.append(each)
        policy._core.withdraw(0)  # None may expire, and teach it a default reward.
    if rounds.interval is None:
        chosen = [each.arm for each in made]
    else:
        chosen = _core.locate_actions(
            rounds, np.array([each.action for each in made])
        ).cells.tolist()
    return np.equal.outer(chosen, np.arange(found.shape[1])).astype(float), rounds


class _Row(Mapping[str, Any]):
    """What a function is shown: any column of the log, and the fields of a recorded context."""

    def __init__(
        self, columns: dict[str, Any], request: _requests.Request, others: set[str]
    ) -> None:
        """others: the log's columns that are no record's fields."""
        context, self._others, self.knows_place = request.get("context"), others, False
        self._is_record = isinstance(context, dict)
        self._cells = columns | context if isinstance(context, dict) else columns
        if "place" in request:
            self._cells[_requests.PLACE] = request["place"]

    def __getitem__(self, name: str) -> Any:
        self.knows_place = self.knows_place or name == _requests.PLACE
        if name not in self._cells and (not self._is_record or name in self._others):
            raise NeedsColumn(name)
        return self._cells.get(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __len__(self) -> int:
        return len(self._cells)
