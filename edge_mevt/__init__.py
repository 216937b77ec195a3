"""Novelty detection for sensor streams, at the false-alarm rate you ask for."""

from edge_mevt.detector import NoveltyDetector, PeakDetector, load
from edge_mevt.errors import EdgeMevtError
from edge_mevt.model.abi import Reason, State
from edge_mevt.runtime.stream import Stream, Verdict, Verdicts

__all__ = [
    "EdgeMevtError",
    "NoveltyDetector",
    "PeakDetector",
    "Reason",
    "State",
    "Stream",
    "Verdict",
    "Verdicts",
    "load",
]
