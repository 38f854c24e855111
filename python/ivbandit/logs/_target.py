"""The policy that is being valued, as it would have acted on the rows of a log."""

from typing import NamedTuple

import numpy as np

from ivbandit import _core
from ivbandit._inputs import Floats, Ints
from ivbandit.logs import _prices
from ivbandit.logs._batch import Batch
from ivbandit.logs._schema import Schema
from ivbandit.policies import Interval, Policy


class Choices(NamedTuple):
    """For n rows and K arms, which for an interval are its cells."""

    probabilities: Floats  # (n, K)
    actions: Floats  # (n, K, da)
    values: Floats  # (n, K): what one unit of reward is worth.


class Logged(NamedTuple):
    """What the log did in n rows. An action outside an interval has the arm K."""

    arms: Ints
    widths: Floats  # A logged density times this is a probability.
    values: Floats


class Target:
    def __init__(self, policy: Policy, schema: Schema, action: str) -> None:
        self._policy, self._schema, self._action = policy, schema, action

    def choices(self, batch: Batch) -> Choices:
        return self._play(batch)[0]

    def logged_arms(self, batch: Batch) -> Ints:
        if isinstance(self._schema.actions, Interval):
            return self.beside_log(batch)[1].arms
        return batch.arms(self._action, self._schema.labels)

    def beside_log(self, batch: Batch) -> tuple[Choices, Logged]:
        choices, located = self._play(batch)
        if located is None:
            arms = self.logged_arms(batch)
            return choices, Logged(
                arms, np.ones(len(batch)), choices.values[np.arange(len(batch)), arms]
            )
        values = self._margins(batch, batch.columns[self._action][:, None])[:, 0]
        return choices, Logged(located.cells, located.widths, values)

    def _play(self, batch: Batch) -> tuple[Choices, "_core._Located | None"]:
        schema, located = self._schema, None
        probabilities, rounds = self._policy._probabilities(
            batch.matrix(schema.context), schema.actions, schema.value_in(batch)
        )
        if isinstance(schema.actions, Interval):
            located = _core.locate_actions(
                rounds, np.ascontiguousarray(batch.columns[self._action])
            )
            actions = located.middles[:, :, None]
        else:
            actions = np.broadcast_to(schema.actions, (len(batch), *schema.actions.shape))
        values = self._margins(batch, actions[:, :, 0]) * (
            1 if schema.value is None else schema.value
        )
        return Choices(probabilities, actions, values), located

    def _margins(self, batch: Batch, prices: Floats) -> Floats:
        if self._schema.unit_cost is None:
            return np.ones(prices.shape)
        return prices - _prices.costs_in(batch, self._schema.unit_cost)[:, None]
