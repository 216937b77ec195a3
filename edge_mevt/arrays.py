"""Names for the array types that recur, and runs in a mask."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Records: TypeAlias = NDArray[np.void]


def runs(mask: Mask) -> tuple[Ints, Ints]:
    """The start and the stop of each run of True."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]
