"""Simulated worlds for `ivbandit.simulate`."""

from ivbandit import _core, _inputs
from ivbandit._inputs import Floats
from ivbandit._names import suggests_keywords
from ivbandit._settings import Settings

__all__ = ["Cubic", "Environment"]


class Environment(Settings):
    """The base of the built-in environments. Each run draws its own parameters."""

    _core: _core.Environment

    def sample(self, n: int, *, seed: int = 0) -> dict[str, Floats]:
        """n rounds of one instance, with the truth behind them."""
        return self._core.world(_inputs.seed(seed)).draw(_inputs.count(n, "n"))


class Cubic(Environment):
    """Gong and Zhang's experiment: y = (alpha . [c, a] + 1)^3 + e, with c = rho z + (1 - rho) e."""

    @suggests_keywords
    def __init__(self, n_arms: int = 4, rho: float = 0.5) -> None:
        self._settings = {
            "n_arms": _inputs.integer(n_arms, "n_arms"),
            "rho": _inputs.number(rho, "rho"),
        }
        self._core = _core.Cubic(self.n_arms, self.rho)
