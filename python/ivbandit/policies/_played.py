"""The record of a decision, as a policy's ledger and a deployment's journal both give it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ivbandit import _core
from ivbandit._inputs import Floats
from ivbandit.policies import _requests
from ivbandit.policies._decisions import Decision, IntervalDecision
from ivbandit.policies._labels import Labels


class Logged(NamedTuple):
    """The columns that every log has for a decision. An action from an interval is a number."""

    action: str | float
    propensity: float
    taken: str | float
    offered: str


class Played:
    """draw: [arm, density, action, a second draw, the interval's ends, probabilities].

    The density is 0 unless the action was drawn from an interval.
    """

    def __init__(self, request: _requests.Request, draw: Floats, own_labels: Labels) -> None:
        self.request, self.draw, self.chances = request, draw, draw[_core.DRAW_NUMBERS :]
        arm, self.density, self.action = draw[:3].tolist()
        self.arm, self.is_drawn = int(arm), self.density > 0
        self.labels = () if self.is_drawn else _requests.labels_of(own_labels, request)

    def decision(self, id: Any) -> Decision | IntervalDecision:
        if self.is_drawn:
            return IntervalDecision(id, self.action, self.density)
        label = self.labels[self.arm] if self.labels else None
        return Decision(id, self.arm, float(self.chances[self.arm]), self.chances, label)

    def names(self) -> Sequence[str]:
        arms = 0 if self.is_drawn else len(self.chances)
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
            price = self.action if self.is_drawn else _requests.rows_of(request)[self.arm][0]
            value = price - request["unit_cost"]
        return float(value * reward - (request["cost"][self.arm] if "cost" in request else 0))

    def logged(self, taken: int | None) -> Logged:
        if self.is_drawn:
            ends = self.draw[_core.DRAW_NUMBERS - 2 : _core.DRAW_NUMBERS].tolist()
            return Logged(self.action, self.density, self.action, _requests.as_text(ends))
        names, chances = self.names(), self.chances.tolist()
        arms = zip(
            names, chances, self.request.get("available") or [True] * len(names), strict=True
        )
        offered = _requests.as_text({name: chance for name, chance, available in arms if available})
        really = self.arm if taken is None else taken
        return Logged(names[self.arm], chances[self.arm], names[really], offered)
