"""The time of each single call from Python, on real tables and in the paper's world."""

import time
from functools import partial
from typing import Any

import numpy as np

import defaults
import ivbandit as ivb
from ivbandit import envs, kernels
from measure import table

CUBIC = kernels.Polynomial(3)
POLICIES = {
    "`IVBandit()`, the paper's world": ivb.IVBandit,
    "DIVELS, cubic": partial(ivb.DIVELS, CUBIC, CUBIC),
    "IVBandit, cubic": partial(ivb.IVBandit, CUBIC),
    "KernelUCB, cubic": partial(ivb.KernelUCB, CUBIC),
}


TABLES = ("magic", "adult", "letter")


def microseconds(policy: ivb.Policy, task: Any) -> np.ndarray:
    """(rounds, 2): choose, then observe."""
    clock, stamps = time.perf_counter, []
    instruments = getattr(task, "instruments", [None] * len(task.contexts))
    for context, z, rewards in zip(task.contexts, instruments, task.rewards.tolist(), strict=True):
        start = clock()
        decision = policy.choose(context, task.actions, z)
        middle = clock()
        policy.observe(decision.id, rewards[decision.arm])
        stamps += start, middle, clock()
    return 1e6 * np.diff(np.reshape(stamps, (-1, 3)))


def report() -> str:
    sample, rows = envs.Cubic().sample(16_384, seed=2026), []
    cases = {
        f"`IVBandit()`, {name}": (ivb.IVBandit, defaults.labelled(name, 2026, 20_000))
        for name in TABLES
    }
    cases |= {name: (make, sample) for name, make in POLICIES.items()}
    for name, (make, task) in cases.items():
        # The same run three times over: a call's median leaves out what the machine did meanwhile.
        times = np.median([microseconds(make(), task) for _ in range(3)], axis=0)
        medians = (f"{value:.1f}" for value in np.median(times, axis=0))
        rows.append([name, *medians, *(f"{value:,.0f}" for value in times.max(axis=0))])
    header = ["Median `choose`", "Median `observe`", "Slowest `choose`", "Slowest `observe`"]
    return table(["Microseconds", *header], rows)
