from functools import cache

import numpy as np
import pytest

from edge_mevt import NoveltyDetector, PeakDetector
from edge_mevt.export.bundle import Capacity, bundle
from edge_mevt.export.targets import TARGETS
from edge_mevt.model.abi import STATUS
from tests.export.programs import STRICT, Program, run, tools
from tests.references import datasets
from tests.references.simulated import vibration, with_tone


@cache
def bearing():
    """A model of its youth, and its last snapshots with gaps and extreme values."""
    snapshots = datasets.femto()["3_3"][0]
    samples = snapshots[[3, 5, -1]].reshape(-1, 2).astype(np.float32)
    samples[[700, 3000, 4000, 5000], [0, 1, 0, 1]] = np.nan, 1e-42, np.inf, 1e30
    return NoveltyDetector(sample_rate=25_600).fit(snapshots[:40:2]), samples


@pytest.mark.parametrize("target", ["host", *TARGETS])
def test_every_target_gives_the_hosts_bits(need, data, tmp_path, target):
    need(*tools(target))
    detector, samples = bearing()
    Program(detector.model, target, tmp_path).agrees(detector, samples)


@pytest.mark.parametrize(
    ("make", "capacity"),
    [
        (lambda: PeakDetector(sample_rate=8000, fft_size=64).fit(1e4 * vibration(1)), None),
        (lambda: NoveltyDetector.blank(3, 60, sample_rate=8000, fft_size=64), None),
        (
            lambda: NoveltyDetector(sample_rate=8000, fft_size=2048).fit(1e4 * vibration(9)),
            Capacity(24, 4, 40),
        ),
    ],
)
def test_learners_and_a_generic_build(need, tmp_path, make, capacity):
    need(*tools("cortex-m4f"))
    detector, samples = make(), (1e4 * with_tone(vibration(1, 1), 0, 0.7)).round()
    Program(detector.model, "cortex-m4f", tmp_path, capacity).agrees(detector, samples)


def test_the_example_runs_and_the_self_test_notices_a_wrong_front_end(need, data, tmp_path):
    need("cc")
    program = Program(bearing()[0].model, "host", tmp_path)
    run(f"cc -std=c99 {STRICT} example.c d_detector.c libd_kernel.a", tmp_path)
    assert run("./a.out", tmp_path).startswith(b"state ")
    source = tmp_path / "d_detector.c"
    source.write_text(source.read_text().replace("- 32768", "- 32768 + (sample == 300) * 99"))
    program.link()
    assert program(bearing()[1][:1])["self_test"] == STATUS["SELF_TEST_FAILED"]


def test_only_a_model_of_a_waveform_pays_for_the_front_end():
    made = bundle(NoveltyDetector.blank(2).model, "cortex-m4f", "d")
    assert b"push_samples" not in made.files["libd_kernel.a"] + made.files["d_detector.h"]
