import json
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ivbandit as ivb
from ivbandit import logs
from ivbandit.deployment import _versions
from policies.catalogue import POLICIES

ROLES = {"action": "action", "reward": "reward", "propensity": "propensity"}


@pytest.mark.filterwarnings("ignore::ivbandit.AssumptionWarning")
@pytest.mark.parametrize("name", POLICIES)
def test_learning_in_pieces_is_learning_at_once(deploy, rng, name):
    live = deploy(POLICIES[name]())
    for t, (z, e) in enumerate(rng.normal(size=(70, 2))):
        made = live.choose([z + e], 3, [z], id=t)
        assert live.observe(t, float((made.arm - 1) * (z + e) + e > 0))
        if t % 9 == 0:
            live.learn()
    live.learn()
    in_pieces = live.policy
    assert live.rebuild() == in_pieces.observed == 70
    assert_allclose(live.policy.predict([0.5], 3), in_pieces.predict([0.5], 3), atol=1e-6)


def test_a_worker_follows_what_another_has_learnt(deploy, rng):
    live = deploy()
    worker = pickle.loads(pickle.dumps(live))
    for t in range(600):
        country = rng.choice(["SE", "ES"])
        made = worker.choose({"country": country}, {"hat": {"warm": 1}, "cap": {"warm": 0}})
        live.observe(made.id, ((made.label == "hat") == (country == "SE")) + rng.normal(0, 0.3))
        if t % 50 == 0:
            live.learn()
    log = live.log()
    assert log["reward"].to_numpy()[-200:].mean() > 0.85
    assert live.status().lift.low > 0.1
    frozen = logs.evaluate(
        log, **ROLES, policy=lambda row: "hat" if row["country"] == "SE" else "cap"
    )
    assert frozen.doubly_robust.estimate == pytest.approx(1, abs=0.05)  # Four standard errors.


def test_an_id_decides_once_and_is_rewarded_once(deploy, clock):
    live, text = deploy(reward_window=10), "=x'); DROP TABLE decisions; --"
    first = live.choose([1.0], {"a": [1, 0], text: [0, 1]}, id=text)
    again = live.choose([2.0], {"c": [1, 0], "d": [0, 1]}, id=text)
    assert (again.label, again.probability) == (first.label, first.probability)
    live.choose([1.0], 2, id=17)
    assert [live.observe(text, 1, taken="a"), live.observe(text, 5)] == [True, False]
    clock[0] += 11
    assert not live.observe("17", 1)
    with pytest.raises(ValueError, match="unknown decision id"):
        live.observe("other", 1)
    status = live.status()
    assert (status.rewards, status.repeated, status.late, status.unknown, status.waiting) == (
        1,
        1,
        1,
        1,
        0,
    )
    assert live.log().select(["id", "reward", "taken"]).to_pylist()[0] == {
        "id": text,
        "reward": 1,
        "taken": "a",
    }


def test_silence_biases_neither_the_estimate_nor_the_policy(deploy, clock, rng):
    live = deploy(
        ivb.GKBUCB(labels=["a", "b"], min_probability=0.2), reward_window=1000, default_reward=0
    )
    for t in range(1500):
        clock[0] += 1
        live.choose(None, id=t)
        if rng.random() < 0.2:
            live.observe(t, 1)
    assert live.learn() == 500
    found = logs.evaluate(live.log(), **ROLES)
    assert (found.rows, found.snips.low < 0.2 < found.snips.high) == (500, True)
    assert_allclose(live.policy.predict(None, None), 0.2, atol=0.07)
    clock[0] -= 900  # A slow clock cannot reward what has been learnt as silence.
    assert not any(live.observe(t, 1) for t in range(480, 500))


def test_a_sorted_log_still_shows_which_decisions_wait(deploy, clock, rng, tmp_path):
    live, clicks = deploy(ivb.Uniform(labels=["a", "b"])), rng.random(3000) < 0.3
    for t, click in enumerate(clicks):
        clock[0] += 0.25
        live.choose(None, id=t)
        if click or t < 1500:
            live.observe(t, click)
    log = live.log().to_pandas()
    log[::-1].to_csv(tmp_path / "newest.csv", index=False)
    tables = tmp_path / "newest.csv", log.sort_values("action"), log.sample(frac=1, random_state=0)
    for table in (log, log.drop(columns="time"), *tables):
        found = logs.evaluate(table, **ROLES)
        assert found.ips.estimate == pytest.approx(clicks[:1500].mean(), abs=0.005)
    with pytest.raises(ValueError, match="year first"):
        logs.evaluate(log.assign(time=log.time.dt.strftime("%d/%m/%Y %H:%M")), **ROLES)


def test_prices_from_an_interval(deploy, rng):
    live = deploy(ivb.IVBandit())
    for t in range(400):
        made = live.choose(None, ivb.Interval(2, 10), value=ivb.Margin(3))
        live.observe(made.id, 12 - made.action + rng.normal(0, 0.2))
        if t % 20 == 0:
            live.learn()
    best = live.policy.best(None, ivb.Interval(2, 10), value=ivb.Margin(3))
    assert best.action == pytest.approx(7.5, abs=0.5)
    log = live.log().to_pandas()
    assert_allclose(log.earned, (log.action - 3) * log.reward)
    assert live.status().earned.estimate == pytest.approx(log.earned.mean())


