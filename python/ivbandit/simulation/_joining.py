"""Joins the rounds of a run into one block."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ivbandit import envs
from ivbandit.simulation import _blocks, _drawing
from ivbandit.simulation._blocks import Block


def joined(world: Any, seed: int, horizon: int) -> Block:
    """An interval comes as its arms, and a margin as its values."""
    if isinstance(world, envs.World):
        scenes = world.sample(horizon, seed=seed)
        parts = scenes._asdict()
        parts["context"], parts["instrument"] = parts.pop("contexts"), parts.pop("instruments")
        return _blocks.of_rounds(envs.Rounds(**parts))
    whole, played = None, 0
    for block in _as_blocks(_drawing.draw(world, seed, horizon)):
        size = len(block.means)
        if whole is None:
            whole = block if size == horizon else _room_for(block, horizon)
        if whole is not block:
            _copy(block, whole, slice(played, played + size))
        played += size
    assert whole is not None
    whole.require_finite(0)
    return whole


def _as_blocks(drawn: Iterator[_drawing.Drawn]) -> Iterator[Block]:
    for item in drawn:
        try:
            block = item if isinstance(item, Block) else _blocks.of_round(item)
        except TypeError as error:
            raise TypeError(f"WholeRun needs rounds that fit in arrays, but {error}") from None
        yield block


def _room_for(first: Block, horizon: int) -> Block:
    def room(part: Any) -> Any:
        return None if part is None else np.empty((horizon, *part.shape[1:]))

    actions = first.actions
    if not isinstance(actions, int):
        actions = room(actions) if first.actions_by_round else actions.copy()
    return Block(actions, *map(room, (first.means, first.rewards, first.context, first.instrument)))


def _copy(block: Block, whole: Block, rows: slice) -> None:
    for name in ("rewards", "means", "context", "instrument"):
        part, table = getattr(block, name), getattr(whole, name)
        if part is None and table is None:
            continue
        if part is None or table is None or part.shape[1:] != table.shape[1:]:
            raise _changed("number of arms" if name == "rewards" else f"shape of the {name}", rows)
        table[rows] = part
    _copy_actions(block, whole, rows)
    # Rounds that leave out one of these have its default.
    shape = whole.means.shape
    if block.value is not None:
        whole.value = np.ones(shape) if whole.value is None else whole.value
        whole.value[rows] = block.value
    if block.available is not None:
        whole.available = np.ones(shape, bool) if whole.available is None else whole.available
        whole.available[rows] = block.available
    if block.taken is not None:
        if whole.taken is None:
            whole.taken = np.tile(np.arange(shape[1], dtype=np.int64), (shape[0], 1))
        whole.taken[rows] = block.taken


def _copy_actions(block: Block, whole: Block, rows: slice) -> None:
    """The rounds share one table of actions for as long as they can."""
    new, old = block.actions, whole.actions
    if isinstance(new, int) and isinstance(old, int):
        return
    if isinstance(new, int) or isinstance(old, int) or new.shape[-1] != old.shape[-1]:
        raise _changed("shape of the actions", rows)
    if old.ndim == 2:
        if new.ndim == 2 and (new == old).all():
            return
        whole.actions = old = old[None].repeat(len(whole.means), axis=0)
    old[rows] = new


def _changed(what: str, rows: slice) -> ValueError:
    return ValueError(
        f"WholeRun needs rounds that fit in arrays, but the {what} changed in round {rows.start}"
    )
