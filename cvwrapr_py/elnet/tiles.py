"""The loops over the rows of dense columns, each for one block of `height` rows.

`x` is (columns, rows), of doubles or integers. Sums are always in double precision.
"""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.instructions import Lanes, lanes, load, spread, store, summed
from cvwrapr_py.base.jit import inlined
from cvwrapr_py.elnet.design import GROUP, MASS, SLOPE, SQUARES, Quadratic

Columns = NDArray[Any]
Four = tuple[int, int, int, int]
LOW_UNIT = 1 / 32000  # of the short integers that hold what rounding left


@inlined
def four(columns: Ints, a: int) -> Four:
    """From place a on. A short group repeats its last column."""
    last = len(columns) - 1
    return columns[a], columns[min(a + 1, last)], columns[min(a + 2, last)], columns[min(a + 3, last)]


@inlined
def _span(block: int, height: int, vector: Floats) -> tuple[int, int]:
    return block * height, min((block + 1) * height, len(vector))


@inlined
def add_four(x: Columns, group: Four, steps: tuple[float, ...], move: Floats, top: int, bottom: int) -> None:
    j0, j1, j2, j3 = group
    s0, s1, s2, s3 = spread(steps[0]), spread(steps[1]), spread(steps[2]), spread(steps[3])
    for i in range(top, bottom, lanes()):
        moved = load(move, i) + s0 * load(x, j0, i) + s1 * load(x, j1, i) + s2 * load(x, j2, i) + s3 * load(x, j3, i)
        store(moved, move, i)


@inlined
def combine(block: int, height: int, x: Columns, columns: Ints, steps: Floats, move: Floats) -> None:
    """Add each column, times its step, to `move`."""
    (top, bottom), count = _span(block, height, move), len(columns)
    for a in range(0, count, GROUP):
        s1 = steps[a + 1] if a + 1 < count else 0.0
        s2 = steps[a + 2] if a + 2 < count else 0.0
        s3 = steps[a + 3] if a + 3 < count else 0.0
        add_four(x, four(columns, a), (steps[a], s1, s2, s3), move, top, bottom)


@inlined
def multiply(block: int, height: int, x: Columns, columns: Ints, vector: Floats, out: Floats) -> None:
    """Put the a-th column's product with the vector in out[block, a]."""
    top, bottom = _span(block, height, vector)
    for a in range(0, len(columns), GROUP):
        j0, j1, j2, j3 = four(columns, a)
        t0 = t1 = t2 = t3 = spread(0.0)
        for i in range(top, bottom, lanes()):
            v = load(vector, i)
            t0, t1 = t0 + v * load(x, j0, i), t1 + v * load(x, j1, i)
            t2, t3 = t2 + v * load(x, j2, i), t3 + v * load(x, j3, i)
        out[block, a], out[block, a + 1] = summed(t0), summed(t1)
        out[block, a + 2], out[block, a + 3] = summed(t2), summed(t3)


@inlined
def _pass(
    x: Columns, q: Quadratic, behind: Four, steps: Floats, group: Four, first: bool, span: tuple[int, int], out: Floats
) -> None:
    (b0, b1, b2, b3), (j0, j1, j2, j3), (pull, weights, move, _) = behind, group, q
    s0, s1, s2, s3 = spread(steps[0]), spread(steps[1]), spread(steps[2]), spread(steps[3])
    m0 = m1 = m2 = m3 = p10 = p20 = p21 = p30 = p31 = p32 = spread(0.0)
    g0 = g1 = g2 = g3 = t0 = t1 = t2 = t3 = q0 = q1 = q2 = q3 = m0
    for i in range(span[0], span[1], lanes()):
        m = load(move, i) + s0 * load(x, b0, i) + s1 * load(x, b1, i) + s2 * load(x, b2, i) + s3 * load(x, b3, i)
        v0, v1, v2, v3, w = load(x, j0, i), load(x, j1, i), load(x, j2, i), load(x, j3, i), load(weights, i)
        w0, w1, w2, w3 = v0 * w, v1 * w, v2 * w, v3 * w
        m0, m1, m2, m3 = m0 + w0 * m, m1 + w1 * m, m2 + w2 * m, m3 + w3 * m
        p10, p20, p30 = p10 + w1 * v0, p20 + w2 * v0, p30 + w3 * v0
        p21, p31, p32 = p21 + w2 * v1, p31 + w3 * v1, p32 + w3 * v2
        if first:
            r = load(pull, i)
            g0, g1, g2, g3 = g0 + v0 * r, g1 + v1 * r, g2 + v2 * r, g3 + v3 * r
            t0, t1, t2, t3 = t0 + w0, t1 + w1, t2 + w2, t3 + w3
            q0, q1, q2, q3 = q0 + w0 * v0, q1 + w1 * v1, q2 + w2 * v2, q3 + w3 * v3
        store(m, move, i)
    out[0, 0], out[1, 1], out[2, 2], out[3, 3] = summed(m0), summed(m1), summed(m2), summed(m3)
    out[1, 0], out[2, 0], out[2, 1] = summed(p10), summed(p20), summed(p21)
    out[3, 0], out[3, 1], out[3, 2] = summed(p30), summed(p31), summed(p32)
    if first:
        out[0, SLOPE], out[1, SLOPE], out[2, SLOPE], out[3, SLOPE] = summed(g0), summed(g1), summed(g2), summed(g3)
        out[0, MASS], out[1, MASS], out[2, MASS], out[3, MASS] = summed(t0), summed(t1), summed(t2), summed(t3)
        out[0, SQUARES], out[1, SQUARES] = summed(q0), summed(q1)
        out[2, SQUARES], out[3, SQUARES] = summed(q2), summed(q3)


