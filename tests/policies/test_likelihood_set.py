"""GKBUCB(certified="likelihood")."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from ivbandit import GKBUCB, AssumptionWarning, Uniform, envs, simulate
from ivbandit.kernels import RBF, Linear
from reference import file_format
from reference.likelihood import sigmoid

FAMILIES = {
    "bernoulli": (sigmoid, lambda rng, mean: rng.random() < mean, {}),
    "poisson": (np.exp, lambda rng, mean: rng.poisson(mean), {}),
    "gaussian": (lambda z: z, lambda rng, mean: rng.normal(mean, 0.5), {"dispersion": 0.25}),
    "gamma": (np.exp, lambda rng, mean: rng.gamma(2, mean / 2), {"dispersion": 0.5}),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_the_bounds_hold_at_every_round_at_their_stated_rate(rng, family):
    link, draw, options = FAMILIES[family]
    actions, failures, widths = np.linspace(0, 1, 6), 0, []
    Phi = RBF(0.3).features(actions, rank=6)
    for _ in range(20):
        theta = rng.normal(size=6)
        means = link(Phi @ theta * 2 / np.linalg.norm(theta))
        policy = GKBUCB(RBF(0.3), family, certified="likelihood", norm_bound=2, **options)
        held = True
        for _ in range(300):
            decision = policy.choose(None, actions)
            low, high = policy.interval(None, actions)
            held &= bool(((low <= means) & (means <= high)).all())
            policy.observe(decision.id, draw(rng, means[decision.arm]))
        failures += not held
        widths.append((high - low)[decision.arm] / max(means.max(), 1))
    assert failures <= 1
    assert np.median(widths) < (0.65 if family == "gamma" else 0.6)  # Its rewards are the noisiest.


def test_a_bound_is_the_highest_score_in_the_set(rng):
    actions, policy = (
        rng.normal(size=(5, 2)),
        GKBUCB(Linear(0), certified="likelihood", norm_bound=9),
    )
    for _ in range(400):
        decision = policy.choose(None, actions)
        policy.observe(decision.id, rng.random() < sigmoid(actions[decision.arm] @ [0.5, -0.3]))
    stored = file_format.read(policy._to_bytes())["effects"][1]["evidence"]["confidence_set"]

    def slack(theta):
        z = stored["points"] @ theta
        loss = stored["counts"] @ np.logaddexp(0, z) - stored["sums"] @ z
        return stored["level"] - loss - theta @ theta / 2

    for side, found in zip((-1, 1), policy.interval(None, actions), strict=True):
        inside = {"type": "ineq", "fun": slack}
        reaches = [
            -minimize(lambda t, x=x: -x @ t, [0, 0], constraints=inside).fun for x in side * actions
        ]
        found = side * np.log(found / (1 - found))
        assert (found >= np.array(reaches) - 1e-5).all()
        assert_allclose(found, reaches, rtol=0.03, atol=0.03)


def test_it_is_tight_enough_to_learn_by():
    world = envs.RandomFunction(n_arms=40, lengthscale=0.6)
    ours, uniform = (
        simulate(world, policy, 5000, 4).final_regret.mean()
        for policy in (GKBUCB(RBF(0.6), certified="likelihood", norm_bound=5), Uniform())
    )
    assert ours < 0.2 * uniform


def test_a_bound_on_the_norm_that_the_rewards_refute_draws_a_warning(rng):
    policy = GKBUCB(RBF(), "gaussian", certified="likelihood", norm_bound=0.1, dispersion=1)

    def play():
        for _ in range(1100):
            policy.observe(policy.choose(None, [0, 1]).id, rng.normal(10))

    with pytest.warns(AssumptionWarning, match="norm_bound"):
        play()
