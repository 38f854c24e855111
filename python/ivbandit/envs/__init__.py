"""Simulated worlds for `ivbandit.simulate`.

A world of your own is a generator function that takes a NumPy generator and yields `Round`s.
"""

from ivbandit.envs._base import Log, Round, Scenes, World
from ivbandit.envs._builtin import (
    ConfoundedArms,
    Crossing,
    Cubic,
    Labelled,
    Market,
    NonCompliance,
    Offers,
    Pricing,
    RandomFunction,
    UnequalNoise,
)
from ivbandit.envs._traps import Lines, Lottery, SmallRegion

__all__ = [
    "ConfoundedArms",
    "Crossing",
    "Cubic",
    "Labelled",
    "Lines",
    "Log",
    "Lottery",
    "Market",
    "NonCompliance",
    "Offers",
    "Pricing",
    "RandomFunction",
    "Round",
    "Scenes",
    "SmallRegion",
    "UnequalNoise",
    "World",
]
