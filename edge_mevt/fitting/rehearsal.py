"""Running the training data through the kernel, each fold under a model of its own."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from edge_mevt.arrays import Floats, Ints, Mask
from edge_mevt.fitting.density import Density
from edge_mevt.fitting.preparation import Prepared
from edge_mevt.model.bank import SLOW, SPANS, Signals
from edge_mevt.model.bounds import with_role
from edge_mevt.model.model import Model
from edge_mevt.runtime.stream import Engine, Stream

Models: TypeAlias = Mapping[int, Model]  # probes, by fold

LEAD_IN = 3 * int(SPANS[SLOW])  # frames in which the averages forget how they started
_LONGEST = 4096  # frames at a time, which bounds the memory that a trace takes


class Piece(NamedTuple):
    """Consecutive frames of one fold, and where their lead-in starts."""

    lead: int
    start: int
    stop: int
    fold: int


class Rehearsal:
    """A gap lowers the residuals and the joint score, and limits learnt so would not hold for
    complete frames. Those signals are therefore taken with each gap filled by a draw."""

    def __init__(self, data: Prepared, density: Density, fold: Ints, window: int) -> None:
        self.y, self.usable, self.fold = data.y.astype(np.float32), data.usable, fold
        self.filled, rng = self.y.copy(), np.random.default_rng(0)
        incomplete = data.usable & np.isnan(data.y).any(axis=1)
        for index, mixture in density.by_fold.items():
            rows = incomplete & (fold == index)
            self.filled[rows] = mixture.filled(data.y[rows], rng)
        self._incomplete = incomplete

        signals = Signals.of(data.y.shape[1])
        self._from_density: Mask = np.ones(len(signals), bool)
        self._from_density[signals.level] = False
        self._from_density[signals.step] = with_role(data.bounds, "CONTEXT").any()
        self.pieces = [
            p for p in _pieces(data.timeline.restarts, fold, window) if p.fold in density.by_fold
        ]

    def traces(self, models: Models, stride: int = 1) -> Iterator[tuple[Piece, Floats]]:
        """Of every `stride`-th piece. A missing signal's averages are missing too."""
        streams = _streams(models)
        for piece in self.pieces[::stride]:
            values = _run(streams[piece.fold], "trace", self.y, piece)
            if self._has_gaps(piece):
                filled = _run(streams[piece.fold], "trace", self.filled, piece)
                values = np.where(self._from_density, filled, values)
            yield piece, np.where(np.isnan(values[:, :1]), np.nan, values)

    def scores(self, models: Models) -> Floats:
        """Each frame's; NaN if it has no reading."""
        scores, whole = np.full(len(self.y), np.nan), _streams(models)
        halves = [
            (_streams({fold: _only(model, kept) for fold, model in models.items()}), y)
            for kept, y in ((self._from_density, self.filled), (~self._from_density, self.y))
            if self._incomplete.any() and all(model.bank for model in models.values())
        ]
        for piece in self.pieces:
            parts = halves if halves and self._has_gaps(piece) else [(whole, self.filled)]
            own = (_run(streams[piece.fold], "scan", y, piece) for streams, y in parts)
            scores[piece.start : piece.stop] = sum(own)
        return np.where(self.usable, scores, np.nan)

    def blamed(self, models: Models, frame: int, score: float) -> int:
        """The channel that the kernel names for a frame which has that score."""
        piece = next(piece for piece in self.pieces if piece.start <= frame < piece.stop)
        model = replace(models[piece.fold], alarm_level=score * 1e-6, clear_level=score * 1e-6)
        frames = self.y[max(piece.lead, frame - LEAD_IN) : frame + 1]
        return max(int(Stream(Engine(model)).scan(frames).channel[-1]), 0)

    def _has_gaps(self, piece: Piece) -> bool:
        return bool(self._incomplete[piece.lead : piece.stop].any())


def _pieces(restarts: Mask, fold: Ints, window: int) -> Iterator[Piece]:
    """Recordings too short to fill the window are run together, which suits a long stream."""
    frames = np.arange(len(fold))
    restarts = restarts if len(fold) >= window * restarts.sum() else frames == 0
    origin = np.maximum.accumulate(np.where(restarts, frames, 0))
    starts = np.flatnonzero(restarts | (np.diff(fold, prepend=-1) != 0) | (frames % _LONGEST == 0))
    for start, stop in zip(starts.tolist(), [*starts[1:].tolist(), len(fold)], strict=True):
        yield Piece(max(int(origin[start]), start - LEAD_IN), start, stop, int(fold[start]))


def _streams(models: Models) -> dict[int, Stream]:
    return {fold: Stream(Engine(model), specialise=False) for fold, model in models.items()}


def _run(stream: Stream, how: str, y: Floats, piece: Piece) -> Floats:
    stream.reset()
    frames = y[piece.lead : piece.stop]
    values = stream.trace(frames) if how == "trace" else stream.scan(frames).novelty
    return values[piece.start - piece.lead :]


def _only(model: Model, signals: Mask) -> Model:
    assert model.bank
    tests = model.bank.tests.copy()
    tests["low_gain"] *= signals
    tests["high_gain"] *= signals
    return replace(model, bank=replace(model.bank, tests=tests))
