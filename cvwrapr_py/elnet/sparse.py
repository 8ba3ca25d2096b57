"""A sparse design."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.jit import exact
from cvwrapr_py.elnet.design import MASS, SLOPE, SQUARES, Quadratic, add, dot, visit
from cvwrapr_py.elnet.instructions import prefetch


class Sparse(NamedTuple):
    """Scaled columns in CSC form. The sweeps allow for their centres.

    A first visit leaves values times weights in `weighted`, which saves later ones a scattered read.
    With `equal` weights they read only the values.
    """

    starts: NDArray[Any]
    rows: NDArray[Any]
    values: Floats
    weighted: Floats
    equal: bool = False


@exact
def _scattered_dot(design: Sparse, j: int, ahead: int, values: Floats, vector: Floats) -> float:
    """Four running sums of plain loads beat the processor's own gathers."""
    rows, e, end = design.rows, design.starts[j], design.starts[j + 1]
    gap, a, b, c, d = design.starts[ahead] - e, 0.0, 0.0, 0.0, 0.0
    one, two, three, four = np.uint64(1), np.uint64(2), np.uint64(3), np.uint64(4)
    while e + four <= end:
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
    return _scattered_dot(design, j, j + 1, design.values, vector)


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
        values, factor = (design.values, q.weights[0]) if design.equal else (design.weighted, 1.0)
        out[0, 0] = factor * _scattered_dot(design, group[0], ahead, values, q.move)
