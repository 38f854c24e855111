"""Figures of experiments, with one panel for each world."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from ivbandit import _core, _inputs
from ivbandit._inputs import Floats
from ivbandit._names import position, suggests_keywords
from ivbandit.plotting._canvas import banded, canvas
from ivbandit.simulation import SimulationResult, _statistics

if TYPE_CHECKING:
    from ivbandit.experiments import Cell, Results

_MOST_LINES = 30  # Ten colours in three kinds of dash.
_AXIS_INCHES = 0.45  # The ticks and the label below a panel.
# What fits across a panel in a legend, and the room that a line's sample takes of that.
_CHARACTERS_A_ROW = 72
_CHARACTERS_A_HANDLE = 9


@suggests_keywords
def regret(
    results: "Results", *, quantiles: bool = False, log_axes: str | None = None, bound: bool = False
) -> Figure:
    """Mean regret, with a 95% band for that mean.

    quantiles: show the median run, with bands that hold 50% and 90% of the runs.
    log_axes: "x", "y" or "xy".
    bound: add the growth rate of DIV-ELS's regret bound. Its constant is unknown, so the curve is
        scaled to end where the lowest curve of the panel does.
    """
    curves = {cell: result.regret for cell, result in results.cells.items()}
    notes = {cell: _note(cell, result) for cell, result in results.cells.items()}
    figure = _draw(results, curves, notes, "regret", quantiles, log_axes)
    for axes in figure.axes:
        lowest = min(np.asarray(line.get_ydata())[-1] for line in axes.lines)
        if bound:
            _draw_bound(axes, lowest)
        if "y" in (log_axes or ""):
            _logarithmic(axes, "y", "log")
            lines = np.concatenate([np.asarray(line.get_ydata()) for line in axes.lines])
            axes.set_ylim(bottom=lines.min(where=lines > 0, initial=1) / 1.5)  # Bands may reach 0.
        else:
            axes.set_ylim(bottom=0)
        _legend(axes)
    return figure


@suggests_keywords
def differences(
    results: "Results", baseline: str, *, quantiles: bool = False, log_axes: str | None = None
) -> Figure:
    """Each policy's regret less that of the policy `baseline`, paired run by run.

    Below zero is better than the baseline. The options are those of `regret`; a logarithmic y axis
    is linear near zero.
    """
    curves = results.differences(baseline)
    if not curves:
        raise ValueError(f"no world has both {baseline!r} and another policy to compare with it")
    figure = _draw(results, curves, {}, f"regret less {baseline}'s", quantiles, log_axes)
    for axes in figure.axes:
        _legend(axes)
        axes.axhline(0, color="black", lw=0.8)
        if "y" in (log_axes or ""):
            _logarithmic(axes, "y", "symlog")
    return figure


def _note(cell: "Cell", result: SimulationResult) -> str:
    earned, error = result.final_earned.mean() / cell.horizon, result.final_error.mean()
    return f"earns {earned:.3g} a round" + (
        f", error of f {error:.2g}" if np.isfinite(error) else ""
    )


def _draw(
    results: "Results",
    curves: "dict[Cell, Floats]",
    notes: "dict[Cell, str]",
    measure: str,
    quantiles: bool,
    log_axes: str | None,
) -> Figure:
    if log_axes is not None:
        position("log_axes", log_axes, ("x", "y", "xy"))
    if not curves:
        raise ValueError("there is nothing to draw, as every cell failed")
    panels = _panels(results.cells, curves)
    colours = _colours(_panels(results.cells, results.cells))
    bands = "with 50% and 90% of" if quantiles else "with its 95% interval, over"
    with canvas(len(panels), inches_high=4.6) as (figure, all_axes):
        experiment, middle = results.experiment, "median" if quantiles else "mean"
        over = f"{middle}, {bands} {experiment.runs:,} runs" if experiment.runs > 1 else "one run"
        figure.suptitle(f"{experiment.title}\n{over}")
        for axes, (title, lines) in zip(all_axes, panels.items(), strict=True):
            for name, cell in lines.items():
                place = colours[title, name]
                shown = name == cell.policy_label and len(lines) > 1 and cell in notes
                banded(
                    axes,
                    cell.checkpoints,
                    *_middle_and_bands(curves[cell], quantiles),
                    label=f"{name} ({notes[cell]})" if shown else name,
                    color=f"C{place % 10}",
                    marker="o" if len(cell.checkpoints) == 1 else "",
                    linestyle=("-", "--", ":")[place // 10 % 3],
                )
            axes.set(title=title, xlabel="round", ylabel=f"{middle} {measure}")
            if "x" in (log_axes or ""):
                _logarithmic(axes, "x", "log")
            else:
                axes.set_xlim(left=0)
    return figure


def _panels(every: "Iterable[Cell]", drawn: "Iterable[Cell]") -> "dict[str, dict[str, Cell]]":
    """Cells by panel and by line. Where a world has one policy only, its grid shares a panel."""
    policies: dict[str, set[str]] = {}
    for cell in every:
        policies.setdefault(cell.world_name, set()).add(cell.policy_label)
    panels: dict[str, dict[str, Cell]] = {}
    for cell in drawn:
        if len(policies[cell.world_name]) == 1 and cell.world_point:
            place = cell.world_label.removeprefix(f"{cell.world_name}, ")
            panels.setdefault(f"{cell.world_name}: {cell.policy_label}", {})[place] = cell
        else:
            panels.setdefault(cell.world_label, {})[cell.policy_label] = cell
    return panels


def _colours(panels: "dict[str, dict[str, Cell]]") -> dict[tuple[str, str], int]:
    """A name keeps its colour from panel to panel, as long as there are colours enough."""
    names = list(dict.fromkeys(name for lines in panels.values() for name in lines))
    return {
        (title, name): names.index(name) if len(names) <= 10 else place
        for title, lines in panels.items()
        for place, name in enumerate(lines)
    }


def _middle_and_bands(values: Floats, quantiles: bool) -> list[Any]:
    if not quantiles:
        mean, reach = values.mean(axis=0), _statistics.margin(values)
        return [mean, (mean - reach, mean + reach)]
    median, *edges = _statistics.quantiles(values, [0.5, 0.25, 0.75, 0.05, 0.95])
    return [median, edges[:2], edges[2:]]


def _draw_bound(axes: Axes, end: float) -> None:
    rounds = _inputs.vector(axes.lines[0].get_xdata(), "rounds")
    rate = _core.divels_regret_rate(rounds)
    axes.plot(rounds, rate * end / rate[-1], "k--", lw=1, label="shape of the bound, rescaled")


def _logarithmic(axes: Axes, which: str, scale: str) -> None:
    """With plain labels, as the usual powers of ten need the mathematical text that is off here."""
    axes.set(**{f"{which}scale": scale})
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:,.10g}"))
    axis.set_minor_formatter(ticker.NullFormatter())


def _legend(axes: Axes) -> None:
    """It stands below the panel, where it hides no curve."""
    if len(axes.lines) > _MOST_LINES:
        return
    labels = [str(line.get_label()) for line in axes.lines]  # Even those that start with "_".
    below_label = axes.transAxes + ScaledTranslation(0, -_AXIS_INCHES, axes.figure.dpi_scale_trans)
    legend = axes.legend(
        axes.lines,
        labels,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=below_label,
        ncols=max(_CHARACTERS_A_ROW // (max(map(len, labels)) + _CHARACTERS_A_HANDLE), 1),
        fontsize="small" if len(labels) <= 10 else "xx-small",
        frameon=False,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
