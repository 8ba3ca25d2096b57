"""Many training sets of one `lm` or `glm`, fitted together as weights on the model matrix of all rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.engine.protocol import Model, Trainer
from cvwrapr_py.engine.training import Training
from cvwrapr_py.learners.refitting import Refitter
from cvwrapr_py.regression.batches import Basis, fit_batch
from cvwrapr_py.regression.fitting import first_weights, tolerance
from cvwrapr_py.regression.least_squares import own_threads, solve
from cvwrapr_py.regression.likelihood import Response
from cvwrapr_py.regression.recipe import Control
from cvwrapr_py.tasks.features import Features

_FEWEST = 8  # splits that repay the shared work
_BATCH = 2**15  # numbers in each array of a batch, which then stays in the cache
_MOST = 128  # fits in a batch
_LARGEST = 2**23  # rows times squared columns, beyond which a fit's time is all arithmetic and a batch saves none
# Of the cross-products of orthonormal columns. A training set with a smaller eigenvalue may have aliased columns.
_LEAST_EIGENVALUE = 1e-4


@dataclass(frozen=True, eq=False)
class _FromBatch(Model):
    """A batch leaves only the means of all rows. Whoever wants the model itself gets it from a fit of its own."""

    means: Floats
    alone: Trainer
    training: Training

    @property
    def _model(self) -> Model:
        return self.training.once((self.alone, "alone"), lambda: self.alone.fit(self.training))

    @property
    def fit(self) -> Any:
        return self._model.fit

    def predict(self, data: Features, rows: Ints) -> Floats:
        means = self.means[rows]
        return np.column_stack([1 - means, means]) if self.training.task.type == "classif" else means

    def detached(self) -> Model:
        return self._model.detached()


@dataclass(frozen=True, eq=False)
class _BatchTrainer(Trainer):
    """`basis` spans the model's columns, and is orthonormal under `first`, the weights of a fit's first solve.

    `twins` has, for each row, the first row with the same columns. BLAS may round them differently, and they must tie.
    """

    alone: Trainer
    basis: Basis
    response: Response
    first: Floats
    twins: Ints
    control: Control

    @property
    def batch_size(self) -> int:
        return min(max(_BATCH // len(self.first), _FEWEST), _MOST)

    def prepare(self, trainings: Sequence[Training]) -> None:
        """A training set that may have aliased columns, as when it lacks a level, is left to be fitted alone."""
        response = self.response
        counts = np.array([np.bincount(one.rows, minlength=len(self.first)) for one in trainings], float)
        with own_threads(counts):
            sound = np.flatnonzero(_is_well_posed(self.basis.cross_products(counts * self.first)))
            if not len(sound):
                return
            priors = counts[sound] * response.prior
            if response.is_linear:
                means = response.plus_offset(self.basis.step(priors, priors * response.less_offset(response.y)))
            else:
                means, deviances = fit_batch(self.basis, response, priors, self.control)
                sound, means = sound[~np.isnan(deviances)], means[~np.isnan(deviances)]
        for position, row in zip(sound.tolist(), means.take(self.twins, axis=1), strict=True):
            trainings[position].once(self, row.view)

    def fit(self, training: Training) -> Model:
        means: Floats | None = training.once(self, lambda: None)
        return self.alone.fit(training) if means is None else _FromBatch(means, self.alone, training)


def batched(alone: Trainer, refitter: Refitter, splits: int) -> Trainer:
    """A trainer that gives what `alone` gives, and faster where the training sets share their columns."""
    recipe = refitter.recipe
    if splits < _FEWEST or not recipe.kind.has_deviance or recipe.start is not None:
        return alone
    problem = refitter.shared
    if problem is None or problem.frame.rows is not None or not 0 < problem.xt.size * len(problem.xt) <= _LARGEST:
        return alone
    response, first = problem.response, first_weights(problem.response)
    first = np.ones(len(response.y)) if first is None else first
    if not np.isfinite(first).all():
        return alone
    with own_threads(problem.xt):
        solution = solve(problem.xt, response.y, first, tolerance(recipe))
        if len(solution.kept) < len(problem.xt):  # each fit must warn of its own aliased columns
            return alone
        basis = Basis(np.ascontiguousarray(solution.whiten(problem.xt)))
    return _BatchTrainer(alone, basis, response, first, _twins(problem.xt, response.offset), recipe.control)


def _twins(xt: Floats, offset: Floats | None) -> Ints:
    rows = np.ascontiguousarray((xt if offset is None else np.vstack([xt, offset])).T) + 0.0
    _, firsts, kinds = np.unique(rows.view(f"V{rows[0].nbytes}").ravel(), return_index=True, return_inverse=True)
    return firsts[kinds]


def _is_well_posed(products: Floats) -> np.ndarray:
    try:  # several times faster than finding eigenvalues, and nearly always enough
        np.linalg.cholesky(products - _LEAST_EIGENVALUE * np.eye(products.shape[-1]))
    except np.linalg.LinAlgError:
        return np.linalg.eigvalsh(products)[:, 0] > _LEAST_EIGENVALUE
    return np.ones(len(products), bool)
