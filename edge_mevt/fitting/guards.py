"""Level tests for channels that another channel's heavy tail would leave undetected.

One threshold serves all channels. If flushing a pressure line is normal, it rises until a heart
rate of 400 passes. Such a channel gets limits of its own, from its own tail.
"""

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.fitting.channels import is_constant
from edge_mevt.fitting.heldout import HeldoutLaw
from edge_mevt.fitting.preparation import Prepared
from edge_mevt.fitting.replay import Replay
from edge_mevt.fitting.table import level_at
from edge_mevt.model.settings import Settings

SHARE = 0.15  # of the false-alarm budget, for all guards together
_INSENSITIVE = 2  # the density alarms only this many times further out than a channel ever went
_WORTHWHILE = 0.7  # a guard must be this much nearer than the density's alarm


def find_guards(
    data: Prepared, reach: Floats, p: float, settings: Settings
) -> dict[int, tuple[float, float]]:
    """The limits of y, by channel. `reach` is how far each must move for the density to alarm."""
    y, timeline, eligible = data.y, data.timeline, ~is_constant(data.channels)
    eligible[list(data.drifts)] = False
    masked = np.flatnonzero(eligible & (reach > _INSENSITIVE * np.nanmax(np.abs(y), axis=0)))

    def limit(side: Floats) -> float:
        replay = Replay(side.clip(0) ** 2 / 2, timeline.restarts, settings.window, settings.rank)
        law = HeldoutLaw(replay, timeline.recording, 1)
        return float(np.sqrt(2 * level_at(law, p * SHARE / (2 * len(masked)))))

    guards = {int(j): (-limit(-y[:, j]), limit(y[:, j])) for j in masked}
    return {
        j: (low, high)
        for j, (low, high) in guards.items()
        if high - low < 2 * _WORTHWHILE * reach[j]
    }
