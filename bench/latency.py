"""The time of each single call from Python, over 16,384 rounds in the paper's world."""

import time
from functools import partial

import numpy as np

import ivbandit as ivb
from ivbandit import envs, kernels
from measure import table

CUBIC = kernels.Polynomial(3)
POLICIES = {
    "DIVELS, cubic": partial(ivb.DIVELS, CUBIC, CUBIC),
    "IVBandit, cubic": partial(ivb.IVBandit, CUBIC),
    "IVBandit, default kernel": ivb.IVBandit,
    "KernelUCB, cubic": partial(ivb.KernelUCB, CUBIC),
}


def microseconds(policy: ivb.Policy, sample: envs.Scenes) -> np.ndarray:
    """(rounds, 2): choose, then observe."""
    clock, stamps = time.perf_counter, []
    for context, z, rewards in zip(
        sample.contexts, sample.instruments, sample.rewards.tolist(), strict=True
    ):
        start = clock()
        decision = policy.choose(context, sample.actions, z)
        middle = clock()
        policy.observe(decision.id, rewards[decision.arm])
        stamps += start, middle, clock()
    return 1e6 * np.diff(np.reshape(stamps, (-1, 3)))


def report() -> str:
    sample, rows = envs.Cubic().sample(16_384, seed=2026), []
    for name, make in POLICIES.items():
        # The same run three times over: a call's median leaves out what the machine did meanwhile.
        times = np.median([microseconds(make(), sample) for _ in range(3)], axis=0)
        medians = (f"{value:.1f}" for value in np.median(times, axis=0))
        rows.append([name, *medians, *(f"{value:,.0f}" for value in times.max(axis=0))])
    header = ["Median `choose`", "Median `observe`", "Slowest `choose`", "Slowest `observe`"]
    return table(["Microseconds", *header], rows)
