"""Instructions, flash and RAM on an emulated Cortex-M4F, beside emlearn's density alone."""

import tempfile
from pathlib import Path

from benchmarks import shapes
from benchmarks.tables import print_table
from edge_mevt import NoveltyDetector, State
from edge_mevt.export.bundle import bundle
from edge_mevt.stats.mixture import Mixture
from tests.references.chip import Chip, our_chip, worst_found

_EMLEARN = """#include "gmm.h"
static float scratch[64], score;
int start(void) { return 0; }
int control(void) { return 0; }
int step(const float *x) { return gmm_score(x, %d, scratch, &score); }
"""
_SEARCHED = 2000  # frames


def measure(kind: str, mixture: Mixture, folder: Path) -> list[object]:
    n, detector = mixture.n, shapes.MAKERS[kind](mixture)
    x = shapes.frames(mixture, 100)
    include = shapes.emlearn_header(mixture, str(folder / "gmm.h"))
    peer = Chip(folder, _EMLEARN % n, f"-I{include}", "-lm")
    theirs = peer.instructions(x[:30]).max()

    ours, made = our_chip(detector.model, folder)
    assert not (detector.scan(x).state == State.ALARM).any()
    calm, worst = ours.instructions(x).max(), worst_found(ours, x, _SEARCHED)
    sizes, from_source = made.sizes, our_chip(detector.model, folder, as_source=True)[0]
    return [
        f"{kind}, {n}, {mixture.K}",
        theirs,
        *(f"{count:,} ({theirs / count:.1f}×)" for count in (calm, worst)),
        f"{worst / calm:.1f}×",
        made.worst_instructions,
        from_source.instructions(x).max(),
        sizes["kernel"] + sizes["model"],
        sizes["state"] + sizes["stack"],
        peer.flash,
    ]


def widest_stack() -> list[object]:
    x = shapes.frames(shapes.random_mixture(64, 2), 5000)
    wide = NoveltyDetector(components=2).fit(x), NoveltyDetector.blank(64)
    return [bundle(detector.model, "cortex-m4f", "d").sizes["stack"] for detector in wide]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        mixtures = [shapes.random_mixture(*shape) for shape in shapes.HEADLINE]
        rows = [measure(kind, one, Path(folder)) for kind in shapes.MAKERS for one in mixtures]
    header = ["detector, n, K", "emlearn", "calm", "worst found", "over calm", "stated bound"]
    header += ["calm, from C source", "flash, bytes", "RAM, bytes", "emlearn's flash"]
    print_table("Instructions for a frame, emulated Cortex-M4F, window 30", header, rows)
    print_table("Bytes of stack at 64 channels", ["default", "Gaussian learner"], [widest_stack()])


if __name__ == "__main__":
    main()
