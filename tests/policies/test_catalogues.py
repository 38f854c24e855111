"""Fields, categories and items that come and go."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ivbandit as ivb

BATCH = 20
APPEAL = np.random.default_rng(5).normal(0, 0.5, 9999)
FAVOURITE = np.random.default_rng(6).integers(4, size=9999)
MAKERS = [ivb.IVBandit, lambda: ivb.GKBUCB(family="gaussian")]


def play(policy, scene, rounds, rng):
    """Each batch's regret over that of uniform play. scene(t) gives contexts, items and means."""
    regrets = []
    for t in range(0, rounds, BATCH):
        contexts, items, means = scene(t)
        means = np.broadcast_to(means, (BATCH, np.shape(means)[-1]))
        made = policy.choose_batch(contexts, items, size=BATCH)
        earned = means[np.arange(BATCH), made.arms]
        policy.observe_batch(made.ids, earned + rng.normal(0, 0.5, BATCH))
        regrets.append([(means.max(1) - earned).mean(), (means.max(1) - means.mean(1)).mean()])
    lost, by_chance = np.transpose(regrets)
    return lost / by_chance[by_chance > 0].mean()


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("spelling", ["embedding", "fields"])
def test_many_numbers_that_come_late_are_learnt(make, spelling, rng):
    slopes = rng.normal(size=(32, 4)) / 32**0.5

    def scene(t):
        X = rng.normal(size=(BATCH, 32)) * (t >= 2000)
        late = [{"e": x} if spelling == "embedding" else dict(enumerate(50 + 5 * x)) for x in X]
        return [{"c": "x"} | (each if t >= 2000 else {}) for each in late], 4, X @ slopes

    assert play(make(), scene, 6000, rng)[-50:].mean() < 0.08


def test_categories_that_come_once_rows_are_sums_are_learnt(rng):
    def scene(t):
        regions = rng.integers(20, size=BATCH)
        late = [{"region": f"r{region}"} if t >= 18_000 else {} for region in regions]
        return (
            [{"age": rng.normal()} | each for each in late],
            4,
            np.eye(4)[FAVOURITE[regions]] * (t >= 18_000),
        )

    assert play(ivb.IVBandit(), scene, 21_000, rng)[-50:].mean() < 0.05


def test_a_category_learns_its_taste_for_a_kind_of_item(rng):
    def scene(t):
        cities, items = rng.integers(200, size=BATCH), t + np.arange(8)  # No item comes twice.
        records = {f"i{i}": {"section": f"s{i % 4}"} for i in items}
        return [{"city": f"c{c}"} for c in cities], records, FAVOURITE[cities, None] == items % 4

    assert (
        play(ivb.IVBandit(), lambda t: (*(s := scene(t))[:2], 1.0 * s[2]), 6000, rng)[-50:].mean()
        < 0.15
    )


@pytest.mark.parametrize("features", [lambda _: None, lambda i: {"useless": "ab"[i % 2]}])
def test_turnover_gets_no_worse_and_the_file_stops_growing(features, rng):
    def scene(t):
        items = t // 20 + np.arange(10)
        return None, {f"i{i}": features(i) for i in items}, APPEAL[items]

    policy, regrets, sizes = ivb.IVBandit(), [], []
    for start in range(0, 80_000, 20_000):
        regrets.append(play(policy, lambda t, start=start: scene(start + t), 20_000, rng).mean())
        policy = pickle.loads(saved := pickle.dumps(policy))
        sizes.append(len(saved))
    assert max(regrets) < 0.55
    assert regrets[3] < 1.15 * regrets[0]
    assert sizes[3] < 1.25 * max(sizes[:3])


@pytest.mark.parametrize("make", MAKERS)
def test_an_item_keeps_its_appeal_and_learns_what_its_price_does(make, rng):
    def offer(prices):
        return {f"i{i}": {"price": p, "stock": rng.integers(99)} for i, p in enumerate(prices)}

    def scene(_):
        prices = rng.uniform(10, 30, 10)
        return None, offer(prices), APPEAL[:10] - 0.05 * prices

    policy = make()
    assert play(policy, scene, 20_000, rng)[-100:].mean() < 0.04  # By then some rows are sums.
    best = APPEAL[:10].argmax()
    found = [policy.predict(None, offer([price] * 10))[best] for price in (14, 26)]
    assert_allclose(found, APPEAL[best] - 0.05 * np.array([14, 26]), atol=0.08)
    assert not policy.changes


