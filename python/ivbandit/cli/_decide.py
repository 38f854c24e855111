"""Make a decision for each row of a file. The saved policy remembers them until their rewards."""

import argparse
import contextlib
import csv
import sys
from pathlib import Path

from ivbandit import logs
from ivbandit._text import printable, spreadsheet_safe
from ivbandit.cli import _common


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("policy", type=Path)
    parser.add_argument("contexts", type=Path)
    parser.add_argument("--out", type=Path, help="the CSV file to write (default: print)")
    parser.add_argument("--log", type=Path, help="append expired decisions to this decision log")
    parser.add_argument("--context", type=_common.names, help="unless the policy knows its own")
    _common.declare_actions(parser)
    parser.add_argument(
        "--instruments", type=_common.names, default=[], help="for a confounded context"
    )
    _common.declare_reading(parser)


def execute(options: argparse.Namespace) -> None:
    _common.require_distinct(options.out, options.policy, options.contexts, options.log)
    _common.require_distinct(options.log, options.policy, options.contexts)
    with contextlib.ExitStack() as stack:
        # Decisions are shown only once they are saved, and saved only if they can be shown.
        with (
            _common.updating(options.policy, options.log) as policy,
            _common.reading(options) as reading,
        ):
            expired = policy.expired
            given = {name: getattr(options, name) for name in ("context", "actions", "instruments")}
            columns = logs.decide(policy, options.contexts, **given, reading=reading)
            out = (
                stack.enter_context(open(options.out, "w", newline="", encoding="utf-8"))
                if options.out
                else sys.stdout
            )
        if out.isatty():
            columns["action"] = [printable(str(action)) for action in columns["action"]]
        writer = csv.writer(out, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(map(spreadsheet_safe, row) for row in zip(*columns.values(), strict=True))
    counts = f"{len(columns['id']):,} decided, {policy.expired - expired:,} expired"
    print(f"{counts}, {policy.pending:,} waiting for a reward", file=sys.stderr)
