"""R's calls of glmnet, cv.glmnet and cvwrapr's functions, from the arguments of ours.

Each takes the arguments that were given, and our result, which shows the folds and the family that were used.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from cvwrapr_py.base.arguments import argument_dict, python_name
from cvwrapr_py.base.generics import predict
from cvwrapr_py.comparison.paths import fit_of
from cvwrapr_py.cv.build_pred_mat import buildPredMat
from cvwrapr_py.cv.compute_error import computeError
from cvwrapr_py.cv.cv_glmnet import cv_glmnet
from cvwrapr_py.cv.cva_glmnet import cva_glmnet
from cvwrapr_py.cv.kfoldcv import kfoldcv
from cvwrapr_py.cv.predmat import PredMat
from cvwrapr_py.data.tables import has_columns
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.families.distributions import NAMED_FAMILIES, Family, as_family, to_scored_response
from cvwrapr_py.penalised.glmnet import DEFAULTS, FORMULA_DEFAULTS, glmnet, read_formula
from cvwrapr_py.penalised.make_x import named_frame
from cvwrapr_py.penalised.unpenalised import bigGlm
from cvwrapr_py.rbridge.arguments import Translation, doubles, fold_codes, plain, r_name
from cvwrapr_py.rbridge.call import Arguments, Call
from cvwrapr_py.rbridge.learner import RFit, RLearner, r_arguments
from cvwrapr_py.rbridge.session import helper, r_function, r_list
from cvwrapr_py.rds.curves import predmat_record, read_predmat
from cvwrapr_py.rds.notes import without_notes
from cvwrapr_py.rds.records import numbers, text
from cvwrapr_py.splits.folds import given_folds
from cvwrapr_py.tasks.dataset import Dataset
from cvwrapr_py.tasks.predictions import as_predictions

_ROWS = ("weights", "offset", "newoffset")
# What glmnetUtils does, without that package: the first alpha draws the folds, and the others take them.
_FOR_EACH_ALPHA = """
function(..., alpha) {
  made <- match.call()
  made[[1]] <- quote(glmnet::cv.glmnet)
  made$keep <- TRUE
  scope <- parent.frame()
  modlist <- lapply(alpha, function(value) {
    made$alpha <- value
    if (exists("foldid", scope, inherits = FALSE)) made$foldid <- quote(foldid)
    cv <- eval(made, scope)
    assign("foldid", cv$foldid, scope)
    cv
  })
  structure(list(alpha = alpha, modlist = modlist), class = "cva.glmnet")
}
"""


def _passed_on(given: Arguments, *names: str) -> Arguments:
    return {r_name(name): plain(given[name], name) for name in names if given.get(name) is not None}


def _folds(t: Translation, given: Arguments, ours: Any) -> Arguments:
    if given.get("repeats", 1) != 1 or np.ndim(ours.foldid) != 1:
        raise InputTypeError("R cross-validates on one partition of the rows, so it has no repeats or other splits.")
    if not isinstance(given.get("type_measure", ""), str):
        raise InputTypeError("type_measure must be one of R's names, since R takes no other measures.")
    if given.get("groups") is not None:
        t.notes.append("R has no groups argument, so it was given our folds.")
    elif given.get("foldid") is None:
        return _passed_on(given, "nfolds")
    return {"foldid": fold_codes(ours.foldid)}


def with_columns(given: Arguments) -> Arguments:
    """The arguments with x and y in place of any formula."""
    found = read_formula({"x": None, "y": None} | given)
    if found is None:
        return given
    others = {name: value for name, value in given.items() if name not in FORMULA_DEFAULTS}
    return others | found.arguments | {"x": named_frame(found.arguments["x"], found.design.names)}


def glmnet_call(t: Translation, given: Arguments, ours: Any) -> Arguments:
    if (plain_call := with_columns(given)) is not given:
        t.notes.append("R's glmnet takes no formula, so it was given the columns that the formula made here.")
        given = plain_call
    x, y = given["x"], given["y"]
    options = {name: value for name, value in given.items() if name in DEFAULTS and name not in ("x", "y")}
    data = {"x": t.matrix(x, "x"), "y": t.response(y, as_family(given.get("family", "gaussian")))}
    return data | t.glmnet_options(options, x, y, as_call=True)


def cv_glmnet_call(t: Translation, given: Arguments, ours: Any) -> Arguments:
    own = _passed_on(given, "type_measure", "alignment", "grouped", "keep") | _folds(t, given, ours)
    if ours.relaxed is not None and "gamma" in given:
        own["gamma"] = numbers(ours.relaxed.gamma)
    return glmnet_call(t, given, ours) | own


def cva_glmnet_call(t: Translation, given: Arguments, ours: Any) -> Arguments:
    return cv_glmnet_call(t, given | {"alpha": None}, ours.modlist[0]) | {"alpha": numbers(ours.alpha)}


def _unwrapped(function: Any, params: Any, name: str) -> tuple[Any, Arguments]:
    params = argument_dict(params, name)
    if isinstance(function, functools.partial) and function.func in (glmnet, predict) and not function.args:
        return function.func, function.keywords | params
    return function, params


def _row_names(t: Translation, side: str, params: Arguments, named: Any) -> Any:
    named = {python_name(name) for name in ([named] if isinstance(named, str) else named or ())}
    rows = [name for name, value in params.items() if name in _ROWS and value is not None and name not in named]
    if rows:
        t.notes.append(f"R splits only what {side}_row_params names, so {' and '.join(rows)} was added to it.")
    names = [name for name in params if python_name(name) in named] + rows
    return text(names) if names else None


def _predictors(t: Translation, x: Any, name: str) -> Any:
    try:
        return t.matrix(x, name, dense=True)
    except (InputError, InputTypeError) as error:
        raise InputTypeError(f"{name} has no counterpart in R, whose cvwrapr splits only matrices. {error}") from None


def _glmnet_predicting(t: Translation, params: Arguments, family: Any, offset: Any) -> Arguments:
    out = {name: doubles(v, name) if name == "newoffset" else plain(v, name) for name, v in params.items()}
    if "type" not in params and family not in ("gaussian", "mgaussian"):
        t.notes.append("R was given type='response' in predict_params. Without it, R scores the link scale.")
        out["type"] = text("response")
    if offset is not None and params.get("newoffset") is None:
        t.notes.append("R was given the offset as newoffset too, since it does not reuse it to predict.")
        out["newoffset"] = offset
    return out


def _fit_first(predict_fun: Any) -> Any:
    """cvwrapr passes the fit as `object`, whatever the function calls it."""
    return helper("function(f) { force(f); function(object, ...) f(object, ...) }")(predict_fun)


def _as_proportions(t: Translation, family: Any, y: Any, weights: Any) -> tuple[Any, Any]:
    """y and weights as cvwrapr reads them rightly."""
    if getattr(family, "is_binomial", False):
        data = Dataset.of(family, y, weights)
        if has_columns(y) or data.labels not in (None, (0, 1)):
            t.notes.append("R was given y as proportions, since cvwrapr misreads labels or two columns for binomial().")
            return data.y, data.weights if has_columns(y) else weights
    return y, weights


def _scored_family(given: Arguments, train: Arguments, ours: Any) -> Any:
    if given.get("family") is not None:
        return as_family(given["family"])
    trained = train.get("family")
    known = isinstance(trained, Family) or callable(trained) or (isinstance(trained, str) and trained in NAMED_FAMILIES)
    return as_family(trained) if known else ours.provenance.family


def kfoldcv_call(t: Translation, given: Arguments, ours: Any) -> Arguments:
    t.need("cvwrapr")
    train_fun, train = _unwrapped(given["train_fun"], given.get("train_params"), "train_params")
    predict_fun, prediction = _unwrapped(
        given.get("predict_fun", predict), given.get("predict_params"), "predict_params"
    )
    x, y, family = given["x"], given["y"], _scored_family(given, train, ours)
    spellings = [*(given.get("train_params") or ()), *(given.get("predict_params") or ())]
    grid = train.pop("lambda_", None)
    if given.get("lambda_") is not None:
        grid = given["lambda_"]
    elif grid is not None:
        t.notes.append("R was given train_params' lambda_ as kfoldcv's lambda. It discards one in train_params.")
    if given.get("family") is None and family != "gaussian":
        t.notes.append("R's kfoldcv was given the family too. Without it, R scores the predictions as gaussian.")
    if built_in := train_fun in (glmnet, cv_glmnet) and "train_fun" not in t.r_functions:
        if "family" not in train and family != "gaussian":
            t.notes.append("R was given the family in train_params too. Without it, R fits a gaussian model.")
            train["family"] = family
        y, train["weights"] = _as_proportions(t, family, y, train.get("weights"))
        training = t.glmnet_options(train, x, y, as_call=False)
        # Not the function itself, whose code R would store in every fit.
        name = "glmnet" if train_fun is glmnet else "cv.glmnet"
        r_train = r_function(f"function(...) do.call('{name}', list(...), envir = asNamespace('glmnet'))", "train_fun")
    else:
        learner = isinstance(train_fun, RLearner) and "train_fun" not in t.r_functions
        r_train = train_fun.train.value if learner else t.function("train_fun", "function(x, y, ...) ...")
        training = dict(r_arguments(r_train, train, spellings))
    if predict_fun is predict and built_in and "predict_fun" not in t.r_functions:
        r_predict = r_function("stats::predict", "predict_fun")
        predicting = _glmnet_predicting(t, prediction, family, training.get("offset"))
    else:
        learner = isinstance(train_fun, RLearner) and predict_fun is predict and "predict_fun" not in t.r_functions
        r_predict = train_fun.predict.value if learner else t.function("predict_fun", "function(fit, newx, s) ...")
        predicting = dict(r_arguments(r_predict, prediction, spellings))
    return {
        "x": _predictors(t, x, "x"),
        "y": t.response(y, family, built_in),
        "train_fun": r_train,
        "predict_fun": _fit_first(r_predict),
        "family": t.family(family),
        "lambda": None if grid is None else doubles(grid, "lambda_"),
        "train_params": r_list(training.items()),
        "predict_params": r_list(predicting.items()),
        "train_row_params": _row_names(t, "train", training, given.get("train_row_params")),
        "predict_row_params": _row_names(t, "predict", predicting, given.get("predict_row_params")),
        "save_cvfits": numbers(bool(given.get("save_cvfits"))),
        **_passed_on(given, "type_measure", "grouped", "keep"),
        **_folds(t, given, ours),
    }


def _scoring(t: Translation, given: Arguments, x: Any = None) -> Arguments:
    """The arguments that computeError and buildPredMat share."""
    t.need("cvwrapr")
    family = as_family(given["family"])
    y, weights = _as_proportions(t, family, given["y"], given.get("weights"))
    out = {"y": t.response(y, family, drop_unused=False), "lambda": doubles(given["lambda_"], "lambda_")}
    out |= {"foldid": numbers(given_folds(given["foldid"], given["y"], 2, x).codes + 1), "family": t.family(family)}
    if weights is not None:
        out["weights"] = doubles(weights, "weights")
    return out | _passed_on(given, "type_measure", "grouped")


def compute_error_call(t: Translation, given: Arguments, ours: Any) -> Arguments:
    family, predmat, cvraw = as_family(given["family"]), given["predmat"], None
    data = Dataset.of(family, given["y"], given.get("weights"))
    if isinstance(predmat, PredMat):
        if ours.provenance.grouped:
            cvraw = predmat.cvraw
        elif predmat.grouped_deviances is not None:
            t.notes.append("R was given no cvraw. It would use the one that was made with grouped=True.")
        if predmat.scale == "link":
            t.notes.append("R was given predmat on the response scale.")
            predmat = PredMat(to_scored_response(family, predmat.values), predmat.classes)
    values = as_predictions(predmat, "predmat", data, len(data))
    labels = list(predmat) if isinstance(predmat, dict) else getattr(predmat, "classes", None)
    if labels and data.labels and list(labels) != list(data.labels) and set(labels) == set(data.labels):
        t.notes.append("R was given predmat's classes in y's order, since it matches them by position, not by label.")
    if isinstance(family, Family):
        t.notes.append("R was given the family as an attribute of predmat too, since it ignores the argument.")
    return {"predmat": without_notes(predmat_record(PredMat(values, cvraw=cvraw), family)), **_scoring(t, given)}


def build_pred_mat_call(t: Translation, given: Arguments, ours: Any) -> Arguments:
    predict_fun, params = _unwrapped(given["predict_fun"], given["predict_params"], "predict_params")
    fits, newx, family = list(given["cvfitlist"]), params.pop("newx"), as_family(given["family"])
    usual = predict_fun is predict and "predict_fun" not in t.r_functions
    if usual and all(fit_of(fit) is not None for fit in fits):
        t.need("glmnet")
        r_predict, predicting = r_function("stats::predict", "predict_fun"), _glmnet_predicting(t, params, family, None)
    else:
        learner = usual and isinstance(fits[0], RFit)
        r_predict = (
            fits[0].learner.predict.value if learner else t.function("predict_fun", "function(fit, newx, s) ...")
        )
        predicting = dict(r_arguments(r_predict, params, list(given["predict_params"])))
    rows = _row_names(t, "predict", predicting, given.get("predict_row_params"))
    predicting |= {"newx": _predictors(t, newx, "newx"), "s": doubles(given["lambda_"], "lambda_")}
    out = _scoring(t, given, newx)
    if ours.cvraw is not None:
        out = {"weights": numbers(np.ones(len(ours))), "grouped": numbers(True)} | out
    return out | {
        "cvfitlist": r_list(("", fit.r_object if isinstance(fit, RFit) else plain(fit, "cvfitlist")) for fit in fits),
        "predict_fun": _fit_first(r_predict),
        "predict_params": r_list(predicting.items()),
        "predict_row_params": text(["newx", *(rows.value if rows else ())]),
    }


CALLS = {
    glmnet: Call("glmnet::glmnet", glmnet_call),
    bigGlm: Call("glmnet::bigGlm", glmnet_call, "function(fit) { fit$call$path <- NULL; fit }"),
    cv_glmnet: Call("glmnet::cv.glmnet", cv_glmnet_call, keeps=True),
    cva_glmnet: Call(_FOR_EACH_ALPHA, cva_glmnet_call, keeps=True),
    kfoldcv: Call("cvwrapr::kfoldcv", kfoldcv_call, keeps=True),
    computeError: Call("cvwrapr::computeError", compute_error_call),
    buildPredMat: Call("cvwrapr:::buildPredMat", build_pred_mat_call, read=read_predmat),
}
