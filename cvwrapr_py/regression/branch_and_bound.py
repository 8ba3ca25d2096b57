"""The exhaustive search for the subsets of columns with the least residual sum of squares.

A node of the tree has some columns chosen and others free. It holds the triangle of the free ones, with the
chosen ones projected out. Its child i also chooses free column i, and leaves only those before i free, so every
subset is met once. No subset below that child does better than the free columns 0 to i together, which the
triangle gives at once. With the most useful columns last, that bound soon rules out the remaining children.
The ideas are those of Furnival and Wilson (1974) and of Hofmann, Gatu and Kontoghiorghes (2007).
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.jit import inlined, kernel
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.base.threads import interruptibly, stop_flag

# y has norm 1, so sums of squares closer than this differ only by rounding. Without it an exact fit prunes nothing.
_ROUNDING = 1e-26
_DOUBT = 1e-9  # far more than the share of a sum of squares that rounding can take
_NEAR_ROOT = 0.8  # with a smaller share of the columns still free, sorting them costs more than it saves
_QUICK = 20  # a search among so few columns, for so few subsets, ends too soon to need interrupting


class _Tree(NamedTuple):
    """The nodes from the root to the current one. The node at depth d has d columns chosen."""

    triangles: Floats  # (depths, p, p)
    effects: Floats  # (depths, p): y in the triangle's coordinates
    floors: Floats  # (depths,): the RSS with all the columns that are still free
    free: Ints  # (depths, p): the triangle's columns
    counts: Ints  # (depths,): how many are still free
    chosen: Ints  # (depths,)
    limits: Floats  # (p,): a column whose residual is no longer than this depends on the chosen ones
    squares: Floats  # (depths, p): each free column's sum of squares
    products: Floats  # (depths, p): its product with y
    totals: Floats  # (depths,): the RSS with only the chosen columns
    work: Floats  # (3, p)


class _Best(NamedTuple):
    """For each size from 1, the best subsets so far, in order."""

    rss: Floats  # (sizes, nbest)
    members: Ints  # (sizes, nbest, sizes)


@inlined
def _record(best: _Best, chosen: Ints, depth: int, rss: float) -> None:
    place = best.rss.shape[1] - 1
    while place and rss < best.rss[depth, place - 1]:
        best.rss[depth, place] = best.rss[depth, place - 1]
        for k in range(depth + 1):
            best.members[depth, place, k] = best.members[depth, place - 1, k]
        place -= 1
    best.rss[depth, place] = rss
    for k in range(depth + 1):
        best.members[depth, place, k] = chosen[k]


@inlined
def _try_each_addition(tree: _Tree, best: _Best, depth: int) -> None:
    count, total = tree.counts[depth], tree.floors[depth]
    squares, products = tree.squares[depth], tree.products[depth]
    for j in range(count):
        squares[j] = products[j] = 0.0
    for i in range(count):
        row, effect = tree.triangles[depth, i], tree.effects[depth, i]
        total += effect * effect
        for k in range(np.uint64(i), np.uint64(count)):
            squares[k] += row[k] * row[k]
            products[k] += row[k] * effect
    tree.totals[depth] = total
    for j in range(count):
        column, rss = tree.free[depth, j], total - products[j] ** 2 / squares[j]
        if rss < best.rss[depth, -1] and squares[j] > tree.limits[column] ** 2:
            tree.chosen[depth] = column
            _record(best, tree.chosen, depth, rss)


@inlined
def _levels_open(tree: _Tree, best: _Best, depth: int) -> int:
    """How far below a node the largest subsets lie that may still enter the record, or 0 if none may."""
    for level in range(min(tree.counts[depth], len(best.rss) - depth) - 1, 0, -1):
        if tree.floors[depth] + _ROUNDING < best.rss[depth + level, -1]:
            return level
    return 0


@inlined
def _exchange(tree: _Tree, depth: int, j: int) -> None:
    """Exchange the free columns j and j + 1, and restore the triangle by a rotation."""
    triangle, effects, free = tree.triangles[depth], tree.effects[depth], tree.free[depth]
    free[j], free[j + 1] = free[j + 1], free[j]
    triangle[j + 1, j] = 0.0
    for i in range(j + 2):
        triangle[i, j], triangle[i, j + 1] = triangle[i, j + 1], triangle[i, j]
    above, below = triangle[j], triangle[j + 1]
    norm = math.sqrt(above[j] ** 2 + below[j] ** 2)
    if norm > 0:
        cos, sin = above[j] / norm, below[j] / norm
        for k in range(np.uint64(j), np.uint64(tree.counts[depth])):
            above[k], below[k] = cos * above[k] + sin * below[k], cos * below[k] - sin * above[k]
        effects[j], effects[j + 1] = cos * effects[j] + sin * effects[j + 1], cos * effects[j + 1] - sin * effects[j]


@inlined
def _sort(tree: _Tree, depth: int) -> None:
    """Put last the columns whose loss would raise the RSS most. Any order gives the same result, only later."""
    triangle, count = tree.triangles[depth], tree.counts[depth]
    losses, inverse_row, reciprocals = tree.work[0], tree.work[1], tree.work[2]
    for i in range(count):
        reciprocals[i] = 1 / triangle[i, i] if abs(triangle[i, i]) > 1e-10 else 1e10
    for j in range(count):
        for i in range(j, count):
            inverse_row[i] = i == j
        coefficient = variance = 0.0
        for i in range(j, count):
            entry, row = inverse_row[i] * reciprocals[i], triangle[i]
            coefficient += entry * tree.effects[depth, i]
            variance += entry * entry
            for k in range(np.uint64(i + 1), np.uint64(count)):
                inverse_row[k] -= entry * row[k]
        losses[j] = coefficient * coefficient / variance
    for j in range(1, count):
        while j and losses[j] < losses[j - 1]:
            losses[j], losses[j - 1] = losses[j - 1], losses[j]
            _exchange(tree, depth, j - 1)
            j -= 1


@inlined
def _pair_may_enter(tree: _Tree, best: _Best, depth: int) -> bool:
    """Whether the last free column and one more may enter the record.

    Cross-products tell that sooner than the child's triangle would. They lose digits, so doubt counts as yes.
    """
    last, squares, products = tree.counts[depth] - 1, tree.squares[depth], tree.products[depth]
    crossed = tree.work[0]
    for k in range(last):
        crossed[k] = 0.0
    for i in range(last):
        row = tree.triangles[depth, i]
        entry = row[last]
        for later in range(np.uint64(i), np.uint64(last)):
            crossed[later] += row[later] * entry
    scale, slope = 1 / squares[last], products[last] / squares[last]
    needed = tree.totals[depth] * (1 - _DOUBT) - slope * products[last] - best.rss[depth + 1, -1]
    hopeful = needed <= 0
    for k in range(last):
        square, product = squares[k] * (1 - _DOUBT) - scale * crossed[k] ** 2, products[k] - slope * crossed[k]
        hopeful |= product * product >= needed * square
    return hopeful


@inlined
def _exclude_last(tree: _Tree, depth: int) -> None:
    tree.counts[depth] -= 1
    tree.floors[depth] += tree.effects[depth, tree.counts[depth]] ** 2


@inlined
def _choose_last(tree: _Tree, depth: int) -> bool:
    """Make the child that chooses the last free column. False if that column is dependent.

    Rotations gather that column into one row, from the bottom up, and the other rows are the child's triangle.
    """
    last, triangle, effects = tree.counts[depth] - 1, tree.triangles[depth], tree.effects[depth]
    gathered, effect, pivot = tree.work[0], effects[last], triangle[last, last]
    square = pivot * pivot
    for i in range(last - 1, -1, -1):
        row, out = triangle[i], tree.triangles[depth + 1, i]
        square += row[last] ** 2
        norm = math.sqrt(square)
        cos, sin = (row[last] / norm, pivot / norm) if norm > 0 else (1.0, 0.0)
        gathered[i], pivot = 0.0, norm
        for k in range(np.uint64(i), np.uint64(last)):
            out[k], gathered[k] = cos * gathered[k] - sin * row[k], cos * row[k] + sin * gathered[k]
        tree.effects[depth + 1, i], effect = cos * effect - sin * effects[i], cos * effects[i] + sin * effect
        tree.free[depth + 1, i] = tree.free[depth, i]
    tree.chosen[depth] = tree.free[depth, last]
    tree.counts[depth + 1], tree.floors[depth + 1] = last, tree.floors[depth]
    return abs(pivot) > tree.limits[tree.chosen[depth]]


@kernel
def _walk(tree: _Tree, best: _Best, stop: Ints) -> None:
    depth, is_new = 0, True
    while depth >= 0 and not stop[0]:
        levels = _levels_open(tree, best, depth)
        if is_new and levels > 1 and tree.counts[depth] >= _NEAR_ROOT * len(tree.limits):
            _sort(tree, depth)
        if is_new:
            _try_each_addition(tree, best, depth)
        if levels:
            is_new = (levels > 1 or _pair_may_enter(tree, best, depth)) and _choose_last(tree, depth)
            _exclude_last(tree, depth)
            depth += is_new
        else:
            depth, is_new = depth - 1, False


def best_subsets(columns: Floats, limits: Floats, largest: int, nbest: int) -> list[tuple[int, ...]]:
    """The `nbest` best subsets of each size up to `largest`. `columns` is a triangle (p + 1, p + 1), with y last."""
    p = len(limits)
    nbest = min(nbest, math.comb(p, min(largest, p // 2)))
    check_fits(largest * (p * p + nbest * largest), f"A search for {nbest:,} subsets of each size among {p:,} columns")
    free, counts, chosen = np.tile(np.arange(p), (largest, 1)), np.full(largest, p), np.zeros(largest, np.int64)
    triangles, effects, floors = np.zeros((largest, p, p)), np.zeros((largest, p)), np.zeros(largest)
    triangles[0], effects[0], floors[0] = columns[:p, :p], columns[:p, p], columns[p, p] ** 2
    sums = np.zeros((largest, p)), np.zeros((largest, p)), np.zeros(largest)
    tree = _Tree(triangles, effects, floors, free, counts, chosen, limits, *sums, np.zeros((3, p)))
    best = _Best(np.full((largest, nbest), np.inf), np.zeros((largest, nbest, largest), np.int64))
    if p <= _QUICK and nbest <= _QUICK:
        _walk(tree, best, stop_flag())
    else:
        interruptibly(lambda: _walk(tree, best, stop_flag()))
    return [tuple(best.members[d, i, : d + 1].tolist()) for d, i in np.argwhere(best.rss < np.inf).tolist()]
