"""`train`: caret's arguments, checked and handed to a `Tuning`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import argument_dict, flag, whole_number
from cvwrapr_py.base.inputs import TableLike
from cvwrapr_py.caret.control import TrainControl, trainControl
from cvwrapr_py.caret.design import NaAction, Study, from_formula, from_x_and_y
from cvwrapr_py.caret.fit import Train
from cvwrapr_py.caret.grids import read_grid
from cvwrapr_py.caret.methods import MethodName, method_of, read_method
from cvwrapr_py.caret.preprocessing import as_steps
from cvwrapr_py.caret.search import Search
from cvwrapr_py.caret.tuning import Tuning
from cvwrapr_py.engine.protocol import Learner, listing
from cvwrapr_py.engine.runner import Run
from cvwrapr_py.errors import CVWarning, InputError, InputTypeError, warn, warning_once
from cvwrapr_py.learners.transforms import Preprocessing, Step
from cvwrapr_py.rng.shared import stream
from cvwrapr_py.rng.stream import RNG

if TYPE_CHECKING:
    from os import PathLike

# An unknown argument goes to the model, whose message would not help with these.
_OFTEN_MISSPELT = {name.lower(): name for name in ("trControl", "tuneGrid", "tuneLength", "preProcess")}
_OFTEN_MISSPELT["traincontrol"] = "trControl"


def _study(x: Any, y: Any, data: Any, weights: Any, subset: Any, na_action: NaAction | None) -> Study:
    if isinstance(x, str):
        if (y is None) == (data is None):
            raise InputTypeError("A formula needs its data, once: train(formula, data, method=...).")
        return from_formula(x, y if data is None else data, weights, subset, na_action or "na.fail")
    if x is None or y is None or data is not None:
        raise InputTypeError("train takes a formula and its data, or else x and y.")
    if subset is not None or na_action not in (None, "na.pass"):
        raise InputTypeError("subset and na_action are for a formula. Choose the rows of x and y before the call.")
    return from_x_and_y(x, y, weights)


def train(
    x: str | TableLike | None = None,
    y: TableLike | None = None,
    method: MethodName | Learner | object = "rf",
    preProcess: Step | Sequence[Step] | None = None,
    *,
    form: str | None = None,
    data: TableLike | None = None,
    weights: ArrayLike | str | None = None,
    metric: str | None = None,
    maximize: bool | None = None,
    trControl: TrainControl | None = None,
    tuneGrid: TableLike | None = None,
    tuneLength: int | None = None,
    subset: ArrayLike | str | None = None,
    na_action: NaAction | None = None,
    rng: RNG | None = None,
    parallel: bool | int | None = None,
    progress: bool | None = None,
    checkpoint: str | PathLike[str] | None = None,
    **arguments: Any,
) -> Train:
    """Score each candidate on each split, choose one, and fit it to all rows.

    Parameters
    ----------
    x : str, table or matrix
        A formula, or the predictors. As in caret, a formula turns factors into columns before any model sees them.
    y : table or vector
        The formula's data, or the outcome. Text, booleans and categories are classes, and numbers are not.
    method : str, learner or estimator
        "lm", "glm", "glmnet", "lmStepAIC", "glmStepAIC", "leapForward", "leapBackward", "leapSeq", "lda" or "qda".
        "knn", "rf", "rpart" and "gbm" run on scikit-learn. It may also be any learner or scikit-learn estimator.
    preProcess : str or sequence of str, optional
        Methods of `preProcess`, which are learnt from each training set. As in R, `preProc` is short for it.
    form, data : optional
        The formula and its data, by name. `formula` means the same as `form`.
    weights : vector or str, optional
        Weights for fitting, not for scoring. With a formula, they may be named as a column.
    metric : str, optional
        The score to choose by. The default is Accuracy or RMSE, or else the summary function's first.
    maximize : bool, optional
        Whether higher is better. By default it is, except for RMSE, MAE and logLoss.
    trControl : TrainControl, optional
        From `trainControl`. The default is 25 bootstrap samples.
    tuneGrid : table or dict, optional
        The candidates as the rows of a table, or a dict of lists to be crossed.
    tuneLength : int, optional
        The number of values of each parameter in the default grid, 3 by default.
    subset : vector or str, optional
        With a formula, the rows to use: a mask, 0-based positions or an R expression.
    na_action : {"na.fail", "na.omit", "na.pass"}, optional
        With a formula, whether incomplete rows are refused, which is the default, dropped or passed on.
    rng : RNG, optional
        The stream to draw from. The default is the global one. As in caret, it ends at the final fit's seed.
    parallel : bool or int, optional
        The number of workers, or True for all cores. The default uses threads where they help.
    progress : bool, optional
        Whether to show a progress bar. By default a long run shows one.
    checkpoint : path, optional
        A folder in which finished splits are kept, so that a stopped run can go on.
    **arguments
        Passed on to the model, such as `family="poisson"` or `standardize=False`.

    Returns
    -------
    Train
        It has `results`, `bestTune`, `finalModel`, `resample` and `pred`, and works with `predict` and `plot`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cars = {"speed": range(20), "dist": [k + k % 3 for k in range(20)]}
    >>> fit = cw.caret.train("dist ~ speed", cars, method="lm", trControl=cw.caret.trainControl("LOOCV"))
    >>> fit.results.round(3)
       intercept   RMSE  Rsquared    MAE
    0       True  0.893     0.977  0.736
    """
    arguments = argument_dict(arguments, "train's arguments")
    preProcess, form = arguments.pop("preProc", preProcess), arguments.pop("formula", form)
    for name in arguments:
        if meant := _OFTEN_MISSPELT.get(name.lower().replace("_", "")):
            raise InputTypeError(f"train has no argument {name!r}. Did you mean {meant!r}?")
    control = trainControl() if trControl is None else trControl
    if not isinstance(control, TrainControl):
        raise InputTypeError(f"trControl must come from trainControl, but is a {type(control).__name__}.")
    if not isinstance(metric, str | None):
        raise InputTypeError(f"metric must be the name of a score, not {metric!r}. Functions go in summaryFunction.")
    if form is not None and x is not None:
        raise InputTypeError("train takes the formula once. With form=, pass its data as data=.")
    source, model = stream(rng), read_method(method)
    predictors = x if form is None else form
    study = _study(predictors, y, data, weights, subset, na_action)
    if study.blueprint is None and not isinstance(model, str) and model.reads is not None:
        # The result, and so its file, holds no column of x that a formula model does not use.
        used = tuple(name for name in study.table.names if name in model.reads) or study.table.names
        study = replace(study, table=study.table.select(used), mentioned=used)
    if not study.target.levels and len(np.unique(study.y)) == 2:
        warn(CVWarning("The outcome has two values, which are scored as numbers. For classes, make it a Categorical."))
    steps = () if preProcess is None else as_steps(preProcess)
    grid = None if tuneGrid is None else tuple(read_grid(tuneGrid, method_of(model).parameters))
    default_length = 1 if control.method == "none" else 3
    length = default_length if tuneLength is None else whole_number(tuneLength, "tuneLength", 1, 10_000)
    if grid is None and not isinstance(model, str) and tuneLength is not None and length > 1:
        raise InputError(f"{model.id} has no default candidates for tuneLength. Name its parameters in tuneGrid.")
    id = model if isinstance(model, str) else model.id
    parts = [predictors if isinstance(predictors, str) else "", *steps, listing(arguments, ", ")]
    tuning = Tuning(
        id=id,
        longer_id=f"{id}({', '.join(filter(None, parts))})",
        type=study.target.type,
        settings=tuple(arguments.items()),
        method=model,
        control=control,
        preprocessing=Preprocessing(steps, **control.preProcOptions) if steps else None,
        grid=grid,
        length=length,
        metric=metric,
        maximize=None if maximize is None else flag(maximize, "maximize"),
        formula=None if study.blueprint is None else study.blueprint.design.terms.text(),
        columns=study.table.names,
        rows=len(study.y),
    )
    run = Run(parallel if control.allowParallel else False, progress, checkpoint)
    with warning_once():
        return Search(tuning, study, source).run(run)
