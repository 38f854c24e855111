"""What holds for every policy."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from policies.catalogue import ACTIONS, POLICIES, play


@pytest.fixture(params=POLICIES)
def make(request):
    return POLICIES[request.param]


def test_a_batch_equals_single_calls(make, rng):
    single, batched = make(), make()
    for n in (3, 50, 300):
        contexts, instruments = rng.normal(size=(2, n, 2))
        actions, rewards = rng.normal(size=(n, 3, 2)), rng.integers(2, size=n)
        one = [single.choose(*row) for row in zip(contexts, actions, instruments, strict=True)]
        many = batched.choose_batch(contexts, actions, instruments=instruments)
        assert_array_equal(many.ids, [d.id for d in one])
        assert_array_equal(many.arms, [d.arm for d in one])
        assert_allclose(many.probability, [d.probability for d in one], rtol=1e-6)
        order = rng.permutation(n)
        for policy in (single, batched):
            policy.observe_batch(many.ids[order], rewards[order])
    assert_allclose(
        batched.predict_batch(contexts, ACTIONS)[0], single.predict(contexts[0], ACTIONS), rtol=1e-6
    )


C, Z = [0.1, 0.2], [0.3, 0.4]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda p: p.choose([0.1, np.nan], ACTIONS, Z), ValueError, "context has a NaN"),
        (lambda p: p.choose([0.1, 1e300], ACTIONS, Z), ValueError, "overflow"),
        (lambda p: p.choose(C, ACTIONS + np.inf, Z), ValueError, "actions has an infinity"),
        (lambda p: p.choose(C, ACTIONS, [np.nan, 0]), ValueError, "instrument has a NaN"),
        (lambda p: p.choose([0.1], ACTIONS, Z), ValueError, "context has 1 columns"),
        (lambda p: p.choose([C, C], ACTIONS, Z), ValueError, "context must have shape"),
        (lambda p: p.choose(C, ACTIONS[:0], Z), ValueError, "number of arms"),
        (lambda p: p.choose(C, ACTIONS, [Z, Z]), ValueError, "instrument must have shape"),
        (lambda p: p.choose(C, ACTIONS, Z, value=[1, 2]), ValueError, "value needs"),
        (lambda p: p.choose(C, ACTIONS, Z, available=[0, 0, 0]), ValueError, "no arm is available"),
        (lambda p: p.choose("ab", ACTIONS, Z), TypeError, "context"),
        (lambda p: p.choose(C, ACTIONS, instrumnt=Z), TypeError, "did you mean 'instrument'"),
        (lambda p: p.choose_batch([C, [0, np.nan]], ACTIONS, [Z, Z]), ValueError, "row 1"),
        (lambda p: p.choose_batch([C, C], ACTIONS, [Z]), ValueError, "number of rounds"),
        (lambda p: p.observe(99, 1), ValueError, "unknown decision id 99"),
        (lambda p: p.observe(-1, 1), ValueError, "unknown decision id -1"),
        (lambda p: p.observe(3, 1), ValueError, "already had its reward"),
        (lambda p: p.observe(31.0, 1), TypeError, "id"),
        (lambda p: p.observe(31, np.nan), ValueError, "reward has a NaN"),
        (lambda p: p.observe(31, "1"), TypeError, "reward"),
        (lambda p: p.observe(31, 1, taken=3), ValueError, "taken"),
        (lambda p: p.observe_batch([30, 31], [1, np.inf]), ValueError, "position 1"),
        (lambda p: p.observe_batch([31, 30, 31], [1, 1, 1]), ValueError, "twice"),
        (lambda p: p.observe_batch([30, 31], [1]), ValueError, "2 ids but 1 rewards"),
    ],
)
def test_a_rejected_call_changes_nothing(make, call, error, words):
    troubled, calm = make(), make()
    for policy in (troubled, calm):
        play(policy, 30)
        policy.choose_batch([C, C], ACTIONS, [Z, Z])
    with pytest.raises(error, match=words):
        call(troubled)
    for policy in (troubled, calm):
        policy.observe_batch([31, 30], [1, 0])
    assert_array_equal(play(troubled, 40), play(calm, 40))


def test_the_arms_may_change_every_round(make, rng):
    policy = make()
    for _ in range(80):
        actions = rng.normal(size=(rng.integers(1, 6), 2))
        available = rng.permutation(len(actions)) % 2 == 0
        decision = policy.choose(None, actions, available=available)
        assert available[decision.arm]
        assert not decision.probabilities[~available].any()
        assert decision.probabilities.sum() == pytest.approx(1)
        policy.observe(decision.id, actions[decision.arm, 0] > 0)


def test_a_number_of_arms_means_one_hot_actions(make):
    numbered, explicit = make(), make()
    for t in range(40):
        arms = 3 - t % 2
        a, b = numbered.choose([t / 40], arms), explicit.choose([t / 40], np.eye(3)[:arms])
        assert_array_equal(a.probabilities, b.probabilities)
        numbered.observe(a.id, a.arm == 1)
        explicit.observe(b.id, b.arm == 1)
    with pytest.raises(ValueError, match="start with the largest number"):
        numbered.choose([0], 4)


def test_the_oldest_decisions_expire_past_the_cap(make):
    policy = make(max_pending=5)
    ids = [policy.choose(C, ACTIONS, Z).id for _ in range(40)]
    assert (policy.pending, policy.expired) == (5, 35)
    with pytest.raises(ValueError, match="expired"):
        policy.observe(ids[34], 1)
    policy.observe_batch(ids[:34:-1], np.ones(5))
    assert (policy.pending, policy.observed) == (0, 5)


@pytest.mark.filterwarnings("ignore::ivbandit.AssumptionWarning")
def test_threads_may_share_a_policy(make):
    policy = make()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda seed: play(policy, 200, seed), range(4)))
    assert (policy.rounds, policy.observed, policy.pending) == (800, 800, 0)


def test_labels_name_the_arms(make):
    policy = make(labels=["red", "green", "blue"])
    decision = policy.choose(C, None, available={"green"})
    assert (decision.arm, decision.label) == (1, "green")
    policy.observe(decision.id, 1, taken="blue")
    assert set(policy.choose_batch([C] * 9, 3, available=["red", "blue"]).labels) <= {"red", "blue"}
    assert policy.choose(C, {"teal": [0, 1, 1]}).label == "teal"
    with pytest.raises(ValueError, match="did you mean 'green'"):
        policy.choose(C, 3, available=["gren"])
    with pytest.raises(ValueError, match="3 labels but 2 arms"):
        policy.choose(C, 2)


def test_a_floor_holds_under_every_available_arm(make):
    policy = make(min_probability=0.1)
    assert play(policy, 60)[:, 1:].min() >= 0.1
    probabilities = policy.choose(C, ACTIONS, Z, available=[1, 0, 1]).probabilities
    assert (probabilities[1], probabilities.sum()) == (0, pytest.approx(1))
    with pytest.raises(ValueError, match="more than 11 arms"):
        policy.choose(C, np.ones((11, 2)), Z)


def test_an_expired_decision_earns_the_default_reward(make):
    silent, told = make(expire_after=3, default_reward=0), make()
    for policy in (silent, told):
        policy.choose_batch([C] * 3, ACTIONS, [Z] * 3)
        policy.observe(1, 1)
        policy.choose(C, ACTIONS, Z)
    told.observe(0, 0)
    assert (silent.expired, silent.observed, silent.pending) == (1, 2, 2)
    assert_array_equal(*(policy.choose(C, ACTIONS, Z).probabilities for policy in (silent, told)))
