"""How a deployment is doing."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from ivbandit._text import aligned
from ivbandit.findings._parts import Estimate, finite
from ivbandit.policies import Change

COUNTS = ("late", "repeated", "unknown", "learnt", "refused", "damaged", "pruned")
_SHOWN_CHANGES = 10
_TITLES = {
    "decisions": "Decisions",
    "rewards": "Rewards",
    "waiting": "Waiting for a reward",
    "late": "Rewards that came late",
    "repeated": "Rewards that came again",
    "unknown": "Rewards for unknown ids",
    "learnt": "Rewards learnt",
    "refused": "Rewards that the policy refused",
    "damaged": "Damaged decisions passed over",
    "unfamiliar": "New or missing values learnt from",
    "pruned": "Decisions pruned",
    "version": "Version of the policy",
}


@dataclass(frozen=True)
class Status:
    """How a deployment is doing, as :meth:`ivbandit.Deployment.status` reports it.

    The counts cover the deployment's whole life. The two estimates cover the settled decisions
    among the latest 100,000, or fewer where offers are very large, and are None until there are
    two. Their intervals hold however often you look.

    Attributes:
        decisions: The number of decisions that were made.
        rewards: The number of rewards that came in time.
        waiting: The number of decisions that can still get a reward.
        late: The number of rewards that came after their window had closed.
        repeated: The number of rewards for decisions that already had one.
        unknown: The number of rewards whose id was unknown.
        learnt: The number of rewards that the policy has learnt, default rewards included.
        refused: The number of rewards that the policy could not learn, and passed over.
        damaged: The number of decisions whose record was found damaged, and is passed over.
        unfamiliar: The number of new or missing values in the decisions that it has learnt from.
        pruned: The number of decisions that :meth:`~ivbandit.Deployment.prune` has removed.
        version: The version of the published policy, which rises each time one is published.
        changes: The changes in the world that the policy has noticed, oldest first.
        earned: The mean of ``value * reward - cost`` for a decision, or for a whole slate.
        lift: How much more that is than uniform play would have earned.
        warnings: Reasons to doubt the estimates, as sentences.

    Example:
        >>> import ivbandit as ivb
        >>> with ivb.Deployment.create("banners.db", ivb.IVBandit()) as live:
        ...     decision = live.choose(None, ["hat", "cap"])
        ...     status = live.status()
        >>> status.decisions, status.waiting, status.lift
        (1, 1, None)
    """

    decisions: int
    rewards: int
    waiting: int
    late: int
    repeated: int
    unknown: int
    learnt: int
    refused: int
    damaged: int
    unfamiliar: int
    pruned: int
    version: int
    changes: list[Change]
    earned: Estimate | None
    lift: Estimate | None
    warnings: list[str]

    def summary(self) -> str:
        """Lays the findings out for a person to read.

        Returns:
            The text that ``ivbandit status`` prints.
        """
        rows = [[title, f"{getattr(self, name):,}"] for name, title in _TITLES.items()]
        rows += [["Earned a decision", str(self.earned or "not yet known")]]
        rows += [["Lift over uniform play", str(self.lift or "not yet known")]]
        warnings = (f"Warning: {warning}" for warning in self.warnings)
        return "\n".join([*aligned(rows), *map(str, self.changes[-_SHOWN_CHANGES:]), *warnings])

    def to_dict(self) -> dict[str, Any]:
        """Gives the findings as plain data that JSON can hold.

        Returns:
            A dictionary of the attributes, in which a number that is not finite becomes None.
        """
        found: dict[str, Any] = finite(dataclasses.asdict(self))
        return found