def test_threads_and_learners_at_once(deploy):
    live = deploy()

    def serve(t):
        live.observe(live.choose([t / 300], 3).id, t % 2)
        return live.learn() if t % 10 == 0 else 0

    with ThreadPoolExecutor(4) as pool:
        learnt = sum(pool.map(serve, range(300)))
    assert learnt + live.learn() == live.policy.observed == 300


@pytest.mark.parametrize("name", ["old.csv", "old.parquet"])
def test_pruning_exports_what_it_removes(deploy, clock, tmp_path, name):
    live = deploy(reward_window=5)
    for t in range(20):
        clock[0] += 1
        live.choose([t], ["=a", "b"], id=f"+{t}x")
        if t % 2 == 0:
            live.observe(f"+{t}x", t)
        if t == 9:
            live.learn()
    assert live.prune(0, export=tmp_path / name) == 12  # Five rewards, and seven silences.
    assert logs.evaluate(tmp_path / name, **ROLES).rows == 5
    assert name != "old.csv" or ",=a" not in (tmp_path / name).read_text()
    assert (live.learn(), len(live.log()), live.status().decisions) == (5, 8, 20)
    with pytest.raises(FileExistsError):
        live.prune(0, export=tmp_path / name)


def test_what_cannot_work_is_refused_and_leaves_no_trace(deploy, place, tmp_path):
    with pytest.raises(ValueError, match="needs a reward_window"):
        deploy(default_reward=0)
    live = deploy(ivb.GKBUCB(family="bernoulli"))
    live.choose([0.0], 2, id="a")
    for call, words in [
        (lambda: live.choose([np.nan], 2), "context"),
        (lambda: live.choose([0.0, 1.0], 2), "2 columns"),
        (lambda: live.choose([0.0], np.ones((200_000, 2))), "the limit is"),
        (lambda: live.choose([0.0], 2, id="x" * 999), "characters"),
        (lambda: live.observe("a", 7), "[Bb]ernoulli"),
        (lambda: live.observe("a", 1, taken=2), "taken"),
        (lambda: ivb.load(place.path), "Deployment"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()
    with pytest.raises(FileExistsError):
        deploy()
    assert (live.status().decisions, live.status().rewards) == (1, 0)
    ivb.Uniform().save(tmp_path / "policy.ivb")
    with pytest.raises(ValueError, match="not a sound deployment"):
        ivb.Deployment(tmp_path / "policy.ivb")


def test_a_policy_of_many_parts(deploy, monkeypatch):
    monkeypatch.setattr(_versions, "_PART_BYTES", 500)
    live = deploy()
    live.observe(live.choose([1.0], 2).id, 1)
    assert (live.learn(), live.policy.observed) == (1, 1)
    # Those of the first policy, of that policy once it had started, and of the new one.
    assert live._journal.store.run("SELECT count(DISTINCT policy) FROM parts") == [(3,)]


def test_a_file_of_version_1(place, tmp_path):
    old = ivb.Deployment(shutil.copy(Path(__file__).with_name("version-1.db"), tmp_path))
    live = old.copy_to(place.path, name=place.name)
    assert live.log() == old.log()
    assert (live.policy.observed, live.learn(), live.status().waiting) == (6, 4, 2)
    assert (
        live.choose({"country": "SE"}, ["hat", "cap"], id="r3").label
        == live.log()["action"][3].as_py()
    )
    assert live.observe("r11", 1)
    assert (live.learn(), live.status().learnt, live.status().damaged) == (1, 11, 0)
    with pytest.raises(ValueError, match="give rebuild one"):
        live.rebuild()
    assert live.rebuild(ivb.IVBandit()) == live.rebuild() == 11


def test_from_the_shell(shell, rng):
    log = pd.DataFrame({"town": rng.choice(["a", "b"], 300), "price": rng.choice([2, 3, 4], 300)})
    log.assign(units=6 - log.price + rng.normal(size=300)).to_csv("log.csv")
    pd.DataFrame({"town": ["a", "new", None], "key": ["007", "x", "y"]}).to_csv("today.csv")
    pd.DataFrame({"id": ["007", "x", "lost"], "reward": 2}).to_csv("sold.csv")
    shell(
        *[
            "fit",
            "log.csv",
            "--outcome",
            "units",
            "--treatment",
            "price",
            "--controls",
            "town",
            "--revenue",
            "--save",
            "p.ivb",
        ]
    )
    shell("deploy", "p.ivb", "live.db")
    decide = ["decide", "live.db", "today.csv", "--id", "key", "--available", "2,4"]
    assert "No space" in shell(*decide, "--out", "/dev/full", fails=True)
    assert json.loads(shell("status", "live.db", "--json"))["decisions"] == 0
    assert shell(*decide) == shell(*decide)
    assert "'lost'" in shell("observe", "live.db", "sold.csv", fails=True)
    assert "2 rewards learnt" in shell("observe", "live.db", "sold.csv", "--skip-unknown")
    status = json.loads(shell("status", "live.db", "--json"))
    assert (status["decisions"], status["waiting"], status["unfamiliar"]) == (3, 1, 1)


def test_a_fit_is_not_saved_over_a_deployment(command):
    ivb.Deployment.create("live.db", ivb.Uniform()).close()
    pd.DataFrame({"price": [2, 3, 4] * 20, "units": range(60)}).to_csv("log.csv")
    fit = ["fit", "log.csv", "--outcome", "units", "--treatment", "price"]
    assert "destroy" in command(*fit, "--save", "live.db", fails=True)
