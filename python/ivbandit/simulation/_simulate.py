"""The front of the simulator."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ivbandit import _core, _inputs, envs, epochs
from ivbandit._inputs import Floats, Ints
from ivbandit._names import suggests_keywords
from ivbandit.policies import Policy
from ivbandit.simulation import _one_run, _threads
from ivbandit.simulation._whole_run import WholeRun

# A thread advances a group of runs together: enough to share the cost of a native call, and few
# enough to stay in its cache. So memory does not grow with the runs, and no thread awaits another.
_RUNS_A_GROUP = 4
_ROUNDS_A_GROUP = 1 << 14
_LANE_SETS_A_GROUP = 64
_LANE_ROUNDS_A_GROUP = 1 << 16
_MOST_RESULTS = 500_000_000


@dataclass(frozen=True, eq=False)
class SimulationResult:
    """What `simulate` found, with a row for each run and a column for each checkpoint.

    Attributes:
        checkpoints: The rounds after which results were kept.
        regret: The sum so far of the best arm's f less the chosen arm's, each times its value.
        error: The root mean square error of the policy's estimate of f, on the arms that it played
            in the last quarter of the rounds since the checkpoint before, and at least 8 and at
            most 256 of them.
        earned: The sum so far of the rewards, each times its value. Where offers can be declined,
            or the hidden variable is part of the reward, the least regret may not earn the most.
        arms: With `record_arms`, the arm that was chosen in every round, of shape (runs, horizon).
            For an interval it is the nearest of the world's evenly spaced actions. Otherwise None.

    Example:
        >>> import ivbandit as ivb
        >>> result = ivb.simulate(ivb.envs.Cubic(), ivb.Uniform(), 100, runs=3, checkpoints=[10])
        >>> result.checkpoints.tolist(), result.regret.shape, result.final_regret.shape
        ([10, 100], (3, 2), (3,))
    """

    checkpoints: Ints
    regret: Floats
    error: Floats
    earned: Floats = field(default_factory=lambda: np.empty((0, 0)))
    arms: Ints | None = None

    def __post_init__(self) -> None:
        if not self.earned.size:
            object.__setattr__(self, "earned", np.full(np.shape(self.regret), np.nan))

    @property
    def final_regret(self) -> Floats:
        """Each run's regret at the horizon."""
        return self.regret[:, -1]

    @property
    def final_error(self) -> Floats:
        """Each run's error of f at the horizon."""
        return self.error[:, -1]

    @property
    def final_earned(self) -> Floats:
        """What each run earned in all."""
        return self.earned[:, -1]


