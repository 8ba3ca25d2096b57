"""K-fold cross-validation of any pair of training and prediction functions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import argument_dict, checks_names, flag
from cvwrapr_py.base.generics import predict
from cvwrapr_py.base.inputs import ResponseLike, TableLike
from cvwrapr_py.cv.paths import Keep, cross_validate, held_out
from cvwrapr_py.cv.provenance import provenance, state_before_folds
from cvwrapr_py.cv.result import CVResult, Predicting, curve_fields
from cvwrapr_py.cv.scoring import CoxScale, TypeMeasure, curve, curve_measure, scored_task
from cvwrapr_py.cv.train_fun import built_in, from_functions, from_learner, is_ours
from cvwrapr_py.data.marks import marks_of
from cvwrapr_py.data.tables import as_table, check_rows, check_same_order, column_names, is_dict, row_count
from cvwrapr_py.engine.runner import Folder, Parallel, Run
from cvwrapr_py.errors import InputError
from cvwrapr_py.families.distributions import FamilyLike, as_family
from cvwrapr_py.learners.estimator_path import EstimatorPath
from cvwrapr_py.learners.functions import make_call, user_grid
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.folds import make_folds
from cvwrapr_py.splits.given import label_codes
from cvwrapr_py.tasks.dataset import as_response


class RunAware:
    """Base of a `train_fun` that must know how its arguments were spelled, and the run's stream and workers."""

    def for_run(self, names: Sequence[str], rng: RNG | None, parallel: Any) -> Callable[..., Any]:
        raise NotImplementedError


