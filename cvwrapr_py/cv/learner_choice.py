"""Which learner a `train_fun` stands for: a built-in one that reads x in place, or a user's functions."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from cvwrapr_py.base.generics import predict
from cvwrapr_py.cv.cv_glmnet import cv_fitter, cv_glmnet
from cvwrapr_py.data.numeric import check_complete
from cvwrapr_py.data.tables import has_columns
from cvwrapr_py.errors import InputError
from cvwrapr_py.families.distributions import NAMED_FAMILIES, Family, as_family
from cvwrapr_py.learners.builtin import GlmnetLearner
from cvwrapr_py.learners.estimator_path import EstimatorPath
from cvwrapr_py.learners.functions import (
    Call,
    FunctionLearner,
    check_glmnet_params,
)
from cvwrapr_py.learners.protocol import Learner
from cvwrapr_py.penalised.coxnet_path import coxnet_fitter, coxnet_path
from cvwrapr_py.penalised.fitter import Fitter
from cvwrapr_py.penalised.glmnet import glmnet, make_fitter
from cvwrapr_py.penalised.glum_path import glum_family, glum_fitter, glum_path
from cvwrapr_py.tasks.dataset import Dataset, as_offset


class BuiltIn(NamedTuple):
    """One of our functions as a `train_fun`. `fitter` takes its arguments by name."""

    function: Callable[..., Any]
    fitter: Callable[[Mapping[str, Any]], Fitter]
    read_family: Callable[[Any], str | Family] = as_family
    returns_path: bool = True


_BUILT_IN = [
    BuiltIn(glmnet, make_fitter),
    BuiltIn(glum_path, glum_fitter, glum_family),
    BuiltIn(coxnet_path, coxnet_fitter),
    BuiltIn(cv_glmnet, cv_fitter, returns_path=False),
]


def built_in(train_fun: Any) -> BuiltIn | None:
    """They are known by identity, since `functools.wraps` copies attributes."""
    return next((entry for entry in _BUILT_IN if entry.function is train_fun), None)


def is_ours(train_fun: Any) -> bool:
    return isinstance(train_fun, EstimatorPath) or built_in(train_fun) is not None


def choose_learner(training: Call, predicting: Call, family: str | Family | None) -> tuple[Learner, Dataset]:
    """The learner, and the data that its predictions are scored on."""
    train_fun, arguments = training.function, training.fixed | training.by_row
    y, weights, trained = arguments["y"], arguments.get("weights"), arguments.get("family")
    if ours := built_in(train_fun):
        fitter = ours.fitter(arguments)
        data = fitter.data
        if family is not None and family != data.family:
            data = Dataset.of(family, y, weights, drop_unused=True)
            _check_scorable(data, fitter.data, y)
        params = {k: v for k, v in (predicting.fixed | predicting.by_row).items() if k != "newx"}
        if ours.returns_path and predicting.function is predict and set(params) <= {"type", "newoffset"}:
            return _builtin_learner(fitter, params), data
        return FunctionLearner(training, predicting, replace(data, x=None)), data
    if isinstance(train_fun, EstimatorPath):  # its pipeline may fill in missing values
        family = family or train_fun.family_for(y)
    else:
        check_complete(arguments["x"], "x")
    # A user's function may have a `family` argument with names of its own.
    known = isinstance(trained, Family) or callable(trained) or (isinstance(trained, str) and trained in NAMED_FAMILIES)
    data = Dataset.of(
        family or (as_family(trained) if known else "gaussian"), y, weights, drop_unused=is_ours(train_fun)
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
