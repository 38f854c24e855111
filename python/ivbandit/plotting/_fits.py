"""Figures of results."""

import contextlib
import dataclasses
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

if TYPE_CHECKING:
    from ivbandit.experiments import Cell, Results
    from ivbandit.logs import Fit
    from ivbandit.simulation import SimulationResult

__all__ = ["first_stage", "regret", "response"]


def regret(results: "Results", *, bound: bool = False) -> Figure:
    """One panel for each world: mean regret, with a 95% band for that mean.

    `bound` adds the growth rate of DIV-ELS's regret bound. Its constant is unknown, so the curve is
    scaled to end where the lowest curve of the panel does.
    """
    panels: dict[str, dict[Cell, SimulationResult]] = {}
    for cell, result in results.cells.items():
        panels.setdefault(cell.world, {})[cell] = result
    with _figure(len(panels)) as (figure, all_axes):
        figure.suptitle(f"{results.experiment.title} ({results.experiment.runs:,} runs)")
        for axes, (world, cells) in zip(all_axes, panels.items(), strict=True):
            axes.set_title(world)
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
        _band(axes, result.checkpoints, mean, mean - margin, mean + margin, label)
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
    axes.legend(axes.lines, [str(line.get_label()) for line in axes.lines], fontsize="small")


def response(fit: "Fit") -> Figure:
    """For each treatment, the mean outcome at each level: by instruments, and by regression."""
    with _figure(len(fit.curves)) as (figure, panels):
        for axes, (name, curve) in zip(panels, fit.curves.items(), strict=True):
            for label, estimates in (("by instruments", curve.iv), ("naive", curve.naive)):
                middle, low, high = np.array([dataclasses.astuple(each) for each in estimates]).T
                _band(axes, curve.levels, middle, low, high, label)
            axes.set(xlabel=name, ylabel=f"mean {fit.outcome}")
            axes.legend()
    return figure


def first_stage(fit: "Fit") -> Figure:
    """Each treatment against what the instruments predict of it, with the controls taken out."""
    with _figure(len(fit.effects)) as (figure, panels):
        predicted, found = np.hsplit(fit._first_stage, 2)
        for axes, (name, effect), x, y in zip(
            panels, fit.effects.items(), predicted.T, found.T, strict=True
        ):
            axes.scatter(x, y, s=6, alpha=0.3, lw=0)
            axes.plot(np.sort(x), np.sort(x), "k", lw=1)
            axes.set(xlabel="predicted by the instruments", ylabel=name)
            axes.set_title(f"F = {effect.first_stage_f:,.1f}")
    return figure


@contextlib.contextmanager
def _figure(panels: int) -> Iterator[tuple[Figure, list[Axes]]]:
    """Within it, a dollar sign in users' text is only that."""
    columns = min(panels, 3)
    rows = math.ceil(panels / columns)
    with matplotlib.rc_context({"text.parse_math": False, "axes.grid": True, "grid.alpha": 0.25}):
        figure = Figure(figsize=(5.2 * columns, 4 * rows + 0.3), dpi=130, layout="constrained")
        yield figure, [figure.add_subplot(rows, columns, index + 1) for index in range(panels)]


def _band(axes: Axes, x: Any, middle: Any, low: Any, high: Any, label: str) -> None:
    (line,) = axes.plot(x, middle, label=label)
    axes.fill_between(x, low, high, color=line.get_color(), alpha=0.2, lw=0)
