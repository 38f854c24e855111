"""Serve an earlier version of a deployment's policy, until you resume or rebuild."""

import argparse

from ivbandit.cli import _common


def declare(parser: argparse.ArgumentParser) -> None:
    _common.declare_deployment(parser)
    parser.add_argument("version", type=int)


def execute(options: argparse.Namespace) -> None:
    with _common.opened(options) as live:
        live.rollback(options.version)
    print(f"version {options.version} is served")
