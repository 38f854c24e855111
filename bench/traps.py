"""The default policies in worlds that tempt a bandit to give up on its best arm."""

from collections.abc import Iterator

import ivbandit as ivb
from ivbandit import envs
from measure import CORES, mean_and_worst, table

POLICIES = {
    "IVBandit": ivb.IVBandit(),
    "GKBUCB": ivb.GKBUCB(family="gaussian"),
    "KernelTS": ivb.KernelTS(),
}
# A world, its horizon, its runs, the delay of its rewards, and the regret a round of a stuck run.
WORLDS = {
    "A best arm with deviation 5": (envs.Lottery(chance=1, noise=5), 2000, 1000, 0, 0.9),
    "A lottery, one in ten": (envs.Lottery(noise=0), 2000, 1000, 0, 0.9),
    "The same with noise": (envs.Lottery(), 2000, 1000, 0, 0.9),
    "A lottery, one in fifty": (envs.Lottery(chance=0.02), 2000, 1000, 0, 0.9),
    "An arm that is best on 5% of contexts": (envs.SmallRegion(), 5000, 100, 0, 0.135),
    "Plain lines": (envs.Lines(), 10_000, 40, 0, 0.1),
    "Lines, messy columns": (envs.Lines(messy=True), 10_000, 20, 0, 0.1),
    "Lines, one reward of 1e6": (envs.Lines(mistake=1e6), 10_000, 40, 0, 0.1),
    "Lines, rewards 500 rounds late": (envs.Lines(), 10_000, 40, 500, 0.1),
}


def rows() -> Iterator[list[str]]:
    for name, (world, horizon, runs, delay, stuck) in WORLDS.items():
        row = [name, f"{horizon:,}", f"{runs:,}"]
        for policy in POLICIES.values():
            half, whole = ivb.simulate(
                world, policy, horizon, runs, 2026, CORES, checkpoints=[horizon // 2], delay=delay
            ).regret.T
            row.append(
                f"{mean_and_worst(whole)}, {(whole - half > stuck * horizon / 2).mean():.1%}"
            )
        yield row


def report() -> str:
    return table(["World", "Rounds", "Runs", *POLICIES], rows())
