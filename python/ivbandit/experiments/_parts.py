"""Cuts the runs that are missing into parts, and has executors play them."""

import itertools
import math
import queue
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ivbandit import workers
from ivbandit._inputs import Floats
from ivbandit.experiments._experiment import Cell, Experiment
from ivbandit.simulation import WholeRun, simulate
from ivbandit.simulation._simulate import is_native, lanes_of
from ivbandit.simulation._threads import SECONDS_A_REPORT, Report

# A part is the most that a kill can lose. These take from a twentieth of a second to a few.
_NATIVE_ROUNDS = 1 << 17
_PYTHON_ROUNDS = 1 << 12
_LEAST_PARTS = 64  # Of a whole experiment, so that no worker is left idle for long.
_MOST_SUBMITTED = 2048


class Part(NamedTuple):
    cell: Cell
    runs: range

    @property
    def rounds(self) -> int:
        return len(self.runs) * self.cell.horizon


def cut(missing: dict[Cell, NDArray[np.bool_]]) -> Iterator[Part]:
    """The cells take turns, which keeps the pace even and so the time left right."""
    most = math.ceil(sum(map(np.count_nonzero, missing.values())) / _LEAST_PARTS)

    def parts_of(cell: Cell) -> Iterator[Part]:
        quick = is_native(cell.world, cell.policy) or isinstance(cell.policy, WholeRun)
        rounds = _NATIVE_ROUNDS if quick else _PYTHON_ROUNDS
        lanes = lanes_of(cell.world, cell.policy, cell.delay)
        size = lanes * max(min(rounds // cell.horizon, most // lanes), 1)
        edges = np.flatnonzero(np.diff(missing[cell], prepend=False, append=False))
        for start, stop in edges.reshape(-1, 2).tolist():
            for first in range(start, stop, size):
                yield Part(cell, range(first, min(first + size, stop)))

    for turn in itertools.zip_longest(*map(parts_of, missing)):
        yield from filter(None, turn)


class _AfterSources:
    """An argument for a worker. Unpickling it first loads the code that a TOML file named."""

    def __init__(self, sources: tuple[object, ...], item: Any) -> None:
        self._sources, self.item = sources, item

    def __reduce__(self) -> tuple[Any, ...]:
        return _AfterSources, (self._sources, self.item)


def submit(
    executor: Executor,
    part: Part,
    experiment: Experiment,
    threads: int = 1,
    report: Report | None = None,
) -> Future[Floats]:
    cell = part.cell
    sides = _AfterSources(experiment._sources, (cell.world, cell.policy))
    options = {"checkpoints": cell.checkpoints, "delay": cell.delay, "progress": report}
    build = workers.build()
    return executor.submit(play, sides, part.runs, experiment.seed, threads, build, options)


def play(
    sides: _AfterSources, runs: range, seed: int, threads: int, build: str, options: dict[str, Any]
) -> Floats:
    """What a worker runs. Returns (3, runs, checkpoints): regret, error and reward earned."""
    workers.require_build(build)
    world, policy = sides.item
    horizon = options["checkpoints"][-1]
    result = simulate(
        world, policy, horizon, len(runs), seed, threads, first_run=runs.start, **options
    )
    return np.stack([result.regret, result.error, result.earned])


def as_finished(
    parts: Iterable[Part], start: Callable[[Part], Future[Floats]]
) -> Generator[tuple[Part, Floats | Exception] | None, None, None]:
    """Yields each part with its curves or its failure, and None while it waits.

    After a failure it leaves out the rest of that cell. Closing it cancels what has not begun.
    """
    finished: queue.SimpleQueue[Future[Floats]] = queue.SimpleQueue()
    running: dict[Future[Floats], Part] = {}
    failed: set[Cell] = set()
    waiting = (part for part in parts if part.cell not in failed)
    try:
        while True:
            for part in itertools.islice(waiting, _MOST_SUBMITTED - len(running)):
                running[future := _started(start, part)] = part
                future.add_done_callback(finished.put)
            if not running:
                return
            try:
                part = running.pop(future := finished.get(timeout=SECONDS_A_REPORT))
            except queue.Empty:
                yield None
                continue
            outcome = _outcome(future)
            if not isinstance(outcome, Exception):
                yield part, outcome
            elif part.cell not in failed:
                failed.add(part.cell)
                for other in [other for other in running if running[other].cell is part.cell]:
                    other.cancel()
                yield part, outcome
    finally:
        for future in running:
            future.cancel()


def _started(start: Callable[[Part], Future[Floats]], part: Part) -> Future[Floats]:
    """A part that cannot be sent, or a broken executor, fails as a part that was sent would."""
    try:
        return start(part)
    except Exception as error:
        refused: Future[Floats] = Future()
        refused.set_exception(error)
        return refused


def _outcome(future: Future[Floats]) -> Floats | Exception:
    try:
        return future.result()
    except Exception as error:
        return error
