"""Who gains: effects by segment, and what a nudge does."""

import numpy as np

from ivbandit import _core
from ivbandit.findings._parts import Estimate, Nudge, Segment, Segments, effect_of, estimate_of
from ivbandit.logs import _linear
from ivbandit.logs._study import Study

_MOST_SEGMENTS = 100


def segments(study: Study) -> Segments | None:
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
    diagnoses = []
    for code in sorted(
        used, key=lambda code: (len(labels[code]) * labels[code].isdigit(), labels[code])
    ):
        part = rows.take(codes == code)
        try:
            fit = study.estimate(part)
        except ValueError as error:
            found[labels[code]] = Segment(len(part), {}, str(error))
            continue
        diagnoses.append(fit.diagnosis)
        effects = dict(zip(names, map(effect_of, fit.diagnosis.effects), strict=True))
        found[labels[code]] = Segment(fit.rows, effects, None)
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
        min(effect.degrees_of_freedom for effect in effects),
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
