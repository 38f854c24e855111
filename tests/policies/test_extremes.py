"""Degenerate, endless and hostile traffic."""

import contextlib
import itertools
import pickle
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import ivbandit as ivb
from ivbandit import envs, kernels
from policies.catalogue import ACTIONS, POLICIES, play

pytestmark = pytest.mark.filterwarnings("ignore::ivbandit.AssumptionWarning")
every_policy = pytest.mark.parametrize("name", POLICIES)


def assert_valid(decision):
    assert (decision.probabilities >= 0).all()
    assert decision.probabilities.sum() == pytest.approx(1)
    assert decision.probability == decision.probabilities[decision.arm] > 0


@every_policy
@pytest.mark.parametrize("jitter", [0, 1e-13])
def test_equal_rewards_a_constant_column_and_repeated_rows(name, jitter, rng):
    policy = POLICIES[name]()
    for _ in range(70):
        context = np.array([5.0, 1 + jitter * rng.normal()])
        assert_valid(decision := policy.choose(context, ACTIONS[[0, 0, 1]], context))
        policy.observe(decision.id, 1)
    assert np.isfinite(policy.predict([0, 0], ACTIONS)).all()


@every_policy
def test_arms_never_played_are_equally_likely(name):
    policy = POLICIES[name]()
    first = policy.choose_batch(None, 5, size=400)
    assert_allclose(first.probabilities.mean(axis=0), 0.2, atol=0.02)
    policy.observe(np.flatnonzero(first.arms == 2)[0], 0)
    later = policy.choose_batch(None, 5, size=400).probabilities.mean(axis=0)
    assert np.ptp(later[[0, 1, 3, 4]]) < 0.02


def test_ten_million_rounds_do_not_drift():
    policy, marks = ivb.IVBandit(kernels.Polynomial(2)), [10**5, 10**6, 9 * 10**6]
    result = ivb.simulate(envs.Crossing(noise=0.5), policy, 10**7, 1, checkpoints=marks)
    assert result.error[0, -1] < min(result.error[0, 0], 0.002)
    assert result.regret[0, -1] - result.regret[0, -2] < result.regret[0, 0]


def test_ten_million_rows_in_pieces_equal_one_batch(rng):
    z = rng.random(10**7) + 1e6
    x = z + rng.random(10**7)
    whole, pieces = (ivb.DualIV(kernels.Linear(), kernels.Linear(), 0, 0) for _ in range(2))
    whole.fit(x, np.sin(x), Z=z)
    for part in zip(*(np.array_split(column, 3001) for column in (x, np.sin(x), z)), strict=True):
        pieces.partial_fit(*part)
    assert_allclose(pieces.predict(x[:9]), whole.predict(x[:9]), rtol=1e-7)


sizes = st.sampled_from([0.0, 1.0, -1.0, 1e-9, 1e9, 0.3]) | st.floats(-10, 10)
steps = st.lists(
    st.tuples(
        st.lists(sizes, min_size=2, max_size=2),
        st.lists(sizes, min_size=1, max_size=4),
        st.sampled_from([None, 0, 1]),
    ),
    min_size=2,
    max_size=25,
)


def test_a_fit_that_cannot_converge_keeps_its_reward_and_ends_the_certificate():
    certified = POLICIES["GKBUCB-certified"]()
    plain = ivb.GKBUCB(kernels.Polynomial(2), ridge=1, intercept=0)
    for policy in (certified, plain):
        for context, action, reward in ((0, 1, 0), (1e9, 1e9, 1)):
            policy.observe(policy.choose([context], [action]).id, reward)
        assert (policy.observed, policy.pending) == (2, 0)
    assert_valid(plain.choose([0], [1, 2]))
    with pytest.raises(ValueError, match="for fits to converge"):
        certified.choose([0], [1, 2])


@every_policy
@given(steps=steps, at=st.integers(0, 24))
def test_probabilities_are_valid_and_a_save_changes_none(name, steps, at):
    kept, reloaded = POLICIES[name](max_pending=4), POLICIES[name](max_pending=4)
    for t, ((context, instrument), actions, reward) in enumerate(steps):
        if t == at % len(steps):
            reloaded = pickle.loads(pickle.dumps(reloaded))
        if name.endswith(
            ("certified", "likelihood")
        ):  # They refuse sizes that they cannot certify.
            context, actions = np.clip(context, -10, 10), np.clip(actions, -10, 10)
        ours, theirs = (one.choose([context], actions, [instrument]) for one in (kept, reloaded))
        assert_valid(ours)
        assert_array_equal(theirs.probabilities, ours.probabilities)
        assert theirs.arm == ours.arm
        for policy in (kept, reloaded) * (reward is not None):
            policy.observe(ours.id, reward)


