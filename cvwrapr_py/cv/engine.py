"""What kfoldcv, cv_glmnet and buildPredMat share: predict and score each fold, and keep what was asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints, read_only
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.base.threads import alongside
from cvwrapr_py.cv.predmat import GroupedDeviances, PredMat
from cvwrapr_py.cv.scoring import Scorer
from cvwrapr_py.engine.runner import Runner
from cvwrapr_py.learners.builtin import GlmnetLearner, GlmnetModel
from cvwrapr_py.learners.protocol import Learner, Model
from cvwrapr_py.measures.scores import Score
from cvwrapr_py.penalised.fit import GlmnetFit
from cvwrapr_py.splits.folds import Folds, Split
from cvwrapr_py.tasks.dataset import Dataset

T = TypeVar("T")


class FoldResult(NamedTuple):
    score: Score
    deviances: Floats | None
    predictions: Floats | None
    fit: Any


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`to_scored` turns what a model predicts, which is what is kept, into what the measure reads."""

    scorer: Scorer
    keep: bool
    save_fits: bool = False
    to_scored: Callable[[Floats], Floats] = np.asarray

    def __call__(self, model: Model, split: Split, grid: Floats) -> FoldResult:
        scorer, deviances, fit = self.scorer, None, model.fit if self.save_fits else None
        if scorer.needs_training_rows:
            rows, kept, parts = np.arange(split.n), [], []
            pieces = model.by_lambdas(rows, grid) if isinstance(model, GlmnetModel) else [model.predict(rows, grid)]
            for piece in pieces:
                parts.append(scorer.deviances(split, self.to_scored(piece)))
                kept.append(piece[split.test] if self.keep else piece[:0].copy())
            deviances = np.hstack(parts)
            score, predictions = scorer.score_difference(split, deviances), np.hstack(kept)
        elif isinstance(model, GlmnetModel) and scorer.measure.kind == "row":
            score = self._path_score(model, split.test, grid)
            return FoldResult(score, None, model.predict(split.test, grid) if self.keep else None, fit)
        else:
            predictions = model.predict(split.test, grid)
            score = scorer.score(split, self.to_scored(predictions))
        return FoldResult(score, deviances, predictions if self.keep else None, fit)

    def _path_score(self, model: GlmnetModel, rows: Ints, grid: Floats) -> Score:
        """A row measure, with no matrix of all rows by all lambdas."""
        scorer = self.scorer
        if scorer.is_mean_square and scorer.data is model.learner.fitter.data:
            weights = scorer.data.weights[rows]
            if (mean := model.squared_errors(rows[weights > 0], grid)) is not None:
                return Score(weights.sum(), weights.sum() * mean)
        return scorer.score_pieces((some, self.to_scored(values)) for some, values in model.by_rows(rows, grid))


def check_room(data: Dataset, folds: Folds, points: int, keep: bool) -> None:
    """For the folds' scores at so many points, and for their predictions if those are kept."""
    check_fits(4.0 * len(folds.splits) * points, f"Scoring {len(folds.splits):,} folds at {points:,} points")
    if keep:
        request = f"Keeping the predictions (keep=True) of {len(data):,} rows at {points:,} points"
        check_fits(2.0 * len(data) * points * (data.width or 1), request)


def cross_validate(
    learner: Learner, folds: Folds, evaluation: Evaluation, parallel: Any, progress: Any
) -> tuple[Any, Floats, list[FoldResult]]:
    """The fit to all rows, its grid, and each fold's result on that grid."""
    runner, data = Runner(parallel, learner.threads), evaluation.scorer.data
    planned = getattr(learner, "planned", 0)
    check_room(data, folds, planned, evaluation.keep)
    with runner.running(len(folds.splits) + 1, progress) as bar:
        fit = learner.bind(folds, runner.threads)

        def fit_all() -> tuple[Any, Floats]:
            model = fit(np.arange(len(data)))
            grid = model.grid()
            bar.advance()
            if len(grid) > planned:
                check_room(data, folds, len(grid), evaluation.keep)
            if evaluation.save_fits and isinstance(path := getattr(model.fit, "glmnet_fit", model.fit), GlmnetFit):
                size = (path.path.coefs.size + 4 * path.path.a0.size) * (2 if path.relaxed else 1)
                check_fits(len(folds.splits) * size, f"save_cvfits=True, with {len(folds.splits):,} folds,")
            return model.fit, grid

        # Folds need the grid only to predict, so the cores need not wait for it.
        early = parallel is None and isinstance(learner, GlmnetLearner) and learner.has_room(runner.threads, folds)
        with alongside(fit_all) if early else _beforehand(fit_all) as overall:
            results = runner.map(lambda split: evaluation(fit(split.train), split, overall()[1]), folds.splits)
            return *overall(), results


@contextmanager
def _beforehand(function: Callable[[], T]) -> Iterator[Callable[[], T]]:
    result = function()
    yield lambda: result


def assemble(blocks: Sequence[Any], folds: Folds) -> Floats:
    """The folds' predictions in the order of the rows."""
    values = np.empty((len(folds.codes), *blocks[0].shape[1:]))
    for split, block in zip(folds.splits, blocks, strict=True):
        values[split.test] = block
    return read_only(values)


def collect(
    results: Sequence[FoldResult], folds: Folds, scorer: Scorer, scale: str = "response", columns: slice = slice(None)
) -> PredMat:
    data: Dataset = scorer.data
    values = assemble([np.asarray(result.predictions)[..., columns] for result in results], folds)
    cvraw = grouped = None
    if scorer.measure.kind == "training":
        cvraw = np.array([result.score.total[columns] for result in results])
    if scorer.needs_training_rows:
        deviances = np.array([result.deviances for result in results])[..., columns]
        grouped = GroupedDeviances(deviances, data.y, data.weights, folds.codes)
    return PredMat(values, data.labels, scale=scale, cvraw=cvraw, grouped_deviances=grouped)
