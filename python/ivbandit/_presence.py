"""Tells other processes that this one has a database open.

SQLite says so by POSIX locks, and closing any descriptor of a file drops all of those that the
process has on it. After a plain `open` of the file, another process would take itself for the last
user, and delete the write-ahead log that this one still writes to. Linux has locks that belong to
one descriptor, so the same bytes are locked again with those.
"""

import contextlib
import os
import struct
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ivbandit._locks import new_lock

Key = tuple[int, int]  # The device and the inode of a database's index.

# (ending, first byte, bytes): the shared lock on the database, and the "dead man switch" of its
# log's index. SQLite's pages "Database File Format" and "WAL-mode File Format" give them.
_RANGES = (("", 2**30 + 2, 510), ("-shm", 128, 1))

_lock = new_lock()
_users = Counter[Key]()
_handles: dict[Key, list[int]] = {}


def announce(path: Path) -> Key | None:
    """A connection to this file must have read from it. None if there is nothing to guard."""
    if sys.platform != "linux" or not (index := Path(f"{path}-shm")).exists():
        return None
    with _lock:
        key = index.stat().st_dev, index.stat().st_ino
        if key not in _handles:
            _handles[key] = [os.open(f"{path}{ending}", os.O_RDONLY) for ending, _, _ in _RANGES]
        _set_locks(key, held=True)
        _users[key] += 1
        return key


@contextlib.contextmanager
def leaving(key: Key | None) -> Iterator[None]:
    """The connection closes within this, so that the last one can tidy the log away."""
    with _lock:
        if key is not None:
            _users[key] -= 1
            if not _users[key]:
                del _users[key]
                _set_locks(key, held=False)
        yield
        # Closing drops the locks of other connections here. Once the index is gone, there are none.
        _close(
            [old for old, own in list(_handles.items()) if old not in _users and _is_gone(own[-1])]
        )


def _is_gone(handle: int) -> bool:
    return os.fstat(handle).st_nlink == 0


def _set_locks(key: Key, held: bool) -> None:
    import fcntl

    kind = fcntl.F_RDLCK if held else fcntl.F_UNLCK
    for handle, (_, first, count) in zip(_handles[key], _RANGES, strict=True):
        fcntl.fcntl(handle, fcntl.F_OFD_SETLKW, struct.pack("hhqqi", kind, 0, first, count, 0))


def _close(keys: list[Key]) -> None:
    for key in keys:
        for handle in _handles.pop(key, ()):
            os.close(handle)


if hasattr(os, "register_at_fork"):  # A child shares these descriptors' locks with its parent.
    os.register_at_fork(after_in_child=lambda: _close(list(_handles)))
