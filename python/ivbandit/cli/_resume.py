"""End a rollback, and serve a deployment's latest policy again."""

import argparse

from ivbandit.cli import _common


def declare(parser: argparse.ArgumentParser) -> None:
    _common.declare_deployment(parser)


def execute(options: argparse.Namespace) -> None:
    with _common.opened(options) as live:
        live.resume()
    print("the latest version is served")
