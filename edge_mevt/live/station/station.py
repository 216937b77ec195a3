"""A monitor's verdicts become events. Each is stored before it is told, so a kill loses none."""

import json
import math
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edge_mevt.errors import EdgeMevtError
from edge_mevt.estimator import Detector
from edge_mevt.live.monitoring import SILENCE, Monitor
from edge_mevt.live.station.events import Episodes, Event, LiveEpisode, named_cause
from edge_mevt.live.station.evidence import Evidence, Row
from edge_mevt.live.station.outputs import Output, Status
from edge_mevt.live.station.store import Outbox, Store
from edge_mevt.model.abi import Reason, State
from edge_mevt.model.codec import identity_of
from edge_mevt.runtime.stream import Verdict

_SAVE_EVERY = 60.0  # seconds, for what changes with every frame
_LAST_CHANCE = 2.0  # seconds for an output, at the end


class Station:
    def __init__(self, monitor: Monitor, folder: Path | None, room: int) -> None:
        """`folder` keeps its state, in at most `room` bytes."""
        self._monitor, self._episodes = monitor, Episodes(monitor.timeout)
        self._identity, self._verdict = identity_of(monitor.model), SILENCE
        self._outputs: dict[Output, Outbox] = {}
        self._evidence: Evidence | None = None
        self._saved, self._was_latched, self._next_save = "", False, 0.0
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
        self._store = Store(folder and folder / "state.db", room // 4, self._warn)
        if folder:
            channels = monitor.source.assembler.channels
            self._evidence = Evidence(
                folder / "episodes", channels, monitor.lead_rows, room * 2 // 3, self._warn
            )
            if snapshot := self._store.snapshot():
                self._restore(snapshot, folder)
        self._save()

    def attach(self, output: Output) -> None:
        self._outputs[output] = Outbox(self._store, output.name)

    def take(self, verdicts: Sequence[Verdict]) -> None:
        """Those of the monitor's last step, if any. Call it before anything else shows them."""
        monitor, now, events = self._monitor, time.time(), []
        rows, kept = self._rows(now), 0
        for place, kind, episode in self._episodes.follow(verdicts, now):
            if self._evidence:
                self._evidence.add(rows[kept : place * monitor.hop])
                kept = place * monitor.hop
                if kind == "start":
                    episode.evidence = self._evidence.begin(f"{episode.when}.csv")
                elif not self._episodes.open:
                    self._evidence.end()
            events.append(self._event(kind, episode, now))
        if self._evidence:
            self._evidence.add(rows[kept:])
        before, self._verdict = self._verdict, verdicts[-1] if verdicts else self._verdict
        has_learnt = before.state == State.LEARNING != self._verdict.state
        has_latched = bool(monitor.latched) != self._was_latched
        if events or has_learnt or has_latched or time.monotonic() >= self._next_save:
            self._save(events)
        self._deliver()

    def tend(self) -> None:
        """What can wait until the verdicts have been shown."""
        self._store.sync()
        if self._evidence:
            self._evidence.write()
        for output in self._outputs:
            if output.acknowledged:
                output.acknowledged = False
                self._monitor.acknowledge()

    def adopt(self, detector: Detector) -> None:
        """Another model takes over."""
        if detector.model.names != self._monitor.model.names:
            for episode in self._episodes.open.values():
                episode.forget_channels()
            self._verdict = self._verdict._replace(channel=-1, partner=-1)
        self._monitor.adopt(detector)
        self._identity = identity_of(detector.model)
        self._save()

    def close(self) -> bool:
        """Returns whether any event is lost."""
        try:
            # With a folder, they go on in the next run.
            ending = [] if self._evidence else self._episodes.open.values()
            ends = [self._event("end", episode, time.time()) for episode in ending]
            self._save([end._replace(cut_short=True) for end in ends])
            if self._evidence:
                self._evidence.write(at_once=True)
            self._flush()
            left = any(self._store.waiting(output.name, 0, 1) for output in self._outputs)
            return bool(self._store.dropped or (left and not self._evidence))
        finally:
            for output in self._outputs:
                output.close()
            self._store.close()

    def _flush(self) -> None:
        """For as long as the outputs make progress."""
        deadline, oldest = 0.0, None
        while self._deliver():
            waiting = [self._store.waiting(output.name, 0, 1) for output in self._outputs]
            if waiting != oldest:
                deadline, oldest = time.monotonic() + _LAST_CHANCE, waiting
            if time.monotonic() > deadline:
                return
            time.sleep(0.005)

    def _deliver(self) -> bool:
        status = self._status()
        return sum(output.deliver(outbox, status) for output, outbox in self._outputs.items()) > 0

    def _status(self) -> Status:
        monitor, verdict = self._monitor, self._verdict
        alarm = self._episodes.open.get(State.ALARM)
        cause = alarm if alarm and not verdict.alarm else verdict
        return {
            "state": str(verdict.state),
            "alarm": bool(alarm),
            "latched": bool(monitor.latched),
            **named_cause(cause.channel, cause.reason, cause.partner, monitor.model.names),
            "novelty": round(verdict.novelty, 3) if math.isfinite(verdict.novelty) else None,
            "revision": monitor.model.revision,
        }

    def _event(self, kind: str, episode: LiveEpisode, now: float) -> Event:
        model, seconds = self._monitor.model, max(now - episode.began, 0)
        if model.rate and episode.frames and not self._monitor.source.feed.is_live:
            seconds = episode.frames / model.rate * (kind == "end")  # it may be an old log
        return episode.event(kind, model.names, now, seconds)

    def _rows(self, now: float) -> list[Row]:
        source = self._monitor.source
        asides = {} if source.feed.is_live else source.assembler.account.asides
        rows = self._monitor.rows if self._evidence else ()
        return [(row, asides.get(i), now) for i, row in enumerate(rows)]

    def _save(self, events: Sequence[Event] = ()) -> None:
        monitor, latched = self._monitor, self._monitor.latched
        snapshot = json.dumps(
            {
                "model": self._identity,
                "latched": latched and (latched.channel, latched.reason, latched.partner),
                "episodes": [episode.to_json() for episode in self._episodes.open.values()],
                "learnt": monitor.stream.learnt().hex() if monitor.model.body.learn else None,
            }
        )
        texts = [json.dumps(event._asdict()) for event in events]
        if texts or snapshot != self._saved:
            self._store.save(snapshot, [(to.name, text) for text in texts for to in self._outputs])
        self._saved, self._was_latched = snapshot, bool(latched)
        self._next_save = time.monotonic() + _SAVE_EVERY

    def _restore(self, snapshot: dict[str, Any], folder: Path) -> None:
        if snapshot["model"] != self._identity:
            self._store.close()
            raise EdgeMevtError(
                f"{folder} holds the state of another model. To keep its alarms and events, start "
                "with that model, and then replace its file; to drop them, delete "
                f"{folder / 'state.db'}*"
            )
        if snapshot["learnt"]:
            self._monitor.stream.restore(bytes.fromhex(snapshot["learnt"]))
        if snapshot["latched"]:
            channel, reason, partner = snapshot["latched"]
            self._monitor.latched = Verdict(
                0, 0, State.ALARM, True, False, channel, Reason(reason), partner
            )
        for episode in map(LiveEpisode.from_json, snapshot["episodes"]):
            self._episodes.open[episode.state] = episode
            if self._evidence and episode.evidence:
                self._evidence.begin(episode.evidence)

    def _warn(self, message: str) -> None:
        self._monitor.warn(message)
