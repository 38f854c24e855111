"""Figures of a fit to a log."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ivbandit.plotting._canvas import banded, canvas

if TYPE_CHECKING:
    from ivbandit.logs import Estimate, Fit

_SHIFT = 0.08  # Two points at one level stand this far to each side.
_UPRIGHT = 6  # More labels than this are turned on their side.


def _columns(estimates: Sequence["Estimate"]) -> np.ndarray:
    return np.array([dataclasses.astuple(each) for each in estimates]).reshape(-1, 3).T


def _points(axes: Axes, x: np.ndarray, estimates: Sequence["Estimate"], label: str) -> None:
    """An interval with no end is drawn as a dotted line across the panel."""
    middle, low, high = _columns(estimates)
    bounded = np.isfinite(high - low)
    (dots,) = axes.plot(x, middle, "o", label=label)
    axes.vlines(x[bounded], low[bounded], high[bounded], color=dots.get_color())
    for place in x[~bounded]:
        axes.axvline(place, color=dots.get_color(), ls=":")
    axes.set_xlim(-0.5, len(x) - 0.5)


def response(fit: "Fit") -> Figure:
    """For each treatment, the mean outcome at each level: by instruments, and by regression."""
    with canvas(len(fit.curves)) as (figure, panels):
        for axes, (name, curve) in zip(panels, fit.curves.items(), strict=True):
            for label, estimates in (("by instruments", curve.iv), ("naive", curve.naive)):
                if curve.labels:
                    shift = _SHIFT if label == "naive" else -_SHIFT
                    _points(axes, np.arange(len(estimates)) + shift, estimates, label=label)
                    axes.set_xticks(range(len(estimates)), curve.labels)
                else:
                    middle, low, high = _columns(estimates)
                    banded(axes, curve.levels, middle, (low, high), label=label)
            axes.set(xlabel=name, ylabel=f"mean {fit.outcome}")
        figure.legend(
            *panels[0].get_legend_handles_labels(),
            loc="outside lower center",
            ncols=2,
            frameon=False,
        )
    return figure


def segments(fit: "Fit") -> Figure:
    """For each treatment, its effect in each segment beside that over all rows."""
    if fit.segments is None:
        raise ValueError("this fit has no segments; give it by=")
    found = {label: each for label, each in fit.segments.levels.items() if each.effects}
    with canvas(len(fit.effects)) as (figure, panels):
        for axes, (name, overall) in zip(panels, fit.effects.items(), strict=True):
            axes.axhline(overall.recommended.estimate, color="0.4", lw=1, ls="--", label="all rows")
            estimates = [each.effects[name].recommended for each in found.values()]
            _points(axes, np.arange(len(found)), estimates, label="segments, with 95% intervals")
            axes.set_xticks(range(len(found)), list(found), rotation=90 * (len(found) > _UPRIGHT))
            axes.set(xlabel=fit.segments.by, ylabel=f"effect of {name}")
        figure.legend(
            *panels[0].get_legend_handles_labels(),
            loc="outside lower center",
            ncols=2,
            frameon=False,
        )
    return figure


def profit(fit: "Fit") -> Figure:
    """What a row would earn at each price, with the recommended price and those of the log."""
    if (advice := fit.advice) is None:
        raise ValueError("this fit has no profit curve; give it a unit_cost")
    with canvas(1) as (figure, (axes,)):
        middle, low, high = _columns(advice.profits)
        banded(axes, advice.prices, middle, (low, high), label="profit, with a 95% band")
        axes.axvline(advice.price.estimate, color="k", lw=1, label="recommended price")
        axes.axvspan(advice.price.low, advice.price.high, color="k", alpha=0.08, lw=0)
        bottom = axes.get_xaxis_transform()
        axes.plot(
            advice.seen, [0.02, 0.02], "C1", lw=4, transform=bottom, label="prices in the log"
        )
        axes.set(
            xlabel=next(iter(fit.effects)),
            ylabel="profit for each row",
            xlim=(advice.prices[0], advice.prices[-1]),
        )
        figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize="small")
    return figure


def first_stage(fit: "Fit") -> Figure:
    """Each treatment against what the instruments predict of it, with the controls taken out."""
    with canvas(len(fit.effects)) as (figure, panels):
        predicted, found = np.hsplit(fit._first_stage, 2)
        for axes, (name, effect), x, y in zip(
            panels, fit.effects.items(), predicted.T, found.T, strict=True
        ):
            axes.scatter(x, y, s=6, alpha=0.3, lw=0)
            axes.plot(np.sort(x), np.sort(x), "k", lw=1)
            axes.set(xlabel="predicted by the instruments", ylabel=name)
            axes.set_title(f"F = {effect.first_stage_f:,.1f}")
    return figure
