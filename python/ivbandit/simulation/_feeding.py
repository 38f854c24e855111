"""Feeds a world's blocks to the core, which plays a built-in policy in them without Python."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ivbandit import _core
from ivbandit.policies import Policy
from ivbandit.simulation import _blocks
from ivbandit.simulation._blocks import Block
from ivbandit.simulation._drawing import Drawn

# The core's worlds give numbered arms as an identity matrix. With more arms than this, reading that
# in every round takes longer than a round in Python does.
_MOST_NUMBERED_ARMS = 128


class UnfitError(Exception):
    """The world went on to rounds that the core cannot take after those before."""


def fits(block: Block, policy: Policy) -> bool:
    """Whether the core's scenes can hold the block, and the policy has no names to check."""
    arms = block.means.shape[1]
    if block.available is not None or len(policy._labels) not in (0, arms):
        return False
    if block.interval is not None:
        return block.taken is None and bool((block.interval == block.interval[0]).all())
    if isinstance(block.actions, int):
        return arms <= (policy._core.action_columns() or arms) <= _MOST_NUMBERED_ARMS
    return True


def world(drawn: Iterable[Drawn], policy: Policy) -> _core.World:
    """The world of one run. Playing in it may raise UnfitError."""
    return _core.BlockWorld(partial(next, _alike(drawn, policy)))


def _alike(drawn: Iterable[Drawn], policy: Policy) -> Iterator[Block]:
    played, first = 0, None
    for item in drawn:
        try:
            block = item if isinstance(item, Block) else _blocks.of_round(item)
            block.require_finite(played)
        except (TypeError, ValueError):
            if isinstance(item, Block):
                raise
            raise UnfitError from None  # A single round may hold more than arrays, such as names.
        if not fits(block, policy):
            raise UnfitError
        if isinstance(arms := block.actions, int):
            block = replace(block, actions=np.eye(arms, policy._core.action_columns() or arms))
        form = _form(block)
        if form != (first := first or form):
            raise UnfitError
        played += len(block.means)
        yield block


def _form(block: Block) -> list[object]:
    """What all the rounds of one of the core's batches must have in common."""
    parts = (getattr(block, name) for name in _blocks.BY_ROUND)
    shapes = [None if part is None else part.shape[1:] for part in parts]
    ends = None if block.interval is None else block.interval[0].tolist()
    return [*shapes, np.shape(block.actions)[-1], ends]
