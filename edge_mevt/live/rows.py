"""`monitor`'s output for programs: a line of CSV or JSON for each verdict."""

import json
import math
from collections.abc import Sequence
from datetime import UTC, datetime

from edge_mevt.live.monitoring import SILENCE
from edge_mevt.runtime.columns import verdict_columns
from edge_mevt.runtime.stream import Verdict
from edge_mevt.text import csv_line


class Rows:
    def __init__(self, names: Sequence[str], as_json: bool) -> None:
        columns, self._as_json = verdict_columns(names), as_json
        self._columns = [(column.read, list(map(self._cell, column.words))) for column in columns]
        self._nothing = self._cell(None)
        titles = ["time", "frame", *(column.name for column in columns)]
        self.header = "" if as_json else csv_line(titles)
        fields = [f'"{title}":%s' if as_json else "%s" for title in titles]
        self._start = "{" * as_json + ",".join(fields[:2]) + ","
        self._end = ",".join(fields[2:]) + "}" * as_json + "\n"

    def format(self, verdicts: Sequence[Verdict], first: int) -> str:
        """Frames are numbered from `first`, so that a gap shows any rows that were dropped."""
        stamp = self._cell(datetime.now(UTC).isoformat(timespec="milliseconds"))
        if verdicts[0] is SILENCE:
            return self._start % (stamp, self._nothing) + self._ending(SILENCE)
        lines, ending, previous = [], "", SILENCE
        for frame, verdict in enumerate(verdicts, first):
            if verdict[0] != previous[0] or verdict[2:] != previous[2:]:  # a window seldom changes
                ending, previous = self._ending(verdict), verdict
            lines.append(self._start % (stamp, frame) + ending)
        return "".join(lines)

    def _cell(self, text: str | None) -> str:
        return json.dumps(text) if self._as_json else csv_line([text])[:-1] if text else ""

    def _ending(self, verdict: Verdict) -> str:
        cells = []
        for read, words in self._columns:
            value = read(verdict)
            cells.append(words[value] if words else self._nothing if math.isnan(value) else value)
        return self._end % tuple(cells)
