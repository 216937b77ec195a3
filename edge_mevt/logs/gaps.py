"""The one policy for rates and gaps, whether frames come from a file, a DataFrame or a port."""

from typing import Any

import numpy as np

from edge_mevt.arrays import Floats

JITTER = 10  # frame periods; a shorter step is jitter or a few lost frames
RATE_TOLERANCE = 1.25  # ratio within which two frame rates count as one


def usual_step(steps: Floats) -> float | None:
    """The tick of the time stamps, which is the frame period unless several rows share one."""
    forward = steps[steps > 0]
    return float(np.median(forward)) if len(forward) else None


def frame_rate(steps: Floats) -> float | None:
    """Frames per second, leaving out gaps and jumps back."""
    if not (usual := usual_step(steps)):
        return None
    return float(f"{1 / steps[(steps >= 0) & (steps <= JITTER * usual)].mean():.5g}")


def runs_backwards(steps: Floats) -> bool:
    return bool((steps < 0).sum() > max(4 * (steps > 0).sum(), 1))


def is_gap(periods: Any, span: int) -> Any:
    """Whether a step is so long that a window of `span` frames would have emptied.

    `periods` is the step in usual frame periods, or an array of such steps.
    """
    return periods > max(JITTER, span)


class Restarts:
    """Which gaps restart the window: all, unless frames come in bursts too short to fill it."""

    def __init__(self, span: int) -> None:
        self._span, self._last_gap, self._short_bursts = span, 0, 0

    def at(self, frame: int) -> bool:
        """Takes, in order, the number of each frame that follows a gap."""
        is_short = frame - self._last_gap < self._span
        self._last_gap, self._short_bursts = frame, (self._short_bursts + 1) * is_short
        return self._short_bursts < 2

    def among(self, periods: Floats, first: int = 0) -> list[int]:
        """Where in an array of steps, which begins at the frame `first`, the window restarts."""
        return [i for i in is_gap(periods, self._span).nonzero()[0].tolist() if self.at(first + i)]
