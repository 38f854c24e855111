"""Finished runs on disk, so that an experiment can go on after any interruption.

It is an SQLite file, whose transactions survive a kill. docs/file-format.md has the layout.
"""

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ivbandit._inputs import Floats
from ivbandit._saving import PathLike

_APPLICATION = 0x49564252  # "IVBR"
_VERSION = 1
_SECONDS_A_COMMIT = 0.5


class Store:
    """Use it in a `with` block, which commits what is left however the block ends."""

    def __init__(self, path: PathLike) -> None:
        self._path = Path(path)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._waiting: list[tuple[str, int, int, bytes]] = []
        self._committed_at = time.monotonic()

    def __enter__(self) -> "Store":
        with self._named_errors(), contextlib.ExitStack() as stack:
            connection = sqlite3.connect(self._path.absolute(), timeout=60)
            self._database = stack.enter_context(contextlib.closing(connection))
            self._prepare()
            stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.closing(self._database):
            self.commit()

    def cells(self) -> set[str]:
        with self._named_errors():
            return {cell for (cell,) in self._database.execute("SELECT DISTINCT cell FROM runs")}

    def read(self, cell: str, checkpoints: int) -> Iterator[tuple[int, Floats]]:
        """Yields (first run, curves), with curves (measures, runs, checkpoints).

        The measures are regret, error and reward earned. Rows from ivbandit 0.1 lack the last.
        """
        query = "SELECT first_run, runs, curves FROM runs WHERE cell = ?"
        with self._named_errors():
            for first, runs, curves in self._database.execute(query, [cell]):
                if first < 0 or len(curves) not in (8 * m * runs * checkpoints for m in (2, 3)):
                    raise sqlite3.DatabaseError("a row has the wrong length")
                yield first, np.frombuffer(curves, "<f8").reshape(-1, runs, checkpoints)

    def add(self, cell: str, first_run: int, curves: Floats) -> None:
        self._waiting.append((cell, first_run, curves.shape[1], curves.astype("<f8").tobytes()))

    def commit_if_due(self) -> None:
        if time.monotonic() - self._committed_at >= _SECONDS_A_COMMIT:
            self.commit()

    def commit(self) -> None:
        if self._waiting:
            with self._named_errors(), self._database:
                self._database.executemany("REPLACE INTO runs VALUES (?, ?, ?, ?)", self._waiting)
            self._waiting.clear()
            self._committed_at = time.monotonic()

    def _prepare(self) -> None:
        execute = self._database.execute
        with self._database:
            execute("BEGIN IMMEDIATE")
            if execute("SELECT count(*) FROM sqlite_master").fetchone() == (0,):
                execute(f"PRAGMA application_id = {_APPLICATION}")
                execute(f"PRAGMA user_version = {_VERSION}")
                execute(
                    "CREATE TABLE runs (cell TEXT, first_run INTEGER, runs INTEGER, curves BLOB, "
                    "PRIMARY KEY (cell, first_run, runs))"
                )
        if execute("PRAGMA application_id").fetchone() != (_APPLICATION,):
            raise sqlite3.DatabaseError("it belongs to another program")
        if execute("PRAGMA user_version").fetchone() > (_VERSION,):
            raise ValueError(f"{self._path} is from a newer ivbandit; upgrade ivbandit")

    @contextlib.contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise OSError(f"{os.fspath(self._path)}: {error}") from None
        except sqlite3.DatabaseError as error:
            raise ValueError(
                f"{self._path} is not a sound store of runs ({error}); move it away to start anew"
            ) from None
