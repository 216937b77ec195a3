"""Each target gives the host's bits, within the stack that the export reports."""

import numpy as np
import pytest
from scipy.signal import lfilter

from edge_mevt import NoveltyDetector, PeakDetector, Reason, State, load
from edge_mevt.export.bundle import Capacity, bundle
from edge_mevt.export.self_test import self_test
from edge_mevt.export.targets import TARGETS
from edge_mevt.model.abi import FEATURE, STATUS, VERDICT
from edge_mevt.model.bounds import is_unsettled, with_role
from edge_mevt.model.codec import for_device
from tests.references.datasets import icu
from tests.references.simulated import noise
from tests.support import draw, mixture, roughen, standard


@pytest.fixture(scope="module", params=["simulated", "real"])
def bedside(request):
    """A recording with its own dropouts, and the total of an infusion that follows its pulse."""
    if request.param == "real":
        request.getfixturevalue("data")
        patients = (patient.frames[:3000] for patient in icu("C1"))
        x = next(x for x in patients if 0.02 < np.isnan(x).mean() < 0.2)
    else:
        x = ([80, 16, 97, 85] + [8, 3, 1, 9] * noise(3000, 4, ar1=0.9)).round()
        x[np.random.default_rng(0).random(x.shape) < 0.03] = np.nan
    pulse = np.nan_to_num(x[:, 0])
    return np.c_[pulse, x[:, 1:], np.cumsum(pulse / 8 + 3 * noise(len(x), 1)[:, 0] ** 2)]


@pytest.fixture(scope="module", params=[None, [1]], ids=["default", "context"])
def banks(request, bedside):
    """Two detectors of one shape, the first with every feature, and the recording made worse."""
    limit = float(np.nanquantile(bedside[:, 3], 0.99))
    settings = {"components": 3, "drift": [0, 3], "hold": {2: 4}, "missing": {0: 0}, "p": 0.01}
    settings |= {"context": request.param, "limits": {3: (None, limit)}}
    ranked = NoveltyDetector(20, 3, **settings).fit(bedside[:1500])
    plain = NoveltyDetector(8, **settings).fit(bedside[:1500])
    features = ["MARKERS", "HOLD", "BOUNDS", "BANK", "RANK", *["CONTEXT"] * bool(request.param)]
    assert ranked.model.shape.features == sum(FEATURE[name] for name in features)
    assert np.flatnonzero(is_unsettled(ranked.model.bounds)).tolist() == [0, 3]
    assert np.flatnonzero(with_role(ranked.model.bounds, "TOTALISER")).tolist() == [4]
    rough = np.r_[roughen(bedside), bedside[:600]]  # and the total starts again
    rough[300:400, 1] += 500
    result = ranked.scan(rough)
    assert {State.NORMAL, State.ALARM, State.NO_DATA} <= set(result.state)
    assert (State.UNFAMILIAR in result.state) == bool(request.param)
    assert result.degraded.any() and Reason.PAST_LIMIT in plain.scan(rough).reason
    return ranked, plain, rough


@pytest.mark.parametrize("target", ["host", *TARGETS])
def test_every_target_gives_the_hosts_bits(program, banks, target):
    ranked, plain, frames = banks
    built = program(ranked, target)
    built.agrees(ranked, frames)
    built.agrees(plain, frames)


@pytest.mark.parametrize("target", ["host", *TARGETS])
def test_every_target_gives_the_bits_of_the_papers_detector(program, target):
    parts = mixture(4, 3)
    detector = NoveltyDetector.from_mixture(*parts, window=20, rank=3, hold=2, missing=0)
    program(detector, target).agrees(detector, roughen(draw(parts, 1500)))


def plant(count=3000):
    """A load, a flow that follows it, that flow's total, and a temperature that wanders."""
    load, error, warmth = noise(count, 3, ar1=0.9).T
    flow = 20 + 2 * load + 0.2 * error
    return np.c_[50 + 5 * load, flow, flow.cumsum(), np.linspace(20, 30, count) + 0.1 * warmth]