@suggests_keywords
def simulate(
    world: envs.World | Callable[[np.random.Generator], Iterator[envs.Round | envs.Rounds]],
    policy: Policy | WholeRun | Any,
    horizon: int = 1024,
    runs: int = 20,
    seed: int = 0,
    threads: int | None = None,
    *,
    first_run: int = 0,
    checkpoints: Sequence[int] | None = None,
    progress: Callable[[int], None] | None = None,
    delay: int = 0,
    record_arms: bool = False,
) -> SimulationResult:
    """Plays a policy in a world many times, and measures its regret.

    Each run has a new instance of the world and a new copy of the policy, and depends only on
    `seed` and its own number. Policies that are compared under one seed therefore meet the same
    instances and noise, and the number of threads changes nothing.

    Each copy of a built-in policy starts from all that the policy has learnt, and has its own
    random draws. The policy itself is not changed.

    Args:
        world: A built-in world, or a generator function that takes a NumPy generator and yields
            an `envs.Round` for each round, or `envs.Rounds` for many at a time.
        policy: A built-in policy, a `WholeRun`, any object with `choose` and `observe`, or a
            function from a seed to one of those. If it has `predict`, the error of f is measured.
        horizon: The number of rounds in a run.
        runs: The number of runs.
        seed: The seed of all runs together.
        threads: How many runs are played at once, by default one for each core. A world or a
            policy that is written in Python runs on one thread.
        first_run: The number of the first run, for work that is split into parts.
        checkpoints: The rounds after which results are kept, besides the horizon. By default they
            are the powers of two and 64 evenly spaced rounds.
        progress: A function that is called on this thread, with the number of rounds that were
            played since its last call.
        delay: A reward reaches the policy once this many more rounds have been played.
        record_arms: Whether to keep the arm of every round, at 8 bytes each.

    Returns:
        The regret, the error of f and the reward earned, for each run and checkpoint.

    Example:
        >>> import ivbandit as ivb
        >>> world = ivb.envs.Crossing()
        >>> learner = ivb.simulate(world, ivb.IVBandit(), horizon=300, runs=4, record_arms=True)
        >>> blind = ivb.simulate(world, ivb.Uniform(), horizon=300, runs=4)
        >>> bool(learner.final_regret.mean() < blind.final_regret.mean() / 2), learner.arms.shape
        (True, (4, 300))
    """
    check_sides(world, policy)
    marks = checkpoints_for(_inputs.count(horizon, "horizon"), checkpoints)
    first, runs = _inputs.integer(first_run, "first_run"), _inputs.count(runs, "runs")
    seed, threads = _inputs.seed(seed), _inputs.threads(threads)
    delay, result = checked_delay(delay), blank_result(runs, marks)
    arms = None
    if _inputs.flag(record_arms, "record_arms"):
        arms = _blank_arms(runs, int(marks[-1]))
    native = is_native(world, policy)
    lanes = lanes_of(world, policy, delay)
    most = min(_RUNS_A_GROUP, math.ceil(_ROUNDS_A_GROUP / horizon))
    if lanes > 1:  # Such runs are so quick that a native call needs many more of them.
        most = min(_LANE_SETS_A_GROUP, math.ceil(_LANE_ROUNDS_A_GROUP / horizon))
    size = lanes * min(most, math.ceil(runs / lanes / threads / 4)) if native else 1
    workers = min(threads, runs) if native else 1

    def play(start: int, report: Callable[[int], None]) -> None:
        count = min(size, runs - start)
        rows = slice(start, start + count)
        if native:
            sides = world._core, policy._core  # type: ignore[union-attr]
            run = first + start
            group = _core.Simulation(*sides, listed, seed, run, count, delay, arms is not None)
            epochs._run(group, count * listed[-1], threads // workers, report)
            curves = group.curves(count)
            if arms is not None:
                arms[rows] = [group.arms(member) for member in range(count)]
        else:
            chosen = None if arms is None else arms[start]
            curves = _one_run.play(
                world, policy, listed, seed, first + start, delay, report, chosen
            )
        result.regret[rows], result.error[rows] = curves.regret, curves.error
        result.earned[rows] = curves.earned

    listed = marks.tolist()
    _threads.share(play, range(0, runs, size), workers, progress or (lambda _: None))
    return replace(result, arms=arms)


def check_sides(world: object, policy: object) -> None:
    if not (isinstance(world, envs.World) or callable(world)) or isinstance(world, type):
        raise TypeError(
            f"world must be such as envs.Cubic(), or a generator function, got {world!r}"
        )
    if isinstance(policy, type) and issubclass(policy, Policy):
        raise TypeError(f"policy must be an instance, such as {policy.__name__}()")
    if not (hasattr(policy, "choose") or callable(policy) or isinstance(policy, WholeRun)):
        raise TypeError(f"policy must have choose and observe, or be a factory, got {policy!r}")


def checked_delay(delay: object) -> int:
    if (rounds := _inputs.integer(delay, "delay")) < 0:
        raise ValueError(f"delay must be at least 0, got {rounds}")
    return rounds


def is_native(world: object, policy: object) -> bool:
    """Whether no round passes through Python."""
    own_world = isinstance(world, envs.World) and type(world).log is envs.World.log
    return own_world and isinstance(policy, Policy) and policy._is_native()


def lanes_of(world: Any, policy: Any, delay: int) -> int:
    """So many runs take the time of one."""
    in_core = isinstance(world, envs.World) and is_native(world, policy)
    return _core.Simulation.lanes(world._core, policy._core, delay) if in_core else 1


def require_room(results: int) -> None:
    if results > _MOST_RESULTS:
        raise ValueError(
            f"runs times checkpoints is {results:,} and the limit is {_MOST_RESULTS:,}; "
            "give fewer checkpoints, or split the work"
        )


def blank_result(runs: int, checkpoints: Ints) -> SimulationResult:
    require_room(runs * len(checkpoints))
    return SimulationResult(checkpoints, *np.empty((3, runs, len(checkpoints))))


def _blank_arms(runs: int, horizon: int) -> Ints:
    if runs * horizon > _MOST_RESULTS:
        raise ValueError(
            f"record_arms would keep {runs * horizon:,} arms and the limit is {_MOST_RESULTS:,}; "
            "split the work with first_run"
        )
    return np.empty((runs, horizon), np.int64)


def checkpoints_for(horizon: int, given: Sequence[int] | None) -> Ints:
    if given is None:
        given = [1 << power for power in range(horizon.bit_length())]
        given += [max(horizon * step // 64, 1) for step in range(1, 64)]
    marks = np.union1d(_inputs.integers(given, "checkpoints"), [horizon])
    if marks[0] < 1 or marks[-1] > horizon:
        raise ValueError(f"checkpoints must lie between 1 and the horizon, {horizon}")
    return marks
