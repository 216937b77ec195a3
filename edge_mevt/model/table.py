"""The table that turns a window's score into novelty."""

from dataclasses import dataclass

import numpy as np

from edge_mevt.arrays import Floats


def knot_scores(origin: float, scale: float, knot_bits: int, count: int) -> Floats:
    octave, step = np.divmod(np.arange(count), 1 << knot_bits)
    return origin + (np.ldexp(1 + step / (1 << knot_bits), octave) - 1) / scale


@dataclass(frozen=True)
class Table:
    """Novelty at log-spaced scores, and the Gumbel tail that continues it."""

    values: Floats
    origin: float
    scale: float
    knot_bits: int
    gumbel_location: float
    gumbel_scale: float

    @classmethod
    def identity(cls) -> "Table":
        """It ends at once, in "novelty = score"."""
        return cls(np.zeros(8), 1e-30, 1e30, 3, gumbel_location=0, gumbel_scale=1)

    def novelty_at(self, score: float) -> float:
        scores, values = self._knots()
        if score > scores[-1]:
            return (score - self.gumbel_location) / self.gumbel_scale
        return float(np.interp(score, scores, values))

    def score_at(self, novelty: float) -> float:
        scores, values = self._knots()
        if novelty > values[-1]:
            return self.gumbel_location + novelty * self.gumbel_scale
        return float(np.interp(novelty, values, scores))

    def _knots(self) -> tuple[Floats, Floats]:
        scores = knot_scores(self.origin, self.scale, self.knot_bits, len(self.values))
        return np.r_[0, scores], np.r_[0, self.values]
