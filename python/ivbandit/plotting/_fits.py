"""Figures of a fit to a log."""

import dataclasses
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from ivbandit.plotting._canvas import banded, canvas

if TYPE_CHECKING:
    from ivbandit.logs import Fit


def response(fit: "Fit") -> Figure:
    """For each treatment, the mean outcome at each level: by instruments, and by regression."""
    with canvas(len(fit.curves)) as (figure, panels):
        for axes, (name, curve) in zip(panels, fit.curves.items(), strict=True):
            for label, estimates in (("by instruments", curve.iv), ("naive", curve.naive)):
                middle, low, high = np.array([dataclasses.astuple(each) for each in estimates]).T
                banded(axes, curve.levels, middle, (low, high), label=label)
            axes.set(xlabel=name, ylabel=f"mean {fit.outcome}")
            axes.legend()
    return figure


def profit(fit: "Fit") -> Figure:
    """What a row would earn at each price, with the recommended price and those of the log."""
    if (advice := fit.advice) is None:
        raise ValueError("this fit has no profit curve; give it a unit_cost")
    with canvas(1) as (figure, (axes,)):
        middle, low, high = np.array([dataclasses.astuple(each) for each in advice.profits]).T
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
