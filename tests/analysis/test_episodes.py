import numpy as np

from edge_mevt import NoveltyDetector, Reason, State
from edge_mevt.analysis.episodes import Tally, episode_row
from edge_mevt.analysis.evaluation import evaluate
from edge_mevt.analysis.report.probe import extremity, normal_span
from edge_mevt.model.abi import VERDICT
from edge_mevt.runtime.stream import Verdicts
from tests.references.rig import rig
from tests.references.simulated import noise


def tallied(*runs, chunk=7):
    """Each run is frames, state, channel, reason and partner."""
    records = [(1, 1, state, state == State.ALARM, 0, *cause) for _, state, *cause in runs]
    records, tally = np.repeat(np.array(records, VERDICT), [run[0] for run in runs]), Tally()
    for start in range(0, len(records), chunk):
        own = Verdicts(records[start : start + chunk])
        tally.add(own, np.full(len(own), np.nan), str)
    return tally


def test_the_reason_and_partner_are_the_main_channels_commonest():
    (episode,) = tallied(
        (9, State.ALARM, 0, Reason.TOO_HIGH, -1),
        (4, State.ALARM, 1, Reason.SPIKE, -1),
        (3, State.ALARM, 1, Reason.OUT_OF_LINE, -1),
        (1, State.ALARM, 1, Reason.OUT_OF_LINE, 0),
        (2, State.ALARM, 1, Reason.OUT_OF_LINE, 2),
    ).episodes
    assert episode_row(episode, "abc")[1:5] == ("19 frames", "alarm", "b", "out of line with c")


def test_unfamiliar_stretches_do_not_crowd_out_faults():
    flicker = [(1, State.UNFAMILIAR, -1, 0, -1), (1, State.NORMAL, -1, 0, -1)] * 9
    tally = tallied(*flicker, (1, State.SENSOR_FAULT, 0, 0, -1))
    assert [episode.state for episode in tally.notable(2)] == [State.UNFAMILIAR, State.SENSOR_FAULT]
    assert tally.onsets[State.UNFAMILIAR] == 9


def test_the_single_frame_baseline_is_the_density_alone():
    x, labels = noise(3000), np.arange(3000) >= 2000
    detector = NoveltyDetector(components=1, limits={0: (None, 1)}).fit(x)
    x[labels, 1] += 2
    curve = evaluate(detector.model, [[np.c_[x, labels]]])[1][1]
    scores = -detector.log_density(x) - detector.model.metadata.least_score
    assert curve.name == "single frame"
    np.testing.assert_allclose(curve.event, np.sort(scores[labels]), atol=1e-5)


def test_the_reports_region_is_where_a_first_frame_does_not_alarm():
    detector = NoveltyDetector(components=1, context=[0], limits={1: (None, 120)}).fit(rig(3000))
    load, inflow = np.random.default_rng(0).uniform([0, 0], [100, 200], (300, 2)).T
    first = [detector.stream().push([a, b, np.nan]) for a, b in zip(load, inflow, strict=True)]
    inside = extremity(detector.model, {0: load, 1: inflow}) < 1
    assert inside.tolist() == [verdict.state == State.WARMING for verdict in first]
    assert {verdict.state for verdict in first} == {State.WARMING, State.ALARM, State.UNFAMILIAR}
    assert 118 < normal_span(detector.model, 1)[1] <= 120
