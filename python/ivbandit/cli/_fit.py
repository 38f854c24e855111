"""Estimate the effect of a treatment from a confounded log."""

import argparse
import dataclasses
import json

from ivbandit import logs
from ivbandit.cli._terminal import print_table


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("log", help="a CSV file")
    parser.add_argument("--outcome", required=True)
    parser.add_argument("--treatment", required=True, type=names)
    parser.add_argument("--instruments", required=True, type=names)
    parser.add_argument("--controls", type=names, default=[])
    parser.add_argument("--kernel", choices=["linear"], default="linear")
    parser.add_argument("--json", action="store_true", help="print JSON")


def execute(options: argparse.Namespace) -> None:
    fit = logs.fit(
        options.log,
        outcome=options.outcome,
        treatment=options.treatment,
        instruments=options.instruments,
        controls=options.controls,
    )
    if options.json:
        print(json.dumps(dataclasses.asdict(fit), indent=2))
        return
    rows = [[name, f"{e.estimate:.7g}", f"{e.std_error:.6g}"] for name, e in fit.effects.items()]
    print_table(["treatment", "effect", "std. error (HC1)"], rows, labels=1)
    print(f"\n{fit.rows:,} rows", *fit.warnings, sep="\n")