def test_bare_names_may_gain_features(rng):
    def scene(t):
        items = t // 20 + np.arange(20)
        return (
            None,
            {f"i{i}": {"x": APPEAL[i]} if t >= 2000 else None for i in items},
            APPEAL[items],
        )

    assert play(ivb.IVBandit(), scene, 8000, rng)[-100:].mean() < 0.08


@pytest.mark.parametrize("make", [ivb.IVBandit, lambda: ivb.GKBUCB(family="bernoulli")])
def test_a_newcomer_does_not_take_all_while_its_rewards_wait(make, rng):
    policy, rates, names = make(), np.array([0.05, 0.1, 0.15, 0.3]), list("abcd")
    for _ in range(200):
        made = policy.choose_batch(None, names, size=BATCH)
        policy.observe_batch(made.ids, rng.random(BATCH) < rates[made.arms])
    shown = policy.choose_batch(None, [*names, "new"], size=2000).arms == 4
    assert 10 < shown.sum() < 700


@pytest.mark.parametrize("first", [1e60, 2**63 - 1, "40", "40.5"])
def test_an_odd_first_number_does_no_lasting_harm(first, rng):
    def scene(_):
        ages = rng.uniform(20, 70, BATCH)
        return [{"age": age} for age in ages], 2, np.c_[ages > 45, ages < 45] * 1.0

    policy = ivb.IVBandit()
    policy.observe(policy.choose({"age": first}, 2).id, 0)
    assert play(policy, scene, 2000, rng)[-30:].mean() < 0.15


def test_lists_mean_the_same_however_they_come(rng):
    E, tags = rng.normal(size=(300, 3)), [["x", "y"][: k % 3] for k in range(300)]
    rewards = E[:, 0] + [len(each) for each in tags]
    policy = ivb.IVBandit().warm_start(
        [{"e": e, "t": t} for e, t in zip(E, tags, strict=True)], ["a"] * 300, rewards
    )
    expected = policy.predict({"e": [1, 0, 0], "t": ["x", "y"]}, ["a"])
    assert expected == pytest.approx(3, abs=0.1)
    assert_array_equal(policy.predict({"e": np.eye(3)[0], "t": {"y", "x"}}, ["a"]), expected)
    for frame in (pd.DataFrame, pl.DataFrame):
        table = frame({"e": [[1.0, 0.0, 0.0]], "t": [["y", "x", "x"]]})
        assert_array_equal(policy.predict_batch(table, ["a"])[0], expected)
    with pytest.raises(ValueError, match="'e' has 2 numbers, but it had 3"):
        policy.choose({"e": [1, 2]}, ["a"])


def test_open_decisions_keep_their_keys_in_a_file(rng):
    def scene(t):
        towns = rng.integers(400, size=BATCH)
        items = {f"i{i}": {"price": rng.random(), f"late {t // 200}": [1.0, i]} for i in range(4)}
        return [{"town": f"t{town}"} for town in towns], items, np.eye(4)[FAVOURITE[towns]]

    policy = ivb.IVBandit()
    play(policy, scene, 2000, rng)
    contexts, items, means = scene(0)
    made, loaded = policy.choose_batch(contexts, items), pickle.loads(pickle.dumps(policy))
    for each in (policy, loaded):
        each.observe_batch(made.ids, means[np.arange(BATCH), made.arms])
        play(each, lambda _: (contexts, items, means), 2000, np.random.default_rng(0))
    assert_allclose(loaded.predict_batch(contexts, items), policy.predict_batch(contexts, items))


def test_records_may_follow_rounds_without_a_context(rng):
    def scene(t):
        ages, towns = rng.uniform(20, 70, BATCH), rng.integers(3, size=BATCH)
        records = [{"age": age, "town": f"t{town}"} for age, town in zip(ages, towns, strict=True)]
        return (
            (records, 3, np.eye(3)[towns] * (ages[:, None] - 45) / 12)
            if t >= 500
            else (None, 3, np.zeros(3))
        )

    assert play(ivb.IVBandit(), scene, 4000, rng)[-50:].mean() < 0.1


def test_a_new_brand_is_tried_though_the_old_ones_are_well_known(rng):
    def scene(t):
        items = t // 10 + np.arange(20)
        brands = np.where(items < 2000, items % 3, 2 + items % 2)
        return (
            None,
            {f"i{i}": {"brand": f"b{b}"} for i, b in zip(items, brands, strict=True)},
            np.array([-1, 0, 1, 2.0])[brands],
        )

    assert play(ivb.IVBandit(), scene, 20_600, rng)[-20:].mean() < 0.1
