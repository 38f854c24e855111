"""What only a server can do: commit out of order, go away, and ask for a password."""

import contextlib
import logging
import os
import pickle
import select
import signal
import socket
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import ivbandit as ivb
from deployment import server as postgres
from deployment.places import on_a_server
from ivbandit.deployment import _worker

pytest.importorskip("psycopg")
from ivbandit.deployment._stores import _connections, _postgres


@contextlib.contextmanager
def uncommitted(live, work):
    """Another thread has done the work, and commits it when this ends."""
    done, may_commit = threading.Event(), threading.Event()

    def hold():
        with live._journal.transaction():
            work()
            done.set()
            may_commit.wait()

    with ThreadPoolExecutor() as pool:
        holder = pool.submit(hold)
        done.wait(20)
        try:
            yield
        finally:
            may_commit.set()
        holder.result()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(_postgres, "_WRITERS_SECONDS", 0.1)
    monkeypatch.setattr(_connections, "PATIENCE", 0.5)


@on_a_server
@pytest.mark.parametrize("options", [{}, {"reward_window": 10, "default_reward": 0}])
def test_a_row_that_commits_late_is_not_skipped(deploy, clock, impatient, options):
    live = deploy(ivb.UCB1(), **options)
    live.choose(None, 1, id="first")
    with uncommitted(live, lambda: live.observe(live.choose(None, 1).id, 3)):
        live.observe("first", 3)
        live.observe(live.choose(None, 1).id, 3)
        clock[0] += 11
        assert live.learn() == 0
    assert (live.learn(), live.policy.predict(None, 1)) == (3, 3)


@on_a_server
def test_a_reward_that_passed_as_its_window_closed_is_no_silence(deploy, clock, impatient):
    live = deploy(ivb.UCB1(), reward_window=10, default_reward=0)
    live.choose(None, 1, id="a")
    with uncommitted(live, lambda: live.observe("a", 3)):
        clock[0] += 11
        assert live.learn() == 0
    assert (live.learn(), live.policy.predict(None, 1)) == (1, 3)


@on_a_server
def test_pruning_spares_what_is_on_its_way(deploy, impatient):
    live, items = deploy(ivb.IVBandit()), {f"sku {i}": {"price": i} for i in range(99)}
    live.choose(None, items)
    with uncommitted(live, lambda: live.choose(None, items, id="late")):
        assert live.prune(0) == 1
    with ThreadPoolExecutor() as pool:
        with uncommitted(live, lambda: live.observe("late", 1)):
            pruned = pool.submit(live.prune, 0)
            time.sleep(0.2)
        assert pruned.result() == 0
    assert live.learn() == 1


@on_a_server
def test_windows_go_by_the_servers_clock(deploy, monkeypatch):
    live, now = deploy(reward_window=600, default_reward=0), time.time()
    monkeypatch.setattr(time, "time", lambda: now - 1e6)
    live.choose(None, 2, id="a")
    monkeypatch.setattr(time, "time", lambda: now + 1e6)
    assert (live.learn(), live.observe("a", 1)) == (0, True)
    assert live.log()["time"][0].as_py().timestamp() == pytest.approx(now, abs=60)


@on_a_server
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_learners_lock_dies_with_it_though_its_child_lives(deploy):
    live, (heard, said) = deploy(), os.pipe()
    live.observe(live.choose(None, 2).id, 1)
    if (learner := os.fork()) == 0:
        with live._journal.store.sole_learner():
            if os.fork() == 0:
                os.write(said, str(os.getpid()).encode())
            time.sleep(60)
            os._exit(0)
    child = int(os.read(heard, 20))
    try:
        assert live.learn() == 0
        os.kill(learner, signal.SIGKILL)
        assert any(live.learn() or time.sleep(0.05) for _ in range(200))
    finally:
        for pid in (learner, child):
            os.kill(pid, signal.SIGKILL)
        os.waitpid(learner, 0)


@on_a_server
def test_a_worker_decides_while_it_loads(deploy, place, monkeypatch):
    live, may_load, load = deploy(), threading.Event(), _worker.from_bytes
    live.observe(live.choose(None, 2).id, 1)
    with place.open() as other:
        live.learn()
        monkeypatch.setattr(_worker, "from_bytes", lambda saved: may_load.wait(20) and load(saved))
        for _ in range(2):
            other.choose(None, 2)
        may_load.set()
        other.close()
        other.choose(None, 2)
    assert live.log()["version"].to_pylist() == [1, 1, 1, 2]


@on_a_server
def test_retries_leave_no_decision_seeming_to_wait(deploy):
    live = deploy()
    for id in ["a", "a", "a", "b"]:
        live.choose(None, 2, id=id)
    for id in ["b", "b", "a"]:
        live.observe(id, 1)
    assert (live.learn(), live._journal.head().unlearnt) == (2, 0)


@on_a_server
def test_the_planner_keeps_no_sample_of_a_request(deploy, place):
    live = deploy()
    for id in range(5):
        live.choose({"mail": f"anna{id}"}, 2, id=f"anna{id}")
    with place.server.connect() as connection:
        connection.execute(f"ANALYZE ivbandit_{place.name}.decisions")
        found = "SELECT attname FROM pg_stats WHERE schemaname = %s AND tablename = 'decisions'"
        assert connection.execute(found, [f"ivbandit_{place.name}"]).fetchall() == [("number",)]


