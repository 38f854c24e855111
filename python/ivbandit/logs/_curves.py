"""The mean outcome at each level of a treatment."""

import numpy as np

from ivbandit.findings._parts import Curve, Effect, Estimate
from ivbandit.logs import _models
from ivbandit.logs._batch import Batch
from ivbandit.logs._controls import Controls
from ivbandit.logs._design import Design, Estimated
from ivbandit.logs._linear import Dependence
from ivbandit.logs._roles import Roles
from ivbandit.logs._study import Study, with_weight
from ivbandit.logs._table import Table

_MOST_LEVELS = 21
_SAMPLE_ROWS = 2000


def responses(
    design: Design, estimated: Estimated, effects: dict[str, Effect], kernel: str
) -> dict[str, Curve]:
    curves = {}
    if kernel != "linear":
        curves = _of_kernel_fits(*design.for_kernels(), estimated.dependence)
    others = [name for name in design.roles.treatment if name not in curves]
    return curves | _of_slopes(estimated.study, effects, others)


def _of_kernel_fits(table: Table, roles: Roles, dependence: Dependence) -> dict[str, Curve]:
    controls = Controls.of(table, roles)
    models = _models.iv_and_naive(table, roles, controls, dependence)
    sample, curves = with_weight(roles.weights, table.sample(_SAMPLE_ROWS)), {}
    ones = np.ones((len(sample), 1))
    for name in (name for name in roles.treatment if name not in table.categories):
        levels, labels = _levels(sample, name)
        means = []
        for level in levels:
            moved = Batch(
                sample.columns | {name: level * ones[:, 0]}, sample.rows, sample.categories
            )
            X = controls.beside(moved, roles.treatment)[:, None]
            means.append(
                [_models.mean_of(model, X, ones, roles.population(sample)) for model in models]
            )
        iv, naive = map(list, zip(*means, strict=True))
        curves[name] = Curve(levels, iv, naive, labels)
    return curves


def _of_slopes(study: Study, effects: dict[str, Effect], names: list[str]) -> dict[str, Curve]:
    """Lines through the mean outcome, or steps from the first category."""
    if not names:
        return {}
    held, curves = study.held, {}
    sample = (
        study.table.sample(_SAMPLE_ROWS)
        if held is None
        else held.take(slice(None, None, len(held) // _SAMPLE_ROWS + 1))
    )
    usual = study.summary.mean(study.roles.outcome)
    for name in names:
        slopes = [_slopes(effects[label]) for label in study.table.labels([name])]
        if categories := study.table.categories.get(name):
            weights = sample.weights(study.roles.weights)
            counts = np.bincount(sample.codes(name), weights, minlength=len(categories))
            shares = counts[1:] / counts.sum()
            iv, naive = (_steps(usual, shares, side) for side in zip(*slopes, strict=True))
            curves[name] = Curve(list(map(float, range(len(categories)))), iv, naive, categories)
            continue
        levels, labels = _levels(sample, name)
        moves = np.subtract(levels, study.summary.mean(name)).tolist()
        iv, naive = ([_moved(usual, move, slope) for move in moves] for slope in slopes[0])
        curves[name] = Curve(levels, iv, naive, labels)
    return curves


def _levels(sample: Batch, name: str) -> tuple[list[float], list[str] | None]:
    """With their labels, if they are all that there are."""
    levels = sample.levels(name, _MOST_LEVELS).tolist()
    discrete = len(np.unique(sample.columns[name])) <= _MOST_LEVELS
    return levels, [f"{level:.4g}" for level in levels] if discrete else None


def _slopes(effect: Effect) -> tuple[Estimate, Estimate]:
    return effect.recommended, effect.naive


def _moved(start: float, move: float, slope: Estimate) -> Estimate:
    ends = sorted(start + move * end if move else start for end in (slope.low, slope.high))
    return Estimate(start + move * slope.estimate, *ends)


def _steps(usual: float, shares: np.ndarray, steps: tuple[Estimate, ...]) -> list[Estimate]:
    first = usual - float(shares @ [step.estimate for step in steps])
    return [Estimate(first, first, first), *(_moved(first, 1, step) for step in steps)]
