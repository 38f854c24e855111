"""Holds fits over tensor features to their equations in plain NumPy, and to their promises."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ivbandit as ivb
from ivbandit import GKBUCB, IVBandit, envs, simulate
from reference import file_format
from reference.tensor_model import Posterior

FEATURED = np.array([[-1.0, 3.0], [0.0, 1.5], [0.2, 2.5], [1.0, 0.5]])


def model_of(policy):
    return file_format.read(policy._to_bytes())["effects"][1]


def play_to_a_fit(policy, rng, actions, reward_of):
    """Plays until the last reward has led to a fit. Returns the contexts, arms and rewards."""
    played = []
    while True:
        context = np.array([rng.normal(), rng.lognormal(), rng.random()])
        decision, epoch = policy.choose(context, actions), policy.epoch
        played.append((context, decision.arm, reward_of(context, decision.arm)))
        policy.observe(decision.id, played[-1][2])
        refitted = len(played) > 300 and policy.epoch > epoch
        if refitted and model_of(policy)["evidence"]["fitted_at"] == len(played):
            return map(np.array, zip(*played, strict=True))


def own_parts(model, actions):
    parts, shown = (
        dict(zip(stored["keys"], stored["values"], strict=True))
        for stored in (
            model["posterior"]["own_parts"],
            model["evidence"]["record"]["catalogue"]["shown"],
        )
    )
    if np.array_equal(actions, np.eye(len(actions))):
        return [parts[arm] for arm in range(len(actions))]
    return [next(parts[key] for key in parts if np.array_equal(shown[key], row)) for row in actions]


@pytest.mark.parametrize("half_life", [None, 400])
@pytest.mark.parametrize("actions", [np.eye(4), FEATURED])
def test_a_fit_is_the_exact_posterior(rng, actions, half_life):
    policy = IVBandit(half_life=half_life)
    contexts, arms, rewards = play_to_a_fit(
        policy,
        rng,
        actions,
        lambda c, arm: 7 + np.sin(c[0] + arm) + (1 + arm) * rng.normal() / 4,
    )
    model = model_of(policy)
    weights = 0.5 ** (np.arange(len(arms))[::-1] / (half_life or np.inf))
    parts = own_parts(model, actions)
    reference = Posterior(model, parts, actions, contexts, arms, rewards, weights)
    for context in contexts[:20] + 0.01:
        found = policy.predict(context, actions, return_std=True)
        assert_allclose(found, reference.predict(context), rtol=1e-5)
    assert parts[3]["noise"] > 3 * parts[0]["noise"]


def test_the_probabilities_are_soft_optimisms(rng):
    policy = IVBandit()  # Clicks get no floor.
    contexts, arms, rewards = play_to_a_fit(
        policy, rng, 4, lambda c, arm: float(rng.random() < 0.5 + np.sin(c[0] + arm) / 4)
    )
    model = model_of(policy)
    reference = Posterior(
        model, own_parts(model, np.eye(4)), np.eye(4), contexts, arms, rewards, np.ones(len(arms))
    )
    found = np.array([policy.snapshot().probabilities(row, 4) for row in contexts])
    assert_allclose(found, [reference.probabilities(row, rewards) for row in contexts], atol=1e-5)
    assert 0.02 < (found.max(axis=1) < 0.9).mean() < 0.9


@pytest.mark.parametrize("make", [IVBandit, lambda: GKBUCB(family="gaussian")])
@pytest.mark.parametrize(("scale", "shift"), [(1e9, 0), (1e-9, 0), (1, 1e6)])
def test_the_units_of_rewards_and_columns_do_not_matter(make, scale, shift):
    def arms(scale, shift):
        sample, policy, played = envs.Lines().sample(300), make(), []
        for context, rewards in zip(sample.contexts, sample.rewards, strict=True):
            decision = policy.choose(context * scale + shift, 3)
            policy.observe(decision.id, rewards[decision.arm] * scale + shift)
            played.append(decision.arm)
        return np.array(played)

    assert (arms(scale, shift) == arms(1, 0)).mean() > 0.97


@pytest.mark.parametrize("policy", [IVBandit(), GKBUCB(family="gaussian")])
def test_skewed_wild_constant_and_growing_columns_do_little_harm(policy):
    clean, messy, uniform = (
        simulate(envs.Lines(messy=messy), player, 3000, 6).final_regret.mean()
        for messy, player in [(False, policy), (True, policy), (True, ivb.Uniform())]
    )
    assert messy < min(2.5 * clean, uniform / 5)


def test_rows_that_are_no_longer_kept_still_count(rng):
    """A log is known to 0.01 only if all of it is used, and its halves disagree."""
    contexts, arms = rng.normal(size=60_000), rng.integers(2, size=60_000)
    rewards = contexts * arms + np.repeat([3.0, 0.0], [20_000, 40_000])
    policy = IVBandit().warm_start(contexts, np.eye(2)[arms], rewards)
    assert_allclose(policy.predict([0.5], 2), [1, 1.5], atol=0.06)
    assert len(model_of(policy)["evidence"]["record"]["kept"]["rewards"]) <= 16_384


def test_the_file_grows_no_faster_than_the_arms(rng):
    def size(arms):
        policy = IVBandit()
        for _ in range(8):
            decisions = policy.choose_batch(rng.normal(size=(arms // 2, 3)), arms)
            policy.observe_batch(decisions.ids, rng.normal(size=arms // 2))
        return len(policy._to_bytes())

    assert size(800) < 5 * size(200)


@pytest.mark.parametrize("confounded", [False, True])
def test_a_column_of_many_levels_is_learnt_in_a_small_file(rng, confounded):
    shop, effects = rng.integers(300, size=6000), rng.normal(size=300)
    cost, hidden, noise = rng.normal(size=(3, 6000))
    price = 5 + cost + hidden * confounded + effects[shop] / 2
    units = 20 - 2 * price + 3 * effects[shop] + 2 * hidden + noise
    instruments = cost if confounded else None
    policy = IVBandit().warm_start(np.eye(300)[shop], price, units, instruments)
    found = policy.predict_batch(np.eye(300), [4, 6])
    assert np.diff(found).mean() == pytest.approx(-4, abs=0.25)
    assert np.std(found[:, 0] - 3 * effects) < 0.7
    assert len(policy._to_bytes()) < 2e6
