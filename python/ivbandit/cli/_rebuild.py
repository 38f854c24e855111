"""Learn a deployment's policy again from its journal, and serve it."""

import argparse
from pathlib import Path

from ivbandit._saving import load_policy
from ivbandit.cli import _common


def declare(parser: argparse.ArgumentParser) -> None:
    _common.declare_deployment(parser)
    parser.add_argument(
        "--policy", type=Path, help="a saved policy to begin with (default: as before)"
    )
    parser.add_argument(
        "--exclude",
        nargs=2,
        type=_common.number_or_text,
        action="append",
        metavar=("START", "END"),
        help="leave out these times, such as 2026-03-01T09:00Z; it may be repeated",
    )
    parser.add_argument(
        "--keep-excluded",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="also leave out what earlier rebuilds did",
    )


def execute(options: argparse.Namespace) -> None:
    policy = options.policy and load_policy(options.policy)
    with _common.opened(options) as live:
        learnt = live.rebuild(policy, **_common.given_for(live.rebuild, options))
    print(f"{learnt:,} rewards learnt")
