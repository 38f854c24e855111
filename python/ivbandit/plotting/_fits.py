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
