"""A batch that Ctrl-C stops leaves nothing half done."""

import contextlib
import signal

import numpy as np
import pytest

import ivbandit as ivb


@contextlib.contextmanager
def interrupted(seconds):
    before = signal.signal(signal.SIGPROF, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            signal.setitimer(signal.ITIMER_PROF, seconds)
            yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


@pytest.fixture
def policy(rng):
    policy = ivb.KernelUCB(ivb.kernels.RBF(0.3), rank=400)
    made = policy.choose_batch(rng.normal(size=(600, 3)), 4)
    policy.observe_batch(made.ids, rng.normal(size=600))
    return policy


def test_no_decision_stays_open_that_nobody_has_seen(policy, rng):
    contexts, seconds = rng.normal(size=(500_000, 3)), 0.05
    while policy.rounds == 600:  # Until it is stopped after some decisions have been made.
        with interrupted(seconds):
            policy.choose_batch(contexts, 4)
        assert policy.pending == 0
        seconds *= 2


def test_no_reward_counts_and_the_batch_can_be_given_again(policy, rng):
    made, before = (
        policy.choose_batch(rng.normal(size=(20_000, 3)), 4),
        policy.predict([0, 0, 0], 4),
    )
    with interrupted(0.05):
        policy.observe_batch(made.ids, np.ones(20_000))
    assert (policy.observed, policy.pending) == (600, 20_000)
    assert (policy.predict([0, 0, 0], 4) == before).all()
    policy.observe_batch(made.ids[:10], np.ones(10))
    assert policy.observed == 610
