"""Normal recordings joined end to end, and how they are split for validation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from edge_mevt.arrays import Floats, Ints, Mask

FOLDS = 5
_SHORTEST_DEAL, _MOST_DEALS = 16, 75  # frames, and blocks


@dataclass(frozen=True, eq=False)
class Recording:
    frames: Floats
    gaps: Sequence[int] = ()  # frames that follow a gap in time
    where: Callable[[int], str] | None = None  # a frame's file and line
    resolution: Floats | float = 0  # of features: by channel, the least change that means anything


def coarsest(recordings: Sequence[Recording]) -> Floats:
    """Of their resolutions."""
    return np.max([np.zeros(one.frames.shape[1]) + one.resolution for one in recordings], axis=0)


@dataclass(frozen=True, eq=False)
class Timeline:
    """Where each frame of the joined recordings belongs."""

    lengths: Ints
    restarts: Mask  # frames with no predecessor

    @classmethod
    def of(cls, recordings: Sequence[Recording]) -> "Timeline":
        lengths = np.array([len(recording.frames) for recording in recordings])
        restarts = np.zeros(lengths.sum(), bool)
        for start, recording in zip(np.cumsum(lengths) - lengths, recordings, strict=True):
            if len(recording.frames):
                restarts[start + np.array([0, *recording.gaps])] = True
        return cls(lengths, restarts)

    @cached_property
    def recording(self) -> Ints:
        return np.repeat(np.arange(len(self.lengths), dtype=np.int32), self.lengths)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def stretch(self) -> Ints:
        """Which unbroken stretch of time each frame is in."""
        return np.cumsum(self.restarts)

    @cached_property
    def stretches(self) -> list[tuple[int, int]]:
        """The start and the stop of each."""
        return list(pairwise([*np.flatnonzero(self.restarts).tolist(), len(self.restarts)]))

    @cached_property
    def progress(self) -> Floats:
        """How far each frame is through its recording, from 0 to below 1."""
        return np.concatenate([np.arange(size) / size for size in self.lengths if size])

    def filling(self, window: int) -> "Timeline":
        """Stretches too short to fill the window are run together, which suits a long stream."""
        count = len(self.restarts)
        if count >= window * self.restarts.sum():
            return self
        return Timeline(np.array([count]), np.arange(count) == 0)

    def dealt(self) -> Ints:
        """Each frame's fold, with blocks dealt out in turn, so that every fold sees every speed.

        A clip stays whole if there are many.
        """
        cuts = (self.lengths // _SHORTEST_DEAL).clip(
            FOLDS if FOLDS * len(self.lengths) < _MOST_DEALS else 1
        )
        cuts, owner = np.minimum(cuts, self.lengths), self.recording
        piece = (np.cumsum(cuts) - cuts)[owner] + (self.progress * cuts[owner]).astype(int)
        return piece * min(cuts.sum(), _MOST_DEALS) // cuts.sum() % FOLDS

    def folds(self, usable: Mask) -> tuple[Ints, Mask]:
        """Each frame's fold, and which recordings are left out whole.

        If they are too few or too unequal for that, the longest are cut into blocks. Never into
        single rows: a frame's neighbours would give it away.
        """
        sizes, owner = (
            np.bincount(self.recording[usable], minlength=len(self.lengths)),
            self.recording,
        )
        cuts = np.ceil(sizes * FOLDS / sizes.sum()).astype(int).clip(1)
        if np.count_nonzero(sizes) >= FOLDS and sizes.max() <= sizes.sum() / 2:
            cuts[:] = 1
        place = (np.cumsum(usable) - (np.cumsum(sizes) - sizes)[owner] - 1).clip(0)
        block = (np.cumsum(cuts) - cuts)[owner] + place * cuts[owner] // sizes.clip(1)[owner]
        weights = np.bincount(block, usable)
        fold, load = np.zeros(len(weights), np.int8), np.zeros(FOLDS)
        for index in np.argsort(-weights, kind="stable"):
            fold[index] = load.argmin()
            load[fold[index]] += weights[index]
        return fold[block], cuts == 1
