"""The peak detector and the blank Gaussian: true rates on simulated data, and memory."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import stats

from benchmarks.tables import print_table
from edge_mevt import NoveltyDetector, PeakDetector
from edge_mevt.arrays import Floats
from edge_mevt.export.bundle import bundle
from edge_mevt.stats.peaks import Posterior, top_values
from edge_mevt.stats.published import classical_gumbel
from tests.references.simulated import noise

P = 0.01
SET = 10  # frames
METHODS = [(method, tail) for tail in ("published", "heldout") for method in ("subsample", "bayes")]
METHOD_NAMES = ["subsample, published", "bayes, published", "subsample", "bayes (default)"]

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