def test_the_same_object_works_once_the_server_is_back(server):
    with postgres.running() as own, ivb.Deployment.create(own.address(), ivb.IVBandit()) as live:
        made = live.choose(None, 9, id="a")
        own.crash()
        for call in (
            lambda: live.choose(None, 9),
            lambda: live.observe("a", 1),
            live.learn,
            live.status,
        ):
            with pytest.raises(OSError, match="127.0.0.1"):
                call()
        own.start()
        assert (live.choose(None, 9, id="a").arm, live.observe("a", 1)) == (made.arm, True)
        own.crash()  # No call notices this one.
        own.start()
        assert (live.learn(), live.status().decisions) == (1, 1)


@contextlib.contextmanager
def link_to(server, drops_answers):
    """Yields the port of a relay."""
    listener, peers, from_server = socket.create_server(("127.0.0.1", 0)), {}, set()

    def relay():
        while listener.fileno() >= 0:
            for end in select.select([listener, *peers], [], [], 0.05)[0]:
                if end is listener:
                    near, far = (
                        end.accept()[0],
                        socket.create_connection(("127.0.0.1", server.port)),
                    )
                    peers.update({near: far, far: near})
                    from_server.add(far)
                elif end in peers and not (data := end.recv(1 << 16)):
                    for each in (peers.pop(peers[end]), peers.pop(end)):
                        each.close()
                elif end in peers and not (end in from_server and drops_answers.is_set()):
                    peers[end].sendall(data)
            if is_over.is_set():
                for end in (listener, *peers):
                    end.close()

    is_over, thread = threading.Event(), threading.Thread(target=relay)
    thread.start()
    try:
        yield listener.getsockname()[1]
    finally:
        is_over.set()
        thread.join()


@on_a_server
@pytest.mark.parametrize("id", ["mine", None])
def test_a_call_whose_answer_is_lost_counts_once_or_not_at_all(deploy, place, impatient, id):
    deploy(ivb.Uniform())
    with (
        link_to(place.server, drops := threading.Event()) as port,
        ivb.Deployment(place.server.address(port=port), name=place.name) as live,
    ):
        live.choose(None, 2)
        drops.set()
        with pytest.raises(OSError, match="silent"):
            live.choose(None, 2, id=id)
        drops.clear()
        assert len(live.log()) == 2
        made = live.choose(None, 2, id=id)
        assert live.log()["id"].to_pylist()[1:] == [made.id]


def test_deployments_share_a_database_whatever_their_names(server):
    names = [
        "shop",
        "Shop",
        'x"; DROP SCHEMA ivbandit_shop CASCADE; --',
        "%s $1 ?1",
        "é" * 99 + "a",
        "é" * 99 + "b",
    ]
    for count, name in enumerate(names):
        with ivb.Deployment.create(server.address(), ivb.Uniform(), name=name) as live:
            for id in range(count):
                live.choose(None, 2, id=id)
    for count, name in enumerate(names):
        with pickle.loads(pickle.dumps(ivb.Deployment(server.address(), name=name))) as live:
            assert live.status().decisions == count
    with pytest.raises(FileExistsError, match="named 'shop' already"):
        ivb.Deployment.create(server.address(), ivb.Uniform(), name="shop")
    with pytest.raises(FileNotFoundError, match="no deployment named 'shoq'"):
        ivb.Deployment(server.address(), name="shoq")


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://shop:sesame@{}/postgres",
        "postgresql://shop:sesame%40sesame@{}/postgres",
        "postgresql://shop:sesame@sesame@{}/postgres",
        "postgresql://shop:sesame/sesame@{}/postgres",
        "postgresql://shop:sesame%zz@{}/postgres",
        "postgresql://shop:open-sesame@{}/nothing",
        "postgresql://shop:open-sesame@{}/postgres?colour=red",
        "postgresql://shop:open-sesame@{}/postgres",
        "postgresql://{}/postgres?user=shop&password=sesame",
        "postgresql://{}?user=shop&password=sesame@sesame",
        "postgresql+psycopg://shop:sesame@{}/postgres",
        "user=shop password=sesame host={}",
    ],
)
def test_no_message_has_the_password(server, command, caplog, address):
    caplog.set_level(logging.DEBUG, "psycopg")
    address, said = address.format(f"127.0.0.1:{server.port}"), []
    for call in (
        lambda: ivb.Deployment(address),
        lambda: ivb.Deployment(Path(address)),
        lambda: ivb.load(address),
        lambda: ivb.logs.evaluate(address, action="a", reward="r", propensity="p"),
    ):
        with pytest.raises((OSError, ValueError)) as caught:
            call()
        said += traceback.format_exception(caught.value)
    for words in (
        ["status", address],
        ["status", "a.db", address],
        [address],
        ["deploy", address, "a.db"],
    ):
        said.append(command(*words, fails=True))
    assert "sesame" not in "".join(said) + caplog.text


@on_a_server
def test_nor_has_a_repr(deploy, place):
    address = f"postgresql://shop@127.0.0.1:{place.server.port}/postgres"
    assert repr(deploy()) == f"Deployment({address!r}, name={place.name!r})"
