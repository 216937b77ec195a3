"""The front end against SciPy, and the host's lanes against the device's way of taking samples."""

from copy import copy
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal, stats

from edge_mevt import EdgeMevtError, NoveltyDetector, Reason, State, load
from edge_mevt.model.abi import STATUS, VERDICT, ffi
from edge_mevt.model.codec import decode, encode, for_device
from edge_mevt.model.front_end import FrontEnd
from edge_mevt.runtime.analyser import Analyser
from edge_mevt.runtime.kernel import aligned, host_kernel
from tests.references.simulated import noise, vibration, with_tone
from tests.support import resealed, standard


@cache
def detector():
    return NoveltyDetector(sample_rate=8000, fft_size=64).fit(vibration(2))


@given(
    st.integers(4, 12),
    st.integers(1, 6),
    st.floats(0.01, 3.1),
    st.integers(-6, 6),
    st.integers(0, 9),
)
def test_the_features_are_scipys(bits, axes, turn, decade, seed):
    size = 1 << bits
    line = np.sin(turn * np.arange(12 * size))[:, None]
    x = (10.0**decade * (30 + line + 0.01 * noise(12 * size, axes, seed))).astype(np.float32)
    edges = np.unique(np.geomspace(1, size // 2 + 1, 30).round().astype(int))
    front = FrontEnd.of(1, axes, edges, has_moments=True)
    got = Analyser(front).frames(x).reshape(-1, axes, front.features)

    x = x.astype(float)
    settings = {"detrend": "constant", "boundary": None, "padded": False, "scaling": "psd"}
    density = 2 * np.abs(signal.stft(x.T, nperseg=size, **settings)[2].transpose(2, 0, 1)) ** 2
    bands = 10 * np.log10(np.add.reduceat(density / size, edges[:-1], axis=2) + 1e-20)
    strong = bands > bands.max(axis=2, keepdims=True) - 60
    strong[..., 0] &= bands[..., 0] > 20 * (decade - 2)  # a float32 mean is good to 140 dB below it
    assert_allclose(got[..., :-3][strong], bands[strong], atol=0.01)
    frames = np.lib.stride_tricks.sliding_window_view(x, size, axis=0)[:: size // 2]
    rms, peak = frames.std(axis=2), np.abs(frames - frames.mean(axis=2, keepdims=True)).max(axis=2)
    moments = np.stack([rms, peak / rms, stats.kurtosis(frames, axis=2, fisher=False)], axis=2)
    assert_allclose(got[..., -3:], moments, rtol=1e-3)


class Firmware:
    def __init__(self, model):
        data, self.kernel = for_device(model), host_kernel()
        self.model = aligned(data)
        self.state = ffi.new("uint32_t[]", self.kernel.state_size(self.model, len(data)) // 4)
        assert self.kernel.init(self.state, ffi.sizeof(self.state), self.model, len(data)) == 0

    def push(self, samples, room=200):
        self.verdicts = np.full(room, 0xFF, np.uint8).repeat(16).view(VERDICT)
        out, count = ffi.from_buffer("edge_mevt_verdict[]", self.verdicts), len(samples)
        if samples.dtype == np.int16:
            given = ffi.from_buffer("int16_t[]", samples)
            return self.kernel.push_samples_i16(self.state, given, count, 2**-15, out, room)
        return self.kernel.push_samples(
            self.state, ffi.from_buffer("float[]", samples), count, out, room
        )


@given(st.lists(st.integers(0, 3000), max_size=12), st.sampled_from([0, np.nan, np.inf, 1e30]))
def test_any_chunking_gives_the_same_bits_from_c_and_python(cuts, oddity):
    counts = (with_tone(vibration(0.375, 1), 1, 0.2) * 2**15).astype(np.int16)
    x = counts / np.float32(2**15)
    x[777, 2] += oddity
    expected, firmware, stream = detector().scan(x), Firmware(detector().model), detector().stream()
    from_c, from_python = b"", b""
    for i, rows in enumerate(np.split(np.arange(len(x)), sorted(cuts))):
        made = firmware.push(counts[rows] if i % 2 and 777 not in rows else x[rows])
        from_c += firmware.verdicts[:made].tobytes()
        stream = copy(stream)
        from_python += stream.scan(x[rows]).records.tobytes()
    assert from_c == from_python == expected.records.tobytes()
    assert expected.alarm[-1]


def test_one_sample_at_a_time_and_a_reset_or_an_inhibit_drops_what_was_held():
    x, stream = vibration(0.02, 1), detector().stream()
    for forget in (stream.reset, lambda: (stream.inhibit(), stream.inhibit(False))):
        stream.scan(x[:50])
        forget()
        verdicts = [stream.push(sample) for sample in x]
        assert [i + 1 for i, verdict in enumerate(verdicts) if verdict] == [64, 96, 128, 160]
        assert verdicts[-1].score == detector().scan(x).score[-1]


def test_too_little_room_takes_no_sample_and_is_never_calm():
    firmware, x = Firmware(detector().model), vibration(0.016, 1)
    assert firmware.push(x, room=2) == STATUS["TRUNCATED"]
    assert firmware.verdicts["state"][0] == 0
    assert firmware.push(x, room=3) == 3
    assert firmware.verdicts.tobytes() == detector().scan(x).records.tobytes()
    assert Firmware(standard().model).push(x) == STATUS["WRONG_SHAPE"]


@pytest.mark.parametrize(
    ("rows", "value", "state"),
    [(900, np.inf, State.ALARM), (900, -3e38, State.ALARM), (slice(900, None), 0.5, State.ALARM)],
)
def test_an_infinite_sample_or_a_frozen_axis_alarms(rows, value, state):
    x = vibration(0.15, 1)
    x[rows, 1] = value
    verdicts = detector().scan(x)
    assert verdicts.state[-1] == state
    assert detector().channels[verdicts.channel[-1]].startswith("x1 ")


def test_a_missing_sample_costs_its_axis_two_frames_and_a_lost_axis_is_a_fault():
    x = vibration(1, 1)
    x[900, 1] = x[3000:, 2] = np.nan
    verdicts = detector().scan(x)
    assert np.flatnonzero(verdicts.degraded[:90]).tolist() == [27, 28]
    assert not verdicts.alarm.any()
    assert verdicts.state[-1] == State.SENSOR_FAULT


def test_the_file_keeps_it_whole_and_a_bare_model_still_names_its_bands(tmp_path):
    model, x = detector().model, with_tone(vibration(0.5, 1), 2, 0.2)
    assert encode(decode(encode(model))) == encode(model)
    (tmp_path / "bare").write_bytes(for_device(model))
    verdicts = (bare := load(tmp_path / "bare")).scan(x)
    assert_array_equal(verdicts.records, detector().scan(x).records)
    assert (bare.channels, bare.sample_rate) == (detector().channels, 8000)
    assert verdicts.reason[-1] == Reason.TOO_HIGH


@given(st.integers(0, 4), st.sampled_from([0, -1, 2, 7, 24, 128, 1 << 16, 1 << 30]))
def test_a_front_end_that_does_not_add_up_is_refused(word, value):
    data, front = bytearray(for_device(detector().model)), detector().model.front_end
    np.frombuffer(data, "<i4", 5, len(data) - len(front.encode()))[word or 2] = value
    assert host_kernel().state_size(aligned(resealed(data)), len(data)) == STATUS["OUT_OF_RANGE"]


def test_a_node_outside_the_bands_is_refused():
    front = detector().model.front_end
    damaged = replace(detector().model, front_end=replace(front, band_of=front.band_of + 1))
    with pytest.raises(EdgeMevtError, match="out of range"):
        NoveltyDetector()._adopt(damaged)
