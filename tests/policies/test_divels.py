import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ivbandit import DIVELS, epochs
from ivbandit.kernels import RBF, Delta, Linear, Matern, Polynomial
from reference.dual_iv import dense_coefficients, inverse_gap_weights

ACTIONS = np.array([[0.5], [-1.0], [0.1]])


def finite_rank(features):
    return lambda n: math.sqrt(features / n)


def infinite_rank(s):
    return lambda n: (math.log(max(n, 2)) / max(n, 2)) ** s


@pytest.mark.parametrize(
    ("kernel", "dual_kernel", "options", "ends", "rate"),
    [
        (Polynomial(3), Polynomial(2), {}, [2**m for m in range(1, 11)], finite_rank(20)),
        (Linear(), Polynomial(2), {"schedule": [5, 30]}, [5, 30, 60, 120], finite_rank(10)),
        (Linear() * Delta().on([2]), Linear(), {"schedule": [60]}, [60, 120], finite_rank(12)),
        (RBF(), Linear(), {"schedule": [1, 9]}, [1, 9, 18, 36], infinite_rank(0.5)),
        (Matern() + Matern(1.5), RBF(), {}, [2, 4, 8, 16, 32], infinite_rank(3 / 9)),
        (RBF(), RBF(), {"smoothness": 1}, [2, 4, 8, 16, 32], infinite_rank(1 / 5)),
    ],
)
def test_every_round_follows_the_published_algorithm(rng, kernel, dual_kernel, options, ends, rate):
    policy = DIVELS(kernel, dual_kernel, eta=30, eta1=0.5, eta2=2, delta=0.2, **options)
    X = theta = None
    for m, length in enumerate(np.diff([0, *ends]), start=1):
        rows = []
        for _ in range(length):
            z, e = rng.uniform(size=2), 0.3 * rng.normal()
            inputs = np.column_stack([np.tile(z + e, (3, 1)), ACTIONS])
            expected = np.full(3, 1 / 3)
            if m > 1:
                gamma = math.sqrt(30 * 3 / math.log(2 * m**2 / 0.2)) / rate(len(X))
                expected = inverse_gap_weights(kernel(inputs, X) @ theta, gamma)
            decision = policy.choose(z + e, ACTIONS, instrument=z)
            assert_allclose(decision.probabilities, expected, rtol=1e-7)
            y = inputs[decision.arm, 0] * inputs[decision.arm, 2] + e
            policy.observe(decision.id, y)
            rows.append([*inputs[decision.arm], y, *z])
        X, W = np.hsplit(np.array(rows), [3])
        penalties = 0.5 * rate(length), 2 * rate(length)
        theta = dense_coefficients(kernel(X), dual_kernel(W), W[:, 0], *penalties)


def test_a_late_reward_joins_the_epoch_of_its_arrival_and_an_empty_epoch_keeps_the_fit():
    policy = DIVELS(Linear(), Linear(), schedule=[1, 2, 3, 4, 5])
    first = policy.choose([1.0], ACTIONS, [1.0])
    policy.choose([1.0], ACTIONS, [1.0])
    policy.observe(first.id, 5.0)
    assert not policy.predict([1.0], ACTIONS).any()
    fitted = policy.choose([1.0], ACTIONS, [1.0]).probabilities
    assert policy.predict([1.0], ACTIONS).all()
    assert_allclose(policy.choose([1.0], ACTIONS, [1.0]).probabilities, fitted)
    assert policy.epoch == 4


def test_schedules():
    assert epochs.Doubling().ends(20) == [2, 4, 8, 16, 20]
    assert epochs.KnownHorizon(1024).ends(1024) == [64, 362, 861, 1024]
    assert epochs.KnownHorizon(1).ends(4) == [1, 2, 4]
    assert epochs.Growth(1.5).ends(13) == [1, 2, 3, 4, 6, 9, 13]


@pytest.mark.parametrize(
    "bad",
    [
        {"eta": 0},
        {"eta1": -1},
        {"eta2": np.inf},
        {"delta": 1},
        {"smoothness": 0},
        {"schedule": [4, 4]},
        {"seed": -1},
    ],
)
def test_bad_settings_are_named(bad):
    with pytest.raises(ValueError, match="epoch ends" if "schedule" in bad else next(iter(bad))):
        DIVELS(Linear(), Linear(), **bad)
