"""One run, a round at a time, for a world or a policy that is written in Python."""

import math
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from ivbandit import _core, _inputs, envs
from ivbandit._inputs import Ints
from ivbandit.policies import Interval, Margin


def play(
    rounds: Iterable[envs.Round],
    player: Any,
    checkpoints: list[int],
    delay: int,
    report: Callable[[int], None],
    arms: Ints | None,
) -> "_core._Curves":
    """It writes the arm of each round into `arms`, if that is given."""
    tally = _core.Tally(checkpoints)
    on_the_way: deque[Callable[[], object]] = deque()
    for played, scene in enumerate(rounds):
        arm, reward = _play_round(scene, player, tally)
        if arms is not None:
            arms[played] = arm
        on_the_way.append(reward)
        if len(on_the_way) > delay:
            on_the_way.popleft()()
        report(1)
    return tally.curves()


def _play_round(
    scene: envs.Round, player: Any, tally: _core.Tally
) -> tuple[int, Callable[[], object]]:
    """Returns the arm chosen, and the call that gives the player its reward."""
    shown = {"instrument": scene.instrument, "value": scene.value, "available": scene.available}
    options = {name: item for name, item in shown.items() if item is not None}
    decision = player.choose(scene.context, scene.actions, **options)
    means, rewards = _inputs.vector(scene.means, "means"), _inputs.vector(scene.rewards, "rewards")
    actions: Any = scene.actions
    chosen = "action" if isinstance(actions, Interval) else "arm"
    if not (hasattr(decision, "id") and hasattr(decision, chosen)):
        raise TypeError(f"choose must return something with an id and an {chosen}: {decision!r}")
    if isinstance(actions, Interval):
        low, high = actions._table()[0]
        actions = np.linspace(low, high, len(means))
        arm = _core.nearest_arm(low, high, len(means), decision.action)
    else:
        arm = _inputs.integer(decision.arm, "the arm chosen")
    arms = actions if isinstance(actions, int | np.integer) else len(actions)
    if not len(means) == len(rewards) == arms or not np.isfinite(means).all():
        raise ValueError(f"a round with {arms} arms needs as many finite means and rewards")
    playable = (
        np.ones(len(means), bool) if scene.available is None else np.asarray(scene.available, bool)
    )
    if not (0 <= arm < len(means) and playable[arm]):
        raise ValueError(f"the policy chose arm {arm}, which is not one of those available")

    estimate = math.nan
    if tally.wants_error() and hasattr(player, "predict"):
        estimate = player.predict(scene.context, actions)[arm]
    value = scene.value
    if isinstance(value, Margin):
        value = _inputs.vector(actions, "actions") - value._table()[0]
    values = None if value is None else _inputs.vector(value, "value")[playable]
    tally.add(means[playable], values, int(playable[:arm].sum()), estimate, rewards[arm])
    taken = {} if scene.taken is None else {"taken": int(np.asarray(scene.taken)[arm])}
    return arm, partial(player.observe, decision.id, float(rewards[arm]), **taken)
