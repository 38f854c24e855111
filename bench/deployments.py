"""A deployment beside bare inserts and `observe_batch`, on both journals, and a server's limit."""

import contextlib
import os
import re
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import ivbandit as ivb
from deployment import server
from ivbandit.deployment._stores import _postgres
from measure import alone, seconds, table

DECISIONS = 1000
JOURNALS = (30_000, 300_000)
ROW_BYTES = 330  # A decision's request, draw and digest.
CLIENTS = (1, 4, 16, 64)
ITEMS = ["hat", "cap", "fez", "hood", "scarf"]
RNG = np.random.default_rng(0)
WORLDS: dict[str, Callable[..., np.ndarray]] = {
    "Linear": lambda contexts, arms: contexts[..., 0] * arms,
    "Curved": lambda contexts, arms: np.sin(2 * contexts[..., 0] + arms) * contexts[..., 1],
}


def requests(kind: str, count: int) -> tuple[Any, Any]:
    contexts = RNG.normal(size=(count, 8))
    if kind == "Arrays":
        return contexts, len(ITEMS)
    return [{"country": "AB"[int(x[1] > 0)], "age": x[0]} for x in contexts.tolist()], ITEMS


def trained(kind: str) -> ivb.IVBandit:
    policy, (contexts, actions) = ivb.IVBandit(), requests(kind, 3000)
    for context in contexts:
        made = policy.choose(context, actions)
        number = context[made.arm] if kind == "Arrays" else context["age"] + made.arm
        policy.observe(made.id, np.sin(number) + RNG.normal(0, 0.25))
    return policy


def decide(live: ivb.Deployment, contexts: Any, actions: Any) -> None:
    for context in contexts:
        live.choose(context, actions, id=os.urandom(16).hex())


def insert(bare: Any, count: int = DECISIONS) -> None:
    mark = "?" if isinstance(bare, sqlite3.Connection) else "%s"
    statement = f"INSERT INTO bare VALUES ({mark}, {mark})"
    for _ in range(count):
        bare.execute(statement, (os.urandom(16).hex(), "x" * ROW_BYTES))


def beside_inserts(where: Any, bare: Any, kind: str) -> Iterator[list[Any]]:
    is_file = isinstance(where, Path)
    ivb.Deployment.create(where, trained(kind), name=kind).close()
    bare.execute("DROP TABLE IF EXISTS bare")
    bare.execute("CREATE TABLE bare (id TEXT UNIQUE, request TEXT)")
    for held, size in zip((0, *JOURNALS), JOURNALS, strict=False):
        with ivb.Deployment(where, name=kind) as live, live._journal.transaction():
            decide(live, *requests(kind, size - held))
        bare.execute("BEGIN")
        insert(bare, size - held)
        bare.execute("COMMIT")
        row = ["SQLite" if is_file else "PostgreSQL", kind, f"{size:,}"]
        for sync in (True, False):
            bare.execute(
                f"PRAGMA synchronous = {'FULL' if sync else 'NORMAL'}"
                if is_file
                else f"SET synchronous_commit = {sync}"
            )
            with ivb.Deployment(where, name=kind, sync=sync) as live:
                ours = partial(decide, live, *requests(kind, DECISIONS))
                own, theirs = seconds(ours, partial(insert, bare), repeats=11)
            row += [f"{DECISIONS / own:,.0f}", f"{theirs / own:.2f}"]
        yield row


def decisions(folder: Path, own: server.Server) -> str:
    rows = []
    with contextlib.closing(sqlite3.connect(folder / "bare.db", isolation_level=None)) as bare:
        bare.execute("PRAGMA journal_mode = WAL")
        for kind in ("Arrays", "Records"):
            rows += beside_inserts(folder / f"{kind}.db", bare, kind)
    with own.connect() as bare:
        for kind in ("Arrays", "Records"):
            rows += beside_inserts(own.address(), bare, kind)
    header = ["Journal", "Requests", "Rows", "Decisions a second", "Of bare inserts"]
    return table([*header, "With `sync=False`", "Of bare inserts"], rows)


