"""Turning rows of x into a design. Weights are positive and sum to 1.

Moments are taken about one of a column's own values. That keeps the digits of a column far from zero,
and gives a constant column a variance of exactly 0.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cvwrapr_py.base.arrays import LINE, Floats, Ints, aligned, padded, read_only
from cvwrapr_py.base.instructions import bits, from_bits
from cvwrapr_py.base.jit import exact_kernel, inlined, kernel
from cvwrapr_py.base.threads import core_count, thread_map
from cvwrapr_py.elnet.dense import dense, split_dense
from cvwrapr_py.elnet.design import Design, Gram, inner
from cvwrapr_py.elnet.options import Options
from cvwrapr_py.elnet.rows import Strided, gather, strided
from cvwrapr_py.elnet.sparse import Sparse
from cvwrapr_py.elnet.state import COLUMN
from cvwrapr_py.elnet.tiles import LOW_UNIT

# A design this large streams from memory, so fewer bytes make it faster.
LEAST_SPLIT, LEAST_SPLIT_ROWS = 2**21, 1000
_MOST_UNITS = 2**31 - 2
_FURTHEST = 2**10  # root mean squares. A value beyond would leave too few digits for the others in its column.
_GOLDEN = (5**0.5 - 1) / 2  # the fractions of its multiples spread evenly


class Standardised(NamedTuple):
    design: Design
    columns: Any  # a spread of 0 marks a constant column


@inlined
def _weighted_squares(values: Floats, w: Floats) -> float:
    result = 0.0
    for i in range(len(values)):
        result += w[i] * values[i] * values[i]
    return result


@inlined
def _subtract(values: Floats, amount: float) -> None:
    for i in range(len(values)):
        values[i] -= amount


@inlined
def centre_in_place(values: Floats, w: Floats) -> tuple[float, float]:
    """Subtract the weighted mean, and return it as an origin and a small rest."""
    origin = values[0]
    _subtract(values, origin)
    rest = inner(values, w)
    _subtract(values, rest)
    return origin, rest


@inlined
def _describe(column: Any, mean: float, variance: float, centred: bool, scaled: bool) -> None:
    column["mean"] = mean if centred else 0.0
    column["scale"] = math.sqrt(variance) if scaled and variance > 0 else 1.0
    left, scale = mean - column["mean"], column["scale"]
    column["spread"] = (variance + left * left) / (scale * scale) if variance != 0 else 0.0


@kernel
def _fill_dense(
    x: Strided, rows: Ints, every: Ints, w: Floats, centred: bool, scaled: bool, out: Floats, columns: Any
) -> None:
    block = max(16, 32768 // len(rows)) if x.column_step != 1 or len(rows) < 4096 else len(every)
    for left in range(0, len(every), block):
        gather(x, rows, every[left : left + block], out[left : left + block])
        for j in range(left, min(left + block, len(every))):
            values, column = out[j, : len(rows)], columns[j]
            origin, rest = centre_in_place(values, w)
            _describe(column, origin + rest, _weighted_squares(values, w), centred, scaled)
            back, factor = origin + rest - column["mean"], 1 / column["scale"]
            squares = 0.0
            for i in range(len(values)):
                values[i] = (values[i] + back) * factor
                squares += values[i] * values[i]
            column["norm"] = math.sqrt(squares)
            for i in range(len(values), out.shape[1]):
                out[j, i] = 0.0


@inlined
def _round_evenly(values: Floats, rounded: NDArray[np.int32]) -> None:
    """To whole numbers, with errors that average out.

    A column of few values repeats the same errors, so it is rounded up or down in proportion.
    """
    bias, variance = 0.0, 0.0
    for i in range(len(values)):
        rounded[i] = np.rint(values[i])
        error = (values[i] - rounded[i]) * values[i]
        bias, variance = bias + error, variance + error * error
    if bias * bias > 9 * variance:
        for i in range(len(values)):
            rounded[i] = np.floor(values[i] + (i * _GOLDEN - np.floor(i * _GOLDEN)))


@kernel
def _split(x: Floats, high: NDArray[np.int32], low: NDArray[np.int16], units: Floats) -> None:
    """x = units * (high + LOW_UNIT * low), to about 46 bits of a column's largest value. x is used up."""
    for j in range(len(x)):
        values, rounded, rest, largest = x[j], high[j], low[j], 0
        for i in range(len(values)):
            largest = max(largest, bits(abs(values[i])))  # as integers, a maximum vectorises
        unit = units[j] = from_bits(largest) / _MOST_UNITS
        inverse = 1 / unit if unit > 0 else 0.0
        for i in range(len(values)):
            values[i] *= inverse
        _round_evenly(values, rounded)
        for i in range(len(values)):
            rest[i] = np.rint((values[i] - rounded[i]) * (1 / LOW_UNIT))


