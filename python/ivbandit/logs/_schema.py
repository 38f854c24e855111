"""How a policy reads a table: the columns of its context, and its arms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ivbandit import _inputs
from ivbandit._inputs import Floats
from ivbandit.logs._table import Batch, Names, names_of
from ivbandit.policies import Policy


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
        own = policy._core.schema()
        if own.actions.size:
            if context or actions is not None:
                raise ValueError("this policy knows its context and actions; leave them out")
            return cls(
                own.context, policy._labels, own.actions, own.value if own.value.size else None
            )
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
