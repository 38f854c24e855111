"""Reads a journal's entry as the decision that it was."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from ivbandit import _core
from ivbandit.deployment._journal import Entry
from ivbandit.policies import Decision, IntervalDecision, _requests
from ivbandit.policies._labels import Labels


def decision_of(id: Any, draw: np.ndarray, labels: Labels) -> Decision | IntervalDecision:
    """draw: [arm, density, action and three more numbers, probabilities]."""
    arm, density, action = draw[:3].tolist()
    if density:
        return IntervalDecision(id, action, density)
    chances = draw[_core.DRAW_NUMBERS :]
    return Decision(
        id, int(arm), float(chances[int(arm)]), chances, labels[int(arm)] if labels else None
    )


class Past:
    def __init__(self, entry: Entry, own_labels: Labels) -> None:
        self.entry, self.request = entry, json.loads(entry.request)
        self.draw = np.frombuffer(entry.draw, "<f8").astype(np.float64)
        self.arm, self.is_drawn = int(self.draw[0]), "interval" in self.request
        self.labels = () if self.is_drawn else _requests.labels_of(own_labels, self.request)

    def names(self) -> Sequence[str]:
        arms = 0 if self.is_drawn else len(self.draw) - _core.DRAW_NUMBERS
        return _requests.arm_names(self.labels, _requests.doses_of(self.request), arms)

    def arguments(self) -> dict[str, Any]:
        """Those of `Policy.choose`."""
        parts = {name: self.request.get(name) for name in ("context", "instrument")}
        return parts | _requests.offer_of(self.request)

    def earned(self, reward: float) -> float:
        """The reward as the decision valued it."""
        request = self.request
        value = request["value"][self.arm] if "value" in request else 1
        if "unit_cost" in request:
            price = self.draw[2] if self.is_drawn else _requests.rows_of(request)[self.arm][0]
            value = price - request["unit_cost"]
        return float(value * reward - (request["cost"][self.arm] if "cost" in request else 0))
