"""A detector that could not have alarmed must not pass for a calm one."""

import json
from pathlib import Path

import numpy as np
import pytest

from edge_mevt import NoveltyDetector, PeakDetector
from tests.references.simulated import vibration, with_tone


def test_short_clips_in_a_folder_carry_on_from_each_other(shell):
    detector = NoveltyDetector(sample_rate=8000).fit(vibration(30))
    detector.save("m.mevt")
    faint = with_tone(vibration(0.096 * 50, 1), 1, 0, size=0.012).reshape(50, -1, 3)
    for folder, clips in {"faulty": faint, "sound": vibration(0.96, 2).reshape(10, -1, 3)}.items():
        Path(folder).mkdir()
        for i, clip in enumerate(clips):
            np.save(f"{folder}/{i:02}.npy", clip)

    def in_alarm(outcome):
        return [own["frames_by_state"]["alarm"] for own in json.loads(outcome.out)["recordings"]]

    joined, apart = (shell(f"scan m.mevt faulty sound --json {own}") for own in ("", "--fresh"))
    assert in_alarm(joined) == [*detector.scan(faint).alarm.reshape(50, -1).sum(axis=1), *[0] * 10]
    assert sum(in_alarm(joined)) > 50 and not any(in_alarm(apart))
    assert "59 more files: too short to fill the window of 30 frames" in apart.err
    assert joined.err.count("the model's, 8000 Hz") == 2


def test_scan_says_how_much_was_spent_learning(shell):
    NoveltyDetector.blank(3, learn=60, sample_rate=8000).save("m.mevt")
    np.save("short.npy", vibration(1))
    np.save("long.npy", vibration(4))
    short, long = shell("scan m.mevt short.npy long.npy").out.splitlines()
    assert short == "short.npy: nothing was judged: still learning after 30 frames"
    assert long.endswith("% learning")


@pytest.mark.parametrize("speeds", [(50,), (30, 50), (1, 50)])
def test_a_peak_detector_warns_of_several_speeds(speeds):
    x = np.concatenate([vibration(10, shaft=shaft) for shaft in speeds])
    summary = PeakDetector(sample_rate=8000).fit(x).summary()
    assert ("several speeds" in summary) == (len(speeds) > 1)
