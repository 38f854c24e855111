"""`score`, by which scikit-learn selects among models."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from sklearn.exceptions import NotFittedError
from sklearn.metrics import d2_tweedie_score, r2_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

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


MODELS = [ivb.DualIV(), ivb.KernelGLM(ivb.kernels.RBF(), "gaussian", rank=20)]


@pytest.mark.parametrize("model", MODELS, ids=["DualIV", "KernelGLM"])
def test_a_whole_weight_is_a_repeated_row_in_any_order(model, rng):
    X, weights = rng.normal(size=(300, 2)), rng.integers(4, size=300)
    y, rows = (
        np.sin(X[:, 0]) + rng.normal(size=300),
        rng.permutation(np.repeat(range(300), weights)),
    )
    weighted = sklearn.clone(model).fit(X, y, sample_weight=weights).predict(X)
    assert weighted == pytest.approx(
        sklearn.clone(model).fit(X[rows], y[rows]).predict(X), abs=1e-7
    )


@pytest.mark.parametrize("model", MODELS, ids=["DualIV", "KernelGLM"])
def test_metadata_is_routed_and_can_be_renamed(model, rng):
    X, y, weights = rng.normal(size=(60, 2)), rng.normal(size=60), rng.uniform(size=60)
    with pytest.raises(NotFittedError):
        sklearn.clone(model).predict(X)
    expected = sklearn.clone(model).fit(X, y, sample_weight=weights)
    with sklearn.config_context(enable_metadata_routing=True):
        renamed = sklearn.clone(sklearn.clone(model).set_fit_request(sample_weight="trust"))
        pipeline = make_pipeline(renamed).fit(X, y, trust=weights)
        assert pipeline.score(X, y) == expected.score(X, y)


@pytest.mark.parametrize("model", MODELS, ids=["DualIV", "KernelGLM"])
def test_a_row_or_any_kind_of_frame_is_read_by_name(model, rng):
    X = pd.DataFrame(rng.normal(size=(80, 2)), columns=["price", "income"])
    fitted = sklearn.clone(model).fit(X, X.price - 3 * X.income)
    later = X.iloc[:1, ::-1]
    for given in (later.iloc[0], later.iloc[0].to_dict(), pa.table(later), pl.from_pandas(later)):
        assert fitted.predict(given) == fitted.predict(X.iloc[:1])
