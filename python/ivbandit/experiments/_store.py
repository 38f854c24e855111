"""Finished runs on disk, so that an experiment can go on after any interruption.

It is an SQLite file, whose transactions survive a kill. docs/file-format.md has the layout.
"""

import contextlib
import logging
import os
import sqlite3
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ivbandit._inputs import Floats
from ivbandit._saving import PathLike

_APPLICATION = 0x49564252  # "IVBR"
_VERSION = 2
_SECONDS_A_COMMIT = 0.5
_LOG = logging.getLogger("ivbandit")


def _checksum(cell: str, first_run: int, runs: int, curves: bytes) -> int:
    return zlib.crc32(curves, zlib.crc32(f"{cell} {first_run} {runs}".encode()))


class Store:
    """Use it in a `with` block, which commits what is left however the block ends."""

    def __init__(self, path: PathLike) -> None:
        self._path = Path(path)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._waiting: list[tuple[str, int, int, bytes, int]] = []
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
        query = "SELECT first_run, runs, curves, checksum FROM runs WHERE cell = ?"
        with self._named_errors():
            for first, runs, curves, checksum in self._database.execute(query, [cell]).fetchall():
                if first < 0 or len(curves) not in (8 * m * runs * checkpoints for m in (2, 3)):
                    raise sqlite3.DatabaseError("a row has the wrong length")
                if checksum != _checksum(cell, first, runs, curves):
                    _LOG.warning(
                        f"{self._path} is damaged, so {runs:,} of its runs are played again."
                    )
                    with self._database:
                        self._database.execute(
                            "DELETE FROM runs WHERE cell = ? AND first_run = ? AND runs = ?",
                            (cell, first, runs),
                        )
                    continue
                yield first, np.frombuffer(curves, "<f8").reshape(-1, runs, checkpoints)

    def add(self, cell: str, first_run: int, curves: Floats) -> None:
        row = cell, first_run, curves.shape[1], curves.astype("<f8").tobytes()
        self._waiting.append((*row, _checksum(*row)))

    def commit_if_due(self) -> None:
        if time.monotonic() - self._committed_at >= _SECONDS_A_COMMIT:
            self.commit()

    def commit(self) -> None:
        if self._waiting:
            with self._named_errors(), self._database:
                self._database.executemany(
                    "REPLACE INTO runs VALUES (?, ?, ?, ?, ?)", self._waiting
                )
            self._waiting.clear()
            self._committed_at = time.monotonic()

    def _prepare(self) -> None:
        execute = self._database.execute
        with self._database:
            execute("BEGIN IMMEDIATE")
            if execute("SELECT count(*) FROM sqlite_master").fetchone() == (0,):
                execute(f"PRAGMA application_id = {_APPLICATION}")
                execute("PRAGMA user_version = 1")
                execute(
                    "CREATE TABLE runs (cell TEXT, first_run INTEGER, runs INTEGER, curves BLOB, "
                    "PRIMARY KEY (cell, first_run, runs))"
                )
            if execute("PRAGMA application_id").fetchone() != (_APPLICATION,):
                raise sqlite3.DatabaseError("it belongs to another program")
            (version,) = execute("PRAGMA user_version").fetchone()
            if version > _VERSION:
                raise ValueError(f"{self._path} is from a newer ivbandit; upgrade ivbandit")
            if version == 1:
                self._database.create_function("checksum_of", 4, _checksum)
                execute("ALTER TABLE runs ADD COLUMN checksum INTEGER")
                execute("UPDATE runs SET checksum = checksum_of(cell, first_run, runs, curves)")
                execute(f"PRAGMA user_version = {_VERSION}")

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
