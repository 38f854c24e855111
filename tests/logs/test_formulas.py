"""The core's formulas for logs, each against plain NumPy."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import ivbandit as ivb
from ivbandit import _core
from ivbandit.logs._batch import Batch, Population
from ivbandit.logs._models import mean_of
from ivbandit.logs._weighting import Rows

ALIKE = Population(None, [])


def batch_of(categories=None, **columns):
    return Batch(columns, np.arange(len(next(iter(columns.values())))), categories or {})


@pytest.mark.parametrize("drop_first", [False, True])
@pytest.mark.parametrize("categories", [1, 3, 3000])
def test_one_hot_coding(rng, categories, drop_first):
    x, code, y = rng.normal(size=1500), rng.integers(categories, size=1500), rng.normal(size=1500)
    batch = batch_of({"kind": list(map(str, range(categories)))}, x=x, kind=1.0 * code, y=y)
    expected = np.column_stack([x, code[:, None] == np.arange(drop_first, categories), y])
    for picks in (slice(None), slice(None, None, 7), slice(0)):
        found = batch.take(picks).matrix(["x", "kind", "y"], drop_first=drop_first)
        assert_array_equal(found, expected[picks], strict=True)
    assert batch.matrix([]).shape == (1500, 0)


@pytest.mark.parametrize("code", [-1, 2, 0.5, np.nan, np.inf])
def test_one_hot_coding_refuses_what_is_no_category(code):
    with pytest.raises(ValueError, match="is not the number of one of 2 categories"):
        batch_of({"kind": ["a", "b"]}, kind=np.array([0.0, code])).matrix(["kind"])


def test_one_hot_coding_refuses_a_short_column():
    with pytest.raises(ValueError, match="expected a column of 3 rows, got 2"):
        batch_of(x=np.zeros(3), y=np.zeros(2)).matrix(["x", "y"])


def test_levels_are_round_numbers_between_quantiles(rng):
    """Prices in cents often put a level on a tie, where the last bit decides."""
    for _ in range(500):
        cents = rng.uniform(1, rng.uniform(3, 20), rng.choice([101, 300])).round(2)
        values = cents * rng.choice([1, 1, -1, 1e-4, 1e5])
        low, high = np.quantile(values, [0.01, 0.99])
        expected = np.linspace(low, high, 21).round(2 - math.floor(math.log10(high - low)))
        assert_array_equal(batch_of(x=values).levels("x", 21), np.unique(expected))


def test_levels_of_few_values_and_of_nearly_constant_ones():
    assert batch_of(x=np.array([3.0, 1.2345, 3.0])).levels("x", 2).tolist() == [1.2345, 3]
    assert batch_of(x=np.r_[np.full(5000, 1.234), 2:30]).levels("x", 15).tolist() == [1.23]


def fold_of(rows):
    """The last bit of SplitMix64."""
    x = rows.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        x = (x ^ x >> np.uint64(shift)) * np.uint64(factor)
    return (x ^ x >> np.uint64(31)) % 2


def ridge_by_arm(contexts, arms, rewards, rows, n_arms, strength):
    """The normal equations around the mean reward, with shared slopes and slopes for each arm."""
    centred = contexts - np.sort(contexts, axis=0)[len(contexts) // 2]
    shared = np.column_stack([centred / np.sqrt((centred**2).mean(axis=0)), np.ones(len(rows))])

    def features(A):
        return np.column_stack([shared, *(shared * (arm == A)[:, None] for arm in range(n_arms))])

    result = np.zeros((len(rows), n_arms))
    for fold in (0, 1):
        train = fold_of(rows) != fold
        F, mean = features(arms)[train], rewards[train].mean()
        penalty = strength * shared.shape[1] * np.eye(F.shape[1])
        theta = np.linalg.solve(F.T @ F + penalty, F.T @ (rewards[train] - mean))
        for arm in range(n_arms):
            result[~train, arm] = mean + features(np.full(len(rows), arm))[~train] @ theta
    return result


@pytest.mark.parametrize("width", [0, 1, 4])
def test_the_cross_fitted_reward_model(rng, width):
    contexts = 50 + 10 * rng.normal(size=(200, width))
    arms, rows = rng.integers(3, size=200), rng.permutation(1000)[:200]
    rewards = arms * (1 + contexts.sum(axis=1) / 10) + rng.normal(size=200)
    model = _core.CrossFittedRewards(contexts, arms, rewards, rows)
    # The fourth arm was never logged, so it has the shared fit.
    fits = [ridge_by_arm(contexts, arms, rewards, rows, 4, each) for each in (5, 0.5, 0.05)]
    best = min(fits, key=lambda fit: ((fit[np.arange(200), arms] - rewards) ** 2).sum())
    assert_allclose(model.predict(contexts, rows, np.arange(4), 4), best, rtol=5e-3, atol=1e-3)


def test_no_prediction_sees_its_own_reward(rng):
    contexts = np.column_stack([rng.normal(size=50), np.full(50, 0.1)])
    arms, rewards, rows = rng.integers(2, size=50), rng.normal(size=50), np.arange(50)

    def predicted(rewards, rows):
        model = _core.CrossFittedRewards(contexts, arms, rewards, rows)
        return model.predict(contexts, rows, np.arange(2), 2)

    before, after = predicted(rewards, rows), predicted(rewards + 100 * (rows == 6), rows)
    own_fold = fold_of(rows) == fold_of(rows)[6]
    assert_array_equal(before[own_fold], after[own_fold])
    assert (before[~own_fold] != after[~own_fold]).all()
    assert not predicted(rewards, np.full(50, 6)).any()  # The other fold is empty.


def overlap(weights):
    """With a target that takes its one arm half of the time, the propensity sets the weight."""
    n, sums = len(weights), _core.OffPolicy(1, 1, False)
    target = np.minimum(weights, 0.5)
    rows = Rows(
        None, None, None, np.zeros(n, np.int64), np.ones(n), target / weights, target[:, None]
    )
    sums.add(rows, np.zeros((n, 1)))
    return sums.value(False)


def test_the_checks_of_overlap(rng):
    seen = set()
    for _ in range(600):
        n, spread = rng.choice([20, 100, 150, 600, 3000]), rng.uniform(0, 2.5)
        w = rng.lognormal(-(spread**2) / 2 + rng.choice([0, 0.2]), spread, n)
        effective = w.sum() ** 2 / (w**2).sum()
        concentrated = effective < max(n / 10, min(n / 2, 100)) or w.max() > n / 10 > 10
        off = abs(w.mean() - 1) > max(2 * stats.t.ppf(0.975, n - 1) * stats.sem(w), 1e-3)
        found = overlap(w)
        assert found.rows == n
        assert (found.weights_are_concentrated, found.mean_weight_is_off) == (concentrated, off)
        seen.add((concentrated, off))
    assert len(seen) == 4
    assert not overlap(np.full(50, 1.0005)).mean_weight_is_off
    assert overlap(np.full(50, 1.002)).mean_weight_is_off


def test_the_mean_response_and_its_sampling_variance(rng):
    train = rng.normal(size=(300, 2))
    linear = ivb.kernels.Linear()
    model = ivb.DualIV(linear, linear, 0, 0).fit(train, train @ [1, -2] + rng.normal(size=300))
    X, weights = rng.normal(size=(40, 3, 2)), rng.dirichlet([1, 1], 40) @ [[1, 0, 0], [0, 0, 1]]
    terms = (model.predict(X.reshape(-1, 2)).reshape(40, 3) * weights).sum(axis=1)
    # As f is linear and the weights sum to 1, the mean is f at the weighted mean of the points.
    _, (fit_error,) = model.predict(np.einsum("ik,ikd->d", weights, X)[None] / 40, return_std=True)
    for sampled, error in ((False, fit_error), (True, np.hypot(fit_error, stats.sem(terms)))):
        found = mean_of(model, X, weights, ALIKE, sampled=sampled)
        assert found.estimate == pytest.approx(terms.mean())
        assert (found.low, found.high) == pytest.approx(
            stats.norm.interval(0.95, terms.mean(), error)
        )
    assert np.isfinite(mean_of(model, X[:1], weights[:1], ALIKE, sampled=True).high)
    assert mean_of(model, X, 0 * weights, ALIKE, sampled=True).high == 0


def test_the_design_effect_is_the_ratio_of_two_variances(rng):
    clusters, weights = rng.integers(30, size=600), rng.uniform(1, 3, 600)
    scores = rng.normal(size=30)[clusters] + rng.normal(size=600)
    centred = scores - np.average(scores, weights=weights)
    clustered = (np.bincount(clusters, weights * centred) ** 2).sum() / weights.sum() ** 2
    independent = np.average(centred**2, weights=weights) / 600
    found = _core.design_effect(scores, Population(weights, [clusters]), 1)
    assert found == pytest.approx(clustered / independent)
