"""What an experiment consists of."""

from dataclasses import dataclass

from ivbandit.envs import Environment
from ivbandit.policies import Policy


@dataclass(frozen=True)
class Cell:
    """One policy in one environment. Cells with the same `world` share a panel of the figure."""

    world: str
    variant: str  # The environment's place in its grid, such as "rho = 0.5".
    policy: str
    env: Environment
    player: Policy
    horizon: int


@dataclass(frozen=True)
class Experiment:
    name: str
    title: str
    cells: tuple[Cell, ...]
    runs: int
    seed: int
