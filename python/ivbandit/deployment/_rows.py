"""From events to the values in a journal's rows, and back."""

import hashlib
import json
import struct
from collections.abc import Sequence
from typing import Any
from zlib import crc32

import numpy as np

from ivbandit.deployment import _draws
from ivbandit.policies._event import Event

DAMAGE = TypeError, AttributeError, struct.error  # What a value of the wrong type raises.
COLUMNS = (
    "d.number, d.id, d.time, d.version, d.request, d.draw, d.checksum, "
    "r.number, r.reward, r.taken, r.places, r.checksum"
)
ID_COLUMN = 1

_DIGEST_BYTES = 16
_LAST_TIME = 2.5e11  # Dates end with the year 9999.
_packed_reward = struct.Struct("<qdq").pack
_UNREAD: dict[str, Any] = {}
_DOUBLE = np.dtype("<f8")
_NO_DRAW = np.empty(0)


def digest(text: str | bytes) -> bytes:
    """Ids are indexed by this, since an index leaves stray copies of its keys in its pages."""
    data = text.encode() if isinstance(text, str) else text
    return hashlib.blake2b(data, digest_size=_DIGEST_BYTES).digest()


def decision_checksum(id: str, request: str, draw: bytes) -> int:
    return crc32(draw, crc32((id + request).encode()))


def reward_checksum(decision: int, reward: float, taken: int | None, places: str | None) -> int:
    # Adding 0 drops the sign of a zero, as SQLite does.
    numbers = _packed_reward(decision, reward + 0.0, -1 if taken is None else taken)
    return crc32(numbers if places is None else numbers + places.encode())


def draw_of(event: Event) -> bytes:
    request = event.request
    if "short" in request:
        return _draws.shortened(event.draw, request.get("k", 0), request.get("available"))
    return event.draw.astype(_DOUBLE, copy=False).tobytes()


def events_in(rows: Sequence[Any]) -> list[Event]:
    """From `COLUMNS`, whose values may be damaged. The rows of one decision are neighbours."""
    events: list[Event] = []
    last = None
    for number, id, time, version, text, draw, crc, order, reward, taken, places, own_crc in rows:
        if number != last:
            event = Event(id, _UNREAD, text, draw, (), reward, taken, time, version, number, order)
            events.append(event)
        try:
            if (
                crc != decision_checksum(id, text, draw)
                or not -_LAST_TIME < time < _LAST_TIME
                or (order and own_crc != reward_checksum(number, reward, taken, places))
            ):
                event.damaged = True
            elif number == last:
                event.add_reward(order, reward, taken, places and json.loads(places))
            elif places:
                event.rewards = json.loads(places)
        except DAMAGE:
            event.damaged = True
        last = number
    # One call reads many short texts twice as fast as a call for each.
    requests = iter(json.loads(f"[{','.join([each.text for each in events if not each.damaged])}]"))
    for event in events:
        if event.damaged:
            event.request, event.text, event.draw = {}, "", _NO_DRAW
            continue
        event.request = request = next(requests)
        if "short" in request:
            short, k = bytes(event.draw), request.get("k", 0)
            event.draw = _draws.lengthened(short, k, request["short"], request.get("available"))
        else:
            event.draw = np.frombuffer(event.draw, _DOUBLE)
    return events
