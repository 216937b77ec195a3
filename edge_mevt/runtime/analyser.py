"""Raw samples through the kernel's front end."""

from typing import NamedTuple

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.logs.runs import Run
from edge_mevt.model.abi import ffi
from edge_mevt.model.front_end import FrontEnd
from edge_mevt.runtime.kernel import aligned, host_kernel

_LANES, _WORK = 8, 12  # as `edge_mevt_features` has them
_CHUNK = 1 << 16  # samples, so that they stay in the CPU's cache


class Analysed(NamedTuple):
    frames: Floats
    seconds: Floats  # at which each ends
    is_cut: bool  # from the frames before


class Analyser:
    """Keeps the samples that a later frame will need."""

    def __init__(self, front_end: FrontEnd) -> None:
        self._front, self._tables = front_end, aligned(front_end.encode())
        self._work = _lanes(_WORK * front_end.size // _LANES)
        self.reset()

    def reset(self) -> None:
        self._held, self._unbroken = np.empty((0, self._front.axes), np.float32), 0

    def carry_on_from(self, other: "Analyser") -> None:
        self._held, self._unbroken = other._held, other._unbroken

    def cut(self) -> bool:
        """At a break. No frame spans it, unless the clip before it was too short to hold one."""
        is_cut, self._unbroken = self._unbroken >= self._front.size, 0
        if is_cut:
            self.reset()
        return is_cut

    def take(self, run: Run) -> Analysed:
        is_cut = run.after_break and self.cut()
        first = self._front.size - len(self._held)
        frames = self.frames(run.samples)
        ends = first + self._front.hop * np.arange(len(frames))
        return Analysed(frames, run.start + ends / self._front.sample_rate, is_cut)

    def frames(self, samples: Floats) -> Floats:
        self._unbroken += len(samples)
        step = max(_CHUNK, 4 * _LANES * self._front.size)
        starts = range(0, len(samples) or 1, step)
        return np.concatenate([self._of_chunk(samples[start : start + step]) for start in starts])

    def _of_chunk(self, chunk: Floats) -> Floats:
        axes, hop, held = self._front.axes, self._front.hop, len(self._held)
        length, n = held + len(chunk), axes * self._front.features
        count = self._front.frames_in(length)
        per_lane = -(-count // _LANES)
        samples = np.empty((max(length, (_LANES * per_lane + 1) * hop), axes), np.float32)
        with np.errstate(over="ignore"):  # past float32 is infinite, and alarms
            samples[:held], samples[held:length], samples[length:] = self._held, chunk, 0
        self._held, out = samples[count * hop : length], _lanes(per_lane * n)
        if count:
            given, work, features = (
                ffi.from_buffer("float[]", a) for a in (samples, self._work, out)
            )
            host_kernel().features(self._tables, given, per_lane, work, features)
        return out.T.reshape(-1, n)[:count]


def _lanes(count: int) -> Floats:
    """Aligned as vectors must be."""
    space = np.empty((count + 1) * _LANES, np.float32)
    start = -space.ctypes.data // space.itemsize % _LANES
    return space[start : start + count * _LANES].reshape(count, _LANES)
