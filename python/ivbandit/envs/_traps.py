"""Worlds that tempt a bandit to give up on its best arm. N is standard normal."""

from ivbandit import _core, _inputs
from ivbandit._names import suggests_keywords
from ivbandit.envs._base import World


class Lottery(World):
    """Three steady arms pay about 0.9. A fourth pays 2 on average, but seldom or noisily.

    chance: how often it pays 2 / chance. Otherwise it pays 0.
    noise: the deviation of the normal noise on top of that.
    """

    @suggests_keywords
    def __init__(self, *, chance: float = 0.1, noise: float = 0.3) -> None:
        self._settings = {
            "chance": _inputs.number(chance, "chance"),
            "noise": _inputs.number(noise, "noise"),
        }
        self._core = _core.Lottery(self._settings)


class SmallRegion(World):
    """The second arm is 0.5 worse than the first, except on a `share` of contexts: 3 better."""

    @suggests_keywords
    def __init__(self, *, share: float = 0.05) -> None:
        self._settings = {"share": _inputs.number(share, "share")}
        self._core = _core.SmallRegion(self._settings)


class Lines(World):
    """Three arms pay (x / 2, -x / 2, 0.2) + N, where the context is x ~ N.

    messy: the context is instead exp(x), now and then replaced by 999,999, beside a timestamp, a
        constant and a column of wild numbers.
    mistake: is added to the reward of round 50.
    """

    @suggests_keywords
    def __init__(self, *, messy: bool = False, mistake: float = 0.0) -> None:
        self._settings = {
            "messy": _inputs.flag(messy, "messy"),
            "mistake": _inputs.number(mistake, "mistake"),
        }
        self._core = _core.Lines(self._settings)
