"""What an experiment found."""

import csv
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from ivbandit._text import spreadsheet_safe
from ivbandit.experiments._experiment import Cell, Experiment
from ivbandit.simulation import SimulationResult


@dataclass(frozen=True)
class Results:
    experiment: Experiment
    cells: dict[Cell, SimulationResult]

    def curves(self) -> list[dict[str, Any]]:
        """A row for each cell and checkpoint: statistics of regret, and the mean error of f."""
        rows = []
        for cell, result in self.cells.items():
            regret = result.regret
            spread = regret.std(axis=0, ddof=1) if len(regret) > 1 else np.zeros(regret.shape[1])
            columns = {
                "round": result.checkpoints,
                "mean": regret.mean(axis=0),
                "std_error": spread / np.sqrt(len(regret)),
                "median": np.median(regret, axis=0),
                "worst": regret.max(axis=0),
                "error": result.error.mean(axis=0),
            }
            labels = {"world": cell.world, "variant": cell.variant, "policy": cell.policy}
            for values in zip(*(column.tolist() for column in columns.values()), strict=True):
                rows.append(labels | dict(zip(columns, values, strict=True)))
        return rows

    def write_csv(self, path: str | os.PathLike[str]) -> None:
        rows = self.curves()
        with open(path, "w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(rows[0])
            writer.writerows(map(spreadsheet_safe, row.values()) for row in rows)
