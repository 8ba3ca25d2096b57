"""Reading some rows of a dense matrix in place, whatever its order."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.arrays import Floats, Ints, read_only
from cvwrapr_py.jit import exact_kernel, routine

_TILE = 128


class Strided(NamedTuple):
    """One type for both orders, so that kernels compile once."""

    flat: Floats
    row_step: int
    column_step: int


def strided(x: Floats) -> Strided:
    steps = (x.shape[1], 1) if x.flags.c_contiguous else (1, x.shape[0])
    return Strided(read_only(x.ravel(order="K")), *steps)


@routine
def gather(x: Strided, rows: Ints, columns: Ints, out: Floats) -> None:
    """out[j, i] = x[rows[i], columns[j]], in tiles that stay in the cache."""
    height = 32 if x.column_step == 1 else len(rows)
    for left in range(0, len(columns), _TILE):
        for top in range(0, len(rows), height):
            some = rows[top : top + height]
            for j in range(left, min(left + _TILE, len(columns))):
                source, target = x.flat[columns[j] * x.column_step :], out[j, top:]
                for i in range(len(some)):
                    target[i] = source[np.uint64(some[i] * x.row_step)]


@exact_kernel
def _multiply(x: Strided, rows: Ints, columns: Ints, coefs: Floats, tile: Floats, out: Floats) -> None:
    for top in range(0, len(rows), _TILE):
        some = rows[top : top + _TILE]
        gather(x, some, columns, tile)
        for j in range(0, len(coefs), 4):
            x0, x1, x2, x3 = tile[j], tile[j + 1], tile[j + 2], tile[j + 3]
            for m in range(len(out)):
                b0, b1, b2, b3 = coefs[j, m], coefs[j + 1, m], coefs[j + 2, m], coefs[j + 3, m]
                if b0 != 0 or b1 != 0 or b2 != 0 or b3 != 0:
                    target = out[m, top:]
                    for i in range(len(some)):
                        target[i] += (b0 * x0[i] + b1 * x1[i]) + (b2 * x2[i] + b3 * x3[i])


def multiply(x: Any, rows: Ints, columns: Ints, coefs: Floats) -> Floats:
    """(x[rows][:, columns] @ coefs).T, for dense or CSR x.

    BLAS may round equal rows differently, and that would break the ties that AUC and C count.
    """
    if not isinstance(x, np.ndarray):
        full = np.zeros((x.shape[1], coefs.shape[1]))
        full[columns] = coefs
        return (x[rows] @ full).T
    padded = np.zeros((len(columns) + -len(columns) % 4, coefs.shape[1]))
    padded[: len(columns)] = coefs
    out = np.zeros((coefs.shape[1], len(rows)))
    _multiply(strided(x), rows, columns, padded, np.zeros((len(padded), min(_TILE, len(rows)))), out)
    return out
