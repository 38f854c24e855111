"""Versions, rollbacks, rebuilds, forgetting and copies."""

import datetime
import threading

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ivbandit as ivb
from deployment.places import in_a_file
from ivbandit.deployment import _learning
from ivbandit.deployment._versions import MOST_KEPT

pytestmark = pytest.mark.filterwarnings("ignore::ivbandit.AssumptionWarning")

ITEMS = ["hat", "cap"]
DAY = 86400


def serve(live, clock, ids, best="hat"):
    for id in ids:
        clock[0] += 1
        label = live.choose({"age": id % 7}, ITEMS, id=id).label
        live.observe(id, (label == best) + id % 3 / 10)
        if id % 20 == 19:
            live.learn()


def means(live):
    return live.policy.predict({"age": 3}, ITEMS)


def test_a_rollback_reaches_every_worker_at_once(deploy, place, clock):
    live = deploy()
    serve(live, clock, range(100))
    good, before = live.status().version, means(live)
    serve(live, clock, range(100, 400), best="cap")
    with place.open() as other:
        assert other.choose({"age": 3}, ITEMS).probabilities[1] > 0.8
        live.rollback(good)
        serve(live, clock, range(400, 1000), best="cap")  # Many more are published meanwhile.
        assert other.choose({"age": 3}, ITEMS).probabilities[0] > 0.8
        assert_allclose(means(other), before)
        status, kept = live.status(), live.versions().to_pandas()
        assert (status.version, status.rolled_back, status.learnt) == (good, True, 1000)
        assert kept[kept.served][["version", "rewards_learnt"]].values.tolist() == [[good, 100]]
        live.resume()
        assert other.choose({"age": 3}, ITEMS).probabilities[1] > 0.8
    assert live.log()["version"][-1].as_py() == kept.version.max()
    with pytest.raises(ValueError, match="version 999 is not kept"):
        live.rollback(999)
    live.rollback(1)
    assert live.choose({"age": 3}, ITEMS).probability == 0.5


def test_versions_take_bounded_space_and_reach_far_back(deploy, clock):
    live = deploy(ivb.UCB1())
    for _ in range(400):
        clock[0] += DAY / 20
        live.observe(live.choose(None, 2).id, 1)
        live.learn()
    ages = clock[0] - live.versions()["time"].cast("int64").to_numpy() / 1e6
    assert (len(ages), ages[0]) == (MOST_KEPT, 20 * DAY)
    assert max(ages[:-2] / ages[1:-1]) < 2.01  # Any moment has a version at most twice as old.
    assert live._journal.store.run("SELECT count(*) FROM parts") == [(MOST_KEPT + 1,)]


@pytest.mark.parametrize("options", [{}, {"reward_window": 5, "default_reward": 0}])
@pytest.mark.parametrize("is_pruned", [False, True])
def test_a_rebuild_is_as_if_the_poison_had_never_come(deploy, clock, tmp_path, options, is_pruned):
    """Nothing is learnt from the twin's rewards until the end, so both draw alike."""
    live = deploy(ivb.IVBandit(), **options)
    live.rollback(1)
    serve(live, clock, range(100))
    clock[0] += 10
    live.learn()
    serve(live, clock, range(100, 160), best="cap")
    serve(live, clock, range(160, 200))
    times = live.log()["time"]
    if is_pruned:
        assert live.prune(clock[0] - times[50].as_py().timestamp()) == 51
    clock[0] += 10
    assert live.rebuild(exclude=(times[100], times[159])) == 140
    with ivb.Deployment.create(tmp_path / "twin.db", ivb.IVBandit(), seed=0, sync=False) as twin:
        twin.rollback(1)
        serve(twin, [0], [*range(100), *range(160, 200)])
        twin.resume()
        assert_allclose(means(live), means(twin), atol=1e-12)
    status = live.status()
    assert (status.learnt, status.rolled_back, len(status.excluded)) == (140, False, 1)
    log = live.log().to_pandas()
    assert log.excluded.sum() == 60
    assert status.earned.estimate == pytest.approx(log.reward[~log.excluded].mean())
    found = ivb.logs.evaluate(log, action="action", reward="reward", propensity="propensity")
    assert found.rows == len(log) - 60


