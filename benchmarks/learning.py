"""The peak detector and the blank Gaussian: true rates, real bearings, and memory.

All but the bearings and the fan is simulated. See docs/learning.md.
"""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import numpy as np
from scipy import io, signal, stats

from benchmarks.tables import print_table
from edge_mevt import NoveltyDetector, PeakDetector
from edge_mevt.arrays import Floats, Mask, runs
from edge_mevt.export.bundle import bundle
from edge_mevt.logs.bands import Recipe
from edge_mevt.stats.peaks import Posterior, top_values
from edge_mevt.stats.published import classical_gumbel
from tests.references.datasets import data_files
from tests.references.simulated import noise

P = 0.01
SET = 10  # frames
METHODS = [(method, tail) for tail in ("published", "heldout") for method in ("subsample", "bayes")]
METHOD_NAMES = ["subsample, published", "bayes, published", "subsample", "bayes (default)"]
FAULTS = {"inner race": "IR007_0.mat", "ball": "B007_0.mat", "outer race": "OR007@6_0.mat"}
LIVES = ("1_2", "2_1", "2_6", "3_1", "3_3")
RATES: dict[str, dict[str, Any]] = {
    "default: 1 an hour": {},
    "p = 0.01": {"p": P},
    "p = 0.001": {"p": 1e-3},
    "1 a year": {"false_alarms": "1/year"},
    "subsample, 1 an hour": {"method": "subsample"},
    "published, p = 0.001": {"tail": "published"},
}

Rows = Iterator[list[object]]


def set_novelty(detector: PeakDetector, frames: Floats) -> Floats:
    return detector.scan(frames).novelty[SET - 1 :: SET]


def peak_rates(fits: int = 10) -> Rows:
    """Each fit has 1,000 sets to learn from and 10,000 to be tested on."""
    for n, ar1, p in [(1, 0, P), (16, 0, P), (16, 0.9, P), (1, 0, 1e-3), (16, 0, 1e-3)]:
        ratios = np.zeros(len(METHODS))
        for seed in range(fits):
            training, test = np.split(noise(11_000 * SET, n, seed, ar1), [1000 * SET])
            for i, (method, tail) in enumerate(METHODS):
                detector = PeakDetector(method=method, tail=tail, p=p).fit(training)
                ratios[i] += np.mean(set_novelty(detector, test) >= -np.log(p)) / p / fits
        yield [n, f"AR({ar1})" if ar1 else "independent", p, *ratios]


def heavy_rates(fits: int = 10) -> Rows:
    """One of 8 channels is log-normal. Each fit has 1,000 sets, and is tested on 100,000."""

    def frames(sets: int, seed: int) -> Floats:
        x = noise(sets * SET, 8, seed)
        return np.c_[x[:, 1:], np.exp(1.5 * x[:, 0])]

    test = frames(100_000, fits)
    for p in (P, 1e-3, 1e-4, 1e-5):
        detectors = [PeakDetector(p=p).fit(frames(1000, seed)) for seed in range(fits)]
        ratio = np.mean([set_novelty(one, test) >= -np.log(p) for one in detectors]) / p
        yield [p, ratio, sum("not assured" in " ".join(one.summary().split()) for one in detectors)]


def centroid_errors() -> Rows:
    """The kernel's score less that of a 1,000 x 1,000 grid of the posterior's quantiles."""
    gumbel, grid = classical_gumbel(3), (np.arange(1000) + 0.5) / 1000
    for sets in (10, 30, 100, 200):
        x = noise(sets * SET, 1, 0)
        detector = PeakDetector(tail="published").fit(x)
        posterior = Posterior.of(top_values(x.reshape(sets, SET, 1), 3, "max"))
        spread = stats.gamma(posterior.a, scale=1 / posterior.b[0]).ppf(grid)[:, None] ** -0.5
        means = posterior.mean[0] + spread / np.sqrt(posterior.beta) * stats.norm.ppf(grid)
        laws = stats.gumbel_r(means + gumbel.location * spread, gumbel.scale * spread)
        peaks = means.mean() + spread.mean() * np.linspace(0, 12, 25)
        exact = np.array([-np.log(laws.sf(peak).mean()) for peak in peaks])
        ours = np.array([detector.scan(np.full((SET, 1), peak)).score[-1] for peak in peaks])
        yield [sets, *(np.abs(ours - exact)[exact <= -np.log(p)].max() for p in (1e-2, 1e-3, 1e-6))]


