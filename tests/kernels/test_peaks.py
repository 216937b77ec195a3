import numpy as np
import pytest
from scipy import stats

from edge_mevt import EdgeMevtError, PeakDetector, State, load
from tests.support import noise, states

C3, D3 = 0.5968, 0.6746  # the Gumbel constants of claims 9 and 46, for m = 3


def posterior(detector):
    """Of the first track, in the readings' units."""
    peaks, channel = detector.model.body, detector.model.channels[0]
    mean, b = (
        peaks.means[0] / channel["scale"] + channel["centre"],
        peaks.b[0] / channel["scale"] ** 2,
    )
    return peaks.posterior["beta"], mean, peaks.posterior["a"], b


def claims(beta0, mu0, a0, b0, x):
    m = len(x)
    scatter = (x**2).sum() - x.sum() ** 2 / m + beta0 * m / (beta0 + m) * np.mean(x - mu0) ** 2
    return beta0 + m, (beta0 * mu0 + x.sum()) / (beta0 + m), a0 + m / 2, b0 + scatter / 2


def test_the_posterior_is_that_of_the_claims_at_once_or_set_by_set():
    x = 5 + 2 * noise(1500, 1)
    tops = np.sort(x.reshape(-1, 10))[:, -3:]
    detector = PeakDetector(p=1e-9).fit(x[:500])
    assert posterior(detector) == pytest.approx(claims(0, 0, 0, 0, tops[:50].ravel()), rel=1e-5)
    stream = detector.stream()
    stream.scan(x[500:])
    updated = posterior(detector.with_learnt(stream.learnt()))
    assert updated == pytest.approx(claims(*posterior(detector), tops[50:].ravel()), rel=1e-5)
    assert updated == pytest.approx(posterior(PeakDetector().fit(x)), rel=1e-5)


def last_score(detector, peak):
    return detector.scan(np.r_[np.full(9, -9.0), peak][:, None]).score[-1]


def test_the_subsample_method_is_one_gumbel_law():
    x = noise(2000, 1)
    tops = np.sort(x.reshape(-1, 10))[:, -3:]
    detector = PeakDetector(method="subsample", tail="published").fit(x)
    law = stats.gumbel_r(tops.mean() + C3 * tops.std(), D3 * tops.std())
    for peak in (0.5, 1.5, 3, 5, 20):
        assert last_score(detector, peak) == pytest.approx(-law.logsf(peak), rel=1e-3, abs=1e-3)


@pytest.mark.parametrize(("sets", "error"), [(10, 0.25), (100, 0.03)])
def test_the_centroids_agree_with_numerical_integration(sets, error):
    """In novelty, down to p = 1e-3."""
    detector = PeakDetector(tail="published").fit(noise(10 * sets, 1))
    beta, mean, a, b = posterior(detector)
    grid = (np.arange(400) + 0.5) / 400
    spread = stats.gamma(a, scale=1 / b).ppf(grid)[:, None] ** -0.5
    means = mean + spread / np.sqrt(beta) * stats.norm.ppf(grid)
    for peak in mean + np.sqrt(b / a) * np.array([0, 1, 3, 5]):
        integral = stats.gumbel_r(means + C3 * spread, D3 * spread).sf(peak).mean()
        assert last_score(detector, peak) == pytest.approx(-np.log(integral), abs=error)


def test_a_vague_prior_starts_wide_and_tightens():
    blank = PeakDetector.blank(1, learn=1000)
    stream, margins = blank.stream(), []
    assert set(states(stream.scan(noise(100, 1)))) == {"learning"}
    for more in (0, 300, 6000):
        stream.scan(noise(10 + more, 1, seed=more))
        learnt = blank.with_learnt(stream.learnt())
        _, mean, a, b = posterior(learnt)
        t = np.arange(2, 12, 0.02)
        quiet = [
            last_score(learnt, mean + np.sqrt(b / a) * one) < blank.model.alarm_level for one in t
        ]
        margins.append(t[quiet].max())
    assert margins[0] > margins[1] > margins[2]


@pytest.mark.parametrize("side", ["max", "min", "both"])
@pytest.mark.parametrize("method", ["bayes", "subsample"])
def test_the_default_holds_the_rate_over_all_channels(side, method):
    detector = PeakDetector(side=side, method=method, p=0.01).fit(noise(10_000, 8))
    novelty = detector.scan(noise(200_000, 8, seed=1)).novelty[9::10]
    assert 0.005 < np.mean(novelty >= -np.log(0.01)) < 0.02


def test_a_blank_one_holds_the_rate_from_its_first_verdict():
    detector = PeakDetector.blank(4, p=0.01)
    novelty = np.array(
        [detector.scan(noise(3000, 4, seed)).novelty[109::10] for seed in range(150)]
    )
    reached = novelty >= -np.log(0.01)
    assert reached[:, :20].mean() < 0.015
    assert 0.004 < reached[:, 190:].mean() < 0.015


def test_each_frame_has_the_result_of_the_last_finished_set():
    x = noise(40, 3, seed=2) / 2
    x[12, 2], x[33, 0] = -30, 30
    result = PeakDetector(side="min").fit(noise(2000, 3)).scan(x)
    assert states(result) == ["warming"] * 9 + ["normal"] * 10 + ["alarm"] * 10 + ["normal"] * 11
    assert set(result.channel[19:29]) == {2}


@pytest.mark.parametrize("value", [np.inf, -np.inf, 1e30])
def test_a_set_that_alarms_does_not_teach(value):
    stream = PeakDetector().fit(noise(500)).stream()
    before, x = stream.learnt(), noise(10)
    x[4, 1] = value
    assert stream.scan(x).channel[-1] == 1
    assert stream.learnt() == before


def test_slow_wear_is_not_learnt_as_normal():
    wear = noise(100_000, 1, seed=1) + np.linspace(0, 6, 100_000)[:, None]
    stops, never_stops = (PeakDetector(learn=sets).fit(noise(500, 1)) for sets in (200, 10**6))
    assert stops.scan(wear).alarm[-5000:].mean() > 0.95
    assert never_stops.scan(wear).alarm[-5000:].mean() < 0.5


def test_chunks_files_and_gaps(tmp_path):
    detector, x = (
        PeakDetector(subsample="auto", side="both", set_size=12).fit(noise(900)),
        1.3 * noise(900, seed=1),
    )
    x[300:500, 0] = np.nan
    detector.save(tmp_path / "p.mevt")
    stream, whole = load(tmp_path / "p.mevt").stream(), detector.scan(x)
    assert (
        b"".join(stream.scan(part).records.tobytes() for part in np.array_split(x, 77))
        == whole.records.tobytes()
    )
    assert whole.degraded[300:500].all()
    assert State.SENSOR_FAULT in whole.state[430:500]
    with pytest.raises(EdgeMevtError, match="subsample must be"):
        PeakDetector(set_size=5, subsample=5).fit(x)
