"""Gathering a report while logs are scanned, and writing its page."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from edge_mevt.analysis.episodes import ABNORMAL, EPISODE_TITLES, Tally, episode_row, headline
from edge_mevt.analysis.report import charts
from edge_mevt.analysis.report.digest import Digest
from edge_mevt.analysis.report.spectra import Spectra, fine_front_end
from edge_mevt.analysis.report.time_axis import time_axis
from edge_mevt.analysis.scanning import when
from edge_mevt.arrays import Floats
from edge_mevt.logs.reader import Block
from edge_mevt.model.abi import State
from edge_mevt.model.bounds import with_role
from edge_mevt.model.detectors.mixture import MixtureBody
from edge_mevt.model.model import Model
from edge_mevt.model.settings import FalseAlarms
from edge_mevt.model.summary import summary_rows
from edge_mevt.runtime.stream import Verdicts
from edge_mevt.text import percent, render, rounded

_TEMPLATE = Path(__file__).with_name("report.html.j2")
_CHARTED, _LISTED = 12, 100  # recordings with charts, and episodes in a table
_TRACES = 120  # in all, so that the page stays light
_FEATURES = 4  # that are charted below a spectrogram


class Report:
    def __init__(self, model: Model) -> None:
        self._model, self._context = model, with_role(model.any_bounds, "CONTEXT")
        self._recordings: dict[tuple[str, str], tuple[Digest, Tally]] = {}
        self._notes: list[str] = []
        self.fine, self._spectra = fine_front_end(model), dict[Digest, Spectra]()

    def add(self, file: str, block: Block, verdicts: Verdicts, tallies: dict[str, Tally]) -> None:
        for part in block.parts:
            if (file, part.recording) not in self._recordings:
                self._recordings[file, part.recording] = (
                    Digest(self._model),
                    tallies[part.recording],
                )
            digest, tally = self._recordings[file, part.recording]
            own = Verdicts(verdicts.records[part.rows])
            digest.add(block.frames[part.rows], own, tally.episodes, partial(when, block, part))
            if self.fine and block.spectra is not None:
                spectra = self._spectra.setdefault(digest, Spectra(self.fine))
                spectra.add(block.spectra, own.alarm, digest.step)

    def note(self, file: str, notes: Sequence[str]) -> None:
        self._notes += [f"{file}: {note}" for note in notes]

    def html(self, model_name: str) -> bytes:
        named = [(", ".join(filter(None, key)), *value) for key, value in self._recordings.items()]
        charted = sorted(named, key=lambda item: -item[2].frames_in[State.ALARM])[:_CHARTED]
        shares = {name: self._shares(tally) for name, _, tally in charted}
        blame = sum(
            (sum(own.values()) for own in shares.values()), np.zeros(len(self._model.names))
        )
        telling = np.lexsort(np.array([self._context, -blame])).tolist()
        most = _FEATURES if self.fine else _TRACES
        shown = sorted(telling[: np.clip(_TRACES // len(charted) - 1, 2, most)])
        return render(
            _TEMPLATE,
            model_name=model_name,
            summary=summary_rows(self._model),
            notes=self._notes,
            rates=self._rates([item[1:] for item in named]),
            others=[(name, headline(tally)) for name, _, tally in named if name not in shares],
            hidden=len(telling) - len(shown),
            sections=[
                self._section(*item, shares[item[0]], shown) for item in named if item[0] in shares
            ],
            region=self._region(telling, [digest for _, digest, _ in charted]),
            titles=EPISODE_TITLES,
            has_context=self._context.any(),
            width=charts.WIDTH,
            height=charts.HEIGHT,
        )

    def _shares(self, tally: Tally) -> dict[int, Floats]:
        """For each listed alarm, the share of its frames for which each channel was named."""
        channels = range(len(self._model.names))
        alarms = [episode for episode in tally.episodes if episode.state == State.ALARM][:_LISTED]
        return {e.start: np.array([e.blame[j] for j in channels]) / e.frames for e in alarms}

    def _rates(self, recordings: Sequence[tuple[Digest, Tally]]) -> list[tuple[str, str, str]]:
        target, rate = self._model.target, self._model.rate
        windows = max(sum(digest.windows for digest, _ in recordings), 1)
        reached = sum(digest.reached for digest, _ in recordings)
        rows = [("Windows at the alarm level", percent(target.p), percent(reached / windows))]
        onsets = sum(int(tally.onsets[State.ALARM]) for _, tally in recordings)
        if target.false_alarms:
            budget = FalseAlarms.parse(f"1/{target.per}")
            spans = windows / budget.frames(rate, windows / len(recordings))
            rows.append(
                (
                    f"Alarms per {budget.unit}",
                    rounded(target.false_alarms),
                    rounded(onsets / spans),
                )
            )
        return rows

    def _section(
        self, name: str, digest: Digest, tally: Tally, shares: dict[int, Floats], shown: list[int]
    ) -> dict[str, Any]:
        names, count = self._model.names, digest.columns
        level = self._model.alarm_novelty
        traces = []
        for j in [*shown, -1]:
            low, high = digest.low[:count, j], digest.high[:count, j]
            # Novelty is cut off well above the level, or one wild frame would flatten the rest.
            axis = (
                charts.Axis.around(low, high)
                if j >= 0
                else charts.Axis.around(0, level, high.clip(0, 5 * level))
            )
            traces.append(
                {
                    "name": names[j] if j >= 0 else "novelty, −ln p",
                    "path": charts.envelope(low, high, axis),
                    "ticks": axis.ticks(4),
                    "level": None
                    if j >= 0
                    else round(float(1 - axis.share(level)) * charts.HEIGHT),
                }
            )
        episodes = []
        for episode in tally.notable(_LISTED):
            share = shares.get(episode.start, np.zeros(0))
            blamed = [
                (names[j], round(100 * share[j]))
                for j in np.argsort(-share)[:4]
                if share[j] >= 0.03
            ]
            episodes.append((episode_row(episode, names), blamed))
        return {
            "name": name,
            "headline": headline(tally),
            "shading": {
                str(state): charts.shading(digest.holds(state))
                for state in ABNORMAL
                if state != State.UNFAMILIAR or self._context.any()
            },
            "spectra": self._spectra[digest].charts(self._model) if self.fine else [],
            "traces": traces,
            "times": time_axis(digest.times[:count], tally.seconds),
            "episodes": episodes,
            "unlisted": int(tally.onsets[State.ALARM]) - len(shares),
        }

    def _region(self, telling: list[int], digests: Sequence[Digest]) -> dict[str, Any] | None:
        # A channel that is judged against a baseline has no fixed place in a plane.
        fixed = [j for j in telling if not self._model.any_bounds["follow"][j]]
        if self.fine or len(fixed) < 2 or not isinstance(self._model.body, MixtureBody):
            return None
        samples = np.concatenate(
            [
                d.sample[: d.columns, :-1][~(d.holds(State.ALARM) | d.holds(State.UNFAMILIAR))]
                for d in digests
            ]
        )
        worst = [frame for digest in digests for _, frame in digest.worst.values()]
        alarming = np.reshape(worst, (-1, len(telling)))
        alarming = np.where(alarming == self._model.channels["marker"], np.nan, alarming)
        calm = samples[:: 1 + len(samples) // 3000]
        return charts.region(self._model, (fixed[0], fixed[1]), calm, alarming)
