import numpy as np
import pytest
from scipy import stats

from edge_mevt import EdgeMevtError, PeakDetector, Reason, State, load
from edge_mevt.arrays import runs
from tests.references.simulated import noise
from tests.support import states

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


def heavy_tailed(count, seed=0):
    """A Gaussian channel beside a log-normal one."""
    x = noise(count, seed=seed)
    return np.c_[x[:, 0], np.exp(1.5 * x[:, 1])]


@pytest.mark.parametrize("side", ["max", "min", "both"])
@pytest.mark.parametrize(("set_size", "p"), [(4, 1e-3), (10, 1e-12), (500, 1e-6)])
@pytest.mark.parametrize(("sign", "reason"), [(1, Reason.TOO_HIGH), (-1, Reason.TOO_LOW)])
@pytest.mark.parametrize("channel", [0, 1])
def test_a_gross_fault_alarms_and_stays(side, set_size, p, sign, reason, channel):
    normal, x = heavy_tailed(6000), noise(2000, seed=1) / 4 + [0, 1]
    edge = sign * (sign * normal[:, channel]).max()
    x[700:, channel] += edge + sign * np.ptp(normal[:, channel])
    result = PeakDetector(set_size, side=side, p=p).fit(normal).scan(x)
    assert not result.alarm[:700].any()
    assert result.alarm[800:].all()
    assert set(zip(result.channel[800:], result.reason[800:], strict=True)) == {(channel, reason)}


def test_a_breach_holds_through_dips_and_then_clears():
    x = noise(600, seed=1) / 2
    x[100:400, 0] -= 30 * (np.arange(300) % 10 < 8)
    starts, stops = runs(PeakDetector().fit(noise(2000)).scan(x).alarm)
    assert len(starts) == 1
    assert starts[0] < 130
    assert 400 <= stops[0] <= 420


def test_a_set_out_of_bounds_does_not_teach_even_before_it_alarms():
    stream = PeakDetector().fit(noise(500)).stream()
    before, result = stream.learnt(), stream.scan(noise(50, seed=1) - [30, 0])
    assert result.alarm[[9, 49]].tolist() == [False, True]
    assert stream.learnt() == before


def test_a_constant_channel_alarms_on_the_side_that_is_not_watched():
    x = noise(600) * [1, 0] + [0, 37]
    detector = PeakDetector().fit(x)
    assert not detector.scan(x).alarm.any()
    assert detector.scan(x - [0, 0.01]).alarm[100:].all()


def least_alarming_peak(detector):
    """Of the first channel."""
    peaks = np.arange(2, 40, 0.1)
    x = np.zeros((len(peaks), 10, 2))
    x[:, 0, 0] = peaks
    return peaks[detector.scan(np.concatenate(x)).alarm[9::10]].min(initial=40)


@pytest.mark.parametrize("history", ["heavy tail", "episode", "episode at rest"])
def test_one_channel_does_not_dull_another(history):
    x = heavy_tailed(10_000) if history == "heavy tail" else noise(10_000)
    x[:, 1] *= history != "episode at rest"
    if "episode" in history:
        x[3000:3040, 1] += 50
    plain, beside = (PeakDetector(learn=0).fit(one) for one in (noise(10_000), x))
    assert least_alarming_peak(beside) < 1.2 * least_alarming_peak(plain)
    assert beside.scan(x).alarm.mean() <= 0.002


def test_a_heavy_tail_keeps_the_rate():
    detector = PeakDetector(p=0.01).fit(heavy_tailed(20_000))
    assert 0.005 < np.mean(detector.predict(heavy_tailed(200_000, seed=1)) == -1) < 0.02


def test_thin_evidence_widens_a_limit_only_so_far():
    thin = PeakDetector(p=1e-9, learn=0).fit(noise(300))
    assert least_alarming_peak(thin) < 8
    assert "not assured" in " ".join(thin.summary().split())


@pytest.mark.parametrize(
    ("source", "p", "assured"),
    [(noise, 1e-4, True), (heavy_tailed, 0.01, True), (heavy_tailed, 1e-4, False)],
)
def test_a_heavy_tail_is_not_assured_past_the_logs(source, p, assured):
    assert PeakDetector(p=p).fit(source(10_000)).model.target.evidence.assured == assured


@pytest.mark.parametrize("false_alarms", ["30/hour", "30/recording"])
def test_false_alarms_are_counted_as_onsets(false_alarms):
    detector = PeakDetector(false_alarms=false_alarms, rate=10).fit(noise(36_000))
    assert 15 < len(runs(detector.scan(noise(360_000, seed=1)).alarm)[0]) / 10 < 60


def test_the_default_rate_is_the_stricter_of_two():
    x = noise(2000)
    assert {PeakDetector(rate=rate).fit(x).model.target.p for rate in (None, 1)} == {1e-3}
    hourly = PeakDetector(rate=100).fit(x).model.target
    assert (hourly.false_alarms, hourly.per) == (1, "hour")
    assert 1 <= hourly.p * 36_000 < 1.5  # the sets that an alarm lasts
    assert PeakDetector(rate=100, p=1e-3).fit(x).model.target.p == 1e-3


def test_the_published_tail_has_no_gains_bounds_or_hourly_rate():
    model = PeakDetector(tail="published", rate=100).fit(heavy_tailed(2000)).model
    assert (set(model.body.gains), model.bounds, model.target.p) == ({1}, None, 1e-3)