def test_what_is_excluded_stays_out_until_it_is_taken_back(deploy, clock):
    live, start = deploy(), clock[0]
    serve(live, clock, range(40))
    live.choose({"age": 1}, ITEMS, id="slow")
    assert live.rebuild(exclude=(start + 31, None)) == 30
    assert (live.observe("slow", 1), live.learn()) == (True, 0)
    first = live.log()["time"].to_numpy()[0]
    assert live.rebuild(ivb.UCB1(), exclude=[(None, first)]) == live.rebuild() == 29
    assert type(live.policy) is ivb.UCB1
    assert live.rebuild(keep_excluded=False) == 41


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"exclude": (datetime.datetime(2026, 1, 1), None)}, "time zone"),
        ({"exclude": (5, 4)}, "before it starts"),
        ({"exclude": (1.8e15, 1.9e15)}, "seconds since 1970"),
        ({"exclude": (1, 2, 3)}, "a start and an end"),
        ({"policy": ivb.IVBandit(labels=["x", "y"])}, "labels"),
        ({"policy": ivb.GKBUCB(family="bernoulli")}, "refuses most"),
    ],
)
def test_a_rebuild_that_cannot_work_changes_nothing(deploy, clock, arguments, words):
    live = deploy()
    serve(live, clock, range(40))
    before = live.versions()
    with pytest.raises(ValueError, match=words):
        live.rebuild(**arguments)
    with pytest.raises(ValueError, match="has learnt the journal already"):
        live.rebuild(live.policy)
    assert live.versions() == before


def test_a_rebuild_changes_what_any_worker_takes(deploy, place):
    live = deploy(ivb.GKBUCB(family="bernoulli"))
    live.choose([0.0], 5, id="a")
    with pytest.raises(ValueError, match="more than 5 arms"):
        live.rebuild(ivb.IVBandit(min_probability=0.4))
    with place.open() as other:
        live.rebuild(ivb.IVBandit())
        assert other.observe("a", 7.5)


def test_a_rebuild_keeps_the_names_of_columns(deploy):
    live = deploy()
    frames = [pd.DataFrame(each) for each in ({"a": [1], "b": [2]}, {"p": [1, 2], "q": [5, 7]})]
    live.observe(live.choose(*frames, {"z": 1.0, "w": 9.0}).id, 1)
    live.rebuild(ivb.IVBandit())
    live.choose(*(each.iloc[:, ::-1] for each in frames), {"w": 9.0, "z": 1.0})
    assert len(live.log()["request"].unique()) == 1


def test_the_first_decision_knows_the_stored_items(deploy):
    live = deploy()
    live.put_items({"hat": {"price": 1}, "cap": {"price": 2}})
    live.observe(live.choose(None, ITEMS).id, 1)
    live.learn()
    before = live.policy._to_bytes()
    assert (live.forget("nobody"), live.rebuild(), len(live.versions())) == (0, 1, 3)
    assert live.policy._to_bytes() == before


def test_a_rebuild_says_that_it_lacks_what_was_pruned(deploy, clock):
    live = deploy()
    serve(live, clock, range(40))
    live.prune(9.5)
    with pytest.warns(UserWarning, match="have been pruned"):
        assert live.rebuild() == 10


def test_serving_and_learning_go_on_during_a_rebuild(deploy, clock, monkeypatch):
    live, through = deploy(), _learning._Lessons.through
    serve(live, clock, range(40))
    meanwhile = [range(60, 80), range(40, 60)]

    def interrupted(lessons, last):
        if threading.current_thread() is threading.main_thread() and meanwhile:
            other = threading.Thread(target=serve, args=(live, clock, meanwhile.pop()))
            other.start()
            other.join()
        return through(lessons, last)

    monkeypatch.setattr(_learning._Lessons, "through", interrupted)
    assert (live.rebuild(), live.learn(), live.policy.observed) == (60, 20, 80)


def test_what_is_forgotten_cannot_be_read(deploy, place, rng):
    live = deploy(ivb.IVBandit(), reward_window=1e6, combine="sum")
    people = [rng.bytes(10).hex() for _ in range(600)]
    for at, person in enumerate(people):
        own = {f"{person} {j}": {"price": j} for j in range(30 if at % 50 == 0 else 2)}
        live.choose({"mail": person, person * (at % 100 == 0): 1}, own, id=person)
        live.observe(person, 1, event=person)
    assert live.forget([*people[::2], "never there"]) == 300
    content = place.content()
    assert [person for person in people if person.encode() in content] == people[1::2]
    status = live.status()
    assert (status.decisions, status.forgotten, status.waiting) == (600, 300, 300)
    with pytest.raises(ValueError, match="unknown decision"):
        live.observe(people[0], 1)


