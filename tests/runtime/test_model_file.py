import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_mevt import NoveltyDetector, load
from edge_mevt.files import replacing
from edge_mevt.runtime import compiler
from edge_mevt.runtime.model import Model
from tests.support import mixture, noise


@given(
    st.lists(st.text(min_size=1), min_size=1, max_size=6, unique=True),
    st.integers(1, 500),
    st.floats(1e-12, 0.5),
    st.booleans(),
)
def test_a_model_survives_its_file(names, window, p, latch):
    parts = mixture(len(names), 1)
    settings = {
        "window": window,
        "rank": 1 + window // 3,
        "p": p,
        "latch": latch,
        "missing": {0: 7},
    }
    model = NoveltyDetector.from_mixture(*parts, channels=names, **settings).model
    again = Model.decode(model.encode())
    assert again.encode() == model.encode()
    assert (again.names, again.window, again.latch) == (names, window, latch)


def test_load_restores_settings_and_bits(tmp_path):
    x = noise(900)
    detector = NoveltyDetector(9, 2, false_alarms="2/day", rate=1, drift=[1], hold={0: 3}).fit(x)
    detector.save(tmp_path / "m.mevt")
    loaded = load(tmp_path / "m.mevt")
    assert loaded.get_params() == detector.get_params()
    assert loaded.summary() == detector.summary()
    assert loaded.scan(3 * x).records.tobytes() == detector.scan(3 * x).records.tobytes()


def test_the_bytes_are_as_documented():
    data = NoveltyDetector.from_mixture(*mixture(3, 2), window=7, rank=2).model.encode()
    head = struct.unpack_from("<4s9I", data)
    assert head == (b"MEVT", zlib.crc32(data[8:]), 1, len(data), 8, 3, 2, 7, 2, 0)


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("format-*/*.mevt")), ids=lambda p: p.stem
)
def test_files_of_released_formats_still_give_their_bits(path):
    detector = load(path)
    x = (
        (np.arange(3000)[:, None] * [37, 53] % 101 - 50)
        / 25
        * np.linspace(0.2, 6, 3000)[:, None] ** 2
    )
    expected = int(path.stem.rpartition("-")[2], 16)  # the CRC of its verdicts when it was written
    assert zlib.crc32(detector.scan(x).records.tobytes()) == expected
    assert detector.summary()


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "m").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"half of the new")
        raise KeyboardInterrupt
    assert [p.read_bytes() for p in tmp_path.iterdir()] == [b"old"]


def test_the_cache_survives_damage_and_a_disk_that_cannot_be_written(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGE_MEVT_CACHE", str(tmp_path))
    assert (
        compiler._cached("x", lambda: b"first")
        == compiler._cached("x", lambda: b"second")
        == b"first"
    )
    (entry,) = tmp_path.iterdir()
    entry.write_bytes(entry.read_bytes()[:-1])
    assert compiler._cached("x", lambda: b"third") == b"third"
    monkeypatch.setenv("EDGE_MEVT_CACHE", str(entry / "under a file"))
    assert compiler._cached("x", lambda: b"fourth") == b"fourth"
