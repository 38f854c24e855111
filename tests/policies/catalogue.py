"""One of every policy, and a small world to play them in."""

from functools import partial

import numpy as np

import ivbandit as ivb
from ivbandit.kernels import RBF, Polynomial

POLICIES = {
    "Uniform": ivb.Uniform,
    "UCB1": ivb.UCB1,
    "BetaThompson": ivb.BetaThompson,
    "EpsilonGreedy": ivb.EpsilonGreedy,
    "OFULIV": ivb.OFULIV,
    "DIVELS": partial(ivb.DIVELS, Polynomial(2), Polynomial(2)),
    "DIVELS-RBF": partial(ivb.DIVELS, RBF(), RBF()),
    "IVBandit": ivb.IVBandit,
    "IVBandit-cubic": partial(ivb.IVBandit, Polynomial(3)),
    "IVBandit-forgetting": partial(ivb.IVBandit, RBF(2), RBF(), half_life=30),
    "KernelIGW": partial(ivb.KernelIGW, Polynomial(2)),
    "KernelUCB": partial(ivb.KernelUCB, Polynomial(2)),
    "KernelTS": ivb.KernelTS,
    "GKBUCB": ivb.GKBUCB,
    "GKBUCB-forgetting": partial(ivb.GKBUCB, RBF(2), half_life=30),
    "GKBUCB-certified": partial(ivb.GKBUCB, Polynomial(2), certified=True, norm_bound=2),
    "GKBUCB-likelihood": partial(ivb.GKBUCB, Polynomial(2), certified="likelihood", norm_bound=30),
}

WITHOUT_POSTERIOR = ["Uniform", "UCB1", "BetaThompson", "EpsilonGreedy", "OFULIV", "DIVELS"]

ACTIONS = np.array([[1.0, 0.0], [0.0, 1.0], [-1.0, 0.5]])


def play(policy, rounds, seed=0):
    """Plays for clicks under a confounded context. Returns each round's arm and probabilities."""
    rng = np.random.default_rng(seed)
    seen = []
    for _ in range(rounds):
        z, e = rng.normal(size=2), rng.normal()
        decision = policy.choose(z + e, ACTIONS, instrument=z)
        policy.observe(decision.id, (z + e) @ ACTIONS[decision.arm] + e > 0)
        seen.append([decision.arm, *decision.probabilities])
    return np.array(seen)


def play_sample(policy, sample, rewards=None):
    """Plays a sample in batches that grow by a tenth. Returns the arms chosen."""
    rewards, arms = sample.rewards if rewards is None else rewards, []
    while len(arms) < len(rewards):
        rows = np.arange(len(arms), min(len(arms) + len(arms) // 10 + 1, len(rewards)))
        contexts, instruments = (
            p if p is None else p[rows] for p in (sample.contexts, sample.instruments)
        )
        actions = sample.actions[rows] if sample.actions.ndim == 3 else sample.actions
        chosen = policy.choose_batch(
            contexts, actions, instruments, value=sample.value, size=len(rows)
        )
        taken = None if sample.taken is None else sample.taken[rows, chosen.arms]
        policy.observe_batch(chosen.ids, rewards[rows, chosen.arms], taken=taken)
        arms.extend(chosen.arms)
    return np.array(arms)
