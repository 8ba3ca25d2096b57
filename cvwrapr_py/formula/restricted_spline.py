"""rms's `rcs`: the restricted cubic spline of Harrell, Regression Modeling Strategies, section 2.4."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cvwrapr_py.base.arguments import whole_number
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.values import Numbers, Value, constant, quantiles, scalar, vector

_FIVE = constant(5.0)
_MOST_KNOTS = 100
_PILE = 0.05  # the share of rows from which equal values count as a pile
_FEW_ROWS = 100
_ADVICE = "Ask for fewer knots, or give their places, as in rcs(x, c(1, 2, 5))."


@dataclass(frozen=True)
class RestrictedSpline:
    """x itself, and a column for each knot but the last two. Each is a straight line beyond the outer knots."""

    knots: Floats

    @property
    def learnt(self) -> list[float]:
        return self.knots.tolist()

    def __call__(self, x: Value) -> Numbers:
        array, knots = vector(x), self.knots
        cubes = np.maximum(array - knots[:, None], 0) ** 3
        reach = ((knots[-1] - knots[:-2]) / (knots[-1] - knots[-2]))[:, None]
        bends = cubes[:-2] - reach * cubes[-2] + (reach - 1) * cubes[-1]
        columns = np.vstack([array, bends / (knots[-1] - knots[0]) ** 2])
        return Numbers(columns, names=tuple("'" * k for k in range(len(columns))))


def _default_knots(x: Floats, count: int) -> Floats:
    """Evenly spaced quantiles, whose outer ones are the fifth values from each end if the rows are few.

    If values pile up at an end and nowhere between, the next value is a knot, and the others lie beyond it.
    """
    values, counts = np.unique(x, return_counts=True)
    if len(x) < 6 or len(values) < 5:
        raise InputError(f"it has only {len(values)} distinct values in {len(x)} rows. Use a factor or a line.")
    if len(values) <= count + 2:
        return values[1:-1]
    piles = counts / len(x) >= _PILE
    low, high = piles[[0, -1]] & ~piles[1:-1].any()
    rest = np.sort(x[(x > (values[1] if low else -np.inf)) & (x < (values[-2] if high else np.inf))])
    tail = 0.1 if count == 3 else 0.05 if count <= 6 else 0.025
    free = count - int(low) - int(high)
    knots = quantiles(rest, np.linspace(tail if free > 2 else 0.5, 1 - tail, free))
    if len(np.unique(knots)) < min(free, 3) or len(rest) < 5:
        raise InputError(f"so many of its values are equal that the knots coincide. {_ADVICE}")
    if len(rest) < _FEW_ROWS:
        knots[0] = knots[0] if low else rest[4]
        knots[-1] = knots[-1] if high else rest[-5]
    return np.append(knots, values[[1, -2]][[low, high]])


def rcs(x: Value, parms: Value = _FIVE) -> RestrictedSpline:
    """`parms` is the number of knots, or their places."""
    array, knots = vector(x), vector(parms)
    if np.isinf(array).any():
        raise InputError("a spline needs finite values.")
    if len(knots) == 1:
        count = whole_number(scalar(parms, "parms"), "the number of knots", 3, _MOST_KNOTS)
        knots = _default_knots(array[~np.isnan(array)], count)
    knots = np.unique(knots)
    if not (3 <= len(knots) <= _MOST_KNOTS and np.isfinite(knots).all()):
        raise InputError(f"it needs from 3 to {_MOST_KNOTS} distinct finite knots, but has {knots[:5].tolist()}.")
    return RestrictedSpline(knots)
