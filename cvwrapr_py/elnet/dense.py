"""A dense design.

Columns are visited four at a time. Their products with one another say how each one's step changes
the next one's slope, so the iterates are those of single steps, with far fewer passes over `move`.
When many sweeps of one quadratic are expected, a table of all those products takes the place of the rows.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.jit import inlined, routine
from cvwrapr_py.elnet.design import (
    GROUP,
    MASS,
    SLOPE,
    SQUARES,
    Quadratic,
    add,
    dot,
    drop_table,
    group_size,
    inner,
    tabulate,
    visit,
)

_MOST_TABULATED = 512
_TILE = 512
_CACHED = 2**21  # so many numbers stay in the cache between sweeps


class Dense(NamedTuple):
    """Standardised columns, one at the start of each row of `x`.

    `table` has the weighted products of `tabulated[0]` columns, and column j is at `slots[j]`.
    Its last three rows are their products with `move`, `pull` and the weights.
    """

    x: Floats
    table: Floats
    slots: Ints
    tabulated: Ints


def dense(x: Floats, reweighted: bool) -> Dense:
    """Only a quadratic that starts afresh, as in a Newton round, can be tabulated."""
    room = min(len(x), x.shape[1], _MOST_TABULATED) if reweighted else 0
    room += -room % GROUP
    return Dense(x, np.zeros((room + 3, room)), np.empty(len(x), np.int64), np.zeros(1, np.int64))


@group_size.register
def _group_size(design: Dense) -> int:
    return GROUP


@dot.register
def _dot(design: Dense, j: int, vector: Floats) -> float:
    return inner(vector, design.x[j])


@inlined
def _four(x: Floats, group: Ints, top: int) -> tuple[Floats, Floats, Floats, Floats]:
    """From row `top` on. A short group repeats its last column."""
    last = len(group) - 1
    return x[group[0], top:], x[group[min(1, last)], top:], x[group[min(2, last)], top:], x[group[last], top:]


@add.register
def _add(design: Dense, q: Quadratic, group: Ints) -> None:
    if design.tabulated[0]:
        move = design.table[-3]
        for place in range(len(group)):
            column, step = design.table[design.slots[group[place]]], q.steps[place]
            for i in range(design.tabulated[0]):
                move[i] += step * column[i]
        return
    x0, x1, x2, x3 = _four(design.x, group, 0)
    (s0, s1, s2, s3), move = (q.steps[0], q.steps[1], q.steps[2], q.steps[3]), q.move
    for i in range(len(move)):
        move[i] += s0 * x0[i] + s1 * x1[i] + s2 * x2[i] + s3 * x3[i]


@inlined
def _pass_over_rows(design: Dense, q: Quadratic, behind: Ints, group: Ints, first: bool, out: Floats) -> None:
    (b0, b1, b2, b3), (x0, x1, x2, x3) = _four(design.x, behind, 0), _four(design.x, group, 0)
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


@visit.register
def _visit(design: Dense, q: Quadratic, behind: Ints, group: Ints, ahead: int, first: bool, out: Floats) -> None:
    if design.tabulated[0]:
        add(design, q, behind)
        table, slots = design.table, design.slots
        for a in range(len(group)):
            j = slots[group[a]]
            out[a, a], out[a, SLOPE], out[a, MASS], out[a, SQUARES] = (
                table[-3, j],
                table[-2, j],
                table[-1, j],
                table[j, j],
            )
            for b in range(a):
                out[a, b] = table[j, slots[group[b]]]
    elif first:  # as a constant, it leaves two loops with no branch
        _pass_over_rows(design, q, behind if len(behind) else group, group, True, out)
    else:
        _pass_over_rows(design, q, behind if len(behind) else group, group, False, out)


@routine
def _add_block(x: Floats, left: Ints, right: Ints, top: int, weights: Floats, out: Floats, a: int, b: int) -> None:
    """Add the weighted products of four columns with four others, over some rows, to out[a:a + 4, b:b + 4]."""
    (u0, u1, u2, u3), (v0, v1, v2, v3) = _four(x, left, top), _four(x, right, top)
    p00 = p01 = p02 = p03 = p10 = p11 = p12 = p13 = p20 = p21 = p22 = p23 = p30 = p31 = p32 = p33 = 0.0
    for i in range(len(weights)):
        w0, w1, w2, w3 = u0[i] * weights[i], u1[i] * weights[i], u2[i] * weights[i], u3[i] * weights[i]
        z0, z1, z2, z3 = v0[i], v1[i], v2[i], v3[i]
        p00, p01, p02, p03 = p00 + w0 * z0, p01 + w0 * z1, p02 + w0 * z2, p03 + w0 * z3
        p10, p11, p12, p13 = p10 + w1 * z0, p11 + w1 * z1, p12 + w1 * z2, p13 + w1 * z3
        p20, p21, p22, p23 = p20 + w2 * z0, p21 + w2 * z1, p22 + w2 * z2, p23 + w2 * z3
        p30, p31, p32, p33 = p30 + w3 * z0, p31 + w3 * z1, p32 + w3 * z2, p33 + w3 * z3
    sums = p00, p01, p02, p03, p10, p11, p12, p13, p20, p21, p22, p23, p30, p31, p32, p33
    for k in range(16):
        out[a + k // 4, b + k % 4] += sums[k]


@tabulate.register
def _tabulate(design: Dense, q: Quadratic, columns: Ints, visits: int) -> bool:
    x, table, n, count = design.x, design.table, len(q.move), len(columns)
    # Costs in processor cycles, as measured. They change the time taken, and not the iterates.
    saved = visits * (n * (0.4 if n * count < _CACHED else 0.8) - 0.15 * count)
    if not 0 < count <= table.shape[1] or saved < n * count * (count / 24 + 0.9):
        return False
    for a in range(count):
        design.slots[columns[a]] = a
        table[-3, a] = table[-2, a] = table[-1, a] = 0.0
        for b in range(a + 1):
            table[a, b] = 0.0
    for top in range(0, n, _TILE):
        pull, weights = q.pull[top : top + _TILE], q.weights[top : top + _TILE]
        for a in range(0, count, GROUP):
            for b in range(0, a + 1, GROUP):
                _add_block(x, columns[a : a + GROUP], columns[b : b + GROUP], top, weights, table, a, b)
            for c in range(a, min(a + GROUP, count)):
                table[-2, c] += inner(pull, x[columns[c], top:])
                table[-1, c] += inner(weights, x[columns[c], top:])
    for a in range(count):
        for b in range(a):
            table[b, a] = table[a, b]
    design.tabulated[0] = count
    return True


@drop_table.register
def _drop_table(design: Dense) -> None:
    design.tabulated[0] = 0
