"""What a policy would have earned, from a log that another policy wrote."""

import copy
import dataclasses
import os
from collections.abc import Callable, Mapping
from typing import Any

from ivbandit import _inputs
from ivbandit._names import suggests_keywords
from ivbandit._saving import PathLike, load_policy
from ivbandit.findings._evaluation import Evaluation
from ivbandit.logs import _prices
from ivbandit.logs._question import Actions, Question
from ivbandit.logs._target import Candidate, Column, NeedsColumn
from ivbandit.policies import Policy, Uniform
from ivbandit.tables import ReadOptions
from ivbandit.tables._files import rereadable
from ivbandit.tables._options import Names, names_of

Given = Policy | PathLike | Callable[[Mapping[str, Any]], Any]


@suggests_keywords
def evaluate(
    log: Any,
    *,
    action: str,
    reward: str,
    propensity: str | None = None,
    instruments: Names = (),
    policy: Given = "uniform",
    policy_column: str | None = None,
    baseline: Given | None = None,
    anytime: bool = False,
    context: Names | None = None,
    actions: Actions = None,
    available: str | None = None,
    revenue: bool = False,
    unit_cost: _prices.UnitCost = None,
    cluster: Names | None = None,
    weights: str | None = None,
    reading: ReadOptions | None = None,
) -> Evaluation:
    """Estimates what a policy would have earned, from a log that another policy wrote.

    Give ``propensity`` if the log records how likely each of its actions was, and otherwise give
    ``instruments``.

    Args:
        log: A file, a folder of Parquet files, a data frame, or a dictionary of columns.
        action: The column of the actions that were taken.
        reward: The column of their rewards.
        propensity: The column of the probability with which each action was chosen. For continuous
            actions it holds the density.
        instruments: For a confounded log, the columns that moved the action, and reached the reward
            in no other way.
        policy: The candidate to value, which is ``"uniform"``, a built-in policy, the path of a
            saved one, or a function. A policy is valued as it stands, and is not changed. A
            function gets a row as a mapping, and returns an action or a dictionary from actions to
            probabilities. For a log of slates it may return a ranking of actions.
        policy_column: In place of ``policy``, a column that holds the candidate's action for each
            row.
        baseline: What to compare the candidate with, for :attr:`Evaluation.lift`. It is
            ``"logged"`` for what the log earned, or anything that ``policy`` takes. It needs
            ``propensity``.
        anytime: Whether to widen the intervals so that they hold however often a growing log is
            evaluated. It needs ``propensity``.
        context: The columns that the policy and the model of the rewards read. A policy from
            :func:`start_policy` knows its own. A row counts even if it lacks some of them.
        actions: The actions to choose among, as a list of numbers, a number of one-hot arms or an
            :class:`~ivbandit.Interval`. By default they are those of the policy, or else of the
            log.
        available: A column that lists the actions on offer in each row, such as ``"a|b"``. It needs
            ``propensity``. The logs that ivbandit writes need no such column.
        revenue: Whether to value the action times the reward, as for a price and the units sold. A
            policy that was started to maximise revenue is always valued so.
        unit_cost: What one unit costs, as a number or a column. It asks for the value of
            ``(action - unit_cost) * reward``.
        cluster: A column whose rows may resemble each other, such as the id of a user who comes
            back. The intervals then allow for that.
        weights: A column of the number of rounds that each row stands for, if the log is a sample.
        reading: How to read a table that leaves room for doubt. See :class:`ReadOptions`.

    Returns:
        An :class:`Evaluation`.

    Example:
        The log tossed a coin between two arms, and only the second paid.

        >>> import numpy as np
        >>> import ivbandit as ivb
        >>> arms = np.random.default_rng(0).choice(["a", "b"], size=1000)
        >>> log = {"arm": arms, "paid": arms == "b", "p": [0.5] * 1000}
        >>> found = ivb.logs.evaluate(
        ...     log, action="arm", reward="paid", propensity="p",
        ...     policy=lambda row: "b", baseline="logged",
        ... )
        >>> round(found.doubly_robust.estimate, 1), round(found.lift.estimate, 1)
        (1.0, 0.5)

    References:
        Actions that the log hardly tried are bounded, after Manski (1990) and Bottou and others
        (2013). The anytime intervals are those of Waudby-Smith, Arbour, Sinha, Kennedy and Ramdas
        (2024). See the :doc:`/bibliography`.
    """
    if bool(propensity) == bool(instruments):
        raise ValueError("give either propensity, or for a confounded log instruments")
    if instruments and (baseline is not None or _inputs.flag(anytime, "anytime") or available):
        raise ValueError("baseline, anytime and available need a log with propensities")
    if policy_column is not None and policy != "uniform":
        raise ValueError("give policy or policy_column, but not both")
    if not isinstance(cluster, str | None):
        clusters = names_of(cluster)
        if len(clusters) != 1:
            raise ValueError(f"an evaluation takes one cluster column, got {len(clusters)}")
        (cluster,) = clusters
    log = rereadable(log)
    question = Question(
        log,
        reading,
        action,
        reward,
        propensity,
        names_of(instruments),
        Column(policy_column) if policy_column else _candidate(policy),
        None if baseline in (None, "logged") else _candidate(baseline),
        context,
        actions,
        available,
        revenue,
        unit_cost,
        cluster,
        weights,
    )
    columns: list[str] = []
    while True:
        try:
            found = question.answer(columns, anytime, needs_all_rows=baseline == "logged")
        except NeedsColumn as wanted:
            if str(wanted.args[0]) in columns:
                raise ValueError(
                    f"a function reads a row by the names of its columns, not by {wanted.args[0]!r}"
                ) from None
            columns.append(str(wanted.args[0]))
        else:
            return (
                found
                if baseline is not None
                else dataclasses.replace(found, baseline=None, lift=None)
            )


def _candidate(given: Any) -> Candidate:
    if isinstance(given, str | os.PathLike):
        loaded: Policy = Uniform() if given == "uniform" else load_policy(given)
        return loaded
    if not isinstance(given, Policy) and not callable(given):
        raise TypeError(f"expected a policy, a path or a function, got {type(given).__name__}")
    return copy.deepcopy(given) if isinstance(given, Policy) else given
