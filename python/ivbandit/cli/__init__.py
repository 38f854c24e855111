"""The ivbandit command."""

import argparse
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from ivbandit import _core
from ivbandit._addresses import without_password
from ivbandit._names import unknown
from ivbandit._text import printable
from ivbandit._version import __version__
from ivbandit.cli import (
    _common,
    _copy,
    _decide,
    _deploy,
    _evaluate,
    _fit,
    _forget,
    _items,
    _learn,
    _observe,
    _price_list,
    _rebuild,
    _resume,
    _rollback,
    _run,
    _status,
    _versions,
)

__all__ = ["main"]

_COMMANDS = {
    "run": _run,
    "fit": _fit,
    "price-list": _price_list,
    "evaluate": _evaluate,
    "decide": _decide,
    "observe": _observe,
    "deploy": _deploy,
    "items": _items,
    "learn": _learn,
    "status": _status,
    "versions": _versions,
    "rollback": _rollback,
    "resume": _resume,
    "rebuild": _rebuild,
    "forget": _forget,
    "copy": _copy,
}


class _Parser(argparse.ArgumentParser):
    """Takes no abbreviations, offers the nearest flag, and reports a mistake in one line."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        flags = self._option_string_actions
        for word in args:
            if word in _COMMANDS and self._subparsers:
                break
            if word.startswith("--") and word != "--" and word.partition("=")[0] not in flags:
                self.error(unknown("option", word.partition("=")[0], flags))
        return super().parse_known_args(args, namespace)

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        if action.choices is not None and value not in action.choices:
            self.error(unknown(action.dest, value, action.choices))

    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command, and returns its exit status."""
    parser = _Parser(
        prog="ivbandit", description="Kernel bandits that stay right under hidden confounding."
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument(
        "--cmake-dir", action="store_true", help="print the folder for find_package(ivbandit)"
    )
    commands = parser.add_subparsers(dest="command")
    for name, module in _COMMANDS.items():
        module.declare(commands.add_parser(name, help=module.__doc__, description=module.__doc__))
    try:
        options = parser.parse_args(sys.argv[1:] if arguments is None else list(arguments))
        if options.cmake_dir:
            print(_cmake_dir())
        elif options.command:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return _COMMANDS[options.command].execute(options) or 0
        else:
            parser.print_help()
    except (ValueError, TypeError, OSError, MemoryError) as error:
        print(f"ivbandit: {printable(without_password(_reason(error)))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("ivbandit: interrupted", file=sys.stderr)
        return 130
    return 0


def _show_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    _common.warn(str(message))


def _cmake_dir() -> Path:
    # It is installed beside the extension, also where the Python files stay in a checkout.
    return Path(_core.__file__).parent / "share" / "cmake" / "ivbandit"


def _reason(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return "out of memory" if isinstance(error, MemoryError) else str(error)
