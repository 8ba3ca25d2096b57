"""Who is at risk when, and sums over those rows or times.

Every sum only adds. Taking a leaving row away from a running total would cancel when risks are extreme.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Bools, Floats, Ints
from cvwrapr_py.base.jit import routine
from cvwrapr_py.survival.surv import Surv


class RiskSets(NamedTuple):
    """Each stratum has an opening slot and then a slot for each event time, in order.

    Row i is at risk in slots `first[i]` to `last[i]`. Its event, if it has one, is in the last.
    """

    first: Ints
    last: Ints
    opening: Bools
    late_entry: bool


def risk_sets(y: Surv, event: Bools | None = None) -> RiskSets:
    """Slots for the times at which `event` holds, by default y's own events."""
    event = y.event if event is None else event
    times, rank = np.unique(y.time, return_inverse=True)
    stride = len(times) + 1
    origin = np.zeros(len(y), np.int64) if y.strata is None else y.strata * stride
    # The keys number the openings and the times of all strata. Each row ends at one, and begins after another.
    keys, ends, begins = np.arange(stride), rank + 1, origin
    if y.strata is not None:
        keys, position = np.unique(np.concatenate([origin + ends, origin]), return_inverse=True)
        ends, begins = np.split(position, 2)
    opening = keys % stride == 0
    is_slot = opening.copy()
    is_slot[ends[event]] = True
    slot = np.cumsum(is_slot) - 1
    last, first = slot[ends], slot[begins] + 1
    if y.start is None:
        return RiskSets(first, last, opening[is_slot], False)
    entered = origin + np.searchsorted(times, y.start, side="right")
    late_first = np.searchsorted(keys[is_slot], entered, side="right")
    return RiskSets(late_first, last, opening[is_slot], bool((late_first > first).any()))


def slot_buffer(sets: RiskSets, *leading: int) -> Floats:
    """Room for the sums below. The second half holds a value per slot, and the first a tree over them."""
    return np.zeros((*leading, 2 * len(sets.opening)))


@routine
def sum_over_rows(sets: RiskSets, values: Floats, buffer: Floats) -> None:
    """For each slot, total the values of the rows at risk."""
    slots = len(sets.opening)
    by_slot = buffer[slots:]
    for t in range(2 * slots):
        buffer[t] = 0.0
    if not sets.late_entry:
        for i in range(len(values)):
            by_slot[np.uint64(sets.last[i])] += values[i]  # unsigned, it needs no test for wrapping
        running = 0.0
        for back in range(slots):
            at = np.uint64(slots - 1 - back)
            running = by_slot[at] = by_slot[at] + running
            if sets.opening[at]:
                running = 0.0
        return
    for i in range(len(values)):
        low, high = slots + sets.first[i], slots + sets.last[i] + 1
        while low < high:
            buffer[low] += values[i] if low & 1 else 0.0
            buffer[high - 1] += values[i] if high & 1 else 0.0
            low, high = (low + 1) >> 1, high >> 1
    for node in range(2, 2 * slots):
        buffer[node] += buffer[node >> 1]


@routine
def sum_over_slots(sets: RiskSets, buffer: Floats, out: Floats) -> None:
    """For each row, total the buffer's values over the slots where it is at risk. The buffer is used up."""
    slots = len(sets.opening)
    if not sets.late_entry:
        running, by_slot = 0.0, buffer[slots:]
        for t in range(slots):
            running = by_slot[t] = 0.0 if sets.opening[t] else running + by_slot[t]
        for i in range(len(out)):
            out[i] = by_slot[np.uint64(sets.last[i])]
        return
    for node in range(slots - 1, 0, -1):
        buffer[node] = buffer[2 * node] + buffer[2 * node + 1]
    for i in range(len(out)):
        total, low, high = 0.0, slots + sets.first[i], slots + sets.last[i] + 1
        while low < high:
            total += (buffer[low] if low & 1 else 0.0) + (buffer[high - 1] if high & 1 else 0.0)
            low, high = (low + 1) >> 1, high >> 1
        out[i] = total
