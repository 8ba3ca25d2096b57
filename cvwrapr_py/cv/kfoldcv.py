"""K-fold cross-validation of any pair of training and prediction functions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from cvwrapr_py.cv.cv_glmnet import cv_fitter, cv_glmnet
from cvwrapr_py.cv.engine import Evaluation, collect, cross_validate
from cvwrapr_py.cv.provenance import provenance, state_before_folds
from cvwrapr_py.cv.result import CVResult, curve_fields
from cvwrapr_py.cv.scoring import make_scorer
from cvwrapr_py.data import Dataset, as_offset, as_response
from cvwrapr_py.errors import InputError
from cvwrapr_py.families import NAMED_FAMILIES, Family, as_family
from cvwrapr_py.generics import predict
from cvwrapr_py.inputs.arguments import argument_dict, checks_names, flag
from cvwrapr_py.inputs.numeric import check_complete
from cvwrapr_py.inputs.tables import as_table, check_rows, check_same_order, has_columns, is_dict, row_count
from cvwrapr_py.learners.builtin import GlmnetLearner
from cvwrapr_py.learners.functions import (
    Call,
    FunctionLearner,
    check_glmnet_params,
    make_call,
    user_grid,
)
from cvwrapr_py.learners.protocol import Learner
from cvwrapr_py.models.coxnet_path import coxnet_fitter, coxnet_path
from cvwrapr_py.models.estimator_path import EstimatorPath
from cvwrapr_py.models.fitter import Fitter
from cvwrapr_py.models.glmnet import glmnet, make_fitter
from cvwrapr_py.models.glum_path import glum_family, glum_fitter, glum_path
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits import make_folds


class RunAware:
    """Base of a `train_fun` that must know how its arguments were spelled, and the run's stream and workers."""

    def for_run(self, names: Sequence[str], rng: RNG | None, parallel: Any) -> Callable[..., Any]:
        raise NotImplementedError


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
    groups: Any = None,
    rng: RNG | None = None,
    progress: bool | None = None,
) -> CVResult:
    """Cross-validate a model over its tuning values, as R's `cvwrapr::kfoldcv` does.

    `train_fun(x=, y=, **train_params)` returns an object or a dict with `lambda_`, ordered from the simplest
    model to the most complex. It also gets `lambda_=` if that is given here. `predict_fun(fit, newx=, s=,
    **predict_params)` returns (rows, lambdas) or (rows, classes or responses, lambdas) on the response scale.
    Parameters named in `train_row_params` and `predict_row_params` are split by fold, and so are `weights`,
    `offset` and `newoffset`. `train_params["weights"]` also weights the loss. `foldid` is labels or a
    scikit-learn splitter, and the rows of each of `groups` stay in one fold.

    >>> import cvwrapr_py as cw
    >>> cw.set_seed(1)
    >>> x = cw.rnorm(1000).reshape(100, 10, order="F")
    >>> y = x[:, 0] + x[:, 1] + cw.rnorm(100)
    >>> round(cw.kfoldcv(x, y, train_fun=cw.glmnet).lambda_min, 4)
    0.1192
    """
    train = argument_dict(train_params, "train_params", reserved=["x", "y"])
    prediction = argument_dict(predict_params, "predict_params", reserved=["newx", "s"])
    if isinstance(train_fun, functools.partial) and _is_ours(train_fun.func) and not train_fun.args:
        train, train_fun = train_fun.keywords | train, train_fun.func
    if isinstance(predict_fun, functools.partial) and predict_fun.func is predict and not predict_fun.args:
        prediction, predict_fun = predict_fun.keywords | prediction, predict
    if (grid := train.get("lambda_") if lambda_ is None else lambda_) is not None:
        train["lambda_"] = user_grid(grid)
    else:
        train.pop("lambda_", None)
    if _fitter_for(train_fun) or is_dict(x):  # other functions get the user's own container
        x = as_table(x, "x")
    y = as_response(y) if is_dict(y) else y
    n = row_count(x, "x")
    check_rows(y, "y", n)
    if family is not None:
        family = glum_family(family) if train_fun is glum_path else as_family(family)
        if _fitter_for(train_fun):
            train.setdefault("family", family)
    if isinstance(train_fun, RunAware):
        train_fun = train_fun.for_run([*(train_params or ()), *(predict_params or ())], rng, parallel)
    training = make_call("train", train_fun, {"x": x, "y": y} | train, train_row_params, n)
    predicting = make_call("predict", predict_fun, {"newx": x} | prediction, predict_row_params, n)
    check_same_order(**training.by_row | {"foldid": foldid, "groups": groups} | _renamed(predicting.by_row))
    learner, data = _learner(training, predicting, family)

    keep, save_cvfits = flag(keep, "keep"), flag(save_cvfits, "save_cvfits")
    state = state_before_folds(foldid, groups, rng)
    folds = make_folds(foldid, nfolds, x, y, groups, rng)
    scorer = make_scorer(data, type_measure, grouped, cox_scale, folds)
    if isinstance(train_fun, EstimatorPath) and predict_fun is predict:
        train_fun.check_measure(y, scorer.measure)
    fit, grid, results = cross_validate(learner, folds, Evaluation(scorer, keep, save_cvfits), parallel, progress)
    scores = [result.score for result in results]
    return CVResult(
        *curve_fields(grid, *scorer.curve(scores, folds), scorer.measure),
        classes=data.labels,
        overallfit=fit,
        fit_preval=collect(results, folds, scorer) if keep else None,
        foldid=folds.foldid if keep else None,
        cvfitlist=tuple(result.fit for result in results) if save_cvfits else None,
        provenance=provenance(scorer, folds, scores, state),
    )


