"""Turns a journal's settled decisions into the next policy."""

import time
from collections import Counter

import numpy as np

from ivbandit import _warnings
from ivbandit._inputs import Floats
from ivbandit._saving import from_bytes
from ivbandit.deployment import _events
from ivbandit.deployment._journal import Journal, Published
from ivbandit.policies import Policy
from ivbandit.policies._event import Event
from ivbandit.policies._records import Stock


def policy_in(published: Published) -> Policy:
    policy: Policy = from_bytes(published.policy)
    return policy


def learn(journal: Journal) -> int:
    journal.close_through(closed := journal.closed_at(time.time()))
    base, by_reward = journal.published(), journal.default_reward is None
    through = journal.last_reward() if by_reward else closed
    if through <= base.learnt_through:
        return 0
    policy, counts = policy_in(base), Counter[str]()
    events = journal.events(base.learnt_through, through, by_reward=by_reward)
    for event in _events.sound(journal, policy._labels, events, closed):
        counts[_teach(policy, event)] += 1
    new = Published(base.version + 1, policy._to_bytes(), through)
    policy_in(new)  # One that workers could not load would stop them all.
    won = journal.publish(new, counts)
    for message in policy._unsaid_warnings:
        _warnings.warn(message)
    return counts["learnt"] * won


def _with_sum_of_one(event: Event) -> Floats:
    """What a short draw leaves out is shared among the arms that have the least."""
    if "short" in event.request:
        chances, available = event.chances, event.request.get("available", True)
        others = np.logical_and(available, np.arange(len(chances)) != event.arm)
        least = others & (chances == chances.min(where=others, initial=1))
        chances[least] += max(1 - chances.sum(), 0) / max(least.sum(), 1)
    return event.draw


def _teach(policy: Policy, event: Event) -> str:
    """One event that the policy cannot take must not stop all later learning."""
    try:
        round = policy._one(**event.arguments())
        for each in event.places():
            assert each.reward is not None  # Without a default, learning goes by the rewards.
            policy._core.learn(round, _with_sum_of_one(each), each.reward, each.taken)
    except (ValueError, TypeError):
        if isinstance(items := event.request.get("items"), Stock):
            items.encoded = None  # Its vocabulary is not kept.
        return "refused"
    round.named.keep_in(policy._core)
    return "learnt"