@inlined
def pass_over_rows(
    block: int, design: Any, q: Quadratic, behind: Four, steps: Floats, group: Four, first: bool, out: Floats
) -> None:
    """A visit. The first block's sums go in `out`, and the others' in the design's `visit_sums`."""
    span, sums = _span(block, design.height, q.move), design.visit_sums[block] if block else out
    if first:  # as a constant, it leaves two loops with no branch
        _pass(design.x, q, behind, steps, group, True, span, sums)
    else:
        _pass(design.x, q, behind, steps, group, False, span, sums)


@inlined
def _whole_value(x: Columns, low: Columns | None, unit: float, j: int, i: int) -> Lanes:
    value = load(x, j, i)
    if low is not None:
        value = (value + spread(LOW_UNIT) * load(low, j, i)) * spread(unit)
    return value


@inlined
def _add_square(tile: Floats, length: int, a: int, b: int, table: Floats) -> None:
    """Add the products of the tile's first four columns with its columns from GROUP + b to table[a:a + 4, b:b + 4]."""
    p00 = p01 = p02 = p03 = p10 = p11 = p12 = p13 = p20 = p21 = p22 = p23 = p30 = p31 = p32 = p33 = spread(0.0)
    for i in range(0, length, lanes()):
        w0, w1, w2, w3 = load(tile, 0, i), load(tile, 1, i), load(tile, 2, i), load(tile, 3, i)
        z0, z1, z2, z3 = load(tile, b + 4, i), load(tile, b + 5, i), load(tile, b + 6, i), load(tile, b + 7, i)
        p00, p01, p02, p03 = p00 + w0 * z0, p01 + w0 * z1, p02 + w0 * z2, p03 + w0 * z3
        p10, p11, p12, p13 = p10 + w1 * z0, p11 + w1 * z1, p12 + w1 * z2, p13 + w1 * z3
        p20, p21, p22, p23 = p20 + w2 * z0, p21 + w2 * z1, p22 + w2 * z2, p23 + w2 * z3
        p30, p31, p32, p33 = p30 + w3 * z0, p31 + w3 * z1, p32 + w3 * z2, p33 + w3 * z3
    sums = p00, p01, p02, p03, p10, p11, p12, p13, p20, p21, p22, p23, p30, p31, p32, p33
    for k in range(16):
        table[a + (k >> 2), b + (k & 3)] += summed(sums[k])


@inlined
def fill_table(block: int, height: int, design: Any, q: Quadratic, columns: Ints) -> None:
    """Add to the lower triangle and the last two rows of `tables[block]`.

    A few hundred rows at a time are copied to a tile, which stays in the cache. Its first four columns are weighted.
    """
    (start, stop), count = _span(block, height, q.move), len(columns)
    tile, table = design.tiles[block], design.tables[block]
    for top in range(start, stop, tile.shape[1]):
        length = min(tile.shape[1], stop - top)
        for a in range(0, count, GROUP):
            for c in range(a, a + GROUP):
                j = columns[min(c, count - 1)]
                slope = mass = spread(0.0)
                for i in range(0, length, lanes()):
                    value = _whole_value(design.x, design.low, design.units[j], j, top + i)
                    weighted = value * load(q.weights, top + i)
                    slope, mass = slope + value * load(q.pull, top + i), mass + weighted
                    store(value, tile, GROUP + c, i)
                    store(weighted, tile, c - a, i)
                table[-2, c] += summed(slope)
                table[-1, c] += summed(mass)
            for b in range(0, a + 1, GROUP):
                _add_square(tile, length, a, b, table)
