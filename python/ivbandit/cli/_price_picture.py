"""The picture of the main job: a confounded log, and the prices that are drawn from it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ivbandit.cli._price_beliefs import Belief, PriceStory
from ivbandit.plotting import _style
from ivbandit.plotting._canvas import canvas

_DOTS = 1500  # More rows would merge into a blot.
_SHOWN = 0.99  # The picture ends at this quantile of the logged prices and units.
_WORDS_HEIGHT = 0.04  # As a share of the panel. No curve is that low near its best price.


def price_story(story: PriceStory, width: float | None = None) -> Figure:
    styles: list[dict[str, Any]] = [
        _style.line_style(1),
        _style.line_style(0),
        _style.line_style(3) | {"color": "black"},
    ]
    highest = np.quantile(story.logged_prices, _SHOWN)
    with canvas(2, None, width, "From a confounded log to a price") as page:
        demand, profit = page.panels
        dots = story.logged_prices[:_DOTS], story.logged_units[:_DOTS]
        page.line(demand, "hours in the log", *dots, ls="", marker=".", ms=3, mew=0, color="0.7")
        for (name, belief), style in zip(story.beliefs.items(), styles, strict=True):
            shown = belief.prices <= highest
            prices, profits = belief.prices[shown], belief.profits[shown]
            page.line(demand, name, prices, profits / (prices - story.unit_cost), **style)
            page.line(profit, name, prices, profits, **style)
        _mark(profit, story.regression, story.truth, styles[0]["color"], "s", "left")
        _mark(profit, story.instrument, story.truth, styles[1]["color"], "o", "center")
        for axes in page.panels:
            axes.set_xlim(story.truth.prices[0], highest)
        demand.set_ylim(0, np.quantile(story.logged_units, _SHOWN))
        page.label(demand, "price", "units sold an hour", "What a price does to sales")
        best = f"The true best price is {story.truth.price:.2f}"
        page.label(profit, "price", "profit an hour", best)
    return page.figure


def _mark(axes: Axes, belief: Belief, truth: Belief, colour: str, marker: str, align: str) -> None:
    """A method's price, on the true curve, with a line up to the profit that it expected."""
    expected = np.interp(belief.price, belief.prices, belief.profits)
    axes.vlines(belief.price, belief.earned, expected, color=colour, lw=0.8)
    axes.plot(belief.price, belief.earned, marker, color=colour, ms=7)
    foot = 0 if align == "left" else 0.5
    axes.annotate(
        f"charges {belief.price:.2f},\nearns {belief.earned / truth.earned:.1%}\nof the best",
        (belief.price, belief.earned),
        (belief.price, _WORDS_HEIGHT),
        textcoords=axes.get_xaxis_transform(),
        ha=align,
        va="bottom",
        color=colour,
        arrowprops={"arrowstyle": "-", "color": colour, "lw": 0.8, "relpos": (foot, 1)},
        **_style.PLAIN,
    )
