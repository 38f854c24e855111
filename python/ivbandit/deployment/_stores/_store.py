"""What a deployment asks of a database, beyond the SQL that SQLite and PostgreSQL share."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol, Self


class Dialect(NamedTuple):
    """The pieces of statements in which they differ. Both have `clock()`, in seconds since 1970."""

    types: dict[type, str]
    next_decision: str  # A number that has not been given out.
    next_reward: str
    for_update: str  # It ends a SELECT whose rows no other transaction may then change or keep.
    keeping_decision: str  # It ends one whose decision `d` nobody may then remove.


class Store(Protocol):
    """Any threads may share one. A failure of the storage is an OSError."""

    dialect: Dialect
    location: str  # For messages, so without a password.
    file: str  # Whose permissions an export follows, if there is one.
    is_remote: bool

    def run(self, statement: str, values: Sequence[Any] = ()) -> list[Any]:
        """The values stand in it as ?1, ?2 and so on."""

    def changes(self, statement: str, values: Sequence[Any] = ()) -> int:
        """The number of rows that it changed."""

    def insert(self, table: str, rows: Sequence[Sequence[Any]]) -> None: ...

    def escaped(self, id: str) -> str:
        """An id as the column of text can hold it."""

    def unescaped(self, rows: list[Any], column: int) -> list[Any]:
        """The rows, with the ids in that column as they were given."""

    def transaction(self, *, writes: bool = True) -> AbstractContextManager[None]:
        """Its writes count together or not at all. If it has none, it sees one state.

        Within another, it is part of that one.
        """

    def apart(self) -> AbstractContextManager[Self]:
        """The same store, for long work that must not hold up other threads."""

    def sole_learner(self) -> AbstractContextManager[bool]:
        """False if another learner is known to be at work."""

    def wait_for_writers(self) -> bool:
        """Until the decisions and rewards that are on their way now are committed or given up.

        False if one of them takes too long.
        """

    def erase_removed(self, *, at_any_cost: bool) -> bool:
        """Leaves no copy of removed rows that it can reach. False if a reader prevents that now."""

    def close(self) -> None:
        """The next call connects again."""


def lock_state(store: Store) -> None:
    """Until this transaction ends, no other changes the state. Decisions and rewards go on."""
    store.run(f"SELECT 1 FROM state {store.dialect.for_update}")
