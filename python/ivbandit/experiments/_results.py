"""What an experiment found."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ivbandit._inputs import Floats
from ivbandit._names import suggests_keywords, unknown
from ivbandit._saving import PathLike
from ivbandit._text import aligned
from ivbandit.experiments import _tables
from ivbandit.experiments._experiment import Cell, Experiment
from ivbandit.simulation import SimulationResult
from ivbandit.simulation._statistics import margin, quantiles

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, repr=False)
class Results:
    """cells: the curves of each cell that finished.  failures: what stopped each of the others."""

    experiment: Experiment
    cells: dict[Cell, SimulationResult]
    failures: dict[Cell, Exception]

    def __repr__(self) -> str:
        return self.summary()

    def __getitem__(self, labels: tuple[str, str]) -> SimulationResult:
        """``results["Crossing, rho = 0.2", "IVBandit"]``, with the labels that `summary` shows."""
        by_label = {f"{c.world_label} / {c.policy_label}": one for c, one in self.cells.items()}
        if (label := " / ".join(labels)) not in by_label:
            raise KeyError(unknown("finished cell", label, by_label))
        return by_label[label]

    def differences(self, baseline: str) -> dict[Cell, Floats]:
        """Each cell's regret less that of the policy `baseline`, run by run: (runs, checkpoints).

        Both met the same instance and noise in each run, so luck largely cancels. A world without
        that policy is left out.
        """
        require_policy(self.experiment, baseline)
        baselines = {
            cell.world_label: result
            for cell, result in self.cells.items()
            if cell.policy_label == baseline
        }
        return {
            cell: result.regret - other.regret
            for cell, result in self.cells.items()
            if (other := baselines.get(cell.world_label, result)) is not result
        }

    @suggests_keywords
    def summary(self, *, baseline: str | None = None) -> str:
        """A line for each cell at its horizon; with `baseline`, also the paired difference."""
        differences = {} if baseline is None else self.differences(baseline)
        rows = [
            [
                "world",
                "policy",
                "mean regret",
                "median",
                "worst",
                "error of f",
                "earned a round",
                "",
            ]
        ]
        if differences:
            rows[0][-1] = f"less {baseline} (95%)"
        for cell, result in self.cells.items():
            final, error, paired = result.final_regret, result.final_error.mean(), ""
            if cell in differences:
                gaps = differences[cell][:, -1]
                paired = _rounded(gaps.mean(), "+")
                paired += f" +/- {_rounded(margin(gaps))}" if len(gaps) > 1 else ""
            regrets = map(_rounded, (final.mean(), *quantiles(final, [0.5]), final.max()))
            shown = "" if np.isnan(error) else f"{error:.3f}"
            earned = f"{result.final_earned.mean() / cell.horizon:,.3f}"
            rows.append([cell.world_label, cell.policy_label, *regrets, shown, earned, paired])
        return "\n".join(aligned(rows, labels=2))

    @suggests_keywords
    def to_arrow(self, *, by_run: bool = True) -> "pa.Table":
        """A tidy table, in which each row carries its configuration and the version.

        It has a row for each cell, run and checkpoint. With ``by_run=False`` it has one for each
        cell and checkpoint, with statistics over the runs.
        """
        return _tables.reader(self.experiment, self.cells, by_run).read_all()

    @suggests_keywords
    def to_pandas(self, *, by_run: bool = True) -> Any:
        """`to_arrow` as a pandas data frame."""
        return self.to_arrow(by_run=by_run).to_pandas()

    @suggests_keywords
    def write(self, path: PathLike, *, by_run: bool = True) -> None:
        """`to_arrow` as a .csv or .parquet file. A crash leaves the old file whole."""
        _tables.write(_tables.reader(self.experiment, self.cells, by_run), path)


def require_policy(experiment: Experiment, label: str) -> None:
    labels = dict.fromkeys(cell.policy_label for cell in experiment.cells)
    if label not in labels:
        raise ValueError(unknown("policy", label, labels))


def _rounded(value: float, sign: str = "") -> str:
    return f"{value:{sign},.0f}" if abs(value) >= 10 else f"{value:{sign}.2g}"
