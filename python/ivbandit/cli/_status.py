"""Show a deployment's volume, its waiting and late rewards, and its lift over uniform play."""

import argparse
from pathlib import Path

from ivbandit.cli import _common
from ivbandit.deployment import Deployment


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("deployment", type=Path)
    parser.add_argument("--json", action="store_true", help="print JSON")


def execute(options: argparse.Namespace) -> None:
    with Deployment(options.deployment) as live:
        _common.show(live.status(), options.json)
