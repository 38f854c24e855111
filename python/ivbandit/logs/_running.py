"""Runs a policy or a deployment on tables: decisions for contexts, and rewards for decisions."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from ivbandit._inputs import Ints
from ivbandit._names import suggests_keywords
from ivbandit.logs import _offers
from ivbandit.logs._batch import Batch, joined
from ivbandit.logs._schema import Schema
from ivbandit.logs._table import Table
from ivbandit.policies import Interval, Policy, _rounds
from ivbandit.tables import ReadOptions
from ivbandit.tables._options import Names, names_of

_ARM_NUMBERS = [str(arm) for arm in range(4096)]


class Asked(NamedTuple):
    """The rounds of a table, as `Policy.choose_batch` takes them."""

    contexts: Any
    actions: Any
    instruments: Any
    value: Any
    available: np.ndarray | None
    k: int | None

    def one_by_one(self, choose: Callable[..., Any]) -> list[Any]:
        others = {"value": self.value, "available": self.available, "k": self.k}
        instruments = self.instruments if self.instruments.size else None
        size = len(self.contexts)
        return list(
            _rounds.one_by_one(
                choose, size, self.contexts, self.actions, instrument=instruments, **others
            )
        )


class Live(Protocol):
    """What a table needs of a deployment. Each call counts whole, or not at all."""

    @property
    def policy(self) -> Policy: ...
    def _stored(self) -> Mapping[str, Any]: ...
    def _adds_rewards(self) -> bool: ...
    def _choose_all(self, asked: Asked, ids: Sequence[str] | None) -> list[Any]: ...
    def _observe_all(
        self, outcomes: Sequence[tuple[str, Any, Any, Any]], skip_unknown: bool
    ) -> list[str]: ...


@suggests_keywords
def decide(
    policy: Policy | Live,
    contexts: Any,
    *,
    context: Names | None = None,
    actions: ArrayLike | Interval | None = None,
    instruments: Names = (),
    available: Sequence[Any] | str | None = None,
    id: str | None = None,
    k: int | None = None,
    reading: ReadOptions | None = None,
) -> dict[str, list[Any]]:
    """Makes one decision for each row of a table.

    A row with a new category or a missing value gets a decision too, and counts in
    :attr:`ivbandit.Policy.unfamiliar`. The exception is a policy that first saw plain arrays, which
    refuses such a row.

    Args:
        policy: A built-in policy or a :class:`~ivbandit.Deployment`.
        contexts: A file, a data frame, or a dictionary of columns.
        context: The columns that the policy reads. A policy from :func:`start_policy` knows its
            own, so leave this out for one.
        actions: The actions to choose among, as a list of numbers, a number of one-hot arms or an
            :class:`~ivbandit.Interval`. Leave this out for a policy from :func:`start_policy`, or
            to offer a policy's ``labels`` or a deployment's stored items.
        instruments: The columns of each round's instrument, if there is one.
        available: The actions that may be chosen, or the name of a column that lists them for each
            row.
        id: For a deployment, a column of your own ids. With it, a second run decides nothing twice.
        k: The number of places in a slate. Each then gets an entry in the result, and a fifth list
            holds its ``place``, from 0.
        reading: How to read a table that leaves room for doubt. See :class:`ReadOptions`.

    Returns:
        A dictionary of four lists, which hold each decision's ``row`` in the table, its ``id``, its
        ``action`` and its ``propensity``. An arm is given by its label, as text. The propensity is
        the probability of the action, or its density for an interval.

    Example:
        >>> import ivbandit as ivb
        >>> policy = ivb.IVBandit(labels=["plain", "coupon"])
        >>> made = ivb.logs.decide(policy, {"age": [31, 58]}, context="age", available=["coupon"])
        >>> made["id"], made["action"], made["propensity"]
        ([0, 1], ['coupon', 'coupon'], [1.0, 1.0])
    """
    if id is not None and isinstance(policy, Policy):
        raise ValueError("a policy numbers its decisions itself; only a deployment takes your ids")
    current = policy if isinstance(policy, Policy) else policy.policy
    stored = [] if isinstance(policy, Policy) or actions is not None else list(policy._stored())
    if stored:
        columns: dict[str, list[str]] = {name: [] for name in names_of(context)}
        schema = Schema(current._schema.context or columns, stored, np.empty((len(stored), 0)))
    else:
        schema = Schema.of(current, context, actions)
    instruments = names_of(instruments)
    numeric = [*instruments, *schema.numbers()]
    by_name = not current._schema.context and (
        current._core.reads_names() or not current._core.action_columns()
    )
    table = Table(
        contexts,
        reading,
        numeric=numeric,
        flexible=list(schema.context),
        known={} if by_name else schema.context,
        texts=[*names_of(id), *([available] if isinstance(available, str) else [])],
        open_ended=True,
    )
    batch = joined(list(table.batches(with_gaps=True)))
    for name in [*numeric, *([] if by_name or current._core.reads_names() else schema.context)]:
        if (gaps := batch.rows[np.isnan(batch.columns[name])]).size:
            raise ValueError(f"column {name!r}, row {gaps[0]}: the value is missing")
    asked = Asked(
        _contexts(batch, schema, current, by_name or policy is not current),
        None if stored else schema.actions_in(batch),
        batch.matrix(instruments),
        schema.value_in(batch),
        _availability(batch, schema, available),
        k,
    )
    if isinstance(policy, Policy) and _takes_batches(policy, "choose"):
        made = policy.choose_batch(
            asked.contexts,
            asked.actions,
            asked.instruments,
            value=asked.value,
            available=asked.available,
            **({} if k is None else {"k": k}),
        )
        ids, chosen, chances = (part.tolist() for part in made[:3])
        names = None
    else:
        rows = (
            asked.one_by_one(policy.choose)
            if isinstance(policy, Policy)
            else policy._choose_all(asked, None if id is None else batch.text(id))
        )
        ids, chosen, chances = ([row[j] for row in rows] for j in range(3))
        # A decision that an earlier run made may be among other items than today's.
        names = [row.label if k is None else row.labels for row in rows] if stored else None
    if names is None and not isinstance(schema.actions, Interval):
        names = np.array(schema.labels, object)[np.array(chosen, int)].tolist()
    if k is None:
        return {
            "row": batch.rows.tolist(),
            "id": ids,
            "action": chosen if names is None else names,
            "propensity": chances,
        }
    return {
        "row": batch.rows.repeat(k).tolist(),
        "id": [each for each in ids for _ in range(k)],
        "action": [name for slate in names or () for name in slate],
        "propensity": np.ravel(chances).tolist(),
        "place": list(range(k)) * len(ids),
    }


def _takes_batches(policy: Policy, method: str) -> bool:
    """False if that would pass over a method that the user wrote."""
    return policy._replaces(f"{method}_batch") or not policy._replaces(method)


def _contexts(batch: Batch, schema: Schema, policy: Policy, prefer_names: bool) -> Any:
    """Records where names matter, and otherwise a matrix, which is quicker."""
    names = list(schema.context)
    ordinary = not any(np.isnan(batch.columns[name]).any() for name in names)
    if ordinary and not set(names) & batch.categories.keys() and not policy._core.reads_names():
        return batch.matrix(names)
    if ordinary and policy._schema.context and not prefer_names:
        known = Batch(
            batch.columns, batch.rows, {name: own for name, own in schema.context.items() if own}
        )
        if all((batch.columns[name] < len(own)).all() for name, own in known.categories.items()):
            return known.matrix(names)
    return batch.records(names) if names or policy._core.takes_any_record() else batch.matrix(names)


def _availability(
    batch: Batch, schema: Schema, available: Sequence[Any] | str | None
) -> np.ndarray | None:
    if available is None:
        return None
    if isinstance(schema.actions, Interval):
        raise ValueError("an interval has no arms to make available; narrow its bounds")
    if isinstance(available, str):
        masks = ~np.isnan(_offers.chances_in(batch.text(available), schema.labels))
        if (empty := batch.rows[~masks.any(axis=1)]).size:
            raise ValueError(f"column {available!r}, row {empty[0]}: no action is available")
        return masks
    return np.isin(
        np.arange(len(schema.labels)), _offers.places_of(list(available), schema.labels, "action")
    )


@suggests_keywords
def observe(
    policy: Policy | Live,
    rewards: Any,
    *,
    id: str = "id",
    reward: str = "reward",
    taken: str | None = None,
    place: str | None = None,
    event: str | None = None,
    skip_unknown: bool = False,
    reading: ReadOptions | None = None,
) -> list[str]:
    """Gives decisions the rewards in a table. If one row is bad, none counts.

    A row whose reward is missing leaves its decision open.

    Args:
        policy: A built-in policy or a :class:`~ivbandit.Deployment`.
        rewards: A file, a data frame, or a dictionary of columns.
        id: The column of the decisions' ids.
        reward: The column of their rewards.
        taken: A column of the actions that were really taken, if choices were not always followed.
        place: For slates, the column of each reward's place, from 0. Each place needs a row.
        event: For a deployment whose rewards add up, a column that names each reward, as in
            :meth:`ivbandit.Deployment.observe`.
        skip_unknown: Whether to pass over ids that are unknown, have expired or have had their
            reward, where otherwise they are an error. A deployment always passes over late and
            repeated rewards.
        reading: How to read a table that leaves room for doubt. See :class:`ReadOptions`.

    Returns:
        A list of warnings, such as how many rows were passed over.

    Example:
        >>> import ivbandit as ivb
        >>> policy = ivb.IVBandit()
        >>> made = ivb.logs.decide(policy, {"age": [31, 58]}, context="age", actions=2)
        >>> ivb.logs.observe(policy, {"id": made["id"], "reward": [1.0, 0.0]})
        []
        >>> policy.observed
        2
    """
    if event is not None and isinstance(policy, Policy):
        raise ValueError("a policy takes one reward for a decision; only a deployment takes events")
    if place is not None:
        if taken is not None:
            raise ValueError("a slate takes no `taken`")
        numbered = [id] if isinstance(policy, Policy) else []
        table = Table(
            rewards,
            reading,
            numeric=[reward, place, *numbered],
            texts=[] if numbered else [id, *names_of(event)],
        )
        return _observe_slates(policy, table, id, reward, place, event, skip_unknown)
    if not isinstance(policy, Policy):
        table = Table(
            rewards, reading, numeric=[reward], texts=[id, *names_of(taken), *names_of(event)]
        )
        batch = joined(list(table.batches()))
        named = (_optional_texts(batch, column) for column in (taken, event))
        outcomes = zip(batch.text(id), batch.columns[reward].tolist(), *named, strict=True)
        return table.warnings() + policy._observe_all(list(outcomes), skip_unknown)
    choices = dict.fromkeys(names_of(taken), policy._labels)
    table = Table(rewards, reading, numeric=[id, reward], flexible=list(choices), choices=choices)
    batch, warnings = joined(list(table.batches())), table.warnings()
    ids = _ids_in(batch, id)
    with policy._lock:
        if skip_unknown:
            firsts = np.sort(np.unique(ids, return_index=True)[1]).tolist()
            batch = batch.take([at for at in firsts if policy._core.is_open(int(ids[at]))])
            if skipped := len(ids) - len(batch):
                warnings.append(
                    f"skipped {skipped:,} rows whose ids are unknown, expired or repeated"
                )
        arms: Any = None
        if taken in batch.categories and not policy._labels:  # The names of items.
            arms = [row[taken] for row in batch.records([taken])]
        elif taken is not None:
            arms = batch.arms(taken, policy._labels or _ARM_NUMBERS)
        open_ids, earned = batch.codes(id), batch.columns[reward]
        if _takes_batches(policy, "observe"):
            policy.observe_batch(open_ids, earned, taken=arms)
            return warnings
        for at, own in enumerate(open_ids.tolist()):
            policy.observe(own, earned[at], **({} if arms is None else {"taken": arms[at]}))
    return warnings


def _optional_texts(batch: Batch, column: str | None) -> list[str | None]:
    return [cell or None for cell in batch.text(column)] if column else [None] * len(batch)


def _observe_slates(
    policy: Policy | Live,
    table: Table,
    id: str,
    reward: str,
    place: str,
    event: str | None,
    skip_unknown: bool,
) -> list[str]:
    """A row that repeats a place counts for nothing, as a repeated reward does."""
    batch, slates = joined(list(table.batches())), defaultdict[Any, dict[float, float]](dict)
    keys = _ids_in(batch, id).tolist() if isinstance(policy, Policy) else batch.text(id)
    adds = not isinstance(policy, Policy) and policy._adds_rewards()
    cells = keys, _optional_texts(batch, event), batch.columns[place], batch.columns[reward]
    for key, name, at, earned in zip(*cells, strict=True):
        if at in slates[key, name] and isinstance(policy, Policy) and not skip_unknown:
            raise ValueError(f"slate {key!r} has two rewards for place {at:g}")
        if slates[key, name].setdefault(at, earned) != earned and adds:
            raise ValueError(f"slate {key!r} has two rewards for place {at:g}; name their events")
    for (key, _), rows in slates.items():
        if sorted(rows) != list(range(len(rows))):
            raise ValueError(f"slate {key!r} needs one reward for each place, counted from 0")
    outcomes = [
        (key, [rows[at] for at in sorted(rows)], None, name) for (key, name), rows in slates.items()
    ]
    warnings = table.warnings()
    if isinstance(policy, Policy):
        with policy._lock:
            outcomes = [
                each for each in outcomes if not skip_unknown or policy._core.is_open(each[0])
            ]
            for first, earned, *_ in outcomes:
                policy._core.require_places(first, len(earned))
            policy.observe_batch(
                [first + j for first, earned, *_ in outcomes for j in range(len(earned))],
                [each for _, earned, *_ in outcomes for each in earned],
            )
    else:
        warnings += policy._observe_all(outcomes, skip_unknown)
    if skipped := len(batch) - sum(len(earned) for _, earned, *_ in outcomes):
        warnings.append(f"skipped {skipped:,} rows whose ids are unknown, expired or repeated")
    return warnings


def _ids_in(batch: Batch, name: str) -> Ints:
    ids = batch.columns[name]
    batch.require(name, (ids % 1 == 0) & (np.abs(ids) < 2**53), "is not a decision's id")
    return batch.codes(name)
