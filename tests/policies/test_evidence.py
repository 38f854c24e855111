"""What a policy has learnt outlasts the rows that it keeps, and any change of its features."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ivbandit import IVBandit, KernelIGW
from ivbandit.kernels import RBF, Delta, Linear, Matern, Polynomial

pytestmark = pytest.mark.filterwarnings("ignore::ivbandit.AssumptionWarning")
CATEGORIES = Linear().on([0]) * Delta().on([1])
KERNELS = [None, RBF(1.0), Matern(2.5, 1.5), CATEGORIES]


def f(contexts, actions):
    return np.cos(actions) * (1 + contexts / 2)


def play(policy, actions, rounds, rng, confounded=False):
    """Two kinds of context, with noise of deviation 1."""
    for size in [50] * 10 + [500] * (rounds // 500 - 1):
        z, e = rng.choice([-0.5, 0.5], (2, size))
        contexts = z + e * confounded
        made = policy.choose_batch(contexts, actions, z if confounded else None)
        noise = e + np.sqrt(0.75) * rng.normal(size=size)
        policy.observe_batch(made.ids, f(contexts, np.array(actions)[made.arms]) + noise)


def beliefs(policy, actions, contexts=(-0.5, 0.5)):
    return policy.predict_batch(contexts, actions, return_std=True)


@pytest.mark.parametrize("confounded", [False, True])
@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_arms_that_left_long_ago_are_still_known_after_new_ones_come(rng, kernel, confounded):
    policy = IVBandit(kernel, min_probability=0.3, rank=64)
    seen = np.array([-1.0, 1.0] if confounded else [-0.5, 0.5])
    play(policy, [0.0, 1.0], 40_000, rng, confounded)
    mean, std = beliefs(policy, [0.0, 1.0], seen)
    for actions in ([20.0, 21.0], [40.0, 41.0]):
        play(policy, actions, 20_000, rng, confounded)
        policy = pickle.loads(pickle.dumps(policy))
    later_mean, later_std = beliefs(policy, [0.0, 1.0], seen)
    assert (later_std < 1.3 * std).all()
    assert (np.abs(later_mean - mean) < 2 * std).all()
    every_action = np.array([0.0, 1, 20, 21, 40, 41])
    mean, std = beliefs(policy, every_action, seen)
    assert (np.abs(mean - f(seen[:, None], every_action)) < 0.02 + 3 * std).all()


def test_an_arm_that_is_offered_for_a_moment_within_a_long_epoch_is_learnt(rng):
    policy = IVBandit(CATEGORIES, min_probability=0.3)
    play(policy, [0.0], 300_000, rng)
    play(policy, [0.0, 3.0], 2000, rng)
    play(policy, [0.0], 60_000, rng)
    assert_allclose(beliefs(policy, [3.0])[0][:, 0], f(np.array([-0.5, 0.5]), 3), atol=0.2)


@pytest.mark.parametrize("make", [IVBandit, lambda: IVBandit(Polynomial(2), half_life=50_000)])
@pytest.mark.parametrize("confounded", [False, True])
def test_the_first_refusal_costs_no_knowledge(rng, make, confounded):
    policy, actions = make(), [0.0, 1.0, 2.0]
    play(policy, actions, 60_000, rng, confounded)
    twins = policy, pickle.loads(pickle.dumps(policy))
    for refuses, twin in enumerate(twins):
        decision = twin.choose([0.5], actions, [0.5] if confounded else None)
        twin.observe(decision.id, 0.0, taken=(decision.arm + refuses) % 3)
        play(twin, actions, 7000, np.random.default_rng(1), confounded)
    (mean, std), (later_mean, later_std) = (beliefs(twin, actions) for twin in twins)
    assert (later_std < 1.3 * std).all()
    assert (np.abs(later_mean - mean) < std).all()


@pytest.mark.parametrize("kind", [IVBandit, KernelIGW])
@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_a_long_log_outlasts_a_new_arm(rng, kind, kernel):
    contexts, actions = rng.choice([-0.5, 0.5], 200_000), rng.choice([0.0, 1.0], 200_000)
    policy = kind(kernel).warm_start(
        contexts, actions, f(contexts, actions) + rng.normal(size=200_000)
    )
    mean, std = beliefs(policy, [0.0, 1.0])
    play(policy, [0.0, 1.0, 30.0], 500, rng)
    later_mean, later_std = beliefs(policy, [0.0, 1.0])
    assert (later_std < 1.1 * std).all()
    assert (np.abs(later_mean - mean) < std).all()
    assert_allclose(beliefs(policy, [30.0])[0][:, 0], f(np.array([-0.5, 0.5]), 30), atol=0.8)


def test_confounded_arms_keep_their_evidence_too(rng):
    policy = IVBandit(Linear().on([1]) * Delta().on([0]), confounding="arm", exogenous=[0])

    def play_in(segment, rounds):
        for _ in range(rounds // 500):
            z, e = rng.normal(size=(2, 500, 3, 1))
            made = policy.choose_batch(np.full(500, segment), z + e, z)
            policy.observe_batch(made.ids, (-z - e + 2 * e)[np.arange(500), made.arms, 0])

    play_in(0.0, 10_000)
    play_in(1.0, 10_000)
    mean, std = policy.predict([0], [1.0], return_std=True)
    play_in(1.0, 20_000)
    play_in(2.0, 8000)
    assert policy.predict([0], [1.0], return_std=True)[1] < 2 * std
    assert policy.predict([0], [1.0]) == pytest.approx(mean, abs=2 * std[0])


@pytest.mark.parametrize("offer", ["a number of arms", "part of a catalogue"])
def test_open_decisions_store_each_action_once(rng, offer):
    policy, catalogue = IVBandit(), rng.normal(size=(200, 200))
    for t in range(300):
        some = catalogue[rng.permutation(200)[: 100 + t % 7]]
        policy.choose([0.0], 200 - t % 50 if offer == "a number of arms" else some)
    assert len(policy._to_bytes()) < 8 * (200 * 200 + 300 * 450)
