"""Describes what Python programs and shell scripts can call."""

import argparse
import contextlib
import importlib
import inspect
import typing
from unittest import mock

from ivbandit import cli

MODULES = ("", ".envs", ".epochs", ".experiments", ".explore", ".kernels", ".logs", ".plotting")
MODULES += (".policies", ".regression", ".simulation", ".theory")


def parameters(function):
    """As in a signature, with the keys of `**options` spelt out and `*` before keywords."""
    found = []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD and typing.get_args(parameter.annotation):
            found += [
                f"*{key}="
                for key in getattr(typing.get_args(parameter.annotation)[0], "__annotations__", ())
            ]
            continue
        star = "*" * (parameter.kind in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD))
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        found.append(f"{star}{name}{default}")
    return found


def members(kind):
    found = {}
    for name in {*dir(kind), *getattr(kind, "__dataclass_fields__", ())}:
        if name[0] == "_" and name not in ("__init__", "__call__"):
            continue
        member = getattr(kind, name, None)
        if inspect.isfunction(inspect.unwrap(member)):
            found[f".{name}"] = parameters(member)
        elif name[0] != "_" and not hasattr(Warning, name) and not hasattr(tuple, name):
            found[f".{name}"] = None
    if issubclass(kind, tuple):
        found["._fields"] = list(kind._fields)
    return found


def python_names():
    """Each public name, with its parameters if it can be called."""
    found, seen = {}, set()
    for module in (importlib.import_module(f"ivbandit{suffix}") for suffix in MODULES):
        for name in module.__all__:
            item, path = getattr(module, name), f"{module.__name__}.{name}"
            found[path] = parameters(item) if inspect.isfunction(item) else None
            if inspect.isclass(item) and item not in seen:
                seen.add(item)
                found |= {path + suffix: value for suffix, value in members(item).items()}
    return found


def command_flags():
    """Each argument of each command: how many values it takes, its default, and if it is needed."""
    parsers = []

    def capture(parser, *_):
        parsers.append(parser)
        raise SystemExit

    with (
        mock.patch.object(argparse.ArgumentParser, "parse_known_args", capture),
        contextlib.suppress(SystemExit),
    ):
        cli.main([])
    found = {}
    for parser in parsers:
        for action in parser._actions:
            if isinstance(action, argparse._SubParsersAction):
                parsers += action.choices.values()
                continue
            for flag in action.option_strings or [action.dest]:
                found[f"{parser.prog} {flag}"] = [
                    action.nargs,
                    repr(action.default),
                    action.required,
                ]
    return found
