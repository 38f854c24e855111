"""Bandits in the paper's world, with four arms: speed, and the regret that goes with it."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np

import ivbandit as ivb
import loops
import numpy_peers
import peers
from ivbandit import envs, kernels
from measure import table

WORLD, CUBIC = envs.Cubic(), kernels.Polynomial(3)
SEED, TURNS = 2026, 5
# The peers' settings had the lowest mean regret in a grid search on other instances.
VW_FLAGS = "-q :: --cubic ::: -l 32 --gamma_scale 2"
GITTINS = {"bits": 8, "epsilon": 0.03, "forgetfulness": 1.0}

# From a horizon and the numbers of some runs to the seconds that they took, and their regrets.
Player = Callable[[int, range], tuple[float, list[float]]]


def simulated(policy: ivb.Policy, horizon: int, runs: range) -> tuple[float, list[float]]:
    start = time.perf_counter()
    result = ivb.simulate(WORLD, policy, horizon, len(runs), SEED, first_run=runs.start)
    return time.perf_counter() - start, result.final_regret.tolist()


def in_numpy(horizon: int, runs: range) -> tuple[float, list[float]]:
    rng, start = np.random.default_rng([SEED, runs.start]), time.perf_counter()
    regrets = [numpy_peers.divels_run(rng, 4, 0.5, horizon) for _ in runs]
    return time.perf_counter() - start, regrets


def looped(make: Callable[[envs.Scenes, int], loops.Loop]) -> Player:
    def play(horizon: int, runs: range) -> tuple[float, list[float]]:
        seconds, regrets = 0.0, []
        for run in runs:
            sample = WORLD.sample(horizon, seed=ivb._core.run_seeds(SEED, run).instance)
            loop, start = make(sample, run), time.perf_counter()
            arms = loop()
            seconds += time.perf_counter() - start
            regrets.append(loops.regret(sample, arms))
        return seconds, regrets

    return play


def by_policy(make: Callable[..., object]) -> Player:
    return looped(lambda sample, seed: loops.with_policy(make(seed=seed), sample))


PLAYERS: dict[str, Player] = {
    "`simulate`, DIVELS": partial(simulated, ivb.DIVELS(CUBIC, CUBIC)),
    "`simulate`, IVBandit": partial(simulated, ivb.IVBandit(CUBIC)),
    "`choose` and `observe`, DIVELS": by_policy(partial(ivb.DIVELS, CUBIC, CUBIC)),
    "`choose` and `observe`, IVBandit": by_policy(partial(ivb.IVBandit, CUBIC)),
    "`simulate`, `IVBandit()`": partial(simulated, ivb.IVBandit()),
    "DIV-ELS in vectorised NumPy": in_numpy,
    "gittins": looped(partial(loops.with_gittins, **GITTINS)),
    "LinUCB in NumPy": looped(lambda sample, _: loops.linucb_in_numpy(sample)),
    "Vowpal Wabbit, from text": by_policy(partial(peers.SquareCB, flags=VW_FLAGS)),
    "Vowpal Wabbit, parsed once": looped(partial(loops.with_vowpal_wabbit, flags=VW_FLAGS)),
}


def compared(horizon: int, runs_a_turn: int) -> str:
    seconds, regrets = np.empty((len(PLAYERS), TURNS)), [[] for _ in PLAYERS]
    for turn in range(TURNS):
        for index, play in enumerate(PLAYERS.values()):
            runs = range(turn * runs_a_turn, (turn + 1) * runs_a_turn)
            seconds[index, turn], found = play(horizon, runs)
            regrets[index] += found
    rates = horizon * runs_a_turn / np.median(seconds, axis=1)
    rows = []
    for index, (name, rate, regret) in enumerate(zip(PLAYERS, rates, regrets, strict=True)):
        leads = [f"{lead:.{int(lead < 20)}f}" for lead in rates[:4] / rate]
        figures = (round(rate, -2), np.mean(regret), np.median(regret), max(regret))
        shown = [", ".join(leads[:2]), ", ".join(leads[2:])] if index >= 5 else ["", ""]
        rows.append([name, *(f"{figure:,.0f}" for figure in figures), *shown])
    title = f"T = {horizon:,}, {TURNS * runs_a_turn} runs"
    header = ["Rounds a second", "Mean regret", "Median", "Worst", "`simulate` leads", "Loop leads"]
    return table([title, *header], rows)


def report() -> str:
    return f"{compared(1024, 100)}\n\n{compared(16_384, 6)}"
