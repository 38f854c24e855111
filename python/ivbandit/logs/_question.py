"""How the arguments of `evaluate` and a log's own columns decide what is valued."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from ivbandit._inputs import Floats
from ivbandit.findings._evaluation import Evaluation
from ivbandit.logs import _assembly, _prices, _valuing
from ivbandit.logs._batch import Batch, group_key, nearest
from ivbandit.logs._design import Design
from ivbandit.logs._offers import OwnLog, listed_in, spelt
from ivbandit.logs._roles import Roles
from ivbandit.logs._schema import Schema, arms_of, number_labels
from ivbandit.logs._table import Table
from ivbandit.logs._target import Candidate, Column, Target
from ivbandit.policies import Interval, Policy, Uniform
from ivbandit.tables import ReadOptions, _numbers
from ivbandit.tables._options import Names, names_of
from ivbandit.workers import Workers

Actions = ArrayLike | Interval | None

_MOST_ARMS = 4096
_FEW_ACTIONS = 5  # With so few, an instrument switches some people and leaves the rest as they are.
_ROWS_TO_TELL_CONTINUOUS = 100  # In so many, actions from a menu would mostly have come twice.
_LEAST_ROUNDED_ACTIONS = 20
_ALIKE = 1.3  # Two counts whose ratio is below this are taken to agree.


def _width(found: Evaluation) -> float:
    return found.doubly_robust.high - found.doubly_robust.low if found.doubly_robust else math.inf


@dataclasses.dataclass(frozen=True)
class Question:
    """The arguments of `evaluate`."""

    log: Any
    reading: ReadOptions | None
    action: str
    reward: str
    propensity: str | None
    instruments: list[str]
    candidate: Candidate
    baseline: Candidate | None
    context: Names | None
    actions: Actions
    available: str | None
    revenue: bool
    unit_cost: _prices.UnitCost
    cluster: str | None
    weights: str | None

    def answer(self, more_columns: list[str], anytime: bool, needs_all_rows: bool) -> Evaluation:
        """Where a policy has given up on arms, its other decisions can only blur its holdout."""
        own = OwnLog(self.log, self.reading, self.action, self.reward)
        whole = self._answer_from(own, more_columns, anytime)
        if needs_all_rows or not (self.propensity and whole.warnings and own.keep_held_out()):
            return whole
        try:
            part = self._answer_from(own, more_columns, anytime)
        except ValueError:  # The holdout is too small to have taken the policy's actions.
            return whole
        return min(whole, part, key=_width)

    def _answer_from(self, own: OwnLog, more_columns: list[str], anytime: bool) -> Evaluation:
        schema = self._schema_beforehand(own)
        context = schema.context if schema else {name: [] for name in names_of(self.context)}
        known = context if any(policy._schema.context for policy in self._policies()) else {}
        chosen = [self.candidate.name] if isinstance(self.candidate, Column) else []
        offered = self.available or ("offered" if own.has_offers else own.roles.get("available"))
        offered = offered if self.propensity or own.has_offers else None
        weights, shown = self.weights or own.roles.get("weights"), [*context, *own.context]
        needed = [self.reward, *names_of(self.propensity), *names_of(weights)]
        needed += schema.numbers() if schema else _prices.cost_columns(self.unit_cost)
        decisive = [self.action, *self.instruments, *chosen]
        if self.propensity:
            spare = {*more_columns, *shown, *map(group_key, names_of(self.cluster))}
        else:  # A kernel fit needs all of a row.
            spare = set(more_columns).difference(shown)
        table = Table(
            self.log,
            self.reading,
            numeric=needed,
            flexible=[*decisive, *shown, *more_columns],
            known=known,
            groups=names_of(self.cluster),
            choices=dict.fromkeys([self.action, *chosen], schema.labels if schema else ()),
            texts=[*own.texts, *names_of(offered)],
            optional=list(spare.difference(needed, decisive)),
            open_ended=own.has_offers,
            where=None if own.used is None else own.settled,
        )
        warnings = list(own.warnings)
        schema = schema or self._schema_of_log(table, context, offered, warnings)
        if self.revenue or self.unit_cost is not None:
            warnings += _prices.logarithm_warnings(table.sample(), self.action, self.reward)
        target = Target(self.candidate, schema, self.action, offered, table.sample(), own.names)
        if not self.propensity:
            return self._by_instruments(table, schema, target, warnings)
        rewards = (batch.column(self.reward) for batch in table.batches())
        if self._policies() and any(
            policy._core.recognises(part) for part in rewards for policy in self._policies()
        ):
            warnings.append(
                "the policy learnt from these rows, so it will look better on them than it is; "
                "value it on rows that it has not seen"
            )
        baseline = None
        if self.baseline is not None:
            baseline = Target(
                self.baseline, schema, self.action, offered, table.sample(), own.names
            )
        columns = _valuing.Logging(
            self.reward,
            self.propensity,
            list(dict.fromkeys(shown)),
            self.cluster,
            len(table.groups.get(self.cluster or "", ())),
            weights,
            {},
        )
        found = _valuing.by_probabilities(table, schema, target, baseline, columns, anytime)
        return dataclasses.replace(found, warnings=table.warnings() + warnings + found.warnings)

    def _policies(self) -> list[Policy]:
        """Those that read the context or have arms of their own."""
        policies = (each for each in (self.candidate, self.baseline) if isinstance(each, Policy))
        return [each for each in policies if type(each) is not Uniform or each._labels]

    def _schema_beforehand(self, own: OwnLog) -> Schema | None:
        """None if only the log's rows can show the actions."""
        policy = next(iter(self._policies()), None)
        context = self.context
        if policy and context is None and not policy._schema.context and own.has_offers:
            context = own.numbered
        tabled = policy and (policy._schema.actions.size or policy._schema.interval)
        if own.has_offers and not tabled and self.actions is None:
            schema = _schema_of_offers(own, policy, names_of(context))
        elif policy:
            schema = Schema.of(policy, context, self.actions)
        else:
            return None
        columns = {own.column_of(name): levels for name, levels in schema.context.items()}
        return dataclasses.replace(schema, context=columns).priced(self.revenue, self.unit_cost)

    def _schema_of_log(
        self, table: Table, context: dict[str, list[str]], offered: str | None, warnings: list[str]
    ) -> Schema:
        sample, actions = table.sample(), self.actions
        if (
            self.propensity
            and actions is None
            and _is_continuous(sample, self.action, self.propensity)
        ):
            low, high = sample.columns[self.action].min(), sample.columns[self.action].max()
            actions = Interval(low, high)
            warnings.append(
                "the actions hardly ever repeat, or do so only as they were rounded. They are "
                f"taken to come from the interval {low:.4g} to {high:.4g}, and {self.propensity!r} "
                "to be their density"
            )
        labels, arms = (
            _logged_arms(table, self.action, actions, offered)
            if self.propensity
            else arms_of(sample, self.action, actions)
        )
        return Schema(context, labels, arms).priced(self.revenue, self.unit_cost)

    def _by_instruments(
        self, table: Table, schema: Schema, target: Target, warnings: list[str]
    ) -> Evaluation:
        roles = Roles(
            self.reward,
            [self.action],
            self.instruments,
            list(schema.context),
            cluster=names_of(self.cluster),
            weights=self.weights,
        )
        design = Design.of(self.log, self.reading, roles, None, "auto", Workers())
        estimated = design.estimate()
        found = _assembly.linear_fit(design, estimated, "linear", plotted=False)
        if (
            self.action in table.categories
            or len(np.unique(table.sample().columns[self.action])) <= _FEW_ACTIONS
        ):
            warnings.append(
                "instruments show the effect only on compliers, those whom they move. The value of "
                "always taking an action, or of any policy, is not identified unless everyone "
                "responds as they do, and the intervals assume that"
            )
        base = Evaluation(found.rows, found.warnings + warnings)
        return _valuing.by_instruments(base, table, schema, target, roles, estimated.dependence)


