"""A deployment's tables in a schema of a PostgreSQL database. This loads psycopg."""

import contextlib
import errno
import functools
import re
import time
from collections.abc import Iterator, Sequence
from typing import Any, Self

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from psycopg.types.numeric import Int8BinaryDumper

from ivbandit.deployment import _rows
from ivbandit.deployment._stores import _tables
from ivbandit.deployment._stores._connections import PATIENCE, Connection, Connections
from ivbandit.deployment._stores._store import Dialect

CLOCK = "date_part('epoch', clock_timestamp())"

# Otherwise a part of the password could be taken for the host, and be repeated in a message.
_UNAMBIGUOUS = re.compile(r"postgres(ql)?://([^@/?]*@)?[^@/?]*(/[^@?]*(\?.*)?|\?[^@]*)?")
_PLAIN_NAME = re.compile(r"[a-z0-9_]{1,48}")

_WRITERS_SECONDS = 2
_SESSION = {
    "default_transaction_isolation": "read committed",
    "lock_timeout": f"{PATIENCE - 1}s",  # The server gives up before its silence is taken amiss.
    # The locks of a host that has vanished are free within 20 seconds, and those of a process that
    # hangs in a transaction within a minute.
    "tcp_keepalives_idle": "5",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
    "tcp_user_timeout": "20s",
    "idle_in_transaction_session_timeout": "60s",
    # Every row is found by an index, so one plan serves for ever. One that was made while the
    # tables were small would otherwise read them whole.
    "plan_cache_mode": "force_generic_plan",
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
    "jit": "off",
}
# A writer holds this lock from before it reads the state and takes a number, until it has ended.
_WRITERS = (
    "SELECT virtualtransaction FROM pg_locks WHERE mode = 'RowExclusiveLock' "
    "AND database = (SELECT oid FROM pg_database WHERE datname = current_database()) "
    "AND relation IN ('decisions'::regclass, 'rewards'::regclass) AND pid <> pg_backend_pid()"
)
_LEARNER = "1230389828, 'state'::regclass::oid::int4"  # "IVBD", and a number for the deployment.


class PostgresStore:
    dialect = Dialect(
        {int: "bigint", float: "double precision", str: "text", bytes: "bytea"},
        "nextval('decision_numbers')",
        "nextval('reward_numbers')",
        for_update="FOR UPDATE",
        keeping_decision="FOR KEY SHARE OF d",
    )
    file = ""
    is_remote = True

    def __init__(self, address: str, name: str, sync: bool) -> None:
        parts = _parts_of(address)
        user, port = parts.get("user"), parts.get("port")
        host = f"{f'{user}@' if user else ''}{parts.get('host', '')}{f':{port}' if port else ''}"
        self.location = f"postgresql://{host}/{parts.get('dbname', '')}"
        digest = _rows.digest(name).hex()
        # No name enters a statement unless it is plain.
        self.schema = (
            f'"ivbandit_{name}"' if _PLAIN_NAME.fullmatch(name) else f'"ivbandit-{digest}"'
        )
        self._connections = Connections(functools.partial(_connect, parts, self.schema, sync))

    def _fault(self, error: psycopg.Error) -> OSError:
        """Lines after the first may quote a row."""
        reason = str(error).strip().partition("\n")[0]
        return OSError(f"{self.location}: {reason}")

    @contextlib.contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            with self._connections.held() as connection:
                yield connection
        except psycopg.Error as error:
            raise self._fault(error) from None

    def run(self, statement: str, values: Sequence[Any] = ()) -> list[Any]:
        with self._connection() as connection:
            cursor = connection.execute(_numbered(statement), values, binary=True)
            return cursor.fetchall() if cursor.rownumber is not None else []

    def changes(self, statement: str, values: Sequence[Any] = ()) -> int:
        with self._connection() as connection:
            return connection.changes(_numbered(statement), values)

    def insert(self, table: str, rows: Sequence[Sequence[Any]]) -> None:
        with (
            self._connection() as connection,
            connection.cursor().copy(f"COPY {table} FROM STDIN") as copy,
        ):
            for row in rows:
                copy.write_row(row)

    def escaped(self, id: str) -> str:
        """Text cannot hold a null, nor a letter that the database's encoding lacks."""
        return id.encode("unicode_escape").decode()

    def unescaped(self, rows: list[Any], column: int) -> list[Any]:
        for at, row in enumerate(rows):
            if "\\" in (row[column] or ""):
                id = row[column].encode().decode("unicode_escape", "replace")
                rows[at] = (*row[:column], id, *row[column + 1 :])
        return rows

    @contextlib.contextmanager
    def transaction(self, *, writes: bool = True) -> Iterator[None]:
        with self._connection() as connection:
            if connection.pgconn.transaction_status != TransactionStatus.IDLE:
                yield
                return
            connection.execute("BEGIN" if writes else "BEGIN ISOLATION LEVEL REPEATABLE READ")
            yield
            connection.execute("COMMIT")

    def apart(self) -> contextlib.AbstractContextManager[Self]:
        return contextlib.nullcontext(self)

    @contextlib.contextmanager
    def sole_learner(self) -> Iterator[bool]:
        """The lock is the connection's, so a learner that loses one cannot go on without it."""
        with self._connection() as connection:
            try:
                ((is_ours,),) = self.run(f"SELECT pg_try_advisory_lock({_LEARNER})")
                yield is_ours
                self.run("SELECT pg_advisory_unlock_all()")
            except BaseException:
                connection.close()
                raise

    def wait_for_writers(self) -> bool:
        writers, start = set(self.run(_WRITERS)), time.monotonic()
        while writers and (waited := time.monotonic() - start) < _WRITERS_SECONDS:
            time.sleep(waited / 4)
            writers &= set(self.run(_WRITERS))
        return not writers

    def erase_removed(self, *, at_any_cost: bool) -> bool:
        """No query or dump can show them, and the server's own files are out of our reach."""
        return True

    def close(self) -> None:
        self._connections.close()


