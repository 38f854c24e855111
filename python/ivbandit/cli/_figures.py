"""Writes the figures of `ivbandit run`, at the width and in the formats that its flags ask for."""

import argparse
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ivbandit._saving import replacing
from ivbandit._text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TRUETYPE = 42  # Publishers refuse the Type 3 fonts that matplotlib puts in a PDF by default.
_BEGINNINGS = {"png": b"\x89PNG", "pdf": b"%PDF"}


def check(options: argparse.Namespace) -> None:
    """A mistake should show before the runs, and not after them."""
    if options.width is not None:
        from ivbandit.plotting._canvas import checked_width  # matplotlib is slow to import.

        checked_width(options.width)


def write(draw: "Callable[..., Figure]", stem: str, options: argparse.Namespace) -> Iterator[str]:
    """Yields the names of the files. A figure that cannot be drawn is reported, and left out."""
    import matplotlib

    try:
        figure = draw(width=options.width)
        for kind in _formats(options):
            name = f"{stem}.{kind}"
            with (
                replacing(name, _BEGINNINGS[kind]) as draft,
                matplotlib.rc_context({"pdf.fonttype": _TRUETYPE}),
            ):
                figure.savefig(draft, format=kind)
            yield name
    except ValueError as error:
        remove(stem, options)
        print(printable(f"{stem}.png was not drawn: {error}"), file=sys.stderr)


def remove(stem: str, options: argparse.Namespace) -> None:
    """An old figure must not stand beside new tables."""
    for kind in _formats(options):
        Path(f"{stem}.{kind}").unlink(missing_ok=True)


def say_written(names: list[str]) -> None:
    print("Wrote", ", ".join(map(printable, names)), flush=True)


def _formats(options: argparse.Namespace) -> list[str]:
    return ["png", "pdf"] if options.pdf else ["png"]
