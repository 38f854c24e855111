"""A deployment beside bare SQLite inserts, the C++ service on one and two threads, compiling."""

import contextlib
import sqlite3
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import ivbandit as ivb
from measure import alone, seconds, table

DECISIONS = 3000
JOURNALS = (30_000, 300_000)
RNG = np.random.default_rng(0)
INCLUDE = Path(ivb.__file__).parent / "include"
COMPILE = ["c++", "-std=c++17", "-O2", f"-I{INCLUDE}", f"-I{INCLUDE}/eigen3"]
PROGRAM = """#include <ivbandit/ivbandit.hpp>
int main() {
  ivbandit::IVBandit policy;
  policy.observe(policy.choose_item({{"age", 31}}, {{"hat", {}}, {"cap", {}}}).id, 1);
  ivbandit::save(policy, "policy.ivb");
}
"""


def trained() -> ivb.Policy:
    policy = ivb.IVBandit()
    for context in RNG.normal(size=(3000, 8)):
        made = policy.choose(context, 5)
        policy.observe(made.id, np.sin(context[made.arm]) + RNG.normal(0, 0.25))
    return policy


def decide(live: ivb.Deployment, count: int = DECISIONS) -> None:
    for context in RNG.normal(size=(count, 8)):
        live.choose(context, 5, id=RNG.bytes(16).hex())


def insert(database: sqlite3.Connection, count: int = DECISIONS) -> None:
    for _ in range(count):
        database.execute("INSERT INTO rows VALUES (?, ?)", (RNG.bytes(16).hex(), "x" * 300))


def deployments(folder: Path) -> str:
    path, rows, held = folder / "live.db", [], 0
    ivb.Deployment.create(path, trained()).close()
    with contextlib.closing(sqlite3.connect(folder / "bare.db", isolation_level=None)) as bare:
        bare.execute("PRAGMA journal_mode = WAL")
        bare.execute("CREATE TABLE rows (id TEXT UNIQUE, request TEXT)")
        for size in JOURNALS:
            with ivb.Deployment(path) as live, live._journal.transaction(), bare:
                bare.execute("BEGIN")
                decide(live, size - held)
                insert(bare, size - held)
            held = size
            for sync in (True, False):
                bare.execute(f"PRAGMA synchronous = {'FULL' if sync else 'NORMAL'}")
                with ivb.Deployment(path, sync=sync) as live:
                    ours, theirs = seconds(partial(decide, live), partial(insert, bare), repeats=3)
                setup = f"live = ivb.Deployment({str(path)!r}, sync={sync})"
                peak = alone(setup, "for t in range(1000): live.choose(np.ones(8), 5)")[2]
                rates = (f"{DECISIONS / each:,.0f}" for each in (ours, theirs))
                rows.append([f"{size:,}", sync, *rates, f"{theirs / ours:.2f}", f"{peak:.0f}"])
    header = ["Journal", "`sync`", "Decisions a second", "Bare inserts", "Ratio", "A worker's MB"]
    return table(header, rows)


def compiled(*arguments: object) -> float:
    start = time.perf_counter()
    subprocess.run([*COMPILE, *map(str, arguments)], check=True)
    return time.perf_counter() - start


def service(folder: Path) -> str:
    ivb.IVBandit().save(folder / "policy.ivb")
    (folder / "body.cpp").write_text("#include <ivbandit/serving/service_body.hpp>\n")
    compiled("-c", folder / "body.cpp", "-o", folder / "body.o")
    program = folder / "service"
    compiled(Path(__file__).with_name("service.cpp"), folder / "body.o", "-pthread", "-o", program)
    runs = [subprocess.check_output([program, folder / "policy.ivb"]).split() for _ in range(5)]
    one, two, usual, refitting = np.median(np.array(runs, float), axis=0)
    pairs = {
        "Decisions a second: one thread, and two": (one, two),
        "99th percentile in microseconds: usually, and during refits": (usual, refitting),
    }
    rows = [[name, f"{a:,.1f}", f"{b:,.1f}", f"{b / a:.2f}"] for name, (a, b) in pairs.items()]
    return table(["C++ service", "First", "Second", "Ratio"], rows)


def compiling(folder: Path) -> str:
    def timed(code: str, *flags: str) -> float:
        (folder / "one.cpp").write_text(code)
        return compiled("-c", folder / "one.cpp", "-o", folder / "one.o", *flags)

    files = {
        "`Eigen/Dense` alone": ("#include <Eigen/Dense>",),
        "`service.hpp` alone": ("#include <ivbandit/serving/service.hpp>",),
        "A policy, with `ivbandit::ivbandit`": (PROGRAM, "-DIVBANDIT_COMPILED"),
        "A policy, with `ivbandit::header_only`": (PROGRAM,),
    }
    times = np.median([[timed(*each) for each in files.values()] for _ in range(3)], axis=0)
    rows = [[name, f"{t:.1f}", f"{t / times[0]:.1f}"] for name, t in zip(files, times, strict=True)]
    return table(["A file with", "Seconds to compile", "Ratio"], rows)


def report() -> str:
    with tempfile.TemporaryDirectory() as folder:
        return "\n\n".join(part(Path(folder)) for part in (deployments, service, compiling))
