"""What an evaluation found."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

from ivbandit._text import aligned
from ivbandit.findings._parts import Estimate, finite

_TITLES = {
    "ips": "IPS",
    "snips": "self-normalised IPS",
    "doubly_robust": "doubly robust",
    "iv": "by instruments",
    "naive": "naive",
    "baseline": "baseline",
    "lift": "lift over the baseline",
}


@dataclass(frozen=True)
class Evaluation:
    """What :func:`evaluate` found, which is the mean reward that a policy would earn in a round.

    A log with propensities gives ``ips``, ``snips`` and ``doubly_robust``. A log with instruments
    gives ``iv``, ``naive`` and ``actions``. An estimate that does not apply is None.

    Attributes:
        rows: The number of rows that were used.
        warnings: Reasons to doubt the estimates, as sentences.
        ips: The estimate by inverse propensity scoring. It weights each reward by how much likelier
            its action is under the policy than it was in the log.
        snips: The same with the weights scaled to average 1, which is usually steadier.
        doubly_robust: The estimate of a model of the rewards, corrected by those weights.
        effective_sample_size: The number of equally weighted rows that the log is worth.
        iv: The estimate of a :class:`~ivbandit.DualIV` fit.
        naive: The estimate of a fit that ignores the instruments.
        actions: For each action by name, the estimates ``"iv"`` and ``"naive"`` of always taking
            it.
        baseline: The mean reward of the baseline, if one was given.
        lift: The doubly robust estimate less that of the baseline. The two are compared row by row,
            so the lift is often known better than either.
        anytime: Whether the intervals hold however often a growing log is evaluated.

    Example:
        >>> import numpy as np
        >>> import ivbandit as ivb
        >>> arms = np.random.default_rng(0).choice(["a", "b"], size=1000)
        >>> log = {"arm": arms, "paid": arms == "b", "p": [0.5] * 1000}
        >>> found = ivb.logs.evaluate(log, action="arm", reward="paid", propensity="p")
        >>> round(found.ips.estimate, 1), round(found.effective_sample_size), found.iv
        (0.5, 1000, None)
    """

    rows: int
    warnings: list[str]
    ips: Estimate | None = None
    snips: Estimate | None = None
    doubly_robust: Estimate | None = None
    effective_sample_size: float | None = None
    iv: Estimate | None = None
    naive: Estimate | None = None
    actions: dict[str, dict[str, Estimate]] = field(default_factory=dict)
    baseline: Estimate | None = None
    lift: Estimate | None = None
    anytime: bool = False

    def summary(self) -> str:
        """Lays the findings out for a person to read.

        Returns:
            Text with the estimates, their intervals and the warnings.
        """
        rows = [
            [title, str(getattr(self, name))]
            for name, title in _TITLES.items()
            if getattr(self, name)
        ]
        kind = "anytime intervals" if self.anytime else "intervals"
        lines = [f"Mean reward with 95% {kind}, from {self.rows:,} rows", "", *aligned(rows)]
        if self.effective_sample_size is not None:
            lines += ["", f"Effective sample size: {self.effective_sample_size:,.0f}"]
        if self.actions:
            rows = [
                [label, str(both["iv"]), str(both["naive"])] for label, both in self.actions.items()
            ]
            lines += ["", *aligned([["always", "by instruments", "naive"], *rows])]
        return "\n".join([*lines, *(f"Warning: {warning}" for warning in self.warnings)])

    def to_dict(self) -> dict[str, Any]:
        """Gives the findings as plain data that JSON can hold.

        Returns:
            A dictionary of the attributes that apply, in which a number that is not finite becomes
            None.
        """
        return {
            name: finite(value)
            for name, value in dataclasses.asdict(self).items()
            if value not in (None, {}) and value is not False
        }
