"""What a policy would have earned, from a log that another policy wrote."""

import copy
import dataclasses
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ivbandit import _core, _inputs
from ivbandit._inputs import Floats
from ivbandit._names import suggests_keywords
from ivbandit._saving import PathLike, load_policy
from ivbandit._text import aligned
from ivbandit.logs import _models
from ivbandit.logs._findings import Estimate, estimate_of, finite
from ivbandit.logs._fit import fit
from ivbandit.logs._schema import Schema, arms_of, number_labels, revenue_values
from ivbandit.logs._sources import ReadOptions
from ivbandit.logs._table import Batch, Names, Table, names_of
from ivbandit.policies import Policy, Uniform

_MOST_ARMS = 4096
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
    actions: ArrayLike | None = None,
    revenue: bool = False,
    reading: ReadOptions | None = None,
) -> Evaluation:
    """Give `propensity`, each action's logged probability, or a confounded log's `instruments`.

    policy: "uniform", a policy, or a saved one. It is valued as it stands, and is not changed.
    context: the columns that the policy and the reward model read.
    actions: by default those of the policy, or else of the log.
    revenue: value the action times the reward. A policy that maximises that is always so valued.
    """
    if bool(propensity) == bool(instruments):
        raise ValueError("give either propensity, or for a confounded log instruments")
    schema = None
    if policy != "uniform":
        policy = (
            load_policy(policy) if isinstance(policy, str | os.PathLike) else copy.deepcopy(policy)
        )
        schema = Schema.of(policy, context, actions)
    table = Table(
        log,
        reading,
        numeric=[reward, *names_of(propensity)],
        flexible=[action, *names_of(instruments), *([] if schema else names_of(context))],
        known=schema.context if schema else None,
    )
    sample = table.sample()
    if schema is None:
        labels, arms = (
            _logged_arms(table, action, actions) if propensity else arms_of(sample, action, actions)
        )
        schema = Schema({name: [] for name in names_of(context)}, labels, arms, None)
    if revenue:
        schema = dataclasses.replace(schema, value=revenue_values(schema.actions))
    target = _target(policy if isinstance(policy, Policy) else Uniform(), schema)
    if propensity:
        return _by_probabilities(table, sample, schema, target, action, reward, propensity)
    found = fit(
        log,
        outcome=reward,
        treatment=action,
        instruments=instruments,
        controls=list(schema.context),
        curves=False,
        reading=reading,
    )
    models = _models.iv_and_naive(
        table, reward, [action], names_of(instruments), list(schema.context)
    )
    contexts = sample.take(slice(None, None, -(-len(sample) * len(schema.actions) // 100_000)))
    return _by_instruments(Evaluation(found.rows, found.warnings), models, contexts, schema, target)


def _logged_arms(
    table: Table, action: str, actions: ArrayLike | None
) -> tuple[Sequence[str], Floats]:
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


def _target(policy: Policy, schema: Schema) -> Callable[[Floats], Floats]:
    """From contexts to the policy's probabilities: (n, K)."""
    return lambda contexts: policy._probabilities(contexts, schema.actions, schema.value)


def _by_probabilities(
    table: Table,
    sample: Batch,
    schema: Schema,
    target: Callable[[Floats], Floats],
    action: str,
    reward: str,
    propensity: str,
) -> Evaluation:
    value = np.ones(len(schema.actions)) if schema.value is None else schema.value
    threads = _inputs.threads(None)
    model = _core.CrossFittedRewards(
        sample.matrix(schema.context),
        sample.arms(action, schema.labels),
        sample.columns[reward],
        sample.rows,
        threads,
    )
    sums = _core.OffPolicy()
    for batch in table.batches(width=4 * len(value)):
        logged = np.ascontiguousarray(batch.columns[propensity])
        batch.require(propensity, (logged > 1e-50) & (logged <= 1), "is not a probability above 0")
        arms, contexts = batch.arms(action, schema.labels), batch.matrix(schema.context)
        predicted = model.predict(contexts, batch.rows, len(value), threads)
        sums.add(
            arms, value[arms] * batch.columns[reward], logged, target(contexts), value * predicted
        )
    found = sums.value()

    warnings = table.warnings()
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
    target: Callable[[Floats], Floats],
) -> Evaluation:
    C, A = contexts.matrix(schema.context), schema.actions
    X = np.concatenate([C[:, None].repeat(len(A), axis=1), A[None].repeat(len(C), axis=0)], axis=2)
    value = np.ones(len(A)) if schema.value is None else schema.value

    def both(probabilities: Floats) -> dict[str, Estimate]:
        weights = np.broadcast_to(probabilities * value, X.shape[:2])
        estimates = (_models.mean_of(model, X, weights, sampled=True) for model in models)
        return dict(zip(("iv", "naive"), estimates, strict=True))

    overall = both(target(C))
    always = {label: both(row) for label, row in zip(schema.labels, np.eye(len(A)), strict=True)}
    return dataclasses.replace(base, iv=overall["iv"], naive=overall["naive"], actions=always)
