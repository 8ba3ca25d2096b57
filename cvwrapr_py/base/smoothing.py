"""Cleveland's (1979) robust locally weighted regression, with the shortcuts and cut-offs of R's `lowess`."""

from __future__ import annotations

import numpy as np

from cvwrapr_py.base.arrays import Floats


def _kernel(distances: Floats, reach: float, power: int) -> Floats:
    """The bisquare or tricube weights."""
    if not reach:
        return (distances == 0).astype(float)
    shares = distances / reach
    weights = (1 - shares**power) ** power
    weights[shares <= 0.001] = 1
    weights[shares > 0.999] = 0
    return weights


def _anchors(x: Floats) -> list[int]:
    """The points at which lines are fitted: from each, the next is the last within 1% of the range."""
    anchors, gap = [0], 0.01 * (x[-1] - x[0])
    while (here := x[anchors[-1]]) < x[-1]:
        beyond_ties, beyond_gap = np.searchsorted(x, [here, here + gap], side="right").tolist()
        anchors.append(max(beyond_ties, beyond_gap - 1))
    return anchors


def _local_fit(x: Floats, y: Floats, robustness: Floats, i: int, reach: float) -> float:
    near = slice(np.searchsorted(x, x[i] - reach), np.searchsorted(x, x[i] + reach, side="right"))
    offsets = x[near] - x[i]
    weights = _kernel(np.abs(offsets), reach, 3) * robustness[near]
    if (total := weights.sum()) <= 0:
        return y[i]
    weights /= total
    centre = weights @ offsets
    offsets -= centre
    spread, level = weights @ offsets**2, weights @ y[near]
    if np.sqrt(spread) <= 0.001 * (x[-1] - x[0]):
        return level
    return level - centre * ((weights * offsets) @ y[near]) / spread


def lowess(x: Floats, y: Floats, iterations: int = 3) -> tuple[Floats, Floats]:
    """The sorted x, and the smooth at each, from two thirds of the points. Each iteration weighs outliers down."""
    order = np.argsort(x, kind="stable")
    x, y, n = x[order], y[order], len(x)
    if n < 2:
        return x, y
    count, anchors = max(2, int(2 / 3 * n + 1e-7)), _anchors(x)
    reaches = [np.partition(np.abs(x - x[i]), count - 1)[count - 1] for i in anchors]
    robustness = np.ones(n)
    for _ in range(iterations + 1):
        fits = [_local_fit(x, y, robustness, i, reach) for i, reach in zip(anchors, reaches, strict=True)]
        smooth = np.interp(x, x[anchors], fits)
        errors = np.abs(y - smooth)
        if (limit := 6 * float(np.median(errors))) < 1e-7 * errors.mean():
            break
        robustness = _kernel(errors, limit, 2)
    return x, smooth
