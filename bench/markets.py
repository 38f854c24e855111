"""A continuous price, from a log and from nothing, beside Vowpal Wabbit's CATS."""

import itertools
import os
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import ivbandit as ivb
import peers
from ivbandit.envs import Market
from measure import table

SEED, RUNS, LOG_ROWS = 2026, 20, 2256
# The settings of each world, its horizon, and the rows of its log.
WORLDS = {
    "Constant elasticity": ({}, 2400, LOG_ROWS),
    "Exponential": ({"demand": "exponential"}, 2400, LOG_ROWS),
    "Kinked": ({"demand": "kinked"}, 2400, LOG_ROWS),
    "Two peaks": ({"demand": "two_peaks"}, 2400, LOG_ROWS),
    "Counts": ({"demand": "counts"}, 2400, LOG_ROWS),
    "Buy or not": ({"demand": "purchases"}, 5000, 20_000),
    "24 products": ({"products": 24}, 4800, LOG_ROWS),
    "Seasons": ({"seasons": True}, 2400, LOG_ROWS),
}
WRONG_LOGS = {
    "An invalid instrument": {"flaw": "invalid_instrument", "log_rows": LOG_ROWS},
    "A changed market": {"flaw": "changed_market", "log_rows": LOG_ROWS},
    "Prices far from the best": {"flaw": "far_prices", "log_rows": LOG_ROWS},
    "40 rows": {"log_rows": 40},
}
CATS_SETTINGS = [
    f"--cats {leaves} --bandwidth {width} --epsilon {epsilon} -l {rate}"
    for (leaves, width), epsilon, rate in itertools.product(
        [(8, 1), (32, 1), (32, 0.4)], [0.05, 0.2], [0.05, 0.5]
    )
]


def played(world: Market, policy: object, horizon: int, run: int) -> tuple[float, bool]:
    """The percentage of the best profit, and whether the policy said that its log was wrong."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = ivb.simulate(world, policy, horizon, 1, SEED, 1, first_run=run)
    earned, regret = result.final_earned[0], result.final_regret[0]
    return 100 * earned / (earned + regret), any("contradict" in str(w.message) for w in caught)


def default_policy(seed: int) -> ivb.IVBandit:
    """A policy that a function makes gives its warnings."""
    return ivb.IVBandit(seed=seed)


def report() -> str:
    with ProcessPoolExecutor(os.cpu_count()) as pool:

        def runs(world: Market, policy: object, horizon: int, count: int = RUNS) -> np.ndarray:
            return np.array(list(pool.map(partial(played, world, policy, horizon), range(count))))

        def cells(found: np.ndarray) -> list[str]:
            shares, warned = found.T
            return [f"{shares.mean():.1f} ({shares.min():.1f})", f"{warned.sum():.0f} of {RUNS}"]

        sound = []
        for name, (settings, horizon, rows) in WORLDS.items():
            cold = Market(**settings)
            rivals = (partial(peers.CATS, flags=flags) for flags in CATS_SETTINGS)
            cats = max(runs(cold, rival, horizon, 2)[:, 0].mean() for rival in rivals)
            warm = cells(runs(Market(**settings, log_rows=rows), default_policy, horizon))
            unaided = cells(runs(cold, ivb.IVBandit(), horizon))[0]
            sound.append([name, f"{horizon:,}", f"{rows:,}", *warm, unaided, f"{cats:.1f}"])
        wrong = [
            [name, *cells(runs(Market(**settings), default_policy, 2400))]
            for name, settings in WRONG_LOGS.items()
        ]
    columns = ["Demand", "Rounds", "Log's rows", "From the log", "Warned", "From nothing", "CATS"]
    return f"{table(columns, sound)}\n\n{table(['A wrong log', 'From the log', 'Warned'], wrong)}"
