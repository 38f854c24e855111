"""Nothing that was acknowledged is lost, and nothing that was pruned can be read."""

import os
import shutil
import sqlite3
import subprocess
import sys
import uuid
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import ivbandit as ivb
from deployment.places import in_a_file

ITEMS = ["hat", "cap"]


def serve(live, ids):
    for id in ids:
        live.observe(live.choose({"country": "SE"}, ITEMS, id=id).id, 1)


def elsewhere(code, *arguments):
    command = [sys.executable, "-c", f"import sys, ivbandit as ivb\n{code}", *map(str, arguments)]
    return subprocess.check_output(command, text=True, timeout=100).strip()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has locks of a descriptor")
@in_a_file
def test_a_plain_read_of_the_files_loses_no_later_decision(deploy, tmp_path):
    live, count = deploy(), "with ivb.Deployment(sys.argv[1]) as live: print(len(live.log()))"
    serve(live, range(5))
    for file in tmp_path.iterdir():
        file.read_bytes()
    assert elsewhere(count, tmp_path / "live.db") == "5"
    serve(live, range(5, 12))
    assert elsewhere(count, tmp_path / "live.db") == "12"
    live.close()
    assert [file.name for file in tmp_path.iterdir()] == ["live.db"]


@in_a_file
def test_no_thread_enters_sqlite_during_a_fork(deploy, tmp_path):
    """The child would inherit a mutex of SQLite's that nobody is left to release."""
    deploy()
    code = """
import os, threading, warnings
warnings.simplefilter("ignore")
opener = threading.Thread(target=ivb.Deployment, args=[sys.argv[1]])
def open_meanwhile():
    opener.start()
    opener.join(0.5)
    print(opener.is_alive(), flush=True)
ivb._locks.before_fork.append(open_meanwhile)
os.fork() or os._exit(0)
opener.join()
"""
    assert elsewhere(code, tmp_path / "live.db") == "True"


def test_threads_that_fork_do_not_wait_for_each_other(deploy, place):
    deploy()
    code = """
import os, time, warnings
from concurrent.futures import ThreadPoolExecutor
warnings.simplefilter("ignore")
os.register_at_fork(before=lambda: time.sleep(0.002))
def fork(t):
    live = ivb.Deployment(sys.argv[1], name=sys.argv[2], sync=False)
    live.choose(None, 2)
    if not (pid := os.fork()):
        live.choose(None, 2)
        os._exit(0)
    return os.waitpid(pid, 0)[1]
failed = sum(ThreadPoolExecutor(3).map(fork, range(30)))
print(failed, ivb.Deployment(sys.argv[1], name=sys.argv[2]).status().decisions)
"""
    assert elsewhere(code, place.path, place.name) == "0 60"


@pytest.mark.parametrize(
    "damage",
    [
        "decisions SET request = replace(request, 'SE', 'SD')",
        "decisions SET request = CAST(x'7bff' AS TEXT)",
        "decisions SET request = NULL",
        "decisions SET draw = substr(draw, 2)",
        "decisions SET time = 'noon'",
        "decisions SET request = '[', checksum = NULL",
        "rewards SET reward = 1e300",
        "rewards SET taken = 7",
    ],
)
@in_a_file
def test_a_damaged_row_is_counted_and_passed_over(deploy, tmp_path, damage):
    live = deploy()
    serve(live, range(10))
    with closing(sqlite3.connect(tmp_path / "live.db")) as file, file:
        file.execute(f"UPDATE {damage} WHERE number = 5")
    assert (live.learn(), len(live.log()), live.observe(4, 1)) == (9, 9, False)
    status = live.status()
    assert (status.damaged, status.earned.estimate) == (1, 1)
    assert live.prune(0, export=tmp_path / "old.csv") == 10


@pytest.mark.parametrize("jump", [3e7, -3e7])
def test_a_clock_that_jumps_neither_stalls_nor_closes_the_others(deploy, clock, jump):
    live = deploy(reward_window=10, default_reward=0)
    for id, shift in enumerate([0, jump, -jump]):
        clock[0] += shift
        live.choose(None, 2, id=id)
    assert (live.learn(), live.observe(0, 1), live.observe(2, 1)) == (0, True, True)
    clock[0] += 11
    assert (live.learn(), live.prune(5)) == (3, 3)


def test_draws_are_a_deployments_own_and_repeatable(tmp_path):
    def arms(name, **seed):
        with ivb.Deployment.create(tmp_path / name, ivb.Uniform(), sync=False, **seed) as live:
            shutil.copy(tmp_path / name, tmp_path / "copy.db")
            return np.array([live.choose(None, 2, id=user).arm for user in range(400)])

    first, second = arms("a.db"), arms("b.db")
    assert 0.35 < np.mean(first == second) < 0.65  # Six standard errors.
    with ivb.Deployment(tmp_path / "copy.db", sync=False) as copy:
        assert [copy.choose(None, 2, id=user).arm for user in range(400)] == second.tolist()
    assert (arms("c.db", seed=2**64 - 1) == arms("d.db", seed=2**64 - 1)).all()


def test_what_is_pruned_cannot_be_read_even_if_it_was_never_answered(deploy, clock, place, rng):
    live, people = deploy(), [str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(3000)]
    for t, person in enumerate(people):
        clock[0] += 1
        live.choose({"mail": f"{person}@example.org"}, ITEMS, id=person)
        if t % 10 == 0:
            live.observe(person, 1)
    live.learn()
    assert live.prune(999.5) == 2000
    content = place.content()
    assert [person for person in people if person.encode() in content] == people[2000:]
    assert live.prune(0) == 1000
    serve(live, ["again"])
    assert (live.learn(), live.status().decisions) == (1, 3001)


def test_the_policy_of_a_migrated_file_holds_no_text(tmp_path):
    path = shutil.copy(Path(__file__).with_name("version-1.db"), tmp_path)
    assert b"=SE" in Path(path).read_bytes()
    with ivb.Deployment(path) as live:
        live.prune(1e12)
    assert b"=SE" not in Path(path).read_bytes()


@pytest.mark.parametrize("name", ["log.csv", "log.parquet"])
@in_a_file
def test_an_export_replaces_an_earlier_one_but_no_archive(deploy, tmp_path, name):
    live, path = deploy(), tmp_path / name
    os.chmod(tmp_path / "live.db", 0o600)
    for ids in (range(5), range(5, 9)):
        serve(live, ids)
        live.export(path)
    assert path.stat().st_mode & 0o777 == 0o600
    live.learn()
    live.prune(0)
    before = path.read_bytes()
    with pytest.raises(FileExistsError, match="would destroy"):
        live.export(path)
    assert path.read_bytes() == before


def test_the_lift_holds_the_truth_though_the_policy_gave_up_on_arms(deploy, rng):
    live, gains = deploy(ivb.IVBandit()), []
    for t in range(2000):
        rates = np.roll([0.5, 0.05, 0.05], country := rng.integers(2))
        made = live.choose({"country": "AB"[country]}, [*ITEMS, "scarf"])
        live.observe(made.id, float(rng.random() < rates[made.arm]))
        gains.append(rates[made.arm] - rates.mean())
        if t % 100 == 99:
            live.learn()
    lift = live.status().lift
    assert lift.low < np.mean(gains) < lift.high
    assert lift.estimate == pytest.approx(np.mean(gains), abs=0.08)
    roles = {"action": "action", "reward": "reward", "propensity": "propensity"}
    uniform = ivb.logs.evaluate(live.log(), **roles)
    for found in (uniform.ips, uniform.snips, uniform.doubly_robust):
        assert found.low < 0.2 < found.high
