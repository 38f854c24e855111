"""A policy that starts from a log, and remembers how to read more rows of it."""

from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ivbandit import _inputs
from ivbandit._names import suggests_keywords
from ivbandit.logs._fit import open_by_roles
from ivbandit.logs._schema import arms_of, revenue_values
from ivbandit.logs._sources import ReadOptions
from ivbandit.logs._table import Names, names_of
from ivbandit.policies import IVBandit
from ivbandit.policies._options import CommonOptions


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
    context = {name: table.categories.get(name, []) for name in controls}
    policy._core.set_schema(context, arms, revenue_values(arms) if revenue else None)
    for batch in table.large_batches():
        C, A, Z = (batch.matrix(names) for names in (controls, treatments, instruments))
        policy._core.warm_start(
            C, A, np.ascontiguousarray(batch.columns[outcome]), Z, _inputs.threads(None)
        )
    policy._core.end_epoch()
    return policy
