"""What an experiment consists of."""

import copy
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ivbandit import _inputs
from ivbandit._inputs import Ints
from ivbandit._names import suggests_keywords
from ivbandit.simulation._simulate import check_sides, checked_delay, checkpoints_for

Point = dict[str, Any]

_MOST_CELLS = 100_000


class Grid:
    """One world or policy for each combination of values: ``Grid(envs.Cubic, rho=[0.1, 0.5])``.

    `make` is called with one value for each keyword.
    """

    def __init__(self, make: Callable[..., Any], /, **values: Iterable[Any]) -> None:
        if not callable(make):
            raise TypeError(f"a grid needs a class or a function to call, got {make!r}")
        self._make, self._values = make, {}
        for key, given in values.items():
            listed = not isinstance(given, str | Mapping) and isinstance(given, Iterable)
            self._values[key] = list(itertools.islice(given, _MOST_CELLS + 1)) if listed else []
            if not self._values[key]:
                raise ValueError(f"a grid needs a list of values for {key!r}, got {given!r}")
        self._size = math.prod(map(len, self._values.values()))

    def _members(self) -> Iterator[tuple[Point, Any]]:
        for values in itertools.product(*self._values.values()):
            point = dict(zip(self._values, values, strict=True))
            yield point, self._make(**point)


@dataclass(frozen=True)
class PerWorld:
    """A policy made for its world: ``PerWorld(lambda world: GKBUCB(family=world.family))``."""

    make: Callable[[Any], Any]


@dataclass(frozen=True, eq=False)
class Cell:
    """One policy in one world. A point is a place in a grid, such as {"rho": 0.5}."""

    world_name: str
    world_point: Point
    world: Any
    policy_name: str
    policy_point: Point
    policy: Any
    checkpoints: Ints
    delay: int = 0

    @property
    def horizon(self) -> int:
        return int(self.checkpoints[-1])

    @property
    def world_label(self) -> str:
        """Such as "Cubic, rho = 0.5"."""
        return label(self.world_name, self.world_point)

    @property
    def policy_label(self) -> str:
        return label(self.policy_name, self.policy_point)

    def __repr__(self) -> str:
        return f"<{self.policy_label} in {self.world_label}>"


class Experiment:
    """Every policy in every world, `runs` times. Run r of a world is the same for all policies.

    worlds, policies: by name, each whatever `ivbandit.simulate` takes, or a `Grid` of them. A
        policy may also be a `PerWorld`. As there, a built-in one lends only its settings.
    checkpoints, delay: as in `ivbandit.simulate`.

    ``a + b`` has the cells of both, for worlds that need their own policies or horizon.
    """

    @suggests_keywords
    def __init__(
        self,
        worlds: Mapping[str, Any],
        policies: Mapping[str, Any],
        *,
        horizon: int = 1024,
        runs: int = 20,
        seed: int = 0,
        checkpoints: Sequence[int] | None = None,
        title: str = "Experiment",
        delay: int = 0,
    ) -> None:
        self.title, self.runs, self.seed = title, _inputs.count(runs, "runs"), _inputs.seed(seed)
        marks = checkpoints_for(_inputs.count(horizon, "horizon"), checkpoints)
        delay = checked_delay(delay)
        _require_room(_size(worlds, "worlds") * _size(policies, "policies"))
        cells, rivals = [], list(_members(policies))
        for name, point, world in _members(worlds):
            for policy_name, policy_point, given in rivals:
                policy = given.make(world) if isinstance(given, PerWorld) else given
                check_sides(world, policy)
                cells.append(
                    Cell(name, point, world, policy_name, policy_point, policy, marks, delay)
                )
        self.cells = _distinct(cells)

    def __add__(self, other: "Experiment") -> "Experiment":
        if not isinstance(other, Experiment):
            return NotImplemented
        if (other.runs, other.seed) != (self.runs, self.seed):
            raise ValueError("experiments can be added only if their runs and seeds are equal")
        _require_room(len(self.cells) + len(other.cells))
        both = copy.copy(self)
        both.cells = _distinct([*self.cells, *other.cells])
        return both

    def __repr__(self) -> str:
        return f"<Experiment {self.title!r}: {len(self.cells)} cells of {self.runs} runs>"


def label(name: str, point: Point) -> str:
    return ", ".join(filter(None, [name, *(f"{key} = {value}" for key, value in point.items())]))


def _size(named: Mapping[str, Any], what: str) -> int:
    if not (isinstance(named, Mapping) and all(isinstance(name, str) for name in named)):
        raise TypeError(f"{what} must be a dictionary by name, got {named!r}")
    if not named:
        raise ValueError(f"an experiment needs at least one entry in {what}")
    return sum(item._size if isinstance(item, Grid) else 1 for item in named.values())


def _members(named: Mapping[str, Any]) -> Iterator[tuple[str, Point, Any]]:
    for name, item in named.items():
        for point, member in item._members() if isinstance(item, Grid) else [({}, item)]:
            yield name, point, member


def _distinct(cells: list[Cell]) -> tuple[Cell, ...]:
    seen, firsts = set(), dict[str, Cell]()
    for cell in cells:
        first = firsts.setdefault(cell.world_label, cell)
        same_world = first.world is cell.world or first.world == cell.world
        same_rounds = np.array_equal(first.checkpoints, cell.checkpoints)
        if not (same_world and same_rounds and first.delay == cell.delay):
            raise ValueError(
                f"{cell.world_label!r} stands for two worlds, or two horizons, delays or sets of "
                "checkpoints; give each its own name"
            )
        if (labels := (cell.world_label, cell.policy_label)) in seen:
            raise ValueError(f"{labels[1]!r} is played twice in {labels[0]!r}")
        seen.add(labels)
    return tuple(cells)


def _require_room(cells: int) -> None:
    if cells > _MOST_CELLS:
        raise ValueError(f"an experiment can have at most {_MOST_CELLS:,} cells, got {cells:,}")
