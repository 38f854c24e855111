"""Figures of a fit to a log."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ivbandit._names import suggests_keywords
from ivbandit.findings._fit import FitFindings
from ivbandit.findings._parts import Estimate
from ivbandit.plotting import _style
from ivbandit.plotting._canvas import Canvas, Panels, canvas, check_result

_SHIFT = 0.08  # Two points at one level stand this far to each side.


@suggests_keywords
def response(fit: FitFindings, *, ax: Panels = None, width: float | None = None) -> Figure:
    """Draws the mean outcome at each level of a treatment, by instruments and by plain regression.

    Each treatment has a panel. The bands and bars are 95% intervals.

    Args:
        fit: What `ivbandit.logs.fit` returned.
        ax: Your own matplotlib axes to draw in, one for each panel.
        width: The width of a new figure in inches, such as 3.3 for a paper's column.

    Returns:
        The matplotlib figure.

    Example:
        >>> import ivbandit as ivb
        >>> _, price, units, cost = ivb.envs.Market(log_rows=500).log(seed=0)
        >>> log = {"price": price[:, 0], "units": units, "cost": cost[:, 0]}
        >>> fit = ivb.logs.fit(log, outcome="units", treatment="price", instruments="cost")
        >>> ivb.plotting.response(fit).savefig("response.png")
    """
    check_result(fit, FitFindings, "ivbandit.logs.fit")
    if not fit.curves:
        raise ValueError("this fit has no response curves; fit it without curves=False")
    with canvas(len(fit.curves), ax, width) as page:
        for axes, (name, curve) in zip(page.panels, fit.curves.items(), strict=True):
            sides = (("by instruments", curve.iv, -_SHIFT), ("naive", curve.naive, _SHIFT))
            for index, (label, estimates, shift) in enumerate(sides):
                if curve.labels:
                    _points(page, axes, label, estimates, index, shift)
                else:
                    middle, *band = _columns(estimates)
                    page.line(axes, label, curve.levels, middle, band, **_style.line_style(index))
            if curve.labels:
                _name_levels(axes, curve.labels)
            page.label(axes, name, f"mean {fit.outcome}")
    return page.figure


@suggests_keywords
def segments(fit: FitFindings, *, ax: Panels = None, width: float | None = None) -> Figure:
    """Draws a treatment's effect in each segment, beside its effect over all rows.

    Each treatment has a panel. A dotted line stands for a 95% interval that has no end, or for
    a segment that had no fit.

    Args:
        fit: What `ivbandit.logs.fit` returned when it was given ``by``.
        ax: Your own matplotlib axes to draw in, one for each panel.
        width: The width of a new figure in inches, such as 3.3 for a paper's column.

    Returns:
        The matplotlib figure.

    Example:
        >>> import ivbandit as ivb
        >>> _, price, units, cost = ivb.envs.Market(log_rows=500).log(seed=0)
        >>> log = {"price": price[:, 0], "units": units, "cost": cost[:, 0]}
        >>> log["shop"] = ["north", "south"] * 250
        >>> fit = ivb.logs.fit(
        ...     log, outcome="units", treatment="price", instruments="cost", by="shop"
        ... )
        >>> ivb.plotting.segments(fit).savefig("segments.png")
    """
    check_result(fit, FitFindings, "ivbandit.logs.fit")
    if fit.segments is None:
        raise ValueError("this fit has no segments; give it by=")
    levels = fit.segments.levels
    with canvas(len(fit.effects), ax, width) as page:
        for axes, (name, overall) in zip(page.panels, fit.effects.items(), strict=True):
            level = overall.recommended.estimate
            page.entries["all rows"] = axes.axhline(level, color=_style.GUIDE, lw=1, ls="--")
            unknown = dataclasses.replace(overall.recommended, estimate=np.nan, high=np.inf)
            estimates = [
                each.effects[name].recommended if each.effects else unknown
                for each in levels.values()
            ]
            _points(page, axes, "segments, with 95% intervals", estimates)
            _name_levels(axes, list(levels))
            page.label(axes, fit.segments.by, f"effect of {name}")
    return page.figure


@suggests_keywords
def profit(fit: FitFindings, *, ax: Panels = None, width: float | None = None) -> Figure:
    """Draws what a row would earn at each price, with the recommended price and those of the log.

    The figure has one panel. The bands are 95% intervals for the profit and for the best price.

    Args:
        fit: What `ivbandit.logs.fit` returned when it was given ``unit_cost``.
        ax: Your own matplotlib axes to draw in.
        width: The width of a new figure in inches, such as 3.3 for a paper's column.

    Returns:
        The matplotlib figure.

    Example:
        >>> import ivbandit as ivb
        >>> _, price, units, cost = ivb.envs.Market(log_rows=500).log(seed=0)
        >>> log = {"price": price[:, 0], "units": units, "cost": cost[:, 0]}
        >>> fit = ivb.logs.fit(
        ...     log, outcome="units", treatment="price", instruments="cost", unit_cost=6
        ... )
        >>> ivb.plotting.profit(fit, width=3.3).savefig("profit.pdf")
    """
    check_result(fit, FitFindings, "ivbandit.logs.fit")
    if (advice := fit.advice) is None:
        raise ValueError("this fit has no profit curve; give it a unit_cost")
    with canvas(1, ax, width) as page:
        (axes,), price = page.panels, advice.price
        middle, *band = _columns(advice.profits)
        style = _style.line_style(0)
        page.line(axes, "profit, with a 95% band", advice.prices, middle, band, **style)
        bottom, top = axes.get_ylim()
        upright = [price.estimate] * 2, [bottom, top]
        page.line(axes, "recommended price", *upright, color="black", lw=1, ls="--")
        axes.fill_betweenx([bottom, top], price.low, price.high, color="black", alpha=0.08, lw=0)
        colour = _style.line_style(1)["color"]
        page.line(axes, "prices in the log", advice.seen, [bottom] * 2, color=colour, lw=6)
        axes.set(xlim=(advice.prices[0], advice.prices[-1]), ylim=(bottom, top))
        page.label(axes, next(iter(fit.effects)), "profit for each row")
    return page.figure


@suggests_keywords
def first_stage(fit: FitFindings, *, ax: Panels = None, width: float | None = None) -> Figure:
    """Draws each treatment against what the instruments predict of it.

    Each treatment has a panel, whose title gives the first-stage F statistic. The controls are
    taken out of both axes. Strong instruments spread the points along the line.

    Args:
        fit: What `ivbandit.logs.fit` returned when it was given instruments.
        ax: Your own matplotlib axes to draw in, one for each panel.
        width: The width of a new figure in inches, such as 3.3 for a paper's column.

    Returns:
        The matplotlib figure.

    Example:
        >>> import ivbandit as ivb
        >>> _, price, units, cost = ivb.envs.Market(log_rows=500).log(seed=0)
        >>> log = {"price": price[:, 0], "units": units, "cost": cost[:, 0]}
        >>> fit = ivb.logs.fit(log, outcome="units", treatment="price", instruments="cost")
        >>> ivb.plotting.first_stage(fit).savefig("first-stage.png")
    """
    check_result(fit, FitFindings, "ivbandit.logs.fit")
    with canvas(len(fit.effects), ax, width) as page:
        predicted, found = np.hsplit(fit._first_stage, 2)
        for axes, (name, effect), x, y in zip(
            page.panels, fit.effects.items(), predicted.T, found.T, strict=True
        ):
            axes.scatter(x, y, s=6, alpha=0.3, lw=0, color=_style.line_style(0)["color"])
            axes.plot(np.sort(x), np.sort(x), "k", lw=1)
            strength = f"F = {effect.first_stage_f:,.1f}"
            page.label(axes, "predicted by the instruments", name, strength)
    return page.figure


def _columns(estimates: Sequence[Estimate]) -> np.ndarray:
    return np.array([dataclasses.astuple(each) for each in estimates]).reshape(-1, 3).T


def _points(
    page: Canvas,
    axes: Axes,
    label: str,
    estimates: Sequence[Estimate],
    index: int = 0,
    shift: float = 0,
) -> None:
    """An interval with no end is drawn as a dotted line across the panel."""
    x, (middle, low, high) = np.arange(len(estimates)) + shift, _columns(estimates)
    bounded = np.isfinite(high - low)
    colour = page.line(axes, label, x, middle, **_style.point_style(index)).get_color()
    axes.vlines(x[bounded], low[bounded], high[bounded], color=colour)
    for place in x[~bounded]:
        axes.axvline(place, color=colour, ls=":")


def _name_levels(axes: Axes, names: list[str]) -> None:
    """Names that would run into each other are turned on their side."""
    points = float(axes.xaxis.label.get_fontsize())
    needed = len(names) * _style.inches_of(max(map(len, names), default=0), points)
    crowded = needed * axes.figure.dpi > axes.bbox.width
    axes.set_xticks(range(len(names)), names, rotation=90 * crowded, **_style.PLAIN)
    axes.set_xlim(-0.5, max(len(names), 1) - 0.5)
