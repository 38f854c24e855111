"""The draw among many stored items, which a journal keeps in short form.

It lists the probabilities of the arms that were chosen, and the largest others. Any arm that is not
listed is given the least probability of those at its place, so an evaluation errs on the wide side.
"""

import numpy as np

from ivbandit import _core
from ivbandit._inputs import Floats

MOST_IN_FULL = 160  # Arms times places.
_LISTED = 48
_HEAD = _core.DRAW_NUMBERS
_PLACE = np.dtype([("arm", "<i4"), ("least", "<f4"), ("chance", "<f8")])
_ENTRY = np.dtype([("cell", "<i4"), ("chance", "<f4")])


def shortened(draw: Floats, k: int, available: list[bool] | None) -> bytes:
    """k is 0 for a single arm."""
    rows = draw.reshape(k or 1, -1)
    arms, chances = rows[:, 0].astype(int), rows[:, _HEAD:]
    cells = np.flatnonzero(chances > chances.min())
    cells = cells[np.argsort(-chances.flat[cells], kind="stable")[:_LISTED]]
    places, entries = np.empty(len(rows), _PLACE), np.empty(len(cells), _ENTRY)
    places["arm"], places["chance"] = arms, chances[np.arange(len(rows)), arms]
    places["least"] = chances[:, available or slice(None)].min(axis=1)
    entries["cell"], entries["chance"] = cells, chances.flat[cells]
    is_shuffled = bool(rows[0, 4])
    return bytes([is_shuffled]) + places.tobytes() + entries.tobytes()


def lengthened(short: bytes, k: int, arms: int, available: list[bool] | None) -> Floats:
    places = np.frombuffer(short, _PLACE, k or 1, 1)
    entries = np.frombuffer(short, _ENTRY, offset=1 + places.nbytes)
    rows = np.zeros((len(places), _HEAD + arms))
    chances, each = rows[:, _HEAD:], np.arange(len(places))
    chances[:, available or slice(None)] = places["least"][:, None]
    chances[np.divmod(entries["cell"], arms)] = entries["chance"]
    rows[:, 0], chances[each, places["arm"]] = places["arm"], places["chance"]
    rows[:, 2], rows[:, 3], rows[:, 4] = each, k, short[0]
    return rows.ravel()
