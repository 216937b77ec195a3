"""A Gaussian mixture that was fitted or given on the host."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.model.bounds import is_unsettled
from edge_mevt.model.cursor import Cursor, float_bytes
from edge_mevt.model.detectors.body import Body, Rows, SelfTestPlan, alarm_row
from edge_mevt.model.settings import Settings
from edge_mevt.text import plural

if TYPE_CHECKING:
    from edge_mevt.model.model import Model


def _row_count(n: int) -> int:
    return (n + 1) * (n + 2) // 2


@dataclass(frozen=True, eq=False)
class MixtureBody(Body):
    rows: Floats  # the cost, the means and the lower triangle of W; a column per component

    feature = 0

    @property
    def components(self) -> int:
        return self.rows.shape[1]

    def encode(self) -> bytes:
        return float_bytes(self.rows)

    @classmethod
    def decode(cls, cursor: Cursor, n: int, K: int, learn: int) -> Self:
        return cls(cursor.floats(K * _row_count(n)).reshape(-1, K))

    def largest(self, n: int) -> Self:
        return type(self)(np.zeros((_row_count(n), 1)))

    def self_test_plan(self, model: "Model") -> SelfTestPlan:
        """About the densest component, whose mean for a drifting channel is not a level."""
        n, component = len(model.channels), self.rows[1:, self.rows[0].argmin()]
        usual = np.where(is_unsettled(model.any_bounds), 0, component[:n])
        spread = 1 / component[n:][np.equal(*np.tril_indices(n))].clip(1)
        return SelfTestPlan(model.rank, usual=usual, spread=spread)

    def summary_rows(self, model: "Model") -> Rows:
        K, settings = self.components, model.settings
        assert isinstance(settings, Settings)
        density = f"{K} Parzen windows" if settings.density == "parzen" else plural(K, "Gaussian")
        if model.metadata.training and (settings.components, settings.tail) == ("auto", "heldout"):
            density += ", chosen on held-out data"
        yield "Density", density
        yield alarm_row(model)
