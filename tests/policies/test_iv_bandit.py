import numpy as np
import pytest
from numpy.testing import assert_allclose

from ivbandit import AssumptionWarning, IVBandit, KernelIGW, KernelUCB, Uniform, envs, simulate
from ivbandit.kernels import Delta, Linear, Polynomial
from policies.catalogue import play_sample

CUBIC = Polynomial(3)


def regret(sample, arms):
    return (sample.means.max(axis=1) - sample.means[np.arange(len(arms)), arms]).sum()


@pytest.mark.parametrize(("world", "share"), [(envs.Cubic(), 1.6), (envs.Crossing(), 0.5)])
def test_it_keeps_up_with_linucb_and_estimates_f_better(world, share):
    ours, linucb = (
        simulate(world, kind(CUBIC), 2048, 60, seed=5) for kind in (IVBandit, KernelUCB)
    )
    assert ours.final_regret.mean() < share * linucb.final_regret.mean()
    assert ours.final_error.mean() < linucb.final_error.mean() / 3


@pytest.mark.parametrize(("scale", "shift"), [(1e9, 0), (1e-9, 0), (1, 1e6)])
def test_the_units_of_rewards_do_not_matter(scale, shift):
    for seed in range(5):
        sample = envs.Crossing(noise=0.3).sample(500, seed=seed)
        expected = regret(sample, play_sample(IVBandit(CUBIC), sample))
        arms = play_sample(IVBandit(CUBIC), sample, sample.rewards * scale + shift)
        assert regret(sample, arms) == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("bend", [lambda e: e, lambda e: np.tanh(3 * e) + np.abs(e) - 0.7979])
def test_slopes_are_right_though_the_policy_looks_at_the_context(rng, bend):
    z, e = rng.normal(size=(2, 60_000, 1))
    means = (z + e) * [1, 2]
    sample = envs.Scenes(z + e, np.eye(2), z, None, means, means + 2 * bend(e), None)
    policy = IVBandit(Linear().on([0]) * Delta().on([1, 2]))
    arms = play_sample(policy, sample)
    assert_allclose(policy.predict([1], 2) - policy.predict([0], 2), [1, 2], atol=0.08)
    assert regret(sample, arms) < 600


def test_exogenous_columns_join_the_instruments(rng):
    z, season, e = rng.normal(size=(3, 5000))
    contexts = np.column_stack([z + e, season])
    means = (contexts @ [1, 3])[:, None] + [0, 1]
    policy = IVBandit(Linear(), exogenous=[1])
    play_sample(policy, envs.Scenes(contexts, np.eye(2), z, None, means, means + e[:, None], None))
    assert_allclose(
        np.diff(policy.predict_batch([[0, 0], [1, 0], [1, 1]], 2)[:, 1]), [1, 3], atol=0.07
    )


@pytest.mark.parametrize("noise", [0, 2])
def test_confounded_arms(noise):
    world = envs.ConfoundedArms(noise=noise)
    ours = simulate(world, IVBandit(Linear(), confounding="arm"), 32_768, 4)
    naive = simulate(world, KernelIGW(Linear()), 32_768, 4)
    assert ours.final_regret.mean() < naive.final_regret.mean() / (2 if noise else 5)
    assert ours.final_error.mean() < 0.15 < 1 < naive.final_error.mean()


@pytest.mark.parametrize("kernel", [Linear(), None])
def test_non_compliance_gives_the_right_ranking(kernel):
    sample = envs.NonCompliance().sample(20_000)
    ours, naive = IVBandit(kernel), KernelIGW(kernel)
    assert (play_sample(ours, sample)[10_000:] == 1).mean() > 0.98
    assert list(np.argsort(ours.predict([0], 3))) == [0, 2, 1]
    play_sample(naive, sample)
    assert naive.predict([0], 3).argmax() == 2


def test_confounded_arms_may_start_with_a_single_arm(rng):
    policy = IVBandit(confounding="arm")
    for arms in (1, 3, 1, 2):
        policy.observe(policy.choose(None, *rng.normal(size=(2, arms, 2))).id, rng.normal())
    assert policy.observed == 4


def test_noise_that_differs_by_arm_draws_a_warning():
    with pytest.warns(AssumptionWarning, match="over-identification"):
        play_sample(IVBandit(Polynomial(2)), envs.UnequalNoise().sample(20_000))


def test_the_over_identification_test_rarely_rejects_a_sound_world():
    p_values = []
    for seed in range(30):
        policy = IVBandit(CUBIC)
        play_sample(policy, envs.Crossing(noise=0.5).sample(1000, seed=seed))
        p_values.append(policy.overidentification_p_value())
    assert 0.001 < min(p_values) < 0.5


