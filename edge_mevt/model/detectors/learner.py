"""One Gaussian that each device learns from its first frames."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from edge_mevt.errors import EdgeMevtError
from edge_mevt.model.abi import FEATURE, FORMAT
from edge_mevt.model.cursor import Cursor
from edge_mevt.model.detectors.body import Body, Rows, SelfTestPlan, alarm_row
from edge_mevt.model.detectors.mixture import MixtureBody
from edge_mevt.text import frame_count

if TYPE_CHECKING:
    from edge_mevt.model.model import Model


@dataclass(frozen=True)
class LearnerBody(Body):
    frames: int  # of the learning period

    feature = FEATURE["LEARN"]
    assumption = "Gaussian and steady"

    @property
    def components(self) -> int:
        return 1

    @property
    def learn(self) -> int:
        return self.frames

    def encode(self) -> bytes:
        return b""

    @classmethod
    def decode(cls, cursor: Cursor, n: int, K: int, learn: int) -> Self:
        return cls(learn)

    def largest(self, n: int) -> Self:
        return type(self)(FORMAT["MAX_LEARN"])

    def self_test_plan(self, model: "Model") -> SelfTestPlan:
        """A covariance needs more frames than channels."""
        return SelfTestPlan(model.rank, self.frames, extra_frames=len(model.channels))

    def summary_rows(self, model: "Model") -> Rows:
        yield "Learns", f"on the device, from its first {frame_count(self.frames, model.rate)}"
        yield "Density", "1 Gaussian"
        yield alarm_row(model)

    def with_learnt(self, model: "Model", learnt: Cursor) -> "Model":
        channels = model.channels.copy()
        gaussian = MixtureBody.decode(learnt, len(channels), 1, 0)
        frames, *channels["stuck_limit"] = learnt.take("<u4", 1 + len(channels))
        if frames < self.frames:
            raise EdgeMevtError(
                f"learning is not finished: {frames} of {self.frames} frames so far"
            )
        return replace(model, channels=channels, body=gaussian)
