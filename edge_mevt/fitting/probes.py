"""Models that take y as it is and never alarm, through which a fit reads the kernel's scores."""

import numpy as np

from edge_mevt.arrays import Records
from edge_mevt.fitting.table import MAX_SCORE, Levels
from edge_mevt.model.bank import Bank
from edge_mevt.model.detectors.body import Body
from edge_mevt.model.detectors.mixture import MixtureBody
from edge_mevt.model.model import Model, plain_channels
from edge_mevt.model.table import Table
from edge_mevt.stats.mixture import Mixture

SILENT = Levels(alarm=10 * MAX_SCORE, clear=10 * MAX_SCORE)


def mixture_body(mixture: Mixture, origin: float | None = None) -> MixtureBody:
    """Its scores count from `origin`: by default, the least that there can be."""
    origin = mixture.least_score if origin is None else origin
    i, j = np.tril_indices(mixture.n)
    costs, W = mixture.costs - origin, mixture.whiteners[:, i, j] / np.sqrt(2)
    return MixtureBody(np.vstack([costs, mixture.means.T, W.T]).astype(np.float32))


def probe(n: int, body: Body, bounds: Records | None = None, bank: Bank | None = None) -> Model:
    """Its novelty is each frame's own score."""
    channels, table = plain_channels(n), Table.identity()
    return Model(channels, body, table, 1, 1, SILENT.alarm, SILENT.clear, bounds=bounds, bank=bank)