def test_with_values_the_confounders_share_decides(rng):
    """f is 1 and 0.6, the values 1 and 2: the first arm earns more just when e < -0.2."""
    z, e = rng.normal(size=(2, 4000))
    means = np.tile([1, 0.6], (4000, 1))
    policy = IVBandit(Linear())
    arms = play_sample(
        policy, envs.Scenes(z + e, np.eye(2), z, np.array([1, 2]), means, means + e[:, None], None)
    )
    assert (arms == (e > -0.2))[1000:].mean() > 0.98
    assert_allclose(policy.predict([0], 2), [1, 0.6], atol=0.06)


def test_forgetting_follows_a_change(rng):
    means = np.repeat([[1.0, 0.0], [0.0, 1.0]], [6000, 1000], axis=0)

    def late_share(**options):
        policy, arms = IVBandit(Linear(), **options), []
        for row in means + 0.3 * rng.normal(size=(7000, 1)):
            decision = policy.choose(None, 2)
            policy.observe(decision.id, row[decision.arm])
            arms.append(decision.arm)
        return np.mean(arms[-500:])

    assert late_share(half_life=100) > 0.9 > 0.1 > late_share(half_life=np.inf)
    assert late_share() > 0.9


@pytest.mark.parametrize("kernel", [None, Delta()])
def test_an_arm_that_appears_late_is_learnt_in_bounded_memory(rng, kernel):
    policy, sizes = IVBandit(kernel), []
    for step in range(100):
        actions = np.array([0.0, 1.0, 9.0][: 2 + (step >= 60)])
        chosen = policy.choose_batch(None, actions, size=1024)
        policy.observe_batch(
            chosen.ids, np.minimum(actions, 2)[chosen.arms] + rng.normal(size=1024)
        )
        sizes.append(len(policy._to_bytes()))
    assert (chosen.arms == 2).mean() > 0.95
    assert max(sizes[70:]) < 1.2 * max(sizes[:30])


def test_one_batch_larger_than_the_history_counts_in_full(rng):
    policy = IVBandit(Linear(), half_life=np.inf)
    chosen = policy.choose_batch(None, 2, size=60_000)
    rewards = np.repeat([3.0, 0.0], [20_000, 40_000]) + chosen.arms
    policy.observe_batch(chosen.ids, rewards)
    assert_allclose(policy.predict(None, 2), [1, 2], atol=0.03)


def test_equal_rewards_and_unplayed_arms_give_no_lean():
    policy = IVBandit()
    for t in range(50):
        decision = policy.choose([t, 1], 4, [t % 3])
        assert_allclose(decision.probabilities, 0.25)
        policy.observe(decision.id, 7.0)
    assert_allclose(policy.predict([0, 1], 4), 7)


@pytest.mark.parametrize("kernel", [None, Polynomial(2)])
def test_a_confounded_log_gives_the_right_price(kernel):
    world = envs.Pricing(log_rows=5000)
    sample = world.sample(500)
    revenue = sample.means * sample.value

    def lost(policy):
        policy.warm_start(*world.log())
        arms = (policy.predict_batch(sample.contexts, sample.actions) * sample.value).argmax(axis=1)
        return 1 - revenue[np.arange(500), arms].sum() / revenue.max(axis=1).sum()

    assert lost(IVBandit(kernel)) < 0.01
    assert lost(KernelIGW(kernel)) > 0.2


def test_a_log_and_live_rounds_combine():
    warm, cold = envs.Pricing(log_rows=5000), envs.Pricing()
    ours, naive, unaided = (
        simulate(world, policy, 1000, 8).final_regret.mean()
        for world, policy in [(warm, IVBandit()), (warm, KernelIGW()), (cold, IVBandit())]
    )
    assert ours < min(naive, unaided) / 3


def test_a_labelled_table_is_learnt(rng):
    X = rng.normal(size=(600, 2))
    world = envs.Labelled(X, np.where(X[:, 0] * X[:, 1] > 0, "same", "other"))
    ours, uniform = (
        simulate(world, policy, 600, 3).final_regret for policy in (IVBandit(), Uniform())
    )
    assert ours.max() < 90 < 250 < uniform.min()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: IVBandit(confounding="arms"), "did you mean 'arm'"),
        (lambda: IVBandit(half_life=0), "half_life"),
        (lambda: IVBandit(exogenous=[2]).choose([1, 2], 2, [1]), "exogenous names column 2"),
        (lambda: IVBandit().choose([1], 2, np.ones((2, 3))), "needs confounding set to arm"),
        (lambda: IVBandit(confounding="arm").choose([1], 2, [1]), "its own row"),
        (lambda: IVBandit().warm_start([1, 2], [1, 2, 3], [1, 2, 3]), "3 rewards but 2 rows"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(ValueError, match=words):
        call()
