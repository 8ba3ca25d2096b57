"""A sparse design.

Its time goes on reading rows here and there. So during a descent, each row's remaining pull,
`pull - weights * move`, stands beside its weight in `work`, and an entry touches one cache line.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.instructions import multiply_add, prefetch
from cvwrapr_py.base.jit import by_reference, exact
from cvwrapr_py.elnet.design import MASS, SLOPE, SQUARES, Quadratic, add, begin, finish, products, visit

_LEAST_WEIGHT = 1e-200  # stands for 0, so that the move can be divided out again
_MOST_PULL = 1e6  # for each unit of weight. Beyond it, that division would lose digits.
_ONE, _TWO, _THREE, _FOUR = np.arange(1, 5, dtype=np.uint64)  # unsigned indices need no test for wrapping


@by_reference
class Sparse(NamedTuple):
    """Scaled columns in CSC form. The sweeps allow for their centres.

    If the weights are `equal` and stay so, `work` has just the pull,
    and `totals` has each column's sum and sum of squares.
    """

    starts: NDArray[Any]
    rows: NDArray[Any]
    values: Floats
    totals: Floats
    equal: bool = False

    def work_length(self, n: int) -> int:
        return n if self.equal else 2 * n


@exact
def _scattered_dot(design: Sparse, j: int, ahead: int, vector: Floats, stride: Any) -> float:
    """Four running sums of plain loads beat the processor's own gathers."""
    rows, values, e, end = design.rows, design.values, design.starts[j], design.starts[j + 1]
    gap, a, b, c, d = design.starts[ahead] - e, 0.0, 0.0, 0.0, 0.0
    while e + _FOUR <= end:
        prefetch(values, e + gap)
        prefetch(rows, e + gap)
        a += values[e] * vector[stride * rows[e]]
        b += values[e + _ONE] * vector[stride * rows[e + _ONE]]
        c += values[e + _TWO] * vector[stride * rows[e + _TWO]]
        d += values[e + _THREE] * vector[stride * rows[e + _THREE]]
        e += _FOUR
    for rest in range(e, end):
        a += values[rest] * vector[stride * rows[rest]]
    return (a + b) + (c + d)


@products.register
def _products(design: Sparse, columns: Ints, vector: Floats, out: Floats) -> None:
    for a in range(len(columns)):
        out[a] = _scattered_dot(design, columns[a], columns[min(a + 3, len(columns) - 1)], vector, _ONE)


@begin.register
def _begin(design: Sparse, q: Quadratic, columns: Ints, visits: int) -> None:
    pull, weights, _, work = q
    if design.equal:
        for i in range(len(pull)):
            work[i] = pull[i]
        return
    for i in range(len(pull)):
        work[2 * i], work[2 * i + 1] = pull[i], _LEAST_WEIGHT if abs(weights[i]) < _LEAST_WEIGHT else weights[i]


@exact
def _scatter(design: Sparse, j: int, step: float, vector: Floats) -> None:
    rows, values = design.rows, design.values
    for e in range(design.starts[j], design.starts[j + 1]):
        vector[rows[e]] += step * values[e]


@exact
def _scatter_weighted(design: Sparse, j: int, step: float, work: Floats) -> None:
    rows, values = design.rows, design.values
    for e in range(design.starts[j], design.starts[j + 1]):
        at = _TWO * rows[e]
        work[at] -= step * values[e] * work[at + _ONE]


@add.register
def _add(design: Sparse, q: Quadratic, group: Ints, steps: Floats) -> None:
    if design.equal:
        _scatter(design, group[0], -steps[0] * q.weights[0], q.work)
    else:
        _scatter_weighted(design, group[0], steps[0], q.work)


@exact
def _first_sums(design: Sparse, j: int, ahead: int, work: Floats) -> tuple[float, float, float]:
    rows, values, e, end = design.rows, design.values, design.starts[j], design.starts[j + 1]
    gap, pulled, mass, squares = design.starts[ahead] - e, 0.0, 0.0, 0.0
    while e + _TWO <= end:
        prefetch(values, e + gap)
        prefetch(rows, e + gap)
        u, v, a, b = values[e], values[e + _ONE], _TWO * rows[e], _TWO * rows[e + _ONE]
        weighted_u, weighted_v = u * work[a + _ONE], v * work[b + _ONE]
        pulled += multiply_add(u, work[a], v * work[b])
        mass += weighted_u + weighted_v
        squares += multiply_add(weighted_u, u, weighted_v * v)
        e += _TWO
    if e < end:
        u, a = values[e], _TWO * rows[e]
        return pulled + u * work[a], mass + u * work[a + _ONE], squares + u * u * work[a + _ONE]
    return pulled, mass, squares


@visit.register
def _visit(
    design: Sparse, q: Quadratic, behind: Ints, steps: Floats, group: Ints, ahead: int, first: bool, out: Floats
) -> None:
    """Only the slope less the product with the move is ever used, so the slope is given as 0."""
    if len(behind):
        add(design, q, behind, steps)
    j = group[0]
    if design.equal:
        pulled = _scattered_dot(design, j, ahead, q.work, _ONE)
        if first:
            out[0, MASS], out[0, SQUARES] = q.weights[0] * design.totals[j, 0], q.weights[0] * design.totals[j, 1]
    elif first:
        pulled, out[0, MASS], out[0, SQUARES] = _first_sums(design, j, ahead, q.work)
    else:
        pulled = _scattered_dot(design, j, ahead, q.work, _TWO)
    out[0, 0], out[0, SLOPE] = -pulled, 0.0


@finish.register
def _finish(design: Sparse, q: Quadratic, columns: Ints, changes: Floats) -> None:
    pull, weights, move, work = q
    if design.equal:
        for i in range(len(pull)):
            move[i] = (pull[i] - work[i]) / weights[i]
        return
    inexact = False
    for i in range(len(pull)):
        inexact |= abs(pull[i]) > _MOST_PULL * abs(weights[i])
    if inexact:
        for a in range(len(columns)):
            _scatter(design, columns[a], changes[a], move)
        return
    for i in range(len(pull)):
        move[i] = (pull[i] - work[2 * i]) / work[2 * i + 1]
