"""Feed a file of rewards back into a saved policy."""

import argparse
from pathlib import Path

from ivbandit import logs
from ivbandit._text import printable
from ivbandit.cli import _common


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("policy", type=Path)
    parser.add_argument("rewards", type=Path)
    parser.add_argument("--id", default="id", help="the column of decision ids (default: id)")
    parser.add_argument(
        "--reward", default="reward", help="the column of rewards (default: reward)"
    )
    parser.add_argument("--taken", help="the column of actions really taken")
    parser.add_argument(
        "--log", type=Path, help="append to this decision log, which evaluate reads"
    )
    _common.declare_reading(parser)


def execute(options: argparse.Namespace) -> None:
    _common.require_distinct(options.log, options.policy, options.rewards)
    with (
        _common.updating(options.policy, options.log) as policy,
        _common.reading(options) as reading,
    ):
        before = policy.observed
        columns = {name: getattr(options, name) for name in ("id", "reward", "taken")}
        warnings = logs.observe(policy, options.rewards, **columns, reading=reading)
    print(
        f"{policy.observed - before:,} rewards learnt, {policy.pending:,} decisions still waiting"
    )
    for warning in warnings:
        print(f"Warning: {printable(warning)}")
