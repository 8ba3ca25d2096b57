"""The importance of each predictor on its own, for models that have no measure of importance."""

from __future__ import annotations

import itertools

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.measures.caret import roc_area

_SPAN, _CELL = 0.75, 0.2  # the defaults of R's loess


def class_separation(x: Floats, y: Ints, classes: int) -> Floats:
    """For each column and class, the largest AUC, in either direction, of that class against one other."""
    best = np.full((x.shape[1], classes), np.nan)
    for pair in itertools.combinations(range(classes), 2):
        for j, column in enumerate(x.T):
            rows = np.isin(y, pair) & ~np.isnan(column)
            area = roc_area(y[rows] == pair[0], column[rows, None])[0]
            best[j, pair] = np.fmax(best[j, pair], max(area, 1 - area))
    return best


def _cuts(x: Floats, most: int, low: float = -np.inf, high: float = np.inf) -> list[float]:
    """Halve sorted values, which lie between two earlier cuts, until no part has more than `most`."""
    if len(x) <= most:
        return []
    middle = (len(x) - 1) // 2
    # The nearest place that parts no ties, the later of two, within the shorter half's reach.
    places = [middle + side * step for step in range(len(x) // 2 + 1) for side in (1, -1)]
    reached = itertools.takewhile(lambda place: 0 <= place < len(x) - 1, places)
    place = next((place for place in reached if x[place] != x[place + 1]), middle)
    if (cut := x[place]) in (low, high):
        return []
    return [*_cuts(x[: place + 1], most, low, cut), cut, *_cuts(x[place + 1 :], most, cut, high)]


def _local_quadratic(x: Floats, y: Floats, at: float) -> Floats:
    """The value and the slope at one point, from its nearest rows under tricube weights."""
    distances = np.abs(x - at)
    nearest = int(len(x) * _SPAN + 1e-5) - 1
    radius = np.partition(distances, nearest)[nearest]
    if not radius:
        return np.full(2, np.nan)
    roots = (1 - np.minimum(distances / radius, 1) ** 3) ** 1.5
    design = np.vander((x - at) / radius, 3, increasing=True) * roots[:, None]
    lengths = np.linalg.norm(design, axis=0)
    lengths[lengths == 0] = 1
    return (np.linalg.lstsq(design / lengths, y * roots, rcond=2e-14)[0] / lengths)[:2] / [1, radius]


def _loess(x: Floats, y: Floats) -> Floats:
    """Cleveland and Grosse (1991): local fits at a few cuts, joined by cubics."""
    from scipy.interpolate import CubicHermiteSpline

    ordered, margin = np.sort(x), 0.005 * np.ptp(x)
    inner = _cuts(ordered, max(int(len(x) * _SPAN * _CELL), 1))
    knots = np.unique([ordered[0] - margin, *inner, ordered[-1] + margin])
    values, slopes = np.transpose([_local_quadratic(x, y, knot) for knot in knots])
    return CubicHermiteSpline(knots, values, slopes)(x) if np.isfinite(values).all() else np.full(len(x), np.nan)


def explained_share(x: Floats, y: Floats, nonpara: bool) -> float:
    """R squared of a smooth curve, or of a line if x has few distinct values. Without `nonpara`, the line's |t|."""
    known = ~np.isnan(x)
    distinct, rows = len(np.unique(x[known])), len(x)
    if distinct < 2:
        return np.nan
    x, y = x[known], y[known]
    share = np.corrcoef(x, y)[0, 1] ** 2
    if not nonpara:
        return np.sqrt(share * (len(x) - 2) / (1 - share)) if share < 1 else np.inf
    if distinct < 0.2 * rows or np.isnan(curve := _loess(x, y)).any():
        return share
    return max(1 - np.mean((y - curve) ** 2) / y.var(), 0)
