"""glmnet's kind of path as a model. x is checked once, and every split reads its rows from it in place."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.memory import memory_bytes
from cvwrapr_py.base.threads import core_count
from cvwrapr_py.engine.protocol import Learner, Model, Trainer
from cvwrapr_py.engine.training import Training
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.penalised.fit import GlmnetFit
from cvwrapr_py.penalised.fitter import Fitter
from cvwrapr_py.splits.split import Split, rounds
from cvwrapr_py.tasks.dataset import Dataset
from cvwrapr_py.tasks.task import Task

if TYPE_CHECKING:
    from cvwrapr_py.tasks.features import Encoder, Features

_COPIES_BYTES = 2**31
_PIECE = 2**16
_LARGE = 2**21


@dataclass(frozen=True, eq=False)
class PathModel(Model):
    """A `glmnet` or `cv_glmnet` result on a task's features, which predicts `at` one lambda and gamma."""

    path: Any
    encoder: Encoder
    at: dict[str, Any]

    @property
    def fit(self) -> Any:
        return self.path

    @property
    def link_family(self) -> str | Family:
        return getattr(self.path, "glmnet_fit", self.path).family

    @property
    def grid(self) -> Floats | None:
        return self.path.lambda_ if isinstance(self.path, GlmnetFit) else None

    def predict_path(self, data: Features, rows: Ints, grid: Floats | None, prob: bool) -> Floats:
        x = self.encoder.matrix(data, rows)
        if grid is None:
            return self.path.predict(x, **self.at)[..., None]
        return self.path.predict(x, **self.at | {"s": grid})

    def coef(self, **at: Any) -> Any:
        return self.path.coef(**self.at | at)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PathLearner(Learner):
    """A path on the x that `fitter` holds. With several `gammas`, predictions run through the grid once for each.

    On a task's features, `encoder` made that x, and `s` is the lambda to predict at.
    """

    fitter: Fitter = field(hash=False)  # `settings` has what it was made from
    newoffset: Floats | None = None
    by_position: bool = False
    gammas: tuple[float, ...] = (1.0,)
    encoder: Encoder | None = None
    s: float = 0.0

    def threads(self, task: Task) -> int | None:
        if self.fitter.exclude is not None or self.fitter.solver != "glmnet":
            return None
        data, shared = self.fitter.data, self.fitter.moments is not None
        if data.x.size * (data.width or 1) < (20_000 if shared else 2_000):
            return 1
        if shared or data.x.size < _PIECE * 16:
            return core_count()
        copy = 8 * data.x.size  # each running fold holds a standardised copy of its rows
        return int(min(core_count(), max(2, _COPIES_BYTES // copy), max(1, memory_bytes() // (1.2 * copy))))

    def has_room(self, threads: int, splits: int) -> bool:
        """A thread is spare, or one more fit needs no large copy of x."""
        x = self.fitter.data.x
        copies = self.fitter.moments is None and isinstance(x, np.ndarray) and x.size >= _LARGE
        return threads > 1 and (threads > splits or not copies)

    def bind(self, task: Task, splits: Sequence[Split], threads: int) -> Trainer:
        if self.fitter.moments is not None and splits:
            self.fitter.moments.share([[splits[k].test for k in run] for run in rounds(splits)], threads)
        return self

    def fit(self, training: Training) -> Model:
        rows = training.rows if training.split.order is None else np.sort(training.rows)
        return _InPlace(self.fitter(rows), self)


@dataclass(frozen=True, eq=False)
class _InPlace(Model):
    """Predicts rows of the learner's x."""

    path: GlmnetFit
    learner: PathLearner

    @property
    def fit(self) -> GlmnetFit:
        return self.path

    @property
    def link_family(self) -> str | Family:
        return self.path.family

    @property
    def grid(self) -> Floats:
        return self.path.lambda_

    def detached(self) -> Model:
        learner = self.learner
        if learner.encoder is None:
            return self
        return PathModel(self.path, learner.encoder, {"s": learner.s, "gamma": learner.gammas[0]})

    def _coefficients(self, grid: Floats | None) -> Floats:
        own = self.path.lambda_
        s = np.array([self.learner.s], float) if grid is None else np.asarray(grid, float)
        if self.learner.by_position:
            s = own[np.minimum(np.arange(len(s)), len(own) - 1)]
        parts = [self.path.coefficients(s, gamma) for gamma in self.learner.gammas]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)

    def _link(self, rows: Ints, coefficients: Floats) -> Floats:
        return self.path.link(self.learner.fitter.data.x, rows, coefficients, self.learner.newoffset)

    def predict_path(self, data: Any, rows: Ints, grid: Floats | None, prob: bool) -> Floats:
        return self._link(rows, self._coefficients(grid))

    def row_pieces(self, rows: Ints, grid: Floats | None) -> Iterator[tuple[Ints, Floats]]:
        coefficients = self._coefficients(grid)
        size = max(_PIECE // coefficients[0].size, len(coefficients))
        for top in range(0, len(rows), size):
            yield rows[top : top + size], self._link(rows[top : top + size], coefficients)

    def grid_pieces(self, rows: Ints, grid: Floats | None) -> Iterator[Floats]:
        coefficients, x = self._coefficients(grid), self.learner.fitter.data.x
        size = 4 * max(_PIECE // (4 * len(rows)), x.size // (16 * len(rows)), 1)
        for left in range(0, coefficients.shape[-1], size):
            yield self._link(rows, coefficients[..., left : left + size])

    def squared_errors(self, truth: Dataset, rows: Ints, grid: Floats | None) -> Floats | None:
        moments, data = self.learner.fitter.moments, self.learner.fitter.data
        if moments is None or not moments.beats_predicting(len(rows)) or self.learner.newoffset is not data.offset:
            return None
        if truth is not data and (truth.family != data.family or not np.array_equal(truth.weights, data.weights)):
            return None
        return moments.squared_errors(np.sort(rows), self.path.path.columns, self._coefficients(grid))


def path_learner(fitter: Fitter, arguments: dict[str, Any], **fields: Any) -> PathLearner:
    """`arguments` are those that `fitter` was made from. By default it predicts with the training offset."""
    learner = PathLearner(id=fitter.solver, settings=tuple(arguments.items()), fitter=fitter, **fields)
    return learner if learner.newoffset is not None else replace(learner, newoffset=fitter.data.offset)
