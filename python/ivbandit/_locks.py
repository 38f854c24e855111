"""Locks that a forked child finds free, around state that it finds whole.

A child has only the thread that forked. A lock that another thread held would stay held, over an
object that was half way through a change. So a fork first waits for every lock.
"""

import os
import threading
import weakref

_all: set["weakref.ref[threading.RLock]"] = set()
_held: set["threading.RLock"] = set()
_forking = threading.Lock()


def new_lock() -> "threading.RLock":
    lock = threading.RLock()
    _all.add(weakref.ref(lock, _all.discard))
    return lock


def _hold_all() -> None:
    _forking.acquire()
    # Other threads may make more locks while this one waits.
    while waiting := {lock for each in _all.copy() if (lock := each())} - _held:
        for lock in waiting:
            lock.acquire()
            _held.add(lock)


def _release_all() -> None:
    while _held:
        _held.pop().release()
    _forking.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_hold_all, after_in_parent=_release_all, after_in_child=_release_all)
