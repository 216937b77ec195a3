import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.signal import lfilter

from edge_mevt import EdgeMevtError, NoveltyDetector
from edge_mevt.model.bounds import is_unsettled
from tests.references import rates

STANDARD = [1], [[0, 0]], [np.eye(2)]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def correlated(rng, frames, n=2):
    return lfilter([1], [1, -0.9], rng.standard_t(5, (frames, n)), axis=0)


def clusters(rng, frames):
    centres = np.array([[0, 0], [8, 0], [0, 8]])
    return centres[rng.integers(3, size=frames)] + rng.standard_normal((frames, 2))


def wandering(rng, frames=4000):
    x = rng.standard_normal((frames, 2))
    x[:, 1] = 0.01 * x[:, 1] + np.linspace(0, 1, frames)
    return x


def ratio(detector, x):
    return rates.judge_of(detector)(x).mean() / detector.p


@pytest.mark.parametrize(
    ("tail", "law"),
    [
        ("exact", lambda r: 1 - stats.chi2.cdf(r**2, 2) ** 100),
        ("single-frame", lambda r: stats.chi2.sf(r**2, 2)),
        ("weibull", lambda r: -np.expm1(-100 * np.exp(-(r**2) / 2))),
        ("gumbel", stats.gumbel_r(2.3663, 0.3295).sf),
    ],
)
def test_closed_form_tails_reach_the_kernel(tail, law):
    r = np.array([3.0, 4, 5, 6])
    detector = NoveltyDetector.from_mixture(*STANDARD, window=100, tail=tail)
    assert_allclose(detector.scan(np.c_[r, 0 * r]).p, law(r), rtol=0.01)


def test_psi_gumbel_is_the_fitted_law_of_the_radius():
    r = np.array([3.0, 3.5, 4])
    detector = NoveltyDetector.from_mixture(*STANDARD, window=100, tail="psi-gumbel")
    assert_allclose(detector.scan(np.c_[r, 0 * r]).p, stats.gumbel_r.sf(r, 3.02, 0.324), rtol=0.06)


def test_hotelling_of_one_channel_is_students_prediction_interval(rng):
    training, t = rng.standard_normal((15, 1)), np.array([2.0, 4, 8])
    detector = NoveltyDetector(1, tail="hotelling", drift="off").fit(training)
    x = training.mean() + t[:, None] * training.std(ddof=1) * np.sqrt(1 + 1 / 15)
    assert_allclose(detector.scan(x).p, 2 * stats.t.sf(t, 14), rtol=0.01)


def test_tails_that_do_not_apply_are_refused(rng):
    with pytest.raises(EdgeMevtError, match="needs data"):
        NoveltyDetector.from_mixture(*STANDARD, tail="heldout")
    with pytest.raises(EdgeMevtError, match="one Gaussian"):
        NoveltyDetector(tail="weibull", components=3).fit(clusters(rng, 500))


@pytest.mark.parametrize("rank", [1, 3])
def test_heldout_keeps_the_rate_where_the_exact_law_does_not(rng, rank):
    logs, test = [correlated(rng, 60_000) for _ in range(5)], correlated(rng, 300_000)
    heldout, exact = (
        [ratio(NoveltyDetector(10, rank, 1e-3, components=1, tail=tail).fit(x), test) for x in logs]
        for tail in ("heldout", "exact")
    )
    assert 0.5 < np.mean(heldout) < 2 < min(exact)


def test_short_logs_err_towards_keeping_the_rate(rng):
    test = correlated(rng, 9000)
    fits = [NoveltyDetector(p=1e-3, components=1).fit(correlated(rng, 600)) for _ in range(9)]
    assert np.median([ratio(detector, test) for detector in fits]) < 1


def test_parzen_keeps_the_rate_and_sees_the_hollow_between_clusters(rng):
    detector = NoveltyDetector(1, p=0.01, density="parzen", components=24).fit(clusters(rng, 3000))
    assert 0.5 < ratio(detector, clusters(rng, 9000)) < 2
    assert detector.scan([[4.0, 4.0]]).alarm[0]


