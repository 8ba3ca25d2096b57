"""Names for array types, and the read-only arrays that results hold."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view that cannot be written to. The array's own flag is left alone."""
    view = array.view()
    view.setflags(write=False)
    return view


class Frozen:
    """Base of frozen dataclasses whose arrays are read-only too, also after unpickling."""

    def __post_init__(self) -> None:
        self.__setstate__(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({k: read_only(v) if type(v) is np.ndarray else v for k, v in state.items()})


def aligned(count: int, length: int) -> Floats:
    """An uninitialised matrix that starts a cache line, so that vector loads do not straddle two."""
    if count * length < 4096:  # not worth asking where it lies
        return np.empty((count, length))
    room = np.empty(count * length + 7)
    start = -room.ctypes.data // 8 % 8
    return room[start : start + count * length].reshape(count, length)
