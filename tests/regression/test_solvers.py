"""DualIV with every setting given."""

import operator

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from ivbandit import DualIV
from ivbandit.kernels import RBF, Delta, Linear, Matern, Polynomial
from reference.dual_iv import dense_coefficients, feature_coefficients, polynomial_features

EXACT = ["features", "dense"]


def confounded(rng, n):
    Z, e = rng.normal(size=(n, 3)), rng.normal(size=n)
    X = Z[:, :2] + 0.5 * (e + Z[:, 2])[:, None]
    return X, np.sin(X[:, 0]) + X[:, 1] + e, Z


def assert_close(ours, expected, relative=1e-8):
    assert_allclose(ours, expected, rtol=0, atol=relative * np.abs(expected).max())


@pytest.mark.parametrize("dual", ["instrument", "outcome_and_instrument"])
@pytest.mark.parametrize(
    ("solver", "kernel", "dual_kernel"),
    [
        ("features", Polynomial(3), Polynomial(3)),
        ("features", Polynomial(2, 0), Linear(0) + Polynomial(2, 0)),
        ("dense", Polynomial(3), Polynomial(3)),
        ("dense", RBF(), RBF(2)),
        ("dense", Matern(0.5) + Linear(), Matern(1.5)),
        ("auto", RBF([1, 2]), Polynomial(2)),
    ],
)
def test_exact_solvers_match_the_gram_equations(rng, dual, solver, kernel, dual_kernel):
    X, y, Z = confounded(rng, 400)
    new = 1.5 * rng.normal(size=(50, 2))
    W = Z if dual == "instrument" else np.column_stack([y, Z])
    theta = dense_coefficients(kernel(X), dual_kernel(W), y, 0.02, 0.003)
    model = DualIV(kernel, dual_kernel, 0.02, 0.003, dual, solver).fit(X, y, Z=Z)
    assert_close(model.predict(new), kernel(new, X) @ theta)


def test_streamed_sums_match_the_feature_equations_with_any_threads(rng):
    X, y, Z = confounded(rng, 150_000)
    beta = feature_coefficients(polynomial_features(X), polynomial_features(Z), y, 1e-3, 1e-4)
    one, three = (
        DualIV(Polynomial(), Polynomial(), 1e-3, 1e-4, threads=threads)
        .fit(X, y, Z=Z)
        .predict(X[:99])
        for threads in (1, 3)
    )
    assert_close(one, polynomial_features(X[:99]) @ beta)
    assert_array_equal(one, three)


@pytest.mark.parametrize("penalty", [1, 1e-3, 1e-5, 1e-7])
def test_a_dense_solve_of_full_rank_is_accurate_at_any_penalty(rng, penalty):
    X, y, Z = confounded(rng, 700)
    theta = dense_coefficients(Matern()(X), Matern(1.5)(Z), y, penalty, penalty)
    one, two = (
        DualIV(Matern(), Matern(1.5), penalty, penalty, solver="dense", threads=threads)
        .fit(X, y, Z=Z)
        .predict(X)
        for threads in (1, 2)
    )
    assert_close(one, Matern()(X) @ theta)
    assert_array_equal(one, two)


@pytest.mark.parametrize("spread", [0, 6])
@pytest.mark.parametrize(("penalty", "error"), [(1e-4, 1e-10), (1e-8, 1e-7), (1e-12, 1e-3)])
def test_a_dense_solve_survives_smooth_kernels_twin_rows_and_wild_weights(
    rng, penalty, error, spread
):
    X, y, Z = (np.concatenate([part, part[:50]]) for part in confounded(rng, 450))
    weights = rng.lognormal(0, spread, len(y))
    roots = np.sqrt(weights / weights.sum())
    values, axes = np.linalg.eigh(RBF()(Z) * np.outer(roots, roots))
    Q = roots[:, None] * axes * np.sqrt(values.clip(0) / (values.clip(0) + penalty))
    K = RBF()(X)
    fitted = K @ Q @ np.linalg.solve(Q.T @ K @ Q + penalty * np.eye(len(y)), Q.T @ y)
    model = DualIV(RBF(), RBF(), penalty, penalty, solver="dense")
    model.fit(X, y, Z=Z, sample_weight=weights)
    assert_close(roots * model.predict(X), roots * fitted, error)


