"""What a policy answers."""

from typing import NamedTuple

import numpy as np

from ivbandit import _inputs
from ivbandit._inputs import Floats, Ints


class Decision(NamedTuple):
    """One choice of an arm, as a named tuple. :meth:`Policy.choose` returns it.

    Attributes:
        id: The id to give back to :meth:`Policy.observe` with the reward.
        arm: The position of the chosen arm among those on offer, from 0.
        probability: The probability with which that arm was chosen.
        probabilities: The probability of each arm.
        label: The name of the chosen arm, or None if the arms have no names.

    Example:
        >>> import ivbandit as ivb
        >>> decision = ivb.Uniform().choose(None, ["hat", "cap"])
        >>> decision.id, decision.arm, decision.label, decision.probability
        (0, 0, 'hat', 0.5)
    """

    id: int
    arm: int
    probability: float
    probabilities: Floats
    label: str | None = None


class Decisions(NamedTuple):
    """The choices of n rounds, as a named tuple. :meth:`Policy.choose_batch` returns it.

    Attributes:
        ids: The id of each decision.
        arms: The position of each chosen arm, from 0.
        probability: The probability with which each of those arms was chosen.
        probabilities: The probability of every arm in every round, with shape (n, K).
        labels: The name of each chosen arm, or None if the arms have no names.

    Example:
        >>> import ivbandit as ivb
        >>> decisions = ivb.Uniform().choose_batch(None, 4, size=3)
        >>> decisions.ids.tolist(), decisions.probabilities.shape
        ([0, 1, 2], (3, 4))
    """

    ids: Ints
    arms: Ints
    probability: Floats
    probabilities: Floats
    labels: list[str] | None = None


class Slate(NamedTuple):
    """Several different arms, as a named tuple. :meth:`Policy.choose` returns it for ``k=``.

    Attributes:
        id: The id to give back to :meth:`Policy.observe`, with a reward for each place.
        arms: The position among those on offer of the arm at each place, the best place first.
        probabilities: The probability with which each of those arms was put at its place.
        by_place: The probability of every arm at every place, with shape (k, K).
        labels: The name of the arm at each place, or None if the arms have no names.

    Example:
        >>> import ivbandit as ivb
        >>> slate = ivb.Uniform().choose(None, ["hat", "cap", "fez", "hood"], k=2)
        >>> len(set(slate.labels)), slate.probabilities.tolist()
        (2, [0.25, 0.25])
    """

    id: int
    arms: Ints
    probabilities: Floats
    by_place: Floats
    labels: list[str] | None = None


class Slates(NamedTuple):
    """The slates of n rounds, as a named tuple. :meth:`Policy.choose_batch` returns it for ``k=``.

    Attributes:
        ids: The id of each slate.
        arms: The position of the arm at each place, with shape (n, k).
        probabilities: The probability with which each of those arms was put at its place.
        labels: For each slate, the names of its arms, or None if the arms have no names.

    Example:
        >>> import ivbandit as ivb
        >>> ivb.Uniform().choose_batch(None, 4, size=3, k=2).arms.shape
        (3, 2)
    """

    ids: Ints
    arms: Ints
    probabilities: Floats
    labels: list[list[str]] | None = None


def stacked(slates: list[Slate], k: int) -> Slates:
    return Slates(
        np.array([slate.id for slate in slates], np.int64),
        np.array([slate.arms for slate in slates], np.int64).reshape(-1, k),
        np.array([slate.probabilities for slate in slates]).reshape(-1, k),
        [slate.labels for slate in slates if slate.labels] or None,
    )


def places_of(k: int | None) -> int:
    """0 stands for a single arm."""
    if k is not None and _inputs.integer(k, "k") < 1:
        raise ValueError(f"k must be at least 1, got {k}")
    return int(k or 0)


class IntervalDecision(NamedTuple):
    """One action that was drawn from an :class:`Interval`, as a named tuple.

    Attributes:
        id: The id to give back to :meth:`Policy.observe` with the reward.
        action: The number that was drawn.
        density: The probability density with which it was drawn.

    Example:
        >>> import ivbandit as ivb
        >>> decision = ivb.Uniform().choose(None, ivb.Interval(0, 4))
        >>> round(decision.density, 2)
        0.25
    """

    id: int
    action: float
    density: float


class IntervalDecisions(NamedTuple):
    """The actions that n rounds drew from an :class:`Interval`, as a named tuple.

    Attributes:
        ids: The id of each decision.
        actions: The number that each round drew.
        density: The probability density with which each was drawn.

    Example:
        >>> import ivbandit as ivb
        >>> decisions = ivb.Uniform().choose_batch(None, ivb.Interval(0, [2, 4]))
        >>> decisions.density.round(2).tolist()
        [0.5, 0.25]
    """

    ids: Ints
    actions: Floats
    density: Floats


class Recommendation(NamedTuple):
    """The action that looks best, as a named tuple. :meth:`Policy.best` returns it.

    Where an action is not a single number, ``action``, ``low`` and ``high`` are all the position of
    the arm that looks best.

    Attributes:
        action: The action that looks best.
        low: The lower end of a 95% interval for the action that is truly best.
        high: The upper end of that interval.
        value: What the action is expected to earn, which is ``value * f - cost``.

    Example:
        In the middle of this world's season, a price of 5 brings the most revenue.

        >>> import ivbandit as ivb
        >>> policy = ivb.IVBandit().warm_start(*ivb.envs.Pricing(log_rows=1000).log())
        >>> best = policy.best([0.5], ivb.Interval(2, 9), value=ivb.Margin(0))
        >>> round(best.action), best.low < best.action < best.high
        (5, True)
    """

    action: float
    low: float
    high: float
    value: float
