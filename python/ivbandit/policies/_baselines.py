"""Policies to compare against."""

from typing import Unpack

from ivbandit import _core, _inputs
from ivbandit._names import suggests_keywords
from ivbandit.policies._base import Policy
from ivbandit.policies._options import CommonOptions


class Uniform(Policy):
    """A baseline that plays every available arm with equal probability, and learns nothing.

    Args:
        seed: The seed of the policy's random draws.
        **options: The options that every policy takes. :class:`~ivbandit.Policy` lists them.

    Example:
        >>> import ivbandit as ivb
        >>> ivb.Uniform().choose(None, 4).probabilities.tolist()
        [0.25, 0.25, 0.25, 0.25]
    """

    @suggests_keywords
    def __init__(self, seed: int = 0, **options: Unpack[CommonOptions]) -> None:
        self._create(_core.Uniform, seed, options)


class UCB1(Policy):
    """UCB1 of Auer, Cesa-Bianchi and Fischer (2002), which ignores the context.

    It tries each arm once, and then plays the highest ``mean + scale * sqrt(2 log(t) / n)``, where
    the arm had n of the t rewards so far.

    Args:
        scale: The length of the range in which the rewards lie.
        seed: The seed of the policy's random draws.
        **options: The options that every policy takes. :class:`~ivbandit.Policy` lists them.

    Example:
        >>> import ivbandit as ivb
        >>> result = ivb.simulate(ivb.envs.Arms([0.1, 0.5, 0.4]), ivb.UCB1(), horizon=10_000)
        >>> bool(result.final_regret.mean() < 200)  # Uniform play would lose 1,667.
        True
    """

    @suggests_keywords
    def __init__(
        self, *, scale: float = 1.0, seed: int = 0, **options: Unpack[CommonOptions]
    ) -> None:
        self._create(_core.UCB1, seed, options, scale=_inputs.number(scale, "scale"))


class BetaThompson(Policy):
    """Thompson sampling for rewards from 0 to 1 (Agrawal and Goyal, 2012), without a context.

    It plays the arm with the highest draw from ``Beta(1 + successes, 1 + failures)``. A reward
    between 0 and 1 counts as a success with that probability.

    Args:
        seed: The seed of the policy's random draws.
        **options: The options that every policy takes. :class:`~ivbandit.Policy` lists them.

    Example:
        >>> import ivbandit as ivb
        >>> world = ivb.envs.Arms([0.1, 0.5, 0.4])
        >>> bool(ivb.simulate(world, ivb.BetaThompson(), horizon=10_000).final_regret.mean() < 50)
        True
    """

    @suggests_keywords
    def __init__(self, *, seed: int = 0, **options: Unpack[CommonOptions]) -> None:
        self._create(_core.BetaThompson, seed, options)


class EpsilonGreedy(Policy):
    """Plays any arm with probability `epsilon`, and otherwise the one with the best mean reward.

    It ignores the context, and counts an arm that has had no reward as the best. Sutton and Barto
    (2018, section 2.2) describe the rule.

    Args:
        epsilon: The share of the rounds that are played uniformly.
        seed: The seed of the policy's random draws.
        **options: The options that every policy takes. :class:`~ivbandit.Policy` lists them.

    Example:
        >>> import ivbandit as ivb
        >>> policy = ivb.EpsilonGreedy(epsilon=0.2).warm_start(None, [[1, 0], [0, 1]], [3.0, 5.0])
        >>> policy.choose(None, 2).probabilities.round(2).tolist()
        [0.1, 0.9]
    """

    @suggests_keywords
    def __init__(
        self, epsilon: float = 0.1, *, seed: int = 0, **options: Unpack[CommonOptions]
    ) -> None:
        self._create(_core.EpsilonGreedy, seed, options, epsilon=_inputs.number(epsilon, "epsilon"))


class OFULIV(Policy):
    """OFUL-IV of Della Vecchia and Basu (2023), a linear bandit with instruments.

    It fits ``[context, action]`` by two-stage least squares after each reward, and plays the arm
    that is best anywhere in the confidence set of that fit. The paper gives each arm its own
    instruments. If they belong to the round, the action counts as an instrument too, and if there
    are none, so does the context. It takes no log.

    Args:
        noise: The standard deviation of the noise in the rewards.
        ridge: The penalty of both stages.
        delta: The chance that the confidence set ever misses the truth.
        seed: The seed of the policy's random draws.
        **options: The options that every policy takes. :class:`~ivbandit.Policy` lists them.

    Example:
        >>> import ivbandit as ivb
        >>> world = ivb.envs.ConfoundedArms()
        >>> learnt, blind = (ivb.simulate(world, each) for each in (ivb.OFULIV(), ivb.Uniform()))
        >>> bool(learnt.final_regret.mean() < blind.final_regret.mean() / 4)
        True
    """

    @suggests_keywords
    def __init__(
        self,
        *,
        noise: float = 1.0,
        ridge: float = 1.0,
        delta: float = 0.1,
        seed: int = 0,
        **options: Unpack[CommonOptions],
    ) -> None:
        given = {"noise": noise, "ridge": ridge, "delta": delta}
        own = {name: _inputs.number(value, name) for name, value in given.items()}
        self._create(_core.OFULIV, seed, options, **own)
