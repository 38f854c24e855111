"""Worlds that tempt a default policy to give up on its best arm, or to aim at the wrong thing."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ivbandit as ivb
from ivbandit import GKBUCB, AssumptionWarning, IVBandit, envs, simulate
from ivbandit.kernels import Linear
from policies.catalogue import play_sample

DEFAULTS = [IVBandit, lambda: GKBUCB(family="gaussian")]


def late_regret(world, policy, horizon, runs):
    regret = simulate(world, policy, horizon, runs, checkpoints=[horizon // 2]).regret
    return (regret[:, 1] - regret[:, 0]) / (horizon / 2)


@pytest.mark.parametrize("make", DEFAULTS)
@pytest.mark.parametrize(("chance", "noise"), [(1, 5), (0.1, 0), (0.1, 0.3)])
def test_a_noisy_best_arm_is_seldom_given_up(make, chance, noise):
    stuck = late_regret(envs.Lottery(chance=chance, noise=noise), make(), 2000, 300) > 0.9
    assert stuck.mean() < 0.05


def test_an_arm_that_is_best_on_few_contexts_is_found():
    assert (late_regret(envs.SmallRegion(), IVBandit(), 5000, 20) > 0.135).mean() <= 0.15


@pytest.mark.parametrize("make", DEFAULTS)
@pytest.mark.parametrize("when", [0, 5, 50])
@pytest.mark.parametrize("mistake", [1e6, -1e6])
def test_one_wild_reward_is_set_aside_with_a_warning(make, when, mistake):
    sample, policy = envs.Lines().sample(3000), make()
    sample.rewards[when] = mistake
    with pytest.warns(AssumptionWarning, match="reward"):
        play_sample(policy, sample)
    assert_allclose(policy.predict([1.0], 3), [0.5, -0.5, 0.2], atol=0.6)
    assert policy.predict([1.0], 3)[0] == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize("make", DEFAULTS)
def test_a_real_jackpot_is_valued_at_its_mean(rng, make):
    policy, arms = make(), rng.integers(2, size=20_000)
    rewards = rng.normal(1, 0.1, 20_000) * (1 - arms) + 1000 * arms * (rng.random(20_000) < 0.003)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", AssumptionWarning)
        for arm, reward in zip(arms, rewards, strict=True):
            policy.observe(policy.choose(None, 2, available=np.arange(2) == arm).id, reward)
    assert_allclose(policy.predict(None, 2), [1, rewards[arms == 1].mean()], rtol=0.1)


def test_the_offer_that_earns_most_is_chosen_and_predict_finds_the_effects():
    sample = envs.Offers().sample(20_000)
    earning, structural = IVBandit(min_probability=0.1), IVBandit(target="structural")
    assert (play_sample(earning, sample)[10_000:] == 2).mean() > 0.75
    assert_allclose(earning.predict(None, 3), [0, 1, 0.6], atol=0.25)
    assert np.bincount(play_sample(structural, sample)[10_000:]).argmax() == 1


@pytest.mark.parametrize("kernel", [None, Linear()])
def test_with_confounded_arms_each_target_wins_by_its_own_measure(kernel):
    structural, earning = (
        simulate(envs.ConfoundedArms(), IVBandit(kernel, confounding="arm", target=aim), 2000, 4)
        for aim in (None, "reward")
    )
    assert structural.final_regret.mean() < earning.final_regret.mean() / 4
    assert earning.final_earned.mean() > structural.final_earned.mean() + 200
    assert earning.final_error.mean() < 0.3


def test_an_irrelevant_instrument_gives_wide_errors_and_not_the_biased_slope():
    """The slope is -0.7, and least squares finds 0.8."""
    for seed in range(6):
        z, e, noise = np.random.default_rng(seed).normal(size=(3, 3000, 4, 1))
        means, policy = -0.7 * e[..., 0], IVBandit(confounding="arm")
        play_sample(policy, envs.Scenes(None, e, z, None, means, (0.8 * e + noise)[..., 0], None))
        mean, std = policy.predict(None, [-1, 1], return_std=True)
        assert (abs(mean - [0.7, -0.7]) < 3 * std).all()


def test_an_instrument_that_reveals_the_best_arm_is_used(rng):
    z, e, noise = rng.normal(size=(3, 3000, 1))
    means = (z + e) * [0, -0.7] + e * [0, 2]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", AssumptionWarning)
        arms = play_sample(
            IVBandit(), envs.Scenes(z + e, np.eye(2), z, None, means, means + noise, None)
        )
    assert (arms == means.argmax(axis=1))[1500:].mean() > 0.9


@pytest.mark.parametrize("make", [IVBandit, GKBUCB, lambda: IVBandit(Linear()), ivb.KernelUCB])
def test_a_cost_is_taken_from_value_times_mean(rng, make):
    """The second arm sells 0.2 more, which is worth 2."""
    arms = rng.integers(2, size=4000)
    policy = make().warm_start(None, np.eye(2)[arms], rng.random(4000) < 0.3 + 0.2 * arms)
    for cost, best in [(1, 1), (3, 0)]:
        chances = policy.snapshot().probabilities(None, 2, value=[10, 10], cost=[0, cost])
        assert chances[best] > 0.9
        assert (
            policy.choose_batch(None, 2, cost=[0, cost / 10], size=1).probabilities[0, best] > 0.9
        )


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: IVBandit(target="rewards"), "did you mean 'reward'"),
        (lambda: IVBandit().choose(None, 2, cost=[1, 2, 3]), "cost"),
        (lambda: IVBandit().choose(None, 2, cost=[1, np.nan]), "cost"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(ValueError, match=words):
        call()
