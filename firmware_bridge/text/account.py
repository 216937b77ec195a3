"""What lines come to: frames, and an account of all that goes unused."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

Frame = list[float]
Aside = dict[str, float | str]  # by label, the values that came with a frame but are no channel

PLAIN = r"(-?[0-9]+\.?[0-9]*(?:e-?[0-9]+)?|nan)"
_MAX_LABELS = 1000  # remembered, so that noise cannot fill the memory


class Shortcut(NamedTuple):
    """For later lines of the last one's form with PLAIN numbers. It changes nothing but speed."""

    pattern: re.Pattern[str]
    groups: Sequence[int]  # of the channels
    unused: Sequence[str] = ()
    stamp: int = 0  # its group, if any


@dataclass
class Account:
    frames: list[Frame] = field(default_factory=list)  # of the latest lines
    asides: dict[int, Aside] = field(default_factory=dict)  # by the place of a frame among those
    blocks: list[int] = field(default_factory=list)  # the places of those that begin a block
    counts: Counter[str] = field(default_factory=Counter)
    unused: Counter[str] = field(default_factory=Counter)  # values, by label
    last_misfit: str = ""  # what a line held, if it had values but no frame has come since
    shortcut: Shortcut | None = None

    def emit(self, frame: Frame, aside: Aside) -> None:
        if aside:
            self.asides[len(self.frames)] = aside
        self.frames.append(frame)

    def leave(self, labels: Iterable[str]) -> None:
        for label in labels:
            has_room = label in self.unused or len(self.unused) < _MAX_LABELS
            self.unused[label if has_room else "others"] += 1

    def misfit(self, held: str) -> None:
        self.last_misfit = held[:200]
        self.counts["unmatched"] += 1
