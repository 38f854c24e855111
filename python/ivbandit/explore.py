"""Inverse gap weighting on its own, for scores from any model."""

from numpy.typing import ArrayLike

from ivbandit import _core, _inputs
from ivbandit._inputs import Floats, Ints

__all__ = ["IGWSampler"]


class IGWSampler:
    """Draws arm a with probability ``1 / (K + gamma * (best score - score[a]))``.

    The best arms share what is left. A batch gives the same arms as its rows one at a time.
    """

    def __init__(self, seed: int = 0) -> None:
        self._core = _core.IGWSampler(_inputs.seed(seed))

    def sample(self, scores: ArrayLike, gamma: float) -> tuple[int, Floats]:
        """An arm and all K probabilities, from scores (K,)."""
        arms, probabilities = self.sample_batch(_inputs.vector(scores, "scores")[None], gamma)
        return int(arms[0]), probabilities[0]

    def sample_batch(self, scores: ArrayLike, gamma: float) -> tuple[Ints, Floats]:
        """Arms (n,) and probabilities (n, K), from scores (n, K)."""
        array = _inputs.floats(scores, "scores")
        if array.ndim != 2:
            raise ValueError(f"scores must have shape (rounds, arms), got {array.shape}")
        draws = self._core.sample(array, _inputs.number(gamma, "gamma"))
        return draws.arms, draws.probabilities
