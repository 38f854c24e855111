"""Bandits played one round at a time from Python, in the paper's world.

Each player puts the rounds into its own input format first, which is not timed. It returns the
loop, which gives the arms that it played.
"""

from collections.abc import Callable
from typing import Any

import gittins
import numpy as np
import vowpalwabbit

from ivbandit.envs import Scenes
from numpy_peers import cubic_features
from peers import drawn, vw_features

Loop = Callable[[], list[int]]


def with_policy(policy: Any, sample: Scenes) -> Loop:
    rounds = list(zip(sample.contexts, sample.instruments, sample.rewards.tolist(), strict=True))
    actions = sample.actions

    def loop() -> list[int]:
        arms = []
        for context, instrument, rewards in rounds:
            decision = policy.choose(context, actions, instrument=instrument)
            policy.observe(decision.id, rewards[decision.arm])
            arms.append(decision.arm)
        return arms

    return loop


def with_gittins(sample: Scenes, seed: int, **settings: float) -> Loop:
    state, salt = gittins.create(horizon=1e9, **settings), str(seed)
    candidates = [(str(k), {"a0": a, "a1": b}) for k, (a, b) in enumerate(sample.actions.tolist())]
    contexts = [{"c0": c, "c1": d} for c, d in sample.contexts.tolist()]
    rounds = list(zip(contexts, sample.rewards.tolist(), strict=True))

    def loop() -> list[int]:
        arms = []
        for now, (context, rewards) in enumerate(rounds):
            record = gittins.decide(state, context, candidates, now, salt)
            arms.append(arm := record.chosen)
            gittins.learn(state, record.decision_id, rewards[arm], now)
        return arms

    return loop


def with_vowpal_wabbit(sample: Scenes, seed: int, flags: str) -> Loop:
    """Each round is parsed once, for both its prediction and its update."""
    model = vowpalwabbit.Workspace(f"--cb_explore_adf --squarecb --quiet {flags}")
    actions = [f"|a {vw_features('a', action)}" for action in sample.actions]
    texts = [[f"shared |c {vw_features('c', context)}", *actions] for context in sample.contexts]
    draws = np.random.default_rng(seed).random(len(texts)).tolist()
    rounds = list(zip(texts, draws, sample.rewards.tolist(), strict=True))

    def loop() -> list[int]:
        arms = []
        for lines, uniform, rewards in rounds:
            examples = model.parse(lines)
            probabilities = model.predict(examples)
            arm = drawn(probabilities, uniform)
            examples[arm + 1].set_label_string(f"0:{-rewards[arm]}:{probabilities[arm]}")
            model.learn(examples)
            model.finish_example(examples)
            arms.append(arm)
        return arms

    return loop


def linucb_in_numpy(sample: Scenes) -> Loop:
    """Width 3 and ridge 1 on the cubic features, which it is given ready-made."""
    n, arms = sample.means.shape
    inputs = np.hstack([np.repeat(sample.contexts, arms, axis=0), np.tile(sample.actions, (n, 1))])
    features = np.ascontiguousarray(cubic_features(inputs).T).reshape(n, arms, -1)

    def loop() -> list[int]:
        played, inverse, sums = [], np.eye(35), np.zeros(35)
        for Phi, rewards in zip(features, sample.rewards, strict=True):
            U = Phi @ inverse
            variances = (U * Phi).sum(axis=1)
            played.append(arm := (U @ sums + 3 * np.sqrt(variances)).argmax())
            inverse -= np.outer(U[arm] / (1 + variances[arm]), U[arm])
            sums += rewards[arm] * Phi[arm]
        return played

    return loop


def regret(sample: Scenes, arms: list[int]) -> float:
    return float((sample.means.max(axis=1) - sample.means[np.arange(len(arms)), arms]).sum())
