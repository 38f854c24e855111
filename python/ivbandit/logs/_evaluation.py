"""What an evaluation found."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

from ivbandit._text import aligned
from ivbandit.logs._findings import Estimate, finite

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
    """The policy's mean reward a round. Logged probabilities give the first three estimates.

    Instruments give `iv` and `naive`, and in `actions` both for always taking each action.
    lift: the doubly robust estimate less that of the baseline, with the rows paired.
    anytime: whether the intervals hold however often the log is looked at as it grows.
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
        """The findings as text."""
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
        """Plain data that JSON can hold."""
        return {
            name: finite(value)
            for name, value in dataclasses.asdict(self).items()
            if value not in (None, {}) and value is not False
        }
