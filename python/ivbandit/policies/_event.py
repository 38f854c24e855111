"""The record of a decision and its reward, from a policy's ledger or a deployment's journal."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ivbandit import _core
from ivbandit._inputs import Floats
from ivbandit.policies import _requests
from ivbandit.policies._decisions import Decision, IntervalDecision, Slate
from ivbandit.policies._labels import Labels


@dataclass(slots=True, eq=False)
class Event:
    """text: what is stored of `request`, as JSON.

    draw: [arm, density, action, a second draw, the interval's ends, probabilities]. The density
        is 0 unless the action was drawn from an interval. A slate has such a row for each place.
    own_labels: the policy's, which name the arms unless the request does.
    """

    id: Any
    request: _requests.Request
    text: str
    draw: Floats
    own_labels: Labels = ()
    reward: float | None = None
    taken: int | None = None
    # Only a journal has the rest. It numbers its decisions, and apart from them its rewards.
    time: float = math.nan
    version: int = 0
    number: int = 0
    reward_number: int | None = None
    damaged: bool = False  # If so, only its numbers can be relied on.
    settled: bool = False
    rewards: list[float] | None = None  # At the places of a slate. `reward` is their sum.
    excluded: bool = False  # From learning, by a rebuild.

    def add_reward(
        self, number: int, reward: float, taken: int | None, rewards: list[float] | None
    ) -> None:
        """To those that it has. The arm that was last said to be taken stands."""
        self.reward_number, self.reward = number, (self.reward or 0) + reward
        if taken is not None:
            self.taken = taken
        if rewards:
            self.rewards = np.add(self.rewards or 0, rewards).tolist()

    @property
    def is_held_out(self) -> bool:
        return "holdout" in self.request

    @property
    def arm(self) -> int:
        return int(self.draw[0])

    @property
    def is_drawn(self) -> bool:
        return bool(self.draw[1] > 0)

    @property
    def action(self) -> float:
        """The number that was drawn from an interval."""
        return float(self.draw[2])

    @property
    def chances(self) -> Floats:
        return self.draw[_core.DRAW_NUMBERS :]

    @property
    def propensity(self) -> float:
        return float(self.draw[1] if self.is_drawn else self.chances[self.arm])

    def places(self) -> list["Event"]:
        """An event for each place of a slate. Without `rewards`, each has the default reward."""
        if "k" not in self.request:
            return [self]
        return [
            dataclasses.replace(
                self,
                request=self.request | {"place": place, "slate": self.number},
                draw=draw,
                reward=self.rewards[place] if self.rewards else self.reward,
                rewards=None,
            )
            for place, draw in enumerate(self.draw.reshape(self.request["k"], -1))
        ]

    def labels(self) -> Labels:
        return () if self.is_drawn else _requests.labels_of(self.own_labels, self.request)

    def names(self) -> Sequence[str]:
        arms = 0 if self.is_drawn else len(self.chances)
        return _requests.arm_names(self.labels(), _requests.doses_of(self.request), arms)

    def decision(self, id: Any) -> Decision | IntervalDecision | Slate:
        """Under the id as its caller spelt it."""
        if "k" in self.request:
            draws, labels = self.draw.reshape(self.request["k"], -1), self.labels()
            arms, by_place = draws[:, 0].astype(np.int64), draws[:, _core.DRAW_NUMBERS :]
            names = [labels[arm] for arm in arms] if labels else None
            return Slate(id, arms, by_place[np.arange(len(arms)), arms], by_place, names)
        arm, density, action = self.draw[:3].tolist()
        if density > 0:
            return IntervalDecision(id, action, density)
        arm, chances, labels = (
            int(arm),
            self.chances,
            _requests.labels_of(self.own_labels, self.request),
        )
        return Decision(id, arm, chances.item(arm), chances, labels[arm] if labels else None)

    def arguments(self) -> dict[str, Any]:
        """Those of `Policy.choose`."""
        parts = {name: self.request.get(name) for name in ("context", "instrument")}
        return parts | _requests.offer_of(self.request)

    def earned(self) -> float:
        """The reward as the decision valued it, taking one that has not come for 0."""
        request, arm = self.request, self.arm
        value = request["value"][arm] if "value" in request else 1
        if "unit_cost" in request:
            price = self.action if self.is_drawn else _requests.rows_of(request)[arm][0]
            value = price - request["unit_cost"]
        cost = request["cost"][arm] if "cost" in request else 0
        return float(value * (0 if self.reward is None else self.reward) - cost)

    def cells(self) -> dict[str, Any]:
        """The columns that every log of ours has. An action from an interval is a number."""
        action: str | float
        taken: str | float
        if self.is_drawn:
            action = taken = self.action
            offered = self.draw[_core.DRAW_NUMBERS - 2 : _core.DRAW_NUMBERS].tolist()
        else:
            names = self.names()
            action, taken = names[self.arm], names[self.arm if self.taken is None else self.taken]
            flags = self.request.get("available") or [True] * len(names)
            arms = zip(names, self.chances.tolist(), flags, strict=True)
            offered = {name: chance for name, chance, available in arms if available}
        return {
            "id": self.id,
            "action": action,
            "propensity": self.propensity,
            "reward": self.reward,
            "taken": taken,
            "offered": _requests.as_text(offered),
            "request": self.text,
        }
