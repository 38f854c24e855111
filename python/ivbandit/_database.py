"""A connection to an SQLite file that threads can share, and that no fork inherits."""

import atexit
import contextlib
import functools
import sqlite3
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ivbandit import _locks, _presence

_PATIENCE = 60  # Seconds to wait for another process's write.
_READERS_SECONDS = 2  # Writers wait too, while emptying the log waits for readers.
_PAUSE = 0.01  # Seconds between tries.
_MOST_REBUILT_BYTES = 1 << 26  # Rebuilding so many takes about half a second.


class Database:
    """fault: what to say of the file if it is damaged, with a place for the reason."""

    def __init__(self, path: Path, sync: bool, fault: str) -> None:
        self.path, self.sync, self._fault, self._lock = path, sync, fault, _locks.new_lock()
        self._presence: _presence.Key | None = None
        self._connection: sqlite3.Connection | None = None
        self._functions: dict[str, Callable[..., Any]] = {}
        _databases.add(self)

    def __del__(self) -> None:
        self.close()

    def close(self) -> None:
        """The next statement connects again."""
        with self._lock:
            if self._connection:
                with _presence.leaving(self._presence):
                    self._connection.close()
            self._connection = self._presence = None

    def run(self, statement: str, values: Sequence[Any] = ()) -> list[Any]:
        with self._lock:
            return self._execute(statement, values)[0]

    def _execute(self, statement: str, values: Sequence[Any]) -> tuple[list[Any], int]:
        try:
            cursor = (self._connection or self._connect()).execute(statement, values)
            return cursor.fetchall(), cursor.rowcount
        except sqlite3.OperationalError as error:
            raise OSError(f"{self.path}: {error}") from None
        except sqlite3.DatabaseError as error:
            raise self.unsound(error) from None

    def unsound(self, reason: object) -> ValueError:
        return ValueError(f"{self.path} {self._fault.format(reason)}")

    def stamp(self, application: int, version: int) -> None:
        self.run(f"PRAGMA application_id = {application}")
        self.run(f"PRAGMA user_version = {version}")

    def version(self, application: int, latest: int) -> int | None:
        """None if the file is not that application's."""
        if self.run("PRAGMA application_id") != [(application,)]:
            return None
        ((version,),) = self.run("PRAGMA user_version")
        if version > latest:
            raise ValueError(f"{self.path} is from a newer ivbandit; upgrade ivbandit")
        return int(version)

    def changes(self, statement: str, values: Sequence[Any] = ()) -> int:
        """The number of rows that it changed."""
        with self._lock:
            return self._execute(statement, values)[1]

    @contextlib.contextmanager
    def transaction(self, *, writes: bool = True) -> Iterator[None]:
        """Within another, it is part of that one."""
        with self._lock:
            if self._connection and self._connection.in_transaction:
                yield
                return
            self.run("BEGIN IMMEDIATE" if writes else "BEGIN")
            try:
                yield
                self.run("COMMIT")
            finally:
                if self._connection and self._connection.in_transaction:
                    self.close()  # It rolls back, even where the disk is full.

    def define(self, name: str, function: Callable[..., Any]) -> None:
        """Lets statements call a function."""
        self._functions[name] = function
        if self._connection:
            self._connection.create_function(name, -1, function)

    def erase_removed(self, *, at_any_cost: bool) -> bool:
        """Deleted rows are overwritten at once, but the write-ahead log has old copies of pages.

        SQLite may also leave a copy of a row in a page from which it moves it. That goes with the
        page's last row, or when the file is rebuilt, for which all writers must wait. The result is
        False if a long read keeps the log from being emptied.
        """
        pages, free, size = (
            self.run(f"PRAGMA {name}")[0][0]
            for name in ("page_count", "freelist_count", "page_size")
        )
        start = time.monotonic()
        if at_any_cost:
            self.run("VACUUM")
        elif (pages - free) * size <= _MOST_REBUILT_BYTES:
            with contextlib.suppress(OSError):  # A full disk is a reason to prune.
                self.run("VACUUM")
        # Another process may be copying the log into the file, for which SQLite does not wait. That
        # takes about as long as it took to write the log.
        deadline = time.monotonic() + 2 * (time.monotonic() - start) + _READERS_SECONDS
        with contextlib.closing(Database(self.path, self.sync, self._fault)) as own:
            own.run(f"PRAGMA busy_timeout = {1000 * _READERS_SECONDS}")
            while own.run("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
                if time.monotonic() > deadline:
                    return False
                time.sleep(_PAUSE)
        return True

    def _connect(self) -> sqlite3.Connection:
        address = f"{self.path.as_uri()}?mode=rw"  # It creates no file.
        self._connection = sqlite3.connect(
            address, timeout=_PATIENCE, isolation_level=None, check_same_thread=False, uri=True
        )
        # Damaged text then fails its row's checksum, and not the whole query.
        self._connection.text_factory = functools.partial(str, errors="replace")
        for name, function in self._functions.items():
            self._connection.create_function(name, -1, function)
        try:
            self.run("PRAGMA secure_delete = ON")
            self.run(f"PRAGMA synchronous = {'FULL' if self.sync else 'NORMAL'}")
            # On macOS, fsync alone is not enough.
            self.run(f"PRAGMA fullfsync = {int(self.sync)}")
            self.run("PRAGMA schema_version")  # A first read opens the log.
            self._presence = _presence.announce(self.path)
        except BaseException:
            self.close()
            raise
        return self._connection


# SQLite keeps its locks for the whole process, and a child would believe that it held them too.
_databases = weakref.WeakSet[Database]()


def _close_all() -> None:
    for database in list(_databases):
        database.close()


_locks.before_fork.append(_close_all)
atexit.register(_close_all)  # Later on, the modules that closing needs are gone.
