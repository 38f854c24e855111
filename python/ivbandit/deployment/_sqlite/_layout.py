"""The tables of a deployment, and the migration to them. docs/file-format.md describes them."""

import hashlib
import os

from ivbandit._database import Database

_APPLICATION = 0x49564244  # "IVBD"
_VERSION = 3
_DIGEST_BYTES = 16
_TABLES = {
    "state": "reward_window REAL, default_reward REAL, version INTEGER, draft TEXT, "
    "learnt_through INTEGER, closed_through INTEGER, seed INTEGER, pruned_through INTEGER, "
    "stored TEXT",
    "parts": "version INTEGER, draft TEXT, part INTEGER, bytes BLOB, "
    "PRIMARY KEY (version, draft, part)",
    "decisions": "number INTEGER PRIMARY KEY, id TEXT, time REAL, version INTEGER, request TEXT, "
    "draw BLOB, checksum INTEGER, digest BLOB NOT NULL UNIQUE, catalogue TEXT",
    "rewards": "number INTEGER PRIMARY KEY AUTOINCREMENT, decision INTEGER NOT NULL UNIQUE, "
    "time REAL, reward REAL, taken INTEGER, checksum INTEGER, places TEXT",
    "catalogues": "key TEXT PRIMARY KEY, base TEXT, stale INTEGER, changes TEXT",
    "counts": "name TEXT PRIMARY KEY, count INTEGER",
    "damaged": "decision INTEGER PRIMARY KEY",
}


def digest(id: str | bytes) -> bytes:
    """Ids are indexed by this, since an index leaves stray copies of its keys in its pages."""
    text = id.encode() if isinstance(id, str) else id
    return hashlib.blake2b(text, digest_size=_DIGEST_BYTES).digest()


def version_of(database: Database) -> int:
    if (version := database.version(_APPLICATION, _VERSION)) is None:
        raise ValueError(f"{database.path} is not a deployment; make one with Deployment.create")
    return version


def create(
    database: Database, reward_window: float | None, default_reward: float | None, seed: int | None
) -> None:
    database.stamp(_APPLICATION, _VERSION)
    for name in _TABLES:
        _add_table(database, name)
    state = reward_window, default_reward, _stored(seed)
    database.run("INSERT INTO state VALUES (?, ?, 0, '', 0, 0, ?, 0, NULL)", state)


def is_current(database: Database) -> bool:
    return version_of(database) == _VERSION


def migrate(database: Database) -> None:
    """Within a transaction."""
    if version_of(database) == 1:
        _from_version_1(database)
    else:
        database.run("ALTER TABLE decisions ADD catalogue TEXT")
    database.run("ALTER TABLE state ADD stored TEXT")
    database.run("ALTER TABLE rewards ADD places TEXT")
    _add_table(database, "catalogues")
    database.stamp(_APPLICATION, _VERSION)


def _from_version_1(database: Database) -> None:
    for table, column in (("state", "seed"), ("state", "pruned_through"), ("rewards", "checksum")):
        database.run(f"ALTER TABLE {table} ADD {column} INTEGER")
    database.run("UPDATE state SET seed = ?, pruned_through = 0", (_stored(None),))
    database.run("ALTER TABLE decisions RENAME TO old")
    for name in ("decisions", "damaged"):
        _add_table(database, name)
    database.define("digest", digest)
    database.run("INSERT INTO decisions SELECT *, NULL, digest(CAST(id AS BLOB)), NULL FROM old")
    database.run("DROP TABLE old")


def _add_table(database: Database, name: str) -> None:
    database.run(f"CREATE TABLE {name} ({_TABLES[name]})")


def _stored(seed: int | None) -> int:
    """A random one for None. SQLite's integers have a sign."""
    return int.from_bytes(os.urandom(8) if seed is None else seed.to_bytes(8), signed=True)
