"""Several arms at once."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ivbandit as ivb
from ivbandit import logs

SEEN = np.array([1, 0.6, 0.3])
RATES = np.array([0.05, 0.5, 0.1, 0.4, 0.15, 0.3])
NAMES = list("abcdef")
POLICIES = [
    ivb.IVBandit,
    ivb.GKBUCB,
    ivb.KernelUCB,
    ivb.KernelTS,
    ivb.KernelIGW,
    ivb.UCB1,
    ivb.BetaThompson,
    ivb.EpsilonGreedy,
]


def play(policy, rounds, rng, reward=lambda means, rng: rng.random(means.shape) < means):
    for _ in range(rounds // 10):
        made = policy.choose_batch(None, NAMES, size=10, k=3)
        policy.observe_batch(made.ids, reward(SEEN * RATES[made.arms], rng))
    return policy


@pytest.mark.parametrize("make", POLICIES)
def test_every_policy_finds_the_best_slate(make, rng):
    policy = play(make(), 3000, rng)
    shown = policy.choose_batch(None, NAMES, size=20, k=3).arms
    assert (RATES[shown] @ SEEN).mean() > 0.85 * (np.sort(RATES)[:2:-1] @ SEEN)
    assert_allclose(policy.exposure, SEEN, atol=0.15)


@pytest.mark.parametrize(
    "reward",
    [
        lambda means, rng: rng.random(means.shape) < means,
        lambda means, rng: means + rng.normal(0, 0.1, means.shape),
        lambda means, rng: rng.poisson(means),
    ],
    ids=["clicks", "amounts", "counts"],
)
def test_a_low_place_does_not_make_an_arm_look_worse(reward, rng):
    policy = play(ivb.IVBandit(), 8000, rng, reward)
    assert_allclose(policy.predict(None, NAMES)[[1, 3, 5]], RATES[[1, 3, 5]], atol=0.07)


@pytest.mark.parametrize("least", [0, 0.03])
@pytest.mark.parametrize("make", [ivb.IVBandit, ivb.Uniform, ivb.BetaThompson])
def test_arms_come_to_each_place_as_often_as_is_said(make, least, rng):
    policy, counts, expected = play(make(min_probability=least), 200, rng), *np.zeros((2, 3, 6))
    for _ in range(3000):
        slate = policy.choose(None, NAMES, k=3, available=NAMES[1:])
        assert len(set(slate.arms)) == 3
        assert slate.by_place[:, 1:].min() >= least
        assert slate.probabilities.tolist() == slate.by_place[range(3), slate.arms].tolist()
        counts[range(3), slate.arms] += 1
        expected += slate.by_place
    assert_allclose(expected.sum(axis=1), 3000)
    assert not expected[:, 0].any()
    assert (abs(counts - expected) <= 4 * np.sqrt(expected)).all()


def test_a_slate_takes_all_of_its_rewards_or_none():
    policy = ivb.IVBandit()
    first, _ = (policy.choose(None, NAMES, k=3) for _ in range(2))
    policy = pickle.loads(pickle.dumps(policy))
    for id, reward in [
        (0, 1.0),
        (0, [1, 0]),
        (0, [1, 0, 0, 1]),
        (1, [1, 0, 0]),
        (0, [1, np.nan, 0]),
    ]:
        with pytest.raises(ValueError, match=r"slate|rewards|reward"):
            policy.observe(id, reward)
    policy.observe(first.id, [0, 1, 0])
    assert (policy.observed, policy.pending) == (3, 3)


@pytest.mark.parametrize(
    ("actions", "k", "words"),
    [
        (NAMES, 7, "only 6 arms"),
        (NAMES, 0, "at least 1"),
        (200, 101, "k must"),
        (ivb.Interval(0, 1), 2, "interval"),
    ],
)
def test_an_impossible_slate_changes_nothing(actions, k, words):
    before = pickle.dumps(policy := ivb.IVBandit())
    with pytest.raises(ValueError, match=words):
        policy.choose(None, actions, k=k)
    assert pickle.dumps(policy) == before


def test_a_slate_expires_whole():
    policy = ivb.IVBandit(max_pending=7, default_reward=0)
    policy.choose_batch(None, NAMES, size=2, k=3)
    policy.choose(None, NAMES, k=3)
    assert (policy.expired, policy.observed, policy.pending) == (3, 3, 6)


def test_a_log_values_slates(rng, tmp_path):
    policy = ivb.IVBandit(min_probability=0.02)
    policy.log_decisions(path := tmp_path / "log.csv")
    play(policy, 3000, rng)
    columns = {"action": "action", "reward": "reward", "propensity": "propensity"}
    frozen = play(ivb.IVBandit(), 500, rng)
    chances = frozen._probabilities(np.empty((1, 0)), NAMES, k=3)[0][0]
    for candidate, truth in [
        ("uniform", RATES.mean() * SEEN.sum()),
        (lambda _: ["d", "b", "e"], RATES[[3, 1, 4]] @ SEEN),
        (lambda row: "bdf"[row["slate_place"]], RATES[[1, 3, 5]] @ SEEN),
        (frozen, SEEN @ chances @ RATES),
    ]:
        found = logs.evaluate(path, **columns, policy=candidate).doubly_robust
        assert found.low < truth < found.high < found.low + 0.35
