"""`IVBandit()` and `GKBUCB()` from Python, one round at a time, beside Vowpal Wabbit."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import ivbandit as ivb
import loops
import public_tables
from measure import table
from tables import ROUNDS, SEED, TUNED_ON

TURNS = 3
VW_FLAGS = "-q ca --gamma_scale 1000"  # It makes fewer mistakes than the scale 10 on most tables.


class Task(NamedTuple):
    contexts: np.ndarray
    actions: int | np.ndarray
    rewards: np.ndarray  # (rounds, arms), like the means.
    means: np.ndarray


def labelled(name: str, seed: int, rounds: int = ROUNDS) -> Task:
    X, classes = public_tables.load(name)
    rows = np.random.default_rng(seed).permutation(len(X))[:rounds]
    rewards = np.eye(classes.max() + 1)[classes[rows]]
    return Task(X[rows], rewards.shape[1], rewards, rewards)


def catalogue(arms: int, described: bool, seed: int, rounds: int = 2000, columns: int = 8) -> Task:
    """Clicks on items that have four features each, whether or not the policy is shown those."""
    rng = np.random.default_rng(seed)
    items, contexts = rng.normal(size=(arms, 4)), rng.normal(size=(rounds, columns))
    tastes = contexts @ rng.normal(size=(columns, 4)) / np.sqrt(columns) + rng.normal(size=4)
    means = 1 / (1 + np.exp(2 - tastes @ items.T / 3))
    return Task(
        contexts, items if described else arms, 1.0 * (rng.random(means.shape) < means), means
    )


def with_policy(make: Callable[..., Any], task: Task, seed: int) -> loops.Loop:
    policy, rounds = make(seed=seed), list(zip(task.contexts, task.rewards.tolist(), strict=True))

    def loop() -> list[int]:
        arms = []
        for context, rewards in rounds:
            decision = policy.choose(context, task.actions)
            policy.observe(decision.id, rewards[decision.arm])
            arms.append(decision.arm)
        return arms

    return loop


def with_vowpal_wabbit(task: Task, seed: int) -> loops.Loop:
    """It gets standardised columns. Those that are 0 or 1 stay so, which keeps its lines short."""
    X = task.contexts
    flags = np.isin(X, (0, 1)).all(axis=0) | (X.std(axis=0) == 0)
    X = np.where(flags, X, (X - X.mean(axis=0)) / np.where(flags, 1, X.std(axis=0)))
    actions = np.eye(task.actions) if isinstance(task.actions, int) else task.actions
    return loops.with_vowpal_wabbit(task._replace(contexts=X, actions=actions), seed, VW_FLAGS)


PLAYERS = {
    "Vowpal Wabbit": with_vowpal_wabbit,
    "IVBandit": partial(with_policy, ivb.IVBandit),
    "GKBUCB": partial(with_policy, ivb.GKBUCB),
}


def played(make: Callable[[int], Task]) -> np.ndarray:
    """(2, players): the median rounds a second, and the mean regret of a hundred rounds."""
    rates, regrets = np.empty((2, TURNS, len(PLAYERS)))
    for turn in range(TURNS):
        task = make(SEED + turn)
        for index, player in enumerate(PLAYERS.values()):
            loop, start = player(task, turn), time.perf_counter()
            arms = loop()
            rates[turn, index] = len(arms) / (time.perf_counter() - start)
            regrets[turn, index] = 100 * loops.regret(task, arms) / len(arms)
    return np.array([np.median(rates, axis=0), regrets.mean(axis=0)])


def compared(title: str, tasks: Mapping[str, Callable[[int], Task]]) -> str:
    found = {name: played(make) for name, make in tasks.items()}
    found["**Geometric mean**"] = np.exp(np.log(list(found.values())).mean(axis=0))
    rows = [
        [
            name,
            *(
                f"{float(f'{rate:.3g}'):,.0f} ({lost:.1f})"
                for rate, lost in zip(rates, regrets, strict=True)
            ),
            ", ".join(f"{rate / rates[0]:.1f}" for rate in rates[1:]),
        ]
        for name, (rates, regrets) in found.items()
    ]
    return table([title, *PLAYERS, "Our speed over theirs"], rows)


def report() -> str:
    tables = {name: partial(labelled, name) for name in TUNED_ON}
    catalogues = {
        f"{arms:,} {'with features' if described else 'numbered'}": partial(
            catalogue, arms, described
        )
        for described in (False, True)
        for arms in (200, 2000)
    }
    return f"{compared('Table', tables)}\n\n{compared('Arms', catalogues)}"
