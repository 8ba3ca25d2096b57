"""glmnet as a learner. x is checked once, and folds read their rows from it in place."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.memory import memory_bytes
from cvwrapr_py.base.threads import core_count
from cvwrapr_py.families.distributions import to_scored_response
from cvwrapr_py.penalised.fit import GlmnetFit
from cvwrapr_py.penalised.fitter import Fitter
from cvwrapr_py.splits.folds import Folds

_COPIES_BYTES = 2**31
_PIECE = 2**16


@dataclass(frozen=True, eq=False)
class GlmnetLearner:
    """With several `gammas`, predictions run through the grid once for each of them."""

    fitter: Fitter
    newoffset: Floats | None
    link_scale: bool = False
    by_position: bool = False
    gammas: tuple[float, ...] = (1.0,)

    @property
    def threads(self) -> int | None:
        if self.fitter.exclude is not None or self.fitter.solver != "glmnet":
            return None
        data, shared = self.fitter.data, self.fitter.moments is not None
        if data.x.size * (data.width or 1) < (20_000 if shared else 2_000):
            return 1
        # Each running fold holds a standardised copy of its rows.
        if shared or data.x.size < _PIECE * 16:
            return core_count()
        copy = 8 * data.x.size
        return int(min(core_count(), max(2, _COPIES_BYTES // copy), max(1, memory_bytes() // (1.2 * copy))))

    @property
    def planned(self) -> int:
        """The most points that a fold is asked to predict."""
        return self.fitter.options.nlambda * len(self.gammas)

    def has_room(self, threads: int, folds: Folds) -> bool:
        """Whether one more fit can run beside the folds: a thread is spare, or it needs no dense copy of x."""
        copies = self.fitter.moments is None and isinstance(self.fitter.data.x, np.ndarray)
        return threads > 1 and (threads > len(folds.splits) or not copies)

    def bind(self, folds: Folds, threads: int) -> Callable[[Ints], GlmnetModel]:
        if self.fitter.moments is not None:
            self.fitter.moments.share([split.test for split in folds.splits], threads)
        return lambda rows: GlmnetModel(self.fitter(rows), self)


class GlmnetModel(NamedTuple):
    fit: GlmnetFit
    learner: GlmnetLearner

    def grid(self) -> Floats:
        return self.fit.lambda_

    def _coefficients(self, grid: Floats) -> Floats:
        fit, learner = self
        if learner.by_position:
            grid = fit.lambda_[np.minimum(np.arange(len(grid)), len(fit.lambda_) - 1)]
        parts = [fit.coefficients(grid, gamma) for gamma in learner.gammas]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)

    def _predict(self, rows: Ints, coefficients: Floats) -> Floats:
        fit, learner = self
        eta = fit.link(learner.fitter.data.x, rows, coefficients, learner.newoffset)
        return eta if learner.link_scale else to_scored_response(fit.family, eta)

    def predict(self, rows: Ints, grid: Floats) -> Floats:
        return self._predict(rows, self._coefficients(grid))

    def by_rows(self, rows: Ints, grid: Floats) -> Iterator[tuple[Ints, Floats]]:
        """Some rows at a time with their predictions, which then stay in the cache."""
        coefficients = self._coefficients(grid)
        size = max(_PIECE // coefficients[0].size, len(coefficients))
        for top in range(0, len(rows), size):
            yield rows[top : top + size], self._predict(rows[top : top + size], coefficients)

    def by_lambdas(self, rows: Ints, grid: Floats) -> Iterator[Floats]:
        """Predictions for some lambdas at a time, so that scoring them takes no more room than x."""
        coefficients, x = self._coefficients(grid), self.learner.fitter.data.x
        size = 4 * max(_PIECE // (4 * len(rows)), x.size // (16 * len(rows)), 1)
        for left in range(0, coefficients.shape[-1], size):
            yield self._predict(rows, coefficients[..., left : left + size])

    def squared_errors(self, rows: Ints, grid: Floats) -> Floats | None:
        """The mean squared error of rows of positive weight, if shared cross-products give it with no predictions."""
        moments, offset = self.learner.fitter.moments, self.learner.fitter.data.offset
        if moments is None or not moments.beats_predicting(len(rows)) or self.learner.newoffset is not offset:
            return None
        return moments.squared_errors(rows, self.fit.path.columns, self._coefficients(grid))
