"""A dense design.

Columns are visited four at a time. Their products with one another say how each one's step changes
the next one's slope, so the iterates are those of single steps, with far fewer passes over `move`.
When many sweeps of one quadratic are expected, a table of all those products takes the place of the rows.

A large design is held as four-byte integers and a short remainder. Sweeps read only the first.
The slopes that a descent starts from and the move that it ends with take in both, so only the
curvature is rounded, and the next descent corrects for that.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import LINE, Floats, Ints, aligned, padded
from cvwrapr_py.base.instructions import lanes
from cvwrapr_py.base.jit import by_reference, inlined
from cvwrapr_py.base.team import in_blocks, new_team
from cvwrapr_py.elnet.design import (
    GROUP,
    MASS,
    SLOPE,
    SQUARES,
    Quadratic,
    add,
    begin,
    finish,
    group_size,
    products,
    visit,
)
from cvwrapr_py.elnet.tiles import LOW_UNIT, Columns, add_four, combine, fill_table, four, multiply, pass_over_rows

_MOST_TABULATED = 512
_CACHED = 2**17  # so many numbers stay in a core's own cache between sweeps
_LEAST_BLOCK, _LARGEST_BLOCK = 1400, 2**15  # rows


@by_reference
class Dense(NamedTuple):
    """Standardised column j is `units[j] * (x[j] + LOW_UNIT * low[j])`, or just `x[j]` if `low` is None.

    A `team` may share out the rows, in `blocks` of `height`. Each block has its own sums.
    `tables[0]` has the weighted products of `tabulated[0]` columns, and column j is at `slots[j]`.
    Its last three rows are their products with the move, `pull` and the weights.
    """

    x: Columns
    low: Columns | None
    units: Floats
    team: Ints | None
    blocks: int
    height: int
    sums: Floats  # (blocks, columns)
    visit_sums: Floats
    tiles: Floats
    tables: Floats
    slots: Ints
    tabulated: Ints

    def work_length(self, n: int) -> int:
        """Room for the part of each slope that comes from `low`."""
        return 0 if self.low is None else len(self.x)


def _with_room(x: Columns, low: Columns | None, units: Floats, team: Ints | None, blocks: int, n: int) -> Dense:
    p = len(x)
    room = padded(min(p, n, _MOST_TABULATED))
    length = min(504 if room <= 128 else 248, padded(n))  # odd numbers of cache lines
    count = max(min(blocks, n * p // (64 * (GROUP + room) * (room + length))), 1)  # tables stay small beside x
    tiles = aligned(count * (GROUP + room), length).reshape(count, GROUP + room, length)
    tables = aligned(count * (room + 3), room).reshape(count, room + 3, room)
    sums = np.empty((blocks, p + GROUP)), np.zeros((blocks, GROUP, SQUARES + 1))
    height = padded(-(-n // blocks))
    return Dense(
        x, low, units, team, blocks, height, *sums, tiles, tables, np.empty(p, np.int64), np.zeros(1, np.int64)
    )


def dense(x: Floats, n: int) -> Dense:
    """`x` holds n rows of each column, and then zeros."""
    return _with_room(x, None, np.zeros(len(x)), None, 1, n)


def split_dense(high: Columns, low: Columns, units: Floats, n: int) -> Dense:
    """The blocks depend on n alone, so that sums round alike on any number of cores."""
    blocks = 1
    while n >= 2 * blocks * (_LEAST_BLOCK if blocks < 8 else _LARGEST_BLOCK // 2):
        blocks *= 2
    return _with_room(high, low, units, new_team(), blocks, n)


@group_size.register
def _group_size(design: Dense) -> int:
    return GROUP


@inlined
def _multiply(design: Dense, x: Columns, columns: Ints, vector: Floats) -> None:
    """Leave the columns' products with the vector in `sums[0]`."""
    in_blocks(design.team, multiply, design.blocks, (design.height, x, columns, vector, design.sums))
    if design.blocks > 1:
        for a in range(len(columns)):
            for block in range(1, design.blocks):
                design.sums[0, a] += design.sums[block, a]


@inlined
def _combine(design: Dense, x: Columns, columns: Ints, steps: Floats, move: Floats) -> None:
    in_blocks(design.team, combine, design.blocks, (design.height, x, columns, steps, move))


@inlined
def _to_units(design: Dense, low: Columns | None, columns: Ints, steps: Floats) -> None:
    """Make them steps for the columns as they are held."""
    if low is not None:
        for a in range(len(columns)):
            steps[a] *= design.units[columns[a]]


@inlined
def _add_low_products(design: Dense, low: Columns | None, columns: Ints, vector: Floats, out: Floats) -> None:
    if low is not None:
        _multiply(design, low, columns, vector)
        for a in range(len(columns)):
            out[a] = design.units[columns[a]] * (out[a] + LOW_UNIT * design.sums[0, a])


