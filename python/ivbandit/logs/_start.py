"""A policy that starts from a log, and remembers how to read more rows of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ivbandit import _inputs
from ivbandit._inputs import Floats
from ivbandit._names import suggests_keywords
from ivbandit.logs._fit import open_by_roles
from ivbandit.logs._sources import ReadOptions
from ivbandit.logs._table import Batch, Names, names_of
from ivbandit.policies import IVBandit, Policy
from ivbandit.policies._options import CommonOptions


@dataclass(frozen=True)
class Schema:
    """How a policy reads a table: its context's categories by column, and its arms."""

    context: dict[str, list[str]]
    labels: Sequence[str]
    actions: Floats
    value: Floats | None

    @classmethod
    def of(cls, policy: Policy, context: Names | None, actions: ArrayLike | None) -> "Schema":
        """A policy that was not made from a table needs its context and actions named."""
        columns, own_actions, value = policy._core.schema()
        if own_actions.size:
            if context or actions is not None:
                raise ValueError("this policy knows its context and actions; leave them out")
            return cls(dict(columns), policy._labels, own_actions, value if value.size else None)
        labels = policy._labels
        if actions is None and not labels:
            raise ValueError(
                "this policy was not made from a table, so give its context columns, and its "
                "actions as a list of numbers or a number of one-hot arms"
            )
        if actions is None or isinstance(actions, int):
            table = np.eye(actions or len(labels))
        else:
            table = _inputs.table(actions, "actions")
            labels = labels or (number_labels(table[:, 0]) if table.shape[1] == 1 else ())
        return cls(
            {name: [] for name in names_of(context)},
            labels or number_labels(np.arange(len(table))),
            table,
            None,
        )


def number_labels(values: np.ndarray) -> tuple[str, ...]:
    return tuple(f"{value:.12g}" for value in values)


def arms_of(sample: Batch, name: str, actions: ArrayLike | None) -> tuple[Sequence[str], Floats]:
    """The labels and the features of a treatment's arms."""
    if name in sample.categories:
        if actions is not None:
            raise ValueError(f"{name!r} holds categories, which are the actions; leave actions out")
        return sample.categories[name], np.eye(len(sample.categories[name]))
    levels = sample.levels(name, 15) if actions is None else _inputs.vector(actions, "actions")
    return number_labels(levels), levels[:, None]


def revenue_values(actions: Floats) -> Floats:
    if actions.shape[1] != 1:
        raise ValueError("revenue needs actions that are numbers, such as prices")
    return np.ascontiguousarray(actions[:, 0])


@suggests_keywords
def start_policy(
    log: Any,
    *,
    outcome: str,
    treatment: str,
    instruments: Names,
    controls: Names = (),
    actions: ArrayLike | None = None,
    revenue: bool = False,
    seed: int = 0,
    reading: ReadOptions | None = None,
    **options: Unpack[CommonOptions],
) -> IVBandit:
    """An `IVBandit`, warm-started from the log, with the controls as its context.

    actions: the levels of the treatment to choose among. By default its distinct values, or 15
        across its range if it has more.
    revenue: maximise the action times the outcome, as for a price and units sold.
    """
    treatments, instruments, controls = map(names_of, (treatment, instruments, controls))
    if len(treatments) != 1:
        raise ValueError(f"a policy chooses one treatment, got {len(treatments)}")
    table = open_by_roles(log, reading, outcome, treatments, instruments, controls)
    labels, arms = arms_of(table.sample(), treatments[0], actions)
    options.setdefault("labels", labels)
    policy = IVBandit(seed=seed, **options)
    context = [(name, table.categories.get(name, [])) for name in controls]
    policy._core.set_schema(context, arms, revenue_values(arms) if revenue else None)
    for batch in table.large_batches():
        C, A, Z = (batch.matrix(names) for names in (controls, treatments, instruments))
        policy._core.warm_start(
            C, A, np.ascontiguousarray(batch.columns[outcome]), Z, _inputs.threads(None)
        )
    policy._core.end_epoch()
    return policy
