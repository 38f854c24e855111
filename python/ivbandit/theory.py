"""The quantities in the analysis of GKB-UCB (Metelli, Drago and Mussi).

A score z = f(x) gives rewards the mean mu(z) and the variance g mu'(z), where g is the dispersion.
"""

from numpy.typing import ArrayLike

from ivbandit import _core, _families, _inputs, kernels
from ivbandit._inputs import Floats
from ivbandit._names import suggests_keywords

__all__ = ["bernstein_radius", "information_gain", "kappa", "weighted_gram", "weights"]


@suggests_keywords
def weights(
    scores: ArrayLike,
    family: str = "bernoulli",
    *,
    counts: ArrayLike | None = None,
    dispersion: float = 1.0,
) -> Floats:
    """W = counts mu'(scores) / g. For Gamma, whose mean is exp(z), it is counts / g."""
    return _core.family_weights(
        _families.native(family, dispersion),
        _inputs.vector(scores, "scores"),
        _inputs.optional_vector(counts, "counts"),
    )


@suggests_keywords
def weighted_gram(kernel: kernels.Kernel, X: ArrayLike, weights: ArrayLike) -> Floats:
    """W^(1/2) K W^(1/2), where K is the Gram matrix of the rows of X."""
    return _core.weighted_gram(
        kernels._native(kernel, "kernel"), _inputs.table(X, "X"), _inputs.vector(weights, "weights")
    )


@suggests_keywords
def information_gain(
    kernel: kernels.Kernel, X: ArrayLike, weights: ArrayLike | None = None, *, ridge: float = 1.0
) -> float:
    """Half of log det(I + W^(1/2) K W^(1/2) / ridge). Without weights, the plain gain."""
    return _core.information_gain(
        kernels._native(kernel, "kernel"),
        _inputs.table(X, "X"),
        _inputs.number(ridge, "ridge"),
        _inputs.optional_vector(weights, "weights"),
    )


@suggests_keywords
def bernstein_radius(
    gain: float,
    rewards: int,
    *,
    ridge: float = 1.0,
    delta: float = 0.05,
    kernel_bound: float = 1.0,
    noise_bound: float = 1.0,
    dispersion: float = 1.0,
) -> float:
    """The published radius beta, from the weighted `information_gain` after that many rewards.

    The confidence set's radius is sqrt(ridge) B + beta, where B bounds the RKHS norm of f.
    kernel_bound is at least sqrt(k(x, x)), and noise_bound at least |y - mu|.
    """
    return _core.bernstein_radius(
        2 * _inputs.number(gain, "gain"),
        _inputs.number(rewards, "rewards"),
        _inputs.number(ridge, "ridge"),
        _inputs.number(delta, "delta"),
        _inputs.number(kernel_bound, "kernel_bound"),
        _inputs.number(noise_bound, "noise_bound"),
        _inputs.number(dispersion, "dispersion"),
    )


@suggests_keywords
def kappa(score: float, family: str = "bernoulli") -> float:
    """1 / mu'(score). At the best arm's score, regret grows as the root of T / kappa."""
    return _core.kappa(_families.native(family, 1), _inputs.number(score, "score"))
