"""What a sweep asks of a design matrix, and the simplest design: a Gram matrix.

`move` is the change in the linear predictor. For a Gram matrix, "rows" are columns: each vector
holds its products with the columns, and every weight is 1.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.jit import by_reference, generic, generic_routine, inlined

Design = Any  # Gram, Dense or Sparse
GROUP = 4
SLOPE, MASS, SQUARES = range(GROUP, GROUP + 3)


@by_reference
class Gram(NamedTuple):
    """The weighted cross-products of standardised columns."""

    x: Floats

    def work_length(self, n: int) -> int:
        return 0


class Quadratic(NamedTuple):
    """One response's vectors. `move` starts at 0, and `work` is the design's own."""

    pull: Floats
    weights: Floats
    move: Floats
    work: Floats


@inlined
def inner(a: Floats, b: Floats) -> float:
    result = 0.0
    for i in range(len(a)):
        result += a[i] * b[i]
    return result


@generic
def group_size(design: Design) -> int:
    return 1


@generic_routine
def products(design: Design, columns: Ints, vector: Floats, out: Floats) -> None:
    """The product of each column with the vector, in the order of `columns`."""
    for a in range(len(columns)):
        out[a] = vector[columns[a]]


@generic
def begin(design: Design, q: Quadratic, columns: Ints, visits: int) -> None:
    """Get ready for about so many visits to these columns."""


@generic
def add(design: Design, q: Quadratic, group: Ints, steps: Floats) -> None:
    """Add each column of the group, times its step, to the move. Steps past the group's end are 0.

    Here and in `visit`, the steps may be overwritten.
    """
    column, step, move = design.x[group[0]], steps[0], q.move
    for i in range(len(move)):
        move[i] += step * column[i]


@generic
def visit(
    design: Design, q: Quadratic, behind: Ints, steps: Floats, group: Ints, ahead: int, first: bool, out: Floats
) -> None:
    """Add the steps of the columns `behind`, then take the group's weighted products. Column `ahead` comes soon.

    The a-th column's product with the move goes in out[a, a], and with the b-th in out[a, b < a].
    A `first` visit also sums x pull, x weights and x^2 weights, in out[a, SLOPE], MASS and SQUARES.
    """
    if len(behind):
        add(design, q, behind, steps)
    j = group[0]
    out[0, 0] = q.move[j]
    if first:
        out[0, SLOPE], out[0, MASS], out[0, SQUARES] = q.pull[j], 0.0, design.x[j, j]


@generic
def finish(design: Design, q: Quadratic, columns: Ints, changes: Floats) -> None:
    """Make `q.move` the exact sum of these columns times their changes, which may be overwritten.

    Until then, a design may keep the move in a form of its own.
    """
