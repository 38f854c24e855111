"""GKBUCB, KernelUCB and KernelTS."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

from ivbandit import GKBUCB, KernelTS, KernelUCB, Uniform, envs, simulate
from ivbandit.kernels import RBF, Delta, Linear, Polynomial
from reference.likelihood import bernoulli_mode, gaussian_posterior, sigmoid


@pytest.mark.parametrize("fixed", [True, False])
@pytest.mark.parametrize(
    ("kernel", "tolerance"), [(Polynomial(3), 1e-8), (Delta() + Linear(), 1e-8), (RBF(0.3), 0.02)]
)
def test_kernel_ucb_follows_the_gram_equations(rng, kernel, tolerance, fixed):
    policy, played, rewards = KernelUCB(kernel, width=2, ridge=0.5), [], []
    actions = rng.normal(size=(25, 2))
    for t in range(150):
        actions = actions if fixed or t % 3 else rng.normal(size=(25, 2))
        decision = policy.choose(None, actions)
        if played:
            mean, width = gaussian_posterior(kernel, np.array(played), rewards, actions, 0.5)
            assert_allclose(policy.interval(None, actions)[1], mean + 2 * width, atol=tolerance)
            assert (mean + 2 * width)[decision.arm] >= max(mean + 2 * width) - 2 * tolerance
        played.append(actions[decision.arm])
        rewards.append(np.sin(played[-1][0]) + rng.normal())
        policy.observe(decision.id, rewards[-1])


def test_rows_past_the_cap_still_count(rng):
    X = rng.normal(size=(10_000, 2))
    clicks = rng.binomial(1, sigmoid(X @ [1, -1]))
    ridge = KernelUCB(Linear(0)).warm_start(None, X, clicks)
    expected = np.linalg.solve(X.T @ X + np.eye(2), X.T @ clicks)
    assert_allclose(ridge.predict(None, np.eye(2)), expected, rtol=1e-9)
    logistic = GKBUCB(Linear(0), ridge=1, intercept=0).warm_start(None, X, clicks)
    theta, _ = bernoulli_mode(X, 1, clicks, 1)
    assert_allclose(logistic.predict(None, np.eye(2)), sigmoid(theta), atol=2e-3)


def test_the_gaussian_case_is_kernel_ucb():
    world = envs.RandomFunction("gaussian")
    gaussian = GKBUCB(RBF(0.2), "gaussian", width=3, ridge=1, dispersion=1, intercept=0)
    ours, theirs = (simulate(world, policy, 400, 5) for policy in (gaussian, KernelUCB(RBF(0.2))))
    assert_array_equal(ours.regret, theirs.regret)


def test_updates_stay_close_to_the_exact_mode(rng):
    actions, counts, sums = rng.uniform(size=(12, 1)), np.zeros(12), np.zeros(12)
    policy = GKBUCB(RBF(0.3), ridge=1)
    for _ in range(600):
        decision = policy.choose(None, actions)
        click = rng.uniform() < 0.2 + 0.5 * actions[decision.arm, 0]
        policy.observe(decision.id, click)
        counts[decision.arm] += 1
        sums[decision.arm] += click
    Phi = np.column_stack([np.full(12, 3), RBF(0.3).features(actions, rank=12)])
    theta, A = bernoulli_mode(Phi, counts, sums, 1)
    upper = sigmoid(Phi @ theta + 2 * np.sqrt((Phi @ A * Phi).sum(axis=1)))
    assert_allclose(policy.interval(None, actions)[1], upper, atol=0.02)


@pytest.mark.parametrize("context_columns", [0, 1])
@pytest.mark.parametrize("family", ["bernoulli", "gaussian", "poisson", "gamma"])
def test_every_family_learns_with_no_kernel_given(family, context_columns):
    world = envs.RandomFunction(family, n_arms=20, context_columns=context_columns, lengthscale=0.4)
    ours, uniform = (
        simulate(world, p, 800, 6).final_regret for p in (GKBUCB(None, family), Uniform())
    )
    assert ours.mean() < uniform.mean() / 2


@pytest.mark.parametrize(
    ("family", "means"), [("gaussian", (1e9 - 1, 1e9 + 1)), ("gamma", (5e8, 5e9))]
)
def test_rewards_with_units_may_be_of_any_size(family, means):
    unit, large = (
        simulate(envs.RandomFunction(family, span, n_arms=20), GKBUCB(RBF(0.2), family), 500, 10)
        for span in (None, means)
    )
    scale = 1e9 if family == "gamma" else 1
    assert large.final_regret.mean() / scale == pytest.approx(unit.final_regret.mean(), rel=0.2)


@pytest.mark.parametrize(
    ("family", "options"), [("bernoulli", {}), ("gaussian", {"dispersion": 1})]
)
def test_the_certified_set_holds_the_truth(rng, family, options):
    actions, failures = np.linspace(0, 1, 6), 0
    Phi = RBF(0.3).features(actions, rank=6)
    for _ in range(30):
        theta = rng.normal(size=6)
        f = Phi @ theta * 2 / np.linalg.norm(theta)
        means = sigmoid(f) if family == "bernoulli" else f
        policy = GKBUCB(RBF(0.3), family, certified=True, norm_bound=2, **options)
        held = True
        for _ in range(60):
            decision = policy.choose(None, actions)
            low, high = policy.interval(None, actions, width=policy.width)
            held &= bool(((low <= means) & (means <= high)).all())
            mean = means[decision.arm]
            policy.observe(decision.id, mean + rng.normal() if options else rng.uniform() < mean)
        failures += not held
    assert failures <= 1


def test_the_certified_width_is_that_of_the_test_vector():
    policy = GKBUCB(RBF(0.5), certified=True, norm_bound=2)
    policy.warm_start(None, [0] * 10 + [0.5] * 5, [1] * 2 + [0] * 8 + [1] * 4 + [0])
    policy.choose(None, [0, 0.5, 1])
    assert policy.width == pytest.approx((1 + 2 + 0.679646) * 69.4895, rel=1e-6)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"family": "poisson"}, "Bernoulli and Gaussian rewards only"),
        ({"family": "gaussian"}, "true dispersion"),
        ({"kernel": None}, "fixed in advance"),
        ({"norm_bound": None}, "norm_bound"),
        ({"family": "bernouli"}, "did you mean 'bernoulli'"),
    ],
)
def test_certified_mode_refuses_what_it_cannot_certify(settings, words):
    with pytest.raises(ValueError, match=words):
        GKBUCB(**{"kernel": RBF(), "certified": True, "norm_bound": 1} | settings)


@pytest.mark.parametrize("kernel", [None, RBF(0.5), Linear()])
@pytest.mark.parametrize(
    ("family", "rewards"),
    [
        ("bernoulli", [0, 0, 0]),
        ("bernoulli", [0, 0, 1]),
        ("poisson", [0, 0, 0]),
        ("poisson", [1e6] * 3),
    ],
)
def test_extreme_rewards_stay_finite(kernel, family, rewards):
    policy, actions = GKBUCB(kernel, family), [0, 1, 2]
    for _ in range(300):
        decision = policy.choose(None, actions)
        policy.observe(decision.id, rewards[decision.arm])
    assert np.isfinite(policy.interval(None, actions)).all()
    assert policy.predict(None, actions)[decision.arm] == pytest.approx(max(rewards), 0.05, 0.05)


@pytest.mark.parametrize(
    ("family", "bad"),
    [("bernoulli", 2), ("bernoulli", 0.5), ("poisson", -1), ("poisson", 1.5), ("exponential", 0)],
)
def test_a_reward_outside_the_support_changes_nothing(family, bad):
    policy = GKBUCB(RBF(), family)
    ids = policy.choose_batch(None, 3, size=2).ids
    before = policy._to_bytes()
    with pytest.raises(ValueError, match="reward must be"):
        policy.observe_batch(ids, [1, bad])
    assert policy._to_bytes() == before


def test_thompson_probabilities_average_to_the_posteriors():
    X, y, arms = np.array([[0.0], [1.0], [1.0]]), [0.2, 1.0, 0.4], np.array([[0.0], [1.0]])
    mean, width = gaussian_posterior(Delta(), X, y, arms, 1)
    decisions = KernelTS(Delta()).warm_start(None, X, y).choose_batch(None, arms, size=2000)
    expected = norm.cdf((mean[1] - mean[0]) / np.hypot(*width))
    assert decisions.probabilities[:, 1].mean() == pytest.approx(expected, abs=0.01)
    assert decisions.arms.mean() == pytest.approx(expected, abs=0.04)
