"""A waveform as a log whose channels are its features."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from edge_mevt.arrays import Floats
from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.reader import Block, Part
from edge_mevt.logs.waveform import Waveform
from edge_mevt.model.front_end import FrontEnd
from edge_mevt.runtime.analyser import Analyser


def feature_blocks(
    waveform: Waveform, front_end: FrontEnd, fine: FrontEnd | None = None
) -> Iterator[Block]:
    """With `fine`, each also has those spectra. A frame's time is that of its end."""
    analysers: dict[str, list[Analyser]] = {}
    latest: dict[str, float] = {}
    count = 0
    for run in waveform.runs():
        name = run.recording
        if name not in analysers:
            analysers[name] = list(map(Analyser, filter(None, (front_end, fine))))
        (frames, seconds, _), *spectra = (one.take(run) for one in analysers[name])
        if not len(frames):
            continue
        steps = np.diff(seconds, prepend=latest.get(name, np.nan))
        yield Block(
            frames,
            count + 1 + np.arange(len(frames)),
            pl.Series(seconds.round(9)),
            pl.repeat(name, len(frames), eager=True) if name else None,
            [Part(name, slice(None), steps, steps * front_end.frame_rate)],
            spectra[0].frames if spectra else None,
        )
        latest[name], count = seconds[-1], count + len(frames)
    if not count:
        raise EdgeMevtError(
            f"{waveform.path} lasts less than one FFT of {front_end.size} samples at "
            f"{front_end.sample_rate:g} Hz"
        )


def read_clips(waveform: Waveform, front_end: FrontEnd, most: int | None) -> list[list[Floats]]:
    """Each recording's samples, cut at their breaks. `most` stops after so many frames in all."""
    recordings, room = dict[str, list[list[Floats]]](), most or math.inf
    for run in waveform.runs():
        clips = recordings.setdefault(run.recording, [[]])
        held = sum(map(len, clips[-1]))
        if run.after_break and held >= front_end.size:
            clips.append([])
            held = 0
        before = front_end.frames_in(held)
        kept = run.samples[: int(min((before + room + 1) * front_end.hop - held, len(run.samples)))]
        clips[-1].append(kept)
        if not (room := room - (front_end.frames_in(held + len(kept)) - before)):
            break
    return [[np.concatenate(clip) for clip in clips] for clips in recordings.values()]
