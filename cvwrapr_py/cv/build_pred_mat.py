"""Out-of-fold predictions from fits that exist already."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from cvwrapr_py.base.arguments import argument_dict, checks_names
from cvwrapr_py.cv.engine import Evaluation, assemble, check_room, collect
from cvwrapr_py.cv.predmat import PredMat
from cvwrapr_py.cv.scoring import make_scorer
from cvwrapr_py.data.numeric import as_grid
from cvwrapr_py.data.tables import as_table, check_same_order, row_count
from cvwrapr_py.engine.runner import Runner
from cvwrapr_py.errors import InputError
from cvwrapr_py.families.distributions import Family, as_family
from cvwrapr_py.learners.functions import FunctionModel, make_call
from cvwrapr_py.measures.cvwrapr import find_measure
from cvwrapr_py.splits.folds import given_folds
from cvwrapr_py.tasks.dataset import Dataset, as_response


@checks_names
def buildPredMat(
    cvfitlist: Sequence[Any],
    y: Any,
    lambda_: Any,
    family: str | Family,
    foldid: Any,
    predict_fun: Callable[..., Any],
    predict_params: Mapping[str, Any],
    predict_row_params: Sequence[str] = (),
    type_measure: str | None = None,
    weights: Any = None,
    grouped: bool | None = None,
    *,
    parallel: bool | int | None = None,
    progress: bool | None = None,
) -> PredMat:
    """Out-of-fold predictions from a fit for each fold, in the sorted order of the fold labels.

    `predict_params` holds `newx`. For Cox, `type_measure="deviance"` adds the `cvraw` that `computeError`
    needs, under `weights` and `grouped`.

    >>> import cvwrapr_py as cw
    >>> def constant(fit, newx, s):
    ...     return [[fit] for row in newx]
    >>> cw.buildPredMat([10, 20], [1, 2, 3], [1], "gaussian", [2, 1, 2], constant, {"newx": [0, 0, 0]})[:, 0]
    array([20., 10., 20.])
    """
    params = argument_dict(predict_params, "predict_params", reserved=["s"])
    if params.get("newx") is None:
        raise InputError("predict_params must hold newx, the predictors of all rows.")
    params["newx"], y = as_table(params["newx"], "newx"), as_response(y)
    check_same_order(newx=params["newx"], y=y, foldid=foldid, weights=weights)
    data = Dataset.of(as_family(family), y, weights)
    folds, grid = given_folds(foldid, y, 2, params["newx"]), as_grid(lambda_, "lambda_")
    check_room(data, folds, len(grid), keep=True)
    if cvfitlist is None:
        raise InputError("cvfitlist is None. kfoldcv keeps the folds' fits with save_cvfits=True.")
    if (count := row_count(cvfitlist, "cvfitlist")) != len(folds.splits):
        raise InputError(f"cvfitlist has {count} fits, but foldid has {len(folds.splits)} folds.")
    call = make_call("predict", predict_fun, params, predict_row_params, len(data))
    models, runner = [FunctionModel(fit, call, data) for fit in cvfitlist], Runner(parallel, None)
    with runner.running(count, progress):
        if type_measure is None or find_measure(data.family, type_measure).kind != "training":
            blocks = runner.map(lambda split: models[split.position].predict(split.test, grid), folds.splits)
            return PredMat(assemble(blocks, folds), data.labels)
        scorer = make_scorer(data, type_measure, True if grouped is None else grouped, "events", folds)
        evaluation = Evaluation(scorer, keep=True)
        results = runner.map(lambda split: evaluation(models[split.position], split, grid), folds.splits)
        return collect(results, folds, scorer)
