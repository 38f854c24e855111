"""Simulated worlds for `ivbandit.simulate`.

A world of your own is a generator function that takes a NumPy generator and yields `Round`s.
"""

from ivbandit.envs._base import Log, Round, Scenes, World
from ivbandit.envs._builtin import (
    ConfoundedArms,
    Crossing,
    Cubic,
    Labelled,
    NonCompliance,
    Pricing,
    RandomFunction,
    UnequalNoise,
)

__all__ = [
    "ConfoundedArms",
    "Crossing",
    "Cubic",
    "Labelled",
    "Log",
    "NonCompliance",
    "Pricing",
    "RandomFunction",
    "Round",
    "Scenes",
    "UnequalNoise",
    "World",
]
