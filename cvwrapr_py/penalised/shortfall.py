"""Whether a fit with a family object has stopped short of its optimum.

R's tolerances for these fits are absolute, so how close they come depends on the units of y. Newton's method on the
non-zero columns tells how far the coefficients still have to go, for the cost of a few lambdas.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.elnet.glm_start import means_and_deviance, pull_and_weights
from cvwrapr_py.elnet.options import Options
from cvwrapr_py.elnet.problem import Problem
from cvwrapr_py.elnet.solve import Path, penalised_columns
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.tasks.dataset import Dataset

FAR = 0.03  # of the largest coefficient
_MOST_COLUMNS = 500  # beyond these, their cross-products would cost as much as the path
_COARSE = 1e-6  # on real data, a tolerance above this share of the null deviance left coefficients that far off
_MOST_STEPS = 10


def _cross_products(x: Any, weights: Floats, means: Floats) -> Floats:
    """Of the columns about their means."""
    if isinstance(x, np.ndarray):
        scaled = x - means
        scaled *= np.sqrt(weights)[:, None]
        return scaled.T @ scaled
    return (x.T @ (x * weights[:, None])).toarray() - weights.sum() * np.outer(means, means)


def _solved(curvature: Floats, score: Floats) -> Floats:
    """With a little more curvature, since columns may repeat each other."""
    return np.asarray(np.linalg.solve(curvature + 1e-9 * np.diag(curvature.diagonal()), score), float)


def _best_move(score: Floats, curvature: Floats, lowest: Floats, highest: Floats) -> Floats:
    """Climb a quadratic. A coordinate that reaches an end of its range stays there."""
    move, free = np.zeros(len(score)), np.flatnonzero((lowest < 0) & (highest > 0))
    for _ in range(_MOST_STEPS):
        step = _solved(curvature[np.ix_(free, free)], (score - curvature @ move)[free])
        room = np.where(step > 0, highest[free], lowest[free]) - move[free]
        shares = np.abs(room / step)
        if not (shares < 1).any():
            move[free] += step
            break
        move[free] += shares.min() * step
        free = np.delete(free, shares.argmin())
    return move


class _Newton:
    """For the columns that have entered a path. The information at its last lambda stands for that at the others."""

    def __init__(self, data: Dataset, rows: Ints, problem: Problem, options: Options, path: Path) -> None:
        assert isinstance(problem.family, Family)
        self.family, self.options, self.path = problem.family, options, path
        self.x, self.y = data.x[:, path.columns], data.y[rows]
        if not np.array_equal(rows, np.arange(len(data))):
            self.x = self.x[rows]
        self.shares = data.weights[rows] / data.weights[rows].sum()
        self.offset = 0 if data.offset is None else data.offset[rows]
        self.scales = problem.x.columns["scale"][path.columns]
        self.factors = penalised_columns(problem, options)[1][path.columns]
        weights = self._working(self._eta(-1))[1]
        self.means = weights @ self.x / weights.sum() if options.intercept else np.zeros(len(path.columns))
        self.information = _cross_products(self.x, weights, self.means)
        self.spreads = np.sqrt(self.information.diagonal())
        self.largest = np.abs(path.coefs[:, 0]).max(axis=1)

    def _is_large(self, move: Floats, active: Ints) -> bool:
        """Beside the path's largest coefficient, in the units of x or in standardised ones."""
        errors = np.abs(move)
        in_units = errors.max() / self.largest.max()
        standardised = (errors * self.spreads[active]).max() / (self.largest * self.spreads).max()
        return bool(max(in_units, standardised) > FAR)

    def _eta(self, point: int) -> Floats:
        return self.x @ self.path.coefs[:, 0, point] + self.path.a0[0, point] + self.offset

    def _working(self, eta: Floats) -> tuple[Floats, Floats]:
        return pull_and_weights(self.family, self.y, self.shares, eta, self.family.link.linkinv(eta))

    def _is_at_edge(self, eta: Floats) -> bool:
        """A mean at the edge of its range holds the fit where Newton's method would go on."""
        nudged = (eta + side * 1e-5 * np.ptp(eta) for side in (-1, 1))
        return any(means_and_deviance(self.family, self.y, self.shares, moved)[1] == np.inf for moved in nudged)

    def is_far(self, point: int) -> bool:
        options, path, eta = self.options, self.path, self._eta(point)
        active = np.flatnonzero(path.coefs[:, 0, point])
        if not len(active):
            return False
        beta, pull = path.coefs[active, 0, point], self._working(eta)[0]
        penalty, scales = path.lambdas[point] * self.factors[active], self.scales[active]
        lasso, ridge = options.alpha * penalty * scales, (1 - options.alpha) * penalty * scales**2
        score = (pull @ self.x - self.means * pull.sum())[active] - lasso * np.sign(beta) - ridge * beta
        curvature = self.information[np.ix_(active, active)] + np.diag(ridge)
        if not self._is_large(_solved(curvature, score), active) or self._is_at_edge(eta):
            return False

        # The lasso's slope holds only until a coefficient reaches 0, and limits may stop it sooner.
        columns = path.columns[active]
        lower = np.where((lasso > 0) & (beta > 0), 0, -np.inf if options.lower is None else options.lower[columns])
        upper = np.where((lasso > 0) & (beta < 0), 0, np.inf if options.upper is None else options.upper[columns])
        return self._is_large(_best_move(score, curvature, lower - beta, upper - beta), active)


@np.errstate(all="ignore")
def stops_short(data: Dataset, rows: Ints, problem: Problem, options: Options, path: Path) -> bool:
    """Judged at five lambdas, most of them small ones, where the columns are many and the sweeps are slowest."""
    if abs(path.dev_ratio[-1]) < 1e-10:  # any coefficient is only rounding
        return False
    if len(path.columns) > _MOST_COLUMNS:
        return options.control.thresh > _COARSE * path.nulldev / problem.total_weight
    points = {round(share * (len(path.lambdas) - 1)) for share in (0.25, 0.5, 0.7, 0.85, 1)}
    return any(map(_Newton(data, rows, problem, options, path).is_far, points))
