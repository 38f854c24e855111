"""Simulated worlds, in which :func:`ivbandit.simulate` plays a policy.

In their equations, y is the reward, c the context, a the action, z the instrument and e the hidden
variable. N stands for a new standard normal number wherever it appears. A world of your own is a
generator function that takes a NumPy generator and yields :class:`Round` or :class:`Rounds`.

Example:
    >>> import ivbandit as ivb
    >>> result = ivb.simulate(ivb.envs.Crossing(), ivb.Uniform(), horizon=100, runs=3)
    >>> result.final_regret.shape
    (3,)
"""

from ivbandit.envs._base import Log, Round, Rounds, Scenes, World
from ivbandit.envs._builtin import (
    Arms,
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
    "Arms",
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
    "Rounds",
    "Scenes",
    "SmallRegion",
    "UnequalNoise",
    "World",
]
