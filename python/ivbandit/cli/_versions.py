"""List the versions of a deployment's policy that are kept."""

import argparse

from ivbandit._text import aligned
from ivbandit.cli import _common


def declare(parser: argparse.ArgumentParser) -> None:
    _common.declare_deployment(parser)


def execute(options: argparse.Namespace) -> None:
    with _common.opened(options) as live:
        kept = live.versions().to_pylist()
    rows = [
        [
            f"{row['time']:%Y-%m-%dT%H:%M:%SZ}",
            str(row["version"]),
            f"{row['rewards_learnt']:,}",
            "served" * row["served"],
        ]
        for row in kept
    ]
    print(*aligned([["Published", "Version", "Rewards learnt", ""], *rows]), sep="\n")
