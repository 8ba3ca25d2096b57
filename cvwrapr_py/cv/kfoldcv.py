"""K-fold cross-validation of any pair of training and prediction functions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from cvwrapr_py.cv.cv_glmnet import cv_glmnet
from cvwrapr_py.cv.engine import Evaluation, assemble, collect, cross_validate
from cvwrapr_py.cv.predmat import PredMat
from cvwrapr_py.cv.result import CVResult, curve_fields
from cvwrapr_py.cv.scoring import make_scorer
from cvwrapr_py.data import Dataset, as_offset
from cvwrapr_py.errors import InputError
from cvwrapr_py.families import NAMED_FAMILIES, Family, as_family
from cvwrapr_py.generics import predict
from cvwrapr_py.inputs.arguments import argument_dict, checks_names, flag
from cvwrapr_py.inputs.numeric import check_complete
from cvwrapr_py.inputs.tables import check_rows, check_same_order, has_columns, row_count
from cvwrapr_py.learners.builtin import GlmnetLearner
from cvwrapr_py.learners.functions import (
    FunctionLearner,
    FunctionModel,
    as_grid,
    check_glmnet_params,
    make_call,
    user_grid,
)
from cvwrapr_py.learners.protocol import Learner
from cvwrapr_py.measures import find_measure
from cvwrapr_py.models.glmnet import glmnet, make_fitter
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.runner import choose_workers, run
from cvwrapr_py.splits import given_folds, make_folds

_BUILT_IN = (glmnet, cv_glmnet)


@checks_names
def kfoldcv(
    x: Any,
    y: Any,
    train_fun: Callable[..., Any],
    predict_fun: Callable[..., Any] = predict,
    type_measure: str = "deviance",
    family: str | Family | None = None,
    lambda_: Any = None,
    train_params: Mapping[str, Any] | None = None,
    predict_params: Mapping[str, Any] | None = None,
    train_row_params: Sequence[str] = (),
    predict_row_params: Sequence[str] = (),
    nfolds: int = 10,
    foldid: Any = None,
    parallel: bool | int | None = None,
    grouped: bool = True,
    keep: bool = False,
    save_cvfits: bool = False,
    *,
    cox_scale: str = "events",
    rng: RNG | None = None,
    progress: bool | None = None,
) -> CVResult:
    """Cross-validate a model over its tuning values, as R's `cvwrapr::kfoldcv` does.

    `train_fun(x=, y=, **train_params)` returns an object or a dict with `lambda_`, ordered from the simplest
    model to the most complex. It also gets `lambda_=` if that is given here. `predict_fun(fit, newx=, s=,
    **predict_params)` returns (rows, lambdas) or (rows, classes or responses, lambdas) on the response scale.
    Parameters named in `train_row_params` and `predict_row_params` are split by fold, and so are `weights`,
    `offset` and `newoffset`. `train_params["weights"]` also weights the loss.

    >>> import cvwrapr_py as cw
    >>> cw.set_seed(1)
    >>> x = cw.rnorm(1000).reshape(100, 10, order="F")
    >>> y = x[:, 0] + x[:, 1] + cw.rnorm(100)
    >>> round(cw.kfoldcv(x, y, train_fun=cw.glmnet).lambda_min, 4)
    0.1192
    """
    train, prediction = argument_dict(train_params, "train_params"), argument_dict(predict_params, "predict_params")
    _check_reserved(train, "train_params", ("x", "y"))
    _check_reserved(prediction, "predict_params", ("newx", "s"))
    if isinstance(train_fun, functools.partial) and train_fun.func in _BUILT_IN and not train_fun.args:
        train, train_fun = train_fun.keywords | train, train_fun.func
    if (grid := train.get("lambda_") if lambda_ is None else lambda_) is not None:
        train["lambda_"] = user_grid(grid)
    else:
        train.pop("lambda_", None)
    family = _scored_family(family, train.get("family"))
    if train_fun in _BUILT_IN:
        _check_same_success(y, family, as_family(train.setdefault("family", family)))

    check_same_order(x=x, y=y, foldid=foldid)
    n = row_count(x, "x")
    check_rows(y, "y", n)
    training = make_call("train", train_fun, {"x": x, "y": y} | train, train_row_params, n)
    predicting = make_call("predict", predict_fun, {"newx": x} | prediction, predict_row_params, n)
    learner: Learner
    if train_fun is glmnet and predict_fun is predict and set(prediction) <= {"type", "newoffset"}:
        learner = _builtin_learner({"x": x, "y": y} | train, prediction)
        data = learner.fitter.data
        if data.family != family:
            data = Dataset.of(family, y, train.get("weights"))
    else:
        check_complete(x, "x")
        data = Dataset.of(family, y, train.get("weights"), drop_unused=train_fun in _BUILT_IN)
        learner = FunctionLearner(training, predicting, data)
    if isinstance(learner, GlmnetLearner) and learner.fitter.data.width != data.width:
        raise InputError(f"family {family!r} cannot score a fit of train_params' family {train['family']!r}.")

    keep, save_cvfits = flag(keep, "keep"), flag(save_cvfits, "save_cvfits")
    folds = make_folds(foldid, nfolds, n, rng)
    scorer = make_scorer(data, type_measure, grouped, cox_scale, folds)
    fit, grid, results = cross_validate(learner, folds, Evaluation(scorer, keep, save_cvfits), parallel, progress)
    return CVResult(
        *curve_fields(grid, *scorer.curve([result.score for result in results], folds), scorer.measure),
        classes=data.labels,
        overallfit=fit,
        fit_preval=collect(results, folds, scorer) if keep else None,
        foldid=folds.foldid if keep else None,
        cvfitlist=tuple(result.fit for result in results) if save_cvfits else None,
    )


def _check_reserved(params: Mapping[str, Any], name: str, reserved: tuple[str, ...]) -> None:
    for key in set(reserved) & set(params):
        raise InputError(f"{name} cannot hold {key!r}, which is passed for each fold.")


def _scored_family(family: Any, trained: Any) -> str | Family:
    """A user's function may have a `family` argument with names of its own."""
    if family is not None:
        return as_family(family)
    known = isinstance(trained, Family) or callable(trained) or (isinstance(trained, str) and trained in NAMED_FAMILIES)
    return as_family(trained) if known else "gaussian"


