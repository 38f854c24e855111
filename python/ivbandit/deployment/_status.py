"""How a deployment is doing."""

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ivbandit._text import aligned

if TYPE_CHECKING:
    from ivbandit.logs import Estimate

_TITLES = {
    "decisions": "Decisions",
    "rewards": "Rewards",
    "waiting": "Waiting for a reward",
    "late": "Rewards that came late",
    "repeated": "Rewards that came again",
    "unknown": "Rewards for unknown ids",
    "learnt": "Rewards learnt",
    "refused": "Rewards that the policy refused",
    "unfamiliar": "New or missing values learnt from",
    "pruned": "Decisions pruned",
    "version": "Version of the policy",
}


@dataclass(frozen=True)
class Status:
    """The counts cover the deployment's whole life. `learnt` includes default rewards.

    earned: the mean of value times reward less cost, over the latest settled decisions.
    lift: how much more that is than uniform play would have earned. Both are None until two
        decisions are settled, and their intervals hold however often one looks.
    """

    decisions: int
    rewards: int
    waiting: int
    late: int
    repeated: int
    unknown: int
    learnt: int
    refused: int
    unfamiliar: int
    pruned: int
    version: int
    earned: "Estimate | None"
    lift: "Estimate | None"
    warnings: list[str]

    def summary(self) -> str:
        """The findings as text."""
        rows = [[title, f"{getattr(self, name):,}"] for name, title in _TITLES.items()]
        rows += [["Earned a decision", str(self.earned or "not yet known")]]
        rows += [["Lift over uniform play", str(self.lift or "not yet known")]]
        return "\n".join([*aligned(rows), *(f"Warning: {warning}" for warning in self.warnings)])

    def to_dict(self) -> dict[str, Any]:
        """Plain data that JSON can hold. An infinite number becomes None."""
        from ivbandit.logs._findings import finite

        found: dict[str, Any] = finite(dataclasses.asdict(self))
        return found
