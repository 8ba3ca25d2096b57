"""Compiled draws of 0-based positions, for `sample`."""

from __future__ import annotations

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.jit import exact, exact_kernel
from cvwrapr_py.rng.variates import Draw, uniform


@exact
def _index_below(draw: Draw, state: int, m: int, rounding: bool) -> int:
    if rounding:
        u = uniform(draw, state)
        if m >= 2**31:  # one uniform is too coarse
            u = (int(2.0**25 * u) + uniform(draw, state)) / 2.0**25
        return int(m * u)
    mask = m - 1
    for shift in (1, 2, 4, 8, 16, 32):
        mask |= mask >> shift
    chunks = 1 + (mask >= 2**16 - 1) + (mask >= 2**32 - 1) + (mask >= 2**48 - 1)
    while True:
        value = 0
        for _ in range(chunks):
            value = (value << 16) | (int(draw(state)) >> 16)
        if value & mask < m:
            return value & mask


@exact_kernel
def fill_indices(draw: Draw, state: int, out: Ints, n: int, shrink: int, rounding: bool) -> None:
    """Indices into a pool of n that loses `shrink` elements after each draw."""
    for i in range(len(out)):
        out[i] = _index_below(draw, state, n - i * shrink, rounding)


@exact_kernel
def fill_unseen(draw: Draw, state: int, out: Ints, n: int, seen: Ints, rounding: bool) -> None:
    """Draw from all n and redraw duplicates. `seen` is a hash table of -1, a power of two long."""
    count, mask = 0, len(seen) - 1
    while count < len(out):
        out[count] = slot = _index_below(draw, state, n, rounding)
        while seen[slot & mask] != -1 and seen[slot & mask] != out[count]:
            slot += 1
        if seen[slot & mask] == -1:
            seen[slot & mask] = out[count]
            count += 1


@exact_kernel
def take_from_pool(indices: Ints, pool: Ints) -> None:
    """Replace each index by its element, whose place the pool's last then takes."""
    for i in range(len(indices)):
        j = indices[i]
        indices[i], pool[j] = pool[j], pool[len(pool) - 1 - i]


@exact
def _sift_down(p: Floats, order: Ints, parent: int, size: int) -> None:
    value, item = p[parent], order[parent]
    while 2 * parent + 1 < size:
        child = 2 * parent + 1
        if child + 1 < size and p[child + 1] < p[child]:
            child += 1
        if value <= p[child]:
            break
        p[parent], order[parent], parent = p[child], order[child], child
    p[parent], order[parent] = value, item


@exact_kernel
def sort_downwards(p: Floats, order: Ints) -> None:
    """Heapsort in place. Where it leaves tied probabilities decides the draws."""
    for parent in range(len(p) // 2 - 1, -1, -1):
        _sift_down(p, order, parent, len(p))
    for last in range(len(p) - 1, 0, -1):
        p[0], p[last] = p[last], p[0]
        order[0], order[last] = order[last], order[0]
        _sift_down(p, order, 0, last)


@exact_kernel
def fill_weighted(draw: Draw, state: int, out: Ints, running: Floats, order: Ints) -> None:
    for i in range(len(out)):
        u, below, left = uniform(draw, state), 0, len(running)
        while left > 1:  # a bisection with no branch to mispredict
            below += (left >> 1) * (running[below + (left >> 1) - 1] < u)
            left -= left >> 1
        out[i] = order[below]


@exact
def _close_gap(values: Floats | Ints) -> None:
    for k in range(len(values) - 1):
        values[k] = values[k + 1]


@exact_kernel
def fill_weighted_distinct(draw: Draw, state: int, out: Ints, p: Floats, order: Ints) -> None:
    mass = 1.0
    for i in range(len(out)):
        target, last = mass * uniform(draw, state), len(p) - 1 - i
        j, running = 0, p[0]
        while j < last and running < target:
            j += 1
            running += p[j]
        out[i] = order[j]
        mass -= p[j]
        _close_gap(p[j : last + 1])
        _close_gap(order[j : last + 1])


@exact_kernel
def fill_by_alias(draw: Draw, state: int, out: Ints, share: Floats, queue: Ints, alias: Ints, rounding: bool) -> None:
    """Walker's (1977) method. `share` is n p, and `queue` lists the shares below 1 before the others."""
    n = len(share)
    donor = 0
    while donor < n and share[queue[donor]] < 1:
        donor += 1
    for position in range(n - 1 if donor else 0):
        if donor == n:
            break
        small, large = queue[position], queue[donor]
        alias[small] = large
        share[large] += share[small] - 1
        donor += share[large] < 1
    for i in range(len(out)):
        if rounding:
            u = uniform(draw, state) * n
            k = int(u)
            out[i] = k if u < share[k] + k else alias[k]
        else:
            k = _index_below(draw, state, n, rounding)
            out[i] = k if uniform(draw, state) < share[k] else alias[k]
