import json
import re

import numpy as np
import pytest

from edge_mevt import NoveltyDetector, PeakDetector
from edge_mevt.export.bundle import Capacity, bundle
from tests.references.chip import our_chip, worst_found
from tests.references.simulated import noise
from tests.support import standard

FRAMES = noise(1500, 5) + 4 * np.random.default_rng(0).integers(3, size=(1500, 1))
DETECTORS = {
    "default": lambda: NoveltyDetector(components=3).fit(FRAMES),
    "everything": lambda: NoveltyDetector(
        9, 4, components=2, drift=[1, 2], context=[0], hold=2, missing=0,
        latch=True, limits={3: (-9, 20)}
    ).fit(FRAMES),
    "paper's": lambda: NoveltyDetector(components=3, tail="psi-gumbel").fit(FRAMES),
    "learner": lambda: NoveltyDetector.blank(5, learn=20),
    "peaks": lambda: PeakDetector(set_size=4, side="both").fit(FRAMES),
}  # fmt: skip


@pytest.fixture(autouse=True)
def toolchain(need):
    need("arm-none-eabi-gcc")


@pytest.mark.parametrize("kind", DETECTORS)
def test_no_frame_passes_the_stated_worst_case(tmp_path, kind):
    chip, made = our_chip(DETECTORS[kind]().model, tmp_path)
    calm = chip.instructions(FRAMES[:40]).max()  # a learner's dearest frame is among these
    worst = max(calm, worst_found(chip, FRAMES, 250))
    assert worst <= made.worst_instructions < 4 * worst
    assert worst < 2.5 * calm or kind not in ("default", "everything")


@pytest.mark.parametrize(
    ("n", "target", "capacity"),
    [(1, "cortex-m33", None), (2, "cortex-m0", None), (3, "cortex-m7", Capacity(3, 2, 40))],
)
def test_other_builds(tmp_path, n, target, capacity):
    model = NoveltyDetector(components=min(n, 2)).fit(FRAMES[:, :n]).model
    chip, made = our_chip(model, tmp_path, target, capacity)
    assert worst_found(chip, FRAMES[:, :n], 60) <= made.worst_instructions


@pytest.mark.parametrize(("K", "capacity"), [(1, None), (3, None), (2, Capacity(20, 2, 30))])
def test_it_stays_close_where_loops_are_not_unrolled(tmp_path, K, capacity):
    frames = noise(1500, 20)
    model = NoveltyDetector(components=K).fit(frames).model
    chip, made = our_chip(model, tmp_path, capacity=capacity)
    worst = worst_found(chip, frames, 20)
    assert worst <= made.worst_instructions < (8 if capacity else 3) * worst


def test_export_states_it_for_cortex_m_alone(cli, tmp_path):
    standard(2).save(model := tmp_path / "m.mevt")
    said = cli("export", model, "--target", "cortex-m4f", "-o", tmp_path / "out", "--json").out
    header = (tmp_path / "out/m_detector.h").read_text()
    assert re.search(f"M_WORST_INSTRUCTIONS {json.loads(said)['worst_instructions']}u", header)
    assert bundle(standard(2).model, "rv32imc", "m").worst_instructions is None


def test_the_stack_at_64_channels():
    model = NoveltyDetector(components=2).fit(noise(1500, 64)).model
    assert bundle(model, "cortex-m4f", "d").sizes["stack"] <= 2048