def rebuilds(folder: Path, own: server.Server) -> str:
    rows = []
    for world, mean in WORLDS.items():
        for size in JOURNALS:
            contexts, noise = RNG.normal(size=(size, 8)), RNG.normal(0, 0.3, size)
            path, name = folder / f"{world}{size}.db", f"{world}{size}"
            with ivb.Deployment.create(path, ivb.IVBandit()) as live:
                with live._journal.transaction():
                    for at, context in enumerate(contexts):
                        arm = live.choose(context, len(ITEMS), id=at).arm
                        live.observe(at, mean(context, arm) + noise[at])
                live.copy_to(own.address(), name=name).close()
            times = []
            for _ in range(3):
                policy = ivb.IVBandit()
                made = policy.choose_batch(contexts, len(ITEMS))
                rewards = mean(contexts, made.arms) + noise
                batch = seconds(partial(policy.observe_batch, made.ids, rewards), repeats=1)[0]
                opened = (
                    f"live = ivb.Deployment({str(at)!r}, name={name!r})"
                    for at in (path, own.address())
                )
                (file, _, peak), (remote, _, _) = (alone(each, "live.rebuild()") for each in opened)
                times.append([batch, file, remote])
            batch, file, remote = np.median(times, axis=0)
            rates = (f"{size / each:,.0f} ({batch / each:.2f})" for each in (file, remote))
            rows.append([world, f"{size:,}", f"{size / batch:,.0f}", *rates, f"{peak:.0f}"])
    return table(["World", "Rows", "`observe_batch`", "SQLite", "PostgreSQL", "Peak MB"], rows)


def limit(folder: Path, own: server.Server) -> str:
    """pgbench sends the statement of a decision, since it takes far less time than a worker."""
    with ivb.Deployment(own.address(), name="Arrays") as live:
        store, text = live._journal.store, f"'{'x' * 200}'"
        values = "md5(int8send(:id))", "1", text, f"'{'x' * 88}'::bytea", "0"
        values += "int8send(:id)", "''", "''", "false"
        statement = re.sub(
            r"\?(\d)", lambda at: values[int(at[1]) - 1], live._journal._add_decision
        )
        (folder / "decide.sql").write_text(f"\\set id random(1, {2**62})\n{statement}")
        settings = _postgres._SESSION | {"search_path": store.schema}
        flags = (f"-c{name}=" + value.replace(" ", "\\ ") for name, value in settings.items())
        options = os.environ | {"PGOPTIONS": " ".join(flags)}
        rates = []
        for clients in CLIENTS:
            before, usual = live._journal.last_decision(), f"-n -T10 -Mprepared -c{clients}".split()
            command = [
                server.programs() / "pgbench",
                *usual,
                "-f",
                folder / "decide.sql",
                own.address(),
            ]
            subprocess.run(command, env=options, check=True, capture_output=True)
            rates.append(f"{(live._journal.last_decision() - before) / 10:,.0f}")
    return table(["Connections", *map(str, CLIENTS)], [["Decisions a second", *rates]])


def forgetting(folder: Path, own: server.Server) -> str:
    path = folder / f"Linear{JOURNALS[-1]}.db"
    with ivb.Deployment(path) as live:
        start = time.perf_counter()
        live.forget([0])
        taken = time.perf_counter() - start
    size = path.stat().st_size / 1e9
    return (
        f"In a file of {size * 1e3:.0f} MB, `forget` takes {taken / size:.0f} seconds a gigabyte."
    )


def report() -> str:
    with tempfile.TemporaryDirectory() as folder, server.running(durable=True) as own:
        parts = decisions, limit, rebuilds, forgetting
        return "\n\n".join(part(Path(folder), own) for part in parts)
