"""Which columns the sweeps visit: the strong rule, and the check that it missed none."""

from __future__ import annotations

import math
from typing import NamedTuple

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.jit import by_reference, inlined, routine
from cvwrapr_py.elnet.design import Design, inner, products
from cvwrapr_py.elnet.state import Screen, State, total


@by_reference
class Bounds(NamedTuple):
    """Room to bound the gradients of one response on a wide dense design."""

    references: Floats  # earlier residuals, made orthonormal
    products: Floats  # their products with the columns
    remainder: Floats
    estimate: Floats
    norms: Floats


@routine
def admit(s: State, screen: Screen, cutoff: float) -> bool:
    """Make candidates of the columns whose gradient is above `cutoff` times their penalty factor."""
    run, joining = s.run[0], 0
    waiting, gradient, penalty = screen.waiting, screen.gradient, s.penalty
    for j in range(len(waiting)):
        joining += waiting[j] & (gradient[j] > cutoff * penalty[j])
    # Merge them into the ordered list from its end.
    old = run["candidates"] - 1
    run["candidates"] += joining
    place, j = run["candidates"] - 1, len(waiting) - 1
    while place > old:
        if waiting[j] & (gradient[j] > cutoff * penalty[j]):
            while old >= 0 and s.candidates[old] > j:
                s.candidates[place] = s.candidates[old]
                place, old = place - 1, old - 1
            s.candidates[place], waiting[j] = j, False
            place -= 1
        j -= 1
    return joining > 0


@routine
def measure(design: Design, s: State, screen: Screen, only_above: float) -> None:
    """The gradient of each waiting column. If `only_above` is positive, of those whose bound is above that.

    With several responses it is the Euclidean norm if they are grouped, and else the largest.
    """
    count, gradient, grouped = 0, screen.gradient, s.run[0]["grouped"]
    for j in range(len(gradient)):
        s.listed[count] = j
        count += screen.waiting[j] & ((only_above <= 0) | (gradient[j] > only_above * s.penalty[j]))
    for k in range(len(screen.residual) if count else 0):
        products(design, s.listed[:count], screen.residual[k], s.values)
        residual_total = total(screen.residual[k])
        for a in range(count):
            j = s.listed[a]
            size = abs(s.values[a] - s.columns[j]["centre"] * residual_total)
            if k:
                size = math.sqrt(size * size + gradient[j] * gradient[j]) if grouped else max(size, gradient[j])
            gradient[j] = size


@inlined
def refresh(design: Design, bounds: Bounds | None, s: State, screen: Screen, floor: float) -> None:
    """Update the waiting columns' gradients. One below `floor` times its penalty factor may be left as a bound."""
    if bounds is None:
        measure(design, s, screen, 0.0)
    if bounds is not None and _bound(bounds, design, s, screen, floor) > 0:
        measure(design, s, screen, floor)


@routine
def _bound(bounds: Bounds, design: Design, s: State, screen: Screen, cutoff: float) -> float:
    """Bound the gradients with few passes over the design.

    Residuals along a path lie close to the span of a few earlier ones, whose products with the columns
    are kept. Cauchy-Schwarz bounds the remainder's part. If too many columns are left in doubt, the
    remainder becomes the next reference. Returns the remainder's length: at 0 the bounds are exact.
    """
    run, remainder, estimate = s.run[0], bounds.remainder, bounds.estimate
    if run["references"] == len(bounds.references):
        run["references"] = 0
    for i in range(len(remainder)):
        remainder[i] = screen.residual[0, i]
    for j in range(len(estimate)):
        estimate[j] = 0.0
    for m in range(run["references"]):
        reference, known = bounds.references[m], bounds.products[m]
        share = inner(reference, remainder)
        for i in range(len(remainder)):
            remainder[i] -= share * reference[i]
        for j in range(len(estimate)):
            estimate[j] += share * known[j]
    length, doubtful = math.sqrt(inner(remainder, remainder)), 0
    for j in range(len(estimate)):
        doubtful += screen.waiting[j] & (abs(estimate[j]) + length * bounds.norms[j] > cutoff * s.penalty[j])
    if length > 0 and doubtful > len(estimate) // 8:
        reference, known = bounds.references[run["references"]], bounds.products[run["references"]]
        run["references"] += 1
        for i in range(len(remainder)):
            reference[i] = remainder[i] / length
        count = 0
        for j in range(len(estimate)):
            s.listed[count], known[j] = j, 0.0
            count += screen.waiting[j]
        products(design, s.listed[:count], reference, s.values)
        for a in range(count):
            known[s.listed[a]] = s.values[a]
            estimate[s.listed[a]] += length * s.values[a]
        length = 0.0
    for j in range(len(estimate)):
        bound = abs(estimate[j]) + length * bounds.norms[j]
        screen.gradient[j] = bound if screen.waiting[j] else screen.gradient[j]
    return length