def test_components_are_chosen_to_suit_the_data(rng):
    assert NoveltyDetector().fit(clusters(rng, 3000)).model.shape.components == 3
    assert NoveltyDetector().fit(rng.standard_normal((3000, 2))).model.shape.components == 1


def test_false_alarms_count_onsets(rng):
    detector = NoveltyDetector(false_alarms="2/hour", rate=1, components=1)
    alarm = detector.fit(correlated(rng, 100_000)).scan(correlated(rng, 100 * 3600)).alarm
    assert 100 < rates.onsets(alarm) < 400


@pytest.mark.parametrize(
    ("asked", "rate"), [("1/hour", 1), ("24/day", 1), ("168 per week", 1), ("1/min", 60)]
)
def test_false_alarm_units(asked, rate):
    detector = NoveltyDetector.from_mixture(*STANDARD, false_alarms=asked, rate=rate)
    assert detector.model.target.p == pytest.approx(30 / 3600)


def test_false_alarms_per_recording(rng):
    detector = NoveltyDetector(10, false_alarms="0.5/flight", components=1)
    detector.fit(list(rng.standard_normal((60, 500, 2))))
    flights = rng.standard_normal((200, 500, 2))
    assert 50 < sum(rates.onsets(detector.scan(x).alarm) for x in flights) < 200


def test_false_alarms_per_time_need_a_rate(rng):
    with pytest.raises(EdgeMevtError, match="frame rate"):
        NoveltyDetector(false_alarms="1/day").fit(rng.standard_normal((200, 2)))


@pytest.mark.parametrize(("drift", "chosen"), [("auto", [1]), ([0], [0]), ("off", [])])
def test_drifting_channels(rng, drift, chosen):
    x = wandering(rng)
    x[:, 0] = correlated(rng, len(x))[:, 0]  # correlated, but going nowhere
    detector = NoveltyDetector(drift=drift, components=1).fit(x)
    assert np.flatnonzero(is_unsettled(detector.model.any_bounds)).tolist() == chosen


def test_drift_excuses_more_of_the_same_but_not_a_ramp_without_end(rng):
    training = wandering(rng)
    auto, off = (NoveltyDetector(p=1e-3, drift=drift).fit(training) for drift in ("auto", "off"))
    later = wandering(rng) + np.array([0, 1])
    assert auto.scan(later).alarm.mean() < 0.02 < off.scan(later).alarm.mean()
    for sign in (1, -1):
        assert 1 < rates.ramp_alarms_from(auto, training, 1, sign) < 3


def test_artefacts_in_training_cost_no_sensitivity(rng):
    x = rng.standard_normal((5000, 2))
    x[[500, 2100, 4000], 0] = 1e4, -300, 800
    detector = NoveltyDetector(p=1e-3).fit(x)
    assert detector.scan([[7.0, 0]]).alarm[0]
    reported = detector.model.metadata.training.extremes
    assert {episode.channel for episode in reported if episode.set_aside} == {0}
    assert {episode.frame for episode in reported if episode.set_aside} == {500, 2100, 4000}


def test_a_heavy_tail_on_one_channel_does_not_deafen_another(rng):
    def stream(frames):
        return np.c_[rng.standard_t(2, frames), rng.standard_normal(frames)]

    detector = NoveltyDetector(p=1e-3, components=1).fit(stream(30_000))
    assert detector.scan([[0, 12.0]]).channel[0] == 1
    assert ratio(detector, stream(500_000)) < 2


@pytest.mark.parametrize(
    "splits",
    [rates.tennessee_splits, lambda: rates.cmapss_splits("FD001", repeats=1)],
    ids=["tennessee", "cmapss"],
)
def test_the_rate_holds_on_public_data(data, splits):
    splits = splits()
    judges = [rates.judge_of(NoveltyDetector(10, p=0.05).fit(s.training)) for s in splits]
    reached, windows = rates.normal_counts(splits, judges, 10).sum(axis=0)
    assert 0.025 < reached / windows < 0.1
