"""The core's statistics over runs, each against NumPy or SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from ivbandit import _core
from ivbandit.simulation._statistics import margin, quantiles, std_error


@pytest.mark.parametrize("level", [0.1, 0.5, 0.95, 0.999])
def test_students_critical_value(level):
    degrees = [*range(1, 40), 100, 999, 1000, 1001, 1002, 10**4, 10**9]
    found = [_core.student_critical_value(level, k) for k in degrees]
    assert_allclose(found, stats.t.ppf((1 + level) / 2, degrees), rtol=1e-10)


@pytest.mark.parametrize(("level", "degrees"), [(0, 3), (1, 3), (np.nan, 3), (0.95, 0)])
def test_students_critical_value_refuses(level, degrees):
    with pytest.raises(ValueError, match="must"):
        _core.student_critical_value(level, degrees)


@pytest.mark.parametrize("shape", [(2,), (30,), (2, 1), (7, 5), (2000, 3)])
def test_errors_and_quantiles(rng, shape):
    values = 1e4 + rng.lognormal(size=shape)
    assert np.shape(margin(values)) == np.shape(std_error(values)) == shape[1:]
    assert_allclose(std_error(values), stats.sem(values))
    assert_allclose(margin(values), stats.t.ppf(0.975, shape[0] - 1) * stats.sem(values))
    wanted = [0.5, 0, 0.05, 1 / 3, 0.95, 1]
    assert_allclose(quantiles(values, wanted), np.quantile(values, wanted, axis=0), rtol=1e-15)


def test_one_run_has_no_error_and_a_constant_has_none_at_all():
    assert np.isnan(margin(np.ones((1, 3)))).all()
    assert std_error(np.full(7, 0.1)) == 0
    assert quantiles(np.array([4.0]), [0, 0.3, 1]) == [4, 4, 4]


def test_a_nan_spoils_only_its_own_column():
    values = np.array([[1, np.nan], [3, 1], [2, 0]])
    assert_array_equal(quantiles(values, [0.5]), [[2, np.nan]])
    assert np.isnan(std_error(values)).tolist() == [False, True]


def test_bad_samples_are_refused():
    with pytest.raises(ValueError, match="no rows"):
        std_error(np.empty(0))
    with pytest.raises(ValueError, match="between 0 and 1"):
        quantiles(np.ones(3), [1.5])


def test_the_rate_of_the_regret_bound():
    rounds = np.array([1.0, 2, 10, 1e6])
    expected = np.sqrt(rounds * np.log(2 * np.log(np.maximum(rounds, 2)) ** 2 / 0.1))
    assert_allclose(_core.divels_regret_rate(rounds), expected)
