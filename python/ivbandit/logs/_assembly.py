"""Turns the core's linear fit into findings that speak of the log's columns."""

import dataclasses
from collections import Counter

from ivbandit._version import __version__
from ivbandit.findings._parts import effect_of, intervals_of, test_of
from ivbandit.logs import _cautions, _counts, _gains
from ivbandit.logs._design import Design, Estimated
from ivbandit.logs._result import Fit

_PLOTTED_ROWS = 2000  # More points would merge into a blot.


def linear_fit(
    design: Design, estimated: Estimated, kernel: str, plotted: bool, counts: bool = False
) -> Fit:
    """It has neither curves nor advice yet."""
    study, found, biases, _ = estimated
    roles, tables, diagnosis = design.roles, design.tables, found.diagnosis
    labels = design.table.labels(roles.treatment)
    effects = dict(zip(labels, map(effect_of, diagnosis.effects), strict=True))
    tests, sets, lone = diagnosis.overidentification, diagnosis.anderson_rubin, len(labels) == 1
    agreement = test_of(tests.robust) if tests.robust.degrees_of_freedom else None
    dropped = Counter({"with missing values": sum(each.dropped for each in tables)}) + study.dropped
    segments, nudge = _gains.segments(study, counts), _gains.nudge(study, found)
    endogeneity = test_of(diagnosis.endogeneity.robust)
    classical_endogeneity = test_of(diagnosis.endogeneity.classical)
    if counts:  # Only the first stage of the linear fit holds for them.
        effects, endogeneity = _counts.effects(study.whole(), roles, effects)
        classical_endogeneity, agreement, lone, biases = endogeneity, None, False, {}
    return Fit(
        outcome=roles.outcome,
        rows=found.rows,
        dropped=dropped.total(),
        errors=f"clustered (by {' and '.join(roles.cluster)})" if roles.cluster else "robust (HC1)",
        kernel=kernel,
        effects=effects,
        anderson_rubin=intervals_of(sets.robust) if lone else None,
        classical_anderson_rubin=intervals_of(sets.classical) if lone else None,
        endogeneity=endogeneity,
        classical_endogeneity=classical_endogeneity,
        overidentification=agreement,
        classical_overidentification=test_of(tests.classical) if agreement else None,
        curves={},
        warnings=[
            *(warning for table in tables for warning in table.warnings()),
            *_cautions.of_rows(+study.dropped),
            *_cautions.of_design(study, found),
            *_cautions.of_instruments(effects, agreement, biases),
            *_cautions.of_gains(segments, nudge),
        ],
        _first_stage=found.stages[: _PLOTTED_ROWS if plotted and roles.instruments else 0, :-1],
        randomised=not roles.instruments,
        source=design.source,
        roles=dataclasses.asdict(roles)
        | {"formula": design.formula, "adjust": "flexible" if study.flexible else "linear"}
        | ({"family": "poisson"} if counts else {}),
        dropped_by_cause=dict(dropped),
        missing_by_column=dict(sum((table.missing for table in tables), Counter())),
        version=__version__,
        segments=segments,
        nudge=nudge,
        binary=len(roles.treatment) == 1 and roles.treatment[0] in study.summary.pairs,
        curved_controls=bool(biases) or (study.flexible and design.adjust == "auto"),
    )
