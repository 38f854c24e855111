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
    """A family of worlds or of policies, with one member for each combination of values.

    Args:
        make: A class or a function. It is called with one value for each keyword.
        **values: For each argument of `make` that should vary, the values to try.

    Example:
        >>> import ivbandit as ivb
        >>> from ivbandit.experiments import Experiment, Grid
        >>> worlds = {"Cubic": Grid(ivb.envs.Cubic, rho=[0.1, 0.5])}
        >>> Experiment(worlds, {"Uniform": ivb.Uniform()}).cells
        (<Uniform in Cubic, rho = 0.1>, <Uniform in Cubic, rho = 0.5>)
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
    """A policy that is made anew for each world, so that it can follow the world's settings.

    Args:
        make: A function from a world to a policy.

    Attributes:
        make: That function.

    Example:
        >>> import ivbandit as ivb
        >>> from ivbandit.experiments import Experiment, PerWorld
        >>> matching = PerWorld(lambda world: ivb.GKBUCB(family=world.family))
        >>> Experiment({"counts": ivb.envs.RandomFunction("poisson")}, {"GKBUCB": matching}).cells
        (<GKBUCB in counts>,)
    """

    make: Callable[[Any], Any]


@dataclass(frozen=True, eq=False)
class Cell:
    """One policy in one world. An `Experiment` makes its own cells.

    Attributes:
        world_name: The name under which the world was given.
        world_point: The world's place in its `Grid`, such as ``{"rho": 0.5}``, or an empty one.
        world: The world.
        policy_name: The name under which the policy was given.
        policy_point: The policy's place in its `Grid`, or an empty one.
        policy: The policy, or the function that makes one for each run.
        checkpoints: The rounds after which results are kept, in rising order.
        delay: The number of rounds by which each reward is late.

    Example:
        >>> from ivbandit import experiments
        >>> cell = experiments.load("paper").cells[0]
        >>> cell.world_label, cell.policy_label, cell.horizon
        ('K = 4, rho = 0.01', 'DIVELS', 1024)
    """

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
        """The number of rounds in each run."""
        return int(self.checkpoints[-1])

    @property
    def world_label(self) -> str:
        """The world's name with its place in the grid, such as "Cubic, rho = 0.5"."""
        return label(self.world_name, self.world_point)

    @property
    def policy_label(self) -> str:
        """The policy's name with its place in the grid, such as "KernelUCB, width = 3"."""
        return label(self.policy_name, self.policy_point)

    def __repr__(self) -> str:
        return f"<{self.policy_label} in {self.world_label}>"


class Experiment:
    """A plan to play every policy in every world, many times over.

    A run draws the same instance of its world, and the same noise, for every policy. Where worlds
    need policies or horizons of their own, add two experiments: ``a + b`` has the cells of both.

    Args:
        worlds: The worlds by name. Each is what `ivbandit.simulate` takes, or a `Grid` of those.
        policies: The policies by name. Each is what `ivbandit.simulate` takes, a `PerWorld`, or a
            `Grid` of those. Each run of a built-in policy starts from all that it has learnt.
        horizon: The number of rounds in each run.
        runs: The number of runs of each cell.
        seed: The seed from which every run gets its own.
        checkpoints: The rounds after which results are kept, besides the last. By default they are
            the powers of two and 64 evenly spaced rounds.
        title: The title of the figures and of the progress bar.
        delay: The number of rounds by which each reward is late.

    Attributes:
        cells: A `Cell` for each policy in each world.
        runs: The number of runs of each cell.
        seed: The seed from which every run gets its own.
        title: The title of the figures and of the progress bar.

    Example:
        >>> import ivbandit as ivb
        >>> rivals = {"IVBandit": ivb.IVBandit(), "KernelUCB": ivb.KernelUCB()}
        >>> ivb.experiments.Experiment({"Crossing": ivb.envs.Crossing()}, rivals, title="Trial")
        <Experiment 'Trial': 2 cells of 20 runs>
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
        # The code that a TOML file named. It stands first, so that a pickle loads it first.
        self._sources: tuple[object, ...] = ()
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
        both._sources = self._sources + other._sources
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