@functools.lru_cache(256)
def _numbered(statement: str) -> bytes:
    return statement.replace("?", "$").encode()


def _parts_of(address: str) -> dict[str, Any]:
    """What libpq says of an address that it cannot read has the password in it."""
    if _UNAMBIGUOUS.fullmatch(address):
        with contextlib.suppress(psycopg.Error, UnicodeError):
            return conninfo_to_dict(address)
    raise ValueError(
        "the address must have the form postgresql://user:password@host:port/database?option=value"
        ", with %40 for an @ in the password, %2F for a /, %3F for a ? and %25 for a %"
    )


def _connect(parts: dict[str, Any], schema: str, sync: bool) -> Connection:
    options: dict[str, Any] = {"connect_timeout": PATIENCE, "fallback_application_name": "ivbandit"}
    options |= parts | {"client_encoding": "UTF8"}
    connection = Connection.connect(
        **options,
        autocommit=True,
        cursor_factory=psycopg.RawCursor,
    )
    connection.adapters.register_dumper(int, Int8BinaryDumper)  # One plan then serves any number.
    settings = [f"SET {name} = '{value}'" for name, value in _SESSION.items()]
    # A server that also waits for its replicas goes on doing so.
    durable = "replace(current_setting('synchronous_commit'), 'off', 'on')" if sync else "'off'"
    settings += [f"SELECT set_config('synchronous_commit', {durable}, false)"]
    try:
        connection.execute("; ".join([*settings, f"SET search_path = {schema}"]).encode())
    except BaseException:
        connection.close()
        raise
    return connection


def opened(address: str, name: str, sync: bool) -> PostgresStore:
    store = PostgresStore(address, name, sync)
    if store.run("SELECT to_regclass(?1)", (f"{store.schema}.format",)) == [(None,)]:
        reason = f"there is no deployment named {name!r}; make one with Deployment.create"
        raise FileNotFoundError(errno.ENOENT, reason, store.location)
    if store.run("SELECT version FROM format") > [(_tables.FORMAT,)]:
        raise ValueError(f"{store.location} is from a newer ivbandit; upgrade ivbandit")
    return store


@contextlib.contextmanager
def creating(address: str, name: str) -> Iterator[PostgresStore]:
    """The schema appears whole or not at all."""
    with contextlib.closing(PostgresStore(address, name, True)) as store, store.transaction():
        with store._connection() as connection:
            try:
                connection.execute(f"CREATE SCHEMA {store.schema}".encode())
            except (errors.DuplicateSchema, errors.UniqueViolation):
                reason = f"there is a deployment named {name!r} already"
                raise FileExistsError(errno.EEXIST, reason, store.location) from None
        store.run(f"CREATE TABLE format AS SELECT {_tables.FORMAT} AS version")
        store.run(f"CREATE FUNCTION clock() RETURNS float8 LANGUAGE sql AS $$SELECT {CLOCK}$$")
        _tables.create(store)
        store.run("ALTER TABLE parts ALTER bytes SET STORAGE EXTERNAL")  # Doubles hardly compress.
        for table, column in _tables.contents():  # The planner would keep samples of them.
            store.run(f"ALTER TABLE {table} ALTER {column} SET STATISTICS 0")
        yield store
        for kind in ("decision", "reward"):
            ((last,),) = store.run(
                f"SELECT greatest(removed_{kind}, (SELECT max(number) FROM {kind}s)) FROM state"
            )
            store.run(f"CREATE SEQUENCE {kind}_numbers START {last + 1}")
