"""How a deployment is doing."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from ivbandit._text import aligned
from ivbandit.findings._parts import Estimate, finite
from ivbandit.policies import Change

_SHOWN_CHANGES = 10
_TITLES = {
    "decisions": "Decisions",
    "rewards": "Rewards",
    "waiting": "Waiting for a reward",
    "late": "Rewards that came late",
    "repeated": "Rewards that came again",
    "unknown": "Rewards for unknown ids",
    "learnt": "Rewards learnt",
    "unlearnt": "Settled, and not yet learnt",
    "refused": "Rewards that the policy refused",
    "damaged": "Damaged decisions passed over",
    "unfamiliar": "New or missing values learnt from",
    "pruned": "Decisions pruned",
    "forgotten": "Decisions forgotten",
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
        repeated: The number of rewards that came again, and did not count.
        unknown: The number of rewards whose id was unknown.
        learnt: The number of rewards that the latest policy has learnt, default rewards included.
        unlearnt: The number of settled decisions that :meth:`~ivbandit.Deployment.learn` has yet to
            read.
        lag: The number of seconds for which the oldest of those has been settled, or 0.
        refused: The number of rewards that the policy could not learn, and passed over.
        damaged: The number of decisions whose record was found damaged, and is passed over.
        unfamiliar: The number of new or missing values in the decisions that it has learnt from.
        pruned: The number of decisions that :meth:`~ivbandit.Deployment.prune` has removed.
        forgotten: The number of decisions that :meth:`~ivbandit.Deployment.forget` has erased.
        version: The version of the policy that is served. Each that is published has a higher one.
        policy_age: The number of seconds since that was published.
        rolled_back: Whether a :meth:`~ivbandit.Deployment.rollback` is in force.
        needs_rebuild: Whether the stored policies may still know a decision that was forgotten.
        excluded: The start and the end of each stretch of time that learning leaves out, as text.
        changes: The changes in the world that the policy has noticed, oldest first.
        holdout: The share of decisions that is held out. If it is not 0, ``earned`` is that of the
            others, and ``lift`` is the difference between the two groups.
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
    unlearnt: int
    lag: float
    refused: int
    damaged: int
    unfamiliar: int
    pruned: int
    forgotten: int
    version: int
    policy_age: float
    rolled_back: bool
    needs_rebuild: bool
    excluded: list[tuple[str, str]]
    changes: list[Change]
    holdout: float
    earned: Estimate | None
    lift: Estimate | None
    warnings: list[str]

    def summary(self) -> str:
        """Lays the findings out for a person to read.

        Returns:
            The text that ``ivbandit status`` prints.
        """
        notes = [*map(str, self.changes[-_SHOWN_CHANGES:]), *self._notes()]
        warnings = (f"Warning: {warning}" for warning in self.warnings)
        return "\n".join([*aligned(self._rows()), *notes, *warnings])

    def _rows(self) -> list[list[str]]:
        return [
            *([title, f"{getattr(self, name):,}"] for name, title in _TITLES.items()),
            ["Seconds since it was published", f"{self.policy_age:,.0f}"],
            ["Seconds that learning lags", f"{self.lag:,.0f}"],
            ["Earned a decision", str(self.earned or "not yet known")],
            [self._lift_title(), str(self.lift or "not yet known")],
        ]

    def _lift_title(self) -> str:
        return "Lift over the holdout" if self.holdout else "Lift over uniform play"

    def _notes(self) -> list[str]:
        notes = [
            f"The decisions from {start} to {end} are excluded." for start, end in self.excluded
        ]
        if self.rolled_back:
            notes.append(f"Version {self.version} is served until you resume or rebuild.")
        if self.needs_rebuild:
            notes.append("The policy may know forgotten decisions until you rebuild.")
        return notes

    def to_dict(self) -> dict[str, Any]:
        """Gives the findings as plain data that JSON can hold.

        Returns:
            A dictionary of the attributes, in which a number that is not finite becomes None.
        """
        found: dict[str, Any] = finite(dataclasses.asdict(self))
        return found
