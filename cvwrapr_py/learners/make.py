"""`makeLearner`, and whatever else may stand for a learner."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

from cvwrapr_py.base.arguments import choice, nearest, number
from cvwrapr_py.base.generics import predict
from cvwrapr_py.engine.protocol import Learner
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.learners.coxph import CoxLearner
from cvwrapr_py.learners.estimator import EstimatorLearner
from cvwrapr_py.learners.estimator_path import EstimatorPath
from cvwrapr_py.learners.formula import FormulaLearner
from cvwrapr_py.learners.functions import Call, FunctionLearner
from cvwrapr_py.learners.glmnet import GlmnetLearner
from cvwrapr_py.learners.named import named_learners
from cvwrapr_py.learners.solvers import solver_name
from cvwrapr_py.regression.cox.model import CoxModel
from cvwrapr_py.regression.fitted_model import FittedModel

# What stands in for mlr's other learners, in scikit-learn. The nearest of our names would be another model.
_IN_SCIKIT_LEARN = {
    ("rpart", "ctree", "J48", "C50"): "DecisionTree",
    ("randomForest", "ranger", "cforest", "randomForestSRC"): "RandomForest",
    ("gbm", "xgboost", "blackboost"): "GradientBoosting",
    ("nnet", "neuralnet"): "MLP",
    ("knn", "fnn", "IBk"): "KNeighbors",
    ("ada", "boosting"): "AdaBoost",
}
_OTHERS = "svm ksvm multinom binomial probit glm rda mda fda sda plr earth mars gausspr lssvm pcr plsr cubist"


def _unknown(name: str) -> InputError:
    kind, _, method = name.rpartition(".")
    stand_in = next((stem for methods, stem in _IN_SCIKIT_LEARN.items() if method in methods), None)
    if stand_in and kind != "surv":
        hint = f" In its place, pass scikit-learn's {stand_in}{'Regressor' if kind == 'regr' else 'Classifier'}()."
    elif stand_in or (kind and method in _OTHERS.split()):
        hint = " It is one of mlr's that is not built in."
    else:
        hint = nearest(name if kind else f"classif.{name}", named_learners())
    return InputError(
        f"There is no learner named {name!r}.{hint} The names are {sorted(named_learners())}. "
        "For another method, pass a scikit-learn estimator or a fitted formula model."
    )


def _from_function(function: Any) -> Learner:
    if isinstance(function, functools.partial) and not function.args:
        return as_learner(function.func).with_parameters(function.keywords)
    if isinstance(function, EstimatorPath):
        return EstimatorLearner.of(function.estimator, function.param)
    if solver := solver_name(function):
        return GlmnetLearner(id=solver, solver=solver, style="contrasts")
    ours = getattr(function, "__module__", "").startswith("cvwrapr_py.") and not hasattr(function, "__self__")
    if ours and (name := getattr(function, "__name__", "")) in named_learners():
        return named_learners()[name]
    return FunctionLearner.of(Call(function, {}, {}), Call(predict, {}, {}))


def as_learner(learner: Any) -> Learner:
    """A result whose making can be repeated says how, with a method `as_learner`."""
    if isinstance(learner, Learner):
        return learner
    if isinstance(learner, str):
        if learner not in named_learners():
            raise _unknown(learner)
        return named_learners()[learner]
    if isinstance(learner, CoxModel):
        return CoxLearner.of(learner.recipe)
    if isinstance(learner, FittedModel):
        return FormulaLearner.of(learner.recipe)
    if not isinstance(learner, type):
        if hasattr(learner, "as_learner"):
            return learner.as_learner()
        if hasattr(learner, "get_params"):
            return EstimatorLearner.of(learner)
        if callable(learner):
            return _from_function(learner)
    found = f"the class {learner.__name__}" if isinstance(learner, type) else f"a {type(learner).__name__}"
    raise InputTypeError(
        "learner must be a name such as 'classif.lda', a result of makeLearner or makeTuneWrapper, a scikit-learn "
        f"estimator such as Ridge(), a formula model, or a train_fun such as glmnet, not {found}."
    )


def _threshold(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {label: number(item, "predict_threshold", 0, 1) for label, item in value.items()}
    return number(value, "predict_threshold", 0, 1)


def makeLearner(
    cl: Any = None,
    id: str | None = None,
    predict_type: Literal["response", "prob"] | None = None,
    predict_threshold: Any = None,
    *,
    par_vals: Mapping[str, Any] | None = None,
    **parameters: Any,
) -> Learner:
    """Give a learner an id and parameters.

    Parameters
    ----------
    cl : learner
        One of mlr's names, a scikit-learn estimator, a fitted formula model, a `train_fun` such as `glmnet` or your
        own, or another learner. It may also be passed as `name`.
    id : str, optional
        Its name in results.
    predict_type : {"response", "prob"}, optional
        With "prob", a classifier's predictions hold probabilities, and the likeliest class is chosen.
    predict_threshold : float or dict, optional
        Moves that choice. It is a number for the positive class, or a dict by class.
    par_vals : dict, optional
        The learner's parameters by name.
    **parameters
        More of them. A path takes `s`, the point to predict at, and your own `train_fun` takes `predict_fun`.

    Returns
    -------
    Learner

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.makeLearner("classif.kknn", k=3).par_vals
    {'k': 3}
    """
    learner = as_learner(parameters.pop("name", None) if cl is None else cl)
    if not isinstance(par_vals, Mapping | None):
        raise InputTypeError(f"par_vals must be a dict of parameters by name, not a {type(par_vals).__name__}.")
    learner = learner.with_parameters(par_vals or {}).with_parameters(parameters)
    if id is not None:
        if not isinstance(id, str) or not id:
            raise InputTypeError(f"id must be text, not {id!r}.")
        learner = replace(learner, id=id, longer_id=None)
    if predict_threshold is not None:
        learner, predict_type = replace(learner, predict_threshold=_threshold(predict_threshold)), "prob"
    if predict_type is not None:
        kinds = ("response", "prob") if learner.type in (None, "classif") else ("response",)
        learner = replace(
            learner, predict_type=choice(predict_type, f"predict_type of a {learner.type} learner", kinds)
        )
    return learner
