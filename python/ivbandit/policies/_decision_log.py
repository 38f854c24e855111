"""The decision log: a CSV file with a row for each reward, which `evaluate` reads."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ivbandit import _core
from ivbandit._saving import PathLike
from ivbandit._text import spreadsheet_safe


class DecisionLog:
    def __init__(self, policy: _core.Policy, path: PathLike) -> None:
        self.path = Path(path)
        self.path.touch()  # A path that cannot be written should fail now.
        self.entries: list[_core._LoggedDecision] = []
        self._labels = policy.options()["labels"]
        self._columns = policy.schema().context
        policy.log_decisions(self.entries)

    def flush(self) -> None:
        """Entries that cannot be written stay, for the next try."""
        if not self.entries:
            return
        context, instrument = self.entries[0].context, self.entries[0].instrument
        names = list(self._columns) or [f"context_{j}" for j in range(len(context))]
        header = ["id", "action", "propensity", "reward", *names]
        header += [f"instrument_{j}" for j in range(len(instrument))]
        header = list(map(spreadsheet_safe, header))
        with self.path.open("a+", newline="", encoding="utf-8") as file:
            file.seek(0)
            found = next(csv.reader(file), None)
            if found not in (None, header):
                raise ValueError(f"{self.path} has other columns than this policy's decision log")
            rows = [*([] if found else [header]), *map(self._row, self.entries)]
            csv.writer(file).writerows(rows)
        self.entries.clear()

    def _row(self, entry: "_core._LoggedDecision") -> list[Any]:
        action = self._labels[entry.arm] if entry.arm < len(self._labels) else entry.arm
        cells = [
            entry.id,
            action if entry.action is None else entry.action,
            entry.probability,
            entry.reward,
        ]
        cells += [*self._decoded(entry.context.tolist()), *entry.instrument.tolist()]
        return list(map(spreadsheet_safe, cells))

    def _decoded(self, context: list[float]) -> Iterator[float | str]:
        for categories in self._columns.values():
            own, context = context[: len(categories) or 1], context[len(categories) or 1 :]
            yield categories[own.index(max(own))] if categories else own[0]
        yield from context
