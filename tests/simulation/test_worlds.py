import pickle
from collections import namedtuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from ivbandit import IVBandit, Uniform, envs, simulate
from ivbandit.kernels import Polynomial

WORLDS = [
    envs.Cubic(noise=1),
    envs.Crossing(),
    envs.ConfoundedArms(),
    envs.NonCompliance(),
    envs.Offers(),
    envs.UnequalNoise(),
    envs.Lottery(),
    envs.SmallRegion(),
    envs.Lines(messy=True, mistake=1e6),
    envs.Pricing(log_rows=100),
    envs.Labelled(np.arange(30.0), np.arange(30) % 3),
    envs.RandomFunction("poisson", n_arms=5, context_columns=1),
]


class Wrapped(IVBandit):
    """Forces the loop in Python."""

    def observe(self, *arguments, **options):
        super().observe(*arguments, **options)


@pytest.mark.parametrize("delay", [0, 7])
@pytest.mark.parametrize("world", WORLDS, ids=lambda world: type(world).__name__)
def test_the_native_simulator_equals_a_users_loop(world, delay):
    options = {"confounding": "arm"} if isinstance(world, envs.ConfoundedArms) else {}
    native = simulate(world, IVBandit(Polynomial(2), **options), 150, 2, delay=delay)
    world = pickle.loads(pickle.dumps(world))
    looped = simulate(world, Wrapped(Polynomial(2), **options), 150, 2, delay=delay)
    assert_allclose(looped.earned, native.earned, rtol=1e-12)
    assert_allclose(looped.regret, native.regret, rtol=1e-12)
    assert_allclose(looped.error, native.error, rtol=1e-6, atol=1e-9)


def two_arms(rng):
    while True:
        yield envs.Round(
            actions=3, means=[0, 1, 5], rewards=rng.normal([0, 1, 5]), available=[1, 1, 0]
        )


class AlwaysFirst:
    def choose(self, context, actions, **others):
        return namedtuple("Choice", "id arm")(0, 0)

    def observe(self, id, reward):
        pass


def test_a_users_own_world_and_policy():
    for policy in (AlwaysFirst(), lambda seed: AlwaysFirst()):
        result = simulate(two_arms, policy, 40, 2)
        assert_array_equal(result.final_regret, 40)
        assert np.isnan(result.error).all()
    assert simulate(two_arms, IVBandit(), 300, 3).final_regret.max() < 40
    with pytest.raises(ValueError, match="ended after 1 rounds"):
        simulate(lambda rng: [next(two_arms(rng))], Uniform())
    with pytest.raises(ValueError, match="as many finite means"):
        simulate(lambda rng: [envs.Round(actions=2, means=[1], rewards=[1])], Uniform())


def test_a_reward_arrives_after_its_delay():
    events = []

    class Recorder:
        def choose(self, context, actions, **others):
            events.append("choose")
            return namedtuple("Choice", "id arm")(events.count("choose"), 0)

        def observe(self, id, reward):
            events.append(id)

    simulate(two_arms, Recorder(), 4, 1, delay=2)
    assert events[:6] == ["choose", "choose", "choose", 1, "choose", 2]
    with pytest.raises(ValueError, match="delay"):
        simulate(two_arms, Uniform(), delay=-1)


@pytest.mark.parametrize(
    ("world", "mean"),
    [(envs.Offers(), (0.15 + 0.48) / 3), (envs.Lottery(), 4.7 / 4), (envs.SmallRegion(), 0.3375)],
)
def test_what_uniform_play_earns(world, mean):
    assert simulate(world, Uniform(), 10_000).final_earned.mean() / 10_000 == pytest.approx(
        mean, abs=0.02
    )


def test_the_error_is_that_of_the_predictions():
    assert_allclose(
        simulate(
            lambda rng: [envs.Round(actions=1, means=[3], rewards=[0])] * 9, Uniform(), 9
        ).error,
        3,
    )


def test_regression_is_misled_as_each_world_says():
    arms = envs.ConfoundedArms().sample(40_000)
    X, Z, y = arms.actions[:, 0], arms.instruments[:, 0], arms.rewards[:, 0]
    beta = np.linalg.lstsq(X, arms.means[:, 0], rcond=None)[0]
    assert_allclose(np.linalg.solve(Z.T @ X, Z.T @ y), beta, atol=0.04)
    assert np.linalg.norm(np.linalg.lstsq(X, y, rcond=None)[0] - beta) == pytest.approx(1, abs=0.04)
    people = envs.NonCompliance().sample(90_000)
    played = np.arange(90_000), np.arange(90_000) % 3
    assert people.rewards[played][people.taken[played] == 2].mean() == pytest.approx(0.64, abs=0.02)


def test_a_labelled_table_shows_each_row_once_a_pass():
    sample = WORLDS[-2].sample(60)
    assert sorted(sample.contexts[:30, 0]) == sorted(sample.contexts[30:, 0]) == list(range(30))
    assert_array_equal(sample.means.argmax(axis=1), sample.contexts[:, 0] % 3)


@pytest.mark.parametrize(
    ("family", "mean", "dispersion", "law"),
    [
        ("bernoulli", 0.2, 1, stats.bernoulli(0.2)),
        ("gaussian", -1, 4, stats.norm(-1, 2)),
        ("poisson", 3, 1, stats.poisson(3)),
        ("poisson", 1e4, 1, stats.poisson(1e4)),
        ("gamma", 2, 0.25, stats.gamma(4, scale=0.5)),
        ("gamma", 2, 2, stats.gamma(0.5, scale=4)),
    ],
)
def test_rewards_follow_their_family(rng, family, mean, dispersion, law):
    world = envs.RandomFunction(family, (mean, mean), n_arms=1, dispersion=dispersion)
    assert stats.ks_2samp(world.sample(20_000).rewards[:, 0], law.rvs(20_000, rng)).pvalue > 0.001


def test_a_random_functions_means_span_their_range():
    means = envs.RandomFunction(means=(0.02, 0.05)).sample(1).means
    assert_allclose([means.min(), means.max()], [0.02, 0.05])
