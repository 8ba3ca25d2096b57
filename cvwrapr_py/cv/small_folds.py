"""Folds so small that they are not fitted one by one: gaussian ones in closed form, and others in batches.

The engine batches them too, but its work for each split would double the time of leaving one out.
"""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Bools, Floats, Ints
from cvwrapr_py.base.threads import core_count
from cvwrapr_py.engine.runner import Run, Runner
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.values import Labels
from cvwrapr_py.learners.refitting import Refitter
from cvwrapr_py.regression.batches import Basis, fit_batch
from cvwrapr_py.regression.fitting import first_weights, tolerance
from cvwrapr_py.regression.least_squares import column_norms, solve
from cvwrapr_py.regression.problem import Problem
from cvwrapr_py.regression.recipe import Recipe

# A fold must leave this share of the information in every direction, or dividing by it would cost digits.
_LEAST_LEFT = 1e-3
_BATCH_SIZE = 2**15
_HELD_PREDICTIONS = 2**23


class SmallFolds:
    """`codes` has each row's fold. `safe` tells the folds whose training rows surely keep the rank and all levels."""

    def __init__(self, recipe: Recipe, problem: Problem, factors: list[Labels], codes: Ints) -> None:
        self.response, self.control, self.codes = problem.response, recipe.control, codes
        response, weights = self.response, first_weights(self.response)
        self.weights = response.prior if weights is None else weights
        solution = solve(problem.xt, response.less_offset(response.y), weights, tolerance(recipe))
        self.columns = solution.whiten(problem.xt)
        self.means = response.plus_offset(solution.coefficients @ problem.xt)
        self.leverages = self.weights * np.einsum("ij,ij->j", self.columns, self.columns)
        # No direction loses more than the sum of a fold's leverages.
        left = 1 - np.bincount(codes, self.leverages)
        margin = np.min(np.abs(solution.triangle.diagonal() / column_norms(solution.triangle)), initial=1)
        self.safe: Bools = (left > _LEAST_LEFT) & (left * margin**2 > 4 * tolerance(recipe) ** 2)
        for factor in factors:
            some_fold = np.empty(len(factor.levels), np.int64)
            some_fold[factor.array] = codes
            elsewhere = np.bincount(factor.array, codes != some_fold[factor.array])
            self.safe[some_fold[elsewhere == 0]] = False
        self.closed = response.is_linear and len(left) == len(codes)

    @property
    def batch_size(self) -> int:
        return max(_BATCH_SIZE // len(self.codes), 8)

    @functools.cached_property
    def _basis(self) -> Basis:
        return Basis(np.ascontiguousarray(self.columns))

    @functools.cached_property
    def _rows(self) -> Ints:
        return np.argsort(self.codes)

    def _pulls(self, rows: Ints) -> Floats:
        """Leaving row i out moves the coefficients of the orthonormal columns by minus this times its own."""
        return (self.weights * (self.response.y - self.means))[rows] / (1 - self.leverages[rows])

    def predictions(self, folds: Ints) -> tuple[Floats, Bools]:
        """Each fold's model on all rows, and whether it was fitted."""
        if self.closed:
            rows = self._rows[folds]
            return self.means - (self.columns[:, rows] * self._pulls(rows)).T @ self.columns, np.ones(len(folds), bool)
        priors = (self.codes != folds[:, None]) * self.response.prior
        batch = fit_batch(self._basis, self.response, priors, self.control)
        return batch.means, ~np.isnan(batch.deviances)

    def squared_errors(self, folds: Ints) -> Floats:
        """In closed form, each fold's mean squared error on its one row and on all rows."""
        rows, errors = self._rows[folds], self.response.y - self.means
        moves = self.columns[:, rows] * self._pulls(rows)
        gains = (
            np.einsum("ij,ij->j", moves, self.columns @ self.columns.T @ moves) + 2 * (self.columns @ errors) @ moves
        )
        return np.array([np.square(errors[rows] / (1 - self.leverages[rows])), (errors @ errors + gains) / len(errors)])


def cost_of(cost: Any, y: Floats, means: Floats) -> float:
    if cost is None:
        errors = y - means
        return float(errors @ errors) / len(y)
    value = np.asarray(cost(y.copy(), means.copy()))
    if value.size != 1 or value.dtype.kind not in "fiub":
        raise InputError(f"cost must return one number, but gave {value.dtype} values of shape {value.shape}.")
    return float(value.item())


class _Batch(NamedTuple):
    folds: Ints
    label: None = None


def _predictions(small: SmallFolds, batch: _Batch) -> tuple[Floats, Bools]:
    return small.predictions(batch.folds)


def small_fold_costs(refitter: Refitter, codes: Ints, rows: list[Ints], cost: Any, run: Run) -> tuple[Floats, Ints]:
    """Each fold's cost on its own `rows` and on all rows, and the folds that are left to be fitted one by one."""
    costs, left, shared = np.empty((2, len(rows))), np.ones(len(rows), bool), refitter.shared
    if shared is None or refitter.recipe.start is not None or not len(rows) > len(shared.xt) > 0:
        return costs, left.nonzero()[0]
    small, y, batches = SmallFolds(refitter.recipe, shared, refitter.factors, codes), shared.response.y, []
    folds = small.safe.nonzero()[0]
    if small.closed and cost is None:
        costs[:, folds], left[folds] = small.squared_errors(folds), False
    elif len(folds) >= 8:
        batches = [_Batch(folds[k : k + small.batch_size]) for k in range(0, len(folds), small.batch_size)]
    runner = Runner(run.parallel, core_count() if len(batches) > 3 else 1, run.checkpoint)
    wave = max(_HELD_PREDICTIONS // (len(y) * small.batch_size), runner.threads)
    with runner.running(len(rows), run.progress) as bar:
        bar.advance(int(np.count_nonzero(~left)))
        for some in (batches[k : k + wave] for k in range(0, len(batches), wave)):
            results = runner.map(functools.partial(_predictions, small), some, steps=lambda result: result[1].sum())
            for batch, (predictions, done) in zip(some, results, strict=True):
                for fold, means in zip(batch.folds[done].tolist(), predictions[done], strict=True):
                    own = rows[fold]
                    costs[:, fold], left[fold] = (cost_of(cost, y[own], means[own]), cost_of(cost, y, means)), False
    return costs, left.nonzero()[0]
