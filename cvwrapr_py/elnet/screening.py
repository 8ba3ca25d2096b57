"""Which columns the sweeps visit: the strong rule, and the check that it missed none."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.jit import generic, routine
from cvwrapr_py.elnet.design import Design, dot, inner
from cvwrapr_py.elnet.state import Screen, State, total


class Unbounded(NamedTuple):
    """Every gradient is computed."""

    used: bool = False


class Bounds(NamedTuple):
    """Room to bound the gradients of one response on a wide dense design."""

    references: Floats  # earlier residuals, made orthonormal
    products: Floats  # their products with the columns
    remainder: Floats
    estimate: Floats
    norms: Floats
    used: bool = True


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
def measure(design: Design, s: State, screen: Screen, grouped: bool, only_above: float) -> None:
    """The gradient of each waiting column whose bound is above `only_above` times its penalty factor.

    With several responses it is the Euclidean norm if `grouped`, and else the largest.
    """
    bounded = screen.bounds.used
    if _bound(screen.bounds, design, s, screen, only_above) == 0:
        return
    for k in range(len(screen.residual)):
        residual = screen.residual[k]
        residual_total = total(residual)
        for j in range(len(screen.waiting)):
            if screen.waiting[j] & ((not bounded) | (screen.gradient[j] > only_above * s.penalty[j])):
                size = abs(dot(design, j, residual) - s.columns[j]["centre"] * residual_total)
                if k:
                    size = math.hypot(size, screen.gradient[j]) if grouped else max(size, screen.gradient[j])
                screen.gradient[j] = size


@generic
def _bound(bounds: Any, design: Design, s: State, screen: Screen, cutoff: float) -> float:
    return math.inf


@_bound.register
def _from_references(bounds: Bounds, design: Design, s: State, screen: Screen, cutoff: float) -> float:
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
        reference, products = bounds.references[m], bounds.products[m]
        share = inner(reference, remainder)
        for i in range(len(remainder)):
            remainder[i] -= share * reference[i]
        for j in range(len(estimate)):
            estimate[j] += share * products[j]
    length, doubtful = math.sqrt(inner(remainder, remainder)), 0
    for j in range(len(estimate)):
        doubtful += screen.waiting[j] & (abs(estimate[j]) + length * bounds.norms[j] > cutoff * s.penalty[j])
    if length > 0 and doubtful > len(estimate) // 8:
        reference, products = bounds.references[run["references"]], bounds.products[run["references"]]
        run["references"] += 1
        for i in range(len(remainder)):
            reference[i] = remainder[i] / length
        for j in range(len(estimate)):
            products[j] = dot(design, j, reference) if screen.waiting[j] else 0.0
            estimate[j] += length * products[j]
        length = 0.0
    for j in range(len(estimate)):
        bound = abs(estimate[j]) + length * bounds.norms[j]
        screen.gradient[j] = bound if screen.waiting[j] else screen.gradient[j]
    return length
