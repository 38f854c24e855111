"""Makes a world or a policy from a user's class or function, and the keys of a TOML table."""

import copy
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ivbandit import envs
from ivbandit._names import unknown
from ivbandit.experiments._identity import describe
from ivbandit.experiments._user_code import explained
from ivbandit.policies import Policy
from ivbandit.simulation import WholeRun

Arguments = dict[str, Any]
_Parameters = Mapping[str, inspect.Parameter]


@dataclass(frozen=True, repr=False, eq=False)
class _Call:
    """What each run calls. A run gets its own copy of the arguments, as it may change them."""

    _reference: str
    _function: Callable[..., Any]
    _arguments: Arguments
    _settings: Arguments  # With the defaults. A policy may follow those of its world.

    def __repr__(self) -> str:
        shown = (f"{name}={describe(value)}" for name, value in self._settings.items())
        return f"{self._reference}({', '.join(shown)})"

    def _call(self, *first: Any, **more: Any) -> Any:
        return self._function(*first, **copy.deepcopy(self._arguments), **more)


class _World(_Call):
    def __call__(self, rng: np.random.Generator) -> Any:
        return self._call(rng)


class _Policy(_Call):
    def __call__(self, seed: int) -> Any:
        return self._call(seed=seed)


class _UnseededPolicy(_Call):
    def __call__(self, seed: int) -> Any:
        return self._call()


class _Play(_Call):
    def __call__(self, rounds: Any, seed: int) -> Any:
        return self._call(rounds, seed)


def world(reference: str, item: Any, arguments: Arguments) -> Any:
    """`item` yields rounds, given a generator; or it returns a world; or it is a built-in one."""
    if isinstance(item, envs.World):
        _settings(reference, {}, arguments)
        return item
    parameters = _parameters(reference, item)
    first = next(iter(parameters), None)
    if inspect.isgeneratorfunction(item) or first == "rng":
        if first is None or first in arguments:
            raise ValueError(f"{reference} must take a NumPy generator first, such as rng")
        del parameters[first]
        return _World(reference, item, arguments, _settings(reference, parameters, arguments))
    settings = _settings(reference, parameters, arguments)
    with explained(reference):
        made = item(**copy.deepcopy(arguments))
    if isinstance(made, envs.World):
        return made
    if not callable(made):
        raise ValueError(f"{reference} must yield envs.Round or return a world, and gave {made!r}")
    return _World(reference, _play_made, {"make": item, "arguments": arguments}, settings)


def policy(reference: str, item: Any, arguments: Arguments) -> Any:
    """`item` makes a policy, or is one, or plays a whole run.

    One is made now, so that a mistake shows before any run.
    """
    if isinstance(item, WholeRun) or (hasattr(item, "choose") and not isinstance(item, type)):
        _settings(reference, {}, arguments)
        return item
    parameters = _parameters(reference, item)
    if _plays_whole_runs(item, parameters, arguments):
        del parameters["rounds"], parameters["seed"]
        settings = _settings(reference, parameters, arguments)
        return WholeRun(_Play(reference, item, arguments, settings))
    takes_seed = parameters.pop("seed", None) is not None
    settings = _settings(reference, parameters, arguments)
    make = (_Policy if takes_seed else _UnseededPolicy)(reference, item, arguments, settings)
    with explained(reference):
        made = make(0)
    if isinstance(made, WholeRun):
        return make if takes_seed else made  # Made once, it is compiled once.
    for method in ("choose", "observe"):
        if not hasattr(made, method):
            kind = type(made).__name__
            raise ValueError(f"{reference} must make a policy, and a {kind} has no {method} method")
    # The simulator seeds its copies of a built-in policy, which would otherwise all draw alike.
    return made if isinstance(made, Policy) and made._has_core and not takes_seed else make


def _plays_whole_runs(item: Any, parameters: _Parameters, arguments: Arguments) -> bool:
    """A maker of policies may take a number of `rounds` too, but from a key or a default."""
    if isinstance(item, type) or list(parameters)[:2] != ["rounds", "seed"]:
        return False
    return "rounds" not in arguments and parameters["rounds"].default is inspect.Parameter.empty


def _play_made(rng: np.random.Generator, make: Callable[..., Any], arguments: Arguments) -> Any:
    """The world is made anew for each run, since a function within a function has no pickle."""
    return make(**arguments)(rng)


def _parameters(reference: str, item: Any) -> dict[str, inspect.Parameter]:
    if not callable(item):
        raise ValueError(f"{reference} must be a class or a function, and is {item!r}")
    return dict(inspect.signature(item).parameters)


def _settings(reference: str, parameters: _Parameters, arguments: Arguments) -> Arguments:
    """The arguments with the defaults, once it is clear that they fit the parameters."""
    named = {
        name: each
        for name, each in parameters.items()
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }
    if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        for key in (key for key in arguments if key not in named):
            raise ValueError(unknown("key", key, named))
    settings = {name: each.default for name, each in named.items()} | arguments
    for name in (name for name, value in settings.items() if value is inspect.Parameter.empty):
        raise ValueError(f"{reference} needs the key {name!r}")
    return settings
