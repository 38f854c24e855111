"""Reads an experiment from TOML. Every error names the key that caused it."""

import contextlib
import itertools
import math
import operator
import os
import tomllib
from collections.abc import Callable, Iterator
from functools import partial, reduce
from pathlib import Path
from typing import Any

from ivbandit import _inputs, envs, epochs, kernels, policies
from ivbandit._names import keywords, suggests_keywords, unknown
from ivbandit.experiments._experiment import Experiment, Grid, PerWorld

Table = dict[str, Any]

_BUILTIN = Path(__file__).parent / "builtin"
# Settings of the rounds, which a world may give in place of those at the top of the file.
_TIMING = ("horizon", "checkpoints", "delay")


def builtin_names() -> list[str]:
    """The experiments that come with the package."""
    return sorted(path.stem for path in _BUILTIN.glob("*.toml"))


@suggests_keywords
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
    overrides = {
        key: _inputs.seed(value) if key == "seed" else _inputs.count(value, key)
        for key, value in {"runs": runs, "horizon": horizon, "seed": seed}.items()
        if value is not None
    }
    with _at(path.name):
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        _only(table, ["title", *_TIMING, "runs", "seed", "worlds", "policies"])
        shared: Table = {"title": str(table.get("title", path.stem))} | _picked(
            table, "runs", "seed"
        )
        parts = []
        for name, place, world in _named(table, "worlds"):
            own = ("name", *_TIMING, "policies")
            settings: Table = shared | _picked(table | world, *_TIMING) | overrides
            if "checkpoints" in settings:  # Those beyond this world's horizon are left out.
                marks = _inputs.integers(settings["checkpoints"], "checkpoints")
                last = _inputs.count(settings.get("horizon", 1024), "horizon")
                settings["checkpoints"] = marks[marks <= last]
            worlds = {name: _grid(place, world, partial(_build, envs, own=own))}
            owner, prefix = (world, f"{place}.") if "policies" in world else (table, "")
            players = {
                label: _grid(prefix + where, entry, partial(_policy, prefix + where))
                for label, where, entry in _named(owner, "policies")
            }
            parts.append(Experiment(worlds, players, **settings))
        return reduce(operator.add, parts)


def _picked(table: Table, *keys: str) -> Table:
    return {key: table[key] for key in keys if key in table}


def _entries(table: Table, key: str) -> list[Table]:
    entries = table.get(key)
    if not (entries and isinstance(entries, list) and all(isinstance(e, dict) for e in entries)):
        raise ValueError(f"expected at least one [[{key}]] table")
    return entries


def _named(table: Table, key: str) -> Iterator[tuple[str, str, Table]]:
    """Yields (name, place in the file, entry). A name that repeats gets a number."""
    taken: set[str] = set()
    for index, entry in enumerate(_entries(table, key)):
        base = str(entry.get("name", entry.get("type", "")))
        names = (f"{base} ({count})" if count > 1 else base for count in itertools.count(1))
        taken.add(name := next(name for name in names if name not in taken))
        yield name, f"{key}[{index}]", entry


def _grid(place: str, entry: Table, build: Callable[[Table], Any]) -> Grid:
    fixed = {key: value for key, value in entry.items() if key != "grid"}

    def make(**point: Any) -> Any:
        with _at(place):
            return build(fixed | point)

    with _at(place):
        grid = entry.get("grid", {})
        if not isinstance(grid, dict):
            raise ValueError("grid must be a table, such as { rho = [0.1, 0.5] }")
        for key in grid.keys() & {"name", *_TIMING, "policies"}:
            raise ValueError(f"{key} cannot vary in a grid; give each value an entry of its own")
        for key in grid.keys() & fixed.keys():
            raise ValueError(f"{key} is both fixed and in the grid")
        if "seed" in entry | grid:
            raise ValueError(
                "each run seeds its own world and policy; set seed and runs at the top"
            )
        return Grid(make, **grid)


def _policy(place: str, table: Table) -> PerWorld:
    def make(world: Any) -> Any:
        with _at(place):
            return _build(policies, table, own=("name",), world=world)

    return PerWorld(make)


def _build(module: Any, table: Table, own: tuple[str, ...] = (), world: Any = None) -> Any:
    """Calls the class that `type` names with the other keys, except the table's `own`."""
    bases = (envs.World, kernels.Kernel, policies.Policy, epochs.Schedule)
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
    _only(table, [*parameters, *own, "type", *(["grid"] if "name" in own else [])])
    arguments = {}
    for key in (key for key in table if key in parameters):
        with _at(key):
            arguments[key] = _value(key, table[key], world)
    return kind(**arguments)


def _value(key: str, value: Any, world: Any) -> Any:
    if key.endswith("kernel"):
        return _kernel(value, world)
    if not isinstance(value, dict):
        return value
    if key == "schedule":
        return _build(epochs, value, world=world)
    _only(value, ["world", "power", "times"])
    settings = {} if world is None else world._settings
    if value.get("world") not in settings:
        raise ValueError(unknown("world setting", value.get("world"), settings))
    setting = settings[value["world"]]
    if len(value) == 1:
        return setting
    times, power = value.get("times", 1), value.get("power", 1)
    if not all(isinstance(part, int | float) for part in (setting, times, power)):
        raise ValueError(f"power, times and the world's {value['world']} must be numbers")
    try:
        scaled = times * math.pow(setting, power)
    except (ValueError, OverflowError):
        raise ValueError(f"{setting} to the power {power} is not a finite number") from None
    return int(scaled) if scaled.is_integer() else scaled


def _kernel(table: Any, world: Any) -> kernels.Kernel:
    if not isinstance(table, dict):
        raise ValueError(f'expected a table such as {{ type = "RBF" }}, got {table!r}')
    kernel: kernels.Kernel
    for key, combine in (("sum", operator.add), ("product", operator.mul)):
        if key in table:
            _only(table, [key, "on", "scale"])
            kernel = reduce(combine, (_kernel(part, world) for part in _entries(table, key)))
            break
    else:
        kernel = _build(kernels, table, own=("on", "scale"), world=world)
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
