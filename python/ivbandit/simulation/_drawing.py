"""The rounds of one run, as its world gives them."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ivbandit import envs
from ivbandit.simulation import _blocks
from ivbandit.simulation._blocks import Block

Drawn = envs.Round | Block


def draw(world: Any, seed: int, horizon: int) -> Iterator[Drawn]:
    """Exactly `horizon` rounds. No block is empty, and the world is asked for nothing more."""
    items, played = _started(world, seed), 0
    for item in items:
        if isinstance(item, envs.Rounds):
            block, left = _blocks.of_rounds(item), horizon - played
            if size := min(len(block.means), left):
                yield block.head(left) if size < len(block.means) else block
            played += size
        elif isinstance(item, envs.Round):
            yield item
            played += 1
        else:
            raise TypeError(f"a world must yield envs.Round or envs.Rounds, got {item!r}")
        if played == horizon:
            return
    raise ValueError(f"the world ended after {played} rounds, before the horizon")


def one_by_one(drawn: Iterable[Drawn]) -> Iterator[envs.Round]:
    played = 0
    for item in drawn:
        if isinstance(item, Block):
            item.require_finite(played)
            yield from item.one_by_one()
            played += len(item.means)
        else:
            yield item
            played += 1


def _started(world: Any, seed: int) -> Iterable[object]:
    if isinstance(world, envs.World):
        return world._rounds(seed)
    made = world(np.random.default_rng(seed))
    if not isinstance(made, Iterable):
        raise TypeError(f"a world must yield its rounds, but it returned {type(made).__name__}")
    return made
