"""Copy a whole deployment to a new file, or to a database."""

import argparse

from ivbandit.cli import _common


def declare(parser: argparse.ArgumentParser) -> None:
    _common.declare_deployment(parser)
    parser.add_argument("to", help="the file to create, or a postgresql:// address")
    parser.add_argument("--to-name", help="the name of the copy (default: the same as --name)")


def execute(options: argparse.Namespace) -> None:
    with _common.opened(options) as live:
        live.copy_to(options.to, name=options.to_name or options.name).close()
