"""What kfoldcv, cv_glmnet and buildPredMat share: predict and score each fold, and keep what was asked for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.arrays import Floats, read_only
from cvwrapr_py.cv.predmat import GroupedDeviances, PredMat
from cvwrapr_py.cv.scoring import Scorer
from cvwrapr_py.data import Dataset
from cvwrapr_py.inputs.memory import check_fits
from cvwrapr_py.learners.protocol import Learner, Model
from cvwrapr_py.runner import Runner
from cvwrapr_py.scores import Score
from cvwrapr_py.splits import Folds, Split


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
        scorer, deviances = self.scorer, None
        if scorer.needs_training_rows:
            everywhere = model.predict(np.arange(split.n), grid)
            deviances = scorer.deviances(split, self.to_scored(everywhere))
            score, predictions = scorer.score_difference(split, deviances), everywhere[split.test]
        else:
            predictions = model.predict(split.test, grid)
            score = scorer.score(split, self.to_scored(predictions))
        return FoldResult(score, deviances, predictions if self.keep else None, model.fit if self.save_fits else None)


def cross_validate(
    learner: Learner, folds: Folds, evaluation: Evaluation, parallel: Any, progress: Any
) -> tuple[Any, Floats, list[FoldResult]]:
    """The fit to all rows, its grid, and each fold's result on that grid."""
    runner, data = Runner(parallel, learner.threads), evaluation.scorer.data
    with runner.running(len(folds.splits) + 1, progress) as bar:
        fit = learner.bind(folds, runner.threads)
        overall = fit(np.arange(len(data)))
        grid = overall.grid()
        bar.advance()
        if evaluation.keep:
            check_fits(2.0 * len(data) * len(grid) * (data.width or 1), "keep=True")
        results = runner.map(lambda split: evaluation(fit(split.train), split, grid), folds.splits)
    return overall.fit, grid, results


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
    values = assemble([result.predictions for result in results], folds)[..., columns]
    cvraw = grouped = None
    if scorer.measure.kind == "training":
        cvraw = np.array([result.score.total[columns] for result in results])
    if scorer.needs_training_rows:
        deviances = np.array([result.deviances for result in results])[..., columns]
        grouped = GroupedDeviances(deviances, data.y, data.weights, folds.codes)
    return PredMat(values, data.labels, scale=scale, cvraw=cvraw, grouped_deviances=grouped)
