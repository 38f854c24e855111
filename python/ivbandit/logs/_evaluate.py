"""What a policy would have earned, from a log that another policy wrote."""

import copy
import dataclasses
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ivbandit import _core, _inputs
from ivbandit._inputs import Floats
from ivbandit._names import suggests_keywords
from ivbandit._saving import PathLike, load_policy
from ivbandit._text import aligned
from ivbandit.logs import _models, _prices
from ivbandit.logs._batch import Batch
from ivbandit.logs._findings import Estimate, estimate_of, finite
from ivbandit.logs._fit import fit
from ivbandit.logs._schema import Schema, arms_of, number_labels
from ivbandit.logs._table import Table
from ivbandit.logs._target import Target
from ivbandit.policies import Interval, Policy, Uniform
from ivbandit.tables import ReadOptions
from ivbandit.tables._files import rereadable
from ivbandit.tables._options import Names, names_of

_MOST_ARMS = 4096
_FEW_ACTIONS = 5  # With so few, an instrument switches some people and leaves the rest as they are.
_ROWS_TO_TELL_CONTINUOUS = 100  # In so many, actions from a menu would mostly have come twice.
_CELLS = 100  # About as many as an interval has. It sizes batches.
_TITLES = {
    "ips": "IPS",
    "snips": "self-normalised IPS",
    "doubly_robust": "doubly robust",
    "iv": "by instruments",
    "naive": "naive",
}


@dataclass(frozen=True)
class Evaluation:
    """The policy's mean reward a round. Logged probabilities give the first three estimates.

    Instruments give `iv` and `naive`, and in `actions` both for always taking each action.
    """

    rows: int
    warnings: list[str]
    ips: Estimate | None = None
    snips: Estimate | None = None
    doubly_robust: Estimate | None = None
    effective_sample_size: float | None = None
    iv: Estimate | None = None
    naive: Estimate | None = None
    actions: dict[str, dict[str, Estimate]] = field(default_factory=dict)

    def summary(self) -> str:
        """The findings as text."""
        rows = [
            [title, str(getattr(self, name))]
            for name, title in _TITLES.items()
            if getattr(self, name)
        ]
        lines = [f"Mean reward with 95% intervals, from {self.rows:,} rows", "", *aligned(rows)]
        if self.effective_sample_size is not None:
            lines += ["", f"Effective sample size: {self.effective_sample_size:,.0f}"]
        if self.actions:
            rows = [
                [label, str(both["iv"]), str(both["naive"])] for label, both in self.actions.items()
            ]
            lines += ["", *aligned([["always", "by instruments", "naive"], *rows])]
        return "\n".join([*lines, *(f"Warning: {warning}" for warning in self.warnings)])

    def to_dict(self) -> dict[str, Any]:
        """Plain data that JSON can hold."""
        return {
            name: finite(value)
            for name, value in dataclasses.asdict(self).items()
            if value not in (None, {})
        }


