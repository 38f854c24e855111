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
from ivbandit.tables import _writing

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, repr=False)
class Results:
    """What `run` found. Printing it shows its `summary`.

    ``results[world, policy]`` is the `ivbandit.SimulationResult` of the cell with those labels.

    Attributes:
        experiment: The `Experiment` that was played.
        cells: For each `Cell` that finished, its `ivbandit.SimulationResult`.
        failures: For each other cell, the exception that stopped it.

    Example:
        >>> from ivbandit import experiments
        >>> results = experiments.run(experiments.load("paper", runs=3, horizon=32))
        >>> results["K = 4, rho = 0.5", "DIVELS"].final_regret.shape
        (3,)
    """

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
        """Takes a baseline policy's regret from that of each other policy, run by run.

        Both met the same instance and noise in each run, so luck largely cancels.

        Args:
            baseline: The label of the policy to compare with. Worlds without it are left out.

        Returns:
            For each other cell, an array with a row for each run and a column for each checkpoint.

        Example:
            >>> import ivbandit as ivb
            >>> rivals = {"IVBandit": ivb.IVBandit(), "Uniform": ivb.Uniform()}
            >>> trial = ivb.experiments.Experiment({"Cubic": ivb.envs.Cubic()}, rivals, horizon=4)
            >>> gaps = ivb.experiments.run(trial).differences("Uniform")
            >>> {cell: gap.shape for cell, gap in gaps.items()}
            {<IVBandit in Cubic>: (20, 4)}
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
        """Tabulates each cell's regret, error and earnings at its horizon.

        Args:
            baseline: The label of a policy. The table then also has each other policy's paired
                difference from it, with a 95% interval.

        Returns:
            The table as text, with a line for each cell.

        Example:
            >>> import ivbandit as ivb
            >>> rivals = {"IVBandit": ivb.IVBandit(), "Uniform": ivb.Uniform()}
            >>> trial = ivb.experiments.Experiment({"Cubic": ivb.envs.Cubic()}, rivals, horizon=4)
            >>> ivb.experiments.run(trial).summary().split()[:4]
            ['world', 'policy', 'mean', 'regret']
        """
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
        """Gives the results as a table in which each row carries its settings and the version.

        Args:
            by_run: Whether to have a row for each cell, run and checkpoint. Otherwise each cell and
                checkpoint has one row, with statistics over the runs.

        Returns:
            A PyArrow table.

        Example:
            >>> import ivbandit as ivb
            >>> results = ivb.experiments.run(ivb.experiments.load("paper", runs=2, horizon=4))
            >>> results.to_arrow().column_names[:6]
            ['world', 'world.rho', 'policy', 'run', 'round', 'regret']
        """
        return _tables.reader(self.experiment, self.cells, by_run).read_all()

    @suggests_keywords
    def to_pandas(self, *, by_run: bool = True) -> Any:
        """Gives the table of `to_arrow` as a data frame. It needs pandas to be installed.

        Args:
            by_run: Whether to have a row for each cell, run and checkpoint. Otherwise each cell and
                checkpoint has one row, with statistics over the runs.

        Returns:
            A pandas data frame.

        Example:
            >>> import ivbandit as ivb
            >>> results = ivb.experiments.run(ivb.experiments.load("paper", runs=2, horizon=4))
            >>> len(results.to_pandas(by_run=False))  # There are 13 cells and 4 checkpoints.
            52
        """
        try:
            import pandas  # noqa: F401
        except ImportError:
            raise ModuleNotFoundError(
                "to_pandas needs pandas: pip install pandas, or use to_arrow", name="pandas"
            ) from None
        return self.to_arrow(by_run=by_run).to_pandas()

    @suggests_keywords
    def write(self, path: PathLike, *, by_run: bool = True) -> None:
        """Writes the table of `to_arrow` to a file. A crash leaves an older file whole.

        Args:
            path: The file, whose name ends in ``.csv`` or ``.parquet``.
            by_run: Whether to have a row for each cell, run and checkpoint. Otherwise each cell and
                checkpoint has one row, with statistics over the runs.

        Example:
            >>> import ivbandit as ivb
            >>> results = ivb.experiments.run(ivb.experiments.load("paper", runs=2, horizon=4))
            >>> results.write("paper.parquet")
        """
        _writing.write(_tables.reader(self.experiment, self.cells, by_run), path, telling=1)


def require_policy(experiment: Experiment, label: str) -> None:
    labels = dict.fromkeys(cell.policy_label for cell in experiment.cells)
    if label not in labels:
        raise ValueError(unknown("policy", label, labels))


def _rounded(value: float, sign: str = "") -> str:
    return f"{value:{sign},.0f}" if abs(value) >= 10 else f"{value:{sign}.2g}"
