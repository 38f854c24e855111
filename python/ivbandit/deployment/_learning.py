"""Turns a journal's settled decisions into the next policy."""

import time
from collections import Counter

from ivbandit import _warnings
from ivbandit._saving import from_bytes
from ivbandit.deployment._entries import Past
from ivbandit.deployment._journal import Journal, Published
from ivbandit.policies import Policy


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
    for entry in journal.entries(base.learnt_through, through, by_reward=by_reward):
        if past := Past.of(journal, entry, policy._labels):
            reward = journal.default_reward if entry.reward is None else entry.reward
            assert reward is not None  # Without a default, it goes by the rewards.
            counts[_teach(policy, past, reward)] += 1
    new = Published(base.version + 1, policy._to_bytes(), through)
    policy_in(new)  # One that workers could not load would stop them all.
    won = journal.publish(new, counts)
    for message in policy._unsaid_warnings:
        _warnings.warn(message)
    return counts["learnt"] * won


def _teach(policy: Policy, past: Past, reward: float) -> str:
    """One entry that the policy cannot take must not stop all later learning."""
    try:
        _, round = policy._one(**past.arguments())
        policy._core.learn(round, past.draw, reward, past.entry.taken)
    except (ValueError, TypeError):
        return "refused"
    if round.named.vocabulary is not None:
        policy._core.keep(round.named.vocabulary)
    return "learnt"
