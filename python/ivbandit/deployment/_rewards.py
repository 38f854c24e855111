"""Checks a reward against its decision, and writes it to the journal."""

import math
from typing import Any

from ivbandit import _inputs
from ivbandit._names import unknown
from ivbandit.deployment import _rows
from ivbandit.deployment._worker import Worker
from ivbandit.policies import Policy
from ivbandit.policies._event import Event


def credit(worker: Worker, key: str, reward: Any, taken: Any, delivery: str | None) -> str | None:
    """Returns why it does not count, if it does not. `delivery` tells it from others in a sum."""
    journal = worker.journal
    if _inputs.is_list(reward):
        rewards = _inputs.vector(reward, "reward").tolist()
    else:
        rewards = [_inputs.number(reward, "reward")]
    if not (event := worker.find(key)):
        return "unknown"
    if event.damaged:
        return "damaged"
    k, arm = event.request.get("k"), _arm_taken(event, taken)
    if len(rewards) != (k or 1):
        raise ValueError(f"decision {key!r} takes {k or 1} rewards, got {len(rewards)}")
    if k and not all(map(math.isfinite, rewards)):
        raise ValueError(f"the rewards of a slate must be finite, got {rewards}")
    own, totals = b"", rewards
    if journal.adds_rewards:
        own = _rows.digest(repr(delivery or ([each + 0.0 for each in rewards], arm)))
        if event.reward is not None:
            if journal.has_reward(event.number, own):
                return "repeated"
            totals = [a + b for a, b in zip(event.rewards or [event.reward], rewards, strict=True)]
    if not worker.current.policy._core.has_started():
        worker.current = worker.loaded()
    try:
        _check(worker.current.policy, event, totals, arm)
    except ValueError:  # A worker that only takes rewards has not seen a rebuild.
        _check(worker.refreshed().policy, event, totals, arm)
    if journal.add_reward(event.number, own, sum(rewards), arm, rewards if k else None):
        return None
    return "repeated" if journal.has_reward(event.number, own) else "late"


def _check(policy: Policy, event: Event, rewards: list[float], taken: int | None) -> None:
    arms = 0 if event.is_drawn else len(event.places()[0].chances)
    for reward in rewards:
        policy._core.check_outcome(arms, event.arm, reward, taken)


def _arm_taken(event: Event, taken: Any) -> int | None:
    if taken is None:
        return None
    if "k" in event.request:
        raise ValueError("a slate takes no `taken`")
    if not isinstance(taken, str):
        return _inputs.integer(taken, "taken")
    if taken not in (names := event.names()):
        raise ValueError(unknown("action", taken, names))
    return names.index(taken)
