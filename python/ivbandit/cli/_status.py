"""Show a deployment's volume, how far its learning lags, and its lift over uniform play."""

import argparse
from pathlib import Path

from ivbandit.cli import _common


def declare(parser: argparse.ArgumentParser) -> None:
    _common.declare_deployment(parser)
    parser.add_argument("--report", type=Path, help="write an HTML page with the lift over time")
    parser.add_argument("--json", action="store_true", help="print JSON")


def execute(options: argparse.Namespace) -> None:
    with _common.opened(options) as live:
        _common.show(
            live.write_report(options.report) if options.report else live.status(), options.json
        )
