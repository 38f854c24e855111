"""From a path or an address to the store that it means."""

import contextlib
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from ivbandit._addresses import is_address
from ivbandit._saving import PathLike
from ivbandit.deployment._stores import _sqlite
from ivbandit.deployment._stores._store import Store

_DEFAULT_NAME = "default"
_MOST_NAME_LETTERS = 256


@dataclass(frozen=True)
class Place:
    where: Path | str = field(repr=False)  # Text is an address, and may hold a password.
    name: str | None

    @classmethod
    def of(cls, given: PathLike, name: str | None) -> Self:
        if name is not None and not isinstance(name, str):
            raise TypeError(f"name must be text, got {type(name).__name__}")
        if name is not None and not (0 < len(name) <= _MOST_NAME_LETTERS and "\0" not in name):
            raise ValueError(f"name must have 1 to {_MOST_NAME_LETTERS} characters, and no null")
        if not is_address(os.fspath(given)):
            return cls(Path(given).parent.resolve() / Path(given).name, name)
        if not (isinstance(given, str) and given.startswith(("postgresql://", "postgres://"))):
            raise ValueError("a server's address must be text that starts with postgresql://")
        try:
            import psycopg  # noqa: F401
        except ImportError:
            raise ValueError(
                "PostgreSQL needs the extra: pip install 'ivbandit[postgres]'"
            ) from None
        return cls(given, name or _DEFAULT_NAME)

    def opened(self, sync: bool) -> Store:
        if isinstance(self.where, str):
            from ivbandit.deployment._stores import _postgres

            return _postgres.opened(self.where, self.name or _DEFAULT_NAME, sync)
        store = _sqlite.opened(self.where.resolve(strict=True), sync)
        ((own,),) = store.run("SELECT name FROM state")
        if None not in (own, self.name) and own != self.name:
            raise ValueError(f"{store.location} holds the deployment {own!r}, not {self.name!r}")
        return store

    def creating(self, source: str = "") -> contextlib.AbstractContextManager[Store]:
        """Yields empty tables to fill. `source` is the file that their content comes from."""
        if isinstance(self.where, Path):
            return _sqlite.creating(self.where, source)
        from ivbandit.deployment._stores import _postgres

        return _postgres.creating(self.where, self.name or _DEFAULT_NAME)