@products.register
def _products(design: Dense, columns: Ints, vector: Floats, out: Floats) -> None:
    _multiply(design, design.x, columns, vector)
    for a in range(len(columns)):
        out[a] = design.sums[0, a]
    _add_low_products(design, design.low, columns, vector, out)


@inlined
def _table_pays(design: Dense, n: int, count: int, visits: int) -> bool:
    """Costs in processor cycles, as measured. They change the time taken, and not the iterates."""
    reading = 0.4 if n * count < _CACHED else 0.75 if design.blocks < 8 else 1.1
    saved = visits * (n * reading - 0.15 * count)
    return 0 < count <= design.tables.shape[2] and saved > n * count * (count / (3 * lanes()) + reading + 0.7)


@inlined
def _tabulate(design: Dense, q: Quadratic, columns: Ints) -> None:
    tables, count = design.tables, len(columns)
    length, height = count + -count % LINE, len(q.move) // len(tables) // LINE * LINE + LINE
    for block in range(len(tables)):
        for a in range(-3, length):
            for b in range(length):
                tables[block, a, b] = 0.0
    in_blocks(design.team, fill_table, len(tables), (height, design, q, columns))
    for a in range(-2, count):
        for b in range(count if a < 0 else a + 1):
            for block in range(1, len(tables)):
                tables[0, a, b] += tables[block, a, b]
            if a >= 0:
                tables[0, b, a] = tables[0, a, b]
    for a in range(count):
        design.slots[columns[a]] = a
    design.tabulated[0] = count


@inlined
def _low_slopes(design: Dense, low: Columns | None, q: Quadratic, columns: Ints) -> None:
    if low is not None:
        _multiply(design, low, columns, q.pull)
        for a in range(len(columns)):
            q.work[columns[a]] = LOW_UNIT * design.sums[0, a]


@begin.register
def _begin(design: Dense, q: Quadratic, columns: Ints, visits: int) -> None:
    if _table_pays(design, len(q.move), len(columns), visits):
        _tabulate(design, q, columns)
    else:
        _low_slopes(design, design.low, q, columns)


@inlined
def _add_in_table(design: Dense, group: Ints, steps: Floats) -> None:
    table, slots, (j0, j1, j2, j3) = design.tables[0], design.slots, four(group, 0)
    places = slots[j0], slots[j1], slots[j2], slots[j3]
    add_four(table, places, (steps[0], steps[1], steps[2], steps[3]), table[-3], 0, design.tabulated[0])


@add.register
def _add(design: Dense, q: Quadratic, group: Ints, steps: Floats) -> None:
    if design.tabulated[0]:
        _add_in_table(design, group, steps)
    else:
        _to_units(design, design.low, group, steps)
        _combine(design, design.x, group, steps, q.move)


@inlined
def _gather_blocks(design: Dense, low: Columns | None, q: Quadratic, group: Ints, out: Floats) -> None:
    if low is not None:
        for a in range(len(group)):
            out[a, SLOPE] += q.work[group[a]]
            for block in range(1, design.blocks):
                for b in range(SQUARES + 1):
                    out[a, b] += design.visit_sums[block, a, b]
            unit = design.units[group[a]]
            for b in range(SQUARES + 1):
                out[a, b] *= unit
            for b in range(a):
                out[a, b] *= design.units[group[b]]
            out[a, SQUARES] *= unit


@visit.register
def _visit(
    design: Dense, q: Quadratic, behind: Ints, steps: Floats, group: Ints, ahead: int, first: bool, out: Floats
) -> None:
    if not design.tabulated[0]:
        _to_units(design, design.low, behind, steps)
        task = design, q, four(behind if len(behind) else group, 0), steps, four(group, 0), first, out
        in_blocks(design.team, pass_over_rows, design.blocks, task)
        _gather_blocks(design, design.low, q, group, out)
        return
    if len(behind):
        _add_in_table(design, behind, steps)
    table, slots = design.tables[0], design.slots
    for a in range(len(group)):
        j = slots[group[a]]
        out[a, a], out[a, SLOPE], out[a, MASS], out[a, SQUARES] = table[-3, j], table[-2, j], table[-1, j], table[j, j]
        for b in range(a):
            out[a, b] = table[j, slots[group[b]]]


@inlined
def _add_low(design: Dense, low: Columns | None, columns: Ints, changes: Floats, move: Floats) -> None:
    if low is not None:
        for a in range(len(columns)):
            changes[a] *= LOW_UNIT
        _combine(design, low, columns, changes, move)


@finish.register
def _finish(design: Dense, q: Quadratic, columns: Ints, changes: Floats) -> None:
    _to_units(design, design.low, columns, changes)
    if design.tabulated[0]:
        design.tabulated[0] = 0
        _combine(design, design.x, columns, changes, q.move)
    _add_low(design, design.low, columns, changes, q.move)
