"""A deployment's tables in one SQLite file. It has one writer at a time, so rows come in order."""

import contextlib
import errno
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from ivbandit import _core
from ivbandit._database import Database
from ivbandit._saving import sync, sync_name
from ivbandit.deployment._stores import _tables, _version_1
from ivbandit.deployment._stores._store import Dialect

_APPLICATION = 0x49564244  # "IVBD"
_FAULT = "is not a sound deployment: {}"
_NEXT = "1 + max(removed_{0}, coalesce((SELECT max(number) FROM {0}s), 0))"


class SQLiteStore(Database):
    dialect = Dialect(
        {int: "INTEGER", float: "REAL", str: "TEXT", bytes: "BLOB"},
        _NEXT.format("decision"),
        _NEXT.format("reward"),
        for_update="",
        keeping_decision="",
    )
    is_remote = False

    def __init__(self, path: Path, sync: bool) -> None:
        super().__init__(path, sync, _FAULT)
        self.location = self.file = str(path)
        self.define("clock", lambda: time.time())

    def insert(self, table: str, rows: Sequence[Sequence[Any]]) -> None:
        for row in rows:
            self.run(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)

    def escaped(self, id: str) -> str:
        return id

    def unescaped(self, rows: list[Any], column: int) -> list[Any]:
        return rows

    def apart(self) -> contextlib.AbstractContextManager[Self]:
        return contextlib.closing(type(self)(self.path, self.sync))

    def sole_learner(self) -> contextlib.AbstractContextManager[bool]:
        """A lock would need a file of its own. Of two learners, only one can publish."""
        return contextlib.nullcontext(True)

    def wait_for_writers(self) -> bool:
        return True


def opened(path: Path, sync: bool) -> SQLiteStore:
    store = SQLiteStore(path, sync)
    if _format_of(store) == 1:
        with store.transaction():
            if is_first := _format_of(store) == 1:  # Another process may have done it since.
                _version_1.migrate(store)
                store.stamp(_APPLICATION, _tables.FORMAT)
        if is_first:
            store.erase_removed(at_any_cost=True)  # Its free pages may hold what was pruned.
    return store


def _format_of(store: SQLiteStore) -> int:
    if (version := store.version(_APPLICATION, _tables.FORMAT)) is None:
        raise ValueError(f"{store.path} is not a deployment; make one with Deployment.create")
    return version


@contextlib.contextmanager
def creating(path: Path, source: str) -> Iterator[SQLiteStore]:
    """The file appears whole or not at all. It has no permission that the source's file lacks."""
    if os.path.lexists(path) or Path(f"{path}-wal").exists():
        raise FileExistsError(errno.EEXIST, "a deployment never replaces a file", str(path))
    draft = Path(os.fsdecode(_core.start_draft(os.fsencode(path), b"", os.fsencode(source))))
    try:
        with contextlib.closing(SQLiteStore(draft, True)) as store:
            with store.transaction():
                store.stamp(_APPLICATION, _tables.FORMAT)
                _tables.create(store)
                yield store
            store.run("PRAGMA journal_mode = WAL")
        sync(draft)
        os.link(draft, path)
        sync_name(path)
    finally:
        draft.unlink()
