"""The three forms of a design matrix, and what a sweep asks of their columns.

`move` is the change in the linear predictor. For a Gram matrix, "rows" are columns: each vector
holds its products with the columns, and every weight is 1.

Dense columns are visited four at a time. Their products with one another say how each one's step changes
the next one's slope, so the iterates are those of single steps, with far fewer passes over `move`.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cvwrapr_py.arrays import Floats, Ints
from cvwrapr_py.elnet.instructions import prefetch
from cvwrapr_py.jit import exact, generic, inlined

GROUP = 4
SLOPE, MASS, SQUARES = range(GROUP, GROUP + 3)


class Dense(NamedTuple):
    """Standardised columns, one at the start of each row of `x`."""

    x: Floats


class Sparse(NamedTuple):
    """Scaled columns in CSC form. The sweeps allow for their centres.

    A first visit leaves values times weights in `weighted`, which saves later ones a scattered read.
    """

    starts: NDArray[Any]
    rows: NDArray[Any]
    values: Floats
    weighted: Floats


class Gram(NamedTuple):
    """The weighted cross-products of standardised columns."""

    x: Floats


Design = Dense | Sparse | Gram


class Quadratic(NamedTuple):
    """One response's vectors, and the steps that `move` has yet to take."""

    pull: Floats
    weights: Floats
    move: Floats
    steps: Floats


@generic
def group_size(design: Design) -> int:
    return 1


@group_size.register
def _dense_group_size(design: Dense) -> int:
    return GROUP


@generic
def dot(design: Dense, j: int, vector: Floats) -> float:
    return inner(vector, design.x[j])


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
def add(design: Dense, q: Quadratic, group: Ints) -> None:
    """Add each column of the group, times its step, to `move`. Steps past the group's end are 0."""
    x0, x1, x2, x3 = _four(design, group)
    (s0, s1, s2, s3), move = (q.steps[0], q.steps[1], q.steps[2], q.steps[3]), q.move
    for i in range(len(move)):
        move[i] += s0 * x0[i] + s1 * x1[i] + s2 * x2[i] + s3 * x3[i]


@inlined
def _dense_visit(design: Dense, q: Quadratic, behind: Ints, group: Ints, first: bool, out: Floats) -> None:
    (b0, b1, b2, b3), (x0, x1, x2, x3) = _four(design, behind), _four(design, group)
    (s0, s1, s2, s3), (pull, weights, move, _) = (q.steps[0], q.steps[1], q.steps[2], q.steps[3]), q
    m0 = m1 = m2 = m3 = p10 = p20 = p21 = p30 = p31 = p32 = 0.0
    g0 = g1 = g2 = g3 = t0 = t1 = t2 = t3 = q0 = q1 = q2 = q3 = 0.0
    for i in range(len(move)):
        v0, v1, v2, v3, w = x0[i], x1[i], x2[i], x3[i], weights[i]
        m = move[i] + s0 * b0[i] + s1 * b1[i] + s2 * b2[i] + s3 * b3[i]
        w0, w1, w2, w3 = v0 * w, v1 * w, v2 * w, v3 * w
        m0, m1, m2, m3 = m0 + w0 * m, m1 + w1 * m, m2 + w2 * m, m3 + w3 * m
        p10, p20, p30 = p10 + w1 * v0, p20 + w2 * v0, p30 + w3 * v0
        p21, p31, p32 = p21 + w2 * v1, p31 + w3 * v1, p32 + w3 * v2
        if first:
            g0, g1, g2, g3 = g0 + v0 * pull[i], g1 + v1 * pull[i], g2 + v2 * pull[i], g3 + v3 * pull[i]
            t0, t1, t2, t3 = t0 + w0, t1 + w1, t2 + w2, t3 + w3
            q0, q1, q2, q3 = q0 + w0 * v0, q1 + w1 * v1, q2 + w2 * v2, q3 + w3 * v3
        move[i] = m
    out[0, 0], out[1, 1], out[2, 2], out[3, 3] = m0, m1, m2, m3
    out[1, 0], out[2, 0], out[2, 1], out[3, 0], out[3, 1], out[3, 2] = p10, p20, p21, p30, p31, p32
    if first:
        out[0, SLOPE], out[1, SLOPE], out[2, SLOPE], out[3, SLOPE] = g0, g1, g2, g3
        out[0, MASS], out[1, MASS], out[2, MASS], out[3, MASS] = t0, t1, t2, t3
        out[0, SQUARES], out[1, SQUARES], out[2, SQUARES], out[3, SQUARES] = q0, q1, q2, q3


