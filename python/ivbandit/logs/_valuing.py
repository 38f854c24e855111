"""The two ways to value a candidate: by logged probabilities, and by instruments."""

import dataclasses
from typing import NamedTuple

import numpy as np

from ivbandit import _core
from ivbandit._inputs import Floats, Ints
from ivbandit.findings._evaluation import Evaluation
from ivbandit.findings._parts import Estimate
from ivbandit.logs import _models, _weighting
from ivbandit.logs._batch import Batch, group_key
from ivbandit.logs._controls import Controls
from ivbandit.logs._linear import Dependence
from ivbandit.logs._roles import Roles
from ivbandit.logs._schema import Schema
from ivbandit.logs._study import with_weight
from ivbandit.logs._table import Table
from ivbandit.logs._target import Target, recorded
from ivbandit.policies import Interval, _requests

_CELLS = 100  # About as many as an interval has. It sizes batches.
_TABLES_A_ROW = 8  # A row holds so many numbers for each arm.
_MOST_POINTS = 100_000  # Rows times actions, over which a kernel fit is averaged.
_LEAST_PROPENSITY = 1e-50


class Logging(NamedTuple):
    """The columns of a log with propensities. `context` is what the model of the rewards reads."""

    reward: str
    propensity: str
    context: list[str]
    cluster: str | None
    clusters: int  # How many that column has.
    weights: str | None
    slates: dict[int, int]  # The first row that was seen of each.

    def decisions(self, batch: Batch, requests: list[_requests.Request]) -> Ints:
        """The rows of a slate have one number, wherever they stand."""
        own = batch.places()
        for i, request in enumerate(requests if any(requests) else ()):
            if "slate" in request:
                own[i] = self.slates.setdefault(request["slate"], int(own[i]))
        return own

    def keys(self, batch: Batch, requests: list[_requests.Request]) -> Ints:
        """A row that has no cluster, such as a guest's, is one with the rest of its slate."""
        own = self.decisions(batch, requests)
        if self.cluster is None:
            return own
        codes = batch.columns[group_key(self.cluster)]
        return np.where(np.isnan(codes), self.clusters + own, codes).astype(np.int64)


def by_probabilities(
    table: Table,
    schema: Schema,
    target: Target,
    baseline: Target | None,
    columns: Logging,
    anytime: bool,
) -> Evaluation:
    reward_range = table.ends(columns.reward, columns.weights)
    sample = with_weight(columns.weights, table.sample())
    continuous = isinstance(schema.actions, Interval)
    fields = _weighting.RecordColumns(map(_requests.fields_of, recorded(sample)))

    def contexts_of(batch: Batch, requests: list[_requests.Request]) -> Floats:
        given = batch.with_gaps_as_category(columns.context).matrix(columns.context)
        if not any(requests):
            return np.hstack([given, fields.matrix([{}]).repeat(len(batch), axis=0)])
        return np.hstack([given, fields.matrix(list(map(_requests.fields_of, requests)))])

    def rows_of(batch: Batch) -> _weighting.Rows:
        chances, kind = (
            batch.columns[columns.propensity],
            "density" if continuous else "probability",
        )
        sound = (chances > _LEAST_PROPENSITY) & (continuous | (chances <= 1))
        batch.require(columns.propensity, sound, f"is not a {kind} above 0")
        offered, requests = target.chances(batch), recorded(batch)
        choices, logged = target.choices(batch, offered, requests), target.logged(batch)
        other = None if baseline is None else baseline.choices(batch, offered, requests)
        keys = columns.keys(batch, requests)
        has_slates = any("slate" in each for each in requests)
        return _weighting.Rows(
            contexts_of(batch, requests),
            keys,
            np.arange(choices.values.shape[1]),
            logged.arms,
            logged.values * batch.columns[columns.reward],
            logged.widths * chances,
            np.ascontiguousarray(choices.probabilities),
            None if other is None else np.ascontiguousarray(other.probabilities),
            None if offered is None else _known_chances(offered),
            np.ascontiguousarray(choices.values),
            weights=batch.weights(columns.weights),
            clusters=keys if columns.cluster is not None or has_slates else None,
            decisions=columns.decisions(batch, requests) if has_slates else None,
            places=max(each.get("k", 1) for each in requests) if has_slates else 1,
        )

    model = _core.CrossFittedRewards(
        contexts_of(sample, recorded(sample)),
        target.logged(sample).arms,
        sample.column(columns.reward),
        columns.keys(sample, recorded(sample)),
    )
    batches = table.batches(width=_TABLES_A_ROW * (len(schema.labels) or _CELLS))
    used = filter(len, (with_weight(columns.weights, batch) for batch in batches))
    return _weighting.valued(model, reward_range, map(rows_of, used), baseline is not None, anytime)


def _known_chances(offered: Floats) -> Floats:
    """A row that only lists its arms has none to give."""
    return np.where(np.isinf(offered).any(axis=1, keepdims=True), np.nan, np.nan_to_num(offered))


def by_instruments(
    base: Evaluation,
    table: Table,
    schema: Schema,
    target: Target,
    roles: Roles,
    dependence: Dependence,
) -> Evaluation:
    controls = Controls.of(table, roles)
    models = _models.iv_and_naive(table, roles, controls, dependence)
    sample = table.sample()
    contexts = sample.take(
        slice(None, None, -(-len(sample) * (len(schema.labels) or _CELLS) // _MOST_POINTS))
    )
    C, choices = controls.beside(contexts), target.choices(contexts, None, recorded(contexts))
    X = np.concatenate(
        [C[:, None].repeat(choices.values.shape[1], axis=1), choices.actions], axis=2
    )
    rows = roles.population(contexts)

    def both(probabilities: Floats) -> dict[str, Estimate]:
        weights = probabilities * choices.values
        estimates = (_models.mean_of(model, X, weights, rows, sampled=True) for model in models)
        return dict(zip(("iv", "naive"), estimates, strict=True))

    overall = both(choices.probabilities)
    always = {
        label: both(row)
        for label, row in zip(schema.labels, np.eye(len(schema.labels)), strict=True)
    }
    return dataclasses.replace(base, iv=overall["iv"], naive=overall["naive"], actions=always)
