"""From the scores of resampled fits to an estimate and its standard error. These are mlr3inferr's three methods."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints


class Estimate(NamedTuple):
    """The interval is `value` give or take `error` times a quantile of t, with `df` degrees of freedom."""

    value: float
    error: float
    df: float = math.inf


def corrected_t(scores: Floats, test_over_train: float) -> Estimate:
    """Nadeau and Bengio (2003), section 3.1. Splits share rows, so more of them never shrink the error to 0."""
    variance = (1 / len(scores) + test_over_train) * scores.var(ddof=1)
    return Estimate(float(scores.mean()), math.sqrt(variance), len(scores) - 1)


def conservative_z(whole: float, halves: Floats) -> Estimate:
    """Nadeau and Bengio (2003), section 3.2. `halves` is (repeats, 2): the same estimate from two disjoint halves."""
    variance = np.mean((halves[:, 0] - halves[:, 1]) ** 2) / 2
    return Estimate(whole, math.sqrt(variance))


def nested_cv(losses: Floats, weights: Floats, folds: Ints) -> Estimate:
    """Bates, Hastie and Tibshirani (2024), algorithm 1, with their correction of bias and their limits on the error.

    A unit is a row, or a block of rows with their total weight and mean loss. `folds` is (repeats, units).
    `losses[r, k, i]` is unit i's loss under the fit that lacks both fold k and the unit's own fold.
    """
    count, units = losses.shape[1:]
    is_outer = folds[:, None] == np.arange(count)[:, None]
    outer, inner = weights * is_outer, weights * ~is_outer
    outer_means, inner_means = (np.vecdot(losses, side) / side.sum(axis=2) for side in (outer, inner))
    sizes = is_outer.sum(axis=2)
    # An outer mean misses its own fit's true error by chance, which is no fault of the inner estimate.
    chance = np.sum((outer * (losses - outer_means[..., None])) ** 2, axis=2) / outer.sum(axis=2) ** 2
    squared_error = np.mean((inner_means - outer_means) ** 2 - chance * sizes / (sizes - 1))
    plain, nested = np.average(losses, weights=outer), np.average(losses, weights=inner)
    # The error if the losses were independent, which is the least that it can be.
    squares = np.sum((inner * (losses - nested)) ** 2) / (np.count_nonzero(~is_outer) - 1)
    naive = math.sqrt(squares * units) / weights.sum()
    error = math.sqrt(max(squared_error, 0) * (count - 1) / count)  # for all rows, not those of k - 1 folds
    bias = (1 + (count - 2) / count) * (nested - plain)
    return Estimate(float(nested - bias), min(max(error, naive), naive * math.sqrt(count)))
