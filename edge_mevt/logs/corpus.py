"""Whole logs in memory, as the recordings that `fit` learns from."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge_mevt.arrays import Floats, Ints
from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.clock import frame_rate
from edge_mevt.logs.columns import CHANNEL, GROUP
from edge_mevt.logs.reader import Log, ReadOptions
from edge_mevt.summary import RATE_TOLERANCE
from firmware_bridge.lines import canonical

_SPARSE = 0.1  # a column with readings in fewer rows is a channel only if asked for


@dataclass(frozen=True, eq=False)
class Logged:
    path: Path
    frames: Floats
    lines: Ints
    steps: Floats


@dataclass(frozen=True, eq=False)
class Corpus:
    names: list[str]
    recordings: list[Logged]
    left_out: dict[str, str]  # columns, with the reason
    notes: dict[str, list[Path]]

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
    names, recordings = list(columns or ()), []
    left_out: dict[str, str] = {}
    notes: dict[str, list[Path]] = defaultdict(list)
    for path in paths:
        with Log(path, options) as log:
            if not columns:
                names = _shared_channels(log, names, left_out)
            wanted = log.matching(names, by_order=False)
            names = [c.name if c and log.has_header and not recordings else name
                     for c, name in zip(wanted, names, strict=True)]  # fmt: skip
            pieces = defaultdict(list)
            for block in log.blocks(wanted):
                for part in block.parts:
                    pieces[part.recording].append(
                        (block.frames[part.rows], block.lines[part.rows], part.steps)
                    )
        for parts in pieces.values():
            recordings.append((names, Logged(path, *map(np.concatenate, zip(*parts, strict=True)))))
        for note in log.notes + [
            f"split into recordings by {c.name!r}" for c in log.with_role(GROUP)[:1]
        ]:
            notes[note].append(path)

    if not columns:
        names = [name for name in names if _has_readings(name, recordings, keep_sparse, left_out)]
    if not names:
        reasons = ", ".join(f"{name} ({reason})" for name, reason in left_out.items())
        raise EdgeMevtError(f"no column is a channel: {reasons}; name some with --columns")
    chosen = [
        r
        if own == names
        else Logged(r.path, r.frames[:, [own.index(n) for n in names]], r.lines, r.steps)
        for own, r in recordings
    ]
    return Corpus(names, chosen, left_out, notes)


def _shared_channels(log: Log, so_far: list[str], left_out: dict[str, str]) -> list[str]:
    first = not so_far and not left_out
    if not first and not log.has_header:
        return so_far
    own = [column.name for column in log.with_role(CHANNEL)]
    present = set(map(canonical, own))
    shared = own if first else [name for name in so_far if canonical(name) in present]
    reasons = {column.name: column.role for column in log.columns if column.role != CHANNEL}
    reasons |= dict.fromkeys(so_far + own, "not in every file")
    known = set(map(canonical, [*shared, *left_out]))
    left_out |= {name: why for name, why in reasons.items() if canonical(name) not in known}
    if not shared:
        listed = ", ".join(f"{name} ({reason})" for name, reason in left_out.items())
        raise EdgeMevtError(f"{log.path} leaves no channel: {listed}; name some with --columns")
    return shared


def _has_readings(
    name: str,
    recordings: list[tuple[list[str], Logged]],
    keep_sparse: bool,
    left_out: dict[str, str],
) -> bool:
    present = np.concatenate([~np.isnan(r.frames[:, own.index(name)]) for own, r in recordings])
    if present.mean() > (0 if keep_sparse else _SPARSE):
        return True
    left_out[name] = "nearly empty; see --hold" if present.any() else "empty"
    return False
