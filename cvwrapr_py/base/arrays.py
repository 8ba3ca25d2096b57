"""Names for array types, and the read-only arrays that results hold."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
LINE = 8  # doubles in a cache line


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


def in_place(values: NDArray[Any], rows: Ints | None, n: int) -> NDArray[Any]:
    """The values of some `rows` among n, with NaN in the others, or None among labels. `rows` is None for all."""
    if rows is None:
        return values
    every = np.full((n, *values.shape[1:]), np.nan if values.dtype.kind == "f" else None)
    every[rows] = values
    return every


def padded(length: int) -> int:
    """The next whole number of cache lines."""
    return length + -length % LINE


def aligned(count: int, length: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """An uninitialised matrix that starts a cache line, so that vector loads do not straddle two."""
    if count * length < 256:  # not worth asking where it lies
        return np.empty((count, length), dtype)
    room = np.empty(count * length * np.dtype(dtype).itemsize + 8 * LINE, np.uint8)
    start = -room.ctypes.data % (8 * LINE)
    return room[start : start - 8 * LINE].view(dtype).reshape(count, length)
