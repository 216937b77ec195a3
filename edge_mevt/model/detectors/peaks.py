"""The peak detector: a posterior for each track, which calm sets go on updating."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.model.abi import FEATURE, FORMAT, PEAKS, POSTERIOR, SIDE
from edge_mevt.model.cursor import Cursor, float_bytes
from edge_mevt.model.detectors.body import Body, Rows, SelfTestPlan
from edge_mevt.model.settings import PeakSettings
from edge_mevt.text import frame_count, plural

if TYPE_CHECKING:
    from edge_mevt.model.model import Model

SIDES = {"max": SIDE["MAXIMA"], "min": SIDE["MINIMA"], "both": SIDE["MAXIMA"] | SIDE["MINIMA"]}
_SIDE_WORDS = {"max": "maximum", "min": "minimum", "both": "maximum and minimum"}


@dataclass(frozen=True, eq=False)
class PeaksBody(Body):
    settings: np.void
    centroids: Floats
    posterior: np.void
    means: Floats  # by track
    b: Floats
    gains: Floats
    last_set: int = 0  # that it learns from

    feature = FEATURE["PEAKS"]
    unit = "sets"
    assumption = "independent and Gaussian"

    @property
    def components(self) -> int:
        return len(self.centroids)

    @property
    def learn(self) -> int:
        return self.last_set

    @property
    def frames_per_score(self) -> int:
        return int(self.settings["set_size"])

    @property
    def side(self) -> str:
        return next(name for name, code in SIDES.items() if code == self.settings["sides"])

    def encode(self) -> bytes:
        settled = self.settings.tobytes() + float_bytes(self.centroids)
        by_track = float_bytes(np.r_[self.means, self.b, self.gains])
        return settled + self.posterior.tobytes() + by_track

    @classmethod
    def decode(cls, cursor: Cursor, n: int, K: int, learn: int) -> Self:
        settings, centroids = cursor.record(PEAKS), cursor.floats(K)
        tracks = n * int(settings["sides"]).bit_count()
        return cls(settings, centroids, *_posterior(cursor, tracks), cursor.floats(tracks), learn)

    def largest(self, n: int) -> Self:
        settings, tracks = self.settings.copy(), np.zeros(2 * n)
        settings["set_size"], settings["top"] = FORMAT["MAX_SET"], FORMAT["MAX_TOP"]
        settings["sides"] = SIDES["both"]
        return replace(self, settings=settings, means=tracks, b=tracks, gains=tracks + 1)

    def self_test_plan(self, model: "Model") -> SelfTestPlan:
        """The sets of a warm-up and one more; then a whole set to alarm."""
        size = self.frames_per_score
        return SelfTestPlan(2 * size, (int(self.settings["warm_up"]) + 1) * size)

    def summary_rows(self, model: "Model") -> Rows:
        law = "a weighted sum of Gumbel laws" if self.components > 1 else "a Gumbel law"
        peak = f"{_SIDE_WORDS[self.side]} in every {frame_count(self.frames_per_score, model.rate)}"
        yield "Peaks", f"each channel's {peak}, under {law} of the top {self.settings['top']}"
        if (more := self.last_set - int(self.posterior["sets"])) > 0:
            yield "Learns", f"on the device, from {plural(more, 'more calm set')}"

    def with_learnt(self, model: "Model", learnt: Cursor) -> "Model":
        posterior, means, b = _posterior(learnt, len(self.means))
        return replace(model, body=replace(self, posterior=posterior, means=means, b=b))

    def implied_settings(self, model: "Model") -> PeakSettings:
        size, top = self.frames_per_score, int(self.settings["top"])
        method = "bayes" if self.components > 1 else "subsample"
        return PeakSettings(size, top, self.side, method, learn=self.last_set, latch=model.latch)


def _posterior(cursor: Cursor, tracks: int) -> tuple[np.void, Floats, Floats]:
    return cursor.record(POSTERIOR), cursor.floats(tracks), cursor.floats(tracks)
