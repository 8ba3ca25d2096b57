"""glmnet as a learner. x is checked once, and folds read their rows from it in place."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cvwrapr_py.arrays import Floats, Ints
from cvwrapr_py.families import to_scored_response
from cvwrapr_py.models.fit import GlmnetFit
from cvwrapr_py.models.fitter import Fitter
from cvwrapr_py.splits import Folds
from cvwrapr_py.threads import core_count

_COPIES_BYTES = 2**31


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
        return core_count() if shared else min(core_count(), max(2, _COPIES_BYTES // (8 * data.x.size)))

    def bind(self, folds: Folds, threads: int) -> Callable[[Ints], GlmnetModel]:
        if self.fitter.moments is not None:
            self.fitter.moments.share([split.test for split in folds.splits], threads)
        return lambda rows: GlmnetModel(self.fitter(rows), self)


class GlmnetModel(NamedTuple):
    fit: GlmnetFit
    learner: GlmnetLearner

    def grid(self) -> Floats:
        return self.fit.lambda_

    def predict(self, rows: Ints, grid: Floats) -> Floats:
        fit, learner = self
        if learner.by_position:
            grid = fit.lambda_[np.minimum(np.arange(len(grid)), len(fit.lambda_) - 1)]
        coefficients = np.concatenate([fit.coefficients(grid, gamma) for gamma in learner.gammas], axis=-1)
        eta = fit.link(learner.fitter.data.x, rows, coefficients, learner.newoffset)
        return eta if learner.link_scale else to_scored_response(fit.family, eta)
