"""What a policy answers."""

from typing import NamedTuple

from ivbandit._inputs import Floats, Ints


class Decision(NamedTuple):
    """One choice. Give `id` back to `Policy.observe` with the reward."""

    id: int
    arm: int
    probability: float
    probabilities: Floats
    label: str | None = None


class Decisions(NamedTuple):
    """n choices. `probability` (n,) is of the arms chosen; `probabilities` (n, K) is of all."""

    ids: Ints
    arms: Ints
    probability: Floats
    probabilities: Floats
    labels: list[str] | None = None


class IntervalDecision(NamedTuple):
    """An action from an `Interval`, and the density with which it was drawn."""

    id: int
    action: float
    density: float


class IntervalDecisions(NamedTuple):
    """n actions from an `Interval`. Each field is (n,)."""

    ids: Ints
    actions: Floats
    density: Floats


class Recommendation(NamedTuple):
    """The action that looks best, and `value`, what it is expected to earn.

    From `low` to `high` is a 95% interval for the action that is truly best. Where an action is not
    one number, all three are the place of the best-looking arm on the menu.
    """

    action: float
    low: float
    high: float
    value: float