def _check_same_success(y: Any, *families: str | Family) -> None:
    if "binomial" in families and any(getattr(f, "is_binomial", False) for f in families) and has_columns(y):
        raise InputError(
            "y has two columns, of which family 'binomial' takes the second as success and a binomial() object "
            "the first. Use one of them for both family and train_params, or give y as labels with weights."
        )


def _builtin_learner(arguments: dict[str, Any], prediction: dict[str, Any]) -> GlmnetLearner:
    fitter = make_fitter(arguments)
    data, newoffset = fitter.data, prediction.get("newoffset")
    check_glmnet_params(prediction, data.family)
    if newoffset is None:
        return GlmnetLearner(fitter, data.offset)
    if data.offset is None:
        raise InputError("predict_params has newoffset, but train_params has no offset.")
    return GlmnetLearner(fitter, as_offset(newoffset, "newoffset", len(data), data.width, data.labels))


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
    params = argument_dict(predict_params, "predict_params")
    _check_reserved(params, "predict_params", ("s",))
    if params.get("newx") is None:
        raise InputError("predict_params must hold newx, the predictors of all rows.")
    check_same_order(newx=params["newx"], y=y, foldid=foldid)
    data = Dataset.of(as_family(family), y, weights)
    folds, grid = given_folds(foldid, len(data), 2), as_grid(lambda_, "lambda_")
    if (count := row_count(cvfitlist, "cvfitlist")) != len(folds.splits):
        raise InputError(f"cvfitlist has {count} fits, but foldid has {len(folds.splits)} folds.")
    call = make_call("predict", predict_fun, params, predict_row_params, len(data))
    models, workers = [FunctionModel(fit, call, data) for fit in cvfitlist], choose_workers(parallel, None)
    if type_measure is None or find_measure(data.family, type_measure).kind != "training":
        blocks = run(lambda split: models[split.position].predict(split.test, grid), folds.splits, workers, progress)
        return PredMat(assemble(blocks, folds), data.labels)
    scorer = make_scorer(data, type_measure, True if grouped is None else grouped, "events", folds)
    evaluation = Evaluation(scorer, keep=True)
    results = run(lambda split: evaluation(models[split.position], split, grid), folds.splits, workers, progress)
    return collect(results, folds, scorer)