def neighbours(fits: int = 10) -> Rows:
    """One Gaussian channel beside another, whose history differs. Each fit has 1,000 sets."""
    histories: dict[str, Callable[[Floats], Floats]] = {
        "Gaussian": np.positive,
        "log-normal": lambda x: np.exp(1.5 * x),
        "Gaussian, with 40 frames at 50 σ": lambda x: x + 50 * (np.arange(len(x)) // 40 == 75),
    }
    peaks = np.arange(2, 100, 0.05)
    probes = np.zeros((len(peaks) * SET, 2))
    probes[::SET, 0] = peaks
    for name, history in histories.items():
        least = np.empty((fits, 2))
        for seed in range(fits):
            x = noise(1000 * SET, 2, seed)
            x[:, 1] = history(x[:, 1])
            for i, p in enumerate((1e-3, 1e-5)):
                alarm = PeakDetector(p=p, learn=0).fit(x).scan(probes).alarm[SET - 1 :: SET]
                least[seed, i] = peaks[alarm].min(initial=np.inf)
        yield [name, *np.median(least, axis=0)]


def bearing(file: str, decimation: int = 1) -> Floats:
    """The drive end's bands, at 12 kHz."""
    variables = io.loadmat(data_files(f"cwru_bearing/{file}")[0])
    samples = next(v for name, v in variables.items() if name.endswith("DE_time")).ravel()
    return Recipe(12_000).apply(signal.resample_poly(samples, 1, decimation, padtype="mean"))


def bearings() -> Rows:
    first, second = np.array_split(bearing("Normal_0.mat", 4), 2)  # this one is at 48 kHz
    records = [second[1:], *map(bearing, FAULTS.values())]  # no sample is in both halves
    for name, settings in RATES.items():
        detector = PeakDetector(rate=12_000 / 128, **settings).fit(first)
        yield [name, *(sets_in_alarm(detector.scan(frames).alarm) for frames in records)]


def sets_in_alarm(alarm: Mask) -> str:
    return f"{alarm[SET - 1 :: SET].sum()} of {len(alarm) // SET}"


def lives() -> Rows:
    """Each bearing is learnt from the first 30% of its snapshots, and the rest run end to end."""
    recipe = Recipe(25_600)
    for name, axis in product(LIVES, range(2)):
        life = np.load(data_files(f"femto/Bearing{name}.npz")[0])
        snapshots = np.array([recipe.apply(x) for x in life["x_mg"][..., axis].astype(float)])
        learnt, half = len(snapshots) * 3 // 10, len(snapshots) // 2
        minutes_left = (life["t_s"][-1] - life["t_s"]) / 60
        row = [name, ("horizontal", "vertical")[axis], round(minutes_left[0])]
        for tail in ("heldout", "published"):
            detector = PeakDetector(tail=tail, rate=recipe.sample_rate / recipe.hop)
            result = detector.fit(list(snapshots[:learnt])).scan(np.concatenate(snapshots[learnt:]))
            alarm = result.alarm.reshape(len(snapshots) - learnt, -1).any(axis=1)
            warning = f"{minutes_left[learnt + runs(alarm)[0][-1]]:.1f}" if alarm[-1] else "missed"
            row += [f"{alarm[: half - learnt].sum()} of {half - learnt}", warning]
        yield row


def fan() -> Rows:
    """A set from each clip, of 16 bands for each of 3 axes. Half the healthy clips are learnt."""
    recipe = Recipe(200, 32)

    def clips(name: str) -> Floats:
        samples = np.load(data_files(f"ceiling_fan/fan_0_{name}_weight.npz")[0])["x"].astype(float)
        return np.array([np.hstack([recipe.apply(x)[:SET] for x in clip.T]) for clip in samples])

    for speed in ("low", "high"):
        first, second = map(np.concatenate, np.array_split(clips(f"{speed}_0"), 2))
        detector = PeakDetector(rate=recipe.sample_rate / recipe.hop).fit(first)
        records = second, np.concatenate(clips(f"{speed}_1"))
        yield [speed, *(sets_in_alarm(detector.scan(frames).alarm) for frames in records)]


def blank_rates(streams: int = 1000, window: int = 30) -> Rows:
    """Each stream learns afresh, then gives 3,000 windows."""
    cases = {
        "independent": (200, 0.0, 0.0, False),
        "AR(0.9)": (2000, 0.9, 0.0, False),
        "independent, offset of 10⁴ σ": (200, 0.0, 1e4, False),
        "independent, one channel constant": (200, 0.0, 0.0, True),
    }
    for name, (learn, ar1, offset, constant) in cases.items():
        row: list[object] = [name, learn]
        for n in (2, 6):
            detector, shares = NoveltyDetector.blank(n, learn, window=window, p=P), []
            for seed in range(streams):
                x = offset + noise(learn + window + 3000, n, seed, ar1)
                if constant:
                    x[:, 0] = 37
                shares.append(np.mean(detector.scan(x).novelty[learn + window :] >= -np.log(P)))
            row.append(f"{np.mean(shares) / P:.2f} ± {stats.sem(shares) / P:.2f}")
        yield row


def memory() -> Rows:
    learners = {
        "blank Gaussian, window 30": NoveltyDetector.blank(6),
        "blank peaks": PeakDetector.blank(6),
        "fitted peaks": PeakDetector().fit(noise(1000 * SET, 6, 0)),
    }
    for name, detector in learners.items():
        kernel, model, state, stack = bundle(detector.model, "cortex-m4f", "d").sizes.values()
        yield [name, kernel, model, kernel + model, state, stack, state + stack]


def main() -> None:
    print_table(
        "Peak detector: observed over target rate, simulated Gaussian channels",
        ["channels", "frames", "p", *METHOD_NAMES],
        peak_rates(),
    )
    print_table(
        "The same, with a log-normal channel among 8",
        ["p", "observed over target", "fits of 10 that say not assured"],
        heavy_rates(),
    )
    print_table(
        "The centroid sum against numerical integration: largest error in −ln p",
        ["sets learnt", "p ≥ 0.01", "p ≥ 0.001", "p ≥ 1e-6"],
        centroid_errors(),
    )
    print_table(
        "The least peak that alarms on a Gaussian channel, in σ, simulated",
        ["the other channel", "p = 0.001", "p = 1e-5"],
        neighbours(),
    )
    print_table(
        "CWRU bearings: sets in alarm", ["settings", "healthy, second half", *FAULTS], bearings()
    )
    outcomes = ["early alarms", "warning", "early alarms, published", "warning, published"]
    print_table("FEMTO bearings, in minutes", ["bearing", "axis", "life", *outcomes], lives())
    print_table("Ceiling fan: sets in alarm", ["speed", "healthy", "weighted"], fan())
    print_table(
        f"Blank Gaussian: observed over target rate at p = {P}, simulated",
        ["frames", "learnt from", "2 channels", "6 channels"],
        blank_rates(),
    )
    print_table(
        "Bytes on a Cortex-M4F, 6 channels",
        ["learner", "kernel", "model", "flash", "state", "stack", "RAM"],
        memory(),
    )


if __name__ == "__main__":
    main()