def is_large(n: int, p: int) -> bool:
    """Whether a dense design of this shape is swept in four bytes a number."""
    return n >= LEAST_SPLIT_ROWS and n * p >= LEAST_SPLIT


def from_dense(x: Floats, rows: Ints, w: Floats, options: Options) -> Standardised:
    n, p = len(rows), x.shape[1]
    columns, every = np.zeros(p, COLUMN), read_only(np.arange(p))
    length = LINE * (padded(n) // LINE | 1)  # an odd number of cache lines spreads the columns over the cache

    def filled(some: slice) -> Floats:
        out = aligned(len(every[some]), length)
        _fill_dense(
            strided(x), read_only(rows), every[some], w, options.centred, options.standardize, out, columns[some]
        )
        return out

    if is_large(n, p):
        high, low, units = aligned(p, length, np.int32), aligned(p, length, np.int16), np.empty(p)
        step = max(min(LINE, p // 8), 2**16 // n, 1)
        parts = [slice(left, left + step) for left in range(0, p, step)]
        list(thread_map(lambda some: _split(filled(some), high[some], low[some], units[some]), parts, core_count()))
        varies = columns["spread"] != 0
        if (units[varies] * _MOST_UNITS < _FURTHEST * np.sqrt(columns["spread"][varies])).all():
            return Standardised(split_dense(high, low, units, n), columns)
    return Standardised(dense(filled(slice(None)), n), columns)


@exact_kernel
def _scale_sparse(x: Sparse, w: Floats, centred: bool, scaled: bool, columns: Any) -> None:
    for j in range(len(columns)):
        values, rows = x.values[x.starts[j] : x.starts[j + 1]], x.rows[x.starts[j] : x.starts[j + 1]]
        full, column = len(values) == len(w), columns[j]
        origin, rest, stored, variance = values[0] if full else 0.0, 0.0, 0.0, 0.0
        for e in range(len(values)):
            rest += w[rows[e]] * (values[e] - origin)
            stored += w[rows[e]]
        for e in range(len(values)):
            variance += w[rows[e]] * (values[e] - origin - rest) * (values[e] - origin - rest)
        _describe(column, origin + rest, variance + (0.0 if full else (1 - stored) * rest * rest), centred, scaled)
        # A column with no zero can be centred where it stands, which saves its digits.
        taken = column["mean"] if full else 0.0
        column["centre"] = (column["mean"] - taken) / column["scale"]
        total, squares, factor = 0.0, 0.0, 1 / column["scale"]
        for e in range(len(values)):
            values[e] = (values[e] - taken) * factor
            total, squares = total + values[e], squares + values[e] * values[e]
        x.totals[j, 0], x.totals[j, 1] = total, squares


def from_sparse(x: Any, rows: Ints, w: Floats, options: Options) -> Standardised:
    part = x[rows]
    design = Sparse(part.indptr.astype(np.uint64), part.indices.astype(np.uint32), part.data, np.zeros((x.shape[1], 2)))
    columns = np.zeros(x.shape[1], COLUMN)
    _scale_sparse(design, w, options.centred, options.standardize, columns)
    return Standardised(design, columns)


def sparse_gram(sparse: Standardised, w: Floats, pull: Floats) -> tuple[Standardised, Floats]:
    """The same columns as a Gram matrix, and their products with `pull`."""
    from scipy.sparse import csr_array

    assert isinstance(sparse.design, Sparse)
    starts, rows, values, *_ = sparse.design
    columns, centre = sparse.columns.copy(), sparse.columns["centre"]
    root = np.sqrt(w)
    weighted = csr_array((values * root[rows], rows.astype(np.int64), starts.astype(np.int64)), (len(columns), len(w)))
    gram = (weighted @ weighted.T).toarray() - np.outer(centre, centre)
    columns["centre"] = 0
    return Standardised(Gram(np.ascontiguousarray(gram)), columns), (weighted @ (pull / root).T).T


@kernel
def _scale_gram(mean: Floats, moments: Floats, centred: bool, scaled: bool, out: Floats, columns: Any) -> None:
    for j in range(len(columns)):
        _describe(columns[j], mean[j], moments[j, j], centred, scaled)
    for j in range(len(out)):
        scale = columns[j]["scale"] if j < len(columns) else 1.0
        for k in range(len(columns)):
            product = moments[j, k] if centred else moments[j, k] + mean[j] * mean[k]
            out[j, k] = product / (scale * columns[k]["scale"])


def from_moments(mean: Floats, covariance: Floats, p: int, options: Options) -> tuple[Standardised, Floats]:
    """From the moments of [x, y]: the Gram matrix of x, and the products of its columns with y."""
    out, columns = np.empty((len(mean), p)), np.zeros(p, COLUMN)
    _scale_gram(mean, covariance, options.centred, options.standardize, out, columns)
    return Standardised(Gram(out[:p]), columns), out[p:]
