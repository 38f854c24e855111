"""Policies that learn from each reward at once. They ignore instruments."""

import math
from typing import Literal, Unpack

from ivbandit import _core, _families, _inputs, kernels
from ivbandit._inputs import Floats
from ivbandit._names import suggests_keywords
from ivbandit.policies._base import Policy
from ivbandit.policies._options import CommonOptions, learning
from ivbandit.policies._predictor import Actions, Context


class _OnlinePolicy(Policy):
    _core: _core.OnlinePolicy

    @suggests_keywords
    def interval(
        self, context: Context, actions: Actions, *, width: float = 2.0
    ) -> tuple[Floats, Floats]:
        """Gives a lower and an upper bound on each arm's mean reward.

        Args:
            context: The context, as for :meth:`Policy.choose`.
            actions: The arms, as for :meth:`Policy.choose`, but not an :class:`Interval`.
            width: How many standard errors each bound lies from the arm's score, before scores are
                turned into mean rewards. With ``certified="likelihood"`` it is ignored, and the
                bounds are those of the confidence set.

        Returns:
            An array of lower bounds and an array of upper bounds, each with one for each arm.
        """
        with self._lock:
            rounds = self._one(context, actions)
            bounds = self._core.interval(rounds, _inputs.number(width, "width"))
        return bounds.low, bounds.high


class GKBUCB(_OnlinePolicy):
    """Metelli, Drago and Mussi's GKB-UCB, an optimistic policy for clicks, counts and durations.

    It learns a score for each arm, such as the log odds of a click, and plays the arm with the
    highest ``score + width * standard error``. It learns from each reward at once, and ignores
    instruments. :meth:`~Policy.predict` gives mean rewards, and not scores.

    Args:
        kernel: The kernel of the score, which reads ``[context, action]``. None lets the policy
            choose its own features. If ``ridge``, ``intercept``, ``offset`` or a Gaussian
            ``dispersion`` is given, None stands for an RBF kernel.
        family: The distribution of the rewards. It is ``"bernoulli"`` for clicks, ``"poisson"`` for
            counts, ``"gamma"`` or ``"exponential"`` for durations, or ``"gaussian"``.
        width: The number of standard errors that is added to each score. At 1 or less, the policy
            can lock onto a poor arm.
        seed: The seed of the policy's random draws.
        ridge: The penalty on the score, which is one over its prior variance. None learns it from
            the data, or stands for 1 if the policy is certified.
        dispersion: The variance of Gaussian rewards, or one over the shape of Gamma rewards. With
            None, Gaussian rewards are standardised. A certified policy needs the true value for
            these two families.
        intercept: The size of a constant feature, which lets all scores shift together. None stands
            for 3, or for 0 if the policy is certified.
        offset: A known number that is part of every score.
        rank: The largest number of landmarks, which are the points that approximate a kernel with
            infinitely many features. More are slower and more exact.
        certified: Whether to use a confidence set in place of ``width``. ``"likelihood"`` gives one
            that is tight enough to learn by, for every family. True gives the published set, for
            Bernoulli and Gaussian rewards only, which is far too wide for ordinary horizons. Either
            needs a ``kernel`` and a ``norm_bound``, and takes no ``half_life``.
        norm_bound: A bound on the norm of the true score function in the kernel's function space
            (its RKHS norm). The confidence set holds only if this bound does.
        delta: The probability that the confidence set ever misses the truth.
        half_life: The number of rewards after which an old reward counts half as much. With None
            the policy notices change and drift by itself, and ``math.inf`` never forgets.
        **options: The options that every policy takes. :class:`~ivbandit.Policy` lists them.

    Example:
        >>> import numpy as np
        >>> import ivbandit as ivb
        >>> policy, click_rates = ivb.GKBUCB(family="bernoulli"), [0.1, 0.7, 0.3]
        >>> for luck in np.random.default_rng(0).random(300):
        ...     decision = policy.choose(None, 3)
        ...     policy.observe(decision.id, float(luck < click_rates[decision.arm]))
        >>> int(policy.predict(None, 3).argmax())
        1

    References:
        Metelli, Drago and Mussi (2025). The likelihood set is that of Emmenegger, Mutny and Krause
        (2023). See the :doc:`/bibliography`.
    """

    _core: _core.GKBUCB

    @suggests_keywords
    def __init__(
        self,
        kernel: kernels.Kernel | None = None,
        family: str = "bernoulli",
        width: float = 2.0,
        seed: int = 0,
        *,
        ridge: float | None = None,
        dispersion: float | None = None,
        intercept: float | None = None,
        offset: float = 0.0,
        rank: int = 512,
        certified: bool | Literal["likelihood"] = False,
        norm_bound: float | None = None,
        delta: float = 0.05,
        half_life: float | None = None,
        **options: Unpack[CommonOptions],
    ) -> None:
        by_likelihood = isinstance(certified, str)
        if by_likelihood and certified != "likelihood":
            raise ValueError(f'certified must be True, False or "likelihood", got {certified!r}')
        if (by_likelihood or _inputs.flag(certified, "certified")) != (norm_bound is not None):
            raise ValueError("certified and norm_bound, a bound on f's RKHS norm, go together")
        self._create(
            _core.GKBUCB,
            seed,
            options,
            family=_families.checked(family, dispersion),
            width=_inputs.number(width, "width"),
            ridge=_inputs.optional_number(ridge, "ridge"),
            dispersion=_inputs.optional_number(dispersion, "dispersion"),
            intercept=_inputs.optional_number(intercept, "intercept"),
            offset=_inputs.number(offset, "offset"),
            certified=bool(certified),
            certification="likelihood" if by_likelihood else "published",
            norm_bound=1.0 if norm_bound is None else _inputs.number(norm_bound, "norm_bound"),
            delta=_inputs.number(delta, "delta"),
            notices_change=half_life != math.inf,
            **learning(kernel, half_life, rank),
        )

    @property
    def width(self) -> float:
        """The number of standard errors that the last decision added to each score."""
        return self._core.width()


