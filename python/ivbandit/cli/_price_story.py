"""The last part of `ivbandit run`: from a confounded log to a price, in words and a picture."""

import argparse
from functools import partial

from ivbandit._text import aligned
from ivbandit.cli import _figures, _price_beliefs

_SETTING = """
From a confounded log to a price
A simulated shop has logged {rows:,} hours of prices and sales. It raised its price when it
saw a rush coming, and the log has no record of that, so high prices look harmless.
A supplier's quote also moved the price, and customers never saw it: that is an instrument.
"""


def tell(seed: int, options: argparse.Namespace) -> None:
    from ivbandit.cli._price_picture import price_story  # matplotlib is slow to import.

    story = _price_beliefs.play(seed)
    rows = [["", "charges", "earns an hour", "of the best"]]
    for name, belief in story.beliefs.items():
        share = belief.earned / story.truth.earned
        rows.append([name, f"{belief.price:.2f}", f"{belief.earned:.0f}", f"{share:.1%}"])
    print(_SETTING.format(rows=len(story.logged_prices)), *aligned(rows), "", sep="\n")
    picture = _figures.write(partial(price_story, story), str(options.out / "price"), options)
    _figures.say_written(list(picture))
