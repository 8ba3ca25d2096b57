"""The three forms of a design matrix, and the four things that a sweep asks of a column.

`move` is the change in the linear predictor. For a Gram matrix, "rows" are columns: each vector
holds its products with the columns, and every weight is 1.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from numpy.typing import NDArray

from cvwrapr_py.arrays import Floats
from cvwrapr_py.jit import generic


class Dense(NamedTuple):
    """Standardised columns, one in each row of `x`."""

    x: Floats


class Sparse(NamedTuple):
    """Scaled columns in CSC form. The sweeps allow for their centres."""

    starts: NDArray[Any]
    rows: NDArray[Any]
    values: Floats


class Gram(NamedTuple):
    """The weighted cross-products of standardised columns."""

    x: Floats


Design = Dense | Sparse | Gram


@generic
def dot(design: Dense, j: int, vector: Floats) -> float:
    column, total = design.x[j], 0.0
    for i in range(len(column)):
        total += column[i] * vector[i]
    return total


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


@generic
def add(design: Dense | Gram, j: int, step: float, move: Floats) -> None:
    column = design.x[j]
    for i in range(len(column)):
        move[i] += step * column[i]


@generic
def add_then_dot(design: Dense, last: int, step: float, j: int, weights: Floats, move: Floats) -> float:
    """Add `step` of column `last` to `move`, and return the sum of column j times weights times move."""
    column, previous, total = design.x[j], design.x[last], 0.0
    if step == 0:
        for i in range(len(column)):
            total += column[i] * weights[i] * move[i]
    else:
        for i in range(len(column)):
            moved = move[i] + step * previous[i]
            move[i] = moved
            total += column[i] * weights[i] * moved
    return total


@dot.register
def _sparse_dot(design: Sparse, j: int, vector: Floats) -> float:
    total = 0.0
    for e in range(design.starts[j], design.starts[j + 1]):
        total += design.values[e] * vector[design.rows[e]]
    return total


@column_sums.register
def _sparse_sums(design: Sparse, j: int, pull: Floats, weights: Floats) -> tuple[float, float, float]:
    slope, mass, squares = 0.0, 0.0, 0.0
    for e in range(design.starts[j], design.starts[j + 1]):
        i, value = design.rows[e], design.values[e]
        slope += value * pull[i]
        mass += value * weights[i]
        squares += value * value * weights[i]
    return slope, mass, squares


@add.register
def _sparse_add(design: Sparse, j: int, step: float, move: Floats) -> None:
    for e in range(design.starts[j], design.starts[j + 1]):
        move[design.rows[e]] += step * design.values[e]


@add_then_dot.register
def _sparse_add_then_dot(design: Sparse, last: int, step: float, j: int, weights: Floats, move: Floats) -> float:
    if step != 0:
        add(design, last, step, move)
    total = 0.0
    for e in range(design.starts[j], design.starts[j + 1]):
        i = design.rows[e]
        total += design.values[e] * weights[i] * move[i]
    return total


@dot.register
def _gram_dot(design: Gram, j: int, vector: Floats) -> float:
    return vector[j]


@column_sums.register
def _gram_sums(design: Gram, j: int, pull: Floats, weights: Floats) -> tuple[float, float, float]:
    return pull[j], 0.0, design.x[j, j]


@add_then_dot.register
def _gram_add_then_dot(design: Gram, last: int, step: float, j: int, weights: Floats, move: Floats) -> float:
    if step != 0:
        add(design, last, step, move)
    return move[j]
