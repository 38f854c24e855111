"""The front of the simulator."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ivbandit import _core, _inputs, envs, epochs
from ivbandit._inputs import Floats, Ints
from ivbandit._names import suggests_keywords
from ivbandit.policies import Policy
from ivbandit.simulation import _interpreted, _threads

# A thread advances a group of runs together: enough to share the cost of a native call, and few
# enough to stay in its cache. So memory does not grow with the runs, and no thread awaits another.
_RUNS_A_GROUP = 4
_ROUNDS_A_GROUP = 1 << 14
_MOST_RESULTS = 500_000_000


@dataclass(frozen=True, eq=False)
class SimulationResult:
    """Results for each run (rows) after each of the `checkpoints` (columns).

    regret: the sum so far of the best f less the chosen arm's, each times its value.
    error: the root mean square error of the policy's f, on the arms it played just before.
    earned: the sum so far of the rewards, each times its value. Where offers can be declined, or
        the hidden variable is part of the reward, the least regret may not earn the most.
    """

    checkpoints: Ints
    regret: Floats
    error: Floats
    earned: Floats = field(default_factory=lambda: np.empty((0, 0)))

    def __post_init__(self) -> None:
        if not self.earned.size:
            object.__setattr__(self, "earned", np.full(np.shape(self.regret), np.nan))

    @property
    def final_regret(self) -> Floats:
        """(runs,)"""
        return self.regret[:, -1]

    @property
    def final_error(self) -> Floats:
        """(runs,)"""
        return self.error[:, -1]

    @property
    def final_earned(self) -> Floats:
        """(runs,)"""
        return self.earned[:, -1]


@suggests_keywords
def simulate(
    world: envs.World | Callable[[np.random.Generator], Iterator[envs.Round]],
    policy: Policy | Any,
    horizon: int = 1024,
    runs: int = 20,
    seed: int = 0,
    threads: int | None = None,
    *,
    first_run: int = 0,
    checkpoints: Sequence[int] | None = None,
    progress: Callable[[int], None] | None = None,
    delay: int = 0,
) -> SimulationResult:
    """Plays `runs` runs, each with a fresh copy of the policy and a fresh instance of `world`.

    Run r depends only on `seed` and r. Policies compared under one seed therefore meet the same
    instances and noise, and the number of threads changes nothing. A built-in policy lends only
    its settings: what it has learnt, also from a log, is not copied.

    world: a built-in one, or a generator function that takes a NumPy generator and yields
        `envs.Round`s.
    policy: a built-in one, an object with `choose` and `observe` (and `predict`, for the error), or
        a function from a seed to such an object. Python code runs on one thread.
    first_run: the number of the first run, for work that is split into parts.
    checkpoints: the rounds after which results are kept, besides the horizon. By default, the
        powers of two and 64 evenly spaced rounds.
    progress: called, on this thread, with the number of rounds played since its last call.
    delay: a reward reaches the policy once this many more rounds have been played.
    """
    check_sides(world, policy)
    marks = checkpoints_for(_inputs.count(horizon, "horizon"), checkpoints)
    first, runs = _inputs.integer(first_run, "first_run"), _inputs.count(runs, "runs")
    seed, threads = _inputs.seed(seed), _inputs.threads(threads)
    delay, result = checked_delay(delay), blank_result(runs, marks)
    native = is_native(world, policy)
    most = min(_RUNS_A_GROUP, math.ceil(_ROUNDS_A_GROUP / horizon), math.ceil(runs / threads / 4))
    size = most if native else 1
    workers = min(threads, runs) if native else 1

    def play(start: int, report: Callable[[int], None]) -> None:
        count = min(size, runs - start)
        rows = slice(start, start + count)
        if native:
            sides = world._core, policy._core  # type: ignore[union-attr]
            group = _core.Simulation(*sides, listed, seed, first + start, count, delay)
            epochs._run(group, count * listed[-1], threads // workers, report)
            curves = group.curves(count)
        else:
            curves = _interpreted.play(world, policy, listed, seed, first + start, delay, report)
        result.regret[rows], result.error[rows] = curves.regret, curves.error
        result.earned[rows] = curves.earned

    listed = marks.tolist()
    _threads.share(play, range(0, runs, size), workers, progress or (lambda _: None))
    return result


def check_sides(world: object, policy: object) -> None:
    if not (isinstance(world, envs.World) or callable(world)) or isinstance(world, type):
        raise TypeError(
            f"world must be such as envs.Cubic(), or a generator function, got {world!r}"
        )
    if isinstance(policy, type) and issubclass(policy, Policy):
        raise TypeError(f"policy must be an instance, such as {policy.__name__}()")
    if not (hasattr(policy, "choose") or callable(policy)):
        raise TypeError(f"policy must have choose and observe, or be a factory, got {policy!r}")


def checked_delay(delay: object) -> int:
    if (rounds := _inputs.integer(delay, "delay")) < 0:
        raise ValueError(f"delay must be at least 0, got {rounds}")
    return rounds


def is_native(world: object, policy: object) -> bool:
    """Whether no round passes through Python."""
    return isinstance(world, envs.World) and isinstance(policy, Policy) and policy._is_native()


def require_room(results: int) -> None:
    if results > _MOST_RESULTS:
        raise ValueError(
            f"runs times checkpoints is {results:,} and the limit is {_MOST_RESULTS:,}; "
            "give fewer checkpoints, or split the work"
        )


def blank_result(runs: int, checkpoints: Ints) -> SimulationResult:
    require_room(runs * len(checkpoints))
    return SimulationResult(checkpoints, *np.empty((3, runs, len(checkpoints))))


def checkpoints_for(horizon: int, given: Sequence[int] | None) -> Ints:
    if given is None:
        given = [1 << power for power in range(horizon.bit_length())]
        given += [max(horizon * step // 64, 1) for step in range(1, 64)]
    marks = np.union1d(_inputs.integers(given, "checkpoints"), [horizon])
    if marks[0] < 1 or marks[-1] > horizon:
        raise ValueError(f"checkpoints must lie between 1 and the horizon, {horizon}")
    return marks