@pytest.mark.parametrize("lengthscale", [0.5, 30])
def test_many_rows_of_landmark_features_match_the_feature_equations(rng, lengthscale):
    X, y, Z = confounded(rng, 5000)
    Phi, Psi = (RBF(lengthscale).features(points, rank=25) for points in (X, Z))
    model = DualIV(RBF(lengthscale), RBF(lengthscale), 1e-6, 1e-6, solver="low_rank", rank=25)
    assert_close(
        model.fit(X, y, Z=Z).predict(X), Phi @ feature_coefficients(Phi, Psi, y, 1e-6, 1e-6)
    )


finite_kernels = st.recursive(
    st.builds(Polynomial, st.integers(1, 2), st.sampled_from([0, 0.5, 2])),
    lambda inner: (
        st.builds(operator.add, inner, inner)
        | st.builds(operator.mul, inner, st.floats(0.1, 10) | st.just(Linear().on([1])))
    ),
    max_leaves=3,
)
penalties = st.floats(1e-3, 10)


@pytest.mark.filterwarnings("ignore:f is not identified")
@given(finite_kernels, finite_kernels, penalties, penalties, st.integers(1, 80), st.integers(0, 99))
def test_the_three_solvers_agree(kernel, dual_kernel, lambda_dual, lambda_primal, n, seed):
    rng = np.random.default_rng(seed)
    (X, y, Z), weights = confounded(rng, n), rng.uniform(0.1, 3, n)
    features, *others = (
        DualIV(kernel, dual_kernel, lambda_dual, lambda_primal, solver=solver)
        .fit(X, y, Z=Z, sample_weight=weights)
        .predict(X)
        for solver in (*EXACT, "low_rank")
    )
    for other in others:
        assert_close(other, features, 1e-6)


def test_low_rank_converges_to_dense(rng):
    X, y, Z = confounded(rng, 500)
    settings = (Matern(), Matern(), 1e-3, 1e-3)
    dense = DualIV(*settings, solver="dense").fit(X, y, Z=Z).predict(X)
    errors = [
        np.abs(DualIV(*settings, solver="low_rank", rank=r).fit(X, y, Z=Z).predict(X) - dense).max()
        for r in (10, 60, 250, 500)
    ]
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < 1e-8


@pytest.mark.parametrize(
    ("solver", "kernel"), [("features", Polynomial(2)), ("dense", RBF()), ("low_rank", RBF())]
)
def test_a_weight_of_two_is_the_row_twice(rng, solver, kernel):
    X, y, Z = confounded(rng, 150)
    weights = rng.integers(4, size=150)
    rows = np.repeat(np.arange(150), weights)
    model = DualIV(kernel, kernel, 0.01, 0.01, solver=solver)
    weighted = model.fit(X, y, Z=Z, sample_weight=weights).predict(X[rows])
    assert_close(weighted, model.fit(X[rows], y[rows], Z=Z[rows]).predict(X[rows]), 1e-7)


def test_the_published_dual_is_biased_and_the_default_is_not(rng):
    z, e, v = rng.normal(size=(3, 400_000))
    x = z + e + v

    def slope(**dual):
        model = DualIV(Linear(), Linear(), 0, 0, **dual).fit(x, 2 * x + e, Z=z)
        return np.diff(model.predict([0, 1])).item()

    assert slope(dual="outcome_and_instrument") == pytest.approx(2.39, abs=0.01)
    assert slope() == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize("solver", EXACT)
def test_dependent_columns_change_no_prediction(rng, solver):
    X, y, Z = confounded(rng, 300)
    model = DualIV(Linear(), Linear(), 0, 0, solver=solver)
    expected = model.fit(X, y, Z=Z).predict(X)
    X, Z = (np.column_stack([A, A[:, 0], A.sum(axis=1), np.full(300, 0.1), 0 * y]) for A in (X, Z))
    assert_close(model.fit(X, y, Z=Z).predict(X), expected, 1e-7)


@pytest.mark.parametrize("solver", EXACT)
def test_fewer_rows_than_features_gives_the_least_norm_fit(rng, solver):
    X, y, Z = confounded(rng, 6)
    new = rng.normal(size=(9, 2))
    beta = np.linalg.pinv(polynomial_features(X)) @ y
    model = DualIV(Polynomial(), Polynomial(), 0, 0, solver=solver).fit(X, y, Z=Z)
    assert_close(model.predict(new), polynomial_features(new) @ beta, 1e-7)


