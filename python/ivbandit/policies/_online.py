"""Policies that learn from each reward at once. They ignore instruments."""

from typing import Literal, Unpack

from ivbandit import _core, _families, _inputs, kernels
from ivbandit._inputs import Floats
from ivbandit._names import suggests_keywords
from ivbandit.policies._base import Policy
from ivbandit.policies._options import CommonOptions, learning
from ivbandit.policies._snapshot import Actions, Context


class _OnlinePolicy(Policy):
    _core: _core.OnlinePolicy

    @suggests_keywords
    def interval(
        self, context: Context, actions: Actions, *, width: float = 2.0
    ) -> tuple[Floats, Floats]:
        """Each arm's mean reward at its score less and plus `width` standard errors.

        With ``certified="likelihood"`` these are the confidence set's bounds, whatever `width`.
        """
        with self._lock:
            _, rounds = self._one(context, actions)
            bounds = self._core.interval(rounds, _inputs.number(width, "width"))
        return bounds.low, bounds.high


class GKBUCB(_OnlinePolicy):
    """Optimism for clicks, counts and durations: plays the highest score + width * sigma.

    `predict` gives mean rewards.

    kernel: reads ``[context, action]``. None lets the policy choose its own features, unless
        `ridge`, `intercept`, `offset` or a Gaussian `dispersion` is given, which asks for RBF.
    family: "bernoulli", "gaussian", "poisson", "gamma" or "exponential".
    width: 1 or less can lock onto a poor arm.
    ridge: the penalty on f, which is 1 / amplitude^2. None learns it from the data.
    dispersion: the variance for Gaussian rewards, which None standardises; 1 / shape for Gamma.
    intercept: the size of a constant feature. None is 3, or 0 when certified.
    offset: a known part of every score.
    rank: the most landmarks for a kernel of infinite rank.
    certified: use a confidence set in place of `width`. It holds with probability 1 - `delta` if
        f's norm is within `norm_bound`. "likelihood" is tight enough to learn by, for every family.
        True is the published set, which is far too wide for ordinary horizons.
    half_life: for a world that drifts, the number of rewards after which an old one counts half.

    `Policy` lists the options that every policy takes.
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
            **learning(kernel, half_life, rank),
        )

    @property
    def width(self) -> float:
        """The standard errors that the last decision added to each score."""
        return self._core.width()


class KernelUCB(_OnlinePolicy):
    """Plays the highest prediction + width * sqrt(phi' A^-1 phi): LinUCB, for a finite-rank kernel.

    A given kernel is used as it is, on the raw rewards. With None, an RBF kernel is chosen from
    the data and rewards are standardised. `rank` and `half_life` are as in `GKBUCB`, and `Policy`
    lists the options that every policy takes.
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
    """Thompson sampling on `KernelUCB`'s model, with its deviations multiplied by `width`.

    Probabilities are each arm's share of wins in 64 draws, and the arm is drawn from them.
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
