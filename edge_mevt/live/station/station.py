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
from edge_mevt.live.station.events import Episodes, Event, LiveEpisode
from edge_mevt.live.station.evidence import Evidence, Row
from edge_mevt.live.station.outputs import Output, Status
from edge_mevt.live.station.store import Outbox, Store
from edge_mevt.model.abi import Reason, State
from edge_mevt.model.codec import identity_of
from edge_mevt.runtime.reasons import named_cause
from edge_mevt.runtime.stream import Verdict

_SAVE_EVERY = 60.0  # seconds, for what changes with every frame
_LAST_CHANCE = 2.0  # seconds for an output, at the end


class Station:
    def __init__(self, monitor: Monitor, folder: Path | None, room: int) -> None:
        """`folder` keeps its state, in at most `room` bytes."""
        self._monitor, self._episodes = monitor, Episodes(monitor)
        self._identity, self._verdict = identity_of(monitor.model), SILENCE
        self._outputs: dict[Output, Outbox] = {}
        self._evidence: Evidence | None = None
        self._saved, self._was_latched, self._next_save = "", False, 0.0
        self._next_row = 0.0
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

    def take(self) -> None:
        """The monitor's last step. Call it before anything else shows those verdicts."""
        monitor, now, events = self._monitor, time.time(), []
        rows, kept, has_changed = self._rows(now), 0, bool(monitor.latched) != self._was_latched
        for place, kind, episode in self._episodes.follow(now):
            if self._evidence:
                self._evidence.add(rows[kept : place * monitor.hop])
                kept = place * monitor.hop
                if kind == "start":
                    episode.evidence = self._evidence.begin(f"{episode.when}.csv")
                elif not self._episodes.open:
                    self._evidence.end()
            events += [self._event(kind, episode, now)] if kind else []
            has_changed = True
        if self._evidence:
            self._evidence.add(rows[kept:])
        was_learning = State.LEARNING in (v.state for v in [self._verdict, *monitor.verdicts[:1]])
        self._verdict = monitor.verdicts[-1] if monitor.verdicts else self._verdict
        has_learnt = was_learning and self._verdict.state != State.LEARNING
        if has_changed or has_learnt or time.monotonic() >= self._next_save:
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
                self.acknowledge()

    def acknowledge(self) -> None:
        self._monitor.acknowledge()
        held, self._episodes.held = self._episodes.held, None
        self._save([self._event("end", held, time.time())] if held else [])

    def adopt(self, detector: Detector) -> None:
        """Another model takes over."""
        if detector.model.names != self._monitor.model.names:
            for episode in self._episodes:
                episode.forget_channels()
            self._verdict = self._verdict._replace(channel=-1, partner=-1)
        self._monitor.adopt(detector)
        self._identity = identity_of(detector.model)
        self._save()

    def close(self) -> bool:
        """Returns whether any event is lost."""
        try:
            # With a folder, they go on in the next run.
            ending = [] if self._evidence else list(self._episodes)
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
        status, is_busy = self._status(), False
        for output, outbox in list(self._outputs.items()):
            try:
                is_busy |= output.deliver(outbox, status)
            except OSError as error:
                del self._outputs[output]
                if not self._outputs:
                    raise
                self._warn(f"cannot print events: {error.strerror}; they are still published")
        return is_busy

    def _status(self) -> Status:
        monitor, verdict = self._monitor, self._verdict
        alarm = self._episodes.open.get(State.ALARM) or self._episodes.held
        cause = alarm if alarm and not verdict.alarm else verdict
        is_latched = bool(monitor.latched)
        return {
            "state": str(
                State.ALARM if is_latched and verdict.state != State.NO_DATA else verdict.state
            ),
            "alarm": bool(alarm),
            "latched": is_latched,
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
        monitor, rows = self._monitor, self._monitor.rows if self._evidence else ()
        if monitor.source.feed.is_live:
            return [(row, None, now) for row in rows]
        # A pipe may bring an old log at any speed, so its rows are spaced at the model's rate.
        period = 1 / (monitor.model.rate * monitor.hop) if monitor.model.rate else 0
        first, asides = max(self._next_row, now), monitor.source.assembler.account.asides
        self._next_row = first + len(rows) * period
        return [(row, asides.get(i), first + i * period) for i, row in enumerate(rows)]

    def _save(self, events: Sequence[Event] = ()) -> None:
        monitor, latched = self._monitor, self._monitor.latched
        snapshot = json.dumps(
            {
                "model": self._identity,
                "names": monitor.model.names,
                "revision": monitor.model.revision,
                "held": self._episodes.held and self._episodes.held.to_json(),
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
        model, is_same = self._monitor.model, snapshot["model"] == self._identity
        if not is_same and not (
            snapshot["names"] == model.names and model.revision > snapshot["revision"]
        ):
            self._store.close()
            raise EdgeMevtError(
                f"{folder} holds the state of another model. To keep its alarms and events, fit "
                f"the same channels with --revision {snapshot['revision'] + 1}; to drop them, "
                f"delete {folder / 'state.db'}*"
            )
        if is_same and snapshot["learnt"]:
            self._monitor.stream.restore(bytes.fromhex(snapshot["learnt"]))
        if snapshot["latched"]:
            channel, reason, partner = snapshot["latched"]
            self._monitor.latched = Verdict(
                0, 0, State.ALARM, True, False, channel, Reason(reason), partner
            )
        self._episodes.held = snapshot["held"] and LiveEpisode.from_json(snapshot["held"])
        for episode in map(LiveEpisode.from_json, snapshot["episodes"]):
            self._episodes.open[episode.state] = episode
            if self._evidence and episode.evidence:
                self._evidence.begin(episode.evidence)

    def _warn(self, message: str) -> None:
        self._monitor.warn(message)
