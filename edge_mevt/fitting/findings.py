"""Facts about a fit that its user should check."""

from collections.abc import Sequence

import numpy as np

from edge_mevt.arrays import Mask, runs
from edge_mevt.fitting.rehearsal import LEAD_IN, Models, Rehearsal
from edge_mevt.fitting.training import Recording
from edge_mevt.model.metadata import Extreme
from edge_mevt.model.model import Model
from edge_mevt.runtime.stream import Engine, Stream
from edge_mevt.stats.mixture import Mixture

_EPISODES = 5
_TWIN_CORRELATION = 0.9995


def twins(mixture: Mixture) -> list[list[int]]:
    """Pairs of channels that are all but copies of each other."""
    mean, spread = mixture.moments()
    offsets = mixture.means - mean
    covariance = np.tensordot(
        mixture.weights, mixture.covariances + offsets[:, :, None] * offsets[:, None], 1
    )
    correlation = covariance / np.outer(spread, spread)
    return np.argwhere(np.triu(np.abs(correlation) > _TWIN_CORRELATION, 1)).tolist()


def extreme_episodes(
    rehearsal: Rehearsal, models: Models, recordings: Sequence[Recording], window: int
) -> list[Extreme]:
    """The highest held-out scores, one to an episode, with the channel that the kernel names."""
    scores, episodes = np.nan_to_num(rehearsal.scores(models)), []
    ordinary = np.quantile(scores, 0.9)
    calm = np.flatnonzero(scores <= ordinary)
    for _ in range(_EPISODES):
        frame = int(scores.argmax())
        if scores[frame] <= ordinary:
            break
        channel = rehearsal.blamed(models, frame, scores[frame])
        recording, own, where = _place(recordings, frame)
        episodes.append(Extreme(recording, own, channel, float(scores[frame]), False, where))
        after = np.searchsorted(calm, frame)
        start = calm[after - 1] if after else 0
        stop = calm[after] if after < len(calm) else len(scores)
        scores[max(start - window, 0) : stop + window] = 0
    return episodes


def artefact_episodes(
    model: Model, set_aside: Mask, recordings: Sequence[Recording]
) -> list[Extreme]:
    """What was left out, and whether the finished model does alarm on it."""
    engine, episodes = Engine(model), []
    for start, stop in zip(*runs(set_aside.sum(axis=1) > 0), strict=True):
        recording, own, where = _place(recordings, int(start))
        frames = recordings[recording].frames[max(own - LEAD_IN, 0) : own + stop - start]
        verdicts, channel = Stream(engine).scan(frames), int(set_aside[start].argmax())
        score = model.table.score_at(float(np.nan_to_num(verdicts.novelty[-1])))
        episodes.append(
            Extreme(recording, own, channel, score, True, where, bool(verdicts.alarm[-1]))
        )
    return episodes


def _place(recordings: Sequence[Recording], frame: int) -> tuple[int, int, str | None]:
    starts = np.cumsum([0, *(len(recording.frames) for recording in recordings)])
    index = int(np.searchsorted(starts, frame, "right")) - 1
    own, locate = frame - int(starts[index]), recordings[index].where
    return index, own, locate(own) if locate else None
