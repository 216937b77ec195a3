"""From the samples that a port delivers to frames of features."""

from collections.abc import Collection, Sequence
from itertools import pairwise

import numpy as np

from edge_mevt.model.front_end import FrontEnd
from edge_mevt.runtime.analyser import Analyser
from firmware_bridge.text.account import Frame


class Framer:
    """Makes frames of samples. The places of gaps and breaks go from the one to the other."""

    def __init__(self, front_end: FrontEnd) -> None:
        self._analyser = Analyser(front_end)

    def frames(
        self, samples: Sequence[Frame], breaks: Collection[int], gaps: Collection[int]
    ) -> tuple[list[Frame], list[int]]:
        frames, after_gaps, marks = list[Frame](), [], {*breaks, *gaps}
        for start, stop in pairwise(sorted({0, *marks, len(samples)})):
            if start in marks:
                self._analyser.cut()
            after_gaps += [len(frames)] * (start in gaps)
            frames += self._analyser.frames(np.array(samples[start:stop])).tolist()
        return frames, after_gaps
