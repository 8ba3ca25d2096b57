"""What a sweep asks of a design matrix, and the simplest design: a Gram matrix.

`move` is the change in the linear predictor. For a Gram matrix, "rows" are columns: each vector
holds its products with the columns, and every weight is 1.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.jit import generic, inlined

Design = Any  # Gram, Dense or Sparse
GROUP = 4
SLOPE, MASS, SQUARES = range(GROUP, GROUP + 3)


class Gram(NamedTuple):
    """The weighted cross-products of standardised columns."""

    x: Floats


class Quadratic(NamedTuple):
    """One response's vectors, and the steps that `move` has yet to take."""

    pull: Floats
    weights: Floats
    move: Floats
    steps: Floats


@inlined
def inner(a: Floats, b: Floats) -> float:
    result = 0.0
    for i in range(len(a)):
        result += a[i] * b[i]
    return result


@generic
def group_size(design: Design) -> int:
    return 1


@generic
def dot(design: Design, j: int, vector: Floats) -> float:
    return vector[j]


@generic
def add(design: Design, q: Quadratic, group: Ints) -> None:
    """Add each column of the group, times its step, to `move`. Steps past the group's end are 0."""
    column, step, move = design.x[group[0]], q.steps[0], q.move
    for i in range(len(move)):
        move[i] += step * column[i]


@generic
def visit(design: Design, q: Quadratic, behind: Ints, group: Ints, ahead: int, first: bool, out: Floats) -> None:
    """Add the steps of the columns `behind`, then take the group's weighted products. Column `ahead` comes next.

    The a-th column's product with `move` goes in out[a, a], and with the b-th in out[a, b < a].
    A `first` visit also sums x pull, x weights and x^2 weights, in out[a, SLOPE], MASS and SQUARES.
    """
    if len(behind):
        add(design, q, behind)
    j = group[0]
    out[0, 0] = q.move[j]
    if first:
        out[0, SLOPE], out[0, MASS], out[0, SQUARES] = q.pull[j], 0.0, design.x[j, j]


@generic
def tabulate(design: Design, q: Quadratic, columns: Ints, visits: int) -> bool:
    """Whether the design will answer about so many visits to these columns from a table, and leave `move` at 0."""
    return False


@generic
def drop_table(design: Design) -> None:
    pass
