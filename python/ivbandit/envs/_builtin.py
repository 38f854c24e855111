"""The built-in worlds. N is standard normal, U uniform, and e the hidden variable.

`noise` is the deviation of further noise in the reward, which touches nothing else.
"""

import hashlib

import numpy as np
from numpy.typing import ArrayLike

from ivbandit import _core, _families, _inputs
from ivbandit._names import position, suggests_keywords
from ivbandit.envs._base import World


class _ConfoundedContext(World):
    @suggests_keywords
    def __init__(self, n_arms: int = 4, rho: float = 0.5, *, noise: float = 0.0) -> None:
        self._settings = {
            "n_arms": _inputs.integer(n_arms, "n_arms"),
            "rho": _inputs.number(rho, "rho"),
            "noise": _inputs.number(noise, "noise"),
        }
        kind = _core.Cubic if isinstance(self, Cubic) else _core.Crossing
        self._core = kind(self._settings)


class Cubic(_ConfoundedContext):
    """Gong and Zhang's world: y = (alpha . [c, a] + 1)^3 + e, with c = rho z + (1 - rho) e."""


class Crossing(_ConfoundedContext):
    """The best arm moves with the context: y = 2 c'Ma + |c|^2 - 0.3 |a|^2 + e/2."""


class ConfoundedArms(World):
    """Each arm has its own confounder: x = z + e v and y = beta . x + 2 e."""

    @suggests_keywords
    def __init__(self, n_arms: int = 5, *, noise: float = 0.0) -> None:
        self._settings = {
            "n_arms": _inputs.integer(n_arms, "n_arms"),
            "noise": _inputs.number(noise, "noise"),
        }
        self._core = _core.ConfoundedArms(self._settings)


class NonCompliance(World):
    """Three arms worth (0, 0.5, 0.2) + c. When e > 0.5 the third is taken, whatever was chosen."""

    def __init__(self) -> None:
        self._settings = {}
        self._core = _core.NonCompliance()


class Offers(World):
    """Offer nothing, A or B. A adds 1 for the 15% who accept it, and B adds 0.6 for 80%.

    So A has the largest effect, and offering B earns the most. Compare policies by what they earn.
    """

    def __init__(self) -> None:
        self._settings = {}
        self._core = _core.Offers()


class UnequalNoise(World):
    """The confounder acts more on one arm: y = (1 + a) (c + e), with c = z + e and a = 0 or 1."""

    def __init__(self) -> None:
        self._settings = {}
        self._core = _core.UnequalNoise()


class Pricing(World):
    """Revenue is price x units, with units = 20 + 10 s - (3 - s) price + 4 e + N in season s.

    Policies start from a log of `log_rows` rows in which price = 5 + 2 cost + e + 0.3 N.
    """

    @suggests_keywords
    def __init__(self, log_rows: int = 0) -> None:
        self._settings = {"log_rows": _inputs.integer(log_rows, "log_rows")}
        self._core = _core.Pricing(self._settings)


class Market(World):
    """A shop that may set any price from 6.5 to 20. Each unit sold earns the price less its cost.

    demand: "elastic" (an elasticity of -3), "exponential", "kinked", "two_peaks", "counts" (a few
        units a round), or "purchases" (one visitor, who buys or does not).
    log_rows: policies start from a log this long, whose prices followed a cost and hidden demand.
    flaw: that log's fault: "none", "invalid_instrument", "changed_market" or "far_prices".
    products: with more than one, each has its own demand and cost, and the context is one-hot.
    seasons: whether the context has a continuous season, which moves demand and the best price.
    """

    @suggests_keywords
    def __init__(
        self,
        demand: str = "elastic",
        *,
        log_rows: int = 0,
        flaw: str = "none",
        products: int = 1,
        seasons: bool = False,
    ) -> None:
        position("demand", demand, _core.market_demands())
        position("flaw", flaw, _core.market_flaws())
        self._settings = {
            "demand": demand,
            "log_rows": _inputs.integer(log_rows, "log_rows"),
            "flaw": flaw,
            "products": _inputs.integer(products, "products"),
            "seasons": _inputs.flag(seasons, "seasons"),
        }
        self._core = _core.Market(self._settings)


class Labelled(World):
    """A labelled table as a bandit: an arm for each label, in sorted order; the right one earns 1.

    Each pass shows every row once, in a random order. Regret counts the mistakes.
    """

    @suggests_keywords
    def __init__(self, X: ArrayLike, labels: ArrayLike) -> None:
        if np.ndim(labels) != 1 or any(
            label is None or label != label for label in np.asarray(labels)
        ):
            raise ValueError("labels must be one column with no missing value")
        self._settings = {"X": _inputs.table(X, "X").copy(), "labels": np.array(labels)}
        classes = np.unique(self.labels, return_inverse=True)[1]
        self._core = _core.Labelled(self.X, classes.tolist())
        self._digest = hashlib.sha256(self.X.tobytes() + classes.tobytes()).hexdigest()[:16]

    def __repr__(self) -> str:
        return f"Labelled(<table {self.X.shape}, digest {self._digest}>)"

    def __eq__(self, other: object) -> bool:
        return repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(self._digest)


class RandomFunction(World):
    """30 random RBF bumps over [context, arm] in the unit cube, seen through an exponential family.

    means: the range that the arms' mean rewards span. By default (0.15, 0.85) for "bernoulli",
        (-1, 1) for "gaussian", and (0.5, 5) for "poisson", "gamma" and "exponential".
    """

    @suggests_keywords
    def __init__(
        self,
        family: str = "bernoulli",
        means: tuple[float, float] | None = None,
        *,
        n_arms: int = 150,
        context_columns: int = 0,
        lengthscale: float = 0.2,
        dispersion: float = 1.0,
    ) -> None:
        native = _families.native(family, dispersion)
        usual = {"bernoulli": (0.15, 0.85), "gaussian": (-1, 1)}.get(family, (0.5, 5))
        span = _inputs.vector(usual if means is None else means, "means").tolist()
        if len(span) != 2:
            raise ValueError(f"means must be (low, high), got {means!r}")
        self._settings = {
            "family": family,
            "means": tuple(span),
            "n_arms": _inputs.integer(n_arms, "n_arms"),
            "context_columns": _inputs.integer(context_columns, "context_columns"),
            "lengthscale": _inputs.number(lengthscale, "lengthscale"),
            "dispersion": dispersion,
        }
        self._core = _core.RandomFunction(
            {
                "family": native,
                "low": span[0],
                "high": span[1],
                "n_arms": self.n_arms,
                "context_columns": self.context_columns,
                "lengthscale": self.lengthscale,
            }
        )
