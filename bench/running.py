"""What survives kills, and how often `evaluate` covers on the log of a running policy."""

import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

import ivbandit as ivb
from deployment.crashes import survive
from ivbandit import logs
from measure import table

RUNS = 400
ROLES = {"action": "action", "reward": "reward", "propensity": "propensity"}


def covers(found: logs.Estimate, truth: float) -> bool:
    return found.low <= truth <= found.high


def daily_looks(seed: int, rate: float) -> list[bool]:
    rng, chances = np.random.default_rng([1, seed]), np.array([0.7, 0.3])
    arm = 1 * (rng.random(6000) < chances[1])
    clicks = rng.random(6000) < rate * (0.8 + 0.4 * arm)
    log = {"action": arm, "reward": clicks, "propensity": chances[arm]}
    days = [{name: log[name][:n] for name in log} for n in range(200, 6001, 200)]
    return [
        all(
            covers(logs.evaluate(day, **ROLES, anytime=anytime).doubly_robust, rate) for day in days
        )
        for anytime in (True, False)
    ]


def own_log(seed: int, floor: float) -> list[bool]:
    """The value of the worst arm, which the policy soon all but gives up."""
    rng, policy = np.random.default_rng([2, seed]), ivb.IVBandit(min_probability=floor)
    with tempfile.TemporaryDirectory() as folder:
        policy.log_decisions(path := Path(folder, "log.csv"))
        for _ in range(100):
            made = policy.choose_batch(None, 3, size=20)
            policy.observe_batch(made.ids, 0.2 * made.arms + rng.normal(size=20))
        log = pd.read_csv(path).assign(worst=0)
    plain = log.drop(columns="offered")
    return [
        covers(logs.evaluate(each, **ROLES, policy_column="worst").doubly_robust, 0)
        for each in (log, plain)
    ]


def report() -> str:
    with tempfile.TemporaryDirectory() as folder:
        found = survive(Path(folder), 1000)
    names = ("chosen", "rewarded", "lost", "doubled", "not learnt once")
    kills = table(
        ["Kills", *map(str.capitalize, names)], [["1,000", *(f"{found[name]:,}" for name in names)]]
    )
    trials = {
        "All of 30 daily looks, 25% clicks: `anytime=True`": (daily_looks, 0.25),
        "All of 30 daily looks, 1% clicks: `anytime=True`": (daily_looks, 0.01),
        "The worst arm in `IVBandit`'s own log: adaptive weights": (own_log, 0),
        "The same with `min_probability=0.02`": (own_log, 0.02),
    }
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        rows = [
            [
                name,
                *(
                    f"{share:.1%}"
                    for share in np.mean(
                        list(pool.map(trial, range(RUNS), [setting] * RUNS)), axis=0
                    )
                ),
            ]
            for name, (trial, setting) in trials.items()
        ]
    return f"{kills}\n\n{table(['95% intervals', 'Cover with it', 'Without'], rows)}"
