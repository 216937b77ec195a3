import json
import struct
import zlib
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_mevt import EdgeMevtError, NoveltyDetector, PeakDetector, load
from edge_mevt.model.abi import HEADER, ffi
from edge_mevt.model.codec import encode, for_device
from edge_mevt.model.file import parse
from edge_mevt.model.metadata import Metadata
from edge_mevt.runtime.kernel import aligned, host_kernel
from tests.references.simulated import noise
from tests.support import mixture, resealed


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
    again = parse(encode(model))
    assert encode(again) == encode(model)
    assert (again.names, again.window, again.latch) == (names, window, latch)


def test_load_restores_settings_and_bits(tmp_path):
    x = noise(900)
    detector = NoveltyDetector(9, 2, false_alarms="2/day", rate=1, drift=[1], hold={0: 3}).fit(x)
    detector.save(tmp_path / "m.mevt")
    loaded = load(tmp_path / "m.mevt")
    assert loaded.get_params() == detector.get_params()
    assert loaded.summary() == detector.summary()
    assert loaded.scan(3 * x).records.tobytes() == detector.scan(3 * x).records.tobytes()


def test_whatever_a_setting_takes_survives_the_file():
    settings = {"window": np.int64(5), "missing": "-99", "hold": {np.int8(1): 2}, "latch": None}
    model = NoveltyDetector.from_mixture(*mixture(2, 1), **settings).model
    assert parse(encode(model)).settings == model.settings


def test_the_bytes_are_as_documented():
    model = NoveltyDetector.from_mixture(*mixture(3, 2), window=7, rank=2).model
    bare = for_device(model)
    data, identity = encode(model), zlib.crc32(bare[16:72] + bytes(4) + bare[76:])
    head = struct.unpack_from("<4s9I32xI", data)
    assert head == (b"MEVT", zlib.crc32(data[8:]), 2, len(data), 8, 3, 2, 7, 2, 0, identity)


DETECTORS = {
    "mixture": lambda: NoveltyDetector(9, 2, p=0.01, latch=True).fit(noise(900)),
    "learner": lambda: NoveltyDetector.blank(2, learn=100, p=0.01),
    "peaks": lambda: PeakDetector(side="both", p=0.01).fit(noise(900)),
}


@pytest.mark.parametrize("kind", DETECTORS)
def test_no_damage_escapes_as_another_error(kind, tmp_path):
    data = encode(DETECTORS[kind]().model)
    for length in range(len(data)):
        with pytest.raises(EdgeMevtError, match="cut short"):
            parse(data[:length])
    for field in ("features", "channels", "components", "window", "knots", "alarm_level"):
        for value in (-1, 2**31 - 1) if HEADER[field].kind == "i" else (np.nan,):
            (tmp_path / "m").write_bytes(resealed(data, **{field: value}))
            with pytest.raises(EdgeMevtError, match="out of range"):
                load(tmp_path / "m")
    for old, new in [
        (b'"p": 0.01', b'"p": "xx"'),
        (b'"target"', b'"tarpit"'),
        (b'"x0", ', b" " * 6),
    ]:
        with pytest.raises(EdgeMevtError, match="metadata"):
            parse(resealed(data.replace(old, new)))


@pytest.mark.parametrize("kind", DETECTORS)
def test_a_model_without_metadata_works_everywhere(kind, cli, tmp_path):
    detector, x = DETECTORS[kind](), np.vstack([noise(300), 9 + noise(30)])
    (path := tmp_path / "bare.mevt").write_bytes(for_device(detector.model))
    bare = load(path)
    assert type(bare) is type(detector)
    assert bare.offset_ == pytest.approx(np.log(0.01), rel=1e-3)
    assert bare.predict(x).tolist() == detector.predict(x).tolist()
    assert json.loads(cli("info", path, "--json").out)["promise"] == {
        "p": pytest.approx(0.01, 1e-2)
    }
    assert "1% of normal" in bare.summary()
    np.savetxt(log := tmp_path / "log.csv", x, delimiter=",")
    assert cli("scan", path, log, "--report", tmp_path / "r.html").code == 0
    assert cli("export", path, "--target", "cortex-m4f", "-o", tmp_path / "out").code == 0


@pytest.mark.parametrize("kind", ["learner", "peaks"])
def test_what_a_device_learnt_from_the_whole_file_reads_back(kind):
    detector, kernel, x = DETECTORS[kind](), host_kernel(), noise(300).astype(np.float32)
    data = encode(replace(detector.model, metadata=Metadata(channels=detector.channels)))
    assert data != encode(detector.model)
    model, state, learnt = aligned(data), ffi.new("uint32_t[999]"), ffi.new("uint32_t[99]")
    assert kernel.init(state, ffi.sizeof(state), model, len(data)) == 0
    kernel.push_many(state, ffi.from_buffer("float[]", x), 300, ffi.new("edge_mevt_verdict[300]"))
    size = kernel.save_learnt(state, learnt, ffi.sizeof(learnt))
    here, restored = detector.stream(), detector.stream()
    here.scan(x)
    restored.restore(bytes(ffi.buffer(learnt)))
    assert restored.learnt() == here.learnt() == ffi.buffer(learnt)[:size]