JUNK = [
    *(None, True, -1, 0, 2**70, np.nan, -np.inf, 1e308, 1j, Decimal(1), "a", b"a", object(), len),
    *([], [[]], [None], ["a"], [[1], [1, 2]], [2**70], {}, {"a": 1}, {1}, range(2)),
    *(
        np.zeros((0, 2)),
        np.zeros((2, 0)),
        np.ones((1, 1, 1, 1)),
        np.array(1.0),
        np.ones(2, "M8[s]"),
    ),
]
X, Y = np.arange(12.0).reshape(6, 2) % 5, np.array([0.0, 1, 0, 1, 1, 0])


def warmed(name):
    play(policy := POLICIES[name](), 6)
    policy.choose([0, 0], ACTIONS, [0, 0])
    return policy


def calls():
    """Each is a function, and arguments that it accepts."""
    for name in ("IVBandit-cubic", "DIVELS", "GKBUCB"):
        one = {"context": X[0], "actions": ACTIONS, "instrument": X[1]}
        many = {"contexts": X, "actions": ACTIONS, "instruments": X, "size": 6}
        options = {"value": [1, 2, 3], "available": [1, 1, 0]}
        log = {"contexts": X, "actions_taken": X, "rewards": Y, "instruments": X}
        for method, arguments in {
            "choose": one | options,
            "choose_batch": many | options,
            "observe": {"id": 6, "reward": 1, "taken": 0},
            "observe_batch": {"ids": [6], "rewards": [1], "taken": [0]},
            "predict": {"context": X[0], "actions": ACTIONS},
            "warm_start": log,
        }.items():
            yield lambda m=method, n=name, **given: getattr(warmed(n), m)(**given), arguments
    common = {"seed": 0, "labels": None, "max_pending": 9, "expire_after": 9, "default_reward": 0}
    for policy in (make() for name, make in POLICIES.items() if "-" not in name):
        as_dict = policy._describe().replace(type(policy).__name__, "dict")
        yield type(policy), eval(as_dict, vars(kernels) | vars(ivb.epochs)) | common
    linear = kernels.Linear()
    yield ivb.DualIV(linear, linear).fit, {"X": X, "y": Y, "Z": X, "sample_weight": Y + 1}
    yield ivb.DualIV().fit(X, Y).predict, {"X": X, "return_std": True}
    yield ivb.DualIV, {"kernel": linear, "lambda_dual": 0, "solver": "auto", "rank": 3}
    yield ivb.KernelGLM(linear).fit, {"X": X, "y": Y, "sample_weight": Y + 1}
    yield linear, {"X": X, "Y": X, "threads": 1}
    yield linear.features, {"X": X, "rank": 2, "basis": X}
    yield linear.on, {"columns": [0]}
    yield kernels.Matern, {"nu": 0.5, "lengthscale": 1}
    yield kernels.Polynomial, {"degree": 2, "offset": 1}
    yield ivb.IGWSampler().sample, {"scores": Y, "gamma": 1}
    yield ivb.theory.information_gain, {"kernel": linear, "X": X, "weights": Y, "ridge": 1}
    yield envs.RandomFunction, {"family": "poisson", "means": (1, 2), "n_arms": 3, "dispersion": 1}
    yield envs.Labelled, {"X": X, "labels": Y}
    yield envs.Cubic().sample, {"n": 2, "seed": 0}
    run = {"horizon": 3, "runs": 2, "seed": 0, "threads": 1, "first_run": 0, "checkpoints": [1]}
    yield ivb.simulate, {"world": envs.Cubic(), "policy": ivb.Uniform(), **run}


def test_any_bad_argument_is_a_value_error_or_a_type_error():
    for function, arguments in calls():
        function(**arguments)
        for name, junk in itertools.product(arguments, JUNK):
            with contextlib.suppress(ValueError, TypeError):
                function(**arguments | {name: junk})
