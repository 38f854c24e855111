"""A deployment's status as one page. This loads matplotlib."""

import itertools
import math
from html import escape

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ivbandit._saving import PathLike
from ivbandit.deployment._lift import Lift
from ivbandit.deployment._status import Status
from ivbandit.deployment._stretches import microseconds
from ivbandit.findings._parts import Estimate
from ivbandit.plotting import _style
from ivbandit.report import _html

_UNKNOWN = Estimate(math.nan, math.nan, math.nan)


def write(status: Status, periods: list[Lift], path: PathLike) -> None:
    parts = [f'<p class="verdict">{escape(note)}</p>' for note in status._notes()]
    parts += [*_html.cautions(status.warnings), "<h2>Over time</h2>"]
    if any(period.earned for period in periods):
        parts += [
            "<p>Each point is a period of settled decisions, with its 95% interval. The periods",
            "have equal numbers of decisions.",
            "Grey times are excluded." * bool(status.excluded),
            "A holdout would make the lift more certain." * (not status.holdout) + "</p>",
            _html.image(_over_time(status, periods), "What was earned, and the lift, over time"),
        ]
    else:
        parts.append("<p>Too few decisions have settled.</p>")
    _html.write("Deployment", [*parts, "<h2>Now</h2>", _html.table(status._rows())], path)


@matplotlib.rc_context({"date.converter": "concise", "timezone": "UTC"})
def _over_time(status: Status, periods: list[Lift]) -> Figure:
    figure = Figure((8, 5), layout="constrained")
    upper, lower = figure.subplots(2, sharex=True)
    known = [period for period in periods if period.earned]
    ends = np.array([list(map(microseconds, period.times)) for period in known], "M8[us]")
    _draw(upper, ends, [period.earned for period in known], "Earned a decision")
    _draw(lower, ends, [period.lift for period in known], status._lift_title())
    lower.axhline(0, color=_style.GUIDE, linewidth=1)
    lower.set(xlabel="Time of the decision (UTC)", xlim=lower.get_xlim())
    for stretch, axes in itertools.product(status.excluded, (upper, lower)):
        start, end = np.array([time.removesuffix("+00:00") for time in stretch], "M8[us]")
        axes.axvspan(start, end, color=_style.GUIDE, alpha=0.15, linewidth=0)
    return figure


def _draw(axes: Axes, ends: np.ndarray, found: list[Estimate | None], label: str) -> None:
    known = [each or _UNKNOWN for each in found]
    middle, low, high = np.array([(each.estimate, each.low, each.high) for each in known]).T
    colour, times = _style.line_style(0)["color"], ends[:, 0] + (ends[:, 1] - ends[:, 0]) / 2
    axes.vlines(times, low, high, color=colour, alpha=0.45)
    axes.hlines(middle, *ends.T, color=colour)
    axes.plot(times, middle, "o", color=colour, markersize=4)
    axes.set_ylabel(label)
    axes.grid(alpha=0.25)