@suggests_keywords
def evaluate(
    log: Any,
    *,
    action: str,
    reward: str,
    propensity: str | None = None,
    instruments: Names = (),
    policy: Policy | PathLike = "uniform",
    context: Names | None = None,
    actions: ArrayLike | Interval | None = None,
    revenue: bool = False,
    unit_cost: _prices.UnitCost = None,
    reading: ReadOptions | None = None,
) -> Evaluation:
    """Give `propensity`, each action's logged probability, or a confounded log's `instruments`.

    policy: "uniform", a policy, or a saved one. It is valued as it stands, and is not changed.
    context: the columns that the policy and the reward model read.
    actions: by default those of the policy, or else of the log. For an `Interval`, `propensity` is
        the density with which the log drew its action.
    revenue: value the action times the reward. A policy that maximises that is always so valued.
    unit_cost: a number or a column. Value (action - unit cost) times the reward.
    """
    if bool(propensity) == bool(instruments):
        raise ValueError("give either propensity, or for a confounded log instruments")
    log, schema = rereadable(log), None
    if policy != "uniform":
        policy = (
            load_policy(policy) if isinstance(policy, str | os.PathLike) else copy.deepcopy(policy)
        )
        own = policy._core.schema()
        if own.actions.size or own.interval or policy._labels or actions is not None:
            schema = Schema.of(policy, context, actions).priced(revenue, unit_cost)
    table = Table(
        log,
        reading,
        numeric=[
            reward,
            *names_of(propensity),
            *_prices.cost_columns(schema.unit_cost if schema else unit_cost),
        ],
        flexible=[action, *names_of(instruments), *([] if schema else names_of(context))],
        known=schema.context if schema else None,
        choices={action: schema.labels if schema else ()},
    )
    sample, warnings = table.sample(), []
    if propensity and schema is None and actions is None and _is_continuous(sample, action):
        low, high = sample.columns[action].min(), sample.columns[action].max()
        actions = Interval(low, high)
        warnings.append(
            f"the actions hardly ever repeat, so they are taken to come from the interval "
            f"{low:.4g} to {high:.4g}, and {propensity!r} to be their density"
        )
    if schema is None and isinstance(policy, Policy):
        schema = Schema.of(policy, context, actions).priced(revenue, unit_cost)
    if schema is None:
        labels, arms = (
            _logged_arms(table, action, actions) if propensity else arms_of(sample, action, actions)
        )
        schema = Schema({name: [] for name in names_of(context)}, labels, arms).priced(
            revenue, unit_cost
        )
    if revenue or unit_cost is not None:
        warnings += _prices.logarithm_warnings(sample, action, reward)
    target = Target(policy if isinstance(policy, Policy) else Uniform(), schema, action)
    if propensity:
        return _by_probabilities(table, schema, target, reward, propensity, warnings)
    found = fit(
        log,
        outcome=reward,
        treatment=action,
        instruments=instruments,
        controls=list(schema.context),
        curves=False,
        reading=reading,
    )
    if action in table.categories or len(np.unique(sample.columns[action])) <= _FEW_ACTIONS:
        warnings.append(
            "instruments show the effect only on compliers, those whom they move. The value of "
            "always taking an action, or of any policy, is not identified unless everyone responds "
            "as they do, and the intervals assume that"
        )
    models = _models.iv_and_naive(
        table, reward, [action], names_of(instruments), list(schema.context)
    )
    contexts = sample.take(
        slice(None, None, -(-len(sample) * (len(schema.labels) or _CELLS) // 100_000))
    )
    return _by_instruments(
        Evaluation(found.rows, found.warnings + warnings), models, contexts, schema, target
    )


def _is_continuous(sample: Batch, action: str) -> bool:
    actions = sample.columns[action]
    whole = action in sample.categories or (actions % 1 == 0).all()
    return (
        not whole
        and len(actions) >= _ROWS_TO_TELL_CONTINUOUS
        and len(np.unique(actions)) > len(actions) / 2
    )


def _logged_arms(
    table: Table, action: str, actions: ArrayLike | Interval | None
) -> tuple[Sequence[str], Floats | Interval]:
    if action in table.categories or actions is not None:
        return arms_of(
            next(table.batches()),
            action,
            np.arange(actions) if isinstance(actions, int) else actions,
        )
    levels = np.empty(0)
    for batch in table.batches():
        levels = np.union1d(levels, batch.columns[action])
        if len(levels) > _MOST_ARMS:
            raise ValueError(f"column {action!r} has more than {_MOST_ARMS} distinct actions")
    return number_labels(levels), levels[:, None]


def _by_probabilities(
    table: Table, schema: Schema, target: Target, reward: str, propensity: str, warnings: list[str]
) -> Evaluation:
    threads, sample = _inputs.threads(None), table.sample()
    continuous = isinstance(schema.actions, Interval)
    model = _core.CrossFittedRewards(
        sample.matrix(schema.context),
        target.logged_arms(sample),
        sample.columns[reward],
        sample.rows,
        threads,
    )
    sums = _core.OffPolicy()
    for batch in table.batches(width=4 * (len(schema.labels) or _CELLS)):
        chances = batch.columns[propensity]
        batch.require(
            propensity,
            (chances > 1e-50) & (continuous | (chances <= 1)),
            f"is not a {'density' if continuous else 'probability'} above 0",
        )
        choices, logged = target.beside_log(batch)
        predicted = model.predict(
            batch.matrix(schema.context), batch.rows, choices.values.shape[1], threads
        )
        outside = ((0, 0), (0, int(continuous)))  # The policy never takes an action there.
        sums.add(
            logged.arms,
            logged.values * batch.columns[reward],
            logged.widths * chances,
            np.pad(choices.probabilities, outside),
            np.pad(choices.values * predicted, outside),
        )
    found = sums.value()

    warnings = table.warnings() + warnings
    if found.weights_are_concentrated:
        warnings.append(
            f"poor overlap: the {found.rows:,} rows count as {found.effective_sample_size:,.0f}, "
            f"and the largest weight is {found.largest_weight:,.0f}, so the intervals may be too "
            "narrow"
        )
    if found.mean_weight_is_off:
        warnings.append(
            f"poor overlap: the weights average {found.mean_weight.estimate:.3g}, not 1, so the "
            "log lacks some of the policy's actions, or its probabilities are wrong"
        )
    return Evaluation(
        found.rows,
        warnings,
        ips=estimate_of(found.ips),
        snips=estimate_of(found.snips),
        doubly_robust=estimate_of(found.doubly_robust),
        effective_sample_size=found.effective_sample_size,
    )


def _by_instruments(
    base: Evaluation,
    models: Sequence[Any],
    contexts: Batch,
    schema: Schema,
    target: Target,
) -> Evaluation:
    C, choices = contexts.matrix(schema.context), target.choices(contexts)
    X = np.concatenate(
        [C[:, None].repeat(choices.values.shape[1], axis=1), choices.actions], axis=2
    )

    def both(probabilities: Floats) -> dict[str, Estimate]:
        weights = probabilities * choices.values
        estimates = (_models.mean_of(model, X, weights, sampled=True) for model in models)
        return dict(zip(("iv", "naive"), estimates, strict=True))

    overall = both(choices.probabilities)
    always = {
        label: both(row)
        for label, row in zip(schema.labels, np.eye(len(schema.labels)), strict=True)
    }
    return dataclasses.replace(base, iv=overall["iv"], naive=overall["naive"], actions=always)
