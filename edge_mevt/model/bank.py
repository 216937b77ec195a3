"""The bank of tests that `fit` puts between a mixture and the window."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from edge_mevt.arrays import Floats, Ints, Records
from edge_mevt.model.abi import FLOAT_MAX, FORMAT, PREDICTOR, SIGNAL, TEST
from edge_mevt.model.cursor import Cursor, column_bytes, float_bytes
from edge_mevt.model.detectors.mixture import MixtureBody

SPANS = np.array([1, FORMAT["FAST_SPAN"], 32])  # the slow one is the least
INSTANT, FAST, SLOW = range(len(SPANS))


@dataclass(frozen=True)
class Signals:
    """Where each kind of signal is, among those of n channels."""

    level: slice
    residual: slice
    step: slice
    joint: int

    @classmethod
    def of(cls, n: int) -> Self:
        return cls(slice(0, n), slice(n, 2 * n), slice(2 * n, 3 * n), 3 * n)

    def __len__(self) -> int:
        return self.joint + 1


@dataclass(frozen=True, eq=False)
class Bank:
    signals: Records
    tests: Records  # by span and signal
    predictors: Records
    spreads: Floats  # by channel and component
    context: MixtureBody | None = None  # of the context channels alone,
    unfamiliar_level: float = 0  # and its score past which the others are not judged

    @classmethod
    def idle(cls, n: int, K: int = 1) -> Self:
        """It clips nothing, and no test of it can fail."""
        signals = np.zeros(len(Signals.of(n)), SIGNAL)
        signals["clip_low"] = signals["tether_low"] = -FLOAT_MAX
        signals["clip_high"] = signals["tether_high"] = FLOAT_MAX
        signals["slow_rate"] = 1 / SPANS[SLOW]
        tests = np.zeros((len(SPANS), len(signals)), TEST)
        return cls(signals, tests, np.zeros(n, PREDICTOR), np.ones((n, K)))

    def encode(self, has_steps: bool) -> bytes:
        kept = _stored(len(self.predictors), has_steps)
        tables = self.signals[kept], *self.tests[:, kept], *[self.predictors] * has_steps
        context = self.context.encode() if self.context else b""
        return b"".join(map(column_bytes, tables)) + float_bytes(self.spreads) + context

    @classmethod
    def decode(
        cls, cursor: Cursor, n: int, K: int, has_steps: bool, context: int, unfamiliar_level: float
    ) -> Self:
        idle, kept = cls.idle(n), _stored(n, has_steps)
        idle.signals[kept] = cursor.columns(SIGNAL, len(kept))
        idle.tests[:, kept] = [cursor.columns(TEST, len(kept)) for _ in SPANS]
        return cls(
            idle.signals,
            idle.tests,
            cursor.columns(PREDICTOR, n) if has_steps else idle.predictors,
            cursor.floats(n * K).reshape(n, K),
            MixtureBody.decode(cursor, context, K, 0) if context else None,
            unfamiliar_level,
        )


def _stored(n: int, has_steps: bool) -> Ints:
    """The signals that a file holds."""
    signals = Signals.of(n)
    return np.delete(np.arange(len(signals)), [] if has_steps else signals.step)
