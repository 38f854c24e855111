"""Estimate what a policy would have earned, from a log."""

import argparse

from ivbandit import logs
from ivbandit.cli import _common


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("log")
    parser.add_argument("--action", required=True)
    parser.add_argument("--reward", required=True)
    parser.add_argument("--propensity", help="the logged probability or density of the action")
    parser.add_argument(
        "--instruments", type=_common.names, default=[], help="for a confounded log, in its place"
    )
    parser.add_argument(
        "--policy", default="uniform", help="uniform (the default), or a saved policy"
    )
    parser.add_argument("--context", type=_common.names, help="unless the policy knows its own")
    _common.declare_actions(parser)
    parser.add_argument("--revenue", action="store_true", help="value action times reward")
    _common.declare_unit_cost(parser, "value (action - unit cost) times reward")
    parser.add_argument("--json", action="store_true", help="print JSON")
    _common.declare_reading(parser)


def execute(options: argparse.Namespace) -> None:
    names = (
        "action",
        "reward",
        "propensity",
        "instruments",
        "policy",
        "context",
        "actions",
        "revenue",
        "unit_cost",
    )
    with _common.reading(options) as reading:
        result = logs.evaluate(
            options.log, **{name: getattr(options, name) for name in names}, reading=reading
        )
    _common.show(result, options.json)
