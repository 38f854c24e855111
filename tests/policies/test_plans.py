"""What a policy learns follows from its data, and a change of plan loses none of them."""

import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import ivbandit as ivb
from ivbandit.kernels import Polynomial
from reference import file_format

pytestmark = pytest.mark.filterwarnings("ignore::ivbandit.AssumptionWarning")

ARMS = np.array([[-1.0], [0], [1]])
GRID = np.linspace(-1, 1, 5)[:, None]


def f(c, a):
    return 1 + c + a * c - a / 2


def randomised_log(policy, rng, n=1500):
    c, a = rng.uniform(-1.5, 1.5, n), rng.integers(-1, 2, n)
    policy.warm_start(c, 1.0 * a, f(c, a) + rng.normal(size=n) / 2)


def confounded_log(policy, rng, n=1500, levels=False):
    c, (z, hidden) = rng.uniform(-1.5, 1.5, n), rng.normal(size=(2, n)) / 2
    a = np.rint(z + hidden).clip(-1, 1) if levels else z + hidden
    policy.warm_start(c, a, f(c, a) + hidden + rng.normal(size=n) / 4, z)


def confounded_levels(policy, rng):
    confounded_log(policy, rng, levels=True)


def play(policy, rng, n=1000, declines=False, instrumented=False, batch=50):
    for _ in range(n // batch):
        z, hidden = rng.normal(size=(2, batch)) / 2
        c = z + hidden if instrumented else rng.uniform(-1.5, 1.5, batch)
        made = policy.choose_batch(c[:, None], ARMS, z[:, None] if instrumented else None)
        taken = np.where(declines & (hidden > 0.4), 1, made.arms)
        rewards = f(c, taken - 1) + hidden + rng.normal(size=batch) / 4
        policy.observe_batch(made.ids, rewards, taken=taken)


def declined(policy, rng):
    play(policy, rng, declines=True)


def instrumented(policy, rng):
    play(policy, rng, instrumented=True)


def plan_of(policy):
    """The facts, and for each learner its kind of evidence and of features."""
    file = file_format.read(policy._to_bytes())
    facts = {name: value for name, value in file["profile"][1].items() if name != "tested_at"}
    learners = {name: file[name][1] for name in ("effects", "earnings") if name in file}
    return facts, {
        name: ("logs" in learner["evidence"], "tensor" in learner["posterior"])
        for name, learner in learners.items()
    }


@pytest.mark.parametrize("kernel", [None, Polynomial(2)], ids=["default", "quadratic"])
@pytest.mark.parametrize(
    "steps",
    [
        (play, randomised_log, confounded_log),
        (play, randomised_log, confounded_levels),
        (play, declined, randomised_log),
        (declined, confounded_log, randomised_log),
        (declined, confounded_levels),
        (instrumented, randomised_log, confounded_log),
    ],
    ids=lambda steps: "-".join(step.__name__ for step in steps),
)
def test_the_order_of_calls_changes_neither_the_plan_nor_the_answer(kernel, steps):
    plans = []
    for order in itertools.permutations(range(len(steps))):
        policy = ivb.IVBandit(kernel)
        for step in order:
            steps[step](policy, np.random.default_rng(step))
        plans.append(plan_of(policy))
        found, errors = policy.predict_batch(GRID, ARMS, return_std=True)
        assert_allclose(found, f(GRID, ARMS.T), atol=0.2)
        assert errors.max() < 0.15
        assert_array_equal(pickle.loads(pickle.dumps(policy)).predict_batch(GRID, ARMS), found)
    assert all(plan == plans[0] for plan in plans)


def decline_once(policy, context, actions, reward):
    made = policy.choose(context, actions)
    policy.observe(made.id, reward((made.arm + 1) % 3), taken=(made.arm + 1) % 3)


@pytest.mark.parametrize(
    ("history", "rows"),
    [(play, 3000), (play, 60_000), (confounded_log, 40_000)],
    ids=["kept rows", "summed rows", "a summed log"],
)
def test_a_declined_offer_keeps_what_was_known_and_how_well(rng, history, rows):
    """Least squares on a quadratic has the error  noise sqrt(6 / rows),  on average."""
    policy = ivb.IVBandit(min_probability=0.2)
    history(policy, rng, rows)
    before, errors_before = policy.predict_batch(GRID, ARMS, return_std=True)
    decline_once(policy, [0.0], ARMS, lambda arm: f(0, arm - 1))
    after, errors_after = policy.predict_batch(GRID, ARMS, return_std=True)
    assert plan_of(policy)[1]["effects"] == (True, False)
    assert (np.abs(after - before) < 3 * errors_before).all()
    assert np.median(errors_after / errors_before) < 1.3
    assert np.median(errors_after) > 0.8 * np.hypot(1 / 2, 1 / 4) * np.sqrt(6 / rows)


def test_what_a_weak_instrument_left_open_stays_open(rng):
    c, z, hidden = rng.normal(size=(3, 20_000))
    a = (0.03 * z + hidden) / 2
    policy = ivb.IVBandit().warm_start(c, a, c - a + hidden + rng.normal(size=len(c)), z)
    before = policy.predict([0], ARMS, return_std=True)[1]
    decline_once(policy, [0.0], ARMS, lambda arm: 1.0 - arm)
    after = policy.predict([0], ARMS, return_std=True)[1]
    assert before[2] > 5 * before[1]
    assert after[2] > before[2] / 2


@pytest.mark.parametrize("source", ["rounds", "log"])
def test_summed_purchases_still_count_once_a_reward_rules_out_their_link(rng, source):
    def chance(c, a):
        return expit(c - a)

    policy, n = ivb.IVBandit(min_probability=0.2), 50_000
    c, z, hidden = rng.uniform(-1, 1, (3, n))
    if source == "log":
        a = z + hidden / 4
        policy.warm_start(c, a, 1.0 * (rng.random(n) < chance(c, a)), z)
    for part in np.split(c, 100) if source == "rounds" else []:
        made = policy.choose_batch(part[:, None], ARMS)
        policy.observe_batch(made.ids, rng.random(len(part)) < chance(part, made.arms - 1))
    for reward in (0.5, 1.0, 0.0):
        policy.observe(policy.choose([0.0], ARMS).id, reward)
    response = file_format.read(policy._to_bytes())["effects"][1]["posterior"]["response"]
    assert response["family"] != "bernoulli"
    found, errors = policy.predict_batch(GRID[1:-1], ARMS, return_std=True)
    assert_allclose(found, chance(GRID[1:-1], ARMS.T), atol=0.04)
    assert errors.max() < 0.025


@pytest.mark.parametrize("earlier", [400, 20_000], ids=["kept", "summed"])
@pytest.mark.parametrize("clicks", [False, True])
def test_an_item_that_comes_late_is_learnt_under_confounding(rng, earlier, clicks):
    policy, worth = ivb.IVBandit(min_probability=0.1), {"a": 0.0, "b": 0.5, "late": -1.0}

    def mean(c, name, hidden=0):
        return expit(c + name + hidden) if clicks else c + name + hidden

    def serve(names, n):
        for _ in range(n // 200):
            z, hidden = rng.normal(size=(2, 200)) / 2
            made = policy.choose_batch((z + hidden)[:, None], names, z[:, None])
            means = mean(z + hidden, np.array([worth[name] for name in made.labels]), hidden)
            rewards = rng.random(200) < means if clicks else rng.normal(means, 0.3)
            policy.observe_batch(made.ids, 1.0 * rewards)

    serve(["a", "b"], earlier)
    serve(list(worth), 8000)
    found = policy.predict_batch(GRID[1:-1], list(worth))
    assert_allclose(found, mean(GRID[1:-1], np.array(list(worth.values()))), atol=0.08)


def test_a_name_that_only_the_end_of_a_long_log_has_is_learnt(rng):
    policy, worth = ivb.IVBandit(), {"a": 0.0, "b": 0.5, "late": -1.0}
    policy.observe(policy.choose([0.0], ["a", "b"], [0.0]).id, 0.0)
    for names, n in ((["a", "b"], 20_000), (list(worth), 3000)):
        c, taken = rng.normal(size=n), rng.choice(names, n).tolist()
        policy.warm_start(c, taken, rng.normal(c + [worth[name] for name in taken], 0.3))
    assert_allclose(policy.predict([0.0], list(worth)), list(worth.values()), atol=0.05)


def test_named_arms_are_told_apart_in_a_log_with_many_categories(rng):
    shop, (nudge, hidden) = rng.integers(200, size=8000), rng.normal(size=(2, 8000))
    mailed = nudge + hidden / 2 > 0
    taken, rewards = np.where(mailed, "mail", "none").tolist(), shop % 2 + mailed + hidden
    policy = ivb.IVBandit().warm_start(np.eye(200)[shop], taken, rewards, nudge)
    assert plan_of(policy)[1] == {"effects": (False, True)}
    assert np.diff(policy.predict(np.eye(200)[0], ["none", "mail"])) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("level", [0, 3, 20])
def test_a_log_of_prices_survives_the_first_instrument(level):
    prices = 3 + ARMS
    for seed in range(8):
        rng = np.random.default_rng(seed)
        c, price = rng.uniform(-1, 1, 1500), rng.uniform(2, 4, 1500)
        policy = ivb.IVBandit().warm_start(c, price, level + rng.normal(f(c, price - 3), 0.4))
        policy.choose([0.0], prices, [0.0])
        predicted = policy.predict_batch(0.6 * GRID, prices)
        assert_allclose(predicted, level + f(0.6 * GRID, ARMS.T), atol=0.5)


@pytest.mark.parametrize("unit", [0.001, 1000])
def test_the_weight_of_a_log_does_not_depend_on_the_unit_of_its_rewards(unit):
    rng = np.random.default_rng(0)
    c, z, hidden = rng.uniform(-1, 1, (3, 400))
    a = np.rint(z + hidden / 2).clip(-1, 1)
    y = f(c, a) - 1 + hidden / 2 + rng.normal(size=400) / 3
    usual, scaled = (
        np.divide(ivb.IVBandit().warm_start(c, a, u * y, z).predict([0], ARMS, return_std=True), u)
        for u in (1, unit)
    )
    assert_allclose(scaled, usual, atol=1e-4)


def test_a_name_is_learnt_from_a_log_that_is_shorter_than_the_live_rounds():
    def mean(c, arm):
        return np.where(arm == 2, 2 * np.cos(3 * c), c + arm / 2)

    rng, policy, names = np.random.default_rng(0), ivb.IVBandit(), ["a", "b", "new"]
    for c in rng.uniform(-1.2, 1.2, (10, 100)):
        made = policy.choose_batch(c[:, None], names[:2])
        taken = np.where(rng.random(100) < 0.1, 0, made.arms)
        policy.observe_batch(made.ids, rng.normal(mean(c, taken), 0.3), taken=taken)
    c, arms = rng.uniform(-1.2, 1.2, 900), rng.integers(3, size=900)
    policy.warm_start(c, np.take(names, arms).tolist(), rng.normal(mean(c, arms), 0.3))
    assert_allclose(policy.predict_batch(GRID, names), mean(GRID, np.arange(3)), atol=0.25)


def test_the_last_small_piece_of_a_log_survives_a_change_of_plan():
    def error_after(pieces):
        rng, policy = np.random.default_rng(0), ivb.IVBandit()
        for n in pieces:
            confounded_log(policy, rng, n)
        policy.choose([0.0], ARMS, [0.0])
        return policy.predict([0.0], ARMS, return_std=True)[1].mean()

    assert error_after([12, 63]) < 0.6 * error_after([12])


def test_a_wild_reward_in_a_log_of_one_row_does_no_harm():
    policy = ivb.IVBandit()
    randomised_log(policy, np.random.default_rng(0))
    policy.warm_start([0.3], [1.0], [1e7])
    assert_allclose(policy.predict_batch(GRID, ARMS), f(GRID, ARMS.T), atol=0.3)
