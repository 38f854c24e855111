"""The look that all figures share."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_MOST_PANELS = 60


@contextlib.contextmanager
def canvas(panels: int, inches_high: float = 4) -> Iterator[tuple[Figure, list[Axes]]]:
    """Within it, a dollar sign in users' text is only that."""
    if not 0 < panels <= _MOST_PANELS:
        raise ValueError(f"a figure takes from 1 to {_MOST_PANELS} panels, and this has {panels}")
    columns = 2 if panels == 4 else min(panels, 3)
    rows = math.ceil(panels / columns)
    with matplotlib.rc_context({"text.parse_math": False, "axes.grid": True, "grid.alpha": 0.25}):
        figure = Figure(
            figsize=(5.2 * columns, inches_high * rows + 0.3), dpi=130, layout="constrained"
        )
        yield figure, [figure.add_subplot(rows, columns, index + 1) for index in range(panels)]


def banded(axes: Axes, x: Any, middle: Any, *bands: tuple[Any, Any], **style: Any) -> None:
    """A line within (low, high) bands, each fainter than the one before."""
    (line,) = axes.plot(x, middle, **style)
    for depth, (low, high) in enumerate(bands, start=1):
        axes.fill_between(x, low, high, color=line.get_color(), alpha=0.2 / depth**1.5, lw=0)
