"""Run an experiment, or go on with one that was stopped. Prints a table and writes files."""

import argparse
import contextlib
import logging
import sys
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from ivbandit import experiments
from ivbandit._text import printable
from ivbandit.cli import _cluster, _figures, _price_story
from ivbandit.experiments._results import require_policy
from ivbandit.experiments._user_code import explain

_BETWEEN_EXPERIMENTS = """\
Regret is what a policy lost against the arm with the best true effect. With confounded arms
that arm need not earn the most, so IVBandit plays there once for effect and once for reward.

The paper's experiment: Figures 3 and 4 of Gong and Zhang"""


def declare(parser: argparse.ArgumentParser) -> None:
    names = ", ".join(experiments.builtin_names())
    parser.add_argument(
        "experiment",
        nargs="?",
        help=f"{names}, or a TOML file, which may name Python code to run. By default it plays "
        "instruments and paper, and then goes from a confounded log to a price",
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
    figure.add_argument(
        "--width", type=float, metavar="INCHES", help="such as 3.3 for a column, or 6.75 for a page"
    )
    figure.add_argument("--pdf", action="store_true", help="also write each figure as a PDF")


def execute(options: argparse.Namespace) -> int:
    load = partial(experiments.load, runs=options.runs, horizon=options.horizon, seed=options.seed)
    name = "instruments" if options.experiment is None else options.experiment
    experiment = load(name)
    if options.baseline is not None:
        require_policy(experiment, options.baseline)
    _figures.check(options)
    stem = options.out / Path(name).stem
    with _notes_shown(), _cluster.client_for(options) as client:
        results = _run(experiment, stem, options, client)
        if results.cells:
            print(results.summary(baseline=options.baseline), end="\n\n")
        failed = _write(results, stem, options, options.baseline)
        if options.experiment is None:
            print(_BETWEEN_EXPERIMENTS, flush=True)
            stem = options.out / "paper"
            failed |= _write(_run(load("paper"), stem, options, client), stem, options, None)
            _price_story.tell(experiment.seed, options)
    return int(failed)


def _run(
    experiment: experiments.Experiment, stem: Path, options: argparse.Namespace, client: Any
) -> experiments.Results:
    return experiments.run(
        experiment, store=f"{stem}.runs", threads=options.threads, executor=client, progress=True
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


def _write(
    results: experiments.Results, stem: Path, options: argparse.Namespace, baseline: str | None
) -> bool:
    """Writes the files of the cells that finished, and returns whether any other failed."""
    if results.cells:
        _figures.say_written(list(_files(results, stem, options, baseline)))
    for cell, error in results.failures.items():
        failure = f"{cell.policy_label} failed in {cell.world_label}: {explain(error)}"
        print(f"ivbandit: {printable(failure)}", file=sys.stderr)
    return bool(results.failures)


def _files(
    results: experiments.Results, stem: Path, options: argparse.Namespace, baseline: str | None
) -> Iterator[str]:
    """Yields the names of the files. The tables come first, as they cannot be too large to draw."""
    for name, by_run in ((f"{stem}.csv", False), (f"{stem}.parquet", True)):
        results.write(name, by_run=by_run)
        yield name

    from ivbandit import plotting  # matplotlib is slow to import.

    style = {"quantiles": options.quantiles, "log_axes": options.log_axes}
    regret = partial(plotting.regret, results, bound=options.bound, **style)
    yield from _figures.write(regret, str(stem), options)
    paired = f"{stem}-differences"
    if baseline is None:
        _figures.remove(paired, options)
    else:
        differences = partial(plotting.differences, results, baseline, **style)
        yield from _figures.write(differences, paired, options)
