"""Erase decisions from a deployment's journal. Its next rebuild is without them."""

import argparse

from ivbandit.cli import _common


def declare(parser: argparse.ArgumentParser) -> None:
    _common.declare_deployment(parser)
    parser.add_argument("ids", nargs="+", metavar="id")


def execute(options: argparse.Namespace) -> None:
    with _common.opened(options) as live:
        print(f"{live.forget(options.ids):,} decisions erased")
