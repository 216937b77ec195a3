"""The part of a model that differs between the kinds of detector."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self, TypeAlias

from edge_mevt.arrays import Floats
from edge_mevt.model.cursor import Cursor
from edge_mevt.model.settings import PeakSettings, Settings
from edge_mevt.text import frame_count

if TYPE_CHECKING:
    from edge_mevt.model.model import Model

Rows: TypeAlias = Iterator[tuple[str, str]]  # of a summary: a label and its text


class SelfTestPlan(NamedTuple):
    run: int  # far frames that raise an alarm
    learning_period: int = 0  # ordinary frames to push first
    extra_frames: int = 0  # distinct ordinary ones, beyond the usual few
    usual: Floats | float = 0  # y of an ordinary frame,
    spread: Floats | float = 1  # and how far it may stray


class Body(ABC):
    feature: ClassVar[int]  # its bit in the header
    unit: ClassVar[str] = "windows"  # what p is a share of
    assumption: ClassVar[str] = ""  # about the readings, if it learns on the device

    @property
    @abstractmethod
    def components(self) -> int: ...

    @property
    def learn(self) -> int:
        """Scores after which the device stops learning; 0 if it never starts."""
        return 0

    @property
    def frames_per_score(self) -> int:
        return 1

    @abstractmethod
    def encode(self) -> bytes: ...

    @classmethod
    @abstractmethod
    def decode(cls, cursor: Cursor, n: int, K: int, learn: int) -> Self: ...

    @abstractmethod
    def largest(self, n: int) -> Self:
        """The one of this kind and n channels that needs the most state."""

    @abstractmethod
    def self_test_plan(self, model: "Model") -> SelfTestPlan: ...

    @abstractmethod
    def summary_rows(self, model: "Model") -> Rows: ...

    def with_learnt(self, model: "Model", learnt: Cursor) -> "Model":
        """The model that starts from there. `learnt` is past the seal, and has been checked."""
        return model

    def implied_settings(self, model: "Model") -> Settings | PeakSettings:
        """As much as a model without metadata shows."""
        return Settings(model.window, model.rank, latch=model.latch)


def alarm_row(model: "Model") -> tuple[str, str]:
    trigger, verb = ("any", "is") if model.rank == 1 else (str(model.rank), "are")
    latch = "; it stays until acknowledged" if model.latch else ""
    window = frame_count(model.window, model.rate)
    return "Alarm", f"when {trigger} of the last {window} {verb} extreme{latch}"
