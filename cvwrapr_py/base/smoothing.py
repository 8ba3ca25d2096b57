"""Cleveland's (1979) robust locally weighted regression, with the shortcuts and cut-offs of R's `lowess`."""

from __future__ import annotations

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints

_BLOCK = 2**14  # weights that are made at once, and stay in the cache


def _kernel(shares: Floats, power: int) -> Floats:
    """The bisquare or tricube weights of distances, as shares of the reach."""
    weights = 1 - (shares * shares if power == 2 else shares * shares * shares)
    weights *= weights if power == 2 else weights * weights
    weights[shares <= 0.001] = 1
    weights[shares > 0.999] = 0
    return weights


def _shares(distances: Floats, reach: Floats | float) -> Floats:
    """With a reach of 0, only a distance of 0 is within it."""
    with np.errstate(over="ignore"):
        return np.minimum(distances / np.maximum(reach, np.finfo(float).smallest_subnormal), 1)


def _anchors(x: Floats) -> list[int]:
    """The points at which lines are fitted: from each, the next is the last within 1% of the range."""
    anchors, gap = [0], 0.01 * (x[-1] - x[0])
    while (here := x[anchors[-1]]) < x[-1]:
        beyond_ties, beyond_gap = np.searchsorted(x, [here, here + gap], side="right").tolist()
        anchors.append(max(beyond_ties, beyond_gap - 1))
    return anchors


def _reaches(x: Floats, at: Floats, count: int) -> Floats:
    """The distance from each point to the farthest of its `count` nearest, which are a run of the sorted x."""
    starts = np.searchsorted(x[: len(x) - count] / 2 + x[count:] / 2, at)
    return np.maximum(at - x[starts], x[starts + count - 1] - at)


def _local_fits(x: Floats, y: Floats, robustness: Floats, anchors: Ints, reaches: Floats) -> Floats:
    at = x[anchors]
    near = slice(np.searchsorted(x, (at - reaches).min()), np.searchsorted(x, (at + reaches).max(), side="right"))
    offsets = x[near] - at[:, None]
    weights = _kernel(_shares(np.abs(offsets), reaches[:, None]), 3) * robustness[near]
    totals = weights.sum(axis=1)
    with np.errstate(all="ignore"):
        centres, levels = np.vecdot(weights, offsets) / totals, weights @ y[near] / totals
        offsets -= centres[:, None]
        weights *= offsets
        spreads = np.vecdot(weights, offsets)
        has_slope = np.sqrt(spreads / totals) > 0.001 * (x[-1] - x[0])
        fits = np.where(has_slope, levels - centres * (weights @ y[near]) / spreads, levels)
    return np.where(totals > 0, fits, y[anchors])


def lowess(x: Floats, y: Floats, iterations: int = 3) -> tuple[Floats, Floats]:
    """The sorted x, and the smooth at each, from two thirds of the points. Each iteration weighs outliers down."""
    order = np.argsort(x, kind="stable")
    x, y, n = x[order], y[order], len(x)
    if n < 2:
        return x, y
    count, anchors = max(2, int(2 / 3 * n + 1e-7)), np.array(_anchors(x))
    reaches, size = _reaches(x, x[anchors], count), max(_BLOCK // n, 1)
    blocks = [slice(start, start + size) for start in range(0, len(anchors), size)]
    robustness = np.ones(n)
    for remaining in range(iterations, -1, -1):
        fits = np.concatenate([_local_fits(x, y, robustness, anchors[some], reaches[some]) for some in blocks])
        smooth = np.interp(x, x[anchors], fits)
        errors = np.abs(y - smooth)
        if not remaining or (limit := 6 * float(np.median(errors))) < 1e-7 * errors.mean():
            break
        robustness = _kernel(_shares(errors, limit), 2)
    return x, smooth
