"""The warnings of a fit."""

import re

import numpy as np

from ivbandit._inputs import Floats
from ivbandit.findings._parts import SIGNIFICANCE, WEAK_F, Effect, Nudge, Segments, Test
from ivbandit.logs import _linear
from ivbandit.logs._study import Study

_FEW_CLUSTERS = 30
_MOST_NAMED = 5
_ID = re.compile(  # The last word of a name, such as store, zip_code or userId.
    r"(^|[\W_]|(?<=[a-z])(?=[A-Z]))(?i:id|code|key|no|nr|zip|zipcode|postcode|fips|sku|upc|ean|store|shop|"
    r"branch|region|state|city|market|product|brand|category|customer|user|firm)(?i:[ _]?number)?$"
)
_DATE = re.compile("day|date|week|month", re.IGNORECASE)
_LEAST_DATE = 20_000  # A spreadsheet counts days from 1900, and 20240131 is larger still.
_LEAST_CODE = 1000
_SPARSENESS = 5  # Codes come at least so many times each, and leave gaps as wide between them.
_SHARE_OF_AN_ERROR = 0.5  # A bias of this many standard errors leaves a coverage of 92%.


def curved(found: _linear.Found, names: list[str]) -> dict[str, float]:
    """The treatments whose slope is biased, and by how much, as the controls act through curves."""
    biases = zip(names, found.diagnosis.effects, _linear.curve_biases(found), strict=True)
    return {
        name: bias
        for name, effect, bias in biases
        if abs(bias) > _SHARE_OF_AN_ERROR * effect.std_error
    }


def of_rows(dropped: dict[str, int]) -> list[str]:
    return [f"dropped {count} row{'s' * (count != 1)} {cause}" for cause, count in dropped.items()]


def of_design(study: Study, found: _linear.Found) -> list[str]:
    roles, design, diagnosis = study.roles, found.design, found.diagnosis
    controls, treatments = map(study.table.labels, (roles.controls, roles.treatment))
    added = study.shape.controls - len(controls)  # Flexible ones come first, and have no names.
    warnings = []
    for places, fault in [
        (
            design.dropped_controls,
            "were left out, as the others or the absorbed effects explain them",
        ),
        (design.shaky_controls, "are nearly collinear with the others, which costs digits"),
    ]:
        if names := [repr(controls[place - added]) for place in places if place >= added]:
            listed = ", ".join(names[:_MOST_NAMED]) + ", ..." * (len(names) > _MOST_NAMED)
            warnings.append(f"the controls {listed} {fault}. If they are powers, centre them first")
    numbers = (name for name in roles.controls if name not in study.table.categories)
    warnings += [
        f"the control {name!r} looks like an id or a date, but enters as a number with one "
        "slope; if it names categories, use --categorical or --absorb"
        for name, values in zip(numbers, found.sample.numbers.T, strict=True)
        if _looks_like_id(name, values)
    ]
    if roles.instruments:
        warnings += [
            f"the instruments determine {treatments[j]!r} exactly, so they correct nothing "
            "unless it was randomised"
            for j in design.own_instruments
        ]
    if diagnosis.lone_rows:
        warnings.append(
            f"about {diagnosis.lone_rows} levels of the instruments are seen once. Such a row "
            "predicts itself, so merge rare levels"
        )
    if diagnosis.singular:
        warnings.append(
            "the variance is singular: the instruments vary only as the clusters do, or within one "
            "of them alone"
        )
    for name, count in zip(roles.cluster, diagnosis.clusters, strict=True):
        if count < _FEW_CLUSTERS:
            warnings.append(
                f"with only {count} clusters by {name!r}, the standard errors and p-values may be "
                "too small. The 95% intervals allow for that"
            )
    return warnings


def _looks_like_id(name: str, values: Floats) -> bool:
    """Whole numbers with the name of an id or a date, or long ones that are few and far apart."""
    distinct = np.unique(values)
    if len(distinct) <= 2 or (distinct % 1 != 0).any():
        return False
    repeated = len(distinct) * _SPARSENESS < min(len(values), np.ptp(distinct))
    long = distinct[0] >= _LEAST_CODE and (distinct % 10 != 0).any()
    dated = _DATE.search(name) and distinct[0] >= _LEAST_DATE
    return bool(_ID.search(name) or dated) or bool(
        repeated and long and distinct[-1] < 10 * distinct[0]
    )


def of_instruments(
    effects: dict[str, Effect], agreement: Test | None, biases: dict[str, float]
) -> list[str]:
    warnings = []
    for name, effect in effects.items():
        if not effect.weak:
            continue
        warning = f"weak instruments for {name!r}: F is {effect.cautious_f:.2f}, "
        warning += f"where {WEAK_F} or more is needed"
        if effect.first_stage_f >= WEAK_F > effect.conditional_f:
            warning += (
                f". Alone it is {effect.first_stage_f:.0f}, but they move the treatments together"
            )
        elif effect.conditional_f >= WEAK_F:
            warning += f". The usual F of {effect.conditional_f:.3g} overstates them in this design"
        warnings.append(warning)
    if agreement and agreement.p_value < SIGNIFICANCE:
        warnings.append(f"the over-identification test fails, with p = {agreement.p_value:.2g}")
    return warnings + [
        f"the controls act nonlinearly, which biases the effect of {name!r} by about {bias:.2g}; "
        "use adjust='flexible'"
        for name, bias in biases.items()
    ]


def of_gains(segments: Segments | None, nudge: Nudge | None) -> list[str]:
    warnings = [
        f"no fit in the segment {label!r}: {segment.problem}"
        for label, segment in (segments.levels.items() if segments else ())
        if segment.problem
    ]
    if nudge and nudge.effect_on_take_up.high < 0:
        warnings.append(
            f"{nudge.nudged} lowers take-up. If it marks those who were not nudged, the nudge's "
            "effects have the opposite signs"
        )
    return warnings
