"""Learn a deployment's settled rewards, publish its policy, and prune old decisions if asked."""

import argparse
from pathlib import Path

from ivbandit.cli import _common


def declare(parser: argparse.ArgumentParser) -> None:
    _common.declare_deployment(parser)
    parser.add_argument("--older-than", type=float, help="prune what is so many seconds old")
    parser.add_argument(
        "--export", type=Path, help="write the log, or what is pruned, to this file"
    )


def execute(options: argparse.Namespace) -> None:
    with _common.opened(options) as live:
        print(f"{live.learn():,} rewards learnt")
        if options.older_than is not None:
            print(f"{live.prune(options.older_than, export=options.export):,} decisions pruned")
        elif options.export:
            live.export(options.export)
