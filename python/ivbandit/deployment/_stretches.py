"""Stretches of time that learning leaves out."""

import datetime
import json
import math
import numbers
from typing import Any

import numpy as np

Stretch = tuple[int, int]  # Its first and its last microsecond, counted from 1970.

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_MICROSECOND = datetime.timedelta(microseconds=1)
_LAST = (datetime.datetime.max.replace(tzinfo=datetime.UTC) - _EPOCH) // _MICROSECOND


def microseconds(seconds: float) -> int:
    """As a log shows a time."""
    return round(seconds * 1e6)


def as_time(moment: int) -> datetime.datetime:
    return _EPOCH + moment * _MICROSECOND


def read(text: str) -> list[Stretch]:
    return [(start, end) for start, end in json.loads(text)]


def written(stretches: list[Stretch]) -> str:
    return json.dumps(sorted(set(stretches)))


def hold(stretches: list[Stretch], time: float) -> bool:
    moment = microseconds(time)
    return any(start <= moment <= end for start, end in stretches)


def of(given: Any, now: float) -> list[Stretch]:
    """From a pair of times, or a list of pairs. None is the beginning, or now."""
    if not isinstance(given, tuple | list):
        raise TypeError(f"exclude must be (start, end), or a list of such pairs, got {given!r}")
    if all(isinstance(each, tuple | list) for each in given):
        return [stretch for each in given for stretch in of(each, now)]
    if len(given) != 2:
        raise ValueError(f"a stretch to exclude has a start and an end, got {len(given)} times")
    start, end = _moment(given[0], 0), _moment(given[1], microseconds(now))
    if start > end:
        raise ValueError(f"the stretch to exclude ends at {as_time(end)}, before it starts")
    return [(start, end)]


def _moment(time: Any, otherwise: int) -> int:
    time = time.as_py() if hasattr(time, "as_py") else time  # A cell of an Arrow table.
    if time is None:
        return otherwise
    if isinstance(time, np.datetime64) and not np.isnat(time):  # NumPy has a log's times in UTC.
        time = time.astype("M8[us]").item().replace(tzinfo=datetime.UTC)
    if isinstance(time, str):
        time = datetime.datetime.fromisoformat(time)
    if isinstance(time, datetime.datetime):
        if time.tzinfo is None:
            raise ValueError(f"the time {time} needs a time zone, such as Z or +01:00")
        return max((time - _EPOCH) // _MICROSECOND, 0)
    if isinstance(time, bool) or not isinstance(time, numbers.Real):
        raise TypeError(f"a time must be a datetime, or seconds since 1970, got {time!r}")
    if math.isnan(seconds := float(time)) or not 0 <= seconds < _LAST / 1e6:
        raise ValueError(f"a number for a time counts seconds since 1970, got {time}")
    return microseconds(seconds)
