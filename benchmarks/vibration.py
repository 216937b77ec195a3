"""Waveforms from end to end: real faults, the cost on a Cortex-M4F, and speed on the host."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal
from sklearn.mixture import GaussianMixture

from benchmarks import csv_scan, shapes
from benchmarks.tables import print_table
from benchmarks.timing import best_seconds
from edge_mevt import NoveltyDetector, PeakDetector
from edge_mevt.arrays import Floats, runs
from tests.references import datasets
from tests.references.chip import Chip, our_chip
from tests.references.simulated import noise, vibration

KINDS = {"`fit`": NoveltyDetector, "`fit-peaks`": PeakDetector}
_EMLEARN = """#include <eml_fft.h>
static float sines[256], cosines[256], re[512], im[512];
static const EmlFFT table = { 256, sines, cosines };
int start(void) { return eml_fft_fill(table, 512); }
int control(void) { return 0; }
int step(const float *x) { return eml_fft_forward(table, re, im, 512); }
"""

Rows = Iterator[list[object]]


def lives() -> Rows:
    for name, (snapshots, minutes_left) in datasets.femto().items():
        young, row = len(snapshots) * 3 // 10, [name, round(minutes_left[0])]
        for kind in KINDS.values():
            detector = kind(sample_rate=25_600, **{"set_size": 9} if kind is PeakDetector else {})
            detector.fit(snapshots[:young:2])
            alarm = np.array([detector.scan(snapshot).alarm.any() for snapshot in snapshots])
            shares = alarm[1:young:2], alarm[-round(len(alarm) / 50) :]
            row += [f"{own.sum()} of {len(own)}" for own in shares]
            row += [f"{minutes_left[runs(alarm)[0][-1]]:.1f}" if alarm[-1] else "missed"]
        yield row


def fan() -> Rows:
    halves = [np.array_split(datasets.ceiling_fan(speed, 0), 2) for speed in ("off", "low", "high")]
    detector = NoveltyDetector(sample_rate=200).fit([first for first, _ in halves])
    records = [second for _, second in halves] + [
        datasets.ceiling_fan(s, 1) for s in ("low", "high")
    ]
    yield [
        "Frames, one clip after another",
        *(f"{detector.scan(x).alarm.mean():.1%}" for x in records),
    ]
    alone = ([detector.scan(clip).alarm.any() for clip in clips] for clips in records)
    yield ["Clips, each from a fresh state", *(f"{np.mean(own):.1%}" for own in alone)]


def seeded_faults() -> Rows:
    for rate in (12_000, 3200):
        healthy, *faulty = datasets.cwru(rate)
        first, second = np.array_split(healthy, 2)
        for name, kind in KINDS.items():
            detector = kind(sample_rate=rate).fit(first)
            yield [
                f"{rate:,}",
                name,
                *(f"{detector.scan(x).alarm.mean():.1%}" for x in (second, *faulty)),
            ]


def rates(p: float = 0.01, seeds: int = 8) -> Rows:
    makers = {
        "`fit`": lambda x: NoveltyDetector(sample_rate=8000, p=p).fit(x),
        "`fit-peaks`": lambda x: PeakDetector(sample_rate=8000, p=p).fit(x),
        "`blank`": lambda x: NoveltyDetector.blank(3, sample_rate=8000, p=p),
        "`blank --peaks`": lambda x: PeakDetector.blank(3, sample_rate=8000, p=p),
    }
    signals = (lambda t, seed: noise(8000 * t, 3, seed), lambda t, seed: vibration(t, seed, 47))
    for name, make in makers.items():
        shares = [
            [make(own(120, seed)).scan(own(600, 100 + seed)).p[2100:] <= p for seed in range(seeds)]
            for own in signals
        ]
        yield [name, *np.mean(shares, axis=(1, 2)) / p]


def on_a_chip(folder: Path) -> Rows:
    x, speeds = vibration(30), [vibration(30, shaft=shaft) for shaft in (1, 25, 50)]
    detectors = {
        "`fit`, one speed": NoveltyDetector(sample_rate=8000).fit(x),
        "`fit`, three speeds": NoveltyDetector(sample_rate=8000).fit(speeds),
        "`fit --bands 3`, one speed": NoveltyDetector(sample_rate=8000, bands=3).fit(x),
        "`fit-peaks`": PeakDetector(sample_rate=8000).fit(x),
    }
    for name, detector in detectors.items():
        chip, made = our_chip(detector.model, folder)
        counts, sizes = chip.instructions(x[: 13 * 256].reshape(13, -1))[1:], made.sizes
        flash, ram = sizes["kernel"] + sizes["model"], sizes["state"] + sizes["stack"]
        yield [
            name,
            detector.model.shape.components,
            *(f"{n:,}" for n in (counts.max(), flash, ram)),
        ]
    include = shapes.emlearn_header(shapes.random_mixture(1, 1), str(folder / "gmm.h"))
    three = 3 * Chip(folder, _EMLEARN, f"-I{include}", "-lm").instructions(x[:1])[0]
    yield ["emlearn, three FFTs alone", "", f"{three:,}", "", ""]


def on_the_host() -> Rows:
    for axes, size, seconds in [(3, 512, 300), (3, 512, 1), (1, 64, 300), (6, 4096, 300)]:
        training, x = vibration(60, axes=axes), vibration(seconds, 1, axes=axes)
        detector = NoveltyDetector(sample_rate=8000, fft_size=size).fit(training)
        edges = detector.model.front_end.edges[:-1]

        def bands(samples: Floats, size: int = size, edges: Floats = edges) -> Floats:
            spectra = signal.stft(samples.T, nperseg=size, detrend="constant", boundary=None)[2]
            powers = np.add.reduceat(np.abs(spectra) ** 2, edges, axis=1)
            return np.log10(powers.reshape(-1, powers.shape[-1]).T)

        peer = GaussianMixture(detector.model.shape.components, random_state=0).fit(bands(training))
        calls = (lambda d=detector, x=x: d.scan(x), lambda g=peer, x=x: g.score_samples(bands(x)))
        ours, theirs = np.min([[best_seconds(call) for call in calls] for _ in range(3)], axis=0)
        yield [axes, size, f"{len(x):,}", 1e9 * ours / x.size, 1e9 * theirs / x.size, theirs / ours]


def write_minutes(path: Path, minutes: int) -> None:
    with soundfile.SoundFile(path, "w", 25_600, 3, "PCM_16") as file:
        for seed in range(minutes):
            file.write(vibration(192, seed))


def long_files(folder: Path) -> Rows:
    wav, model = folder / "x.wav", folder / "m"
    for minutes in (1, 6, 60):
        call = f"from benchmarks.vibration import *; write_minutes(Path({str(wav)!r}), {minutes})"
        csv_scan.run("-c", call)
        if minutes == 1:
            csv_scan.run("-m", "edge_mevt", "fit", wav, "-o", model)
        else:
            options = ([], ["--report", folder / "r.html"])
            costs = (csv_scan.run("-m", "edge_mevt", "scan", model, wav, *own) for own in options)
            yield [minutes, *(figure for cost in costs for figure in cost)]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        # First, since a child's peak memory starts from its parent's.
        header = ["minutes", "s", "MB", "s, with a report", "MB, with a report"]
        print_table("`scan` of 3 axes at 25.6 kHz", header, long_files(Path(folder)))
        header = ["3 axes × 512", "K", "instructions", "flash, bytes", "RAM, bytes"]
        print_table("Samples to a verdict, emulated Cortex-M4F", header, on_a_chip(Path(folder)))
    header = ["axes", "FFT", "samples", "ns a value", "SciPy's and scikit-learn's", "speed-up"]
    print_table("`scan` in Python", header, on_the_host())
    outcomes = ["healthy", "last 2%", "warning"]
    header = ["bearing", "life", *outcomes, *(f"{outcome}, peaks" for outcome in outcomes)]
    print_table("FEMTO: snapshots in alarm, and minutes", header, lives())
    header = ["In alarm", "off", "low", "high", "low, weighted", "high, weighted"]
    print_table("Ceiling fan", header, fan())
    header = ["Hz", "model", "healthy", "inner race", "ball", "outer race"]
    print_table("CWRU: frames in alarm", header, seeded_faults())
    print_table(
        "Observed over target rate", ["model", "white noise", "two lines in noise"], rates()
    )


if __name__ == "__main__":
    main()
