"""Linear effects from a plain CSV file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ivbandit import _core, _inputs
from ivbandit._inputs import Floats
from ivbandit._names import unknown


@dataclass(frozen=True)
class Effect:
    estimate: float
    std_error: float


@dataclass(frozen=True)
class Fit:
    rows: int
    effects: dict[str, Effect]
    warnings: list[str]


def fit(
    log: str | os.PathLike[str],
    *,
    outcome: str,
    treatment: Sequence[str],
    instruments: Sequence[str],
    controls: Sequence[str] = (),
) -> Fit:
    """Two-stage least squares with an intercept, and robust (HC1) errors."""
    columns = _read(log, [outcome, *treatment, *instruments, *controls])
    complete = ~np.isnan(np.column_stack(list(columns.values()))).any(axis=1)
    X, Z = (
        np.column_stack([columns[name][complete] for name in (*names, *controls)])
        for names in (treatment, instruments)
    )
    estimates, errors, identified = _core.linear_effects(
        X, columns[outcome][complete], Z, _inputs.threads(None)
    )
    effects = {}
    for index, name in enumerate(treatment):
        if not identified[index]:
            raise ValueError(f"the instruments do not identify the effect of {name!r}")
        effects[name] = Effect(float(estimates[index]), float(errors[index]))
    dropped = int((~complete).sum())
    return Fit(len(X), effects, [f"dropped {dropped} rows with missing values"] if dropped else [])


def _read(log: str | os.PathLike[str], names: list[str]) -> dict[str, Floats]:
    from pyarrow import csv

    table = csv.read_csv(log)
    for name in names:
        if name not in table.column_names:
            raise ValueError(unknown("column", name, table.column_names))
    return {name: _inputs.floats(table[name].to_numpy(), f"column {name!r}") for name in names}
