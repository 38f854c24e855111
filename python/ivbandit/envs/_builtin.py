"""The built-in worlds. N is standard normal, and e is the hidden variable."""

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
    """The world of Gong and Zhang's experiments, in which the context is confounded.

    The reward is ``y = (alpha @ [c, a] + 1) ** 3 + e``, and the context is
    ``c = rho * z + (1 - rho) * e``. The context, the instrument and each action have two columns.
    z is uniform from 0 to 1, and e has the variance 0.1. Each instance draws alpha uniformly from
    0 to 1, and the actions from -2 to 2.

    Args:
        n_arms: The number of arms.
        rho: The instrument's share of the context, from 0 to 1. A larger one makes the instrument
            stronger.
        noise: The standard deviation of further noise in the reward, which touches nothing else.

    Example:
        >>> import ivbandit as ivb
        >>> scenes = ivb.envs.Cubic(rho=1.0).sample(5)  # The context is then the instrument.
        >>> bool((scenes.contexts == scenes.instruments).all())
        True

    References:
        Gong and Zhang (2022). See the :doc:`/bibliography`.
    """


class Crossing(_ConfoundedContext):
    """A world with a confounded context, in which the best arm changes with that context.

    The reward is ``y = 2 * c @ M @ a + c @ c - 0.3 * a @ a + e / 2``, and the context is
    ``c = rho * z + (1 - rho) * e / 2``. z and the actions have two columns, uniform from -1 to
    1. Each instance draws the actions, and a standard normal matrix M.

    Args:
        n_arms: The number of arms.
        rho: The instrument's share of the context, from 0 to 1. A larger one makes the instrument
            stronger.
        noise: The standard deviation of further noise in the reward, which touches nothing else.

    Example:
        >>> import ivbandit as ivb
        >>> best_arms = ivb.envs.Crossing().sample(100).means.argmax(axis=1)
        >>> len(set(best_arms)) > 1
        True
    """


class ConfoundedArms(World):
    """A world in which each arm has its own hidden variable and its own instrument.

    In each round, an arm has the three features ``x = z + e * v`` and the reward
    ``y = beta @ x + 2 * e``, where z is standard normal. Each instance draws the unit vectors beta
    and v. It is the world for ``IVBandit(confounding="arm")``.

    Args:
        n_arms: The number of arms.
        noise: The standard deviation of further noise in the reward, which touches nothing else.

    Example:
        >>> import ivbandit as ivb
        >>> scenes = ivb.envs.ConfoundedArms(n_arms=5).sample(10)
        >>> scenes.actions.shape, scenes.instruments.shape
        ((10, 5, 3), (10, 5, 3))
    """

    @suggests_keywords
    def __init__(self, n_arms: int = 5, *, noise: float = 0.0) -> None:
        self._settings = {
            "n_arms": _inputs.integer(n_arms, "n_arms"),
            "noise": _inputs.number(noise, "noise"),
        }
        self._core = _core.ConfoundedArms(self._settings)


class NonCompliance(World):
    """A world in which people do not always take the arm that was chosen for them.

    The reward is ``y = [0, 0.5, 0.2][arm taken] + c + e``. When e is above 0.5, the third arm is
    taken whatever was chosen, so that arm looks better than it is.

    Example:
        >>> import ivbandit as ivb
        >>> taken = ivb.envs.NonCompliance().sample(5000).taken
        >>> round(float((taken[:, 0] == 2).mean()), 1)  # The share who take arm 2 in place of 0.
        0.3
    """

    def __init__(self) -> None:
        self._settings = {}
        self._core = _core.NonCompliance()


class Offers(World):
    """A world in which the offer with the largest effect is not the one that earns most.

    The three arms are to offer nothing, A or B. A adds 1 to the reward for the keenest 15%, who
    accept it. B adds 0.6 for the keenest 80%. Whoever declines takes nothing, and every reward
    also has ``(e + N) / 2``. Compare policies here by what they earn, and not by their regret.

    Example:
        >>> import ivbandit as ivb
        >>> scenes = ivb.envs.Offers().sample(5000)
        >>> int(scenes.means.mean(axis=0).argmax()), int(scenes.rewards.mean(axis=0).argmax())
        (1, 2)
    """

    def __init__(self) -> None:
        self._settings = {}
        self._core = _core.Offers()


class UnequalNoise(World):
    """A world in which the hidden variable acts twice as strongly on one of two arms.

    The reward is ``y = (1 + a) * (c + e)`` for a of 0 or 1, and the context is ``c = z + e``. This
    breaks the assumption that :meth:`ivbandit.IVBandit.overidentification_p_value` tests.

    Example:
        >>> import ivbandit as ivb
        >>> scenes = ivb.envs.UnequalNoise().sample(5000)
        >>> (scenes.rewards - scenes.means).std(axis=0).round(1).tolist()
        [1.0, 2.0]
    """

    def __init__(self) -> None:
        self._settings = {}
        self._core = _core.UnequalNoise()


