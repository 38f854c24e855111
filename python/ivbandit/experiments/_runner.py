"""Runs an experiment: whatever of it a store does not hold already."""

import contextlib
import logging
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor

import numpy as np

from ivbandit import _inputs
from ivbandit._inputs import Floats
from ivbandit._names import suggests_keywords
from ivbandit._progress import progress_bar
from ivbandit._saving import PathLike
from ivbandit.experiments import _identity, _parts
from ivbandit.experiments._experiment import Cell, Experiment
from ivbandit.experiments._results import Results
from ivbandit.experiments._store import Store
from ivbandit.simulation._simulate import (
    blank_result,
    is_native,
    require_room,
)
from ivbandit.simulation._threads import Relay
from ivbandit.workers import Workers

_LOG = logging.getLogger("ivbandit")


class CellWarning(UserWarning):
    """The warning that a cell of an experiment failed, so that its results are left out.

    Example:
        >>> import warnings
        >>> import ivbandit as ivb
        >>> def broken(rng):
        ...     raise RuntimeError("no rounds today")
        >>> trial = ivb.experiments.Experiment({"broken": broken}, {"Uniform": ivb.Uniform()})
        >>> with warnings.catch_warnings(action="ignore", category=ivb.experiments.CellWarning):
        ...     results = ivb.experiments.run(trial)
        >>> results.failures
        {<Uniform in broken>: RuntimeError('no rounds today')}
    """


@suggests_keywords
def run(
    experiment: Experiment,
    *,
    store: PathLike | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: bool = False,
) -> Results:
    """Plays every cell of an experiment.

    The results are the same to the last bit, however the work is shared or interrupted. A cell that
    fails gives a `CellWarning` and an entry in `Results.failures`, and the others go on.

    Args:
        experiment: What to play.
        store: A file that keeps finished runs. A later call plays only the runs that it lacks, and
            uses none from a world, policy, seed or version that has changed.
        threads: The number of threads. By default there is one for each core.
        executor: Any `concurrent.futures` executor, or a Dask client, to use in place of threads.
        progress: Whether to show a bar with the time left.

    Returns:
        The `Results`.

    Example:
        >>> from ivbandit import experiments
        >>> paper = experiments.load("paper", runs=2, horizon=32)
        >>> results = experiments.run(paper, store="paper.runs")
        >>> len(results.cells), results.failures
        (13, {})
    """
    if not isinstance(experiment, Experiment):
        raise TypeError(f"expected an Experiment, such as load('paper') gives, got {experiment!r}")
    with contextlib.ExitStack() as stack:
        workers = _Players(experiment, threads, executor)
        ledger = _Ledger(experiment, None if store is None else stack.enter_context(Store(store)))
        advance = stack.enter_context(progress_bar(experiment.title, shown=progress))
        start = stack.enter_context(workers.running())
        total = sum(int(left.sum()) * cell.horizon for cell, left in ledger.missing.items())
        events = _parts.as_finished(_parts.cut(ledger.missing), start)
        stack.callback(events.close)
        stack.callback(workers.cancel_together)
        for event in events:
            if event:
                total -= ledger.record(*event)
            advance(workers.rounds_played(event[0] if event else None), total)
            ledger.save_if_due()
            workers.require_some()
    for cell, error in ledger.failures.items():
        warnings.warn(f"{cell!r} failed: {error!r}", CellWarning, stacklevel=3)
    return ledger.results()


class _Players(Workers):
    """The caller's executor, or threads of our own, which can also report within a part."""

    def __init__(self, experiment: Experiment, threads: int | None, executor: object) -> None:
        super().__init__(executor)
        if executor and threads is not None:
            raise ValueError("give threads or an executor, not both")
        self._experiment, self._relay = experiment, Relay()
        self._threads = _inputs.threads(threads)

    @contextlib.contextmanager
    def running(self) -> Iterator[Callable[[_parts.Part], Future[Floats]]]:
        experiment, executor = self._experiment, self.executor
        if executor:
            yield lambda part: _parts.submit(executor, part, experiment)
            return
        threads_a_part = max(self._threads // (len(experiment.cells) * experiment.runs), 1)

        def start(part: _parts.Part) -> Future[Floats]:
            # A user's own code gains nothing from threads, and may not be safe on them.
            pool = many if is_native(part.cell.world, part.cell.policy) else one
            return _parts.submit(pool, part, experiment, threads_a_part, self._relay.report)

        with (
            ThreadPoolExecutor(self._threads) as many,
            ThreadPoolExecutor(1) as one,
            self._relay.stopping_after(),
        ):
            yield start

    def rounds_played(self, finished: _parts.Part | None) -> int:
        """Since the last call."""
        return finished.rounds if self.executor and finished else self._relay.collect()


class _Ledger:
    """Which runs are done, with their results."""

    def __init__(self, experiment: Experiment, store: Store | None) -> None:
        cells, runs = experiment.cells, experiment.runs
        require_room(runs * sum(len(cell.checkpoints) for cell in cells))
        self._experiment, self._store = experiment, store
        self._curves = {cell: blank_result(runs, cell.checkpoints) for cell in cells}
        self.missing = {cell: np.ones(runs, bool) for cell in cells}
        self.failures: dict[Cell, Exception] = {}
        if store:
            self._digests = {cell: _identity.digest(cell, experiment.seed) for cell in cells}
            self._resume(store)

    def record(self, part: _parts.Part, outcome: Floats | Exception) -> int:
        """Returns the number of rounds that will now never be played."""
        if isinstance(outcome, Exception):
            self.failures[part.cell] = outcome
            return int(self.missing[part.cell].sum()) * part.cell.horizon
        self._fill(part.cell, part.runs.start, outcome)
        if self._store:
            self._store.add(self._digests[part.cell], part.runs.start, outcome)
        return 0

    def save_if_due(self) -> None:
        if self._store:
            self._store.commit_if_due()

    def results(self) -> Results:
        cells = self._experiment.cells
        return Results(
            self._experiment,
            {cell: self._curves[cell] for cell in cells if cell not in self.failures},
            {cell: self.failures[cell] for cell in cells if cell in self.failures},
        )

    def _fill(self, cell: Cell, first: int, curves: Floats) -> None:
        result, curves = self._curves[cell], curves[:, : max(self._experiment.runs - first, 0)]
        rows = slice(first, first + curves.shape[1])
        result.regret[rows], result.error[rows], result.earned[rows] = curves
        self.missing[cell][rows] = False

    def _resume(self, store: Store) -> None:
        stored = store.cells()
        for cell, digest in self._digests.items():
            for first, curves in store.read(digest, len(cell.checkpoints)):
                self._fill(cell, first, curves)
        wanted = set(self._digests.values())
        if stored - wanted and wanted - stored:
            _LOG.warning(
                "The configuration or the version has changed: %s of %s cells start anew.",
                sum(digest not in stored for digest in self._digests.values()),
                len(self._digests),
            )
        runs = len(self._digests) * self._experiment.runs
        if done := runs - sum(int(left.sum()) for left in self.missing.values()):
            _LOG.info(f"Resuming: {done:,} of {runs:,} runs are stored already.")