@pytest.mark.parametrize(("scale", "shift"), [([1e9, 1e-9], 0), ([1, 1], 1e7), ([1e-3, 1e6], 1e4)])
def test_two_stage_least_squares_ignores_units(rng, scale, shift):
    X, y, Z = confounded(rng, 1000)
    model = DualIV(Linear(), Linear(), 0, 0)
    expected = model.fit(X, y, Z=Z).predict(X)
    moved = X * scale + shift
    assert_close(model.fit(moved, y, Z=Z * 1e5 + 1e11).predict(moved), expected, 1e-6)


@pytest.mark.parametrize("kernel", [Polynomial(), RBF(), Delta()])
@pytest.mark.parametrize("penalty", [0, 1e-14, 1])
def test_degenerate_data_gives_a_finite_fit(rng, kernel, penalty):
    twins = np.repeat(rng.normal(size=(5, 2)), 20, axis=0) + 1e-13 * rng.normal(size=(100, 2))
    for X in (twins, np.zeros((100, 2)), twins[:1]):
        fitted = (
            DualIV(kernel, kernel, penalty, penalty).fit(X, np.full(len(X), 3.0), Z=X).predict(X)
        )
        assert np.isfinite(fitted).all()
        if penalty == 0:
            assert_allclose(fitted, 3, rtol=1e-6)


def test_auto_picks_by_cost(rng):
    def picked(kernel, n, columns=2):
        X = rng.normal(size=(n, columns))
        return DualIV(kernel, kernel, 0.1, 0.1).fit(X, X[:, 0], Z=X).solver_

    assert picked(Polynomial(), 5000) == "features"
    assert picked(Polynomial(5), 100, columns=200) == "dense"
    assert picked(RBF(), 300) == "dense"
    assert picked(RBF(), 20_000) == "low_rank"


@pytest.mark.parametrize(
    "disguise",
    [
        np.asfortranarray,
        lambda A: np.repeat(A, 2, axis=0)[::2],
        lambda A: A[::-1].copy()[::-1],
        lambda A: np.broadcast_to(A, A.shape),
        lambda A: A.astype(np.float32),
        lambda A: A.astype(">f8"),
        lambda A: A.astype(np.int16),
        lambda A: A.tolist(),
        pd.DataFrame,
    ],
)
def test_any_kind_of_array_gives_the_same_fit(rng, disguise):
    X, y, Z = (np.round(4 * A) for A in confounded(rng, 60))
    model = DualIV(Polynomial(2), Polynomial(2), 0.1, 0.1)
    expected = model.fit(X, y[None], Z=Z).predict(X)
    assert_array_equal(
        model.fit(disguise(X), disguise(y), Z=disguise(Z)).predict(disguise(X)), expected
    )


@pytest.mark.parametrize(
    ("settings", "data", "words"),
    [
        ({"lambda_dual": -1}, {}, "lambda_dual"),
        ({"lambda_primal": np.nan}, {}, "lambda_primal"),
        ({"solver": "dence"}, {}, "did you mean 'dense'"),
        ({"dual": "instruments"}, {}, "did you mean 'instrument'"),
        ({"solver": "low_rank", "rank": 0}, {}, "rank"),
        ({"solver": "features", "kernel": RBF()}, {}, "no exact features"),
        ({}, {"y": np.ones(4)}, "y has 4"),
        ({}, {"y": np.ones((5, 2))}, "y must have shape"),
        ({}, {"Z": [1, 2, np.inf, 4, 5]}, "Z has an infinity at position 2"),
        ({}, {"sample_weight": [1, 1, -1, 1, 1]}, "negative"),
        ({}, {"sample_weight": np.zeros(5)}, "0 for every row"),
        ({}, {"X": [], "y": [], "Z": []}, "no rows"),
        ({"solver": "dense"}, dict.fromkeys("XyZ", np.ones(10**5)), "at most 16384 rows.*low_rank"),
    ],
)
def test_bad_input_is_named(settings, data, words):
    good = {"kernel": Linear(), "dual_kernel": Linear(), "lambda_dual": 0, "lambda_primal": 0}
    with pytest.raises(ValueError, match=words):
        DualIV(**good | settings).fit(**dict.fromkeys("XyZ", np.arange(5.0)) | data)
