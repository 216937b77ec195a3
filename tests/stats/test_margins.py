"""Thresholds and limits from block peaks, against the quantiles of known laws."""

import numpy as np
import pytest
from scipy import stats

from edge_mevt.stats.margins import Margins, Tail

PART = np.arange(32) // 8


def ideal(law, count):
    """Peaks at the law's own quantiles."""
    return law.ppf((np.arange(count) + 0.5) / count)


def drawn(law, *shape):
    return law.rvs(shape, random_state=np.random.default_rng(0))


def test_excess_is_0_at_the_threshold_and_1_at_the_limit():
    assert Margins(2.0, 6.0).excess(np.array([0, 2, 6, 14])).tolist() == [-0.5, 0, 1, 3]


@pytest.mark.parametrize("law", [stats.expon(), stats.pareto(3), stats.gumbel_r(5)])
@pytest.mark.parametrize("blocks", [6, 32, 200])
def test_a_new_peak_passes_the_threshold_at_the_stated_share(law, blocks):
    tail = Tail.of(blocks)
    threshold = tail.margins(drawn(law, blocks, 4000)).threshold
    assert law.sf(threshold).mean() == pytest.approx(tail.share, rel=0.05)


@pytest.mark.parametrize(
    ("law", "light"),
    [(stats.expon(), True), (stats.gumbel_r(2), True), (stats.pareto(3), False)],
    ids=["exponential", "gumbel", "pareto"],
)
@pytest.mark.parametrize("reach", [3, 5])
def test_the_limit_is_a_little_past_the_laws_quantile(law, light, reach):
    limit = Tail(share=0.05, reach=reach, light=light).margins(ideal(law, 4000)).limit
    assert 1 < limit / law.isf(0.05 * np.exp(-reach)) < 1.2


@pytest.mark.parametrize("expected", [0.1, 0.01])
def test_the_limit_is_passed_about_as_often_as_expected(expected):
    law = stats.expon()
    limit = Tail.of(64, expected, light=True).margins(drawn(law, 64, 4000)).limit
    assert 1 / 3 < 64 * law.sf(np.median(limit)) / expected < 3


def test_a_loose_rate_still_leaves_room_past_the_threshold():
    law, tail = stats.expon(), Tail.of(64, expected=1000, light=True)
    threshold, limit = tail.margins(ideal(law, 64))
    assert law.sf(limit) < law.sf(threshold) / 10


def test_thin_evidence_widens_a_limit_only_so_far():
    peaks = ideal(stats.pareto(1), 16)
    assert Tail.of(16, expected=1e-9).margins(peaks).limit == 3 * peaks.max()


def test_peaks_that_agree_still_have_a_limit_past_them():
    threshold, limit = Tail.of(16).margins(np.full(16, 5.0))
    assert threshold == 5
    assert 5.2 < limit < 6


def test_each_column_has_its_own_units_and_kind_of_tail():
    peaks = drawn(stats.gumbel_r(5), 32)
    together = Tail.of(32, light=np.array([True, False])).margins(np.outer(peaks, [1e-3, 1e3]))
    light, heavy = (Tail.of(32, light=kind).margins(peaks) for kind in (True, False))
    np.testing.assert_allclose(np.divide(together, [1e-3, 1e3]).T, [light, heavy])
    assert light.limit < heavy.limit


def test_a_part_is_judged_by_margins_that_never_saw_it():
    tail, peaks = Tail.of(32), drawn(stats.gumbel_r(5), 32)
    before = tail.cross_fitted(peaks, PART)[1]
    after = tail.cross_fitted(np.where(PART == 2, 2 * peaks, peaks), PART)[1]
    assert [old == new for old, new in zip(before, after, strict=True)] == [0, 0, 1, 0]


def test_an_unforeseen_episode_widens_only_the_limit_that_it_passed():
    tail, peaks = Tail.of(32, light=True), drawn(stats.gumbel_r(5), 32, 2)
    peaks[11, 1] = 500
    final, _, absorbed = tail.cross_fitted(peaks, PART)
    assert absorbed.tolist() == [False, True]
    assert final.limit[0] == tail.margins(peaks).limit[0]
    assert final.excess(peaks[11])[1] == pytest.approx(0.5)


def test_a_lone_part_is_judged_by_its_own_margins():
    tail, peaks = Tail.of(8), drawn(stats.gumbel_r(5), 8)
    final, [own], absorbed = tail.cross_fitted(peaks, np.zeros(8, int))
    assert final == own == tail.margins(peaks)
    assert not absorbed
