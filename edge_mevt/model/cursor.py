"""Reading and writing the arrays of a model's file."""

from typing import Any

import numpy as np

from edge_mevt.arrays import Floats, Records


class Cursor:
    """Takes arrays from bytes in turn. Raises ValueError at one that is not all there."""

    def __init__(self, data: bytes) -> None:
        self._data, self.offset = data, 0

    def take(self, kind: Any, count: int) -> Any:
        if count < 1:
            raise ValueError("an empty part")
        values = np.frombuffer(self._data, kind, count, self.offset)
        self.offset += values.nbytes
        return values

    def floats(self, count: int) -> Floats:
        return self.take("<f4", count)

    def record(self, layout: np.dtype[np.void]) -> np.void:
        return self.take(layout, 1)[0]

    def fields(self, layout: np.dtype[np.void]) -> dict[str, Any]:
        """A record as Python numbers."""
        return dict(zip(layout.names or (), self.record(layout).item(), strict=True))

    def columns(self, layout: np.dtype[np.void], count: int) -> Records:
        """Records that are stored field by field."""
        columns = [self.take(layout[name], count) for name in layout.names or ()]
        return np.asarray(np.rec.fromarrays(columns)).astype(layout)

    def rest(self) -> bytes:
        return self._data[self.offset :]


def float_bytes(values: Floats) -> bytes:
    return values.astype("<f4").tobytes()


def column_bytes(records: Records) -> bytes:
    return b"".join(records[name].tobytes() for name in records.dtype.names or ())
