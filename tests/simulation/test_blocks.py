"""A world that yields blocks gives what the same rounds give one by one, to any kind of policy."""

import itertools
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ivbandit as ivb
from ivbandit import WholeRun, envs, simulate
from ivbandit.kernels import Linear
from ivbandit.simulation import _interpreted

HORIZON, ARMS = 150, 3
PRICES = np.array([2.0, 3.0, 5.0])


def tables(rng):
    """For each kind of world, what has a row for each round, and what all rounds share."""
    n = 2 * HORIZON
    z, e = rng.normal(size=(2, n, 1))
    means = (z + e) * rng.normal(size=ARMS)
    own = {"context": z + e, "instrument": z, "means": means, "rewards": means + e}
    available = rng.random((n, ARMS)) < 0.5
    available[np.arange(n), rng.integers(ARMS, size=n)] = True
    features = rng.normal(size=(n, ARMS, 2))
    return {
        "numbered": (own, {"actions": ARMS}),
        "bare": ({"rewards": own["rewards"]}, {"actions": ARMS, "means": means[0]}),
        "described": (own, {"actions": features[0]}),
        "changing": (own | {"actions": features}, {}),
        "by arm": (own | {"actions": features, "instrument": features + z[:, None]}, {}),
        "valued": (own | {"value": 1 + rng.random((n, ARMS))}, {"actions": ARMS}),
        "masked": (own | {"available": available}, {"actions": ARMS, "value": PRICES}),
        "declined": (own | {"taken": available * np.arange(ARMS)}, {"actions": ARMS}),
        "priced": (own, {"actions": PRICES, "value": ivb.Margin(1)}),
        "interval": (own, {"actions": ivb.Interval(2, 5), "value": ivb.Margin(1)}),
    }


KINDS = list(tables(np.random.default_rng(0)))


def world_of(kind, lengths, then=None):
    """A length of None is a single Round. Halfway through, the kind changes to `then`."""

    def world(rng):
        kinds, start = tables(rng), 0
        for length in itertools.cycle(lengths):
            own, shared = kinds[then if then and start >= HORIZON // 2 else kind]
            rows = start if length is None else slice(start, start + length)
            make = envs.Round if length is None else envs.Rounds
            yield make(**{name: part[rows] for name, part in own.items()}, **shared)
            start += 1 if length is None else length

    return world


class Follower:
    """Moves to the next available arm after a loss."""

    arm = 0

    def choose(self, context, actions, available=None, **others):
        while available is not None and not available[self.arm]:
            self.arm = (self.arm + 1) % ARMS
        return SimpleNamespace(id=0, arm=self.arm, action=2 + 1.5 * self.arm)

    def observe(self, id, reward, taken=None):
        self.arm = (self.arm + (reward < 0)) % ARMS


def follow(rounds, seed):
    player, arms = Follower(), []
    for t, rewards in enumerate(rounds.rewards):
        available = None if rounds.available is None else rounds.available[t]
        arms.append(player.choose(None, None, available).arm)
        player.observe(0, rewards[arms[-1]])
    return arms


def played(world, policy, **options):
    return simulate(world, policy, HORIZON, runs=2, record_arms=True, **options)


def assert_same(found, expected):
    assert_array_equal(found.arms, expected.arms)
    assert_array_equal(found.regret, expected.regret)
    assert_array_equal(found.earned, expected.earned)
    assert_allclose(found.error, expected.error, rtol=1e-9)


def bandit_for(kind):
    return ivb.IVBandit(confounding="arm") if kind == "by arm" else ivb.IVBandit()


POLICIES = [ivb.IVBandit(), ivb.KernelTS(Linear()), Follower(), WholeRun(follow)]


@pytest.mark.parametrize("policy", POLICIES, ids=lambda policy: type(policy).__name__)
@pytest.mark.parametrize("kind", KINDS)
def test_the_lengths_of_blocks_change_nothing(kind, policy):
    policy = bandit_for(kind) if isinstance(policy, ivb.IVBandit) else policy
    expected = played(world_of(kind, [None]), policy)
    for lengths in ([1], [HORIZON], [2 * HORIZON], [0, 3, 40, 1], [7, None], [None, 20]):
        assert_same(played(world_of(kind, lengths), policy), expected)


@pytest.mark.parametrize("kind", KINDS)
def test_a_whole_run_scores_as_the_same_policy_a_round_at_a_time(kind):
    world = world_of(kind, [64])
    assert_same(played(world, WholeRun(follow)), played(world, Follower()))


@pytest.mark.parametrize(
    "world",
    [envs.Cubic(), envs.ConfoundedArms(), envs.Offers(), envs.Pricing(), envs.Market()],
    ids=repr,
)
def test_a_whole_run_meets_the_draws_of_a_built_in_world(world):
    expected = played(world, ivb.Uniform())
    arms = iter(expected.arms)
    found = played(world, WholeRun(lambda rounds, seed: next(arms)))
    assert_array_equal(found.regret, expected.regret)
    assert_array_equal(found.earned, expected.earned)
    assert np.isnan(found.error).all()


@pytest.mark.parametrize("policy", POLICIES, ids=lambda policy: type(policy).__name__)
@pytest.mark.parametrize(
    ("kind", "then"),
    [("numbered", "masked"), ("valued", "declined"), ("described", "changing")],
)
def test_blocks_may_change_their_parts_during_a_run(kind, then, policy):
    reports = []
    found = played(world_of(kind, [25], then), policy, progress=reports.append)
    assert_same(found, played(world_of(kind, [None], then), policy))
    assert sum(reports) == 2 * HORIZON


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "masked"])
def test_no_round_of_a_built_in_policy_passes_through_python(kind, monkeypatch):
    expected = played(world_of(kind, [None]), bandit_for(kind), delay=5)
    monkeypatch.delattr(_interpreted, "play")
    assert_same(played(world_of(kind, [9, None]), bandit_for(kind), delay=5), expected)


