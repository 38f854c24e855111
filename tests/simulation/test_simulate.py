import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ivbandit import DIVELS, IVBandit, Uniform, envs, simulate
from ivbandit.kernels import Polynomial


def published(rho):
    return DIVELS(Polynomial(3), Polynomial(3), eta=200 * rho**2)


# Medians over 1,000 instances, from an independent NumPy implementation.
@pytest.mark.parametrize(
    ("arms", "rho", "median"), [(4, 0.01, 3172), (4, 0.5, 339), (10, 0.1, 2285), (10, 0.95, 441)]
)
def test_the_papers_experiment_is_reproduced(arms, rho, median):
    regret = simulate(envs.Cubic(arms, rho), published(rho), horizon=1024, runs=1000).final_regret
    assert np.isfinite(regret).all()
    assert np.median(regret) == pytest.approx(median, rel=0.15)


def test_a_run_depends_on_its_seed_and_number_alone():
    def regret(**options):
        return simulate(envs.Cubic(), published(0.5), horizon=300, **options).regret

    expected = regret(runs=70, threads=1)
    assert_array_equal(regret(runs=70, threads=3), expected)
    assert_array_equal(regret(runs=5), expected[:5])
    assert len(set(expected[:, -1])) == 70
    assert not set(regret(runs=5, seed=1)[:, -1]) & set(expected[:, -1])


def test_policies_meet_the_same_instances_and_noise():
    """With no greed DIVELS is uniform play in other batches, so it must have the same regret."""
    aimless = DIVELS(Polynomial(), Polynomial(), eta=1e-300, schedule=[7, 100])
    uniform, other = (simulate(envs.Cubic(), p, horizon=500) for p in (Uniform(), aimless))
    assert_array_equal(uniform.regret, other.regret)


def test_regret_accumulates_at_the_checkpoints():
    played = []
    policy = Uniform()
    result = simulate(envs.Cubic(), policy, 100, 3, checkpoints=[50, 10], progress=played.append)
    assert list(result.checkpoints) == [10, 50, 100]
    assert (np.diff(result.regret) > 0).all()
    assert (sum(played), policy.rounds) == (300, 0)


def test_the_cubic_world_follows_its_equations():
    scene = envs.Cubic(n_arms=3, rho=0.25).sample(20_000)
    e = scene.rewards[:, 0] - scene.means[:, 0]
    assert e.var() == pytest.approx(0.1, rel=0.05)
    assert_allclose(scene.contexts, 0.25 * scene.instruments + 0.75 * e[:, None], atol=1e-12)
    inputs = np.column_stack(
        [scene.contexts.repeat(3, axis=0), np.tile(scene.actions, (20_000, 1))]
    )
    roots = np.cbrt(scene.means).ravel() - 1
    alpha = np.linalg.lstsq(inputs, roots, rcond=None)[0]
    assert_allclose(inputs @ alpha, roots, atol=1e-9)
    assert ((alpha >= 0) & (alpha <= 1)).all()


def returns_one_round(rng):
    return envs.Round(actions=1, means=[0], rewards=[0])


class ReturnsTheArm:
    def choose(self, context, actions, **options):
        return 0

    def observe(self, id, reward):
        pass


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: envs.Cubic(rho=2), ValueError, "rho"),
        (lambda: envs.Cubic(n_arms=0), ValueError, "n_arms"),
        (lambda: simulate(envs.Cubic(), Uniform(), horizon=0), ValueError, "horizon"),
        (lambda: simulate(envs.Cubic(), Uniform(), runs=2.5), TypeError, "runs"),
        (lambda: simulate(envs.Cubic(), Uniform(), checkpoints=[5000]), ValueError, "checkpoints"),
        (lambda: simulate(Uniform(), envs.Cubic()), TypeError, "world must be"),
        (lambda: simulate(returns_one_round, Uniform()), TypeError, "must yield"),
        (lambda: simulate(envs.Cubic(), lambda seed: ReturnsTheArm()), TypeError, "an id and"),
        (
            lambda: simulate(envs.Cubic(), DIVELS(Polynomial().on([9]), Polynomial()), threads=2),
            ValueError,
            "column 9",
        ),
    ],
)
def test_bad_input_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


class Recording(IVBandit):
    """Overriding `choose` sends its rounds through Python."""

    def choose(self, *arguments, **options):
        return super().choose(*arguments, **options)


@pytest.mark.parametrize("kind", [IVBandit, Recording])
def test_the_recorded_arms_are_those_that_made_the_regret(kind):
    world = envs.Lottery(chance=0.5)
    result = simulate(world, kind(), horizon=150, runs=6, record_arms=True, checkpoints=[40])
    gaps = 2 - np.array([1, 0.9, 0.8, 2])
    assert_allclose(gaps[result.arms].cumsum(axis=1)[:, [39, 149]], result.regret)
    plain = simulate(world, kind(), horizon=150, runs=6, checkpoints=[40])
    assert plain.arms is None
    assert_array_equal(plain.regret, result.regret)
    with pytest.raises(ValueError, match="record_arms would keep"):
        simulate(world, kind(), horizon=10**9, record_arms=True)


@pytest.mark.parametrize("in_python", [False, True])
def test_a_warm_policy_stays_warm_and_each_run_draws_for_itself(in_python):
    market = envs.Pricing(log_rows=0)
    world = (lambda rng: market._rounds(1)) if in_python else market
    warm = IVBandit(min_probability=0.02).warm_start(*envs.Pricing(log_rows=2000).log())
    waiting = warm.choose([0.5], [3.0, 5.0])
    cold = simulate(world, IVBandit(), horizon=200, runs=2, checkpoints=[1])
    kept = simulate(world, warm, horizon=200, runs=2, checkpoints=[1], record_arms=True)
    assert kept.error[:, 0].max() < cold.error[:, 0].min() / 2
    assert (kept.arms[0] != kept.arms[1]).any()
    assert (warm.rounds, warm.observed) == (1, 0)
    warm.observe(waiting.id, 10)


def test_a_method_that_was_replaced_on_the_instance_is_called():
    policy, rewards = Uniform(), []
    policy.observe = lambda id, reward: rewards.append(reward)
    result = simulate(envs.Cubic(), policy, horizon=20, runs=2)
    assert sum(rewards) == pytest.approx(result.final_earned.sum())