def fitted(columns, **settings):
    return lambda: NoveltyDetector(components=2, **settings).fit(plant()[:, columns])


LEARNERS = {
    "gaussian": lambda: NoveltyDetector.blank(6, learn=300),
    "blank peaks": lambda: PeakDetector.blank(6),
    "fitted peaks": lambda: PeakDetector(side="both").fit(50 + noise(500, 6, 1, 0.5)),
}


@pytest.mark.parametrize("target", ["cortex-m4f", "cortex-m0"])
@pytest.mark.parametrize("kind", LEARNERS)
def test_a_chip_learns_the_hosts_bits(program, kind, target):
    detector, frames = LEARNERS[kind](), roughen(50 + noise(2500, 6, ar1=0.5))
    assert {State.NORMAL, State.ALARM} <= set(detector.scan(frames).state)
    program(detector, target).agrees(detector, frames)


KINDS = LEARNERS | {
    "one channel": lambda: standard(1),
    "long rank": lambda: standard(window=400, rank=300, tail="exact"),
    "latched": lambda: standard(latch=True, hold=3, missing=0),
    "strict": lambda: standard(p=1e-15),
    "drifting": lambda: NoveltyDetector(5, 3, drift=[0, 1]).fit(noise(3000, 2, 0, 0.99)),
    "constant channel": lambda: NoveltyDetector(components=1).fit(np.c_[noise(900), np.ones(900)]),
    "ranked learner": lambda: NoveltyDetector.blank(1, learn=10, window=200, rank=150),
    "minima": lambda: PeakDetector(side="min", method="subsample").fit(noise(900)),
    "long sets": lambda: PeakDetector.blank(2, set_size=200),
    "baseline last": fitted([0, 1, 2, 3]),
    "totaliser first": fitted([2, 0, 1]),
    "totaliser last": fitted([0, 1, 2], rank=15),
    "totaliser alone": fitted([2], rank=2),
    "context first": fitted([0, 1, 2, 3], context=[0]),
    "context between": fitted([1, 0, 3], context=[1], rank=30),
    "context last": fitted([3, 2, 0], context=[2], rank=4),
    "limits inside the logs": fitted([0, 1], limits={0: (51, None), 1: (None, 23)}),
    "single frames": fitted([0, 1, 2], window=1),
    "smooth": lambda: NoveltyDetector(drift="off").fit(
        lfilter([1], [1, -0.99], noise(9000, 2, 0, 0.99), axis=0)
    ),
    "switched": lambda: NoveltyDetector().fit(
        np.arange(3000)[:, None] // 200 % 2 * [1, 30] + noise(3000) * [0, 1]
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_self_test_ends_in_an_alarm(kind):
    frames, steps, _ = self_test(KINDS[kind]().model)
    first, gap, last = (np.frombuffer(step.verdict, VERDICT)[0] for step in steps)
    assert first["state"] in (State.WARMING, State.NORMAL)
    assert np.isnan(frames[steps[1].first]).any() and not gap["alarm"]
    assert last["state"] == State.ALARM and last["reason"] != Reason.NONE


def test_the_self_test_fails_when_a_byte_is_altered(program):
    built = program(standard())
    path, frames = built.folder / "program", noise(1)
    sound, (test_frames, steps, _) = path.read_bytes(), self_test(built.model)
    for part, status in [
        (test_frames[steps[1].first, 1].tobytes(), "SELF_TEST_FAILED"),
        (steps[0].verdict, "SELF_TEST_FAILED"),
        (for_device(built.model)[-40:], "BAD_CHECKSUM"),
    ]:
        altered = bytearray(sound)
        altered[sound.rindex(part) + 2] ^= 0x10
        path.write_bytes(altered)
        assert built(frames)["self_test"] == STATUS[status]
    altered = bytearray(sound)
    altered[sound.index(steps[2].verdict) + VERDICT.fields["partner"][1]] ^= 1
    path.write_bytes(altered)
    assert built(frames)["self_test"] == STATUS["SELF_TEST_FAILED"]


def test_a_specialised_build_takes_a_like_model_and_no_other_shape(program, cli, tmp_path):
    for seed, name in enumerate("ab"):
        x = draw(mixture(3, 2 + seed, seed), 2000)
        np.savetxt(tmp_path / f"{name}.csv", x, delimiter=",", header="u,v,w", comments="")
    old, new = tmp_path / "old.mevt", tmp_path / "new.mevt"
    assert cli("fit", tmp_path / "a.csv", "-o", old, "--components", 2).code == 0
    refit = ("fit", tmp_path / "b.csv", "-o", new, "--like", old)
    assert "a longer window" in cli(*refit, "--window", 60).err
    assert "(rank)" in cli(*refit, "--rank", 2).err
    assert cli(*refit, "--p", 0.01).code == 0

    built = program(load(old), "cortex-m4f")
    built.agrees(load(new), roughen(x))
    parts = mixture(3, 2)
    names = {"channels": list("uvw")}
    ranked = NoveltyDetector.from_mixture(*parts, rank=2, **names)
    for other in (standard(3, **names), standard(2), ranked):
        got = built(x[:1], other.model)
        assert (got["init"], got["pushed"][0]["state"]) == (STATUS["WRONG_SHAPE"], 0)
    longer = NoveltyDetector(60, components=2).fit(x, **names)
    assert built(x[:1], longer.model)["init"] == STATUS["STATE_TOO_SMALL"]


def test_a_generic_build_takes_models_up_to_its_capacity(program):
    built = program(standard(), "cortex-m4f", Capacity(5, 4, 50))
    for n, K, window, rank in [(1, 1, 1, 1), (3, 2, 9, 9), (5, 4, 50, 1), (5, 4, 50, 7)]:
        parts = mixture(n, K)
        settings = {"window": window, "rank": rank, "hold": 2, "latch": n == 3}
        built.agrees(NoveltyDetector.from_mixture(*parts, **settings), roughen(draw(parts, 600)))
    frames = np.c_[plant(), noise(3000, 1, 7)]
    for rank in (1, 7):
        largest = NoveltyDetector(50, rank, components=4, context=[0], limits={1: (0, 25)})
        built.agrees(largest.fit(frames), roughen(frames[:600]))
    for other in (standard(6), NoveltyDetector.from_mixture(*mixture(2, 5))):
        assert built(noise(1), other.model)["init"] == STATUS["WRONG_SHAPE"]
    assert built(noise(1), standard(5, window=500).model)["init"] == STATUS["STATE_TOO_SMALL"]


def test_a_generic_learner_takes_the_largest_of_its_kind(program):
    frames, capacity = noise(900, 4), Capacity(4, 7, 30)
    built = program(NoveltyDetector.blank(1, learn=10), "cortex-m4f", capacity)
    built.agrees(NoveltyDetector.blank(4, rank=2), frames)
    built = program(PeakDetector.blank(1), "cortex-m4f", capacity)
    built.agrees(PeakDetector.blank(4, set_size=20, subsample=10, side="both"), frames)
    built.agrees(standard(4), frames)
    built.agrees(NoveltyDetector(components=7).fit(frames), frames)


@pytest.mark.parametrize("kind", ["mixture", "gaussian", "blank peaks"])
def test_six_channels_fit_8_kb_of_flash_and_1_kb_of_ram(kind):
    make = LEARNERS.get(kind, lambda: NoveltyDetector.from_mixture(*mixture(6, 15), window=30))
    sizes = bundle(make().model, "cortex-m4f", "d").sizes
    assert sizes["kernel"] + sizes["model"] <= 8192
    assert sizes["state"] + sizes["stack"] <= 1024
