"""Hardware in the loop: the same frames through a device and through the host, bit for bit."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.errors import EdgeMevtError
from edge_mevt.estimator import Detector
from edge_mevt.export.bundle import bundle
from edge_mevt.export.targets import find_target
from edge_mevt.model.abi import STATUS, VERDICT, explain
from edge_mevt.model.codec import for_device
from edge_mevt.model.model import Model
from firmware_bridge import emulator
from firmware_bridge.device import REBUILD, Device, Refused, Scored

_EXAMPLES = 5


@dataclass
class Comparison:
    frames: int = 0
    alarms: int = 0  # frames in alarm, so that a run which never tried the alarm shows it
    mismatches: int = 0
    examples: list[str] = field(default_factory=list)
    kernel_seconds: list[float] = field(default_factory=list)
    round_trips: list[float] = field(default_factory=list)
    learnt: bytes | None = None  # by the device, from the last recording

    def note(self, difference: str) -> None:
        self.mismatches += 1
        self.examples += [difference] * (len(self.examples) < _EXAMPLES)


@contextmanager
def emulated(model: Model, target: str, extra: Sequence[str] = ()) -> Iterator[str]:
    """The port of the reference firmware, built for this model and running in QEMU."""
    emulator.check_tools(target)
    with tempfile.TemporaryDirectory() as folder:
        bundle(model, target, emulator.EXPORT_NAME).write(Path(folder))
        program = emulator.build(target, find_target(target)["gcc"], Path(folder), extra=extra)
        with emulator.booted(target, program) as port:
            yield port


def compare(
    detector: Detector,
    device: Device,
    recordings: Sequence[Sequence[Floats]],
    progress: Callable[[int], None] = lambda frames: None,
    altered: int | None = None,
) -> Comparison:
    """Each recording is a list of the stretches between its gaps in time: of frames or,
    for a waveform, of samples.

    `altered` is a frame whose result gets a bit flipped, to show that the comparison can fail.
    """
    result, model = Comparison(), for_device(detector.model)
    try:
        tick = 1 / device.hello().ticks_per_second
        for stretches in recordings:
            device.upload(model)  # which also starts the detector afresh
            stream = detector.stream()
            for stretch in stretches:
                with np.errstate(over="ignore"):
                    frames = stretch.astype("<f4")
                pairs = zip(
                    _scored(device, frames, detector.model),
                    stream.scan(frames).records,
                    strict=True,
                )
                for (verdict, ticks, round_trip), expected in pairs:
                    if result.frames == altered:
                        verdict = bytes([verdict[0] ^ 1]) + verdict[1:]
                    if verdict != expected.tobytes():
                        got = np.frombuffer(verdict, VERDICT)[0]
                        result.note(f"frame {result.frames}: device {got}, host {expected}")
                    result.frames += 1
                    result.alarms += int(expected["alarm"])
                    result.kernel_seconds.append(ticks * tick)
                    result.round_trips.append(round_trip)
                    progress(result.frames)
                device.reset()
                stream.reset()
            if detector.model.body.learn:
                result.learnt = device.learnt()
                if result.learnt != stream.learnt():
                    result.note("what the device learnt differs from what the host did")
    except Refused as refusal:
        cause = explain(refusal.status) if refusal.by_kernel else refusal
        if refusal.status == STATUS["BAD_VERSION"]:  # the host has checked the model
            cause = "its firmware reads another format of model"
        raise EdgeMevtError(f"the device refused: {cause}; {REBUILD}") from None
    return result


def _scored(device: Device, rows: Floats, model: Model) -> Iterator[Scored]:
    if not (front := model.front_end):
        yield from (device.score(frame.tobytes()) for frame in rows)
        return
    for start in range(0, len(rows) - front.hop + 1, front.hop):
        scored = device.take_samples(rows[start : start + front.hop].tobytes())
        if start:
            yield scored
