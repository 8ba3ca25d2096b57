"""Scoring out-of-fold predictions that exist already."""

from __future__ import annotations

from typing import Any

import numpy as np

from cvwrapr_py.base.arguments import checks_names
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.threads import core_count
from cvwrapr_py.cv.predmat import PredMat
from cvwrapr_py.cv.provenance import provenance
from cvwrapr_py.cv.result import CVResult, curve_fields
from cvwrapr_py.cv.scoring import Scorer, make_scorer
from cvwrapr_py.data.numeric import as_grid
from cvwrapr_py.data.tables import check_same_order
from cvwrapr_py.elnet.rows import gather, strided
from cvwrapr_py.engine.runner import Runner
from cvwrapr_py.errors import InputError
from cvwrapr_py.families.distributions import Family, as_family, to_scored_response
from cvwrapr_py.measures.scores import Score
from cvwrapr_py.splits.folds import Folds, Split, given_folds
from cvwrapr_py.tasks.dataset import Dataset, as_response
from cvwrapr_py.tasks.predictions import as_predictions, check_predictions, on_response_scale

_LARGE = 200_000


@checks_names
def computeError(
    predmat: Any,
    y: Any,
    lambda_: Any,
    foldid: Any,
    type_measure: str,
    family: str | Family,
    weights: Any = None,
    grouped: bool = True,
    *,
    cox_scale: str = "events",
    parallel: bool | int | None = None,
    progress: bool | None = None,
) -> CVResult:
    """The cross-validation curve of out-of-fold predictions.

    `predmat` is (rows, lambdas), or (rows, classes or responses, lambdas), on the response scale. A dict of
    matrices by class is matched to y by label. The grouped Cox deviance needs the PredMat that `kfoldcv` or
    `buildPredMat` made for that measure.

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
    folds, grid = given_folds(foldid, y, 2), as_grid(lambda_, "lambda_")
    if isinstance(predmat, PredMat) and predmat.scale == "link":
        response = to_scored_response(data.family, predmat.values)
        predmat = PredMat(response, predmat.classes, grouped_deviances=predmat.grouped_deviances)
    values = as_predictions(predmat, "predmat", data, len(data))
    if values.shape[-1] != len(grid):
        raise InputError(f"lambda_ has {len(grid)} values, but predmat has predictions for {values.shape[-1]}.")
    scorer = make_scorer(data, type_measure, grouped, cox_scale, folds, can_regroup=False)
    if scorer.needs_training_rows:
        check_predictions(values, "predmat", data)
        scores = _stored_scores(predmat, scorer, folds)
    else:
        scores = _scores(values, scorer, folds, parallel, progress)
    curve = curve_fields(grid, *scorer.curve(scores, folds), scorer.measure)
    return CVResult(*curve, classes=data.labels, provenance=provenance(scorer, folds, scores))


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
    deviances = predmat.grouped_deviances.for_folds(scorer.data, folds)
    return [scorer.score_difference(split, pair) for split, pair in zip(folds.splits, deviances, strict=True)]


def _fold_rows(values: Floats, split: Split, by_column: bool) -> Floats:
    """NumPy is slow to take rows across the grain of a large array."""
    if (
        values.ndim > 2
        or values.size < _LARGE
        or not values.flags.forc
        or (values.flags.c_contiguous and not by_column)
    ):
        return values[split.test]
    out = np.empty((values.shape[1], len(split.test)))
    gather(strided(values), split.test, np.arange(len(out)), out)
    return out.T


def _scores(values: Floats, scorer: Scorer, folds: Folds, parallel: Any, progress: Any) -> list[Score]:
    def score(split: Split) -> Score | None:
        block = _fold_rows(values, split, scorer.measure.kind != "row")
        return scorer.score(split, block) if on_response_scale(block, scorer.data) else None

    runner = Runner(parallel, core_count() if values.size >= _LARGE else 1)
    with runner.running(len(folds.splits), progress):
        scores = runner.map(score, folds.splits)
    if any(score is None for score in scores):
        check_predictions(values, "predmat", scorer.data)  # to name the row in the whole matrix
    return [score for score in scores if score is not None]
