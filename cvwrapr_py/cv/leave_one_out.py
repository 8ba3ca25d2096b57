"""Least squares without each row in turn, in closed form from the fit to all rows."""

from __future__ import annotations

import numpy as np

from cvwrapr_py.base.arrays import Bools, Floats, Ints
from cvwrapr_py.formula.values import Labels
from cvwrapr_py.learners.refitting import Refitter
from cvwrapr_py.regression.fitting import tolerance
from cvwrapr_py.regression.least_squares import column_norms, solve
from cvwrapr_py.regression.problem import Problem
from cvwrapr_py.regression.recipe import Recipe

# A row must leave this share of the information in every direction, or dividing by it would cost digits.
_LEAST_LEFT = 1e-3


class LeaveOneOut:
    """`safe` tells the rows without which the model surely keeps its rank and all its levels."""

    def __init__(self, recipe: Recipe, problem: Problem, factors: list[Labels]) -> None:
        response, limit = problem.response, tolerance(recipe)
        solution = solve(problem.xt, response.less_offset(response.y), response.weights, limit)
        self._columns = solution.whiten(problem.xt)
        self._means = response.plus_offset(solution.coefficients @ problem.xt)
        self._errors, self._weights = response.y - self._means, response.prior
        self._left = 1 - self._weights * np.einsum("ij,ij->j", self._columns, self._columns)  # 1 less the leverage
        margin = np.min(np.abs(solution.triangle.diagonal() / column_norms(solution.triangle)), initial=1)
        self.safe: Bools = (self._left > _LEAST_LEFT) & (self._left * margin**2 > 4 * limit**2)
        for factor in factors:
            self.safe &= np.bincount(factor.array)[factor.array] > 1

    @classmethod
    def of(cls, refitter: Refitter) -> LeaveOneOut | None:
        """None unless it is least squares, on columns that do not depend on which row is out."""
        problem = refitter.shared
        if problem is None or not problem.response.is_linear or not 0 < len(problem.xt) < len(problem.response.y):
            return None
        return cls(refitter.recipe, problem, refitter.factors)

    def _moves(self, rows: Ints) -> Floats:
        """For each row, what leaving it out takes off the coefficients of the orthonormal columns."""
        return self._columns[:, rows] * (self._weights[rows] * self._errors[rows] / self._left[rows])

    def predictions(self, rows: Ints) -> Floats:
        """For each row, what the fit without it predicts for all rows."""
        return self._means - self._moves(rows).T @ self._columns

    def squared_errors(self, rows: Ints) -> Floats:
        """For each row, the squared error of the fit without it: on that row, and as a mean over all rows."""
        columns, errors, moves = self._columns, self._errors, self._moves(rows)
        gains = np.einsum("ij,ij->j", moves, columns @ columns.T @ moves) + 2 * (columns @ errors) @ moves
        return np.array([np.square(errors[rows] / self._left[rows]), (errors @ errors + gains) / len(errors)])
