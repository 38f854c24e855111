"""Schedules, which say when a policy refits, and the loops that keep to them."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ivbandit import _core, _inputs
from ivbandit._settings import Settings

__all__ = ["At", "Doubling", "Growth", "KnownHorizon", "Schedule"]

# A native call plays at most this many rounds of a run, which bounds its memory and time.
_ROUNDS_A_CALL = 1 << 14
# A batch is chosen in pieces this long, between which Ctrl-C is heard.
_ROUNDS_A_BATCH = 1 << 10


class Schedule(Settings):
    """The base of all schedules."""

    _core: _core.Schedule

    def ends(self, horizon: int) -> list[int]:
        """The rounds at which epochs end, up to the horizon."""
        horizon = _inputs.count(horizon, "horizon")
        ends = [0]
        while ends[-1] < horizon:
            ends.append(min(self._core.end_after(ends[-1]), horizon))
        return ends[1:]


class Doubling(Schedule):
    """Epochs end after rounds 2, 4, 8, ..."""

    def __init__(self) -> None:
        self._settings = {}
        self._core = _core.Schedule.doubling()


class Growth(Schedule):
    """Each end is `factor` times the last, rounded down, and at least one further."""

    def __init__(self, factor: float) -> None:
        self._settings = {"factor": _inputs.number(factor, "factor")}
        self._core = _core.Schedule.growth(self.factor)


class KnownHorizon(Schedule):
    """Epoch m ends at floor(2 T^(1 - 2^-m)), cut off at T. Doubling takes over beyond T."""

    def __init__(self, horizon: int) -> None:
        self._settings = {"horizon": _inputs.integer(horizon, "horizon")}
        self._core = _core.Schedule.known_horizon(self.horizon)


class At(Schedule):
    """Epochs end after the given rounds. Doubling takes over beyond the last."""

    def __init__(self, rounds: Sequence[int]) -> None:
        self._settings = {"rounds": tuple(_inputs.integers(rounds, "schedule").tolist())}
        self._core = _core.Schedule.at(self.rounds)


def _schedule(schedule: Any) -> Schedule:
    if schedule is None:
        return Doubling()
    if isinstance(schedule, str | int | float):
        raise TypeError(
            f"schedule must be a list of epoch ends or such as epochs.Doubling(), got {schedule!r}"
        )
    return schedule if isinstance(schedule, Schedule) else At(schedule)


def _from_native(core: _core.Schedule) -> Schedule:
    ends, factor = core.listed_ends(), core.factor()
    return Growth(factor) if factor != 2 else Doubling() if ends == [2] else At(ends)


def _pieces(policy: _core.Policy, rounds: "_core._Rounds") -> Iterator[tuple[int, int]]:
    """Cuts a batch at the epochs' ends, and ends them. Yields (first round, count)."""
    first = 0
    while first < rounds.size:
        count = policy.before_choosing(rounds, first, _ROUNDS_A_BATCH)
        yield first, count
        first += count


def _run(
    simulation: _core.Simulation, rounds: int, threads: int, report: Callable[[int], None]
) -> None:
    """Plays all `rounds` of the runs. `report` hears of each increase, and may raise to stop."""
    reported = 0
    while reported < rounds:
        played = simulation.advance(_ROUNDS_A_CALL, threads, lambda: report(0))
        report(played - reported)
        reported = played
