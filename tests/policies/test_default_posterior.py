"""Holds IVBandit's fit over a kernel to its equations in plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ivbandit import IVBandit
from ivbandit.kernels import RBF, Polynomial
from reference import file_format
from reference.default_policy import Posterior, Rounds, noise_ratios

ACTIONS = np.array([[-1.0], [0.0], [0.2], [1.0]])


@pytest.mark.parametrize(
    ("options", "confounded", "refusals"),
    [
        ({"target": "structural"}, True, 0),
        ({"target": "structural", "half_life": 2000}, True, 0),
        ({"kernel": RBF(1.5), "target": "structural"}, False, 0.2),
        ({"kernel": Polynomial(2), "target": "structural"}, True, 0.2),
        ({"kernel": RBF(1.5), "half_life": 2000}, False, 0),
    ],
)
def test_the_posterior_its_tuning_and_its_probabilities(rng, options, confounded, refusals):
    policy, played, files = IVBandit(**options), [], []
    while len(files) < 2:
        z, e = rng.normal(size=2)
        context = z + e * confounded
        decision = policy.choose([context], ACTIONS, [z] if confounded else None)
        taken = 0 if rng.random() < refusals else decision.arm
        reward = np.sin(context) * ACTIONS[taken, 0] / 2 + e + rng.normal() / 2
        epoch = policy.epoch
        policy.observe(decision.id, reward, taken=taken)
        played.append([context, z, *ACTIONS[decision.arm], *ACTIONS[taken], reward])
        if policy.epoch > epoch and len(played) > 320:  # No features are chosen near here.
            files.append(file_format.read(policy._to_bytes()))
    contexts, instruments, chosen, taken, rewards = np.hsplit(np.array(played), 5)
    rounds = Rounds(contexts, instruments if confounded else None, chosen, taken, rewards[:, 0])
    stored = (file["effects"][1]["evidence"] for file in files)
    before, after = ((evidence["priors"], evidence["noises"]) for evidence in stored)

    stepped = Posterior(files[1], rounds, *before).next_variances()
    assert_allclose(np.concatenate(after), np.concatenate(stepped), rtol=1e-5)

    reference, explored = Posterior(files[1], rounds, *after), 0
    offered = np.vstack([ACTIONS, [[9.0]]])  # The last arm is far from every landmark.
    ratios = np.r_[noise_ratios(rounds, ACTIONS), 1]
    for context in np.linspace(-2, 2, 9):
        X = np.column_stack([np.full(5, context), offered])
        assert_allclose(
            policy.predict([context], offered, return_std=True), reference.predict(X), 1e-5
        )
        for arms in (4, 5):
            found = policy.choose([context], offered[:arms], [0.0] if confounded else None)
            floors = np.array([0, 0, 0, 0, 16 / (5 * len(played))])[:arms]  # It is untried.
            above = (reference.probabilities(X[:arms], ratios[:arms]) - floors).clip(0)
            expected = floors + above * (1 - floors.sum()) / above.sum()
            assert_allclose(
                found.probabilities, expected, atol=5e-3 if "half_life" in options else 1e-6
            )
            explored += found.probabilities.max() < 0.9
    assert explored > 0
