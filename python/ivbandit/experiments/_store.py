"""Finished runs on disk, so that an experiment can go on after any interruption.

It is an SQLite file, whose transactions survive a kill. docs/file-format.md has the layout.
"""

import contextlib
import logging
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ivbandit._database import Database
from ivbandit._inputs import Floats
from ivbandit._saving import PathLike

_APPLICATION = 0x49564252  # "IVBR"
_VERSION = 2
_FAULT = "is not a sound store of runs ({}); move it away to start anew"
_SECONDS_A_COMMIT = 0.5
_LOG = logging.getLogger("ivbandit")


def _checksum(cell: str, first_run: int, runs: int, curves: bytes) -> int:
    return zlib.crc32(curves, zlib.crc32(f"{cell} {first_run} {runs}".encode()))


class Store:
    """Use it in a `with` block, which commits what is left however the block ends."""

    def __init__(self, path: PathLike) -> None:
        (file := Path(path).absolute()).parent.mkdir(parents=True, exist_ok=True)
        if not file.exists():
            file.touch()
        self._database = Database(file, True, _FAULT)
        self._waiting: list[tuple[str, int, int, bytes, int]] = []
        self._committed_at = time.monotonic()

    def __enter__(self) -> "Store":
        with self._database.transaction():
            self._prepare()
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.closing(self._database):
            self.commit()

    def cells(self) -> set[str]:
        return {cell for (cell,) in self._database.run("SELECT DISTINCT cell FROM runs")}

    def read(self, cell: str, checkpoints: int) -> Iterator[tuple[int, Floats]]:
        """Yields (first run, curves), with curves (measures, runs, checkpoints).

        The measures are regret, error and reward earned. Rows from ivbandit 0.1 lack the last.
        """
        database, query = self._database, "SELECT first_run, runs, curves, checksum FROM runs"
        for first, runs, curves, checksum in database.run(f"{query} WHERE cell = ?", [cell]):
            if first < 0 or len(curves) not in (8 * m * runs * checkpoints for m in (2, 3)):
                raise database.unsound("a row has the wrong length")
            if checksum == _checksum(cell, first, runs, curves):
                yield first, np.frombuffer(curves, "<f8").reshape(-1, runs, checkpoints)
                continue
            _LOG.warning(f"{database.path} is damaged, so {runs:,} of its runs are played again.")
            database.run(
                "DELETE FROM runs WHERE cell = ? AND first_run = ? AND runs = ?",
                (cell, first, runs),
            )

    def add(self, cell: str, first_run: int, curves: Floats) -> None:
        row = cell, first_run, curves.shape[1], curves.astype("<f8").tobytes()
        self._waiting.append((*row, _checksum(*row)))

    def commit_if_due(self) -> None:
        if time.monotonic() - self._committed_at >= _SECONDS_A_COMMIT:
            self.commit()

    def commit(self) -> None:
        if self._waiting:
            with self._database.transaction():
                for row in self._waiting:
                    self._database.run("REPLACE INTO runs VALUES (?, ?, ?, ?, ?)", row)
            self._waiting.clear()
            self._committed_at = time.monotonic()

    def _prepare(self) -> None:
        database = self._database
        if database.run("SELECT count(*) FROM sqlite_master") == [(0,)]:
            database.stamp(_APPLICATION, 1)
            database.run(
                "CREATE TABLE runs (cell TEXT, first_run INTEGER, runs INTEGER, curves BLOB, "
                "PRIMARY KEY (cell, first_run, runs))"
            )
        if (version := database.version(_APPLICATION, _VERSION)) is None:
            raise database.unsound("it belongs to another program")
        if version == 1:
            database.define("checksum_of", _checksum)
            database.run("ALTER TABLE runs ADD COLUMN checksum INTEGER")
            database.run("UPDATE runs SET checksum = checksum_of(cell, first_run, runs, curves)")
            database.stamp(_APPLICATION, _VERSION)
