"""Does the target false-alarm rate hold on normal data that the fit never saw?"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter

from benchmarks.tables import print_table
from edge_mevt import NoveltyDetector
from edge_mevt.arrays import Floats, Mask
from edge_mevt.model.bounds import is_unsettled
from tests.references import datasets
from tests.references.datasets import SKAB_TRAINING
from tests.references.rates import (
    Judge,
    Split,
    clear_of,
    cmapss_splits,
    icu_splits,
    judge_of,
    normal_counts,
    onsets,
    ramp_alarms_from,
    scored,
    skab_split,
    tennessee_splits,
)

TARGETS = (0.05, 0.01, 0.001)
ON_THE_DENSITY = ("Density, training quantile", "Density, libspot")
DAY = 86_400


def _judges(training: Sequence[Floats], window: int, p: float) -> list[Judge]:
    """Ours, the paper's, and two ways to threshold the window maxima of our density's score."""
    from libspot import ANOMALY, Spot

    ours = NoveltyDetector(window, p=p).fit(training)
    weibull = judge_of(NoveltyDetector(window, p=p, tail="weibull", drift="off").fit(training))

    def maxima(x: Floats) -> Floats:
        scores = np.nan_to_num(ours.scan(x).score).astype(float)
        return sliding_window_view(scores, window).max(axis=1)

    seen = np.concatenate([maxima(x)[scored(x, window)] for x in training])
    quantile = np.quantile(seen, 1 - p)

    def spot(x: Floats) -> Mask:
        online = Spot(p, level=min(0.98, 1 - 2 * p))
        online.fit(seen)
        return np.array([online.step(score) == ANOMALY for score in maxima(x).tolist()])

    return [judge_of(ours), weibull, lambda x: maxima(x) > quantile, spot]


def _cell(splits: Sequence[Split], judges: Sequence[Judge], window: int, p: float) -> str:
    counts = normal_counts(splits, judges, window)
    resampled = np.random.default_rng(0).choice(counts, (2000, len(counts))).sum(axis=1)
    low, high = np.quantile(resampled[:, 0] / resampled[:, 1] / p, [0.05, 0.95])
    reached, windows = counts.sum(axis=0)
    text = f"{_ratio(reached / windows / p)} ({_ratio(low)}–{_ratio(high)})"
    caught = [
        judge(x)[faulty[window - 1 :] & scored(x, window)]
        for split, judge in zip(splits, judges, strict=True)
        for x, faulty in split.faults
    ]
    return f"{text}, {np.concatenate(caught).mean():.0%}" if caught else text


def _ratio(value: float) -> str:
    return f"{value:.0f}" if value >= 10 or value == 0 else f"{value:.2f}"


def _share_rows() -> Iterator[list[object]]:
    tennessee = tennessee_splits()
    plain = tennessee[0]._replace(normal={0: tennessee[0].normal[-1]})
    for name, splits, windows in [
        ("ICU", icu_splits(), [30]),
        ("C-MAPSS FD001", cmapss_splits("FD001"), [30, 10]),
        ("C-MAPSS FD002", cmapss_splits("FD002"), [30, 10]),
        ("Tennessee Eastman", tennessee, [30, 10]),
        ("The same, one split", [plain], [30]),
        ("SKAB", [skab_split()], [30, 10]),
    ]:
        for window in windows:
            for p in TARGETS:
                methods = zip(*(_judges(s.training, window, p) for s in splits), strict=True)
                yield [name, window, p, *(_cell(splits, one, window, p) for one in methods)]


def _is_gross(detector: NoveltyDetector, training: Floats, x: Floats) -> Mask:
    """Whether a channel has stayed one training range beyond its range, or three if unsettled."""
    bounds = detector.model.any_bounds
    reach = np.where(is_unsettled(bounds), 3, 1) * np.ptp(training, axis=0)
    beyond = (x < training.min(axis=0) - reach) | (x > training.max(axis=0) + reach)
    dwell = int(bounds["dwell"].max())
    recent = sliding_window_view(np.pad(beyond, ((dwell, 0), (0, 0))), dwell + 1, axis=0)
    return np.asarray(recent.all(axis=2).any(axis=1))


def _short_fit_rows(p: float = 0.01) -> Iterator[list[object]]:
    """Each labelled SKAB file has its own fit, and is tried on its later normal frames."""
    ratios = []
    for frames, faulty in datasets.skab_experiments():
        training, x = np.split(frames, [SKAB_TRAINING])
        detector, normal = NoveltyDetector(p=p).fit(training), clear_of(faulty[SKAB_TRAINING:])
        reached, gross = detector.scan(x).novelty >= -np.log(p), _is_gross(detector, training, x)
        early = normal & (np.cumsum(faulty[SKAB_TRAINING:]) == 0)
        parts = reached[normal], gross[normal], reached[early], reached[normal & ~early]
        ratios.append([part.mean() / p if len(part) else np.nan for part in parts])
    names = "At the threshold", "Gross faults", "At it before the fault", "At it after the fault"
    for name, column in zip(names, np.transpose(ratios), strict=True):
        files = column[~np.isnan(column)]
        yield [name, files.mean(), np.median(files), f"{(files > 2).sum()} of {len(files)}"]


def _ramp_rows() -> Iterator[list[object]]:
    training, names = skab_split().training[0], datasets.skab_normal().columns
    detector = NoveltyDetector().fit(training)
    for j in np.flatnonzero(is_unsettled(detector.model.any_bounds)):
        yield [names[j], *(ramp_alarms_from(detector, training, j, sign) for sign in (1, -1))]


def regime_stream(frames: int, rng: np.random.Generator) -> Floats:
    """Three AR(0.95) channels with Student-t(5) noise. The regime changes about hourly."""
    means = np.array([[0, 0, 0], [20, -10, 5], [-10, 15, 20]])
    spreads = np.array([1, 1.5, 0.7])
    regime = np.cumsum((rng.random(frames) < 1 / 3600) * rng.integers(1, 3, frames)) % 3
    noise = rng.standard_t(5, (frames, 3)) * spreads[regime, None]
    return means[regime] + lfilter([1], [1, -0.95], noise, axis=0)


def _stream_trial(seed: int, per_day: int, tail: str, days: int = 40) -> tuple[float, float]:
    """Onsets over the target, and the share of minute-long steps of 40 that raise an alarm."""
    rng = np.random.default_rng(seed)
    detector = NoveltyDetector(false_alarms=f"{per_day}/day", rate=1, tail=tail)
    detector.fit(regime_stream(2 * DAY, rng))
    ratio = onsets(detector.scan(regime_stream(days * DAY, rng)).alarm) / days / per_day
    faulty = regime_stream(DAY, rng).reshape(-1, 600, 3)
    faulty[:, -60:, 0] += 40
    alarm = detector.scan(faulty.reshape(-1, 3)).alarm.reshape(-1, 600)
    return ratio, alarm[:, -60:].any(axis=1).mean()


def _stream_rows() -> Iterator[list[object]]:
    for per_day in (10, 1):
        for tail in ("heldout", "weibull"):
            ratios, caught = np.array([_stream_trial(seed, per_day, tail) for seed in range(10)]).T
            spread = f"{_ratio(ratios.min())}–{_ratio(ratios.max())}"
            yield [f"{per_day}/day", tail, np.median(ratios), spread, f"{caught.mean():.0%}"]


def main() -> None:
    print_table(
        "Observed over target share of normal windows (90% interval), faulty windows caught",
        ["Data", "Window", "p", "edge_mevt", "Paper's Weibull", *ON_THE_DENSITY],
        _share_rows(),
    )
    print_table(
        "SKAB, 400-row fits: share of normal frames over p = 0.01",
        ["Normal frames", "Mean of the files", "Median file", "Files above 2"],
        _short_fit_rows(),
    )
    print_table(
        "SKAB: training ranges beyond a channel's range from which a slow ramp stays in alarm",
        ["Unsettled channel", "Rising", "Falling"],
        _ramp_rows(),
    )
    print_table(
        "Simulated streams: observed over target alarm onsets, ten seeds",
        ["Asked", "Tail", "Median", "Range", "Steps caught"],
        _stream_rows(),
    )


if __name__ == "__main__":
    main()
