"""The tables of a deployment. docs/file-format.md describes them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ivbandit.deployment._stores._store import Store

FORMAT = 2

FIRST_PAGE_ROWS = 8  # A row can take a megabyte.
_MOST_PAGE_ROWS = 512
_PAGE_BYTES = 1 << 22


class _Table(NamedTuple):
    columns: dict[str, type]
    key: int = 1  # So many of the first columns are the primary key.
    unique: str = ""


_TABLES = {
    "state": _Table(
        {"name": str, "reward_window": float, "default_reward": float, "combine": str}
        | {"holdout": float, "seed": int, "stored": str}
        | dict.fromkeys(["latest", "served", "oldest", "pinned", "sweeps", "forgets"], int)
        | dict.fromkeys(["closed_through", "removed_decision", "removed_reward"], int),
        key=0,
    ),
    "versions": _Table(
        {"version": int, "time": float, "policy": str, "learnt": int, "refused": int}
        | {"through": int, "origin": str, "stretches": str, "forgets": int}
    ),
    "parts": _Table({"policy": str, "part": int, "version": int, "bytes": bytes}, key=2),
    "decisions": _Table(
        {"number": int, "id": str, "time": float, "version": int, "request": str, "draw": bytes}
        | {"checksum": int, "digest": bytes, "catalogue": str},
        unique="digest",
    ),
    "rewards": _Table(
        {"number": int, "decision": int, "event": bytes, "time": float, "reward": float}
        | {"taken": int, "places": str, "checksum": int},
        unique="decision, event",
    ),
    "catalogues": _Table({"key": str, "base": str, "stale": int, "sweeps": int, "changes": str}),
    "counts": _Table({"name": str, "count": int}),
    "damaged": _Table({"decision": int}),
}


def create(store: Store) -> None:
    for name, (columns, key, unique) in _TABLES.items():
        parts = [f"{column} {store.dialect.types[kind]}" for column, kind in columns.items()]
        parts += [f"PRIMARY KEY ({', '.join([*columns][:key])})"] * bool(key)
        parts += [f"UNIQUE ({unique})"] * bool(unique)
        store.run(f"CREATE TABLE {name} ({', '.join(parts)})")


def contents() -> list[tuple[str, str]]:
    """The columns that may tell of a person, each with its table."""
    tables = "decisions", "rewards", "catalogues", "parts"
    return [(name, column) for name in tables for column in [*_TABLES[name].columns][1:]]


def add_state(store: Store, **given: Any) -> None:
    """Any other number starts at 0. A seed is stored with a sign, as both databases need."""
    given["seed"] = int.from_bytes(given["seed"].to_bytes(8), signed=True)
    columns = _TABLES["state"].columns.items()
    store.insert("state", [[given.get(name, 0 if kind is int else None) for name, kind in columns]])


def next_page_rows(rows: int, largest: int) -> int:
    """After a page of so many rows, the largest of which took so many bytes."""
    return max(min(2 * rows, _MOST_PAGE_ROWS, _PAGE_BYTES // max(largest, 1)), 1)


def copy(source: Store, target: Store, name: str | None) -> None:
    """A value that is damaged into another type becomes null, and its row stays damaged."""
    with source.transaction(writes=False):
        for table, (columns, _, _) in _TABLES.items():
            for page in _pages(source, table):
                rows = [list(map(_of_kind, row, columns.values())) for row in page]
                if table == "state":
                    rows[0][0] = name and target.escaped(name)
                elif table == "decisions":
                    for row, (_, id, *_) in zip(rows, source.unescaped(page, 1), strict=True):
                        row[1] = target.escaped(id) if isinstance(id, str) else None
                target.insert(table, rows)


def _of_kind(value: Any, kind: type) -> Any:
    return value if type(value) is kind and not (isinstance(value, str) and "\0" in value) else None


def _pages(store: Store, name: str) -> Iterator[list[Any]]:
    columns, key, _ = _TABLES[name]
    if not key:
        yield store.run(f"SELECT * FROM {name}")
        return
    order, places = ", ".join([*columns][:key]), ", ".join(f"?{j + 1}" for j in range(key))
    size, last = 1, ()
    while page := store.run(
        f"SELECT * FROM {name} {f'WHERE ({order}) > ({places})' if last else ''} "
        f"ORDER BY {order} LIMIT ?{len(last) + 1}",
        (*last, size),
    ):
        yield page
        cells = (len(cell) for row in page for cell in row if isinstance(cell, str | bytes))
        size, last = next_page_rows(size, max(cells, default=0)), page[-1][:key]
