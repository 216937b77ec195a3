"""Facts about a fit that its user should check."""

from typing import Any

import numpy as np

from edge_mevt.arrays import Floats, Mask
from edge_mevt.fitting.training import Timeline
from edge_mevt.stats.mixture import Mixture

_EPISODES = 5
_TWIN_CORRELATION = 0.9995


def twins(gaussian: Mixture) -> list[list[int]]:
    """Pairs of channels that are all but copies of each other."""
    spread = gaussian.moments()[1]
    correlation = gaussian.covariances[0] / np.outer(spread, spread)
    return np.argwhere(np.triu(np.abs(correlation) > _TWIN_CORRELATION, 1)).tolist()


def sensitivity(mixture: Mixture, alarm_level: float) -> Floats:
    """How far each channel alone must move, from the commonest state, to stay at the level."""
    shifts = np.geomspace(1e-5, 1e15, 1500)
    usual, reach = mixture.means[mixture.weights.argmax()], []
    for axis in np.eye(mixture.n):
        quiet = [
            mixture.score(usual + sign * shifts[:, None] * axis) < alarm_level + mixture.least_score
            for sign in (1, -1)
        ]
        reach.append(shifts[np.logical_or(*quiet)].max(initial=0))
    return np.array(reach)


def extreme_episodes(
    scores: Floats, y: Floats, set_aside: Mask, mixture: Mixture, timeline: Timeline, window: int
) -> list[dict[str, Any]]:
    """The highest held-out scores, one to an episode, each with the channel furthest out."""
    scores, episodes = np.nan_to_num(scores), []
    ordinary = np.quantile(scores, 0.9)
    for _ in range(_EPISODES):
        frame = int(scores.argmax())
        if scores[frame] <= ordinary:
            break
        row = mixture.filled(y[frame : frame + 1], np.random.default_rng(0))
        k = (mixture.costs + mixture.squared_distances(row)[:, 0] / 2).argmin()
        precision = mixture.precisions[k]
        shares = (precision @ (row[0] - mixture.means[k])) ** 2 / precision.diagonal()
        recording = int(timeline.recording[frame])
        episodes.append(
            {
                "recording": recording,
                "frame": frame - int(timeline.starts[recording]),
                "channel": int(np.where(np.isnan(y[frame]), -1, shares).argmax()),
                "score": float(scores[frame]),
                "set_aside": bool(set_aside[frame]),
            }
        )
        calm = np.flatnonzero(scores <= ordinary)
        after = np.searchsorted(calm, frame)
        start = calm[after - 1] if after else 0
        stop = calm[after] if after < len(calm) else len(scores)
        scores[max(start - window, 0) : stop + window] = 0
    return episodes
