"""Reading some rows of a dense matrix in place, whatever its order."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints, aligned, read_only
from cvwrapr_py.base.instructions import multiply_add, prefetch
from cvwrapr_py.base.jit import exact, kernel, routine

_TILE = 128


class Strided(NamedTuple):
    """One type for both orders, so that kernels compile once."""

    flat: Floats
    row_step: int
    column_step: int


def strided(x: Floats) -> Strided:
    steps = (x.shape[1], 1) if x.flags.c_contiguous else (1, x.shape[0])
    return Strided(read_only(x.ravel(order="K")), *steps)


def distinct(rows: Ints) -> tuple[Ints, Ints | int]:
    """The rows with no repeats, and how often each came. Some third of a bootstrap sample is repeats."""
    return (rows, 1) if (rows[1:] > rows[:-1]).all() else np.unique(rows, return_counts=True)


@routine
def gather(x: Strided, rows: Ints, columns: Ints, out: Floats) -> None:
    """out[j, i] = x[rows[i], columns[j]], in tiles that stay in the cache.

    Callers make the indices read-only, since each kind of array would compile on its own.
    """
    height = 32 if x.column_step == 1 else len(rows)
    for left in range(0, len(columns), _TILE):
        for top in range(0, len(rows), height):
            some, coming = rows[top : top + height], rows[top + height : top + 2 * height]
            for j in range(left, min(left + _TILE, len(columns))):
                source, target = x.flat[columns[j] * x.column_step :], out[j, top:]
                for i in range(j % 8, len(coming), 8):
                    prefetch(source, coming[i] * x.row_step)
                for i in range(len(some)):
                    target[i] = source[np.uint64(some[i] * x.row_step)]


@exact
def _four_terms(total: float, b: tuple[float, ...], x: tuple[float, ...]) -> float:
    return multiply_add(b[3], x[3], multiply_add(b[2], x[2], multiply_add(b[1], x[1], multiply_add(b[0], x[0], total))))


@exact
def _four_coefs(coefs: Floats, j: int, m: int) -> tuple[float, ...]:
    return coefs[j, m], coefs[j + 1, m], coefs[j + 2, m], coefs[j + 3, m]


@kernel
def _multiply(
    x: Strided, rows: Ints, columns: Ints, a0: Floats, coefs: Floats, tile: Floats, sums: Floats, out: Floats
) -> None:
    """Four columns into four sums at a time, which keeps their coefficients in registers."""
    for top in range(0, len(rows), tile.shape[1]):
        some = rows[top : top + tile.shape[1]]
        gather(x, some, columns, tile)
        for m in range(0, len(out), 4):
            t0, t1, t2, t3 = sums[0], sums[1], sums[2], sums[3]
            for i in range(len(t0)):
                t0[i] = t1[i] = t2[i] = t3[i] = 0.0
            for j in range(0, len(coefs), 4):
                b0, b1 = _four_coefs(coefs, j, m), _four_coefs(coefs, j, m + 1)
                b2, b3 = _four_coefs(coefs, j, m + 2), _four_coefs(coefs, j, m + 3)
                used = False
                for k in range(4):
                    used |= (b0[k] != 0) | (b1[k] != 0) | (b2[k] != 0) | (b3[k] != 0)
                x0, x1, x2, x3 = tile[j], tile[j + 1], tile[j + 2], tile[j + 3]
                for i in range(len(t0) if used else 0):
                    values = x0[i], x1[i], x2[i], x3[i]
                    t0[i], t1[i] = _four_terms(t0[i], b0, values), _four_terms(t1[i], b1, values)
                    t2[i], t3[i] = _four_terms(t2[i], b2, values), _four_terms(t3[i], b3, values)
            for k in range(min(4, len(out) - m)):
                target, total, intercept = out[m + k, top:], sums[k], a0[m + k]
                for i in range(len(some)):
                    target[i] = total[i] + intercept


def multiply(x: Any, rows: Ints, columns: Ints, coefs: Floats) -> Floats:
    """(coefs[0] + x[rows][:, columns] @ coefs[1:]).T, for dense or CSR x.

    BLAS may round equal rows differently, and that would break the ties that AUC and C count.
    """
    if not isinstance(x, np.ndarray):
        product = x[rows][:, columns] @ coefs[1:]
        product += coefs[0]
        return product.T
    p, count, height = len(columns), coefs.shape[1], min(_TILE, len(rows))
    padded = np.zeros((p + -p % 4, count + -count % 4))
    padded[:p, :count] = coefs[1:]
    room, out = aligned(len(padded) + 4, height), np.empty((count, len(rows)))
    room.fill(0)
    _multiply(strided(x), read_only(rows), read_only(columns), coefs[0].copy(), padded, room[4:], room[:4], out)
    return out
