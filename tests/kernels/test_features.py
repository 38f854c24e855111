import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ivbandit.kernels import RBF, Delta, Linear, Matern, Polynomial


@pytest.mark.parametrize(
    ("kernel", "dimension"),
    [
        (Linear(), 5),
        (Linear(0), 4),
        (Polynomial(3), 35),
        (Polynomial(3, 0), 20),
        (Linear() * Linear() * Linear(), 35),
        (Polynomial(2) + 3 * Linear(), 15),
        (Linear().on([0, 1]) * Linear().on([2]), 6),
        (Polynomial(2).on([0, 1]) * Delta().on([3]) + Linear(), 6 * 3 + 5),
    ],
)
def test_the_dimension_counts_exact_features(rng, kernel, dimension):
    X = np.column_stack([rng.normal(size=(60, 3)), np.arange(60) % 3])
    features = kernel.features(X)
    assert kernel.dimension(X) == features.shape[1] == dimension
    assert_allclose(features @ features.T, kernel(X), atol=1e-10)


def test_a_basis_fixes_the_map(rng):
    basis, new = np.array([[0.0], [1.0]]), np.array([[1.0], [7.0]])
    crossed = Delta().features(new, basis=basis) @ Delta().features(basis).T
    assert_allclose(crossed, Delta()(new, basis))


def test_low_rank_features_converge(rng):
    X = rng.normal(size=(300, 2))
    errors = []
    for rank in (10, 40, 160, 300):
        features = Matern().features(X, rank=rank)
        assert features.shape[1] <= rank
        errors.append(np.abs(features @ features.T - Matern()(X)).max())
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < 1e-10


def test_too_many_features_are_counted_but_refused():
    X = np.ones((2, 200))
    assert Polynomial(5).dimension(X) == math.comb(205, 5)
    with pytest.raises(ValueError, match="the limit is 8192; use a low rank"):
        Polynomial(5).features(X)
    assert (RBF() + Linear()).dimension(X) == math.inf
    with pytest.raises(ValueError, match="no exact features"):
        RBF().features(X)
