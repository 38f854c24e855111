"""Figures of experiments' results."""

import math
from typing import TYPE_CHECKING

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

if TYPE_CHECKING:
    from ivbandit.experiments import Cell, Results
    from ivbandit.simulation import SimulationResult

__all__ = ["regret"]


def regret(results: "Results", *, bound: bool = False) -> Figure:
    """One panel for each world: mean regret, with a 95% band for that mean.

    `bound` adds the growth rate of DIV-ELS's regret bound. Its constant is unknown, so the curve is
    scaled to end where the lowest curve of the panel does.
    """
    panels: dict[str, dict[Cell, SimulationResult]] = {}
    for cell, result in results.cells.items():
        panels.setdefault(cell.world, {})[cell] = result
    columns = min(len(panels), 3)
    rows = math.ceil(len(panels) / columns)
    with matplotlib.rc_context({"text.parse_math": False}):
        figure = Figure(figsize=(5.2 * columns, 4 * rows + 0.3), dpi=130, layout="constrained")
        figure.suptitle(f"{results.experiment.title} ({results.experiment.runs:,} runs)")
        for index, (world, cells) in enumerate(panels.items()):
            axes = figure.add_subplot(rows, columns, index + 1, title=world)
            _panel(axes, cells, bound)
    return figure


def _panel(axes: Axes, cells: "dict[Cell, SimulationResult]", bound: bool) -> None:
    one_policy = len({cell.policy for cell in cells}) == 1
    for cell, result in cells.items():
        names = [cell.variant] if one_policy and cell.variant else [cell.policy, cell.variant]
        mean = result.regret.mean(axis=0)
        margin = 1.96 * result.regret.std(axis=0) / math.sqrt(max(len(result.regret) - 1, 1))
        label = ", ".join(filter(None, names))
        if not one_policy and np.isfinite(error := result.final_error.mean()):
            label += f" (error of f {error:.2g})"
        (line,) = axes.plot(result.checkpoints, mean, label=label)
        axes.fill_between(
            result.checkpoints,
            mean - margin,
            mean + margin,
            color=line.get_color(),
            alpha=0.2,
            lw=0,
        )
    if bound:
        lowest = min(cells.values(), key=lambda result: float(result.final_regret.mean()))
        rounds = lowest.checkpoints
        # Theorem 4.1, at the paper's delta of 0.1.
        rate = np.sqrt(rounds * np.log(2 * np.log(np.maximum(rounds, 2)) ** 2 / 0.1))
        scaled = rate * lowest.final_regret.mean() / rate[-1]
        axes.plot(rounds, scaled, "k--", lw=1, label="growth rate of the bound")
    axes.set(xlabel="round", ylabel="mean regret")
    axes.set_xlim(left=0)
    axes.set_ylim(bottom=0)
    axes.grid(alpha=0.25)
    axes.legend(axes.lines, [str(line.get_label()) for line in axes.lines], fontsize="small")
