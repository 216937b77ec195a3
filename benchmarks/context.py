"""A car's drives, each left out in turn, with and without the driver's inputs as context."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from benchmarks.faults import ENDING, LENGTH
from benchmarks.tables import print_table
from edge_mevt import NoveltyDetector, State
from edge_mevt.arrays import Floats, Mask
from tests.references import datasets
from tests.references.datasets import CAR
from tests.references.rates import onsets

CONTEXT = ("rpm", "speed", "throttle", "pedal D", "pedal E")
SENSORS = {"manifold": "Manifold pressure", "air": "Air flow"}
UNITS = {"manifold": "kPa", "air": "g/s"}
SIZES = 2 ** np.linspace(-8, 10, 145)  # in the channel's units, or as a share of the reading


class LeftOut:
    """A drive, and a detector that learnt from the others."""

    def __init__(self, drives: list[Floats], index: int, **settings: Any) -> None:
        self.drive, others = drives[index], drives[:index] + drives[index + 1 :]
        self.detector = NoveltyDetector(**settings).fit(others, channels=CAR)
        self.clean = self.detector.scan(self.drive)
        self.alarms = self.blaming_context = 0  # frames, over every scan with a fault

    def alarm(self, end: int, j: int, error: Floats) -> Mask:
        """With an error added to channel j, in the frames before `end`."""
        x = self.drive[:end].copy()
        x[-LENGTH:, j] += error
        verdicts = self.detector.scan(x)
        alarm = verdicts.alarm[-LENGTH:]
        self.alarms += int(alarm.sum())
        self.blaming_context += _in_context(verdicts.channel[-LENGTH:][alarm])
        return alarm

    def smallest(self, j: int, is_gain: bool, sign: int) -> Iterator[float]:
        """In each block that has no alarm without the fault."""
        for end in range(2 * LENGTH, len(self.drive) + 1, LENGTH):
            if not self.clean.alarm[end - LENGTH : end].any():
                unit = self.drive[end - LENGTH : end, j] if is_gain else np.ones(LENGTH)
                yield self._least_size(end, j, sign * unit)

    def _least_size(self, end: int, j: int, unit: Floats) -> float:
        def detected(size: float) -> bool:
            return bool(self.alarm(end, j, size * unit)[-ENDING:].any())

        return float(SIZES[bisect_left(SIZES[:-1], True, key=detected)])


def _in_context(channels: ArrayLike) -> int:
    return int(np.isin(channels, [CAR.index(name) for name in CONTEXT]).sum())


def column(**settings: Any) -> dict[str, str]:
    drives = datasets.drives()
    folds = [LeftOut(drives, index, **settings) for index in range(len(drives))]
    cells, errors = {}, {}
    for name, state in {"Time in alarm": State.ALARM, "Time unfamiliar": State.UNFAMILIAR}.items():
        flags = [fold.clean.state == state for fold in folds]
        worst = max(drive.mean() for drive in flags)
        cells[f"{name} (worst drive)"] = f"{np.concatenate(flags).mean():.1%} ({worst:.1%})"
    cells["Alarms"] = str(sum(onsets(np.r_[False, fold.clean.alarm]) for fold in folds))
    blamed = np.concatenate([fold.clean.channel[fold.clean.alarm] for fold in folds])
    cells["Alarm frames that blame one of the five"] = f"{_in_context(blamed):,} of {len(blamed):,}"

    for (j, channel), is_gain in product(enumerate(CAR), (False, True)):
        sizes = [[s for one in folds for s in one.smallest(j, is_gain, sign)] for sign in (1, -1)]
        if channel in SENSORS:
            kind, unit = ("gain error", "%") if is_gain else ("offset", f" {UNITS[channel]}")
            up, down = np.median(sizes, axis=1) * (100 if is_gain else 1)
            errors[f"{SENSORS[channel]}, {kind}"] = f"+{up:.0f}, −{down:.0f}{unit}"
    blaming, alarms = np.sum([(fold.blaming_context, fold.alarms) for fold in folds], axis=0)
    cells["The same, with faults injected on each channel"] = f"{blaming:,} of {alarms:,}"
    return cells | errors


def main() -> None:
    columns = {
        f"p = {p}" + (", context" if context else ""): column(p=p, context=context)
        for p, context in product((0.001, 0.01), (None, CONTEXT))
    }
    print_table(
        "Left-out drives; the smallest errors detected are those of the median block",
        ["", *columns],
        ([name, *(cells[name] for cells in columns.values())] for name in columns["p = 0.01"]),
    )


if __name__ == "__main__":
    main()
