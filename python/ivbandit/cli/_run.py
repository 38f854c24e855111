"""Run an experiment, or go on with one that was stopped. Prints a table and writes files."""

import argparse
import contextlib
import logging
import sys
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ivbandit import experiments
from ivbandit._saving import replacing
from ivbandit._text import printable
from ivbandit.cli import _cluster
from ivbandit.experiments._results import require_policy


def declare(parser: argparse.ArgumentParser) -> None:
    names = ", ".join(experiments.builtin_names())
    parser.add_argument(
        "experiment",
        nargs="?",
        default="instruments",
        help=f"{names}, or a TOML file (default: instruments)",
    )
    parser.add_argument("--out", type=Path, default="results", help="folder (default: results)")
    parser.add_argument("--runs", type=int, help="runs a cell, in place of the experiment's")
    parser.add_argument("--horizon", type=int, help="rounds a run, in place of the experiment's")
    parser.add_argument("--seed", type=int, help="seed, in place of the experiment's")
    where = parser.add_argument_group("where to run").add_mutually_exclusive_group()
    where.add_argument("--threads", type=int, help="default: every core")
    _cluster.declare(where)
    figure = parser.add_argument_group("the figure")
    figure.add_argument(
        "--quantiles", action="store_true", help="show the median run and the spread, not the mean"
    )
    figure.add_argument("--log-axes", choices=["x", "y", "xy"], help="make these logarithmic")
    figure.add_argument(
        "--baseline", metavar="POLICY", help="also show paired differences from this policy"
    )
    figure.add_argument(
        "--bound",
        action="store_true",
        help="overlay the shape of DIV-ELS's bound, at an arbitrary height",
    )


def execute(options: argparse.Namespace) -> int:
    experiment = experiments.load(
        options.experiment, runs=options.runs, horizon=options.horizon, seed=options.seed
    )
    if options.baseline is not None:
        require_policy(experiment, options.baseline)
    stem = options.out / Path(options.experiment).stem
    results = _run(experiment, Path(f"{stem}.runs"), options)
    if results.cells:
        print(results.summary(baseline=options.baseline))
        print("\nWrote", ", ".join(map(printable, _write(results, stem, options))))
    for cell, error in results.failures.items():
        failure = f"{cell.policy_label} failed in {cell.world_label}: {str(error) or repr(error)}"
        print(f"ivbandit: {printable(failure)}", file=sys.stderr)
    return 1 if results.failures else 0


def _run(
    experiment: experiments.Experiment, store: Path, options: argparse.Namespace
) -> experiments.Results:
    with _notes_shown(), _cluster.client_for(options) as client:
        return experiments.run(
            experiment, store=store, threads=options.threads, executor=client, progress=True
        )


@contextlib.contextmanager
def _notes_shown() -> Iterator[None]:
    """Prints the runner's notes. Failed cells wait for the end, below the table."""
    logger, handler = logging.getLogger("ivbandit"), logging.StreamHandler()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings(action="ignore", category=experiments.CellWarning):
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def _write(results: experiments.Results, stem: Path, options: argparse.Namespace) -> Iterator[str]:
    """Yields the names of the files. The tables come first, as they cannot be too large to draw."""
    for name, by_run in ((f"{stem}.csv", False), (f"{stem}.parquet", True)):
        results.write(name, by_run=by_run)
        yield name

    from ivbandit import plotting  # matplotlib is slow to import.

    style = {"quantiles": options.quantiles, "log_axes": options.log_axes}
    figures = {f"{stem}.png": partial(plotting.regret, results, bound=options.bound, **style)}
    paired = Path(f"{stem}-differences.png")
    paired.unlink(missing_ok=True)  # An old figure must not stand beside new tables.
    if options.baseline is not None:
        figures[str(paired)] = partial(plotting.differences, results, options.baseline, **style)
    for name, draw in figures.items():
        try:
            with replacing(name) as draft:
                draw().savefig(draft, format="png")
            yield name
        except ValueError as error:
            Path(name).unlink(missing_ok=True)
            print(printable(f"{name} was not drawn: {error}"), file=sys.stderr)
