"""`simulate` beside the same world and policy in Numba and in JAX, on one thread."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numba
import numpy as np

import ivbandit as ivb
import jax_peers
import numba_peers
from ivbandit import envs, kernels
from measure import seconds, table

HORIZON = 1024
CUBIC = kernels.Polynomial(3)
BY_ARM = kernels.Polynomial(1).on([0]) * kernels.Linear(offset=0).on([1, 2, 3])
ARMS = envs.Arms(numba_peers.MEANS)


def ridge_work(arms: int, features: int) -> float:
    """A triangular product for each arm, and two for the update."""
    return (arms + 2) * features * (features + 1) / 2 + arms * features


def divels_work(primal: int = 35, dual: int = 20, refits: int = 9) -> float:
    """The sums over all epochs but the last, the refits, and ten terms for each of four arms."""
    sums = dual * (dual + 1) / 2 + dual * (primal + 1)
    return sums / 2 + refits * (dual**2 * primal + dual**3 / 3) / HORIZON + 40


class Job(NamedTuple):
    title: str
    world: envs.World
    policy: ivb.Policy
    runs: int
    multiply_adds: float | None = None  # Of a round, where matrices are the work.


JOBS = {
    "divels": Job(
        "DIV-ELS, cubic kernels", envs.Cubic(), ivb.DIVELS(CUBIC, CUBIC), 4096, divels_work()
    ),
    "linucb-6": Job(
        "LinUCB, 6 features", envs.Lines(), ivb.KernelUCB(BY_ARM), 4096, ridge_work(3, 6)
    ),
    "thompson-6": Job(
        "Linear Thompson, 6 features", envs.Lines(), ivb.KernelTS(BY_ARM), 2048, ridge_work(3, 6)
    ),
    "linucb-35": Job(
        "LinUCB, 35 features", envs.Cubic(), ivb.KernelUCB(CUBIC), 512, ridge_work(4, 35)
    ),
    "ucb1": Job("UCB1, 10 arms", ARMS, ivb.UCB1(), 8192),
    "beta-thompson": Job("Beta-Thompson, 10 arms", ARMS, ivb.BetaThompson(), 1024),
}


def peak() -> float:
    """The multiply-adds a second of NumPy's matrix product, which is near the processor's peak."""
    A = np.random.default_rng(0).normal(size=(1500, 1500))
    return len(A) ** 3 / seconds(partial(np.matmul, A, A))[0]


def built_in(name: str, job: Job, limit: float) -> list[str]:
    def ours(runs: int, horizon: int, seed: int) -> np.ndarray:
        options = {"threads": 1, "checkpoints": [horizon]}
        return ivb.simulate(job.world, job.policy, horizon, runs, seed, **options).final_regret

    sides = (ours, numba_peers.PEERS[name], jax_peers.PEERS[name])
    calls = [partial(side, job.runs, HORIZON, 0) for side in sides]
    regrets = [np.asarray(call()) for call in calls]  # This also compiles the peers.
    rates = job.runs * HORIZON / np.array(seconds(*calls, repeats=7))
    error = regrets[0].std() / np.sqrt(job.runs)
    return [
        job.title,
        *(f"{rate / 1e6:.1f}" for rate in rates),
        f"{rates[0] / rates[1:].max():.2f}",
        f"{job.multiply_adds * rates[0] / limit:.0%}" if job.multiply_adds else "",
        ", ".join(f"{each.mean():.1f}" for each in regrets) + f" ({error:.1f})",
    ]


def own_world(rng: np.random.Generator) -> Iterator[envs.Rounds]:
    while True:
        context, means, rewards = own_rounds(rng)
        yield envs.Rounds(context=context, actions=3, means=means, rewards=rewards)


def own_rounds(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    x = rng.normal(size=(HORIZON, 1))
    means = x * [0.5, -0.5, 0] + [0, 0, 0.2]
    return x, means, means + rng.normal(size=(HORIZON, 1))


@numba.njit
def own_policy(context: np.ndarray, rewards: np.ndarray) -> np.ndarray:
    """LinUCB with a line for each arm."""
    sums, arms = np.zeros((3, 5)), np.empty(len(rewards), np.int64)  # 1, x, x x, y and x y.
    for t in range(len(rewards)):
        x, top = context[t, 0], -np.inf
        for a in range(3):
            n, sx, sxx, sy, sxy = sums[a, 0] + 1, sums[a, 1], sums[a, 2] + 1, sums[a, 3], sums[a, 4]
            determinant = n * sxx - sx * sx
            level, slope = (sxx - sx * x) / determinant, (n * x - sx) / determinant
            bound = level * sy + slope * sxy + 3 * np.sqrt(level + slope * x)
            if bound > top:
                arms[t], top = a, bound
        y = rewards[t, arms[t]]
        for k, term in enumerate((1.0, x, x * x, y, x * y)):
            sums[arms[t], k] += term
    return arms


def own_code(runs: int = 2000) -> str:
    def by_hand() -> None:
        for run in range(runs):
            context, means, rewards = own_rounds(np.random.default_rng(run))
            arms = own_policy(context, rewards)
            np.sum(means.max(axis=1) - means[np.arange(HORIZON), arms])

    whole = ivb.WholeRun(lambda rounds, seed: own_policy(rounds.context, rounds.rewards))
    ours, theirs = seconds(partial(ivb.simulate, own_world, whole, HORIZON, runs), by_hand)
    rates = (f"{runs * HORIZON / time / 1e6:.1f}" for time in (ours, theirs))
    row = ["A world in blocks, and LinUCB as a `WholeRun`", *rates, f"{theirs / ours:.2f}"]
    return table(["Your own code", "`simulate`", "Called by hand", "Ratio"], [row])


def report() -> str:
    limit = peak()
    header = [
        "Work",
        "`simulate`",
        "Numba",
        "JAX",
        "Over the faster",
        "Share of peak",
        "Mean regrets",
    ]
    rows = [built_in(name, job, limit) for name, job in JOBS.items()]
    return f"{table(header, rows)}\n\n{own_code()}"
