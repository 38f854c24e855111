"""The default policies on real tables, beside four rivals. The right class earns 1."""

import functools
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import ivbandit as ivb
import peers
import public_tables
from measure import table

# The defaults were tuned on other orders of the first tables, and never on the second.
TUNED_ON = (
    "shuttle",
    "magic",
    "mushroom",
    "adult",
    "letter",
    "pendigits",
    "segment",
    "spambase",
    "yeast",
)
HELD_OUT = (
    "banana",
    "chess",
    "marketing",
    "optdigits",
    "phoneme",
    "ring",
    "satimage",
    "splice",
    "texture",
)
AMOUNTS = {"ratings": public_tables.ratings, "prices": public_tables.prices}
SEED, ROUNDS, LONG_ROUNDS = 2026, 5000, 20_000
# Mistakes of Thompson sampling on Bayesian trees (arXiv 2602.07767) in 10,000 rounds or a pass.
PUBLISHED = {"shuttle": "107", "magic": "1,490", "mushroom": "54 in 8,124", "adult": "1,540"}

OURS = {"IVBandit": [ivb.IVBandit()], "GKBUCB": [ivb.GKBUCB()]}
# Each gets the better of its settings on each table, and standardised columns.
RIVALS = {
    "Nystrom UCB": [peers.NystromUCB],
    "LinUCB": [peers.DisjointLinUCB(width) for width in (0.25, 1)],
    "LightGBM": [peers.LightGBM],
    "Vowpal Wabbit": [
        partial(peers.SquareCB, flags=f"-q ca --gamma_scale {scale}") for scale in (10, 1000)
    ],
}
RUNS = {name: 6 if name in OURS else 2 for name in OURS | RIVALS}


@functools.cache
def world(name: str, standardised: bool = False) -> ivb.envs.Labelled:
    X, classes = public_tables.load(name)
    if standardised:
        X = (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    return ivb.envs.Labelled(X, classes)


def mistakes(name: str, player: str) -> np.ndarray:
    """The share of the rounds, in each run."""
    shown = world(name, player in RIVALS)
    rounds = min(ROUNDS, len(shown.X))
    shares = [
        ivb.simulate(shown, policy, rounds, RUNS[player], SEED, 1).final_regret / rounds
        for policy in (OURS | RIVALS)[player]
    ]
    return min(shares, key=np.mean)


def compared(title: str, names: Sequence[str], pool: ProcessPoolExecutor) -> str:
    found = {player: pool.map(partial(mistakes, player=player), names) for player in RUNS}
    shares = {player: list(runs) for player, runs in found.items()}
    means = {player: np.array([runs.mean() for runs in shares[player]]) for player in RUNS}

    def cell(player: str, i: int) -> str:
        worst = f" ({100 * shares[player][i].max():.2f})" if player in OURS else ""
        return f"{100 * means[player][i]:.2f}{worst}"

    def ratios(baseline: np.ndarray) -> Iterable[str]:
        return (f"**{np.exp(np.log(mean / baseline).mean()):.2f}**" for mean in means.values())

    rows = [[name, *(cell(player, i) for player in RUNS)] for i, name in enumerate(names)]
    rows.append(["Over Nystrom UCB", *ratios(means["Nystrom UCB"])])
    rows.append(["Over the best rival", *ratios(np.min([means[name] for name in RIVALS], axis=0))])
    return table([title, *RUNS], rows)


def regret_of_amounts(name: str, player: str) -> np.ndarray:
    """For a round, in each run. Rivals get standardised columns, and rewards from 0 to 1."""
    X, rewards = AMOUNTS[name]()
    unit = np.ptp(rewards) if player in RIVALS else 1
    if player in RIVALS:
        X, rewards = (X - X.mean(axis=0)) / X.std(axis=0), (rewards - rewards.min()) / unit

    def shuffled(rng: np.random.Generator) -> Iterator[ivb.envs.Rounds]:
        rows = rng.permutation(len(X))
        earned = rewards[rows]
        yield ivb.envs.Rounds(
            context=X[rows], actions=np.eye(earned.shape[1]), means=earned, rewards=earned
        )

    rounds = min(ROUNDS, len(X))
    policies = [ivb.GKBUCB(family="gaussian")] if player == "GKBUCB" else (OURS | RIVALS)[player]
    found = [ivb.simulate(shuffled, each, rounds, RUNS[player], SEED, 1) for each in policies]
    return min((unit * each.final_regret / rounds for each in found), key=np.mean)


def amounts(pool: ProcessPoolExecutor) -> str:
    rows = [
        [name, *(f"{runs.mean():.3f}" for runs in pool.map(partial(regret_of_amounts, name), RUNS))]
        for name in AMOUNTS
    ]
    return table(["Regret a round", *RUNS], rows)


def long_run(name: str) -> list[str]:
    rounds = min(LONG_ROUNDS, len(world(name).X))
    fifths = [rounds * k // 5 for k in range(1, 6)]
    row, record = [name, f"{rounds:,}"], min(10_000, rounds)
    for (policy,) in OURS.values():
        result = ivb.simulate(
            world(name), policy, rounds, 2, SEED, 1, checkpoints=[*fifths, record]
        )
        total = dict(zip(result.checkpoints.tolist(), result.regret.mean(axis=0), strict=True))
        shares = np.diff([total[end] for end in fifths]) / (rounds / 5)
        row += [f"{100 * shares[1]:.2f}, {100 * shares[3]:.2f}", f"{total[record]:,.0f}"]
    return [*row, PUBLISHED.get(name, "")]


def report() -> str:
    for name in TUNED_ON:  # So that the workers do not each fetch a package.
        world(name)
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        parts = [
            compared("Tuned on", TUNED_ON, pool),
            compared("Held out", HELD_OUT, pool),
            amounts(pool),
        ]
        columns = [
            f"{name}: {what}"
            for name in OURS
            for what in ("third and last fifth, %", "mistakes to 10,000")
        ]
        parts.append(
            table(["Long runs", "Rounds", *columns, "Published"], pool.map(long_run, TUNED_ON))
        )
    return "\n\n".join(parts)
