"""Splits of the public data, and how false alarms on them are counted."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from edge_mevt import NoveltyDetector
from edge_mevt.arrays import Floats, Mask
from tests.references import datasets
from tests.references.datasets import HEALTHY_CYCLES, Labelled

_FAILING_CYCLES = 20
_RECOVERY = 30  # frames after a fault, in which a window may still hold it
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


def scored(x: Floats, window: int) -> Mask:
    return ~np.isnan(x[window - 1 :]).all(axis=1)


def normal_counts(splits: Sequence[Split], judges: Sequence[Judge], window: int) -> Floats:
    """Windows that reach the threshold, and all windows, for each recording or block."""
    flags: dict[int, list[Mask]] = {}
    for split, judge in zip(splits, judges, strict=True):
        for number, x in split.normal.items():
            flags.setdefault(number, []).append(judge(x)[scored(x, window)])
    units = [np.concatenate(parts) for parts in flags.values()]
    units = units if len(units) > 1 else np.array_split(units[0], _BLOCKS)
    return np.array([(unit.sum(), len(unit)) for unit in units], float)


def ramp_alarms_from(detector: NoveltyDetector, training: Floats, j: int, sign: int) -> float:
    """Training ranges beyond channel j's range, from which a very slow ramp stays in alarm."""
    x = np.tile(training[-200:], (1000, 1))
    x[:, j] += sign * np.linspace(0, 6, len(x)) * np.ptp(training[:, j])
    beyond = (sign * x[:, j] - (sign * training[:, j]).max()) / np.ptp(training[:, j])
    return float(beyond[~detector.scan(x).alarm].max(initial=0))


def clear_of(faulty: Mask) -> Mask:
    """The frames that are neither faulty nor just after a fault."""
    padded = np.r_[np.zeros(_RECOVERY, bool), faulty]
    return ~np.lib.stride_tricks.sliding_window_view(padded, _RECOVERY + 1).any(axis=1)


def onsets(alarm: Mask) -> int:
    return int((alarm[1:] & ~alarm[:-1]).sum())