class Pricing(World):
    """A seller who picks among 15 prices from 2 to 9 for revenue, and has a confounded log.

    The context is a season s from 0 to 1, and the reward is
    ``units = 20 + 10 * s - (3 - s) * price + 4 * e + N``. In the log, prices followed the hidden
    demand e and the supplier's cost, which is the instrument, as
    ``price = 5 + 2 * cost + e + 0.3 * N``.

    Args:
        log_rows: The length of the log that each policy starts from.

    Example:
        The true slope averages -2.5, but the log makes high prices look almost harmless.

        >>> import numpy as np
        >>> import ivbandit as ivb
        >>> _, prices, units, _ = ivb.envs.Pricing(log_rows=5000).log()
        >>> round(float(np.polyfit(prices[:, 0], units, 1)[0]))
        -1
    """

    @suggests_keywords
    def __init__(self, log_rows: int = 0) -> None:
        self._settings = {"log_rows": _inputs.integer(log_rows, "log_rows")}
        self._core = _core.Pricing(self._settings)


class Market(World):
    """A shop that may set any price from 6.5 to 20, and earns the price less its cost on each unit.

    Args:
        demand: The shape of demand. It is ``"elastic"`` (with an elasticity of -3),
            ``"exponential"``, ``"kinked"``, ``"two_peaks"``, ``"counts"`` (a few units a round), or
            ``"purchases"`` (one visitor, who buys or does not).
        log_rows: The length of the log that each policy starts from. Its prices followed hidden
            demand and an instrument.
        flaw: What is wrong with that log. It is ``"none"``, ``"invalid_instrument"`` (which also
            moves demand), ``"changed_market"`` (customers have since become more sensitive to the
            price), or ``"far_prices"`` (they were far above the best).
        products: The number of products. With more than one, each has its own demand and cost, and
            one-hot columns of the context say which is on sale.
        seasons: Whether the context has a continuous season, which moves demand and the best price.

    Example:
        >>> import ivbandit as ivb
        >>> scenes = ivb.envs.Market("elastic").sample(1)
        >>> profits = scenes.value[0] * scenes.means[0]
        >>> round(float(scenes.actions[profits.argmax(), 0]), 2)  # The best price, at a cost of 6.
        9.0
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
    """A table with a label for each row, played as a bandit.

    Each round shows a row as the context. There is an arm for each label, in sorted order, and the
    right one earns 1, so regret counts the mistakes. Each pass shows every row once, in a random
    order.

    Args:
        X: An array with a row of numbers for each example.
        labels: The label of each row. None may be missing.

    Example:
        >>> import ivbandit as ivb
        >>> world = ivb.envs.Labelled([[0.0], [1.0], [2.0]], ["cat", "dog", "dog"])
        >>> world.sample(3).rewards.sum(axis=0).tolist()
        [1.0, 2.0]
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


class Arms(World):
    """The classical bandit: numbered arms with fixed mean rewards, and no context.

    Args:
        means: The mean reward of each arm.
        family: The distribution of the rewards, as for :class:`~ivbandit.GKBUCB`.
        dispersion: The variance of Gaussian rewards, or one over the shape of Gamma rewards.

    Example:
        >>> import ivbandit as ivb
        >>> ivb.envs.Arms([0.1, 0.5, 0.4]).sample(1).means.tolist()
        [[0.1, 0.5, 0.4]]
    """

    @suggests_keywords
    def __init__(
        self, means: ArrayLike, family: str = "bernoulli", *, dispersion: float = 1.0
    ) -> None:
        listed = _inputs.vector(means, "means").tolist()
        self._settings = {"means": tuple(listed), "family": family, "dispersion": dispersion}
        self._core = _core.Arms({"means": listed, "family": _families.native(family, dispersion)})


class RandomFunction(World):
    """A smooth random function with rewards such as clicks or counts, and no confounding.

    The score is a sum of 30 RBF bumps over ``[context, action]`` in the unit cube. Each instance
    draws the bumps, and two features for each arm.

    Args:
        family: The distribution of the rewards, as for :class:`~ivbandit.GKBUCB`.
        means: The lowest and the highest mean reward. By default they are (0.15, 0.85) for
            ``"bernoulli"``, (-1, 1) for ``"gaussian"``, and (0.5, 5) for the other families. With a
            context, a few means may lie just outside them.
        n_arms: The number of arms.
        context_columns: The number of columns in the context.
        lengthscale: The width of the bumps.
        dispersion: The variance of Gaussian rewards, or one over the shape of Gamma rewards.

    Example:
        >>> import ivbandit as ivb
        >>> means = ivb.envs.RandomFunction("poisson", means=(1, 4)).sample(1).means
        >>> round(float(means.min()), 2), round(float(means.max()), 2)
        (1.0, 4.0)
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
