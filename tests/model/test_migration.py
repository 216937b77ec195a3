"""The files in format-1 were written by release 0.1.0."""

import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import wavfile

from edge_mevt import EdgeMevtError, load
from edge_mevt.arrays import runs
from edge_mevt.model.codec import for_device

FOLDER = Path(__file__).with_name("format-1")
SAWTOOTH = np.arange(3000)[:, None] * [37, 53] % 101 - 50


def released(kind):
    (path,) = FOLDER.glob(f"{kind}-*.mevt")
    return path


def released_fields(verdicts):
    """A verdict had only its first 12 bytes."""
    return verdicts.records.view(np.uint8).reshape(len(verdicts), -1)[:, :12].tobytes()


@pytest.mark.parametrize("kind", ["mixture", "blank", "peaks"])
def test_a_model_still_gives_its_bits_and_its_summary(kind, tmp_path):
    x = SAWTOOTH / 25 * np.linspace(0.2, 6, 3000)[:, None] ** 2
    expected = int(released(kind).stem[-8:], 16)  # the CRC of its verdicts when it was written
    (old := load(released(kind))).save(tmp_path / "new.mevt")
    new = load(tmp_path / "new.mevt")
    assert {zlib.crc32(released_fields(one.scan(x))) for one in (old, new)} == {expected}
    assert new.summary() == old.summary()
    assert "no metadata" not in old.summary()


def test_a_model_with_drift_still_gives_its_alarms():
    x = SAWTOOTH / [50, 200] + np.arange(3000)[:, None] * [0, 1 / 75]
    x[500:520, 1] += 3
    x[1000:1010, 0] += 5
    starts, stops = runs(load(FOLDER / "drift.mevt").scan(x).alarm)
    assert (starts.tolist(), stops.tolist()) == (
        [500, 1000, 1787],
        [550, 1039, 3000],
    )  # as 0.1.0 gave


@pytest.mark.parametrize("kind", ["blank", "peaks"])
@pytest.mark.parametrize("started_from", ["array", "file"])
def test_saved_learning_still_restores(kind, started_from, tmp_path):
    """Each device ran an export's C array or the whole file, and was given SAWTOOTH / 125."""
    saved = (FOLDER / f"{kind}-from-{started_from}.learnt").read_bytes()
    load(released(kind)).save(tmp_path / "new.mevt")
    detector = load(tmp_path / "new.mevt")
    taught, restored = detector.stream(), detector.stream()
    taught.scan(SAWTOOTH / 125)
    restored.restore(saved + b"\xff" * 64)
    assert restored.learnt() == taught.learnt()
    with pytest.raises(EdgeMevtError, match="checksum"):
        restored.restore(saved[:-1] + bytes([saved[-1] ^ 1]))
    with pytest.raises(EdgeMevtError, match=r"another model|learns nothing"):
        detector.with_learnt(saved).stream().restore(saved)


@pytest.mark.parametrize("kind", ["blank", "peaks"])
def test_a_new_export_takes_what_an_old_one_saved(kind, tmp_path):
    (tmp_path / "array").write_bytes(for_device(load(released(kind)).model))
    stream, saved = load(tmp_path / "array").stream(), FOLDER / f"{kind}-from-array.learnt"
    stream.restore(saved.read_bytes())
    assert stream.learnt() == saved.read_bytes()


@pytest.mark.parametrize("kind", ["bands256", "bands16"])
def test_a_model_of_a_waveform_still_gives_its_verdicts(cli, kind, tmp_path):
    i = np.arange(64000)
    fault = 1500 * np.sin(i * 2.06) * np.clip(i - 32000, 0, None) / 32000
    samples = 1500 * (i * i * 37 % 1009 - 504) / 504 + 4000 * np.sin(i * 0.3) + fault
    wavfile.write(tmp_path / "x.wav", 8000, samples.astype(np.int16))
    load(released(kind)).save(tmp_path / "new.mevt")
    for model in (released(kind), tmp_path / "new.mevt"):
        assert cli("scan", model, tmp_path / "x.wav", "-o", tmp_path / "scores.csv").code == 0
        scores = pd.read_csv(tmp_path / "scores.csv")
        said = " ".join(scores["state"] + scores["channel"].fillna(""))
        assert zlib.crc32(said.encode()) == int(released(kind).stem[-8:], 16)
