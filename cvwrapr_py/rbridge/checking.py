"""One call, made here and in R."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np

from cvwrapr_py.base.arguments import argument_dict, check_names, number
from cvwrapr_py.comparison.compare import compared
from cvwrapr_py.comparison.models import RESELECTED
from cvwrapr_py.comparison.report import Report
from cvwrapr_py.cv.build_pred_mat import buildPredMat
from cvwrapr_py.cv.compute_error import computeError
from cvwrapr_py.cv.cv_glm import cv_glm
from cvwrapr_py.cv.cv_glmnet import cv_glmnet
from cvwrapr_py.cv.kfoldcv import kfoldcv
from cvwrapr_py.errors import InputError, InputTypeError, holding_warnings
from cvwrapr_py.penalised.glmnet import glmnet
from cvwrapr_py.rbridge import cv_calls, model_calls
from cvwrapr_py.rbridge.arguments import Translation
from cvwrapr_py.rbridge.session import interface, r_function, receive, run
from cvwrapr_py.rds.curves import read_predmat
from cvwrapr_py.regression import glm, lm, stepAIC
from cvwrapr_py.rng.shared import stream

# R's function, the packages that it needs, and the maker of its arguments.
_CALLS: dict[Any, tuple[str, tuple[str, ...], Callable[..., dict[str, Any]]]] = {
    glmnet: ("glmnet::glmnet", ("glmnet",), cv_calls.glmnet_call),
    cv_glmnet: ("glmnet::cv.glmnet", ("glmnet",), cv_calls.cv_glmnet_call),
    kfoldcv: ("cvwrapr::kfoldcv", ("cvwrapr",), cv_calls.kfoldcv_call),
    computeError: ("cvwrapr::computeError", ("cvwrapr",), cv_calls.compute_error_call),
    buildPredMat: ("cvwrapr:::buildPredMat", ("cvwrapr",), cv_calls.build_pred_mat_call),
    lm: ("stats::lm", (), model_calls.model_call),
    glm: ("stats::glm", (), model_calls.model_call),
    stepAIC: ("MASS::stepAIC", ("MASS",), model_calls.step_aic_call),
    cv_glm: ("boot::cv.glm", ("boot",), model_calls.cv_glm_call),
}
_KEPT = ("fit_preval", "cvraw")


def _by_name(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters
    positional = [name for name, p in parameters.items() if p.kind is p.POSITIONAL_OR_KEYWORD]
    if len(args) > len(positional):
        raise InputTypeError(f"{function.__name__} takes at most {len(positional)} arguments by position.")
    for name in set(positional[: len(args)]) & set(kwargs):
        raise InputTypeError(f"{function.__name__} was given {name} twice.")
    given = dict(zip(positional, args, strict=False)) | kwargs
    # Both sides read it.
    return {name: list(value) if isinstance(value, Iterator) else value for name, value in given.items()}


def _unkept(result: Any) -> Any:
    call = {"call": result.call.replace(", keep = TRUE", "")} if hasattr(result, "call") else {}
    return replace(result, fit_preval=None, foldid=None, **call)


def cross_check(
    function: Callable[..., Any],
    /,
    *args: Any,
    rtol: float = 1e-8,
    r_functions: Mapping[str, Any] | None = None,
    **kwargs: Any,
) -> Report:
    """Run `function(*args, **kwargs)` here and in R, from the same data and random state, and compare the results.

    `function` is `kfoldcv`, `computeError`, `buildPredMat`, `glmnet`, `cv_glmnet`, `lm`, `glm`, `stepAIC` or
    `cv_glm`. `r_functions` gives R's code for arguments that are Python functions, such as `train_fun`. The random
    stream ends where the plain call would leave it, and the report's `ours` is that call's result.

    >>> import cvwrapr_py as cw
    >>> x = cw.rnorm(300).reshape(100, 3, order="F")
    >>> cw.rbridge.cross_check(cw.cv_glmnet, x, x[:, 0] + cw.rnorm(100), alpha=0.5).ok
    True
    """
    if not any(function is known for known in _CALLS):
        listed = ", ".join(known.__name__ for known in _CALLS)
        raise InputTypeError(f"function must be one of cvwrapr_py's {listed}, not {function!r}.")
    rtol, given = number(rtol, "rtol", 0, 1), _by_name(function, args, kwargs)
    source, packages, make_arguments = _CALLS[function]
    translation = Translation(argument_dict(r_functions, "r_functions"))
    check_names(translation.r_functions, ("train_fun", "predict_fun", "exclude", "cost"), "r_functions")
    interface()
    translation.need(*packages)

    # Both sides keep their predictions and folds, which tell one cause from another.
    evidence = function in (kfoldcv, cv_glmnet) and not given.get("keep")
    given |= {"keep": True} if evidence else {}
    rng = stream(given.get("rng"))
    r_rng, start = copy.copy(rng), copy.copy(rng)
    ours = function(**given)
    arguments = make_arguments(translation, given, ours)
    for name in set(translation.r_functions) - translation.used:
        raise InputError(f"r_functions has {name!r}, which this call does not use.")
    name = source.rpartition(":")[2]
    with translation.with_settings():
        result = run(r_function(source, name), name, arguments.items(), r_rng, translation.scope)
    record = receive(model_calls.with_standard_errors(result) if function in (lm, glm, stepAIC) else result)

    report = compared(ours, read_predmat(record) if function is buildPredMat else record, rtol, _KEPT * evidence)
    if function is cv_glm and not report.ok and given["glmfit"].recipe.selection and given.get("reselect", True):
        with holding_warnings():
            kept = function(**given | {"reselect": False, "rng": start})
        report = replace(report, causes=(RESELECTED,)) if compared(kept, record, rtol).ok else report
    if given.get("groups") is None and not np.array_equal(r_rng.state, rng.state):
        translation.notes.append("The two sides drew different amounts of random numbers, so later draws will differ.")
    versions = {"Python": report.versions["Python"] | {"rpy2": version("rpy2")}, "R": translation.versions}
    report = replace(report, versions=versions, notes=(*translation.notes, *report.notes))
    return replace(report, ours=_unkept(ours), theirs=_unkept(report.theirs)) if evidence else report
