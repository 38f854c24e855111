"""Contexts and items that are given by name."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ivbandit as ivb
from ivbandit import logs

ITEMS = {"hat": {"brand": "x", "warm": 1}, "cap": {"brand": "y", "warm": 0}}


def share_right(policy, rounds, scene, rng):
    """Over the last third. scene(t) gives a context, items and each item's mean reward."""
    right = []
    for t in range(rounds):
        context, items, means = scene(t)
        made = policy.choose(context, items)
        policy.observe(made.id, means[made.label] + rng.normal(0, 0.3))
        right.append(means[made.label] >= max(means.values()) - 0.1)
    return np.mean(right[-rounds // 3 :])


@pytest.mark.parametrize("make", [ivb.IVBandit, lambda: ivb.GKBUCB(family="gaussian")])
def test_text_numbers_and_gaps_all_inform(make, rng):
    def scene(t):
        country, age = rng.choice(["SE", "ES", "FI"]), rng.uniform(1e6, 1e6 + 60)
        known = rng.random() < 0.7
        cold = (country != "ES") == (age > 1e6 + 30) if known else country == "FI"
        context = {"age": age if known else None, "country": country, "vip": t % 2 == 0}
        return (
            dict(reversed(context.items())) if t % 3 else context,
            ITEMS,
            {"hat": cold, "cap": 0.5},
        )

    # About one run in six gives up on the hat for some kind of customer.
    assert np.median([share_right(make(), 1800, scene, rng) for _ in range(5)]) > 0.87


def test_new_items_are_judged_by_their_features(rng):
    def scene(t):
        items = {
            f"{t}-{k}": {"size": rng.random(), "brand": rng.choice(["x", "y"])} for k in range(5)
        }
        return (
            {},
            items,
            {name: item["size"] + (item["brand"] == "y") for name, item in items.items()},
        )

    assert share_right(ivb.IVBandit(), 600, scene, rng) > 0.85


@pytest.mark.parametrize("features", [{}, {"warm": 1}])
def test_items_that_look_alike_are_told_apart_as_they_come_and_go(rng, features):
    def scene(t):
        names = rng.choice(4 + t // 300, 3, replace=False)
        return None, {f"i{k}": features for k in names}, {f"i{k}": (7 * k % 5) / 2 for k in names}

    assert share_right(ivb.IVBandit(), 1200, scene, rng) > 0.9


def test_more_categories_than_columns(rng):
    def scene(t):
        town = rng.zipf(1.3)
        return {"town": f"t{town}"}, ["a", "b"], {"a": town % 2, "b": 0.5}

    policy = ivb.IVBandit()
    assert share_right(policy, 3000, scene, rng) > 0.75
    assert policy.unfamiliar > 300


def test_a_saved_policy_keeps_its_names(rng):
    policy = ivb.IVBandit()
    share_right(policy, 60, lambda t: ({"c": "ab"[t % 2]}, ITEMS, {"hat": t % 2, "cap": 0}), rng)
    made = policy.choose({"c": "a"}, ITEMS)
    loaded = pickle.loads(pickle.dumps(policy))
    for each in (policy, loaded):
        each.observe(made.id, 1, taken="cap")
    asked = {"c": "new", "d": 2}, dict(reversed(ITEMS.items()))
    assert_allclose(loaded.snapshot().predict(*asked), policy.predict(*asked))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_is_matched_by_name(frame, rng):
    a, b = rng.normal(size=(2, 200))
    policy = ivb.IVBandit().warm_start(frame({"a": a, "b": b}), np.ones((200, 1)), 3 * a)
    expected = policy.predict_batch([[1.0, -1.0]], [1.0])
    assert_array_equal(
        policy.predict_batch(frame({"b": [-1], "more": [0], "a": [1]}), [1.0]), expected
    )
    assert_array_equal(policy.predict({"b": -1, "a": 1}, [1.0]), expected[0])
    usual = policy.predict_batch(frame({"a": [np.nan], "b": [0.0]}), [1.0])
    assert usual[0, 0] == pytest.approx(3 * np.median(a), abs=0.05)
    with pytest.raises(ValueError, match="lacks the column 'a'"):
        policy.choose_batch(frame({"A": [1], "b": [1]}), [1.0])


def test_a_policy_from_a_table_takes_records_and_offers_its_own_actions(rng):
    log = pd.DataFrame({"town": rng.choice(["n", "s"], 400), "price": rng.choice([2, 5], 400)})
    log = log.assign(
        age=rng.normal(40, 5, 400), units=np.where(log.town == "n", 9, 16 - 3 * log.price)
    )
    policy = logs.start_policy(
        log, outcome="units", treatment="price", controls=["town", "age"], revenue=True
    )
    assert [policy.best({"town": town, "age": 41}, None).action for town in "ns"] == [5, 2]
    made = logs.decide(policy, {"town": ["n", "east", "n"], "age": [40, 40, None]})
    assert (made["action"][2], policy.unfamiliar) == ("5", 2)


@pytest.mark.parametrize("kind", [tuple, np.array, pd.Series, pd.Index, pl.Series, dict.fromkeys])
def test_labels_in_any_sequence(kind):
    def listed(names):
        return kind(names).keys() if kind == dict.fromkeys else kind(names)

    policy = ivb.Uniform(labels=listed(["a", "b", "c"]))
    assert type(policy.choose(None, None, available=listed(["c"])).label) is str
    assert policy.choose(None, listed(["b"])).label == "b"


@pytest.mark.parametrize(
    ("context", "items", "words"),
    [
        ({"a": np.inf}, ITEMS, "'a' is infinite"),
        ({"a": {"b": 1}}, ITEMS, "'a' must be text"),
        ({"a": [1, "b"]}, ITEMS, "numbers alone"),
        ({"a": [[1], [2, 3]]}, ITEMS, "numbers alone"),
        ({"a": [1, np.nan]}, ITEMS, "missing or infinite"),
        ({"a": np.zeros(10**6)}, ITEMS, "the limit is 4,096"),
        (dict.fromkeys("bcd", np.ones(4000)), ITEMS, "the limit is 8192"),
        ({"a": "x" * 9999}, ITEMS, "over the limit"),
        (dict.fromkeys(map(str, range(9999)), 1), ITEMS, "the limit is 1024"),
        ({"a": 1}, list(map(str, range(20_000))), "number of items"),
        ({"a": 1}, ["x", "x"], "must all differ"),
        ({"new": 1}, 3, "value needs one entry"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_refused_record_changes_nothing(context, items, words):
    policy = ivb.IVBandit()
    policy.choose({"a": 1}, ITEMS)
    before = pickle.dumps(policy)
    with pytest.raises((ValueError, TypeError), match=words):
        policy.choose(context, items, value=[1, 2])
    assert pickle.dumps(policy) == before


def test_records_cannot_follow_plain_arrays():
    policy = ivb.IVBandit()
    policy.choose([1.0], 2)
    with pytest.raises(ValueError, match="without names"):
        policy.choose({"a": 1}, 2)


def test_actions_instruments_and_values_are_matched_by_name(rng):
    twins = [ivb.IVBandit(labels=["a", "b"]) for _ in range(2)]
    for t in range(30):
        arms = pd.DataFrame(rng.random((2, 2)), columns=["quality", "price"])
        z, value = pd.Series(rng.random(2), ["cost", "rain"]), pd.Series([1, 2], ["a", "b"])
        for policy, step in zip(twins, (1, -1 if t else 1), strict=True):
            made = policy.choose([t % 3], arms.iloc[:, ::step], z[::step], value=value[::step])
            policy.observe(made.id, arms.quality[made.arm] + z.cost)
        twins[1] = pickle.loads(pickle.dumps(twins[1]))
    assert_allclose(
        twins[1].predict([1], arms.iloc[:, ::-1]), twins[0].predict([1], arms), atol=1e-6
    )
    with pytest.raises(ValueError, match="lacks the columns"):
        twins[0].predict([1], arms.rename(columns={"price": "cost"}))


def test_a_number_is_the_same_as_text_or_not(rng):
    policy = ivb.IVBandit()
    for basket, floor in zip(rng.uniform(0, 99, 200), rng.integers(3, size=200), strict=True):
        made = policy.choose({"basket": basket, "floor": str(floor)}, 2)
        policy.observe(made.id, made.arm * (basket + 30 * floor))
    expected = policy.predict({"basket": 42.5, "floor": "2"}, 2)
    assert_array_equal(policy.predict({"basket": " 42.5", "floor": 2}, 2), expected)


def test_a_few_of_very_many_labels_take_little_room():
    labels = [f"sku{k}" for k in range(200_000)]  # Their identity matrix would take 320 GB.
    rows = ivb.policies._labels.unpack(tuple(labels), labels[5:7])[1]
    assert np.argwhere(rows).tolist() == [[0, 5], [1, 6]]
