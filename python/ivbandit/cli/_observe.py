"""Feed a file of rewards back into a saved policy or a deployment."""

import argparse
from pathlib import Path

from ivbandit import logs
from ivbandit._saving import is_database
from ivbandit._text import printable
from ivbandit.cli import _common, _updating
from ivbandit.deployment import Deployment


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("policy", help="a saved policy, or a deployment")
    parser.add_argument("rewards", type=Path)
    parser.add_argument("--id", default="id", help="the column of decision ids (default: id)")
    parser.add_argument(
        "--reward", default="reward", help="the column of rewards (default: reward)"
    )
    parser.add_argument("--place", help="for slates, the column of places")
    parser.add_argument("--event", help="where rewards add up, the column that names each")
    _common.declare_name(parser)
    parser.add_argument("--taken", help="the column of actions really taken")
    parser.add_argument(
        "--log", type=Path, help="append to this decision log, which evaluate reads"
    )
    parser.add_argument(
        "--skip-unknown", action="store_true", help="pass over unknown, expired and repeated ids"
    )
    _common.declare_reading(parser)


def execute(options: argparse.Namespace) -> None:
    _common.require_distinct(options.log, Path(options.policy), options.rewards)
    given = _common.given_for(logs.observe, options)
    if is_database(options.policy):
        _common.warn_unless(False, options, ["log"], "for a deployment, which is its own log")
        with Deployment(options.policy, name=options.name) as live:
            with _common.reading(options) as reading:
                warnings = logs.observe(live, options.rewards, **given, reading=reading)
            print(f"{live.learn():,} rewards learnt")
    else:
        _common.warn_unless(False, options, ["name"], "for a saved policy")
        with _updating.updating(Path(options.policy), options.log) as (policy, save):
            before = policy.observed
            with _common.reading(options) as reading:
                warnings = logs.observe(policy, options.rewards, **given, reading=reading)
            save()
            learnt = f"{policy.observed - before:,} rewards learnt"
            print(f"{learnt}, {policy.pending:,} decisions still waiting", flush=True)
    for warning in warnings:
        print(f"Warning: {printable(warning)}")
