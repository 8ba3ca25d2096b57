"""K-fold cross-validation of any pair of training and prediction functions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from cvwrapr_py.base.arguments import argument_dict, checks_names, flag
from cvwrapr_py.base.generics import predict
from cvwrapr_py.cv.engine import Evaluation, collect, cross_validate
from cvwrapr_py.cv.learner_choice import built_in, choose_learner, is_ours
from cvwrapr_py.cv.provenance import provenance, state_before_folds
from cvwrapr_py.cv.result import CVResult, curve_fields
from cvwrapr_py.cv.scoring import make_scorer
from cvwrapr_py.data.tables import as_table, check_rows, check_same_order, is_dict, row_count
from cvwrapr_py.families.distributions import Family, as_family
from cvwrapr_py.learners.estimator_path import EstimatorPath
from cvwrapr_py.learners.functions import (
    make_call,
    user_grid,
)
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.folds import make_folds
from cvwrapr_py.tasks.dataset import as_response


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
    if isinstance(train_fun, functools.partial) and is_ours(train_fun.func) and not train_fun.args:
        train, train_fun = train_fun.keywords | train, train_fun.func
    if isinstance(predict_fun, functools.partial) and predict_fun.func is predict and not predict_fun.args:
        prediction, predict_fun = predict_fun.keywords | prediction, predict
    if (grid := train.get("lambda_") if lambda_ is None else lambda_) is not None:
        train["lambda_"] = user_grid(grid)
    else:
        train.pop("lambda_", None)
    if (ours := built_in(train_fun)) or is_dict(x):  # other functions get the user's own container
        x = as_table(x, "x")
    y = as_response(y) if is_dict(y) else y
    n = row_count(x, "x")
    check_rows(y, "y", n)
    if family is not None:
        family = ours.read_family(family) if ours else as_family(family)
        if ours:
            train.setdefault("family", family)
    if isinstance(train_fun, RunAware):
        train_fun = train_fun.for_run([*(train_params or ()), *(predict_params or ())], rng, parallel)
    training = make_call("train", train_fun, {"x": x, "y": y} | train, train_row_params, n)
    predicting = make_call("predict", predict_fun, {"newx": x} | prediction, predict_row_params, n)
    check_same_order(**training.by_row | {"foldid": foldid, "groups": groups} | _renamed(predicting.by_row))
    learner, data = choose_learner(training, predicting, family)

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
