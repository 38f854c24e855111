"""Policies to compare against."""

from typing import Unpack

from ivbandit import _core
from ivbandit._names import suggests_keywords
from ivbandit.policies._base import Policy
from ivbandit.policies._options import CommonOptions


class Uniform(Policy):
    """Plays every available arm with equal probability, and learns nothing."""

    @suggests_keywords
    def __init__(self, seed: int = 0, **options: Unpack[CommonOptions]) -> None:
        self._create(_core.Uniform, seed, options)