@generic
def visit(design: Dense, q: Quadratic, behind: Ints, group: Ints, ahead: int, first: bool, out: Floats) -> None:
    """Add the steps of the columns `behind`, then take the group's weighted products. Column `ahead` comes next.

    The a-th column's product with `move` goes in out[a, a], and with the b-th in out[a, b < a].
    A `first` visit also sums x pull, x weights and x^2 weights, in out[a, SLOPE], MASS and SQUARES.
    """
    behind = behind if len(behind) else group
    if first:
        _dense_visit(design, q, behind, group, True, out)
    else:
        _dense_visit(design, q, behind, group, False, out)


@exact
def _scattered_dot(design: Sparse, j: int, ahead: int, values: Floats, vector: Floats) -> float:
    """Four running sums of plain loads beat the processor's own gathers."""
    rows, e, end = design.rows, design.starts[j], design.starts[j + 1]
    gap, a, b, c, d = design.starts[ahead] - e, 0.0, 0.0, 0.0, 0.0
    one, two, three, four = np.uint64(1), np.uint64(2), np.uint64(3), np.uint64(4)
    while e + four <= end:
        prefetch(design.values, e)
        prefetch(values, e + gap)
        prefetch(rows, e + gap)
        a, b = a + values[e] * vector[rows[e]], b + values[e + one] * vector[rows[e + one]]
        c, d = c + values[e + two] * vector[rows[e + two]], d + values[e + three] * vector[rows[e + three]]
        e += four
    for rest in range(e, end):
        a += values[rest] * vector[rows[rest]]
    return (a + b) + (c + d)


@dot.register
def _sparse_dot(design: Sparse, j: int, vector: Floats) -> float:
    return _scattered_dot(design, j, j, design.values, vector)


@add.register
def _sparse_add(design: Sparse, q: Quadratic, group: Ints) -> None:
    step, move = q.steps[0], q.move
    for e in range(design.starts[group[0]], design.starts[group[0] + 1]):
        move[design.rows[e]] += step * design.values[e]


@exact
def _sparse_sums(design: Sparse, q: Quadratic, j: int, out: Floats) -> None:
    moved, slope, mass, squares = 0.0, 0.0, 0.0, 0.0
    for e in range(design.starts[j], design.starts[j + 1]):
        i, value = design.rows[e], design.values[e]
        weighted = design.weighted[e] = value * q.weights[i]
        moved, slope = moved + weighted * q.move[i], slope + value * q.pull[i]
        mass, squares = mass + weighted, squares + weighted * value
    out[0, 0], out[0, SLOPE], out[0, MASS], out[0, SQUARES] = moved, slope, mass, squares


@visit.register
def _sparse_visit(
    design: Sparse, q: Quadratic, behind: Ints, group: Ints, ahead: int, first: bool, out: Floats
) -> None:
    if len(behind):
        add(design, q, behind)
    if first:
        _sparse_sums(design, q, group[0], out)
    else:
        out[0, 0] = _scattered_dot(design, group[0], ahead, design.weighted, q.move)


@dot.register
def _gram_dot(design: Gram, j: int, vector: Floats) -> float:
    return vector[j]


@add.register
def _gram_add(design: Gram, q: Quadratic, group: Ints) -> None:
    column, step, move = design.x[group[0]], q.steps[0], q.move
    for i in range(len(move)):
        move[i] += step * column[i]


@visit.register
def _gram_visit(design: Gram, q: Quadratic, behind: Ints, group: Ints, ahead: int, first: bool, out: Floats) -> None:
    if len(behind):
        add(design, q, behind)
    j = group[0]
    out[0, 0] = q.move[j]
    if first:
        out[0, SLOPE], out[0, MASS], out[0, SQUARES] = q.pull[j], 0.0, design.x[j, j]
