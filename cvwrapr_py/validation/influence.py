"""Each row's influence on a bootstrapped statistic, whose skewness a BCa interval corrects for."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.threads import single_threaded_blas
from cvwrapr_py.engine.runner import Runner
from cvwrapr_py.errors import InputError
from cvwrapr_py.validation.boot import Boot, Resample, Statistic, Values, as_matrix_like, boot_array


def acceleration(result: Boot, column: int) -> float:
    influences = None
    if result.statistic is not None and result.statistic.stype == "w":
        influences = _by_derivative(result.statistic, result.t0[column], column)
    elif result.sim != "permutation" and np.isfinite(result.t[:, column]).sum() >= len(result.strata):
        with contextlib.suppress(np.linalg.LinAlgError):  # the resamples do not tell all rows apart
            influences = _by_regression(result, column)
    if influences is None:
        influences = _by_jackknife(result, column)
    spread = float(np.linalg.norm(influences))
    if not 0 < spread < np.inf:
        raise InputError("The rows' influences on the statistic are all 0 or not finite. Pass type='perc', not 'bca'.")
    return float(np.sum((influences / spread) ** 3) / 6)


@single_threaded_blas()
def _by_regression(result: Boot, column: int) -> Floats:
    """The slopes of the replicates on each row's share of its stratum, which sum to 0 within a stratum."""
    strata, is_finite = result.strata, np.isfinite(result.t[:, column])
    sizes = np.bincount(strata)
    # A stratum's counts have a fixed sum, so its first row is left out.
    free = np.delete(np.arange(len(strata)), np.unique(strata, return_index=True)[1])
    counts = boot_array(result)[np.ix_(is_finite, free)].astype(float)
    counts -= counts.mean(axis=0)
    t = result.t[is_finite, column]
    products = counts.T @ counts
    if len(free) and np.linalg.cholesky(products).diagonal().min() < 1e-5:
        raise np.linalg.LinAlgError
    slopes = np.zeros(len(strata))
    slopes[free] = np.linalg.solve(products, (t - t.mean()) @ counts) * sizes[strata[free]]
    return slopes - (np.bincount(strata, slopes) / sizes)[strata]


class _Row(NamedTuple):
    label: int


def _for_each_row(statistic: Statistic, job: Callable[[int], Values], rows: Ints, column: int) -> Floats:
    runner = Runner(None, None)
    with runner.running(len(rows), None):
        values = runner.map(lambda row: job(row.label), [_Row(row) for row in rows.tolist()])
        return as_matrix_like(statistic.on_data(), values)[:, column]


def _by_derivative(statistic: Statistic, t0: float, column: int) -> Floats:
    """From moving a little of a stratum's weight to each row in turn. The step is R's."""
    strata = statistic.strata
    equal, step = 1 / np.bincount(strata)[strata], 0.001 / len(strata)

    def moved(row: int) -> Values:
        weights = np.where(strata == strata[row], (1 - step) * equal, equal)
        weights[row] += step
        return statistic.at(weights)

    return (_for_each_row(statistic, moved, np.arange(len(strata)), column) - t0) / step


def _by_jackknife(result: Boot, column: int) -> Floats:
    """From the statistic without each row in turn."""
    statistic, strata = result.statistic, result.strata
    if statistic is None:
        raise InputError(
            f"A BCa interval from R={result.R} resamples of {len(strata)} rows needs the statistic itself, which a "
            "stored result lacks. Pass another type, or call boot again."
        )
    rows, others = np.arange(len(strata)), np.bincount(strata)[strata] - 1
    without = _for_each_row(
        statistic, lambda row: statistic(Resample(np.delete(rows, row), row)), np.flatnonzero(others), column
    )
    return others[others > 0] * (result.t0[column] - without)
