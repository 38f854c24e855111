"""A long refit is spread over the next rewards, which wait for it."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ivbandit import GKBUCB, IVBandit
from reference import file_format

ARMS, COLUMNS = 24, 10


def model_of(policy):
    return file_format.read(policy._to_bytes())["effects"][1]


def play(policy, contexts):
    """Each context has one right arm. Returns the probabilities of the decisions."""
    probabilities = []
    for context in contexts:
        made = policy.choose(context, ARMS)
        policy.observe(made.id, float(made.arm == int(abs(context[0]) * 9) % ARMS))
        probabilities.append(made.probability)
    return probabilities


@pytest.fixture(params=[IVBandit, GKBUCB])
def busy(request, rng):
    """A policy that holds two rewards back."""
    policy = request.param()
    play(policy, rng.normal(size=(2000, COLUMNS)))
    for context in rng.normal(size=(4000, 1, COLUMNS)):
        epoch = policy.epoch
        play(policy, context)
        if policy.epoch > epoch and "slices" in model_of(policy):
            play(policy, rng.normal(size=(2, COLUMNS)))
            assert model_of(policy)["evidence"]["record"]["rewards"] == policy.observed - 2
            return policy
    raise AssertionError("no refit was spread")


def test_a_policy_saved_meanwhile_goes_on_identically(busy, rng):
    loaded, contexts = copy.deepcopy(busy), rng.normal(size=(100, COLUMNS))
    assert_array_equal(play(loaded, contexts), play(busy, contexts))
    assert loaded._to_bytes() == busy._to_bytes()
    assert model_of(busy)["evidence"]["record"]["rewards"] == busy.observed


def test_the_result_is_that_of_a_refit_at_once(busy, rng):
    at_once, contexts = copy.deepcopy(busy), rng.normal(size=(60, COLUMNS))
    at_once._core.end_epoch()
    assert model_of(at_once)["evidence"]["record"]["rewards"] == at_once.observed
    for policy in busy, at_once:
        for context in contexts:
            policy.observe(policy.choose(context, ARMS, available=np.arange(ARMS) == 3).id, 1.0)
    assert_allclose(busy.predict_batch(contexts, ARMS), at_once.predict_batch(contexts, ARMS))


def test_a_batch_leaves_no_reward_waiting(busy, rng):
    made = busy.choose_batch(rng.normal(size=(2, COLUMNS)), ARMS)
    busy.observe_batch(made.ids, [0, 1])
    assert model_of(busy)["evidence"]["record"]["rewards"] == busy.observed
