"""Gathering a log's blocks into whole recordings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge_mevt.arrays import Floats, Ints
from edge_mevt.logs.columns import Column
from edge_mevt.logs.gaps import Restarts
from edge_mevt.logs.reader import Log


@dataclass(frozen=True, eq=False)
class Logged:
    path: Path
    frames: Floats
    lines: Ints
    steps: Floats  # as a `Part` has them
    periods: Floats

    def gaps(self, span: int) -> list[int]:
        """The frames at which a gap in time restarts the window."""
        return Restarts(span).among(self.periods)

    def where(self, frame: int) -> str:
        return f"{self.path.name}, line {self.lines[frame]}"


def gather(log: Log, wanted: Sequence[Column | None], most: int | None = None) -> list[Logged]:
    """`most` stops after so many frames in all."""
    pieces, room = defaultdict(list), most
    for block in log.blocks(wanted):
        for part in block.parts:
            arrays = block.frames[part.rows], block.lines[part.rows], part.steps, part.periods
            pieces[part.recording].append([array[:room] for array in arrays])
            room = room and max(room - len(part.steps), 0)
            if room == 0:
                break
        if room == 0:
            break
    return [
        Logged(log.path, *map(np.concatenate, zip(*own, strict=True))) for own in pieces.values()
    ]
