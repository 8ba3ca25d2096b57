"""Out-of-fold predictions from fits that exist already."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import argument_dict, checks_names
from cvwrapr_py.base.inputs import ResponseLike
from cvwrapr_py.cv.paths import Keep, check_room, held_out
from cvwrapr_py.cv.predmat import PredMat
from cvwrapr_py.cv.scoring import TypeMeasure, curve_measure, find_measure
from cvwrapr_py.cv.stored import Ready, single_round
from cvwrapr_py.data.numeric import as_grid
from cvwrapr_py.data.tables import as_table, check_same_order, row_count
from cvwrapr_py.engine.evaluate import evaluate
from cvwrapr_py.engine.runner import Folder, Parallel, Run
from cvwrapr_py.errors import InputError
from cvwrapr_py.families.distributions import FamilyLike, as_family
from cvwrapr_py.learners.functions import FunctionModel, make_call
from cvwrapr_py.tasks.dataset import Dataset, as_response
from cvwrapr_py.tasks.task import Task


@checks_names
def buildPredMat(
    cvfitlist: Sequence[Any],
    y: ResponseLike,
    lambda_: ArrayLike,
    family: FamilyLike,
    foldid: Any,
    predict_fun: Callable[..., Any],
    predict_params: Mapping[str, Any],
    predict_row_params: Sequence[str] = (),
    type_measure: TypeMeasure | None = None,
    weights: ArrayLike | None = None,
    grouped: bool | None = None,
    *,
    parallel: Parallel = None,
    progress: bool | None = None,
    checkpoint: Folder = None,
) -> PredMat:
    """Out-of-fold predictions from a fit for each fold.

    Parameters
    ----------
    cvfitlist : list
        The folds' fits, in the sorted order of the fold labels.
    y : array-like
        The response of all rows.
    lambda_ : array-like
        The values to predict at.
    family : str or Family
        How y is read.
    foldid : array-like or splitter
        The folds, which test no row twice.
    predict_fun : function
        As in `kfoldcv`.
    predict_params : dict
        Its arguments, among them `newx`, the predictors of all rows.
    predict_row_params : list of str, optional
        Those of them that are split by fold.
    type_measure : str, optional
        For Cox, "deviance" adds the `cvraw` that `computeError` needs.
    weights : array-like, optional
        The rows' weights in that deviance.
    grouped : bool, optional
        Whether that deviance is the grouped one, as it is by default.
    parallel : bool or int, optional
        The number of workers, or True for all cores. By default, our own large fits use threads.
    progress : bool, optional
        Whether to show a progress bar. By default, one appears after two seconds.
    checkpoint : path, optional
        A folder in which finished splits are kept, so that an interrupted run goes on where it stopped.

    Returns
    -------
    PredMat

    Examples
    --------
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
    folds, grid = single_round(foldid, y, params["newx"]), as_grid(lambda_, "lambda_")
    check_room(data, folds, len(grid), Keep("response"))
    if cvfitlist is None:
        raise InputError("cvfitlist is None. kfoldcv keeps the folds' fits with save_cvfits=True.")
    if (count := row_count(cvfitlist, "cvfitlist")) != len(folds.splits):
        raise InputError(f"cvfitlist has {count} fits, but foldid has {len(folds.splits)} folds.")
    call = make_call("predict", predict_fun, params, predict_row_params, len(data))
    learner, measures = Ready(id="cvfitlist", models=[FunctionModel(fit, call, data) for fit in cvfitlist]), []
    if type_measure is not None and find_measure(data, type_measure).kind == "training":
        measures = [curve_measure(data, type_measure, True if grouped is None else grouped, "events", folds)]
    run, points = Run(parallel, progress, checkpoint), [{"s": value} for value in grid.tolist()]
    scores = evaluate(learner, Task.of(data), folds.splits, measures, run, points=points, keep=Keep("response"))
    return held_out([outcome for (outcome,) in scores.outcomes], folds, data, next(iter(measures), None))