def _schema_of_offers(own: OwnLog, policy: Policy | None, context: list[str]) -> Schema:
    columns: dict[str, list[str]] = {name: [] for name in context}
    names, ends = own.arms()
    if ends:
        return Schema(columns, (), Interval(*ends), by_row=True)
    if len(names) > _MOST_ARMS:
        raise ValueError(f"the log has more than {_MOST_ARMS} distinct actions")
    if policy and policy._labels and set(names) <= set(policy._labels):
        return Schema(columns, policy._labels, np.eye(len(policy._labels)))
    if _numbers.has_words(names):
        return Schema(columns, sorted(names), np.eye(len(names)))
    names.sort(key=float)
    if policy and policy._core.action_columns() == len(names) > 1:
        return Schema(columns, names, np.eye(len(names)))
    return Schema(columns, names, np.array(names, float)[:, None])


def _is_continuous(sample: Batch, action: str, propensity: str) -> bool:
    """The mean of 1 / propensity is the number of actions, or for a density their span."""
    actions, chances = sample.columns[action], sample.columns[propensity]
    if action in sample.categories or len(actions) < _ROWS_TO_TELL_CONTINUOUS:
        return False
    count = len(np.unique(actions))
    if count > len(actions) / 2 and not (actions % 1 == 0).all():
        return True
    if count < _LEAST_ROUNDED_ACTIONS or not (chances > 0).all():
        return False
    sizes = (count, np.ptp(actions))
    as_count, as_span = (abs(math.log(np.mean(1 / chances) / size)) for size in sizes)
    return as_span < math.log(_ALIKE) < as_count / 2


def _logged_arms(
    table: Table, action: str, actions: Actions, offered: str | None
) -> tuple[Sequence[str], Floats | Interval]:
    """Unless they are given, those that the log took or had on offer."""
    if actions is not None:
        given = np.arange(actions) if isinstance(actions, int) else actions
        return arms_of(table.sample(1), action, given)
    levels, names = np.empty(0), dict.fromkeys(table.categories.get(action, ()))
    for batch in table.batches() if offered or not names else ():
        for cell in set(batch.text(offered)) - {""} if offered else ():
            names |= dict.fromkeys(map(spelt, listed_in(cell)))
        if action not in table.categories:
            levels = np.union1d(levels, batch.columns[action])
        if max(len(levels), len(names)) > _MOST_ARMS:
            raise ValueError(f"column {action!r} has more than {_MOST_ARMS} distinct actions")
    if action in table.categories:
        return list(names), np.eye(len(names))
    listed = _numbers.typed(pa.array(list(names), pa.string()))["."]
    levels = np.union1d(levels, listed[(nearest(levels, listed) < 0) & ~np.isnan(listed)])
    return number_labels(levels), levels[:, None]
