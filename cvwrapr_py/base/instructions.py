"""Machine instructions that numba has no name for.

What stands here is their meaning, which is also what runs under NUMBA_DISABLE_JIT. `machine_code.py` compiles them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cvwrapr_py.base.arrays import LINE, Floats, Ints

# A vector register of doubles. It takes + and *, and must not be changed in place.
Lanes = Floats


def is_compiled() -> bool:
    return False


def smallest(*numbers: float) -> float:
    return min(numbers)


def largest(*numbers: float) -> float:
    return max(numbers)


def bits(value: float) -> int:
    return int(np.float64(value).view(np.int64))


def from_bits(value: int) -> float:
    return float(np.uint64(value % 2**64).view(np.float64))


def multiply_add(a: float, b: float, c: float) -> float:
    """a b + c, fused if the processor can, and rounded alike wherever it stands."""
    return a * b + c


def prefetch(array: NDArray[Any], *index: Any) -> None:
    """Start to load `array[index]` into the cache. An index past the end is harmless."""


def lanes() -> int:
    """How many doubles a register holds. It divides LINE."""
    return LINE


def spread(value: float) -> Lanes:
    return np.full(LINE, value)


def load(array: NDArray[Any], *index: int) -> Lanes:
    """A register's worth from `array[index]` on, as doubles. The index cannot be negative."""
    return array[index[:-1]][index[-1] : index[-1] + LINE].astype(float)


def store(values: Lanes, array: Floats, *index: int) -> None:
    array[index[:-1]][index[-1] : index[-1] + LINE] = values


def summed(values: Lanes) -> float:
    return float(values.sum())


def fetch_add(array: Ints, index: int, amount: int) -> int:
    """Add to an entry atomically, and return what it was. Other threads then see all that this one wrote before."""
    array[index] += amount
    return int(array[index] - amount)


def atomic_read(array: Ints, index: int) -> int:
    return int(array[index])


def atomic_write(array: Ints, index: int, value: int) -> None:
    array[index] = value


def packed(task: Callable[..., None], arguments: tuple[Any, ...]) -> tuple[Any, Any]:
    """The addresses of a task's code and of its arguments. They hold until the calling function returns."""
    return task, arguments


def run_packed(code: Any, arguments: Any, block: int) -> None:
    code(block, *arguments)
