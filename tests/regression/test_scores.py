"""`score`, by which scikit-learn selects among models."""

import numpy as np
import pytest
import sklearn
from sklearn.metrics import d2_tweedie_score, r2_score
from sklearn.model_selection import GridSearchCV

import ivbandit as ivb


def test_a_glm_scores_by_the_deviance_that_it_explains(rng):
    X = rng.normal(size=(400, 2))
    y = rng.poisson(np.exp(X[:, 0])).astype(float)
    counts, plain = (
        ivb.KernelGLM(ivb.kernels.RBF(), name).fit(X, y) for name in ("poisson", "gaussian")
    )
    assert counts.score(X, y) == pytest.approx(d2_tweedie_score(y, counts.predict(X), power=1))
    assert plain.score(X, y) == pytest.approx(r2_score(y, plain.predict(X)))


def test_dual_iv_scores_the_true_curve_above_the_better_predictor(rng):
    z, e = rng.normal(size=(2, 4000, 1))
    X, y = z + e, (z + 3 * e)[:, 0]
    sound, naive = (ivb.DualIV().fit(X[:2000], y[:2000], Z=Z[:2000]) for Z in (z, X))
    X, y, z = X[2000:], y[2000:], z[2000:]
    assert r2_score(y, naive.predict(X)) > r2_score(y, sound.predict(X))
    assert sound.score(X, y, Z=z) > -0.005 > -0.05 > naive.score(X, y, Z=z)


def test_a_search_finds_the_kernel_that_can_bend(rng):
    z, e = rng.normal(size=(2, 1500, 1))
    kernels = [ivb.kernels.Linear(), ivb.kernels.Polynomial(2)]
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(ivb.DualIV(), {"kernel": kernels}, cv=3, error_score="raise")
        search.fit(z + e, ((z + e) ** 2 + 2 * e)[:, 0], Z=z)
    assert search.best_index_ == 1
