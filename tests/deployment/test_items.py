"""Stored items and slates in a deployment."""

import dataclasses
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ivbandit as ivb
from ivbandit.cli import main

COLUMNS = {"action": "action", "reward": "reward", "propensity": "propensity"}


@pytest.fixture
def live(deploy):
    return deploy(ivb.IVBandit(), seed=1)


def run(live, statement):
    return live._journal.store.run(statement)


def test_a_change_reaches_every_worker_and_old_decisions_stand(live, place):
    with place.open() as other:
        live.put_items({"hat": {"price": 19}, "cap": {"price": 9}})
        first = other.choose(None, ["cap"], id="first")
        live.remove_items(["cap", "never there"])
        live.put_items({"fez": {"price": 5}, "hat": {"price": 15}})
        assert sorted(other.choose(None, k=2).labels) == ["fez", "hat"]
        assert other.choose(None, ["cap"], id="first").label == first.label == "cap"
        with pytest.raises(ValueError, match="stored item 'cap'"):
            other.choose(None, ["cap"])
        assert other.observe("first", 1)
        assert other.items == {"hat": {"price": 15}, "fez": {"price": 5}}
    assert live.learn() == 1
    assert json.loads(live.log()["request"][0].as_py())["items"] == {"cap": {"price": 9}}


@pytest.mark.parametrize(
    "items",
    [
        {"b": {"e": [1, 2, 3]}},
        {"b": {"x": np.inf}},
        {"b": [1, 2]},
        "b",
        pd.DataFrame({"sku": ["b"]}),
    ],
)
def test_bad_items_are_not_stored(live, items):
    live.put_items({"a": {"e": [1, 2]}})
    with pytest.raises((ValueError, TypeError)):
        live.put_items(items)
    assert list(live.items) == ["a"]


@pytest.mark.parametrize("stored", [True, False])
def test_a_catalogue_is_written_once_and_pruned(live, stored):
    def offer(price):
        items = {f"sku {i}": {"price": price if i == 0 else i} for i in range(100)}
        return live.put_items(items) if stored else items

    for price in (1, 1, 2, 2):
        live.observe(live.choose(None, offer(price)).id, 1)
    assert run(live, "SELECT count(*) FROM catalogues") == [(2,)]
    assert run(live, "SELECT max(length(request)) FROM decisions") < [(100,)]
    assert live.learn() == live.prune(0) == 4
    assert run(live, "SELECT count(*) FROM catalogues") == [(2 if stored else 0,)]
    assert live.choose(None, offer(2)).label


def test_a_damaged_catalogue_is_counted_and_passed_over(live):
    live.observe(live.choose(None, {f"sku {i}": {"price": i} for i in range(99)}).id, 1)
    run(live, "UPDATE catalogues SET changes = replace(changes, '7', '8')")
    assert (live.learn(), live.status().damaged) == (0, 1)


def test_a_draw_among_many_items_is_short_and_is_learnt(live, rng):
    appeal = rng.random(500)
    live.put_items({f"sku {i}": {"looks": [x, rng.random()]} for i, x in enumerate(appeal)})
    for t in range(150):
        slate = live.choose({"tags": ["a"]}, k=4, id=t)
        live.observe(t, appeal[slate.arms] + rng.normal(0, 0.1, 4))
        if t % 25 == 24:
            assert live.learn() == 25
    again = live.choose(None, k=4, id=149)
    assert again.labels == slate.labels
    assert_array_equal(again.probabilities, slate.probabilities)
    assert (again.by_place <= slate.by_place + 1e-6).all()
    assert appeal[slate.arms].mean() > 0.85
    assert run(live, "SELECT max(length(draw) + length(request)) FROM decisions") < [(700,)]
    lift = live.status().lift
    assert lift.low < live.status().earned.estimate - 4 * appeal.mean() < lift.high


