"""Labelled values gather until their frame is full, or a label comes round again."""

import math
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from firmware_bridge.text.account import PLAIN, Account, Aside, Shortcut
from firmware_bridge.text.cells import Gauge, canonical
from firmware_bridge.text.labels import STAMP, Field
from firmware_bridge.text.stamps import is_time

_MAX_ASIDE = 100


class _Partial(NamedTuple):
    readings: dict[int, float]  # by channel
    aside: Aside


class Gatherer:
    def __init__(self, channels: Sequence[str], words: Collection[str], account: Account) -> None:
        self.channels, self._slot = list[str](), dict[str, int]()
        self._gauge, self._account = Gauge(missing_words=words), account
        self.waiting: list[_Partial] = []  # several, if Teleplot sends several points to a line
        self._early: Aside = {}
        self._units: dict[int, str] = {}  # each channel's first
        self._synchronised = True
        for name in channels:
            self.add_channel(name)

    def add_channel(self, name: str) -> None:
        self._slot.setdefault(canonical(name), len(self.channels))
        self._slot[name] = len(self.channels)
        self.channels.append(name)
        self._account.shortcut = None

    def resynchronise(self) -> None:
        """For when the next line may come from the middle of a frame."""
        self._account.counts["partial"] += len(self.waiting)
        self.waiting, self._synchronised = [], False

    def slot_of(self, field: Field) -> int | None:
        names = (f"{field.heading} {field.label}", field.label) if field.heading else (field.label,)
        spellings = (spelling for name in names for spelling in (name, canonical(name)))
        return next((self._slot[name] for name in spellings if name in self._slot), None)

    def take(self, fields: Sequence[Field], aside: Aside) -> bool:
        """False if the line has nothing for any channel."""
        slots = [self.slot_of(field) for field in fields]
        if all(slot is None for slot in slots):
            return False
        points, unused, self._early = [_Partial({}, self._early | aside)], [], {}
        for (label, value, _, unit), slot in zip(fields, slots, strict=True):
            if slot in points[-1].readings or (label == STAMP and points[-1].readings):
                points.append(_Partial({}, dict(aside)))
            if slot is None:
                points[-1].aside[label] = value
                is_a_time = label == STAMP or (isinstance(value, str) and is_time(value))
                unused += [] if is_a_time else [label]
                continue
            reading = value if isinstance(value, float) else self._gauge.read(value)
            if unit and _is_rescaled(unit, self._units.setdefault(slot, unit)):
                reading = None
            self._account.counts["unreadable"] += reading is None
            points[-1].readings[slot] = math.nan if reading is None else reading
        self._account.leave(unused)
        self._join(points, is_alone=len({field.label for field in fields} - {STAMP}) == 1)
        if len(slots) == len(points[0].readings) == len(self.channels) and not aside:
            self._expect(fields, slots)
        return True

    def attach(self, fields: Sequence[Field]) -> None:
        """Values on a line of their own that are no channel, but may be the frame's time."""
        beside = self.waiting[0].aside if self.waiting else self._early
        if len(beside) < _MAX_ASIDE:
            beside.update((label, value) for label, value, *_ in fields)

    def flush(self) -> None:
        for readings, aside in self.waiting:
            frame = [readings.get(j, math.nan) for j in range(len(self.channels))]
            self._account.emit(frame, aside)
        self.waiting = []

    def _join(self, points: list[_Partial], is_alone: bool) -> None:
        slots = points[0].readings.keys()
        comes_round = bool(self.waiting and self.waiting[0].readings.keys() & slots)
        # A frame is taken to start with the first channel. If that never comes, go on without.
        if not self._synchronised and (comes_round or 0 in slots or not is_alone):
            self.resynchronise()
            self._synchronised = True
        elif comes_round:
            self.flush()
        self.waiting += [_Partial({}, {}) for _ in range(len(points) - len(self.waiting))]
        for own, point in zip(self.waiting, points, strict=False):
            own.readings.update(point.readings)
            own.aside.update(point.aside | own.aside)
        if len(self.waiting[0].readings) == len(self.channels):
            self.flush()

    def _expect(self, fields: Sequence[Field], slots: Sequence[int | None]) -> None:
        if not self._account.shortcut and not any(
            field.heading or "[" in field.label for field in fields
        ):
            pairs = (f"{re.escape(field.label)}: ?{PLAIN}" for field in fields)
            groups = [slots.index(slot) + 1 for slot in range(len(self.channels))]
            pattern = re.compile("(?:, ?|[ \t])".join(pairs) + "[, \t]?")
            self._account.shortcut = Shortcut(pattern, groups)


def _is_rescaled(unit: str, usual: str) -> bool:
    """As mA is from A. Any other word after a value may be only a remark."""
    bases = {re.sub(r"^[pnuµμmkMG](?=[^\W\d])", "", own) for own in (unit, usual)}
    return unit != usual and len(bases) == 1