def _renamed(by_row: dict[str, Any]) -> dict[str, Any]:
    return {f"predict_params[{name!r}]": value for name, value in by_row.items()}


def _fitter_for(train_fun: Any) -> Callable[[Mapping[str, Any]], Fitter] | None:
    """Built-in learners are known by identity, since `functools.wraps` copies attributes."""
    return next((make for function, make in _BUILT_IN if function is train_fun), None)


def _is_ours(train_fun: Any) -> bool:
    return isinstance(train_fun, EstimatorPath) or _fitter_for(train_fun) is not None


_BUILT_IN = [(glmnet, make_fitter), (glum_path, glum_fitter), (coxnet_path, coxnet_fitter), (cv_glmnet, cv_fitter)]


def _learner(training: Call, predicting: Call, family: str | Family | None) -> tuple[Learner, Dataset]:
    """The learner, and the data that its predictions are scored on."""
    train_fun, arguments = training.function, training.fixed | training.by_row
    y, weights, trained = arguments["y"], arguments.get("weights"), arguments.get("family")
    if make := _fitter_for(train_fun):
        fitter = make(arguments)
        data = fitter.data
        if family is not None and family != data.family:
            data = Dataset.of(family, y, weights, drop_unused=True)
            _check_scorable(data, fitter.data, y)
        params = {k: v for k, v in (predicting.fixed | predicting.by_row).items() if k != "newx"}
        if train_fun is not cv_glmnet and predicting.function is predict and set(params) <= {"type", "newoffset"}:
            return _builtin_learner(fitter, params), data
        return FunctionLearner(training, predicting, replace(data, x=None)), data
    if isinstance(train_fun, EstimatorPath):  # its pipeline may fill in missing values
        family = family or train_fun.family_for(y)
    else:
        check_complete(arguments["x"], "x")
    # A user's function may have a `family` argument with names of its own.
    known = isinstance(trained, Family) or callable(trained) or (isinstance(trained, str) and trained in NAMED_FAMILIES)
    data = Dataset.of(
        family or (as_family(trained) if known else "gaussian"), y, weights, drop_unused=_is_ours(train_fun)
    )
    return FunctionLearner(training, predicting, data), data


def _check_scorable(scored: Dataset, trained: Dataset, y: Any) -> None:
    families = (scored.family, trained.family)
    if scored.width != trained.width:
        raise InputError(f"family {scored.family!r} cannot score a fit of train_params' family {trained.family!r}.")
    if "binomial" in families and any(getattr(f, "is_binomial", False) for f in families) and has_columns(y):
        raise InputError(
            "y has two columns, of which family 'binomial' takes the second as success and a binomial() object "
            "the first. Use one of them for both family and train_params, or give y as labels with weights."
        )


def _builtin_learner(fitter: Fitter, params: dict[str, Any]) -> GlmnetLearner:
    data, newoffset = fitter.data, params.get("newoffset")
    check_glmnet_params(params, data.family)
    if newoffset is None:
        return GlmnetLearner(fitter, data.offset)
    if data.offset is None:
        raise InputError("predict_params has newoffset, but train_params has no offset.")
    return GlmnetLearner(fitter, as_offset(newoffset, "newoffset", len(data), data.width, data.labels))
