"""The three forms of a design matrix, and what a sweep asks of their columns.

`move` is the change in the linear predictor. For a Gram matrix, "rows" are columns: each vector
holds its products with the columns, and every weight is 1.

Dense columns are visited four at a time. Their products with one another say how each one's step changes
the next one's slope, so the iterates are those of single steps, with far fewer passes over `move`.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from numpy.typing import NDArray

from cvwrapr_py.arrays import Floats, Ints
from cvwrapr_py.jit import generic, inlined

GROUP = 4


class Dense(NamedTuple):
    """Standardised columns, one in each row of `x`."""

    x: Floats


class Sparse(NamedTuple):
    """Scaled columns in CSC form. The sweeps allow for their centres.

    `column_sums` leaves values times weights in `weighted`, which saves `products` a scattered read.
    """

    starts: NDArray[Any]
    rows: NDArray[Any]
    values: Floats
    weighted: Floats


class Gram(NamedTuple):
    """The weighted cross-products of standardised columns."""

    x: Floats


Design = Dense | Sparse | Gram


@generic
def group_size(design: Design) -> int:
    return 1


@group_size.register
def _dense_group_size(design: Dense) -> int:
    return GROUP


@generic
def dot(design: Dense, j: int, vector: Floats) -> float:
    return inner(design.x[j], vector)


@generic
def column_sums(design: Dense, j: int, pull: Floats, weights: Floats) -> tuple[float, float, float]:
    """The sums of x pull, x weights and x^2 weights."""
    column, slope, mass, squares = design.x[j], 0.0, 0.0, 0.0
    for i in range(len(column)):
        weighted = column[i] * weights[i]
        slope += column[i] * pull[i]
        mass += weighted
        squares += weighted * column[i]
    return slope, mass, squares


@inlined
def inner(a: Floats, b: Floats) -> float:
    result = 0.0
    for i in range(len(a)):
        result += a[i] * b[i]
    return result


@inlined
def _four(design: Dense, group: Ints) -> tuple[Floats, Floats, Floats, Floats]:
    """A short group repeats its last column."""
    x, last = design.x, len(group) - 1
    return x[group[0]], x[group[min(1, last)]], x[group[min(2, last)]], x[group[last]]


@generic
def products(design: Dense, group: Ints, weights: Floats, move: Floats, out: Floats) -> None:
    """Weighted products: of the group's a-th column with `move` in out[a, a], and with its b-th in out[a, b < a]."""
    x0, x1, x2, x3 = _four(design, group)
    m0 = m1 = m2 = m3 = p10 = p20 = p21 = p30 = p31 = p32 = 0.0
    for i in range(len(move)):
        w1, w2, w3 = x1[i] * weights[i], x2[i] * weights[i], x3[i] * weights[i]
        m0, m1, m2, m3 = m0 + x0[i] * weights[i] * move[i], m1 + w1 * move[i], m2 + w2 * move[i], m3 + w3 * move[i]
        p10, p20, p30 = p10 + w1 * x0[i], p20 + w2 * x0[i], p30 + w3 * x0[i]
        p21, p31, p32 = p21 + w2 * x1[i], p31 + w3 * x1[i], p32 + w3 * x2[i]
    out[0, 0], out[1, 1], out[2, 2], out[3, 3] = m0, m1, m2, m3
    out[1, 0], out[2, 0], out[2, 1], out[3, 0], out[3, 1], out[3, 2] = p10, p20, p21, p30, p31, p32


@generic
def add(design: Dense, group: Ints, steps: Floats, move: Floats) -> None:
    """Add each column of the group, times its step, to `move`. Steps past the group's end are 0."""
    x0, x1, x2, x3 = _four(design, group)
    s0, s1, s2, s3 = steps[0], steps[1], steps[2], steps[3]
    for i in range(len(move)):
        move[i] += s0 * x0[i] + s1 * x1[i] + s2 * x2[i] + s3 * x3[i]


@inlined
def _scattered_dot(design: Sparse, j: int, values: Floats, vector: Floats) -> float:
    total = 0.0
    for e in range(design.starts[j], design.starts[j + 1]):
        total += values[e] * vector[design.rows[e]]
    return total


@dot.register
def _sparse_dot(design: Sparse, j: int, vector: Floats) -> float:
    return _scattered_dot(design, j, design.values, vector)


@column_sums.register
def _sparse_sums(design: Sparse, j: int, pull: Floats, weights: Floats) -> tuple[float, float, float]:
    mass, squares = 0.0, 0.0
    # A loop that both stores and reads scattered values does not vectorise, so the sums get their own.
    for e in range(design.starts[j], design.starts[j + 1]):
        design.weighted[e] = design.values[e] * weights[design.rows[e]]
    for e in range(design.starts[j], design.starts[j + 1]):
        mass += design.weighted[e]
        squares += design.weighted[e] * design.values[e]
    return dot(design, j, pull), mass, squares


@products.register
def _sparse_products(design: Sparse, group: Ints, weights: Floats, move: Floats, out: Floats) -> None:
    out[0, 0] = _scattered_dot(design, group[0], design.weighted, move)


@add.register
def _sparse_add(design: Sparse, group: Ints, steps: Floats, move: Floats) -> None:
    step = steps[0]
    for e in range(design.starts[group[0]], design.starts[group[0] + 1]):
        move[design.rows[e]] += step * design.values[e]


@dot.register
def _gram_dot(design: Gram, j: int, vector: Floats) -> float:
    return vector[j]


@column_sums.register
def _gram_sums(design: Gram, j: int, pull: Floats, weights: Floats) -> tuple[float, float, float]:
    return pull[j], 0.0, design.x[j, j]


@products.register
def _gram_products(design: Gram, group: Ints, weights: Floats, move: Floats, out: Floats) -> None:
    out[0, 0] = move[group[0]]


@add.register
def _gram_add(design: Gram, group: Ints, steps: Floats, move: Floats) -> None:
    column, step = design.x[group[0]], steps[0]
    for i in range(len(move)):
        move[i] += step * column[i]
