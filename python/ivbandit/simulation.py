"""Runs a policy against an environment, many times over."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ivbandit import _core, _inputs, envs, epochs
from ivbandit._inputs import Floats, Ints
from ivbandit._names import suggests_keywords
from ivbandit.policies import Policy

__all__ = ["SimulationResult", "simulate"]

# Runs advance in groups of this many a thread, so memory does not grow with their number.
_RUNS_A_THREAD = 32


@dataclass(frozen=True, eq=False)
class SimulationResult:
    """`regret[r, i]` is the regret of run r after `checkpoints[i]` rounds."""

    checkpoints: Ints
    regret: Floats

    @property
    def final_regret(self) -> Floats:
        """(runs,)"""
        return self.regret[:, -1]


@suggests_keywords
def simulate(
    env: envs.Environment,
    policy: Policy,
    horizon: int = 1024,
    runs: int = 20,
    seed: int = 0,
    threads: int | None = None,
    *,
    checkpoints: Sequence[int] | None = None,
    progress: Callable[[int], None] | None = None,
) -> SimulationResult:
    """Plays `runs` runs, each with a fresh copy of the policy and a fresh instance of `env`.

    Run r depends only on `seed` and r. Policies compared under one seed therefore meet the same
    instances and noise, and the number of threads changes nothing.

    checkpoints: the rounds after which regret is kept, besides the horizon. By default, the powers
        of two and 64 evenly spaced rounds.
    progress: called with the number of rounds played since its last call.
    """
    if not isinstance(env, envs.Environment):
        raise TypeError(f"env must be an environment such as envs.Cubic(), got {env!r}")
    if not isinstance(policy, Policy):
        raise TypeError(f"policy must be a policy such as Uniform(), got {policy!r}")
    marks = _checkpoints(_inputs.count(horizon, "horizon"), checkpoints)
    runs, seed, threads = _inputs.count(runs, "runs"), _inputs.seed(seed), _inputs.threads(threads)
    regret = np.empty((runs, len(marks)))
    group = _RUNS_A_THREAD * threads
    for first in range(0, runs, group):
        size = min(group, runs - first)
        simulation = _core.Simulation(env._core, policy._core, marks.tolist(), seed, first, size)
        epochs._run(simulation, threads, progress or (lambda _: None))
        regret[first : first + size] = simulation.regret()
    return SimulationResult(marks, regret)


def _checkpoints(horizon: int, given: Sequence[int] | None) -> Ints:
    if given is None:
        given = [1 << power for power in range(horizon.bit_length())]
        given += [max(horizon * step // 64, 1) for step in range(1, 64)]
    marks = np.union1d(_inputs.integers(given, "checkpoints"), [horizon])
    if marks[0] < 1 or marks[-1] > horizon:
        raise ValueError(f"checkpoints must lie between 1 and the horizon, {horizon}")
    return marks