def test_status_and_the_log_value_slates(rng, tmp_path):
    live = ivb.Deployment.create(
        tmp_path / "own.db", ivb.IVBandit(min_probability=0.05), seed=1, sync=False
    )
    rates, seen = np.array([0.1, 0.6, 0.2, 0.4]), np.array([1, 0.5])
    live.put_items(["a", "b", "c", "d"])
    for t in range(1200):
        slate = live.choose({"taste": [rng.random(), 1]}, k=2)
        live.observe(slate.id, rng.random(2) < seen * rates[slate.arms])
        if t % 100 == 99:
            live.learn()
    with pytest.raises(ValueError, match="takes 2 rewards, got 1"):
        live.observe(slate.id, 1)
    log, status = live.log().to_pandas(), live.status()
    assert log.slate_place.tolist() == [0, 1] * 1200
    assert status.earned.estimate == pytest.approx(2 * log.reward.mean())
    uniform = rates.mean() * seen.sum()
    assert 0 < status.lift.low < status.earned.estimate - uniform < status.lift.high
    for _ in range(2):
        live.export(tmp_path / "log.parquet")
    found = ivb.logs.evaluate(tmp_path / "log.parquet", **COLUMNS)
    assert_allclose(found.ips.estimate, 2 * (log.reward / 4 / log.propensity).mean())
    live.close()

    def earned(rows):
        return dataclasses.astuple(ivb.logs.evaluate(rows, **COLUMNS, baseline="logged").baseline)

    assert_allclose(earned(log.sample(frac=1, random_state=0)), earned(log), rtol=1e-4)
    assert earned(pd.concat([log, log]))[0] == pytest.approx(earned(log)[0])
    top = log[log.slate_place == 0]
    assert earned(top)[0] == pytest.approx(top.reward.mean())
    marked = ivb.logs.evaluate(
        log.assign(vip="gold"),
        **COLUMNS,
        policy=lambda row: ["gone", "b", "d"] if row["vip"] == "gold" else ["a", "c"],
    )
    assert marked.doubly_robust.low < rates[[1, 3]] @ seen < marked.doubly_robust.high
    with pytest.raises(ValueError, match="at every place"):
        ivb.logs.evaluate(log, **COLUMNS, policy=lambda _: "b")


@pytest.mark.parametrize("k", [None, 2])
def test_a_second_run_gives_the_items_of_the_first(live, k):
    live.put_items(list(range(5)))
    asked = {"contexts": {"id": list("xyz")}, "id": "id", "k": k}
    first = ivb.logs.decide(live, **asked)
    live.remove_items([0, 1])
    assert ivb.logs.decide(live, **asked) == first
    assert live.choose(None, [3]).label == "3"
    with pytest.raises(ValueError, match="was made with k="):
        live.choose(None, id="x", k=3)


def test_a_late_list_of_the_wrong_length_costs_no_reward(live):
    for context in [{"c": "x"}, {"e": [1, 2, 3]}, None, *[{"e": [1, 2]}] * 5]:
        live.observe(live.choose(context, 2).id, 1)
    assert live.learn() == 8


def test_a_silent_slate_earns_the_default_at_each_place(deploy):
    with deploy(ivb.IVBandit(), reward_window=1e-9, default_reward=-1) as live:
        live.choose(None, 5, k=3)
        assert (live.learn(), live.policy.observed) == (1, 3)
        assert live.log()["reward"].to_pylist() == [-1] * 3


def test_from_the_shell(live, place, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "items.csv").write_text("sku,price,brand\n007,19,x\ncap,,y\nfez,5,x\n")
    (tmp_path / "more.json").write_text('{"hood": {"tags": ["warm"]}}')
    (tmp_path / "visits.csv").write_text("country\nSE\nES\n")
    for command in (
        "items live.db --put items.csv --item sku",
        "items live.db --put more.json --remove fez",
        "decide live.db visits.csv --context country --k 3 --out made.csv",
    ):
        assert main(place.in_command(command.split())) == 0
    made = pd.read_csv("made.csv", dtype={"action": str})
    assert made.groupby("id").action.apply(sorted).tolist() == [["007", "cap", "hood"]] * 2
    made.assign(reward=made.place)[::-1].to_csv("rewards.csv")
    assert main(place.in_command(["observe", "live.db", "rewards.csv", "--place", "place"])) == 0
    with live:
        assert live.log()["reward"].to_pylist() == [0, 1, 2] * 2
        assert live.items["cap"] == {"price": None, "brand": "y"}
