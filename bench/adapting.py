"""The default policies in plain and changing worlds, beside the textbook policy for each."""

import itertools
import os
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import ivbandit as ivb
from adapting_worlds import (
    BATCH,
    CHANGING,
    HALF_LIVES,
    PLAIN,
    Run,
    logistic_thompson,
    steady,
    textbook,
)
from measure import mean_and_worst, table

SEED, RUNS, SLOW_RUNS, STEADY_RUNS = 2028, 16, 6, 100
STEADY = {
    "Rare clicks": ("clicks", 0),
    "Student's noise, 2.5 degrees of freedom": ("heavy", 0),
    "Log-normal noise": ("skewed", 0),
    "Lines, noise that grows with the mean": ("unequal", 3),
}
POLICIES: dict[str, Callable[[Run, int], ivb.Policy]] = {
    "IVBandit": lambda _, seed: ivb.IVBandit(seed=seed),
    "GKBUCB": lambda run, seed: ivb.GKBUCB(
        family="bernoulli" if run.clicks else "gaussian", seed=seed
    ),
}


def play(policy: ivb.Policy, run: Run, batch: int = BATCH) -> np.ndarray:
    rounds, K = run.means.shape
    arms = np.empty(rounds, int)
    for t in range(0, rounds, batch):
        rows = np.arange(t, t + batch)
        X, Z = (None if part is None else part[rows] for part in (run.contexts, run.instruments))
        made = policy.choose_batch(
            X, K if run.actions is None else run.actions[rows], Z, size=batch
        )
        arms[rows] = made.arms
        policy.observe_batch(made.ids, run.rewards[rows, made.arms])
    return arms


def regret(run: Run, arms: np.ndarray) -> float:
    return float((run.means.max(axis=1) - run.means[np.arange(len(arms)), arms]).sum())


def drawn(name: str, seed: int, count: int = RUNS) -> list[Run]:
    return [(PLAIN | CHANGING)[name](np.random.default_rng([seed, k])) for k in range(count)]


def of_textbook(name: str, runs: list[Run]) -> np.ndarray:
    """In a changing world it gets its best width and half-life, in hindsight."""
    rng = np.random.default_rng(SEED)
    if runs[0].clicks and runs[0].contexts is not None:
        return np.array([regret(run, logistic_thompson(run, rng)) for run in runs])
    usual = 1 if runs[0].features.shape[-1] == 1 else 1.5
    settings = [(usual, np.inf)]
    if name in CHANGING:
        settings = list(itertools.product((usual / 2, usual), HALF_LIVES))
    found = [[regret(run, textbook(run, rng, *each)) for run in runs] for each in settings]
    return np.array(min(found, key=np.mean))


def row(name: str, seed: int) -> list[str]:
    runs = drawn(name, seed, SLOW_RUNS if "confounded" in name else RUNS)
    theirs = of_textbook(name, runs)
    cells = [name, mean_and_worst(theirs)]
    for make in POLICIES.values():
        ours = np.array([regret(run, play(make(run, k), run)) for k, run in enumerate(runs)])
        cells.append(f"{mean_and_worst(ours)}, **{ours.mean() / theirs.mean():.2f}**")
    return cells


def raises_alarm(world: tuple[str, int], k: int) -> bool:
    """Rewards come up to 500 rounds late."""
    policy = ivb.IVBandit(seed=k)
    with warnings.catch_warnings(action="ignore", category=ivb.AssumptionWarning):  # Wild rewards.
        play(policy, steady(np.random.default_rng([SEED, k]), *world), 500)
    return bool(policy.changes)


def report() -> str:
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        rows = pool.map(partial(row, seed=SEED), PLAIN | CHANGING)
        alarms = [
            sum(pool.map(partial(raises_alarm, world), range(STEADY_RUNS)))
            for world in STEADY.values()
        ]
        counts = [[name, f"{n} of {STEADY_RUNS}"] for name, n in zip(STEADY, alarms, strict=True)]
        regrets = table(["World", "Textbook", *POLICIES], rows)
    return f"{regrets}\n\n{table(['A world that never changes', 'Runs with a change'], counts)}"
