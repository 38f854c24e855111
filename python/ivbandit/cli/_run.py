"""Run an experiment: print a table, and write a figure and a CSV file."""

import argparse
from pathlib import Path

import numpy as np

from ivbandit import experiments
from ivbandit._text import aligned
from ivbandit.cli._terminal import progress_bar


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
    parser.add_argument("--threads", type=int, help="default: every core")
    parser.add_argument(
        "--bound", action="store_true", help="overlay the growth rate of DIV-ELS's regret bound"
    )


def execute(options: argparse.Namespace) -> None:
    experiment = experiments.load(
        options.experiment, runs=options.runs, horizon=options.horizon, seed=options.seed
    )
    options.out.mkdir(parents=True, exist_ok=True)
    rounds = experiment.runs * sum(cell.horizon for cell in experiment.cells)
    with progress_bar(experiment.name) as advance:
        results = experiments.run(
            experiment, threads=options.threads, progress=lambda played: advance(played, rounds)
        )

    rows = []
    for cell, result in results.cells.items():
        final = result.final_regret
        numbers = [f"{value:,.0f}" for value in (final.mean(), np.median(final), final.max())]
        error = f"{result.final_error.mean():.3f}"
        rows.append([cell.world, cell.variant, cell.policy, *numbers, error])
    header = ["world", "", "policy", "mean regret", "median", "worst", "error of f"]
    print(*aligned([header, *rows], labels=2 + any(row[1] for row in rows)), sep="\n")

    from ivbandit import plotting  # matplotlib is slow to import.

    table, figure = (options.out / f"{experiment.name}.{kind}" for kind in ("csv", "png"))
    results.write_csv(table)
    plotting.regret(results, bound=options.bound).savefig(figure)
    print(f"\nWrote {figure} and {table}")