@pytest.mark.parametrize("policy", POLICIES, ids=lambda policy: type(policy).__name__)
def test_a_world_may_reuse_its_arrays_and_simulate_as_it_goes(policy):
    def thrifty(rng):
        kept = {}
        for block in world_of("changing", [10])(rng):
            for name, part in vars(block).items():
                if part is not None:
                    kept.setdefault(name, part.copy())[:] = part
            simulate(envs.Offers(), ivb.Uniform(), 20, runs=1, threads=1)
            yield envs.Rounds(**kept)

    assert_same(played(thrifty, policy), played(world_of("changing", [None]), policy))


def test_memory_does_not_grow_with_the_horizon():
    def endless(rng):
        while True:
            yield envs.Rounds(actions=2, means=[0, 1], rewards=rng.random((1000, 2)))

    tracemalloc.start()
    try:
        simulate(endless, ivb.Uniform(), 500_000, runs=1)
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


def test_the_function_is_shown_no_means_and_a_small_seed_of_its_own():
    calls = []

    def spy(rounds, seed):
        calls.append((rounds, seed))
        return np.zeros(HORIZON, np.uint8)

    simulate(world_of("numbered", [64]), WholeRun(spy), HORIZON, runs=20)
    rounds, seeds = calls[0][0], {seed for _, seed in calls}
    assert not hasattr(rounds, "means")
    assert (rounds.actions, rounds.context.shape, rounds.value) == (ARMS, (HORIZON, 1), None)
    assert len(seeds) == 20
    assert all(type(seed) is int and 0 <= seed < 2**31 for seed in seeds)


def flawed(**parts):
    sound = {"actions": 2, "means": np.zeros((100, 2)), "rewards": np.ones((100, 2))}
    return lambda rng: [envs.Rounds(**sound), envs.Rounds(**sound | parts)]


def with_nan(*shape):
    table = np.zeros(shape)
    table[7] = np.nan
    return table


FIRST_ARM = WholeRun(lambda rounds, seed: np.zeros(HORIZON, int))


@pytest.mark.parametrize(
    "policy", [ivb.Uniform(), lambda seed: ivb.Uniform(), FIRST_ARM], ids=["core", "each", "whole"]
)
@pytest.mark.parametrize(
    ("world", "words"),
    [
        (flawed(rewards=np.ones(2)), r"rewards must have shape \(rounds, arms\)"),
        (flawed(means=np.ones((99, 2))), r"means must have shape \(100, 2\)"),
        (flawed(actions=3), "actions says 3 arms"),
        (flawed(actions=np.ones((100, 2))), r"actions must have shape \(2, columns\)"),
        (flawed(context=np.ones((5, 1))), r"context must have shape \(100, columns\)"),
        (flawed(instrument=np.ones((100, 3, 1))), "instrument must have shape"),
        (flawed(means=with_nan(100, 2)), "means must be finite.* nan in round 107"),
        (flawed(rewards=with_nan(100, 2)), "rewards must be finite.* nan in round 107"),
        (flawed(available=[0, 0]), "at least one arm"),
        (flawed(available=[0.5, 1]), "true or false"),
        (flawed(taken=[0, 2]), "taken must hold arms"),
        (flawed(value=ivb.Margin(1)), "prices"),
        (flawed(means=[0, 0], rewards=np.ones((3, 2))), "ended after 103 rounds"),
    ],
)
def test_a_bad_block_is_named(world, words, policy):
    with pytest.raises(ValueError, match=words):
        played(world, policy)


def cheat(rounds, seed):
    rounds.rewards[0] = 1


@pytest.mark.parametrize(
    ("function", "error", "words"),
    [
        (lambda rounds, seed: None, TypeError, "returned None"),
        (lambda rounds, seed: [0], ValueError, rf"shape \({HORIZON},\)"),
        (lambda rounds, seed: ([0] * HORIZON, 1.5), ValueError, "one array"),
        (lambda rounds, seed: np.zeros(HORIZON), TypeError, "integers, got float64"),
        (lambda rounds, seed: [-1] * HORIZON, ValueError, "arm -1 in round 0"),
        (lambda rounds, seed: [2] * HORIZON, ValueError, "from 0 to 1"),
        (lambda rounds, seed: [1] * HORIZON, ValueError, "round 100, which is not one of those"),
        (cheat, ValueError, r"WholeRun\(cheat\) wrote into a read-only array"),
        (3, TypeError, "needs a function"),
    ],
)
def test_a_bad_function_is_named(function, error, words):
    with pytest.raises(error, match=words):
        played(flawed(available=[1, 0]), WholeRun(function))


def test_a_whole_run_refuses_what_it_cannot_honour():
    with pytest.raises(ValueError, match="delay must be 0"):
        played(flawed(), FIRST_ARM, delay=1)
    with pytest.raises(ValueError, match="number of arms changed in round 100"):
        played(flawed(actions=1, means=[0], rewards=np.ones((100, 1))), FIRST_ARM)
    named = envs.Round(context={"city": "Lund"}, actions=1, means=[0], rewards=[0])
    with pytest.raises(TypeError, match="fit in arrays, but context"):
        played(lambda rng: [named], FIRST_ARM)
