"""Newton's method for the partial likelihood, by R's sequence of iterates."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.errors import FitWarning, InputError, warn
from cvwrapr_py.regression.cox.response import CoxResponse
from cvwrapr_py.regression.fitting import Fit
from cvwrapr_py.regression.least_squares import Solution, householder, own_threads
from cvwrapr_py.regression.recipe import Control

# A column is aliased when the information that it adds is below this share of the largest.
SINGULAR = np.finfo(float).eps ** 0.75


def standardised(xt: Floats) -> tuple[Floats, Floats]:
    """The columns centred, and divided by their scales. A constant column becomes exactly 0."""
    columns, scales = np.empty(xt.shape), np.empty(len(xt))
    size = max(2**16 // xt.shape[1], 1)
    for start in range(0, len(xt), size):
        some = slice(start, start + size)
        block = np.subtract(xt[some], xt[some, :1], out=columns[some])
        block -= block.mean(axis=1, keepdims=True)
        spread = np.abs(block).mean(axis=1)
        scales[some] = np.where(spread > 0, spread, 1)
        block /= scales[some, None]
    return columns, scales


def factorised(information: Floats, limit: float) -> tuple[Ints, Floats]:
    """From left to right, the columns that add more information than `limit`, and their upper Cholesky factor."""
    try:
        triangle = np.asarray(np.linalg.cholesky(information).T, float)
        if (np.square(triangle.diagonal()) > limit).all():
            return np.arange(len(information)), triangle
    except np.linalg.LinAlgError:
        pass
    triangle = np.zeros_like(information)
    for j in range(len(information)):
        row = information[j, j:] - triangle[:j, j] @ triangle[:j, j:]
        if row[0] > limit:
            triangle[j, j:] = row / math.sqrt(row[0])
    kept = np.flatnonzero(triangle.diagonal())
    return kept, triangle[np.ix_(kept, kept)]


def alias_limit(information: Floats, response: CoxResponse) -> float:
    """The events' weight is about the information of a standardised column, should every column lack any."""
    return float(SINGULAR * information.diagonal().max(initial=response.likelihood.event_weights.sum()))


def combined(coefficients: Floats, xt: Floats) -> Floats:
    """Column by column, since BLAS may round two equal rows differently, and their risks must tie."""
    eta = np.zeros(xt.shape[1])
    for coefficient, column in zip(coefficients.tolist(), xt, strict=True):
        eta += coefficient * column
    return eta


class _Iterate:
    """The likelihood at some coefficients of standardised columns."""

    def __init__(self, columns: Floats, response: CoxResponse, coefficients: Floats) -> None:
        likelihood = response.likelihood
        self.coefficients = coefficients
        self.point = likelihood.at(response.plus_offset(coefficients @ columns)[None])
        self.score = likelihood.scores(columns, self.point)[0]
        self.information = likelihood.information(columns, self.point)
        self.value = float(self.point.log_likelihoods[0])
        if not (math.isfinite(self.value) and np.isfinite(self.information).all()):
            self.value = -math.inf

    def step(self, free: Ints, limit: float) -> Floats:
        """Newton's. A coefficient on its way to infinity stays once it has no information left."""
        block = self.information if len(free) == len(self.score) else self.information[np.ix_(free, free)]
        moving = factorised(block, limit)[0]
        if len(moving) < len(free):
            free, block = free[moving], block[moving][:, moving]
        step = np.zeros(len(self.score))
        step[free] = np.linalg.solve(block, self.score[free])
        return step


def _climb(
    columns: Floats, response: CoxResponse, best: _Iterate, kept: Ints, limit: float, control: Control
) -> tuple[_Iterate, int]:
    """The last iterate and the number of iterations, which as in R is `maxit` + 1 if they ran out."""
    trial, shortenings = best.coefficients + best.step(kept, limit), 0
    for iteration in range(1, control.maxit + 1):
        reached = _Iterate(columns, response, trial)
        settled = math.isfinite(reached.value) and abs(reached.value - best.value) <= control.epsilon * -reached.value
        if settled and not (shortenings and response.surv.start is not None):
            return reached, iteration
        if reached.value < best.value:
            shortenings += 1
            trial = best.coefficients + (trial - best.coefficients) / (shortenings + 1)
        else:
            best, shortenings = reached, 0
            trial = best.coefficients + best.step(kept, limit)
    return best, control.maxit + 1


def fit(
    xt: Floats, response: CoxResponse, control: Control, start: Floats | None = None, names: Sequence[str] = ()
) -> Fit:
    """`eta` is not centred, `mu` has the expected events, and the deviance is -2 log likelihood.

    The solution's triangle is the Cholesky factor of the information. `names` are the columns', for warnings.
    """
    if not len(response.likelihood.events.rows):
        raise InputError("The rows that the fit uses have no events, so a Cox model has nothing to learn from.")
    with own_threads(xt), np.errstate(all="ignore"):
        columns, scales = standardised(xt)
        found = _Iterate(columns, response, np.zeros(len(xt)) if start is None else start * scales)
        if not math.isfinite(found.value):
            cause = "the offset" if start is None else "init"
            raise InputError(f"coxph cannot begin, since {cause} gives risks beyond the range of floating point.")
        limit = alias_limit(found.information, response)
        kept, iterations = factorised(found.information, limit)[0], 0
        if start is not None and np.delete(start, kept).any():
            raise InputError("init must be 0 for a column that is aliased with earlier ones.")
        if len(kept) and control.maxit:
            found, iterations = _climb(columns, response, found, kept, limit, control)
        information = found.information[np.ix_(kept, kept)]
        informed, triangle = factorised(information, limit)
        # At a finite optimum the next step would be far smaller than this.
        unbounded = np.abs(found.step(kept, limit)) > math.sqrt(control.epsilon) * (1 + np.abs(found.coefficients))
        if len(informed) < len(kept):
            unbounded[np.delete(kept, informed)] = True
            spectrum, axes = np.linalg.eigh(information)
            triangle = householder(axes * np.sqrt(np.maximum(spectrum, limit)))
    converged = iterations <= control.maxit
    if not converged:
        warn(FitWarning(f"coxph did not converge in {control.maxit} iterations. A coefficient may be infinite."))
    elif iterations and unbounded.any():
        which = ", ".join(names[j] if names else f"column {j + 1}" for j in np.flatnonzero(unbounded).tolist())
        warn(
            FitWarning(
                f"coxph: the coefficient of {which} may be infinite, as when a group has no events. "
                "Its Wald test and interval mean nothing, but the likelihood ratio test holds."
            )
        )
    coefficients, triangle = found.coefficients / scales, triangle * scales[kept]
    solution = Solution(coefficients, kept, triangle, triangle @ coefficients[kept])
    eta = response.plus_offset(combined(coefficients, xt))
    return Fit(solution, eta, found.point.expected[0], -2 * found.value, None, iterations, converged)
