"""Estimate what a policy would have earned, from a log."""

import argparse
from pathlib import Path

from ivbandit import logs
from ivbandit._addresses import is_address
from ivbandit._saving import is_database
from ivbandit.cli import _common
from ivbandit.deployment import Deployment


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("log", help="a table, or a deployment")
    _common.declare_name(parser)
    parser.add_argument("--action", required=True)
    parser.add_argument("--reward", required=True)
    parser.add_argument("--propensity", help="the logged probability or density of the action")
    parser.add_argument(
        "--instruments", type=_common.names, default=[], help="for a confounded log, in its place"
    )
    parser.add_argument(
        "--policy", default="uniform", help="uniform (the default), or a saved policy"
    )
    parser.add_argument("--policy-column", help="in its place, a column of the actions to value")
    parser.add_argument("--baseline", help="logged, uniform or a saved policy, to give a lift over")
    parser.add_argument(
        "--anytime", action="store_true", help="intervals that hold however often you look"
    )
    parser.add_argument("--available", help="a column that lists each row's actions on offer")
    parser.add_argument("--context", type=_common.names, help="unless the policy knows its own")
    _common.declare_actions(parser)
    parser.add_argument("--revenue", action="store_true", help="value action times reward")
    _common.declare_unit_cost(parser, "value (action - unit cost) times reward")
    parser.add_argument("--cluster", help="a column whose rows may resemble each other")
    parser.add_argument("--weights", help="a column of the rounds that each row stands for")
    parser.add_argument("--json", action="store_true", help="print JSON")
    _common.declare_reading(parser)


def execute(options: argparse.Namespace) -> None:
    log = options.log
    if is_address(log) or (Path(log).is_file() and is_database(log)):
        with Deployment(log, name=options.name) as live:
            log = live.log()
    with _common.reading(options) as reading:
        result = logs.evaluate(log, **_common.given_for(logs.evaluate, options), reading=reading)
    _common.show(result, options.json)
