"""How often `status` and `evaluate` cover on a running policy's log."""

import collections
import functools
import itertools
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np

import ivbandit as ivb
from ivbandit import logs
from measure import table

RUNS, OWN_LOGS = 400, 200
ROUNDS, DELAY = 1500, 100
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


def own_log(seed: int, clicks: bool, items: int, floor: float) -> list[float]:
    """Whether the lift of `status` and the value of uniform play are covered, and their widths."""
    rng, names = np.random.default_rng([2, seed]), [f"item{k}" for k in range(items)]
    means = rng.beta(1, 4, size=(2, items)) * (1 if clicks else 10)
    settling = {"reward_window": DELAY, "default_reward": 0} if clicks else {}
    policy, now = ivb.IVBandit(min_probability=floor / items), 0.0
    on_the_way: dict[int, list[tuple[int, float]]] = collections.defaultdict(list)
    earned, uniform = np.empty((2, ROUNDS))

    def clock() -> float:
        return now

    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch("time.time", clock),
        ivb.Deployment.create(
            Path(folder, "live.db"), policy, **settling, seed=seed, sync=False
        ) as live,
    ):
        for t in range(ROUNDS):
            now, country = float(t), rng.integers(2)
            arm = live.choose({"country": "AB"[country]}, names, id=t).arm
            earned[t], uniform[t] = means[country, arm], means[country].mean()
            reward = float(rng.random() < earned[t]) if clicks else rng.gamma(2, earned[t] / 2)
            if reward:  # Larger amounts take longer to be reported.
                on_the_way[t + int(DELAY * rng.random() * reward / (1 + reward))].append(
                    (t, reward)
                )
            for id, reward in on_the_way.pop(t, ()):
                live.observe(id, reward)
            if t % 100 == 99:
                live.learn()
        lift, log = live.status().lift, live.log()
    value, used = logs.evaluate(log, **ROLES).doubly_robust, log["settled"].to_numpy()
    held = covers(lift, (earned - uniform)[used].mean()), covers(value, uniform[used].mean())
    return [*held, lift.high - lift.low, value.high - value.low]


def own_logs(pool: ProcessPoolExecutor, runs: int = OWN_LOGS) -> str:
    rows = []
    for floor, clicks, items in itertools.product((0, 0.5), (True, False), (2, 20, 200)):
        if floor and items > 20:
            continue
        trial = functools.partial(own_log, clicks=clicks, items=items, floor=floor)
        found = np.array(list(pool.map(trial, range(runs))))
        covered, widths = found[:, :2].mean(axis=0), np.median(found[:, 2:], axis=0)
        cells = [f"{share:.1%} ({width:.2f})" for share, width in zip(covered, widths, strict=True)]
        rows.append(["Clicks" if clicks else "Amounts", items, f"{floor / items:g}", *cells])
    return table(["Rewards", "Items", "`min_probability`", "`status`", "`evaluate`"], rows)


def report() -> str:
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        rows = []
        for rate in (0.25, 0.01):
            shares = np.mean(list(pool.map(daily_looks, range(RUNS), [rate] * RUNS)), axis=0)
            rows.append([f"{rate:.0%}", *(f"{share:.1%}" for share in shares)])
        looks = table(["Click rate", "With `anytime=True`", "Without"], rows)
        return f"{looks}\n\n{own_logs(pool)}"
