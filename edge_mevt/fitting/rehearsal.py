"""Running the training data through the kernel, each part under a model that never saw it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from edge_mevt.arrays import Floats, Ints, Mask
from edge_mevt.fitting.density import Density
from edge_mevt.fitting.preparation import Prepared
from edge_mevt.model.bank import SLOW, SPANS, Signals
from edge_mevt.model.bounds import with_role
from edge_mevt.model.model import Model
from edge_mevt.model.settings import Settings
from edge_mevt.runtime.stream import Engine, Stream
from edge_mevt.stats.gaps import filled

Models: TypeAlias = Sequence[Model]  # probes, by part

LEAD_IN = 3 * int(SPANS[SLOW])  # frames in which the usual averages forget how they started
_BLOCKS = 32
_PARTS = 3  # of a fold
_LONGEST_SPAN = 256
_LONGEST = 8192  # frames at a time, which bounds the memory that a trace takes


class Piece(NamedTuple):
    """Consecutive frames of one part, and where their lead-in starts."""

    lead: int
    start: int
    stop: int
    part: int


class Rehearsal:
    """Each fold of the density is cut into blocks, whose peaks set the tests' limits.

    A part is one block or a few neighbours, and is judged by the limits of all the others.
    """

    def __init__(
        self, data: Prepared, density: Density, fold: Ints, whole: Mask, settings: Settings
    ) -> None:
        self.y, self.usable = data.y.astype(np.float32), data.usable
        part, folds = _parts(fold, data.usable, data.timeline.recording, whole)
        self.block, self.part_of_block = _blocks(part, data.usable, settings)
        self.mixtures = [density.by_fold[index] for index in folds]  # by part
        self.longest_span = _longest_span(data.timeline.restarts)
        lead_in = LEAD_IN * self.longest_span // int(SPANS[SLOW])
        self.pieces = list(_pieces(data.timeline.restarts, part, lead_in))

        # A gap lowers the joint score and hides the residuals, so limits learnt with gaps would
        # not hold for complete frames. Those signals are traced with each gap filled by a draw.
        self.filled, rng = self.y.copy(), np.random.default_rng(0)
        self._incomplete = data.usable & np.isnan(data.y).any(axis=1)
        for index, mixture in density.by_fold.items():
            rows = self._incomplete & (fold == index)
            self.filled[rows] = filled(mixture, data.y[rows], rng)
        signals = Signals.of(data.y.shape[1])
        self._from_density: Mask = np.ones(len(signals), bool)
        self._from_density[signals.level] = False
        self._from_density[signals.step] = with_role(data.bounds, "CONTEXT").any()

    def traces(self, models: Models, stride: int = 1) -> Iterator[tuple[Piece, Floats]]:
        """Of every `stride`-th piece. A missing signal's averages are missing too."""
        engines = list(map(Engine, models))
        for piece in self.pieces[::stride]:
            lead, start, stop, part = piece
            values = Stream(engines[part]).trace(self.y[lead:stop])
            if self._incomplete[lead:stop].any():
                complete = Stream(engines[part]).trace(self.filled[lead:stop])
                values = np.where(self._from_density, complete, values)
            yield piece, np.where(np.isnan(values[:, :1]), np.nan, values)[start - lead :]

    def scores(self, models: Models) -> Floats:
        """Each frame's; NaN if it has no reading."""
        scores, engines = np.empty(len(self.y)), list(map(Engine, models))
        for lead, start, stop, part in self.pieces:
            verdicts = Stream(engines[part]).scan(self.y[lead:stop])
            scores[start:stop] = verdicts.novelty[start - lead :]
        return np.where(self.usable, scores, np.nan)

    def blamed(self, models: Models, frame: int, score: float) -> int:
        """The channel that the kernel names for a frame which has that score."""
        piece = next(piece for piece in self.pieces if piece.start <= frame < piece.stop)
        model = replace(models[piece.part], alarm_level=score / 2, clear_level=score / 2)
        return max(int(Stream(Engine(model)).scan(self.y[piece.lead : frame + 1]).channel[-1]), 0)


def _longest_span(restarts: Mask) -> int:
    """Of an average that the logs hold a thousand times over, and a usual recording 64 times."""
    return int(np.clip(len(restarts) / max(1000, 64 * restarts.sum()), SPANS[SLOW], _LONGEST_SPAN))


def _parts(fold: Ints, usable: Mask, recording: Ints, whole: Mask) -> tuple[Ints, list[int]]:
    """Each frame's part, and each part's fold. A recording that is whole stays so."""
    part, folds = np.zeros(len(fold), int), list[int]()
    for index in np.unique(fold[usable]).tolist():
        own = usable & (fold == index)
        owner, place = recording[own], (np.arange(own.sum()) + 0.5) / own.sum()
        middles = np.bincount(owner, place) / np.bincount(owner).clip(1)
        place = np.where(whole[owner], middles[owner], place)
        used, inner = np.unique((place * _PARTS).astype(int), return_inverse=True)
        part[own] = len(folds) + inner
        folds += [index] * len(used)
    return _carried(part, usable), folds


def _blocks(part: Ints, usable: Mask, settings: Settings) -> tuple[Ints, Ints]:
    """Each frame's block, and each block's part.

    A block is no shorter than the slow span, unless its part is, and short enough for the tests'
    thresholds to be passed more often than the alarm level.
    """
    longest = settings.window / settings.rough_p / 4
    length = max(min(usable.sum() / _BLOCKS, longest), SPANS[SLOW])
    block, parts = np.zeros(len(part), int), list[int]()
    for index in range(part.max() + 1):
        size = (own := usable & (part == index)).sum()
        count = max(round(size / length), 1)
        block[own] = len(parts) + np.arange(size) * count // size
        parts += [index] * count
    return _carried(block, usable), np.array(parts)


def _carried(labels: Ints, usable: Mask) -> Ints:
    """A frame without readings goes with the one before it."""
    return labels[np.maximum.accumulate(np.where(usable, np.arange(len(labels)), usable.argmax()))]


def _pieces(restarts: Mask, part: Ints, lead_in: int) -> Iterator[Piece]:
    frames = np.arange(len(part))
    origin = np.maximum.accumulate(np.where(restarts, frames, 0))
    starts = np.flatnonzero(restarts | (np.diff(part, prepend=-1) != 0) | (frames % _LONGEST == 0))
    for start, stop in zip(starts.tolist(), [*starts[1:].tolist(), len(part)], strict=True):
        yield Piece(max(int(origin[start]), start - lead_in), start, stop, int(part[start]))
