"""`monitor`'s live view for a person at a terminal."""

import math
import time
from collections import deque
from collections.abc import Sequence

from rich.console import Group
from rich.table import Table
from rich.text import Text

from edge_mevt.live.monitoring import SILENCE, Monitor
from edge_mevt.model.abi import State
from edge_mevt.runtime.reasons import in_words
from edge_mevt.runtime.stream import Verdict
from edge_mevt.text import duration, plural, printable, rounded

_STYLES = {
    State.NORMAL: "bold black on green",
    State.ALARM: "bold white on red",
    State.SENSOR_FAULT: "bold black on yellow",
    State.NO_DATA: "bold black on yellow",
    State.UNFAMILIAR: "bold white on magenta",
}
_BARS, _WIDTH, _ROWS = " ▁▂▃▄▅▆▇█", 60, 16


class View:
    """The trace has a column per second or per frame, whichever is longer: its highest novelty."""

    def __init__(self, monitor: Monitor, takes_enter: bool) -> None:
        self._how_to_acknowledge = ": press Enter" * takes_enter
        self._monitor, self._verdict = monitor, SILENCE
        self._trace: deque[float] = deque(maxlen=_WIDTH)
        self._column_ends = 0.0
        self._last_alarm = ""

    def add(self, verdicts: Sequence[Verdict]) -> None:
        self._verdict = verdicts[-1]
        peak = max(-1 if math.isnan(verdict.novelty) else verdict.novelty for verdict in verdicts)
        if time.monotonic() >= self._column_ends:
            self._column_ends = time.monotonic() + 0.95
            self._trace.append(peak)
        self._trace[-1] = max(self._trace[-1], peak)
        # An alarm may be too brief to see.
        if alarms := [verdict for verdict in verdicts if verdict.alarm]:
            self._last_alarm = f"{time.strftime('%H:%M:%S')}, {self._cause(alarms[-1])}"

    @property
    def _level(self) -> float:
        return self._monitor.model.alarm_novelty

    def _name(self, channel: int) -> str:
        names = self._monitor.model.names
        return printable(names[channel]) if 0 <= channel < len(names) else ""

    def _cause(self, verdict: Verdict) -> str:
        why = in_words(verdict.reason, verdict.partner, self._monitor.model.names)
        return f"{self._name(verdict.channel)} {printable(why)}".rstrip()

    def __rich__(self) -> Group:
        monitor, verdict = self._monitor, self._verdict
        state = Text(f" {str(verdict.state).upper()} ", _STYLES.get(verdict.state, "reverse"))
        blame = f"  {self._cause(verdict)}" if verdict.channel >= 0 else ""
        novelty = "-" if math.isnan(verdict.novelty) else rounded(verdict.novelty, 3)
        rate = f" at {rounded(monitor.rate, 3)} Hz" if monitor.rate else ""
        link = printable(monitor.source.report())
        link = link if monitor.source.feed.connected else "disconnected"
        table = Table.grid(padding=(0, 2))
        table.add_row("State", Text.assemble(state, blame, "  (degraded)" * verdict.degraded))
        if monitor.latched:
            table.add_row("Latched", "until it is acknowledged" + self._how_to_acknowledge)
        table.add_row("Novelty", f"{novelty}  (alarm at {rounded(self._level, 3)})")
        table.add_row("", Text.assemble(*map(self._bar, list(self._trace))))
        table.add_row("Last alarm", Text(self._last_alarm or "none"))
        table.add_row("Link", Text(f"{plural(monitor.frames, 'frame')}{rate}, {link}"))
        table.add_row("Timeout", f"no-data after {duration(monitor.timeout)} of silence")
        return Group(table, "", self._readings())

    def _bar(self, novelty: float) -> tuple[str, str]:
        if novelty < 0:
            return "·", "yellow"
        height = 1 + int(7 * min(novelty / self._level, 1))
        return _BARS[height], "red" if novelty >= self._level else "cyan"

    def _readings(self) -> Table:
        stale = self._verdict is SILENCE
        cells = [
            Text(
                f"{self._name(j)[:24]:<24} {'-' if stale else f'{reading:.6g}':>11}",
                "bold red" * (j in (self._verdict.channel, self._verdict.partner)),
            )
            for j, reading in enumerate(self._monitor.latest)
        ]
        table = Table.grid(padding=(0, 3))
        for row in range(min(len(cells), _ROWS)):
            table.add_row(*cells[row::_ROWS])
        return table