@checks_names
def kfoldcv(
    x: TableLike,
    y: ResponseLike,
    train_fun: Any,
    predict_fun: Callable[..., Any] = predict,
    type_measure: TypeMeasure = "deviance",
    family: FamilyLike | None = None,
    lambda_: ArrayLike | None = None,
    train_params: Mapping[str, Any] | None = None,
    predict_params: Mapping[str, Any] | None = None,
    train_row_params: Sequence[str] = (),
    predict_row_params: Sequence[str] = (),
    nfolds: int = 10,
    foldid: Any = None,
    parallel: Parallel = None,
    grouped: bool = True,
    keep: bool = False,
    save_cvfits: bool = False,
    *,
    repeats: int = 1,
    cox_scale: CoxScale = "events",
    groups: ArrayLike | None = None,
    rng: RNG | None = None,
    progress: bool | None = None,
    checkpoint: Folder = None,
) -> CVResult:
    """Cross-validate any model over its tuning values, as R's `cvwrapr::kfoldcv` does.

    Parameters
    ----------
    x : array, frame or sparse matrix
        The predictors.
    y : array-like
        The response, as `family` asks.
    train_fun : function or learner
        `train_fun(x=, y=, **train_params)` returns an object or a dict with `lambda_`, ordered from the simplest model
        to the most complex. `glmnet` is one. Any learner that `resample` takes will do too.
    predict_fun : function, optional
        `predict_fun(fit, newx=, s=, **predict_params)` returns (rows, lambdas), or (rows, classes or responses,
        lambdas), on the response scale. By default it is the fit's `predict`.
    type_measure : str, Measure or function, default "deviance"
        One of `availableTypeMeasures`, another measure's name, or a result of `makeMeasure`.
    family : str or Family, optional
        How y is read and scored. By default it is the learner's own, or "gaussian".
    lambda_ : array-like, optional
        The tuning values, which `train_fun` then gets as `lambda_`.
    train_params, predict_params : dict, optional
        Further arguments for the two functions. `train_params["weights"]` also weights the loss.
    train_row_params, predict_row_params : list of str, optional
        Those of them that are split by fold. `weights`, `offset` and `newoffset` always are.
    nfolds : int, default 10
        The number of folds. With fewer than ten rows, the default leaves one out.
    foldid : array-like, ResampleDesc, splitter or list of pairs, optional
        Your own folds: a label for each row, a scheme to draw them by, a scikit-learn splitter, or (train, test) pairs.
    grouped : bool, default True
        With False, the standard error comes from the rows and not from the folds.
    keep : bool, default False
        Keep the held-out predictions in `fit_preval`, and the folds in `foldid`.
    save_cvfits : bool, default False
        Keep each fold's fit in `cvfitlist`.
    repeats : int, default 1
        How many times to draw the folds. `cvm` is the mean over repeats, and `cvsd` the root mean square.
    cox_scale : {"events", "rows"}, default "events"
        What a fold's Cox deviance is divided by.
    groups : array-like, optional
        Rows with the same value stay in one fold, also in a learner's own inner folds. A `train_fun` with an argument
        of this name gets those of its rows.
    rng : RNG, optional
        The stream to draw from, by default the global one.
    parallel : bool or int, optional
        The number of workers, or True for all cores. By default, our own large fits use threads.
    progress : bool, optional
        Whether to show a progress bar. By default, one appears after two seconds.
    checkpoint : path, optional
        A folder in which finished splits are kept, so that an interrupted run goes on where it stopped.

    Returns
    -------
    CVResult
        The curve, with `lambda_min`, `lambda_1se`, and the methods `predict`, `coef` and `plot`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.set_seed(1)
    >>> x = cw.rnorm(1000).reshape(100, 10, order="F")
    >>> y = x[:, 0] + x[:, 1] + cw.rnorm(100)
    >>> round(cw.kfoldcv(x, y, train_fun=cw.glmnet).lambda_min, 4)
    0.1192
    """
    train = argument_dict(train_params, "train_params", reserved=["x", "y"])
    prediction = argument_dict(predict_params, "predict_params", reserved=["newx", "s"])
    if isinstance(train_fun, functools.partial) and is_ours(train_fun.func) and not train_fun.args:
        train, train_fun = train_fun.keywords | train, train_fun.func
    if isinstance(predict_fun, functools.partial) and predict_fun.func is predict and not predict_fun.args:
        prediction, predict_fun = predict_fun.keywords | prediction, predict
    if (grid := train.get("lambda_") if lambda_ is None else lambda_) is not None:
        train["lambda_"] = user_grid(grid)
    else:
        train.pop("lambda_", None)
    is_function = callable(train_fun) or predict_fun is not predict
    if (ours := built_in(train_fun)) or is_dict(x) or not is_function:  # other functions get the user's own container
        x = as_table(x, "x")
    y = as_response(y) if is_dict(y) else y
    n = row_count(x, "x")
    check_rows(y, "y", n)
    scored = None if family is None else (ours.read_family if ours else as_family)(family)
    if ours and scored is not None:
        train.setdefault("family", scored)
    if isinstance(train_fun, RunAware):
        train_fun = train_fun.for_run([*(train_params or ()), *(predict_params or ())], rng, parallel)
    predicting = make_call("predict", predict_fun, {"newx": x} | prediction, predict_row_params, n)
    by_row = {"foldid": foldid, "groups": groups} | _renamed(predicting.by_row)
    if is_function:
        training = make_call("train", train_fun, {"x": x, "y": y} | train, train_row_params, n)
        check_same_order(**training.by_row | by_row)
        learner, task, planned, points = from_functions(training, predicting, scored)
        task = scored_task(task, type_measure)
    elif prediction:
        raise InputError("predict_params is for a predict_fun. A learner takes its parameters in train_params.")
    else:
        check_same_order(x=x, y=y, weights=train.get("weights"), **by_row)
        learner, task, planned, points = from_learner(train_fun, x, y, scored, train)

    kept = Keep("response" if flag(keep, "keep") else None, flag(save_cvfits, "save_cvfits"))
    state = state_before_folds(foldid, groups, repeats, rng)
    folds, truth = make_folds(foldid, nfolds, repeats, x, y, groups, rng), task.truth
    task = task if groups is None else replace(task, blocking=label_codes(groups, "groups", n))
    measure = curve_measure(truth, type_measure, grouped, cox_scale, folds)
    if not is_function:
        learner.check(task, [measure])
    elif isinstance(train_fun, EstimatorPath) and predict_fun is predict:
        train_fun.check_measure(y, measure)
    done = cross_validate(learner, task, folds, measure, kept, Run(parallel, progress, checkpoint), planned, points)
    varied = next(iter(points[0] or learner.path_parameters), "s")
    return CVResult(
        **curve_fields(done.grid, *curve(measure, truth, done.scores, folds), measure),
        classes=truth.labels,
        overallfit=done.fit,
        fit_preval=held_out(done.outcomes, folds, truth, measure) if keep else None,
        foldid=folds.foldid if keep else None,
        cvfitlist=tuple(outcome.kept[1] for outcome in done.outcomes) if save_cvfits else None,
        provenance=provenance(measure, truth, folds, done.scores, state),
        parameter=getattr(done.fit, "parameter", "Lambda" if varied in ("s", "lambda_") else varied),
        predicting=Predicting(
            None if predict_fun is predict else predict_fun, predicting.fixed, marks_of(x), column_names(x)
        ),
    )


def _renamed(by_row: dict[str, Any]) -> dict[str, Any]:
    return {f"predict_params[{name!r}]": value for name, value in by_row.items()}
