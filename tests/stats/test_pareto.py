import numpy as np
import pytest
from scipy import stats

from edge_mevt.stats.pareto import ParetoTail, extremal_index
from edge_mevt.stats.threshold import episodes, fit_tail, independent_count


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("run", [1, 4, 10])
def test_extremal_index_is_one_over_the_cluster_size(rng, run):
    series = np.repeat(rng.random(50_000), run)
    assert extremal_index(np.flatnonzero(series > 0.98)) == pytest.approx(1 / run, rel=0.15)


@pytest.mark.parametrize("shape", [0, 0.3, 0.6])
def test_ample_data_gives_the_true_tail(rng, shape):
    law = stats.genpareto(shape, scale=2)
    tail = ParetoTail.fit(law.rvs(5000, random_state=rng), 5000)
    assert 0.7e-3 < tail.survival(law.isf([1e-3]))[0] < 1.4e-3


def test_less_evidence_gives_a_heavier_tail(rng):
    excesses, far = rng.exponential(size=500), np.array([10.0])
    thin, ample = (ParetoTail.fit(excesses, count).survival(far)[0] for count in (5, 500))
    assert thin > 10 * ample


def test_a_bounded_sample_gives_no_bounded_tail(rng):
    assert ParetoTail.fit(rng.random(500), 500).survival(np.array([2.0]))[0] > 1e-3


def test_episodes_have_their_sizes_and_peaks():
    series = np.zeros(1000)
    series[100:103], series[500], series[900:902] = [2, 5, 3], 7, [4, 2]
    sizes, peaks = episodes(series, 1, least_gap=5)
    assert (sizes.tolist(), peaks.tolist()) == ([3, 1, 2], [5, 7, 4])
    assert independent_count(sizes) == pytest.approx(36 / 14)


def test_the_tail_follows_a_rare_wide_component(rng):
    series = rng.exponential(size=100_000) * np.where(rng.random(100_000) < 0.002, 20, 1)
    threshold, tail = fit_tail(series, 1)
    estimate = np.mean(series > threshold) * tail.survival(np.array([60 - threshold]))[0]
    assert 0.5 < estimate / (0.002 * np.exp(-3)) < 2
