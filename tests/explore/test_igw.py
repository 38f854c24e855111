import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chisquare

from ivbandit import IGWSampler
from reference.dual_iv import inverse_gap_weights

finite = st.floats(allow_nan=False, allow_infinity=False)


def test_arms_follow_the_published_probabilities():
    scores = np.array([0.3, 1.0, -2.0, 0.9])
    expected = inverse_gap_weights(scores, 7.0)
    arms, probabilities = IGWSampler(seed=1).sample_batch(np.tile(scores, (100_000, 1)), 7.0)
    assert_allclose(probabilities[0], expected, rtol=1e-14)
    assert chisquare(np.bincount(arms), 100_000 * expected).pvalue > 0.001


def test_a_batch_equals_single_draws(rng):
    scores = rng.normal(size=(200, 5))
    single = IGWSampler(seed=3)
    arms = [single.sample(row, 2.0)[0] for row in scores]
    assert_array_equal(IGWSampler(seed=3).sample_batch(scores, 2.0)[0], arms)
    assert list(IGWSampler(seed=4).sample_batch(scores, 2.0)[0]) != arms


def test_tied_leaders_share_equally():
    probabilities = IGWSampler().sample([1, 0, 1], 97)[1]
    assert_allclose(probabilities, [0.495, 0.01, 0.495])


@given(st.lists(finite, min_size=1, max_size=8), finite.map(abs))
def test_probabilities_are_valid_for_any_scores(scores, gamma):
    arm, probabilities = IGWSampler().sample(scores, gamma)
    assert (probabilities >= 0).all()
    assert probabilities.sum() == pytest.approx(1, abs=1e-14)
    assert probabilities[arm] > 0


@pytest.mark.parametrize(
    ("scores", "gamma", "words"),
    [([1, np.nan], 1, "NaN"), ([], 1, "at least one arm"), ([1], -1, "gamma")],
)
def test_bad_input_is_named(scores, gamma, words):
    with pytest.raises(ValueError, match=words):
        IGWSampler().sample(scores, gamma)
