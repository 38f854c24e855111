"""DualIV on purchases, counts, skewed treatments and many controls."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from ivbandit import AssumptionWarning, DualIV
from ivbandit.kernels import Linear
from reference import control_function

AT = np.linspace(3, 7, 9)


def purchases(rng, n):
    z, hidden = rng.normal(size=(2, n))
    price = 5 + 0.7 * z + hidden
    return price, 1.0 * (rng.random(n) < expit(4 - price + 2 * hidden)), z


def purchase_rate():
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    return expit(4 - AT[:, None] + 2 * nodes) @ weights / weights.sum()


def test_purchases_match_a_logit_with_the_residual_in_it(rng):
    price, bought, z = purchases(rng, 20_000)
    v = price - np.polyval(np.polyfit(z, price, 1), z)
    X, beta = np.column_stack([np.ones_like(v), price, v]), np.zeros(3)
    for _ in range(8):
        chance = expit(X @ beta)
        beta += np.linalg.solve(X.T * (chance * (1 - chance)) @ X, X.T @ (bought - chance))
    model = DualIV().fit(price, bought, Z=z)
    found, errors = model.predict(AT, return_std=True)
    assert model.link_ == "logit"
    assert_allclose(found, expit(beta[0] + beta[1] * AT[:, None] + beta[2] * v).mean(1), atol=0.01)
    assert (np.abs(found - purchase_rate()) < 3 * errors).all()
    assert errors.max() < 0.02


@pytest.mark.parametrize(("family", "link"), [("bernoulli", "logit"), ("poisson", "log")])
def test_the_control_function_follows_its_equations(rng, family, link):
    price, y, z = purchases(rng, 1000)
    if link == "log":
        y = rng.poisson(np.exp(4 - 0.3 * price + 0.4 * (price - 5 - 0.7 * z)))
    model = DualIV(Linear(0), lambda_primal=1 / len(y), family=family).fit(price, y, Z=z)
    found, errors = model.predict(AT, return_std=True)
    expected, expected_errors = control_function.structural_function(price, y, z, 1, link, AT)
    # The core stops once its last step is a fraction of a standard error.
    assert (np.abs(found - expected) < 0.15 * expected_errors).all()
    assert_allclose(errors, expected_errors, rtol=0.04)


def test_rows_under_a_link_stream_and_are_saved(rng):
    price, bought, z = purchases(rng, 60_000)
    whole, model = DualIV().fit(price, bought, Z=z), DualIV()
    for rows in np.array_split(np.arange(60_000), 12):
        model = copy.deepcopy(model.partial_fit(price[rows], bought[rows], Z=z[rows]))
    (found, errors), (expected, least) = (each.predict(AT, True) for each in (model, whole))
    assert (np.abs(found - expected) < least).all()
    assert_allclose(errors, least, rtol=0.25)
    assert model.partial_fit([5.0], [2.5], Z=[0.0]).link_ == "identity"


@pytest.mark.parametrize("family", ["auto", "poisson", "gamma"])
def test_a_hidden_variable_that_multiplies_demand(rng, family):
    z, hidden = rng.normal(size=(2, 8000))
    price = np.exp(0.3 * z + 0.3 * hidden)
    mean = 20 / price**2 * np.exp(0.6 * hidden - 0.18)
    units = mean * rng.gamma(4, 0.25, 8000) if family == "gamma" else rng.poisson(mean)
    model, at = DualIV(family=family).fit(price, units, Z=z), np.array([0.6, 1, 1.6])
    assert model.link_ == "log"
    assert_allclose(model.predict(at), 20 / at**2, rtol=0.05)


def test_given_settings_keep_two_stage_least_squares(rng):
    price, bought, z = purchases(rng, 2000)
    model = DualIV(Linear(), Linear(), 0, 0).fit(price, bought, Z=z)
    assert model.link_ == "identity"
    assert model.effect([0.0], [1.0]) == pytest.approx(
        np.cov(z, bought)[0, 1] / np.cov(z, price)[0, 1]
    )
    linked = DualIV(Linear(), Linear(), 0, 0, family="bernoulli").fit(price, bought, Z=z)
    assert_allclose(linked.predict(AT), purchase_rate(), atol=0.06)


def test_a_discrete_treatment_keeps_the_moments(rng):
    z, hidden = rng.integers(2, size=20_000), rng.random(20_000)
    treated = 1.0 * (hidden < 0.2 + 0.5 * z)
    model = DualIV().fit(treated, rng.random(20_000) < 0.1 + 0.2 * treated + 0.5 * hidden, Z=z)
    effect, error = model.effect([0.0], [1.0], return_std=True)
    assert model.link_ == "identity"
    assert abs(effect - 0.2) < 3 * error < 0.06


def test_a_skewed_treatment_converges(rng):
    z, v, noise = rng.normal(size=(3, 30_000))
    x = np.exp(0.3 * z + 0.5 * v)
    at = np.quantile(x, [0.1, 0.5, 0.9])
    assert_allclose(DualIV().fit(x, v - x + 0.3 * noise, Z=z).predict(at), -at, atol=0.05)


def test_a_binary_instrument_reveals_a_curve(rng):
    z, (v, noise) = rng.integers(2, size=30_000), rng.normal(size=(2, 30_000))
    x, at = 1.5 * z + v, np.linspace(-1, 2.5, 8)
    found, errors = DualIV().fit(x, np.sin(x) + 0.7 * v + 0.5 * noise, Z=z).predict(at, True)
    assert_allclose(found, np.sin(at), atol=0.04)
    assert errors.max() < 0.03


def test_a_few_of_many_controls_may_bend_or_multiply(rng):
    W, (u, v, noise) = rng.normal(size=(3000, 25)), rng.normal(size=(3, 3000))
    both = np.abs(W[:, 3]) + (W[:, 7] > 0) + W[:, 11] * W[:, 20]
    x = both + u + v
    model = DualIV().fit(np.c_[x, W], x + 2 * both + v + noise / 2, Z=np.c_[both + u, W])
    for each in (model, copy.deepcopy(model)):
        effects = each.effect(np.c_[x - 0.5, W][:500], np.c_[x + 0.5, W][:500])
        assert effects.mean() == pytest.approx(1, abs=0.1)


def test_the_error_of_an_effect_is_that_of_the_slope(rng):
    z, hidden, noise = rng.normal(size=(3, 500))
    x = 10 + z + hidden
    y = x + hidden + noise
    model = DualIV(Linear(), Linear(), 0, 0).fit(x, y, Z=z)
    effects, errors = model.effect([0.0], [0.0, 1.0, 3.0], return_std=True)
    centred = z - z.mean()
    error = np.linalg.norm(centred * (y - model.predict(x))) / (centred @ x) * np.sqrt(500 / 498)
    assert_allclose(effects, effects[1] * np.array([0, 1, 3]), atol=1e-12)
    assert_allclose(errors, error * np.array([0, 1, 3]), rtol=1e-6, atol=1e-12)
    assert DualIV().fit(x, y, Z=z).effect(x[:5], x[:5], return_std=True)[1].max() < 1e-6


@pytest.mark.parametrize("settings", [(), (Linear(), Linear(), 0, 0)])
def test_a_control_that_z_lacks_is_reported(rng, settings):
    z, hidden, w = rng.normal(size=(3, 2000))
    with pytest.warns(AssumptionWarning, match="not identified"):
        DualIV(*settings).fit(np.c_[z + hidden, w], z + 3 * hidden + w, Z=z)


def test_an_outcome_outside_the_family_is_refused():
    with pytest.raises(ValueError, match="0 or 1, got 2"):
        DualIV(family="bernoulli").fit([1, 2, 3], [0, 1, 2])


@pytest.mark.parametrize("multiplies", [False, True])
def test_prices_that_spread_more_at_a_high_cost_bias_no_link(multiplies):
    found = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        cost, (demand, noise) = rng.uniform(-1, 1, 4000), rng.normal(size=(2, 4000))
        price = 8 + cost + (1 + 0.8 * cost) * demand
        mean = 20 * np.exp(-0.3 * (price - 8) + 0.4 * demand - 0.08)
        units = rng.poisson(mean) if multiplies else 44 - 2 * price + 3 * demand + noise
        found += DualIV().fit(price, units, Z=cost).effect([7.5], [8.5]).tolist()
    assert np.mean(found) == pytest.approx(-40 * np.sinh(0.15) if multiplies else -2, rel=0.07)


def test_a_logarithm_does_not_stand_in_for_a_confounder_that_changes_with_the_instrument(rng):
    cost, (demand, whim, noise) = rng.uniform(-1, 1, 4000), rng.normal(size=(3, 4000))
    price = 8 + cost + np.where(cost > 0, demand, whim)
    model = DualIV().fit(price, 44 - 2 * price + 3 * demand + noise, Z=cost)
    assert (model.link_, *model.effect([7.5], [8.5])) == ("identity", pytest.approx(-2, abs=0.4))
