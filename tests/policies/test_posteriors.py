"""Forgetting, standard errors and snapshots, which every policy with a posterior has."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ivbandit as ivb
from ivbandit.kernels import RBF, Delta, Linear, Polynomial
from policies.catalogue import ACTIONS, POLICIES, WITHOUT_POSTERIOR, play
from reference.likelihood import gaussian_posterior

pytestmark = pytest.mark.filterwarnings("ignore::ivbandit.AssumptionWarning")
LEARNING = [name for name in POLICIES if not name.startswith(tuple(WITHOUT_POSTERIOR))]
KINDS = [ivb.IVBandit, ivb.KernelIGW, ivb.GKBUCB, ivb.KernelUCB, ivb.KernelTS]
C, Z = [0.1, 0.2], [0.3, 0.4]


def clicks(policy, rates, rng):
    arms = []
    for row in rates:
        decision = policy.choose(None, len(row))
        policy.observe(decision.id, rng.random() < row[decision.arm])
        arms.append(decision.arm)
    return np.array(arms)


@pytest.mark.parametrize("kind", KINDS)
def test_forgetting_finds_a_poor_arm_that_has_become_the_best(rng, kind):
    rates = np.repeat([[0.6, 0.4, 0.05], [0.6, 0.4, 0.95]], 6000, axis=0)
    policy = kind(half_life=300)
    assert (clicks(policy, rates, rng)[-2000:] == 2).mean() > 0.75
    assert policy.predict(None, 3)[2] == pytest.approx(0.95, abs=0.04)


def test_forgetting_weighs_each_reward_by_its_age(rng):
    """With a half-life below 8, every reward brings a refit."""
    policy, actions, rows = ivb.KernelUCB(Linear(0), half_life=7), rng.normal(size=(5, 2)), []
    for _ in range(60):
        decision = policy.choose(None, actions)
        rows.append([*actions[decision.arm], rng.normal()])
        policy.observe(decision.id, rows[-1][2])
    X, y = np.hsplit(np.array(rows) * 0.5 ** (np.arange(60)[::-1, None] / 14), [2])
    expected = gaussian_posterior(Linear(0), X, y[:, 0], actions, 1)
    assert_allclose(policy.predict(None, actions, return_std=True), expected, rtol=1e-8)


def test_forgetting_reaches_points_past_the_cap(rng):
    policy = ivb.KernelUCB(Linear(0), half_life=1500)
    for slope in np.repeat([1, -1], 30):
        x = rng.normal(size=500)
        policy.observe_batch(policy.choose_batch(None, x[:, None, None]).ids, slope * x)
    assert policy.predict(None, [1.0]) == pytest.approx(-1, abs=0.01)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("half_life", [0.5, -1, np.nan])
def test_a_bad_half_life_is_named(kind, half_life):
    with pytest.raises(ValueError, match="half_life must be at least 1"):
        kind(half_life=half_life)


def test_a_certificate_refuses_to_forget():
    with pytest.raises(ValueError, match="certified mode takes no half_life"):
        POLICIES["GKBUCB-certified"](half_life=100)


@pytest.mark.parametrize("kind", KINDS)
def test_standard_errors_cover_the_truth_and_are_not_much_wider(rng, kind):
    rates, errors = np.array([0.3, 0.5, 0.6]), []
    for seed in range(60):
        policy = kind(min_probability=1 / 3, seed=seed)
        for _ in range(6):
            made = policy.choose_batch(None, 3, size=100)
            policy.observe_batch(made.ids, rng.random(100) < rates[made.arms])
        mean, std = policy.predict(None, 3, return_std=True)
        errors += list((mean - rates) / std)
    assert 0.8 < np.sqrt(np.mean(np.square(errors))) < 1.2


@pytest.mark.parametrize("make", [ivb.IVBandit, partial(ivb.GKBUCB, family="gaussian")])
@pytest.mark.parametrize("kernel", [Delta(), RBF()])
def test_an_arm_unlike_any_other_has_a_wide_error(rng, make, kernel):
    policy = make(kernel, min_probability=0.2)
    for _ in range(20):
        made = policy.choose_batch(None, [0.0, 1.0, 2.0], size=100)
        policy.observe_batch(made.ids, made.arms + rng.normal(size=100))
    known, unknown = policy.predict(None, [2.0, 50.0], return_std=True)[1]
    assert known < 0.05 < 0.8 < unknown


@pytest.mark.parametrize("name", LEARNING)
@pytest.mark.parametrize("rounds", [0, 1, 60])
def test_a_snapshot_is_the_policy_as_it_stood(name, rounds):
    policy = POLICIES[name](labels=["a", "b", "c"], min_probability=0.01)
    play(policy, rounds)
    frozen, twin = policy.snapshot(), copy.deepcopy(policy)
    play(policy, 80, seed=1)

    expected = twin.predict(C, 2 * ACTIONS, return_std=True)
    assert np.isfinite(expected).all()
    assert_array_equal(frozen.predict(C, 2 * ACTIONS, return_std=True), expected)
    assert_allclose(frozen.predict_batch([C, C], 2 * ACTIONS)[1], expected[0])
    options = {"value": [1, -2, 3], "available": {"a", "b"}}
    one = copy.deepcopy(twin).choose(C, 2 * ACTIONS, Z, **options)
    assert_allclose(frozen.probabilities(C, 2 * ACTIONS, Z, **options), one.probabilities)
    many = [C, Z, [3, 3]], ACTIONS, [Z, C, C]
    assert_allclose(frozen.probabilities_batch(*many), twin.choose_batch(*many).probabilities)


@pytest.mark.parametrize("name", LEARNING)
def test_looking_changes_nothing(name):
    watched, alone = POLICIES[name](), POLICIES[name]()
    for seed in range(4):
        before = watched._to_bytes()
        watched.predict_batch([C, Z], ACTIONS, return_std=True)
        watched.snapshot().probabilities(C, 3 * ACTIONS, Z)
        watched._probabilities(np.array([C]), 3 * ACTIONS, None)
        assert watched._to_bytes() == before
        assert_array_equal(play(watched, 15, seed), play(alone, 15, seed))


@pytest.mark.parametrize("name", LEARNING)
def test_threads_share_a_snapshot_while_its_policy_learns(name, rng):
    policy, contexts = POLICIES[name](), rng.normal(size=(40, 2))
    play(policy, 30)
    score = partial(policy.snapshot().probabilities_batch, contexts, ACTIONS, contexts)
    expected = score()
    with ThreadPoolExecutor(3) as pool:
        found = [pool.submit(score) for _ in range(12)]
        play(policy, 60)
    for future in found:
        assert_array_equal(future.result(), expected)


def test_a_snapshot_checks_its_input_and_cannot_be_changed():
    policy = ivb.IVBandit(Polynomial(2))
    play(policy, 9)
    frozen = policy.snapshot()
    with pytest.raises(ValueError, match="context has a NaN"):
        frozen.probabilities([0, np.nan], ACTIONS, Z)
    with pytest.raises(ValueError, match="instrument has 0 columns"):
        frozen.probabilities(C, ACTIONS)
    with pytest.raises(ValueError, match="reads column 7"):
        ivb.GKBUCB(RBF().on([7])).snapshot().probabilities(C, ACTIONS)
    with pytest.raises(AttributeError, match="cannot be changed"):
        frozen.predict = None
    with pytest.raises(TypeError, match="send the policy"):
        pickle.dumps(frozen)


@pytest.mark.parametrize("name", WITHOUT_POSTERIOR)
def test_policies_without_a_posterior_say_so(name):
    with pytest.raises(ValueError, match="no posterior, and so no standard errors"):
        POLICIES[name]().predict(C, ACTIONS, return_std=True)
    with pytest.raises(ValueError, match="no posterior, and so no snapshots"):
        POLICIES[name]().snapshot()
