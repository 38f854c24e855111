"""A policy that starts from a log, and remembers how to read more rows of it."""

from concurrent.futures import Executor
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ivbandit import _warnings
from ivbandit._names import suggests_keywords
from ivbandit.logs import _prices, _warm
from ivbandit.logs._roles import Roles
from ivbandit.logs._schema import Schema, arms_of
from ivbandit.policies import IVBandit
from ivbandit.policies._options import CommonOptions
from ivbandit.tables import ReadOptions
from ivbandit.tables._options import Names, names_of
from ivbandit.workers import Workers


@suggests_keywords
def start_policy(
    log: Any,
    *,
    outcome: str,
    treatment: str,
    instruments: Names = (),
    controls: Names = (),
    actions: ArrayLike | None = None,
    revenue: bool = False,
    unit_cost: _prices.UnitCost = None,
    bounds: _prices.Bounds = None,
    seed: int = 0,
    reading: ReadOptions | None = None,
    executor: Executor | None = None,
    **options: Unpack[CommonOptions],
) -> IVBandit:
    """An `IVBandit`, warm-started from the log, with the controls as its context.

    instruments: without any, the treatment is taken to be randomised.
    actions: the levels of the treatment to choose among. By default its distinct values, or 15
        across its range if it has more.
    revenue: maximise the action times the outcome, as for a price and units sold.
    unit_cost: a number or a column. Maximise (price - unit cost) times the outcome.
    bounds: the lowest and the highest action. It may then choose any number between them.
    executor: as for `fit`.
    """
    treatments, instruments, controls = map(names_of, (treatment, instruments, controls))
    if len(treatments) != 1:
        raise ValueError(f"a policy chooses one treatment, got {len(treatments)}")
    if bounds is not None and actions is not None:
        raise ValueError("give a list of actions or bounds, but not both")
    table = Roles(outcome, treatments, instruments, controls, unit_cost=unit_cost).open(
        log, reading, Workers(executor)
    )
    labels, arms = arms_of(
        table.sample(), treatments[0], actions if bounds is None else _prices.interval_of(bounds)
    )
    context = {name: table.categories.get(name, []) for name in controls}
    schema = Schema(context, labels, arms).priced(revenue, unit_cost)
    if revenue or unit_cost is not None:
        for warning in _prices.logarithm_warnings(table.sample(), treatments[0], outcome):
            _warnings.warn(warning)
    if labels:
        options.setdefault("labels", labels)
    policy = IVBandit(seed=seed, **options)
    # A setting with which no decision could be made is refused now.
    first = table.sample(1)
    policy._probabilities(first.matrix(controls), arms, value=schema.value_in(first))
    schema.give_to(policy)
    _warm.start(policy, table, _warm.Columns(controls, treatments, outcome, instruments))
    if controls:  # The median stands in for a number that a later record lacks.
        usual = np.array([np.median(table.sample().columns[name]) for name in context])
        policy._core.keep(policy._core.with_columns(context, usual))
    return policy
