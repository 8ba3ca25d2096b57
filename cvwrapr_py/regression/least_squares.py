"""Weighted least squares, with R's rule for aliased columns. Matrices are held transposed: a row for each column."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple, cast

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.threads import core_count, single_threaded_blas, thread_map

_BLOCK = 2**16  # numbers that stay in the cache
_SMALL = 8_000
# NumPy serves up to so many columns. SciPy is faster beyond, but takes longer to load than a small script to run.
_FEW = 32
# Cross-products lose as many digits as their condition number has.
_WELL_CONDITIONED = 1e4


def lapack() -> Any:
    from scipy.linalg import lapack

    return lapack


class Solution(NamedTuple):
    """`triangle` is R of the QR of the `kept` columns, and `effects` is Q'y. Aliased coefficients are 0."""

    coefficients: Floats
    kept: Ints
    triangle: Floats
    effects: Floats

    @property
    def estimates(self) -> Floats:
        """The coefficients as R shows them, with NaN where aliased."""
        values = np.full(len(self.coefficients), np.nan)
        values[self.kept] = self.coefficients[self.kept]
        return values

    def inverse(self) -> Floats:
        few = len(self.kept) <= _FEW
        return cast(Floats, np.linalg.inv(self.triangle) if few else lapack().dtrtri(self.triangle)[0])

    def whiten(self, xt: Floats) -> Floats:
        """Columns in the coordinates in which the weighted training columns are orthonormal."""
        if len(self.kept) <= _FEW:
            return cast(Floats, np.linalg.solve(self.triangle.T, xt[self.kept]))
        return lapack().dtrtrs(self.triangle, xt[self.kept], trans=1)[0]


def own_threads(xt: Floats) -> AbstractContextManager[Any]:
    """BLAS's threads cost more than they gain on matrices of few columns, and its small calls use none."""
    return single_threaded_blas() if xt.size > _SMALL or len(xt) > 24 else nullcontext()


def householder(columns: Floats) -> Floats:
    """R of the QR of columns that may be overwritten."""
    count, n = columns.shape
    if (count <= _FEW and columns.size <= _BLOCK // 2) or n < count:
        return cast(Floats, np.linalg.qr(columns.T, "r"))
    return np.triu(lapack().dgeqrt(min(count, n, 16), columns.T, overwrite_a=True)[0][:count])


def _weighted(xt: Floats, y: Floats, root: Floats | None, shift: Floats | None = None) -> Floats:
    columns = np.concatenate([xt, y[None]])
    if shift is not None:
        columns -= shift[:, None]
    if root is not None:
        columns *= root
    return columns


def _blocks(function: Callable[[Floats], Floats], xt: Floats, y: Floats, root: Floats | None, shift: Any) -> list[Any]:
    """`function` of each block of rows of the weighted columns and y."""
    p, n = xt.shape
    size = max(_BLOCK // (p + 1), 8 * p)

    def block(start: int) -> Floats:
        rows = slice(start, start + size)
        return function(_weighted(xt[:, rows], y[rows], None if root is None else root[rows], shift))

    if n <= 16 * size:
        return [block(start) for start in range(0, n, size)]
    runs = [range(first, min(first + 8 * size, n), size) for first in range(0, n, 8 * size)]
    return [part for parts in thread_map(lambda run: list(map(block, run)), runs, core_count()) for part in parts]


def _from_cross_products(xt: Floats, y: Floats, root: Floats | None) -> Floats | None:
    """Several times faster than reflections, and None where it would be less accurate."""
    shift = None
    if len(xt) and (xt[0] == 1).all():
        some = slice(None, None, max(len(y) // 256, 1))
        shift = np.append(xt[:, some].mean(axis=1), y[some].mean())
        shift[0] = 0
    products = sum(_blocks(lambda columns: columns @ columns.T, xt, y, root, shift))
    norms = np.sqrt(np.diagonal(products))
    if not (np.isfinite(norms).all() and norms.min() > 1e-100):
        return None
    spectrum = np.linalg.eigvalsh(products / norms / norms[:, None])
    if spectrum[0] * _WELL_CONDITIONED < spectrum[-1]:
        return None
    triangle = np.linalg.cholesky(products).T
    if shift is not None:
        triangle[0] += triangle[0, 0] * shift
    return triangle


def compress(xt: Floats, y: Floats, weights: Floats | None) -> Floats:
    """A triangle that has the weighted cross-products of the columns and y, which comes last."""
    root = None if weights is None else np.sqrt(weights)
    tall = xt.size > _BLOCK and len(y) > 10 * len(xt)
    if tall and (triangle := _from_cross_products(xt, y, root)) is not None:
        return triangle
    parts = _blocks(householder, xt, y, root, None)
    return parts[0] if len(parts) == 1 else householder(np.vstack(parts).T.copy())


def column_norms(matrix: Floats) -> Floats:
    """Whatever the units, no square overflows."""
    squares = np.einsum("ij,ij->j", matrix, matrix)
    if squares.max(initial=0) < np.inf and not matrix[:, squares < 1e-250].any():
        return np.sqrt(squares)
    sizes = np.abs(matrix).max(axis=0, initial=1e-300)
    return sizes * np.linalg.norm(matrix / sizes, axis=0)


def drop_aliased(triangle: Floats, limits: Floats) -> tuple[Floats, Ints]:
    """From left to right, skip each column whose residual is within its limit. Further columns are carried along.

    Returns the rotated matrix, in which the kept columns form a triangle, and their positions.
    """
    sound = np.abs(triangle.diagonal()[: len(limits)]) > limits[: len(triangle)]
    if np.count_nonzero(sound) == len(sound):
        return triangle, np.arange(len(sound))
    # Guess which to keep, factorise those first, and correct the guess. Each round settles its first mistake for good.
    p, settled = len(limits), 0
    keep = present = limits > 0
    while True:
        kept = np.flatnonzero(keep)
        order = np.concatenate([kept, np.flatnonzero(present & ~keep), np.arange(p, triangle.shape[1])])
        rotated = np.zeros((min(len(triangle), len(order)), triangle.shape[1]))
        if len(order):
            rotated[:, order] = householder(triangle.T[order])
        beyond = np.arange(len(rotated))[:, None] >= np.cumsum(keep) - keep
        wrong = (column_norms(rotated[:, :p] * beyond) > limits) != keep
        wrong[:settled] = False
        if not wrong.any():
            return rotated, kept
        keep, settled = keep ^ wrong, int(wrong.argmax()) + 1


def solve(xt: Floats, y: Floats, weights: Floats | None, tolerance: float) -> Solution:
    p = len(xt)
    if p > 32 and not (present := xt.any(axis=1)).all():  # the empty cells of crossed factors
        part, coefficients = solve(xt[present], y, weights, tolerance), np.zeros(p)
        coefficients[present] = part.coefficients
        return part._replace(coefficients=coefficients, kept=np.flatnonzero(present)[part.kept])
    whole = compress(xt, y, weights)
    whole, kept = drop_aliased(whole, tolerance * column_norms(whole)[:p])
    rank = len(kept)
    triangle, effects = whole[:rank, kept] if rank < p else whole[:p, :p], whole[:rank, p]
    coefficients = np.zeros(p)
    coefficients[kept] = np.linalg.solve(triangle, effects) if rank <= _FEW else lapack().dtrtrs(triangle, effects)[0]
    return Solution(coefficients, kept, triangle, effects)
