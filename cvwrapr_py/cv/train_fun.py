"""Which learner and task `kfoldcv`'s arguments stand for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.base.generics import predict
from cvwrapr_py.cv.cv_glmnet import cv_fitter, cv_glmnet
from cvwrapr_py.data.columns import read_column
from cvwrapr_py.data.labels import as_factor
from cvwrapr_py.data.numeric import as_weights, check_complete
from cvwrapr_py.data.screening import check_row_numbers
from cvwrapr_py.data.tables import has_columns
from cvwrapr_py.engine.evaluate import Point
from cvwrapr_py.engine.protocol import Learner
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.families.distributions import NAMED_FAMILIES, Family, as_family
from cvwrapr_py.learners.estimator_path import EstimatorPath
from cvwrapr_py.learners.functions import Call, FunctionLearner, check_glmnet_params
from cvwrapr_py.learners.glmnet import GlmnetLearner
from cvwrapr_py.learners.paths import PathLearner, path_learner
from cvwrapr_py.learners.solvers import SOLVERS, Solver, solver_name
from cvwrapr_py.penalised.fitter import Fitter
from cvwrapr_py.survival.surv import is_survival
from cvwrapr_py.tasks.dataset import Dataset, as_offset
from cvwrapr_py.tasks.naming import with_names
from cvwrapr_py.tasks.task import Target, Task


class Setup(NamedTuple):
    """`planned` is the length of the grid, or 0 if only the first fit will tell."""

    learner: Learner
    task: Task
    planned: int
    points: Sequence[Point] = ({},)


def built_in(train_fun: Any) -> Solver | None:
    if train_fun is cv_glmnet:
        return Solver(cv_glmnet, cv_fitter)
    return SOLVERS.get(solver_name(train_fun) or "")


def is_ours(train_fun: Any) -> bool:
    return isinstance(train_fun, EstimatorPath) or built_in(train_fun) is not None


def from_functions(training: Call, predicting: Call, family: str | Family | None) -> Setup:
    """Our own paths read x in place. Other functions get copies of their rows."""
    train_fun, arguments = training.function, training.fixed | training.by_row
    x, y, weights, trained = arguments["x"], arguments["y"], arguments.get("weights"), arguments.get("family")
    if ours := built_in(train_fun):
        fitter = ours.fitter(arguments)
        truth = fitter.data
        if family is not None and family != truth.family:
            truth = Dataset.of(family, y, weights, drop_unused=True)
            _check_scorable(truth, fitter.data, y)
        params = {k: v for k, v in (predicting.fixed | predicting.by_row).items() if k != "newx"}
        if train_fun is not cv_glmnet and predicting.function is predict and set(params) <= {"type", "newoffset"}:
            return Setup(_in_place(fitter, arguments, params), Task.of(truth), fitter.options.nlambda)
        truth = replace(truth, x=None)
    else:
        check_row_numbers(x)
        if isinstance(train_fun, EstimatorPath):  # its pipeline may fill in missing values
            family = family or train_fun.family_for(y)
        else:
            check_complete(x, "x")
        # A user's function may have a `family` argument with names of its own.
        named = isinstance(trained, str) and trained in NAMED_FAMILIES
        if family is None and (named or isinstance(trained, Family) or callable(trained)):
            family = as_family(trained)
        truth = Dataset.of(family or "gaussian", y, weights, drop_unused=is_ours(train_fun))
    return Setup(FunctionLearner.of(training, predicting), Task.of(truth), len(training.fixed.get("lambda_", ())))


def _check_scorable(scored: Dataset, trained: Dataset, y: Any) -> None:
    families = (scored.family, trained.family)
    if scored.width != trained.width:
        raise InputError(f"family {scored.family!r} cannot score a fit of train_params' family {trained.family!r}.")
    if "binomial" in families and any(getattr(f, "is_binomial", False) for f in families) and has_columns(y):
        raise InputError(
            "y has two columns, of which family 'binomial' takes the second as success and a binomial() object "
            "the first. Use one of them for both family and train_params, or give y as labels with weights."
        )


def _in_place(fitter: Fitter, arguments: dict[str, Any], params: dict[str, Any]) -> PathLearner:
    data, newoffset = fitter.data, params.get("newoffset")
    check_glmnet_params(params, data.family)
    if newoffset is not None:
        if data.offset is None:
            raise InputError("predict_params has newoffset, but train_params has no offset.")
        newoffset = as_offset(newoffset, "newoffset", len(data), data.width, data.labels)
    return path_learner(fitter, arguments, newoffset=newoffset)


def _are_numbers(y: Any) -> bool:
    return read_column(y, "y").kind in ("double", "integer")


def _family_of(learner: Learner, y: Any) -> str:
    if is_survival(y):
        return "cox"
    named = learner.par_vals.get("family")
    if isinstance(named, str) and named in ("binomial", "multinomial"):
        return named
    if learner.type != "classif" and (learner.type is not None or _are_numbers(y)):
        return "gaussian"
    return "binomial" if len(as_factor(y, "y").drop_unused().levels) <= 2 else "multinomial"


def from_learner(given: Any, x: Any, y: Any, family: str | Family | None, parameters: dict[str, Any]) -> Setup:
    """For whatever `resample` takes as a learner. `parameters` are its own, with `weights` and `lambda_`."""
    from cvwrapr_py.formula.table import Table
    from cvwrapr_py.learners.make import as_learner
    from cvwrapr_py.tasks.features import Features

    if has_columns(y) and not is_survival(y):
        raise InputError("y has several columns, but this learner takes one label or number for each row.")
    weights, grid = parameters.pop("weights", None), parameters.pop("lambda_", None)
    learner = as_learner(given).with_parameters(parameters)
    truth = Dataset.of(family or _family_of(learner, y), y, weights, drop_unused=True)
    table, target = Table(with_names(x, "x"), argument="x"), Target.of(truth)
    takes_family = isinstance(learner, GlmnetLearner) and learner.type in (None, "regr")
    if takes_family and family is not None and target.type == "regr":  # as it does when it is a train_fun
        learner = learner.with_parameters({"family": learner.par_vals.get("family", family)})
    response = learner.target_names() or ()
    features = Features.read(table, [name for name in table.names if name not in response], "x")
    names = response or tuple(f"{name}_" if name in table else name for name in target.names)
    fit_weights = None if weights is None else as_weights(weights, len(truth), "y")
    task = Task(names[0], target._replace(names=names), truth, features, fit_weights)
    if family is None:
        task = replace(task, truth=replace(truth, family=learner.scored_family(task)))
    if grid is None:
        return Setup(learner, task, 0)
    if not learner.path_parameters:
        advice = "use estimator_path" if hasattr(given, "get_params") else "use tuneParams"
        raise InputTypeError(f"{learner.id} has no path for lambda_ to run along. To vary a parameter, {advice}.")
    name = "lambda_" if "lambda_" in learner.path_parameters else learner.path_parameters[0]
    values = np.unique(grid)[:: -1 if name in ("s", "lambda_") else 1]  # the simplest model first
    return Setup(learner, task, len(values), [{name: value} for value in values.tolist()])
