"""Arguments and steps that the commands on logs share."""

import argparse
import contextlib
import inspect
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ivbandit import logs
from ivbandit._progress import progress_bar
from ivbandit._text import printable
from ivbandit.deployment import Deployment, Status
from ivbandit.policies import Interval


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def actions(text: str) -> list[float] | int:
    """2,3,5 is a list; 2:9:15 is 15 levels from 2 to 9; a lone whole number counts one-hot arms."""
    if text.isdecimal():
        return int(text)
    if ":" not in text:
        return [float(word) for word in names(text)]
    low, high, count = text.split(":")
    return list(np.linspace(float(low), float(high), min(int(count), 1_000_001)))


def bounds(text: str) -> Interval:
    """6.5,20 or 6.5:20."""
    ends = names(text.replace(":", ","))
    try:
        return Interval(*map(float, ends))
    except TypeError:
        raise argparse.ArgumentTypeError(
            f"give two numbers, such as 6.5,20, not {text!r}"
        ) from None
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def number_or_text(text: str) -> float | str:

    try:
        return float(text)
    except ValueError:
        return text


def price_bounds(text: str) -> Interval | list[float | str]:
    """Each may be the name of a column."""
    ends = list(map(number_or_text, names(text.replace(":", ","))))
    return ends if len(ends) == 2 and any(isinstance(end, str) for end in ends) else bounds(text)


def declare_sales(parser: Any) -> None:
    parser.add_argument("--censored-at", help="a column of stock, at which a row has sold out")
    off = parser.add_mutually_exclusive_group()
    off.add_argument(
        "--amount-off",
        type=number_or_text,
        help="the full price, if the treatment is a coupon's amount",
    )
    off.add_argument(
        "--share-off",
        type=number_or_text,
        help="the full price, if the treatment is a share off it",
    )


def given_for(function: Callable[..., Any], options: argparse.Namespace) -> dict[str, Any]:
    """A flag has the name of its keyword. These are the flags for a function's keywords."""
    parameters = inspect.signature(function).parameters.values()
    names = (each.name for each in parameters if each.kind is each.KEYWORD_ONLY)
    return {name: getattr(options, name) for name in names if name in options}


def declare_unit_cost(parser: Any, purpose: str) -> None:
    parser.add_argument("--unit-cost", type=number_or_text, help=f"a number or a column; {purpose}")


def declare_actions(parser: Any, bounds_as: str = "actions") -> None:
    parser = parser.add_mutually_exclusive_group()
    parser.add_argument(
        "--bounds",
        type=price_bounds if bounds_as == "bounds" else bounds,
        dest=bounds_as,
        metavar="LOW,HIGH",
        help="any action from LOW to HIGH",
    )
    parser.add_argument(
        "--actions", type=actions, help="such as 2,3,5, or 2:9:15 for 15 from 2 to 9"
    )


def declare_reading(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading a table")
    group.add_argument("--decimal", choices=[".", ","], help="where the numbers do not show it")
    group.add_argument("--encoding", help="default: UTF-8, UTF-16 or Windows-1252, as fits")
    group.add_argument("--sheet", help="default: the first that has the columns")
    group.add_argument(
        "--categorical", type=names, default=[], help="columns of numbered categories"
    )
    group.add_argument(
        "--missing", type=names, help="the only labels, and any numbers, that mean no value"
    )


@contextlib.contextmanager
def reading(options: argparse.Namespace) -> Iterator[logs.ReadOptions]:
    with progress_bar("reading", quiet_below=500_000) as advance:
        yield logs.ReadOptions(**given_for(logs.ReadOptions, options), progress=advance)


def declare_deployment(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("deployment", help="a file, or a postgresql:// address")
    declare_name(parser)


def declare_name(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--name", help="which of a database's deployments (default: default)")


def opened(options: argparse.Namespace) -> Deployment:
    return Deployment(options.deployment, name=options.name)


def show(result: logs.Fit | logs.Plan | logs.Evaluation | Status, as_json: bool) -> None:
    text = json.dumps(result.to_dict(), indent=2) if as_json else result.summary()
    print(*map(printable, text.split("\n")), sep="\n")


def require_distinct(output: Path | None, *others: Path | None) -> None:
    if output and output.resolve() in [other.resolve() for other in others if other]:
        raise ValueError(f"writing to {output} would destroy another file of this command")


def warn(message: str) -> None:
    print(f"Warning: {printable(message)}", file=sys.stderr)


def warn_unless(applies: bool, options: argparse.Namespace, names: Iterable[str], why: str) -> None:
    """Of those flags that were given, and would do nothing."""
    given = [
        f"--{name.replace('_', '-')}" for name in names if getattr(options, name) not in (None, [])
    ]
    if given and not applies:
        warn(f"{' and '.join(given)} will do nothing {why}")
