"""Noticing that a model's file has been replaced."""

import time
from collections.abc import Callable
from pathlib import Path

from edge_mevt.detector import load
from edge_mevt.errors import EdgeMevtError
from edge_mevt.estimator import Detector
from edge_mevt.model.abi import STATUS, explain
from edge_mevt.model.codec import identity_of

_LOOK_EVERY = 0.5  # seconds


class ModelFile:
    def __init__(self, path: Path) -> None:
        self._path, self._next_look = path, 0.0
        self._version = self._latest = self._stat()
        self.detector = load(path)

    def update(self, tell: Callable[[str], None]) -> Detector | None:
        """A new and sound model, if there is one. A file that is changing is left to settle."""
        if time.monotonic() < self._next_look:
            return None
        self._next_look = time.monotonic() + _LOOK_EVERY
        before, self._latest = self._latest, self._stat()
        if self._latest in (None, self._version) or self._latest != before:
            return None
        self._version, old = self._latest, self.detector.model
        try:
            new = load(self._path)
            if new.model.name_hashes != old.name_hashes:
                raise EdgeMevtError(f"{explain(STATUS['OTHER_CHANNELS'])}; use fit --like")
        except (EdgeMevtError, OSError) as error:
            tell(f"kept the running model, since the new one cannot be used: {error}")
            return None
        if identity_of(new.model) == identity_of(old):
            return None
        tell(f"took up revision {new.model.revision} from {self._path}")
        self.detector = new
        return new

    def _stat(self) -> tuple[int, ...] | None:
        try:
            found = self._path.stat()
        except OSError:  # perhaps between one file and the next
            return None
        return (found.st_ino, found.st_size, found.st_ctime_ns, found.st_mtime_ns)
