"""Make a decision for each row of a file. A policy or a deployment remembers them for rewards."""

import argparse
import contextlib
import csv
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO

from ivbandit import logs
from ivbandit._saving import is_database, replacing
from ivbandit._text import printable, spreadsheet_safe
from ivbandit.cli import _common, _updating
from ivbandit.deployment import Deployment
from ivbandit.tables._files import rereadable
from ivbandit.tables._reader import open_source
from ivbandit.tables._source import matches

Columns = dict[str, list[Any]]


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("policy", help="a saved policy, or a deployment")
    parser.add_argument("contexts", type=Path)
    parser.add_argument("--out", type=Path, help="the CSV file to write (default: print)")
    parser.add_argument("--log", type=Path, help="append expired decisions to this decision log")
    parser.add_argument("--context", type=_common.names, help="unless the policy knows its own")
    _common.declare_actions(parser)
    parser.add_argument("--available", help="the actions that may be chosen, or a column of them")
    parser.add_argument("--k", type=int, help="choose slates of so many places")
    _common.declare_name(parser)
    parser.add_argument("--id", help="for a deployment, a column of your own ids")
    parser.add_argument(
        "--instruments", type=_common.names, default=[], help="for a confounded context"
    )
    _common.declare_reading(parser)


def execute(options: argparse.Namespace) -> None:
    _common.require_distinct(options.out, Path(options.policy), options.contexts, options.log)
    _common.require_distinct(options.log, Path(options.policy), options.contexts)
    if is_database(options.policy):
        _common.warn_unless(False, options, ["log"], "for a deployment, which is its own log")
        with Deployment(options.policy, name=options.name) as live, contextlib.ExitStack() as stack:
            stack.enter_context(live._journal.transaction())
            columns = _decided(live, options)
            # A journal takes nothing back, so the decisions are shown before they are committed.
            _write(columns, options.out, lambda: None, stack.close)
        print(f"{len(columns['id']):,} decided", file=sys.stderr)
        return
    _common.warn_unless(False, options, ["name"], "for a saved policy")
    with _updating.updating(Path(options.policy), options.log) as (policy, save):
        expired, unfamiliar = policy.expired, policy.unfamiliar
        columns = _decided(policy, options)
        _write(columns, options.out, save, lambda: None)
    counts = f"{len(columns['id']):,} decided, {policy.expired - expired:,} expired"
    print(f"{counts}, {policy.pending:,} waiting for a reward", file=sys.stderr)
    if count := policy.unfamiliar - unfamiliar:
        _common.warn(
            f"{count:,} values were missing, or were categories that the policy had not seen"
        )


def _decided(policy: Any, options: argparse.Namespace) -> Columns:
    given, contexts = _common.given_for(logs.decide, options), rereadable(options.contexts)
    with _common.reading(options) as reading:
        listed = options.available
        if listed and not matches(listed, open_source(contexts, [listed], reading).names, False):
            given["available"] = _common.names(listed)
        return logs.decide(policy, contexts, **given, reading=reading)


def _write(
    columns: Columns, out: Path | None, save: Callable[[], None], commit: Callable[[], None]
) -> None:
    """A file takes its place last of all. A stream cannot be taken back, so `save` precedes it."""
    if out and (out.is_file() or not out.exists()):
        with replacing(out, ",".join(columns).encode()) as draft:
            with draft.open("w", newline="", encoding="utf-8") as file:
                _write_rows(columns, file)
            save()
            commit()
        return
    save()
    with (
        out.open("w", newline="", encoding="utf-8")
        if out
        else contextlib.nullcontext(sys.stdout) as stream
    ):
        _write_rows(columns, stream)
    commit()


def _write_rows(columns: Columns, file: TextIO) -> None:
    rows = (map(spreadsheet_safe, row) for row in zip(*columns.values(), strict=True))
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(
        ([printable(str(cell)) for cell in row] for row in rows) if file.isatty() else rows
    )
    file.flush()
