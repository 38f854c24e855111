"""Locks between threads that a forked child finds free, and locks between processes.

A child has only the thread that forked. A lock that another thread held would stay held, over an
object that was half way through a change. So a fork first waits for every lock.
"""

import contextlib
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterator

_FIRST_PATIENCE = 0.05  # Seconds.

_making = threading.RLock()  # A fork holds this one too, so that no new lock escapes it.
_all: set["weakref.ref[threading.RLock]"] = {weakref.ref(_making)}
_held: set["threading.RLock"] = set()
_forking = threading.Lock()
before_fork: list[Callable[[], None]] = []  # They are called once every lock is held.


def new_lock() -> "threading.RLock":
    lock = threading.RLock()
    with _making:
        _all.add(weakref.ref(lock, _all.discard))
    return lock


@contextlib.contextmanager
def exclusive(handle: int) -> Iterator[None]:
    """Other processes that ask for this open file or folder wait. Windows has no such lock."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    fcntl.flock(handle, fcntl.LOCK_EX)
    try:
        yield
    finally:
        fcntl.flock(handle, fcntl.LOCK_UN)


def _hold_all() -> None:
    _forking.acquire()
    patience = _FIRST_PATIENCE
    # Other threads may make more locks while this one waits.
    while waiting := {lock for each in _all.copy() if (lock := each())} - _held:
        for lock in waiting:
            if not lock.acquire(timeout=patience):
                _let_go()  # Its holder may be waiting for one of ours.
                patience *= 2
                if lock.acquire(timeout=patience):
                    _held.add(lock)
                break
            _held.add(lock)
    for prepare in before_fork:
        prepare()


def _let_go() -> None:
    while _held:
        _held.pop().release()


def _release_all() -> None:
    _let_go()
    _forking.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_hold_all, after_in_parent=_release_all, after_in_child=_release_all)
