"""A pump rig's run with a fault, for every source to deliver."""

import csv
from functools import cache

import numpy as np

from edge_mevt import NoveltyDetector
from tests.references import datasets
from tests.support import states


@cache
def _fitted():
    frames, names = datasets.skab_experiments()[0].frames, list(datasets.skab_normal().columns)
    return NoveltyDetector(rate=1).fit(frames[: datasets.SKAB_TRAINING], channels=names), frames


def skab_run(folder):
    """Saves the detector as `model`."""
    detector, frames = _fitted()
    detector.save(folder / "model")
    return detector, frames


def assert_scans_verdicts(out, detector, frames):
    rows = [row for row in csv.DictReader(out.splitlines()) if row["frame"]]
    verdicts = detector.scan(frames)
    assert 0 < verdicts.alarm.sum() < len(frames)
    assert [np.float32(row["novelty"]) for row in rows] == list(verdicts.novelty)
    assert [row["state"] for row in rows] == states(verdicts)
    assert [row["channel"] for row in rows] == [
        [*detector.channels, ""][j] for j in verdicts.channel
    ]
