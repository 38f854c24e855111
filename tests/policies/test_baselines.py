"""The textbook policies, against their published rules in plain NumPy."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

import ivbandit as ivb

MEANS = np.array([0.2, 0.5, 0.45, 0.7])
COUNTING = [ivb.UCB1, ivb.BetaThompson, ivb.EpsilonGreedy]


def shared_by_highest(values):
    leads = np.isclose(values, values.max(), rtol=1e-13, atol=0)
    return leads / leads.sum()


def ucb1(sums, counts, scale):
    if not counts.all():
        return shared_by_highest(1.0 * (counts == 0))
    return shared_by_highest(sums / counts + scale * np.sqrt(2 * np.log(counts.sum()) / counts))


def epsilon_greedy(sums, counts, epsilon):
    return epsilon / len(sums) + (1 - epsilon) * ucb1(sums, counts, 0)


@pytest.mark.parametrize(
    ("policy", "rule", "setting"),
    [
        (ivb.UCB1(), ucb1, 1),
        (ivb.UCB1(scale=0.3), ucb1, 0.3),
        (ivb.EpsilonGreedy(), epsilon_greedy, 0.1),
        (ivb.EpsilonGreedy(0.5), epsilon_greedy, 0.5),
    ],
)
def test_the_probabilities_are_the_published_ones(policy, rule, setting):
    rng, (sums, counts) = np.random.default_rng(0), np.zeros((2, 4))
    for _ in range(500):
        decision = policy.choose(None, 4)
        assert_allclose(decision.probabilities, rule(sums, counts, setting), atol=1e-15)
        reward = rng.normal(MEANS[decision.arm] - 3)
        policy.observe(decision.id, reward)
        sums[decision.arm] += reward
        counts[decision.arm] += 1
    assert_allclose(policy.predict(None, 4), sums / counts)


@pytest.mark.parametrize(
    ("wins", "losses"), [([0, 0, 1], [0, 2, 1]), ([3, 40, 900], [4, 55, 1100])]
)
def test_beta_thompson_plays_each_arm_as_often_as_it_is_the_best(wins, losses):
    arms = np.repeat(np.tile(np.arange(3), 2), [*wins, *losses])
    rewards = np.repeat([1.0, 0.0], [sum(wins), sum(losses)])
    policy = ivb.BetaThompson().warm_start(None, np.eye(3)[arms], rewards)
    laws = [stats.beta(1 + won, 1 + lost) for won, lost in zip(wins, losses, strict=True)]
    x = np.linspace(0, 1, 20_001)
    best = [
        integrate.trapezoid(law.pdf(x) * np.prod([o.cdf(x) for o in laws if o is not law], 0), x)
        for law in laws
    ]
    made = policy.choose_batch(None, 3, size=20_000)
    assert_allclose(made.probabilities.mean(axis=0), best, atol=0.002)
    assert_allclose(np.bincount(made.arms) / 20_000, best, atol=0.012)


@pytest.mark.parametrize("make", [ivb.BetaThompson, ivb.KernelTS])
def test_thompson_logs_the_true_probability_of_its_arm(make):
    policy = make().warm_start(None, np.eye(3)[[0, 0, 1, 1, 2, 2]], [1, 0, 1, 1, 0, 0])
    made = policy.choose_batch(None, 3, size=20_000)
    own = made.probabilities[np.arange(20_000), made.arms]
    assert own.min() > 0
    weights = (made.arms[:, None] == np.arange(3)) / own[:, None]
    assert_allclose(weights.mean(axis=0), (made.probabilities > 0).mean(axis=0), atol=0.1)
    high = made.probabilities[:, 1] > np.median(made.probabilities[:, 1])
    assert np.mean(made.arms[high] == 1) == pytest.approx(
        made.probabilities[high, 1].mean(), abs=0.015
    )


def test_beta_thompson_takes_a_fraction_as_a_chance_of_success():
    policy = ivb.BetaThompson().warm_start(None, np.tile([1, 0], (10_000, 1)), np.full(10_000, 0.3))
    assert policy.predict(None, 2)[0] == pytest.approx(0.3, abs=0.015)
    decision = policy.choose(None, 2)
    with pytest.raises(ValueError, match="rewards from 0 to 1, got 2"):
        policy.observe(decision.id, 2)
    assert policy.pending == 1
    with pytest.raises(ValueError, match="rewards from 0 to 1"):
        ivb.simulate(ivb.envs.Arms([0, 1], "gaussian"), ivb.BetaThompson())


@pytest.mark.parametrize("instruments", ["by arm", "by round", "none"])
def test_oful_iv_plays_the_published_bound(instruments):
    rng, noise, ridge, delta = np.random.default_rng(1), 0.5, 0.3, 0.05
    policy, X, Z, y = ivb.OFULIV(noise=noise, ridge=ridge, delta=delta), [], [], []
    for _ in range(150):
        z, e = rng.normal(size=(5, 4)), rng.normal(size=5)
        context, actions = z[0, :1] + e[0], z[:, 1:3] + e[:, None]
        inputs = np.column_stack([np.tile(context, (5, 1)), actions])
        shown, own = {
            "by arm": (z, z),
            "by round": (z[0], np.column_stack([np.tile(z[0], (5, 1)), actions])),
            "none": (None, inputs),
        }[instruments]
        decision = policy.choose(context, actions, shown)
        if y:
            G = np.transpose(Z) @ Z + ridge * np.eye(own.shape[1])
            first_stage = np.linalg.solve(G, np.transpose(Z) @ X)
            H = first_stage.T @ G @ first_stage + ridge * np.eye(3)
            beta = np.linalg.solve(H, first_stage.T @ np.transpose(Z) @ y)
            radius = noise * np.sqrt(2 * np.log(np.sqrt(np.linalg.det(G / ridge)) / delta))
            errors = np.sqrt(np.sum(inputs @ np.linalg.inv(H) * inputs, axis=1))
            assert decision.arm == np.argmax(inputs @ beta + radius * errors)
            assert_allclose(policy.predict(context, actions), inputs @ beta, atol=1e-9)
        X.append(inputs[decision.arm])
        Z.append(own[decision.arm])
        y.append(X[-1] @ [1, -1, 0.5] + e[decision.arm])
        policy.observe(decision.id, y[-1])


def test_oful_iv_plays_named_arms_as_it_plays_numbered_ones():
    named, numbered, rng = ivb.OFULIV(), ivb.OFULIV(), np.random.default_rng(0)
    for noise in rng.normal(size=40):
        made = named.choose(None, list("abcd")), numbered.choose(None, 4)
        assert_allclose(made[0].probabilities, made[1].probabilities)
        for policy, decision in zip((named, numbered), made, strict=True):
            policy.observe(decision.id, MEANS[decision.arm] + noise)


def test_oful_iv_is_misled_less_than_linucb():
    world, linear = ivb.envs.ConfoundedArms(), ivb.KernelUCB(ivb.kernels.Linear(offset=0))
    ours, theirs = (ivb.simulate(world, policy, 4000, 8) for policy in (ivb.OFULIV(), linear))
    assert ours.final_error.mean() < theirs.final_error.mean() / 2
    assert ours.final_regret.mean() < theirs.final_regret.mean() / 2


@pytest.mark.parametrize("make", COUNTING)
def test_counting_policies_heed_names_values_and_availability(make):
    policy, rng, rates = make(), np.random.default_rng(2), {"a": 0.1, "b": 0.8, "c": 0.3}
    for _ in range(600):
        names = rng.permutation(list(rates)).tolist()
        decision = policy.choose(None, names)
        policy.observe(decision.id, rng.random() < rates[names[decision.arm]])
    offered = ["c", "b", "a"]
    assert policy.predict(None, offered).argmax() == 1
    assert policy.choose(None, offered, value=[50, 1, 1]).probabilities.argmax() == 0
    assert policy.choose(None, offered, available=[1, 0, 1]).probabilities[1] == 0
    with pytest.raises(ValueError, match="needs a list of arms"):
        make().choose(None, ivb.Interval(0, 1))


@pytest.mark.parametrize("make", [*COUNTING, ivb.OFULIV])
@pytest.mark.parametrize("before", [0, 1, 40])
def test_a_saved_baseline_goes_on_as_it_would_have(make, before):
    def play(policy, rounds):
        rng, arms = np.random.default_rng(rounds), []
        for _ in range(rounds):
            decision = policy.choose(rng.normal(size=2), 4, rng.normal(size=2))
            policy.observe(decision.id, rng.random() * MEANS[decision.arm])
            arms.append([*decision.probabilities, decision.arm])
        return arms

    policy = make(seed=3)
    play(policy, before)
    loaded = pickle.loads(pickle.dumps(policy))
    assert type(loaded) is make
    assert_array_equal(play(loaded, 50), play(policy, 50))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ivb.UCB1(scale=-1), "scale"),
        (lambda: ivb.EpsilonGreedy(1.5), "epsilon"),
        (lambda: ivb.OFULIV(ridge=0), "ridge"),
        (lambda: ivb.OFULIV(delta=1), "delta"),
        (lambda: ivb.OFULIV().warm_start(None, [1.0, 2.0], [0, 1]), "takes no log"),
        (lambda: ivb.OFULIV().choose(np.zeros(5000), 2), "at most 4096 columns"),
        (lambda: ivb.envs.Arms([]), "means"),
        (lambda: ivb.envs.Arms([0.5, 1.2]), "between 0 and 1, got 1.2"),
        (lambda: ivb.envs.Arms([1, -1], "poisson"), "got -1"),
        (lambda: ivb.envs.Arms([np.nan], "gaussian"), "means"),
    ],
)
def test_bad_settings_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("family", "variances"),
    [("bernoulli", MEANS * (1 - MEANS)), ("gaussian", 1), ("poisson", MEANS), ("gamma", MEANS**2)],
)
def test_the_world_of_arms_has_the_rewards_of_its_family(family, variances):
    rewards = ivb.envs.Arms(MEANS, family).sample(50_000).rewards
    assert_allclose(rewards.mean(axis=0), MEANS, atol=0.015)
    assert_allclose(rewards.var(axis=0), variances, rtol=0.05)


def test_thompson_draws_from_the_posterior_among_many_similar_arms():
    rng, grid, kernel = (
        np.random.default_rng(0),
        np.linspace(0, 1, 64)[:, None],
        ivb.kernels.RBF(0.1),
    )
    for _ in range(5):
        x, wide = rng.random((400, 1)), rng.uniform(-5, 6, (200, 1))  # More features than arms.
        x = np.vstack([x, wide])
        y = 2 * np.sin(3 * x[:, 0]) + rng.normal(size=len(x))
        policy = ivb.KernelTS(kernel).warm_start(None, x, y)
        gain = np.linalg.solve(kernel(x) + np.eye(len(x)), kernel(x, grid)).T
        draws = rng.multivariate_normal(
            gain @ y,
            kernel(grid) - gain @ kernel(x, grid),
            20_000,
            method="eigh",
            check_valid="ignore",
        )
        wins = np.bincount(draws.argmax(axis=1), minlength=64) / 20_000
        found = policy.choose_batch(None, grid, size=300).probabilities.mean(axis=0)
        assert np.abs(found - wins).sum() < 0.1
