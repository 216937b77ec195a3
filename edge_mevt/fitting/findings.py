"""Facts about a fit that its user should check."""

from collections.abc import Sequence

import numpy as np

from edge_mevt.arrays import Floats, Mask
from edge_mevt.fitting.assembly import mixture_body
from edge_mevt.fitting.training import Recording, Timeline
from edge_mevt.model.metadata import Extreme
from edge_mevt.model.model import Model, plain_channels
from edge_mevt.model.table import Table
from edge_mevt.runtime.stream import Engine, Stream
from edge_mevt.stats.mixture import Mixture

_EPISODES = 5
_ANY_SCORE = 1e-30  # an alarm level at which every frame has a channel to blame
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
    scores: Floats,
    y: Floats,
    set_aside: Mask,
    mixture: Mixture,
    recordings: Sequence[Recording],
    window: int,
) -> list[Extreme]:
    """The highest held-out scores, one to an episode, with the channel that the kernel names."""
    scores, episodes = np.nan_to_num(scores), []
    ordinary, timeline = np.quantile(scores, 0.9), Timeline.of(recordings)
    body, levels = mixture_body(mixture), (_ANY_SCORE, _ANY_SCORE)
    engine = Engine(Model(plain_channels(mixture.n), body, Table.identity(), 1, 1, *levels))
    for _ in range(_EPISODES):
        frame = int(scores.argmax())
        if scores[frame] <= ordinary:
            break
        channel = max(Stream(engine).push(y[frame]).channel, 0)
        recording = int(timeline.recording[frame])
        own, locate = frame - int(timeline.starts[recording]), recordings[recording].where
        score, where = float(scores[frame]), locate(own) if locate else None
        episodes.append(Extreme(recording, own, channel, score, bool(set_aside[frame]), where))
        calm = np.flatnonzero(scores <= ordinary)
        after = np.searchsorted(calm, frame)
        start = calm[after - 1] if after else 0
        stop = calm[after] if after < len(calm) else len(scores)
        scores[max(start - window, 0) : stop + window] = 0
    return episodes
