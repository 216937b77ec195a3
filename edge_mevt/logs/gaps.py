"""The one policy for gaps in time, whether frames come from a file or from a port."""

from typing import Any

JITTER = 10  # frame periods; a shorter step is jitter or a few lost frames
RATE_TOLERANCE = 1.25  # ratio within which two frame rates count as one


def is_gap(periods: Any, span: int) -> Any:
    """Whether a step is so long that a window of `span` frames would have emptied, and restarts.

    `periods` is the step in usual frame periods, or an array of such steps.
    """
    return periods > max(JITTER, span)
