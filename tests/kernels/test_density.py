import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from edge_mevt import NoveltyDetector
from tests.support import draw, log_density, mixture


def detector(parts, **settings):
    # The tail plays no part here, and this one needs no table of the mixture.
    return NoveltyDetector.from_mixture(*parts, **{"window": 1} | settings)


@pytest.mark.parametrize(
    ("n", "K"), [(1, 1), (2, 1), (1, 3), (3, 9), (6, 15), (13, 2), (64, 2), (2, 64)]
)
def test_log_density_matches_scipy(n, K):
    parts = mixture(n, K)
    x = draw(parts, 500) * np.float32([[1], [3]] * 250)
    expected = log_density(parts, x)
    error = np.abs(detector(parts).log_density(x) - expected) / np.maximum(1, np.abs(expected))
    assert error.max() < 1e-4


def most_favourable(parts, x):
    """Each component at its best value of the missing channels: its marginal distance."""
    known, terms = ~np.isnan(x), []
    for w, mean, covariance in zip(*parts, strict=True):
        d = (x - mean)[known]
        distance = d @ np.linalg.solve(covariance[np.ix_(known, known)], d)
        terms.append(np.log(w) - (distance + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2)
    return special.logsumexp(terms)


FIVE = mixture(5, 3)
FIVE_DETECTOR = detector(FIVE)


@given(
    st.lists(st.floats(-8, 8, width=32), min_size=5, max_size=5),
    st.sets(st.integers(0, 4), min_size=1, max_size=4),
)
def test_missing_channels_score_at_their_most_favourable(frame, missing):
    complete, partial = np.array(frame), np.array(frame)
    partial[list(missing)] = np.nan
    scored, whole = FIVE_DETECTOR.log_density([partial, complete])
    exact = most_favourable(FIVE, partial)
    if len(missing) in (1, 4):
        assert scored == pytest.approx(exact, rel=1e-4, abs=1e-4)
    assert scored >= exact - 1e-4 * max(abs(exact), 1)  # a bound, which errs towards calm
    assert scored >= whole - 1e-4 * abs(whole)


@given(st.integers(0, 10**6), st.sets(st.integers(0, 4), max_size=1))
def test_blame_goes_to_the_channel_whose_removal_helps_most(seed, missing):
    parts = mixture(5, 1)
    x = np.random.default_rng(seed).normal(size=5) * 40
    x[list(missing)] = np.nan
    without = [most_favourable(parts, np.where(np.arange(5) == j, np.nan, x)) for j in range(5)]
    verdict = detector(parts).stream().push(x)
    assert verdict.alarm
    assert without[verdict.channel] == pytest.approx(max(without), rel=1e-3)


@pytest.mark.parametrize("K", [1, 3])
@pytest.mark.parametrize("missing", [[0, 1], [1, 3], [0, 2, 3]])
def test_several_gaps_do_not_hide_a_fault(K, missing):
    frame = np.array([0, 0, 0, 0, 60.0])
    frame[missing] = np.nan
    verdict = detector(mixture(5, K)).stream().push(frame)
    assert (verdict.alarm, verdict.channel, verdict.degraded) == (True, 4, True)
