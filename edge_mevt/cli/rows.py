"""`monitor`'s output for programs: a line of CSV or JSON for each verdict."""

import json
import math
from collections.abc import Sequence
from datetime import UTC, datetime

from edge_mevt.monitoring import SILENCE
from edge_mevt.names import csv_line
from edge_mevt.runtime.stream import Verdict

_COLUMNS = ("time", "frame", "novelty", "p", "state", "alarm", "degraded", "channel")


class Rows:
    def __init__(self, names: Sequence[str], as_json: bool) -> None:
        self.header = "" if as_json else csv_line(_COLUMNS)
        self._nothing = "null" if as_json else ""
        self._channels = [json.dumps(name) if as_json else csv_line([name])[:-1] for name in names]
        self._channels.append(self._nothing)  # for channel -1
        self._quote = '"' * as_json
        fields = [f'"{column}":%s' if as_json else "%s" for column in _COLUMNS]
        self._start = "{" * as_json + ",".join(fields[:2]) + ","
        self._end = ",".join(fields[2:]) + "}" * as_json + "\n"

    def format(self, verdicts: Sequence[Verdict], first: int) -> str:
        """Frames are numbered from `first`, so that a gap shows any rows that were dropped."""
        stamp = f"{self._quote}{datetime.now(UTC).isoformat(timespec='milliseconds')}{self._quote}"
        if verdicts[0] is SILENCE:
            return self._start % (stamp, self._nothing) + self._ending(SILENCE)
        lines, ending, previous = [], "", SILENCE
        for frame, verdict in enumerate(verdicts, first):
            if verdict[0] != previous[0] or verdict[2:] != previous[2:]:  # a window seldom changes
                ending, previous = self._ending(verdict), verdict
            lines.append(self._start % (stamp, frame) + ending)
        return "".join(lines)

    def _ending(self, verdict: Verdict) -> str:
        novelty = p = self._nothing
        if not math.isnan(verdict.novelty):
            novelty, p = f"{verdict.novelty:.9g}", f"{math.exp(-verdict.novelty):.7g}"
        state = f"{self._quote}{verdict.state}{self._quote}"
        flags = int(verdict.alarm), int(verdict.degraded)
        return self._end % (novelty, p, state, *flags, self._channels[verdict.channel])
