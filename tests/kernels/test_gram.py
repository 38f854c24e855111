import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.gaussian_process import kernels as sk
from sklearn.metrics.pairwise import polynomial_kernel

from ivbandit.kernels import RBF, Delta, Linear, Matern, Polynomial


@pytest.mark.parametrize("columns", [1, 4, 5, 30])
@pytest.mark.parametrize("nu", [0.5, 1.5, 2.5, np.inf])
def test_stationary_kernels_match_scikit_learn(rng, columns, nu):
    X = rng.normal(size=(300, columns))
    Y = np.vstack([rng.normal(size=(400, columns)), X[:5], X[:5] + 1e-7])
    scales = rng.uniform(1, 3, columns)
    ours = RBF(scales) if np.isinf(nu) else Matern(nu, scales)
    assert_allclose(ours(X, Y), sk.Matern(scales, nu=nu)(X, Y), rtol=1e-10)


@pytest.mark.parametrize(("degree", "offset"), [(1, 0), (1, 2.5), (2, 0), (3, 1), (5, 0.3)])
def test_polynomials_match_scikit_learn(rng, degree, offset):
    X, Y = rng.normal(size=(300, 3)), rng.normal(size=(280, 3))
    expected = polynomial_kernel(X, Y, degree=degree, gamma=1, coef0=offset)
    assert_allclose(Polynomial(degree, offset)(X, Y), expected, rtol=1e-11, atol=1e-12)


def test_composites_follow_the_algebra(rng):
    X = np.column_stack([rng.normal(size=(50, 2)), rng.integers(3, size=50)])
    kernel = (2.0 * RBF([1, 2]) + Linear().on([1])).on([1, 0]) * Delta().on(2) + Matern() * 0.5
    same = X[:, 2:] == X[:, 2]
    expected = (2 * sk.RBF([2, 1])(X[:, :2]) + np.outer(X[:, 0], X[:, 0]) + 1) * same
    assert_allclose(kernel(X), expected + 0.5 * sk.Matern(nu=2.5)(X), atol=1e-12)
    assert_array_equal(pickle.loads(pickle.dumps(kernel))(X), kernel(X))
    assert eval(repr(kernel)) == kernel


@pytest.mark.parametrize("columns", [2, 30])
def test_a_large_offset_costs_no_accuracy(rng, columns):
    X = rng.integers(-8, 8, size=(40, columns)) / 8
    assert_allclose(Matern(0.5, 0.7)(X + 2.0**30), Matern(0.5, 0.7)(X), rtol=1e-11)


def test_distant_points_give_exactly_zero():
    for kernel in (RBF(), Matern(0.5), Matern(2.5), RBF(1e-50)):
        assert_array_equal(kernel([[0.0], [1e90]]), np.eye(2))


def test_threads_change_nothing(rng):
    X = rng.normal(size=(900, 3))
    assert_array_equal(RBF()(X, threads=1), RBF()(X, threads=3))


leaves = st.sampled_from(
    [Linear(), Polynomial(2, 0), RBF(0.5), Matern(0.5), Matern(1.5, 2), Delta(), Linear(0).on([1])]
)
composites = st.recursive(
    leaves,
    lambda parts: st.one_of(
        st.builds(lambda a, b: a + b, parts, parts),
        st.builds(lambda a, b: a * b, parts, parts),
        st.builds(lambda a: 0.3 * a.on([2, 0, 0]), parts),
    ),
    max_leaves=4,
)


@given(composites, st.integers(0, 2**32))
def test_any_composite_is_positive_semi_definite_and_matches_its_features(kernel, seed):
    X = np.random.default_rng(seed).integers(-2, 3, size=(30, 3)) / 2
    K = kernel(X)
    assert_allclose(K, K.T, rtol=1e-12, atol=1e-14)
    assert np.linalg.eigvalsh(K).min() >= -1e-12 * max(np.trace(K), 1)
    F = kernel.features(X, rank=None if np.isfinite(kernel.dimension(X)) else 30)
    assert_allclose(F @ F.T, K, atol=1e-9 * max(K.max(), 1))


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: RBF(0), ValueError, "lengthscale"),
        (lambda: RBF([1, np.nan]), ValueError, "lengthscale"),
        (lambda: RBF("1"), TypeError, "lengthscale"),
        (lambda: RBF(length_scale=1), TypeError, "did you mean 'lengthscale'"),
        (lambda: Matern(2), ValueError, "nu"),
        (lambda: Polynomial(0), ValueError, "degree"),
        (lambda: Polynomial(2.5), TypeError, "degree"),
        (lambda: Linear(-1), ValueError, "offset"),
        (lambda: -1 * Linear(), ValueError, "scale"),
        (lambda: Linear().on([]), ValueError, "at least one column"),
        (lambda: Linear().on([-1]), ValueError, "numbered from 0"),
        (lambda: RBF([1, 2]).on([0, 1, 2]), ValueError, "2 length scales"),
        (lambda: RBF([1, 2])(np.ones((2, 3))), ValueError, "2 length scales"),
        (lambda: Linear().on([3])(np.ones((2, 3))), ValueError, "column 3"),
        (lambda: Linear()(np.ones((2, 3)), np.ones((2, 2))), ValueError, "columns"),
        (lambda: Linear()([[1, 2], [3, np.nan]]), ValueError, "NaN at row 1, column 1"),
        (lambda: Polynomial(4)([[1e40]]), ValueError, "overflow"),
    ],
)
def test_bad_input_is_named(make, error, words):
    with pytest.raises(error, match=words):
        make()


def test_the_exponential_is_accurate_over_its_whole_range():
    distances = np.arange(345 * 512) / 512
    assert_allclose(Matern(0.5)(distances, [0.0])[:, 0], np.exp(-distances), rtol=6e-16)
