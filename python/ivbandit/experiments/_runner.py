"""Runs every cell of an experiment."""

from collections.abc import Callable

from ivbandit.experiments._experiment import Experiment
from ivbandit.experiments._results import Results
from ivbandit.simulation import simulate


def run(
    experiment: Experiment,
    *,
    threads: int | None = None,
    progress: Callable[[int], None] | None = None,
) -> Results:
    """`progress` is called with the number of rounds played since its last call."""
    outcomes = {
        cell: simulate(
            cell.env,
            cell.player,
            cell.horizon,
            experiment.runs,
            experiment.seed,
            threads,
            progress=progress,
        )
        for cell in experiment.cells
    }
    return Results(experiment, outcomes)