class KernelUCB(_OnlinePolicy):
    """A baseline that plays the highest upper confidence bound of kernel ridge regression.

    With a kernel that has finitely many features it is LinUCB. It learns from each reward at once,
    and ignores instruments.

    Args:
        kernel: The kernel of f, which reads ``[context, action]``. A given kernel is used as it is,
            on the raw rewards. With None, an RBF kernel is chosen from the data, and the rewards
            are standardised.
        width: The number of standard errors that is added to each prediction. They are those of
            noise with variance 1, so with a given kernel it should suit the scale of the rewards.
        ridge: The penalty of the regression.
        seed: The seed of the policy's random draws.
        rank: The largest number of landmarks, which are the points that approximate a kernel with
            infinitely many features. More are slower and more exact.
        half_life: For a world that drifts, the number of rewards after which an old reward counts
            half as much. None never forgets.
        **options: The options that every policy takes. :class:`~ivbandit.Policy` lists them.

    Example:
        >>> import ivbandit as ivb
        >>> policy = ivb.KernelUCB(ivb.kernels.Linear(), width=1.0)
        >>> for _ in range(100):
        ...     decision = policy.choose(None, 3)
        ...     policy.observe(decision.id, [0.0, 1.0, 0.5][decision.arm])
        >>> low, high = policy.interval(None, 3)
        >>> bool(low[1] < 1.0 < high[1])
        True

    References:
        The :doc:`/bibliography` credits LinUCB and its kernel form.
    """

    @suggests_keywords
    def __init__(
        self,
        kernel: kernels.Kernel | None = None,
        width: float = 3.0,
        ridge: float = 1.0,
        seed: int = 0,
        *,
        rank: int = 512,
        half_life: float | None = None,
        **options: Unpack[CommonOptions],
    ) -> None:
        own = _ridge_options(width, ridge) | learning(kernel, half_life, rank)
        self._create(_core.KernelUCB, seed, options, **own)


class KernelTS(_OnlinePolicy):
    """A baseline that plays by Thompson sampling, on the same model as :class:`KernelUCB`.

    An arm's probability is its share of the wins in 64 draws from the posterior, and the arm is
    drawn with those probabilities. It ignores instruments.

    Args:
        kernel: The kernel of f, as for :class:`KernelUCB`.
        width: The factor by which the posterior's standard deviations are multiplied. A larger one
            explores more.
        ridge: The penalty of the regression.
        seed: The seed of the policy's random draws.
        rank: The largest number of landmarks, which are the points that approximate a kernel with
            infinitely many features. More are slower and more exact.
        half_life: For a world that drifts, the number of rewards after which an old reward counts
            half as much. None never forgets.
        **options: The options that every policy takes. :class:`~ivbandit.Policy` lists them.

    Example:
        >>> import ivbandit as ivb
        >>> policy = ivb.KernelTS(ivb.kernels.Linear())
        >>> for _ in range(200):
        ...     decision = policy.choose(None, 3)
        ...     policy.observe(decision.id, [0.0, 1.0, 0.2][decision.arm])
        >>> int(policy.choose(None, 3).probabilities.argmax())
        1

    References:
        The :doc:`/bibliography` credits Thompson sampling.
    """

    @suggests_keywords
    def __init__(
        self,
        kernel: kernels.Kernel | None = None,
        width: float = 1.0,
        ridge: float = 1.0,
        seed: int = 0,
        *,
        rank: int = 512,
        half_life: float | None = None,
        **options: Unpack[CommonOptions],
    ) -> None:
        own = _ridge_options(width, ridge) | learning(kernel, half_life, rank)
        self._create(_core.KernelTS, seed, options, **own)


def _ridge_options(width: float, ridge: float) -> dict[str, object]:
    return {"width": _inputs.number(width, "width"), "ridge": _inputs.number(ridge, "ridge")}
