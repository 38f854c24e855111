"""The front of the simulator."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ivbandit import _core, _inputs, envs, epochs
from ivbandit._inputs import Floats, Ints
from ivbandit._names import suggests_keywords
from ivbandit.policies import Policy
from ivbandit.simulation import _interpreted

# Runs advance in groups of this many a thread, so memory does not grow with their number.
_RUNS_A_THREAD = 16


@dataclass(frozen=True, eq=False)
class SimulationResult:
    """Results for each run (rows) after each of the `checkpoints` (columns).

    regret: the sum so far of the best f less the chosen arm's, each times its value.
    error: the root mean square error of the policy's f, on the arms it played just before.
    """

    checkpoints: Ints
    regret: Floats
    error: Floats

    @property
    def final_regret(self) -> Floats:
        """(runs,)"""
        return self.regret[:, -1]

    @property
    def final_error(self) -> Floats:
        """(runs,)"""
        return self.error[:, -1]


@suggests_keywords
def simulate(
    env: envs.Environment | Callable[[np.random.Generator], Iterator[envs.Round]],
    policy: Policy | Any,
    horizon: int = 1024,
    runs: int = 20,
    seed: int = 0,
    threads: int | None = None,
    *,
    first_run: int = 0,
    checkpoints: Sequence[int] | None = None,
    progress: Callable[[int], None] | None = None,
) -> SimulationResult:
    """Plays `runs` runs, each with a fresh copy of the policy and a fresh instance of `env`.

    Run r depends only on `seed` and r. Policies compared under one seed therefore meet the same
    instances and noise, and the number of threads changes nothing. A built-in policy lends only
    its settings: what it has learnt, also from a log, is not copied.

    env: a built-in one, or a generator function that takes a NumPy generator and yields
        `envs.Round`s.
    policy: a built-in one, an object with `choose` and `observe` (and `predict`, for the error), or
        a function from a seed to such an object. Python code runs on one thread.
    first_run: the number of the first run, for work that is split into parts.
    checkpoints: the rounds after which results are kept, besides the horizon. By default, the
        powers of two and 64 evenly spaced rounds.
    progress: called with the number of rounds played since its last call.
    """
    if not (isinstance(env, envs.Environment) or callable(env)) or isinstance(env, type):
        raise TypeError(f"env must be such as envs.Cubic(), or a generator function, got {env!r}")
    if isinstance(policy, type) and issubclass(policy, Policy):
        raise TypeError(f"policy must be an instance, such as {policy.__name__}()")
    if not (hasattr(policy, "choose") or callable(policy)):
        raise TypeError(f"policy must have choose and observe, or be a factory, got {policy!r}")
    marks = _checkpoints(_inputs.count(horizon, "horizon"), checkpoints)
    first = _inputs.integer(first_run, "first_run")
    numbers = range(first, first + _inputs.count(runs, "runs"))
    regret, error = np.empty((2, runs, len(marks)))
    arguments = marks.tolist(), _inputs.seed(seed), _inputs.threads(threads), progress or _ignore
    for row, tally in enumerate(_tallies(env, policy, numbers, *arguments)):
        regret[row], error[row] = tally.regrets(), tally.errors()
    return SimulationResult(marks, regret, error)


def _tallies(
    env: Any,
    policy: Any,
    runs: range,
    marks: list[int],
    seed: int,
    threads: int,
    progress: Callable[[int], None],
) -> Iterator[_core.Tally]:
    if not (
        isinstance(env, envs.Environment) and isinstance(policy, Policy) and policy._is_native()
    ):
        for run in runs:
            yield _interpreted.play(env, policy, marks, seed, run)
            progress(marks[-1])
        return
    for first in runs[:: _RUNS_A_THREAD * threads]:
        size = min(_RUNS_A_THREAD * threads, runs.stop - first)
        simulation = _core.Simulation(env._core, policy._core, marks, seed, first, size)
        epochs._run(simulation, threads, progress)
        yield from map(simulation.tally, range(size))


def _ignore(rounds: int) -> None:
    pass


def _checkpoints(horizon: int, given: Sequence[int] | None) -> Ints:
    if given is None:
        given = [1 << power for power in range(horizon.bit_length())]
        given += [max(horizon * step // 64, 1) for step in range(1, 64)]
    marks = np.union1d(_inputs.integers(given, "checkpoints"), [horizon])
    if marks[0] < 1 or marks[-1] > horizon:
        raise ValueError(f"checkpoints must lie between 1 and the horizon, {horizon}")
    return marks
