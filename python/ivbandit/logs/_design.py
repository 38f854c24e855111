"""From a log and the roles of its columns to the table that a fit reads, and to the core's fit."""

import dataclasses
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ivbandit.logs import _cautions, _formula, _linear
from ivbandit.logs._batch import Batch
from ivbandit.logs._roles import Roles
from ivbandit.logs._study import Study
from ivbandit.logs._table import Table
from ivbandit.tables import ReadOptions
from ivbandit.tables._files import is_path, rereadable
from ivbandit.tables._options import names_of
from ivbandit.workers import Workers

_MOST_HELD_NUMBERS = 1 << 28  # Rows times columns that a fit will hold without being asked.


class Estimated(NamedTuple):
    study: Study
    linear: _linear.Found
    biases: dict[str, float]  # What straight lines for the controls leave in an effect, if much.
    dependence: _linear.Dependence


@dataclass(frozen=True)
class Design:
    """With a formula, `log` and `roles` are those of its terms.

    tables: those that were read on the way, each of which may have dropped rows.
    """

    source: str
    log: Any
    reading: ReadOptions
    roles: Roles
    formula: str | None
    adjust: str
    tables: list[Table]

    @classmethod
    def of(
        cls,
        log: Any,
        reading: ReadOptions | None,
        roles: Roles,
        formula: str | None,
        adjust: str,
        workers: Workers,
    ) -> Self:
        log, reading, tables = rereadable(log), reading or ReadOptions(), []
        source = str(log) if is_path(log) else "a data frame"
        if workers.executor:
            _require_splittable(roles, formula, adjust)
        if formula is not None:
            log, roles, variables = _formula.expanded(formula, log, reading, roles)
            tables, reading = [variables], ReadOptions(missing=[])
            # A formula states its own terms, and means what it means in fixest.
            adjust = "linear" if adjust == "auto" else adjust
        if adjust == "flexible" and not roles.controls:
            raise ValueError("a flexible adjustment needs controls to adjust for")
        tables.append(roles.open(log, reading, workers))
        return cls(source, log, reading, roles, formula, adjust, tables)

    @property
    def table(self) -> Table:
        return self.tables[-1]

    def estimate(self, flexible: bool = False) -> Estimated:
        study = Study(self.table, self.roles, flexible or self.adjust == "flexible")
        try:
            found = study.estimate()
        except _linear.Unidentified as error:  # Rows that were dropped may be the cause.
            raise _linear.Unidentified("; ".join([str(error), *self.table.warnings()])) from None
        labels = self.table.labels(self.roles.treatment)
        biases = {} if study.flexible else _cautions.curved(found, labels)
        numbers = found.rows * found.sample.values.shape[1]
        if biases and self.adjust == "auto" and (study.held or numbers <= _MOST_HELD_NUMBERS):
            del study, found
            return self.estimate(flexible=True)
        return Estimated(study, found, biases, _linear.dependence(found))

    def part(self, rows: Batch) -> "Design":
        """That of some rows which are held, such as a segment's."""
        roles = dataclasses.replace(self.roles, by=None)
        log: dict[str, Any] = {name: rows.group(name) for name in [*roles.absorb, *roles.cluster]}
        for name in [
            roles.outcome,
            *roles.treatment,
            *roles.instruments,
            *roles.controls,
            *roles.numbers,
        ]:
            labels = rows.categories.get(name)
            log[name] = np.array(labels, object)[rows.codes(name)] if labels else rows.columns[name]
        return self.of(log, ReadOptions(missing=[]), roles, None, self.adjust, Workers())

    def for_kernels(self) -> tuple[Table, Roles]:
        """A kernel fit absorbs nothing, so it reads those columns as categories."""
        if not (absorbed := self.roles.absorb):
            return self.table, self.roles
        categorical = [*names_of(self.reading.categorical), *absorbed]
        reading = dataclasses.replace(self.reading, categorical=categorical)
        controls = [*self.roles.controls, *absorbed]
        roles = dataclasses.replace(self.roles, controls=controls, absorb=[])
        try:
            return roles.open(self.log, reading), roles
        except ValueError as error:
            raise ValueError(
                f"a nonlinear curve or a price reads absorbed effects as controls: {error}"
            ) from None


def _require_splittable(roles: Roles, formula: str | None, adjust: str) -> None:
    whole = {
        "absorb": roles.absorb,
        "formula": formula,
        "by": roles.by,
        "a flexible adjustment": adjust == "flexible",
        "two-way clustering": len(roles.cluster) > 1,
    }
    if given := [name for name, value in whole.items() if value]:
        raise ValueError(
            f"{given[0]} needs all rows in one process, so it cannot be split among workers; "
            "leave it out, or fit without workers"
        )
