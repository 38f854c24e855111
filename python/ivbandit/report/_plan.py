"""A price list as one page, for a category manager."""

from html import escape

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ivbandit._saving import PathLike
from ivbandit.findings._plan import PlanFindings
from ivbandit.plotting import _style
from ivbandit.report import _html

_MOST_DRAWN = 40
_LONGEST_NAME = 30


def write(plan: PlanFindings, path: PathLike) -> None:
    parts = [
        f'<p class="verdict">{escape(plan._headline())}</p>',
        *_html.cautions(plan.warnings),
        "<h2>The list</h2><p>The interval is for the best price within the rules. A price that is",
        "held would go further without that rule.</p>",
        _html.image(_changes(plan), "The change in each price, with its interval"),
        _html.table(plan._price_rows(), headed=True),
    ]
    if (competition := plan.competition) is not None:
        parts += [
            "<h2>Who takes sales from whom</h2><p>For each 100 sales that a dearer product loses,",
            f"the others' sales change by {100 * competition.estimate:+.0f}",
            f"({100 * competition.low:+.0f} to {100 * competition.high:+.0f}), and those that",
            "already sell most have most of that change.</p>",
            _html.table(plan._rival_rows(), headed=True),
        ]
    if plan.strengths:
        parts += [
            "<h2>Instruments</h2><p>F is how clearly each moves the prices. Below 10 it is weak.",
            "No log can show that an instrument reaches sales through prices alone, so ask",
            "yourself whether it does.</p>",
            _html.table(plan._instrument_rows(), headed=True),
        ]
    _html.write("Price list", parts, path)


def _changes(plan: PlanFindings) -> Figure:
    ends = np.array([(each.estimate, each.low, each.high) for each in plan.prices]).T
    change, low, high = ends / plan.current_prices - 1
    shown = np.argsort(-abs(change), kind="stable")[:_MOST_DRAWN]
    shown = shown[np.argsort(change[shown], kind="stable")]
    figure = Figure((7, 1 + 0.25 * len(shown)), layout="constrained")
    axes, places = figure.subplots(), np.arange(len(shown))
    axes.axvline(0, color=_style.GUIDE, linewidth=1)
    axes.hlines(places, low[shown], high[shown])
    axes.plot(change[shown], places, "o")
    axes.set_yticks(places, [plan.products[j][:_LONGEST_NAME] for j in shown], **_style.PLAIN)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    largest = f", for the {_MOST_DRAWN} largest" * (len(change) > _MOST_DRAWN)
    axes.set_xlabel(f"Change from the current price{largest}")
    return figure
