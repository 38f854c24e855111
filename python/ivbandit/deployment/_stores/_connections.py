"""Connections to a PostgreSQL server, which threads take in turn, and no forked child keeps.

psycopg's pool waits ever longer between its attempts to connect, and makes them in threads of its
own. Here the call that needs a connection makes it, so it fails or recovers as the server does.
"""

import contextlib
import functools
import os
import queue
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import psycopg
from psycopg.abc import PQGen
from psycopg.pq import TransactionStatus

PATIENCE = 5  # Seconds: for a free connection, for a new one, and for a server that is silent.
_MOST = 8  # For each process. A server allows 100 in all, unless it is told otherwise.


class Connection(psycopg.Connection[Any]):
    """TCP alone does not notice a server that hangs, or a proxy that passes nothing on."""

    def wait(self, gen: PQGen[Any], *others: Any, **options: Any) -> Any:
        return super().wait(_until_silent(gen), *others, **options)

    def changes(self, statement: bytes, values: Sequence[Any]) -> int:
        """A cursor remembers how to send its statement's values, which takes half of the time."""
        if statement not in self._cursors and values:
            self._cursors[statement] = self.cursor()
        return self._cursors.get(statement, self).execute(statement, values).rowcount

    @functools.cached_property
    def _cursors(self) -> dict[bytes, psycopg.Cursor[Any]]:
        return {}

    def is_alive(self) -> bool:
        """A server that has gone leaves its last message, and then the end of the stream."""
        try:
            self.pgconn.consume_input()
            self.pgconn.consume_input()
        except psycopg.OperationalError:
            return False
        return True


def _until_silent(steps: PQGen[Any]) -> PQGen[Any]:
    heard = time.monotonic()
    try:
        wanted = next(steps)
        while True:
            if ready := (yield wanted):
                heard = time.monotonic()
            elif time.monotonic() - heard > PATIENCE:
                raise psycopg.OperationalError(f"the server was silent for {PATIENCE} seconds")
            wanted = steps.send(ready)
    except StopIteration as done:
        return done.value


class Connections:
    def __init__(self, connect: Callable[[], Connection]) -> None:
        self._connect, self._all = connect, weakref.WeakSet[Connection]()
        self._start()
        _pools.add(self)

    def _start(self) -> None:
        self._idle: list[Connection] = []
        self._own, self._turns = threading.local(), queue.SimpleQueue[None]()
        for _ in range(_MOST):
            self._turns.put(None)

    def __del__(self) -> None:
        self.close()

    def close(self) -> None:
        """Those that no thread holds."""
        with contextlib.suppress(IndexError):
            while True:
                self._idle.pop().close()

    @contextlib.contextmanager
    def held(self) -> Iterator[Connection]:
        """Within it, this thread always gets the same one. A transaction left open is undone."""
        if connection := getattr(self._own, "connection", None):
            yield connection
            return
        try:
            self._turns.get(timeout=PATIENCE)
        except queue.Empty:
            raise psycopg.OperationalError("every connection is waiting for the server") from None
        try:
            self._own.connection = connection = self._taken()
            yield connection
        finally:
            self._own.connection = None
            if connection and connection.pgconn.transaction_status == TransactionStatus.IDLE:
                self._idle.append(connection)
            elif connection:
                connection.close()
                self.close()  # What has cut off one has probably cut off all.
            self._turns.put(None)

    def _taken(self) -> Connection:
        with contextlib.suppress(IndexError):
            while not (connection := self._idle.pop()).is_alive():
                connection.close()
            return connection
        self._all.add(connection := self._connect())
        return connection

    def _leave_to_parent(self) -> None:
        """The child must neither say goodbye on them, nor keep a dead parent's locks alive."""
        with open(os.devnull, "wb") as nowhere:
            for connection in list(self._all):
                if not connection.closed:
                    os.dup2(nowhere.fileno(), connection.pgconn.socket)
                connection.close()
        self._start()


_pools = weakref.WeakSet[Connections]()


def _after_fork() -> None:
    for pool in list(_pools):
        pool._leave_to_parent()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
