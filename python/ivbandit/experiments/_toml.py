"""Reads an experiment from TOML. Every error names the key that caused it."""

import contextlib
import itertools
import math
import operator
import os
import tomllib
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import Any

from ivbandit import _inputs, envs, epochs, kernels, policies
from ivbandit._names import keywords, unknown
from ivbandit.experiments._experiment import Cell, Experiment

Table = dict[str, Any]

_BUILTIN = Path(__file__).parent / "builtin"
_MOST_CELLS = 100_000


def builtin_names() -> list[str]:
    """The experiments that come with the package."""
    return sorted(path.stem for path in _BUILTIN.glob("*.toml"))


def load(
    source: str | os.PathLike[str],
    *,
    runs: int | None = None,
    horizon: int | None = None,
    seed: int | None = None,
) -> Experiment:
    """A built-in experiment by its name, or a TOML file. The options override its settings."""
    path = _BUILTIN / f"{source}.toml" if source in builtin_names() else Path(source)
    if not path.suffix and not path.is_file():
        raise ValueError(unknown("experiment", str(source), builtin_names()))
    with _at(path.name):
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        _only(table, ["title", "horizon", "runs", "seed", "worlds", "policies"])
        cells = tuple(itertools.islice(_cells(table, horizon), _MOST_CELLS + 1))
        if len(cells) > _MOST_CELLS:
            raise ValueError(f"an experiment can have at most {_MOST_CELLS} cells")
        return Experiment(
            path.stem,
            str(table.get("title", path.stem)),
            cells,
            _inputs.count(table.get("runs", 20) if runs is None else runs, "runs"),
            _inputs.seed(table.get("seed", 0) if seed is None else seed),
        )


def _cells(table: Table, horizon: int | None) -> Iterator[Cell]:
    for index, world in enumerate(_entries(table, "worlds")):
        with _at(f"worlds[{index}]"):
            name = str(world.get("name", world.get("type")))
            own_horizon = world.get("horizon", table.get("horizon", 1024))
            rounds = _inputs.count(own_horizon if horizon is None else horizon, "horizon")
            variants = [
                (variant, _build(envs, settings, own=("name", "horizon", "policies")))
                for variant, settings in _grid(world)
            ]
        entries = _entries(world if "policies" in world else table, "policies")
        for variant, env in variants:
            for place, entry in enumerate(entries):
                with _at(f"policies[{place}]"):
                    for point, settings in _grid(entry):
                        label = str(entry.get("name", entry.get("type")))
                        label = f"{label}, {point}" if point else label
                        player = _build(policies, settings, own=("name",), env=env)
                        yield Cell(name, variant, label, env, player, rounds)


def _entries(table: Table, key: str) -> list[Table]:
    entries = table.get(key)
    if not (entries and isinstance(entries, list) and all(isinstance(e, dict) for e in entries)):
        raise ValueError(f"expected at least one [[{key}]] table")
    return entries


def _grid(entry: Table) -> Iterator[tuple[str, Table]]:
    """A label and the settings for each combination in the entry's grid."""
    grid = entry.get("grid", {})
    if not (isinstance(grid, dict) and all(v and isinstance(v, list) for v in grid.values())):
        raise ValueError("grid must give a list of values for each key, as in { rho = [0.1, 0.5] }")
    if math.prod(map(len, grid.values())) > _MOST_CELLS:
        raise ValueError(f"an experiment can have at most {_MOST_CELLS} cells")
    fixed = {key: value for key, value in entry.items() if key != "grid"}
    for values in itertools.product(*grid.values()):
        point = dict(zip(grid, values, strict=True))
        yield ", ".join(f"{key} = {value}" for key, value in point.items()), fixed | point


def _build(module: Any, table: Table, own: tuple[str, ...] = (), env: Any = None) -> Any:
    """Calls the class that `type` names with the other keys, except the table's `own`."""
    bases = (envs.Environment, kernels.Kernel, policies.Policy, epochs.Schedule)
    kinds = [
        name
        for name in module.__all__
        if any(base in getattr(module, name).__mro__[1:] for base in bases)
    ]
    if "type" not in table:
        raise ValueError(f"type is missing; choose from: {', '.join(kinds)}")
    if table["type"] not in kinds:
        raise ValueError(unknown("type", table["type"], kinds))
    kind = getattr(module, table["type"])
    parameters = keywords(kind.__init__)
    _only(table, [*parameters, *own, "type", "grid"])
    arguments = {}
    for key in parameters.keys() & table.keys():
        with _at(key):
            arguments[key] = _value(key, table[key], env)
    return kind(**arguments)


def _value(key: str, value: Any, env: Any) -> Any:
    if key.endswith("kernel"):
        return _kernel(value)
    if not isinstance(value, dict):
        return value
    if key == "schedule":
        return _build(epochs, value)
    _only(value, ["world", "power", "times"])
    settings = {} if env is None else env._settings
    if value.get("world") not in settings:
        raise ValueError(unknown("world setting", value.get("world"), settings))
    setting = settings[value["world"]]
    return setting if len(value) == 1 else value.get("times", 1) * setting ** value.get("power", 1)


def _kernel(table: Any) -> kernels.Kernel:
    if not isinstance(table, dict):
        raise ValueError(f'expected a table such as {{ type = "RBF" }}, got {table!r}')
    kernel: kernels.Kernel
    for key, combine in (("sum", operator.add), ("product", operator.mul)):
        if key in table:
            _only(table, [key, "on", "scale"])
            kernel = reduce(combine, map(_kernel, _entries(table, key)))
            break
    else:
        kernel = _build(kernels, table, own=("on", "scale"))
    if "on" in table:
        kernel = kernel.on(table["on"])
    return _inputs.number(table["scale"], "scale") * kernel if "scale" in table else kernel


def _only(table: Table, valid: list[str]) -> None:
    for key in table:
        if key not in valid:
            raise ValueError(unknown("key", key, valid))


@contextlib.contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        raise ValueError(f"{place}: {error}") from None
