"""Runs a policy on tables: decisions for contexts, and rewards for decisions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ivbandit._names import suggests_keywords
from ivbandit.logs import _prices
from ivbandit.logs._batch import joined
from ivbandit.logs._schema import Schema
from ivbandit.logs._table import Table
from ivbandit.policies import Interval, IntervalDecisions, Policy
from ivbandit.tables import ReadOptions
from ivbandit.tables._options import Names, names_of

_ARM_NUMBERS = [str(arm) for arm in range(4096)]


@suggests_keywords
def decide(
    policy: Policy,
    contexts: Any,
    *,
    context: Names | None = None,
    actions: ArrayLike | Interval | None = None,
    instruments: Names = (),
    reading: ReadOptions | None = None,
) -> dict[str, list[Any]]:
    """One decision for each row: the columns row, id, action and propensity.

    A policy from `start_policy` knows its `context` columns and its `actions`; others need them.
    For an action from an interval, the propensity is its density.
    """
    schema, instruments = Schema.of(policy, context, actions), names_of(instruments)
    numeric = [*instruments, *_prices.cost_columns(schema.unit_cost)]
    table = Table(contexts, reading, numeric=numeric, known=schema.context)
    batch = joined(list(table.batches(missing_is_error=True)))
    decisions = policy.choose_batch(
        batch.matrix(schema.context),
        schema.actions,
        batch.matrix(instruments),
        value=schema.value_in(batch),
    )
    columns = {"row": batch.rows.tolist(), "id": decisions.ids.tolist()}
    if isinstance(decisions, IntervalDecisions):
        return columns | {
            "action": decisions.actions.tolist(),
            "propensity": decisions.density.tolist(),
        }
    chosen = [schema.labels[arm] for arm in decisions.arms]
    return columns | {"action": chosen, "propensity": decisions.probability.tolist()}


@suggests_keywords
def observe(
    policy: Policy,
    rewards: Any,
    *,
    id: str = "id",
    reward: str = "reward",
    taken: str | None = None,
    reading: ReadOptions | None = None,
) -> list[str]:
    """Gives decisions the rewards in a table, all or none. Returns warnings.

    A row with a missing reward stays open. `taken` is a column of the actions really taken.
    """
    choices = dict.fromkeys(names_of(taken), policy._labels)
    table = Table(rewards, reading, numeric=[id, reward], flexible=list(choices), choices=choices)
    batch = joined(list(table.batches()))
    ids = batch.columns[id]
    batch.require(id, (ids % 1 == 0) & (np.abs(ids) < 2**53), "is not a decision's id")
    arms = None if taken is None else batch.arms(taken, policy._labels or _ARM_NUMBERS)
    policy.observe_batch(ids.astype(np.int64), batch.columns[reward], taken=arms)
    return table.warnings()
