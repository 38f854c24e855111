"""Who gains: effects by segment, and what a nudge does."""

import numpy as np

from ivbandit import _core
from ivbandit.findings._parts import (
    Effect,
    Estimate,
    Nudge,
    Segment,
    Segments,
    effect_of,
    estimate_of,
)
from ivbandit.logs import _counts, _linear
from ivbandit.logs._batch import by_label
from ivbandit.logs._study import Study

_MOST_SEGMENTS = 100


def segments(study: Study, counts: bool) -> Segments | None:
    """Each segment gets a fit of its own, with its own controls and absorbed effects."""
    by, rows = study.roles.by, study.held
    if by is None or rows is None:
        return None
    codes, labels = rows.group(by), study.table.groups[by]
    used = np.unique(codes)
    if len(used) > _MOST_SEGMENTS:
        raise ValueError(
            f"column {by!r} has {len(used):,} segments, and the limit is {_MOST_SEGMENTS}"
        )
    names = study.table.labels(study.roles.treatment)
    found: dict[str, Segment] = {}
    diagnoses, fitted = [], []
    for code in by_label(used, labels):
        part = rows.take(codes == code)
        try:
            fit = study.estimate(part)
            effects = dict(zip(names, map(effect_of, fit.diagnosis.effects), strict=True))
            effects = _counts.effects(part, study.roles, effects)[0] if counts else effects
        except ValueError as error:
            found[labels[code]] = Segment(len(part), {}, str(error))
            continue
        diagnoses.append(fit.diagnosis)
        fitted.append(effects)
        found[labels[code]] = Segment(fit.rows, effects, None)
    if counts:
        return Segments(
            by,
            found,
            {
                name: _p_value_of_counts(
                    [each[name] for each in fitted],
                    [each.effects[j].degrees_of_freedom for each in diagnoses],
                )
                for j, name in enumerate(names)
            },
        )
    sizes = [rows.group(name).max() + 1 for name in study.roles.cluster]
    return Segments(
        by, found, {name: _p_value(diagnoses, j, sizes) for j, name in enumerate(names)}
    )


def _p_value(diagnoses: "list[_core._LinearDiagnosis]", j: int, sizes: list[int]) -> float | None:
    """Of the segments whose instruments are not weak. Clusters may span several."""
    strong = [each for each in diagnoses if not each.effects[j].weak]
    if len(strong) < 2:
        return None
    effects = [each.effects[j] for each in strong]
    influences = np.zeros((sum(sizes), len(strong)))
    for column, each in zip(influences.T, strong, strict=True):
        for start, way in zip(np.cumsum([0, *sizes]), each.influences, strict=False):
            column[start : start + len(way)] = way[:, j]
    return _core.p_value_of_equality(
        np.array([effect.recommended.estimate for effect in effects]),
        np.array([effect.cautious_error for effect in effects]),
        influences,
        np.array([effect.degrees_of_freedom for effect in effects], float),
    )


def _p_value_of_counts(effects: list[Effect], freedoms: list[float]) -> float | None:
    """It takes the segments to be independent."""
    rows = [
        (each.estimate, each.std_error, freedom)
        for each, freedom in zip(effects, freedoms, strict=True)
        if not each.weak
    ]
    if len(rows) < 2:
        return None
    estimates, errors, degrees = map(np.array, zip(*rows, strict=True))
    return _core.p_value_of_equality(
        estimates, errors, np.empty((0, len(rows))), degrees.astype(float)
    )


def nudge(study: Study, found: _linear.Found) -> Nudge | None:
    if not found.on_instrument:
        return None
    (offered,), (taken,) = study.roles.instruments, study.roles.treatment
    without, with_nudge = study.summary.take_up()
    on_take_up, on_outcome = (estimate_of(each.recommended) for each in found.on_instrument)
    categories, level = study.table.categories, 1
    if offered in categories and on_take_up.estimate < 0:  # Words do not say which is the nudge.
        without, with_nudge, level = with_nudge, without, 0
        on_take_up, on_outcome = (
            Estimate(-each.estimate, -each.high, -each.low) for each in (on_take_up, on_outcome)
        )
    nudged, taking = (
        f"{name}={categories[name][code] if name in categories else code}"
        for name, code in ((offered, level), (taken, 1))
    )
    return Nudge(without, with_nudge, on_take_up, on_outcome, nudged, taking)