@in_a_file
def test_forgetting_while_workers_write(deploy, place):
    live, is_over = deploy(ivb.UCB1()), threading.Event()
    with live._journal.transaction():
        for id in range(10_000):  # The log must be long enough for a worker to tidy it.
            live.choose(None, 2, id=f"{id:=<200}")

    def work():
        with place.open() as own:
            while not is_over.wait(0.001):
                own.choose(None, 2)

    workers = [threading.Thread(target=work) for _ in range(3)]
    for worker in workers:
        worker.start()
    try:
        assert [live.forget(f"{id:=<200}") for id in range(1, 9)] == [1] * 8
    finally:
        is_over.set()
        for worker in workers:
            worker.join()


def test_the_next_rebuild_erases_every_version_that_knew(deploy, place, clock):
    live, age = deploy(), 1234.56789
    serve(live, clock, range(20))
    live.observe(live.choose({"age": 2}, ITEMS, id="her").id, age)
    live.learn()
    number = np.float64(age).tobytes()
    secret = number.hex().encode() if place.server else number
    assert (live.forget("her"), live.status().needs_rebuild, secret in place.content()) == (
        1,
        True,
        True,
    )
    assert live.rebuild() == 20
    assert (len(live.versions()), live.status().needs_rebuild, secret in place.content()) == (
        1,
        False,
        False,
    )
    serve(live, clock, range(20, 40))
    assert (live.rebuild(), len(live.versions())) == (40, 3)


def test_a_copy_is_whole(deploy, place, clock, tmp_path):
    live = deploy(reward_window=50, combine="sum", holdout=0.2)
    live.put_items({"hat": {"price": 1}, "cap": {"price": 2}})
    serve(live, clock, range(100))
    for id in ("\0é\\x00\U0001f3a9", "=x'; --"):
        live.observe(live.choose({"age": 1}, k=2, id=id).id, [1, 0])
    live.rebuild(exclude=(None, clock[0] - 90))
    live.rollback(2)
    live.prune(80)
    live.forget([99])
    live._journal.store.run("UPDATE decisions SET request = '[' WHERE number = 30")
    assert not live.observe(30, 7)
    away = live.copy_to(tmp_path / "away.db")
    with away.copy_to(
        place.path if place.server else tmp_path / "b.db", name="'; é" + place.name
    ) as back:
        for copy in (away, back):
            assert (copy.log(), copy.versions(), copy.items) == (
                live.log(),
                live.versions(),
                live.items,
            )
        assert back.status() == live.status()
        assert back.choose({"age": 1}, id="new").label == live.choose({"age": 1}, id="new").label
        assert (back.observe(98, 5), back.observe(98, 5)) == (True, False)
        clock[0] += 99
        assert back.learn() == live.learn() > 0
    with pytest.raises(FileExistsError):
        away.copy_to(place.path, name=place.name)


@in_a_file
def test_a_copy_is_no_more_readable_than_its_source(deploy, place, tmp_path):
    live = deploy()
    place.path.chmod(0o600)
    live.copy_to(tmp_path / "copy.db").close()
    assert (tmp_path / "copy.db").stat().st_mode & 0o777 == 0o600


def test_from_the_shell(deploy, shell, clock, tmp_path):
    live = deploy()
    serve(live, clock, range(60))
    shell("rollback", "live.db", "2")
    assert shell("versions", "live.db").splitlines()[2].split()[1:] == ["2", "20", "served"]
    assert "until you resume" in shell("status", "live.db")
    shell("resume", "live.db")
    assert shell("forget", "live.db", "0", "1", "x") == "2 decisions erased\n"
    start, end = (str(live.log()["time"][at]) for at in (10, 19))
    assert shell("rebuild", "live.db", "--exclude", start, end) == "48 rewards learnt\n"
    assert "time zone" in shell("rebuild", "live.db", "--exclude", "2027-01-01", end, fails=True)
    shell("copy", "live.db", "copy.db")
    assert ivb.Deployment(tmp_path / "copy.db").policy.observed == 48
