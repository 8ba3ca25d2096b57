"""Scoring out-of-fold predictions that exist already."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import checks_names
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.inputs import ResponseLike
from cvwrapr_py.base.threads import core_count
from cvwrapr_py.cv.predmat import PredMat
from cvwrapr_py.cv.provenance import provenance
from cvwrapr_py.cv.result import CVResult, curve_fields
from cvwrapr_py.cv.scoring import CoxScale, TypeMeasure, curve, curve_measure
from cvwrapr_py.cv.stored import Ready, single_round
from cvwrapr_py.data.numeric import as_grid
from cvwrapr_py.data.tables import check_same_order
from cvwrapr_py.elnet.rows import gather, strided
from cvwrapr_py.engine.evaluate import evaluate
from cvwrapr_py.engine.protocol import Model
from cvwrapr_py.engine.runner import Folder, Parallel, Run
from cvwrapr_py.engine.scoring import Scorer
from cvwrapr_py.errors import InputError
from cvwrapr_py.families.distributions import FamilyLike, as_family, to_scored_response
from cvwrapr_py.measures.scores import Score
from cvwrapr_py.splits.folds import Folds
from cvwrapr_py.tasks.dataset import Dataset, as_response
from cvwrapr_py.tasks.predictions import as_predictions, check_predictions, on_response_scale
from cvwrapr_py.tasks.task import Task

_LARGE = 200_000


@checks_names
def computeError(
    predmat: Any,
    y: ResponseLike,
    lambda_: ArrayLike,
    foldid: Any,
    type_measure: TypeMeasure,
    family: FamilyLike,
    weights: ArrayLike | None = None,
    grouped: bool = True,
    *,
    cox_scale: CoxScale = "events",
    parallel: Parallel = None,
    progress: bool | None = None,
    checkpoint: Folder = None,
) -> CVResult:
    """The cross-validation curve of out-of-fold predictions that exist already.

    Parameters
    ----------
    predmat : array, dict or PredMat
        (rows, lambdas), or (rows, classes or responses, lambdas), on the response scale. A dict of matrices by class
        is matched to y by label. The grouped Cox deviance needs the PredMat that `kfoldcv` or `buildPredMat` made
        for that measure.
    y : array-like
        The response.
    lambda_ : array-like
        The tuning value of each column, from the simplest model to the most complex.
    foldid : array-like or splitter
        The folds that the predictions were held out in.
    type_measure : str, Measure or function
        One of `availableTypeMeasures`, another measure's name, or a result of `makeMeasure`.
    family : str or Family
        How y is read and scored.
    weights : array-like, optional
        A weight for each row.
    grouped : bool, default True
        With False, the standard error comes from the rows and not from the folds.
    cox_scale : {"events", "rows"}, default "events"
        What a fold's Cox deviance is divided by.
    parallel : bool or int, optional
        The number of workers, or True for all cores. By default, our own large fits use threads.
    progress : bool, optional
        Whether to show a progress bar. By default, one appears after two seconds.
    checkpoint : path, optional
        A folder in which finished splits are kept, so that an interrupted run goes on where it stopped.

    Returns
    -------
    CVResult

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> y = [1, 2, 3, 4, 5, 6, 7, 8, 9]
    >>> predmat = [[5, value + 1] for value in y]
    >>> cw.computeError(predmat, y, [2, 1], [1, 2, 3] * 3, "mae", "gaussian").cvm.round(3)
    array([2.222, 1.   ])
    """
    if predmat is None:
        raise InputError("predmat is None. kfoldcv keeps its predictions in fit_preval with keep=True.")
    y = as_response(y)
    check_same_order(y=y, predmat=predmat, foldid=foldid, weights=weights)
    data = Dataset.of(as_family(family), y, weights)
    folds, grid = single_round(foldid, y), as_grid(lambda_, "lambda_")
    if isinstance(predmat, PredMat) and predmat.scale == "link":
        response = to_scored_response(data.family, predmat.values)
        predmat = PredMat(response, predmat.classes, grouped_deviances=predmat.grouped_deviances)
    values = as_predictions(predmat, "predmat", data, len(data))
    if values.shape[-1] != len(grid):
        raise InputError(f"lambda_ has {len(grid)} values, but predmat has predictions for {values.shape[-1]}.")
    measure, task = curve_measure(data, type_measure, grouped, cox_scale, folds, can_regroup=False), Task.of(data)
    if measure.kind == "training" and measure.grouped:
        scores = _stored_scores(predmat, Scorer(task, measure), folds)
        check_predictions(values, "predmat", data)
    else:
        models = [_Matrix(values, data, measure.kind != "row")] * len(folds.splits)
        learner = Ready(id="predmat", models=models, worth=core_count() if values.size >= _LARGE else 1)
        try:
            outcomes = evaluate(learner, task, folds.splits, [measure], Run(parallel, progress, checkpoint)).outcomes
        except _OffScale:
            check_predictions(values, "predmat", data)  # to name the row in the whole matrix
            raise
        scores = [outcome.scores[0] for (outcome,) in outcomes]
    fields = curve_fields(grid, *curve(measure, data, scores, folds), measure)
    return CVResult(**fields, classes=data.labels, provenance=provenance(measure, data, folds, scores))


def _stored_scores(predmat: Any, scorer: Scorer, folds: Folds) -> list[Score]:
    if isinstance(predmat, PredMat) and predmat.cvraw is not None and predmat.grouped_deviances is None:
        raise InputError(
            "predmat's cvraw was made in R or with grouped=False, so it is not known to hold the grouped deviances of "
            "this y, weights and foldid. Run kfoldcv, or buildPredMat on the folds' fits, or use grouped=False."
        )
    if not isinstance(predmat, PredMat) or predmat.grouped_deviances is None:
        raise InputError(
            "predmat needs 'cvraw' attribute for family='cox', type_measure='deviance' and grouped=True; "
            "can be obtained via kfoldcv() or buildPredMat() with those arguments. Or use grouped=False."
        )
    deviances = predmat.grouped_deviances.for_folds(scorer.truth, folds)
    return [scorer.score_difference(split, pair) for split, pair in zip(folds.splits, deviances, strict=True)]


class _OffScale(Exception):
    """Some predictions are not on the response scale. Each fold checks its own, while they are in the cache."""


@dataclass(frozen=True, eq=False)
class _Matrix(Model):
    """`by_column` says that the measure reads one column at a time."""

    values: Floats
    truth: Dataset
    by_column: bool

    def _take(self, rows: Ints) -> Floats:
        """NumPy is slow to take rows across the grain of a large array."""
        values = self.values
        with_the_grain = values.flags.c_contiguous and not self.by_column
        if values.ndim > 2 or values.size < _LARGE or not values.flags.forc or with_the_grain:
            return values[rows]
        out = np.empty((values.shape[1], len(rows)))
        gather(strided(values), rows, np.arange(len(out)), out)
        return out.T

    def predict_path(self, data: None, rows: Ints, grid: Floats | None, prob: bool) -> Floats:
        if not on_response_scale(block := self._take(rows), self.truth):
            raise _OffScale
        return block
