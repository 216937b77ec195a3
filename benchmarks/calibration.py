"""Does the promised false-alarm rate hold on normal data that the fit never saw?"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter

from benchmarks import datasets
from benchmarks.datasets import HEALTHY_CYCLES, Labelled
from benchmarks.tables import print_table
from edge_mevt import NoveltyDetector
from edge_mevt.arrays import Floats, Mask

PROMISES = (0.05, 0.01, 0.001)
DAY = 86_400
_FAILING_CYCLES = 20
_BLOCKS = 10  # that a lone test recording is resampled in

# For each full window of a recording, whether it reaches the threshold.
Judge = Callable[[Floats], Mask]


class Split(NamedTuple):
    training: Sequence[Floats]
    normal: dict[int, Floats]  # by the recording's number, which repeated splits share
    faults: Sequence[Labelled] = ()


def _held_out(recordings: Sequence[Floats], folds: int, repeats: int) -> Iterator[Split]:
    for seed in range(repeats):
        fold = np.random.default_rng(seed).permutation(len(recordings)) % folds
        for index in range(folds):
            training = [recordings[i] for i in np.flatnonzero(fold != index)]
            yield Split(training, {int(i): recordings[i] for i in np.flatnonzero(fold == index)})


def icu_splits(repeats: int = 2) -> list[Split]:
    controls, faults = [patient.frames for patient in datasets.icu("C1")], datasets.icu("H1")
    return [split._replace(faults=faults) for split in _held_out(controls, 7, repeats)]


def cmapss_splits(subset: str, repeats: int = 5) -> list[Split]:
    engines = datasets.cmapss(subset)
    lives = [Labelled(x, np.arange(len(x)) >= len(x) - _FAILING_CYCLES) for x in engines]
    splits = _held_out([x[:HEALTHY_CYCLES] for x in engines], 2, repeats)
    return [split._replace(faults=[lives[i] for i in split.normal]) for split in splits]


def tennessee_splits() -> list[Split]:
    """Each normal run trains in turn. The other is tried, with the start of every faulty run."""
    first, second, faults = datasets.tennessee()
    starts = dict(enumerate(run.frames[~run.faulty] for run in faults))
    return [
        Split([first], {-1: second, **starts}, faults),
        Split([second], {-2: first, **starts}, faults),
    ]


def skab_split() -> Split:
    first, second = np.array_split(datasets.skab_normal().to_numpy(), 2)
    return Split([first], {0: second})


def judge_of(detector: NoveltyDetector) -> Judge:
    return lambda x: detector.scan(x).novelty[detector.window - 1 :] >= -np.log(detector.p)


def _judges(training: Sequence[Floats], window: int, p: float) -> list[Judge]:
    """Ours, the paper's, and two other ways to threshold the window maxima of our frame scores."""
    from libspot import ANOMALY, Spot

    ours = NoveltyDetector(window, p=p).fit(training)
    weibull = judge_of(NoveltyDetector(window, p=p, tail="weibull", drift="off").fit(training))

    def maxima(x: Floats) -> Floats:
        scores = np.nan_to_num(ours.scan(x).score).astype(float)
        return sliding_window_view(scores, window).max(axis=1)

    seen = np.concatenate([maxima(x)[_scored(x, window)] for x in training])
    quantile = np.quantile(seen, 1 - p)

    def spot(x: Floats) -> Mask:
        online = Spot(p, level=min(0.98, 1 - 2 * p))
        online.fit(seen)
        return np.array([online.step(score) == ANOMALY for score in maxima(x).tolist()])

    return [judge_of(ours), weibull, lambda x: maxima(x) > quantile, spot]


def _scored(x: Floats, window: int) -> Mask:
    return ~np.isnan(x[window - 1 :]).all(axis=1)


def normal_counts(splits: Sequence[Split], judges: Sequence[Judge], window: int) -> Floats:
    """Windows that reach the threshold, and all windows, for each recording or block."""
    flags: dict[int, list[Mask]] = {}
    for split, judge in zip(splits, judges, strict=True):
        for number, x in split.normal.items():
            flags.setdefault(number, []).append(judge(x)[_scored(x, window)])
    units = [np.concatenate(parts) for parts in flags.values()]
    units = units if len(units) > 1 else np.array_split(units[0], _BLOCKS)
    return np.array([(unit.sum(), len(unit)) for unit in units], float)


def _cell(splits: Sequence[Split], judges: Sequence[Judge], window: int, p: float) -> str:
    counts = normal_counts(splits, judges, window)
    resampled = np.random.default_rng(0).choice(counts, (2000, len(counts))).sum(axis=1)
    low, high = np.quantile(resampled[:, 0] / resampled[:, 1] / p, [0.05, 0.95])
    reached, windows = counts.sum(axis=0)
    text = f"{_ratio(reached / windows / p)} ({_ratio(low)}–{_ratio(high)})"
    caught = [
        judge(x)[faulty[window - 1 :] & _scored(x, window)]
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
            for p in PROMISES:
                methods = zip(*(_judges(s.training, window, p) for s in splits), strict=True)
                yield [name, window, p, *(_cell(splits, one, window, p) for one in methods)]


def ramp_alarms_from(detector: NoveltyDetector, training: Floats, j: int, sign: int) -> float:
    """Training ranges beyond channel j's range, from which a very slow ramp stays in alarm."""
    x = np.tile(training[-200:], (1000, 1))
    x[:, j] += sign * np.linspace(0, 6, len(x)) * np.ptp(training[:, j])
    beyond = (sign * x[:, j] - (sign * training[:, j]).max()) / np.ptp(training[:, j])
    return float(beyond[~detector.scan(x).alarm].max(initial=0))


def _ramp_rows() -> Iterator[list[object]]:
    training, names = skab_split().training[0], datasets.skab_normal().columns
    detector = NoveltyDetector().fit(training)
    for j in np.flatnonzero(detector.model.channels["persistence"]):
        yield [names[j], *(ramp_alarms_from(detector, training, j, sign) for sign in (1, -1))]


def regime_stream(frames: int, rng: np.random.Generator) -> Floats:
    """Three AR(0.95) channels with Student-t(5) noise. The regime changes about hourly."""
    means = np.array([[0, 0, 0], [20, -10, 5], [-10, 15, 20]])
    spreads = np.array([1, 1.5, 0.7])
    regime = np.cumsum((rng.random(frames) < 1 / 3600) * rng.integers(1, 3, frames)) % 3
    noise = rng.standard_t(5, (frames, 3)) * spreads[regime, None]
    return means[regime] + lfilter([1], [1, -0.95], noise, axis=0)


def onsets(alarm: Mask) -> int:
    return int((alarm[1:] & ~alarm[:-1]).sum())


def _stream_trial(seed: int, per_day: int, tail: str, days: int = 40) -> tuple[float, float]:
    """Onsets over the promise, and the share of minute-long steps of 40 that raise an alarm."""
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
        "Observed over promised share of normal windows (90% interval), faulty windows caught",
        ["Data", "Window", "p", "edge_mevt", "Paper's Weibull", "Training quantile", "libspot"],
        _share_rows(),
    )
    print_table(
        "SKAB: training ranges beyond a channel's range from which a slow ramp stays in alarm",
        ["Drifting channel", "Rising", "Falling"],
        _ramp_rows(),
    )
    print_table(
        "Simulated streams: observed over promised alarm onsets, ten seeds",
        ["Asked", "Tail", "Median", "Range", "Steps caught"],
        _stream_rows(),
    )


if __name__ == "__main__":
    main()
