"""Policies to compare against."""

from ivbandit import _core
from ivbandit._names import suggests_keywords
from ivbandit.policies._base import MAX_PENDING, Policy, common_options


class Uniform(Policy):
    """Plays every available arm with equal probability, and learns nothing."""

    @suggests_keywords
    def __init__(self, seed: int = 0, *, max_pending: int = MAX_PENDING) -> None:
        super().__init__(_core.Uniform(common_options(seed, max_pending)), {"seed": seed})
