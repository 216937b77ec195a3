"""Whole logs in memory, as the recordings that `fit` learns from."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.columns import CHANNEL, Column
from edge_mevt.logs.folders import open_logs
from edge_mevt.logs.gaps import RATE_TOLERANCE, frame_rate
from edge_mevt.logs.options import ReadOptions
from edge_mevt.logs.reader import Log
from edge_mevt.logs.recordings import Logged, gather
from edge_mevt.text import canonical

_SPARSE = 0.1  # a column with readings in fewer rows is a channel only if asked for


@dataclass(frozen=True, eq=False)
class Corpus:
    names: list[str]
    recordings: list[Logged]
    left_out: dict[str, str]  # columns, with the reason
    notes: dict[str, list[Path]]
    period: float | None  # between the frames that were made of a long table

    def rate(self) -> float | None:
        rates = {r.path: rate for r in self.recordings if (rate := frame_rate(r.steps))}
        if rates and max(rates.values()) > RATE_TOLERANCE**2 * min(rates.values()):
            slow, fast = min(rates, key=rates.__getitem__), max(rates, key=rates.__getitem__)
            raise EdgeMevtError(
                f"{slow} runs at {rates[slow]:.3g} Hz and {fast} at {rates[fast]:.3g} Hz, but a "
                "model has one rate: resample them, or give --rate"
            )
        return frame_rate(np.concatenate([recording.steps for recording in self.recordings]))


def read_corpus(
    paths: Sequence[Path], columns: Sequence[str] | None, options: ReadOptions, keep_sparse: bool
) -> Corpus:
    """Reads the named columns or, without any, the channels that all the files share."""
    names, left_out = list(columns or ()), dict[str, str]()
    recordings: list[Logged] = []
    notes: dict[str, list[Path]] = defaultdict(list)
    options, period = replace(options, channels=names.copy()), None
    for log in open_logs(
        paths, partial(Log, options=options), lambda path, note: notes[note].append(path)
    ):
        if not columns and (log.has_header or not recordings):
            shared = _shared_channels(log, names, left_out)
            recordings, names = _narrowed(recordings, names, shared), shared
        wanted = _wanted(log, names, spelt_out=bool(columns))
        if log.has_header and not recordings:  # the file's spelling, not the user's
            names = [c.name if c else name for c, name in zip(wanted, names, strict=True)]
        recordings += gather(log, wanted)
        period = period or log.period
        for note in log.notes:
            notes[note].append(log.path)

    if not columns:
        left_out |= _too_empty(names, recordings, keep_sparse)
        filled = [name for name in names if name not in left_out]
        recordings, names = _narrowed(recordings, names, filled), filled
        _refuse_no_channels(names, left_out, paths[0])
    return Corpus(names, recordings, left_out, dict(notes), period)


def _wanted(log: Log, names: list[str], spelt_out: bool) -> Sequence[Column | None]:
    if spelt_out and set(names) <= {column.name for column in log.columns}:
        return log.named(names)
    return log.matching(names, by_order=False)


def _shared_channels(log: Log, so_far: list[str], left_out: dict[str, str]) -> list[str]:
    """The channels that this file has too. Its other columns are added to `left_out`."""
    own = [column.name for column in log.with_role(CHANNEL)]
    present = set(map(canonical, own))
    shared = [name for name in so_far or own if canonical(name) in present]
    reasons = dict.fromkeys(so_far + own, "not in every file")
    reasons |= {column.name: column.role for column in log.columns if column.role != CHANNEL}
    known = set(map(canonical, [*shared, *left_out]))
    left_out |= {name: why for name, why in reasons.items() if canonical(name) not in known}
    _refuse_no_channels(shared, left_out, log.path)
    return shared


def _narrowed(recordings: list[Logged], names: list[str], kept: list[str]) -> list[Logged]:
    if kept == names or not recordings:
        return recordings
    columns = [names.index(name) for name in kept]
    return [replace(recording, frames=recording.frames[:, columns]) for recording in recordings]


def _too_empty(names: list[str], recordings: list[Logged], keep_sparse: bool) -> dict[str, str]:
    readings = np.sum([(~np.isnan(r.frames)).sum(axis=0) for r in recordings], axis=0)
    least = 0 if keep_sparse else _SPARSE * sum(len(r.frames) for r in recordings)
    return {
        name: "nearly empty; see --hold" if count else "empty"
        for name, count in zip(names, readings, strict=True)
        if count <= least
    }


def _refuse_no_channels(names: list[str], left_out: dict[str, str], path: Path) -> None:
    if not names:
        reasons = ", ".join(f"{name} ({reason})" for name, reason in left_out.items())
        raise EdgeMevtError(f"{path} leaves no channel: {reasons}; name some with --columns")
