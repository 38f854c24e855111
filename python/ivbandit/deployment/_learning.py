"""Turns a journal's settled decisions into the next policy."""

import time
from collections import Counter

from ivbandit import _warnings
from ivbandit._saving import from_bytes
from ivbandit.deployment import _events
from ivbandit.deployment._journal import Journal, Published
from ivbandit.policies import Policy
from ivbandit.policies._event import Event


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


def _teach(policy: Policy, event: Event) -> str:
    """One event that the policy cannot take must not stop all later learning."""
    assert event.reward is not None  # Without a default, learning goes by the rewards.
    try:
        round = policy._one(**event.arguments())
        policy._core.learn(round, event.draw, event.reward, event.taken)
    except (ValueError, TypeError):
        return "refused"
    round.named.keep_in(policy._core)
    return "learnt"
