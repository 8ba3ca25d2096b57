"""caret's names for models: the learner behind each, its tuning parameters and its default candidates."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from cvwrapr_py.base.arguments import nearest
from cvwrapr_py.caret import stand_ins
from cvwrapr_py.caret.grids import Point, crossed, paired
from cvwrapr_py.engine.protocol import Learner
from cvwrapr_py.errors import InputError
from cvwrapr_py.learners.every_feature import EveryFeature
from cvwrapr_py.learners.glmnet import GlmnetLearner
from cvwrapr_py.learners.make import as_learner
from cvwrapr_py.learners.subsets import SubsetsLearner
from cvwrapr_py.penalised.glmnet import glmnet
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.tasks.task import Task

MethodName = Literal[
    "lm",
    "glm",
    "glmnet",
    "lmStepAIC",
    "glmStepAIC",
    "leapForward",
    "leapBackward",
    "leapSeq",
    "lda",
    "qda",
    "knn",
    "rf",
    "rpart",
    "gbm",
]
UNTUNED = {"parameter": "none"}
# Given the task, tuneLength, the stream, and whether the search is random.
Candidates = Callable[[Task, int, RNG, bool], list[Point]]


class Method(NamedTuple):
    """`parameters` has caret's title for each. `arguments` makes a candidate into parameters of the learner.

    `simplest` orders the candidates: by each parameter in turn, upwards for 1 and downwards for -1.
    Candidates that differ only in `path` count as one fit, of which caret draws a seed for each.
    """

    label: str
    learner: Callable[[Task, dict[str, Any]], Learner]
    types: tuple[str, ...] = ("regr", "classif")
    parameters: Mapping[str, str] = {"parameter": "parameter"}
    candidates: Candidates = lambda *_: [UNTUNED]
    arguments: Callable[[Point, Task], Point] = lambda point, _: {} if point == UNTUNED else point
    simplest: Mapping[str, int] = {}
    path: str | None = None
    stand_in: bool = False


def _regression(task: Task, given: dict[str, Any], id: str) -> Learner:
    generalised = id.startswith("glm")
    # caret gives the second class to a probability of exactly a half.
    threshold = 0.5 + 1e-13 if len(task.class_levels) == 2 else None
    learner = EveryFeature(
        id=id, type=task.type, generalised=generalised, stepwise=id.endswith("AIC"), predict_threshold=threshold
    )
    return learner.with_parameters(given)


def _named(task: Task, given: dict[str, Any], name: str) -> Learner:
    return as_learner(name).with_parameters(given)


def _glmnet(task: Task, given: dict[str, Any]) -> Learner:
    if task.type == "classif" and given.get("family") == task.target.family:
        given = {name: value for name, value in given.items() if name != "family"}
    return GlmnetLearner(id="glmnet", type=task.type, style="contrasts").with_parameters(given)


def _glmnet_candidates(task: Task, length: int, rng: RNG, random: bool) -> list[Point]:
    """The inner lambdas of a short path at alpha 0.5, which caret fits without weights or other arguments."""
    if random:
        return paired({"alpha": rng.runif(length), "lambda": 2 ** rng.runif(length, -10, 3)})
    rows = np.arange(task.size)
    x = task.features.encoder("contrasts", rows).matrix(task.features, rows)
    family: Any = task.target.family
    lambdas = glmnet(x, task.y, family=family, alpha=0.5, nlambda=length + 2).lambda_
    return crossed({"alpha": np.linspace(0.1, 1, length), "lambda": lambdas[1:-1]})


def _subsets(task: Task, given: dict[str, Any], search: str) -> Learner:
    for name in {"method", "nbest"} & set(given):
        raise InputError(f"{name} is set by train's method, so it cannot be passed on to regsubsets.")
    return SubsetsLearner(id="regsubsets", type="regr").with_parameters(given | {"method": search})


def _subset_sizes(task: Task, length: int, rng: RNG, random: bool) -> list[Point]:
    if not random:
        return paired({"nvmax": range(2, length + 2)})
    width = len(task.features.values)
    return paired({"nvmax": np.unique(rng.sample(range(2, width) if width > 3 else 2, length, replace=True))})


def _leap(label: str, search: str) -> Method:
    return Method(
        f"Linear Regression with {label} Selection",
        functools.partial(_subsets, search=search),
        types=("regr",),
        parameters={"nvmax": "Maximum Number of Predictors"},
        candidates=_subset_sizes,
        simplest={"nvmax": 1},
        path="nvmax",
    )


METHODS: dict[str, Method] = {
    "lm": Method(
        "Linear Regression",
        functools.partial(_regression, id="lm"),
        types=("regr",),
        parameters={"intercept": "intercept"},
        candidates=lambda *_: [{"intercept": True}],
        simplest={"intercept": 1},
    ),
    "glm": Method("Generalized Linear Model", functools.partial(_regression, id="glm")),
    "lmStepAIC": Method(
        "Linear Regression with Stepwise Selection", functools.partial(_regression, id="lmStepAIC"), ("regr",)
    ),
    "glmStepAIC": Method(
        "Generalized Linear Model with Stepwise Feature Selection", functools.partial(_regression, id="glmStepAIC")
    ),
    "glmnet": Method(
        "glmnet",
        _glmnet,
        parameters={"alpha": "Mixing Percentage", "lambda": "Regularization Parameter"},
        candidates=_glmnet_candidates,
        arguments=lambda point, _: {"alpha": point["alpha"], "s": point["lambda"]},
        simplest={"lambda": -1, "alpha": 1},
        path="lambda",
    ),
    "leapForward": _leap("Forward", "forward"),
    "leapBackward": _leap("Backwards", "backward"),
    "leapSeq": _leap("Stepwise", "seqrep"),
    "lda": Method("Linear Discriminant Analysis", functools.partial(_named, name="classif.lda"), ("classif",)),
    "qda": Method("Quadratic Discriminant Analysis", functools.partial(_named, name="classif.qda"), ("classif",)),
    "knn": Method(
        "k-Nearest Neighbors",
        stand_ins.neighbours,
        parameters={"k": "#Neighbors"},
        candidates=stand_ins.neighbour_counts,
        arguments=stand_ins.neighbour_arguments,
        simplest={"k": -1},
        stand_in=True,
    ),
    "rf": Method(
        "Random Forest",
        stand_ins.forest,
        parameters={"mtry": "#Randomly Selected Predictors"},
        candidates=stand_ins.forest_widths,
        arguments=stand_ins.forest_arguments,
        simplest={"mtry": 1},
        stand_in=True,
    ),
    "rpart": Method(
        "CART",
        stand_ins.tree,
        parameters={"cp": "Complexity Parameter"},
        candidates=stand_ins.tree_complexities,
        arguments=stand_ins.tree_arguments,
        simplest={"cp": -1},
        path="cp",
        stand_in=True,
    ),
    "gbm": Method(
        "Stochastic Gradient Boosting",
        stand_ins.boosting,
        parameters={
            "n.trees": "# Boosting Iterations",
            "interaction.depth": "Max Tree Depth",
            "shrinkage": "Shrinkage",
            "n.minobsinnode": "Min. Terminal Node Size",
        },
        candidates=stand_ins.boosting_candidates,
        arguments=stand_ins.boosting_arguments,
        simplest={"n.trees": 1, "interaction.depth": 1, "shrinkage": 1},
        path="n.trees",
        stand_in=True,
    ),
}


def read_method(method: Any) -> str | Learner:
    """One of caret's names, or else any learner."""
    if not isinstance(method, str) or "." in method:
        return as_learner(method)
    if method not in METHODS:
        raise InputError(
            f"train has no method {method!r}.{nearest(method, METHODS)} It has {list(METHODS)}. "
            "For another model, pass a scikit-learn estimator as method."
        )
    return method


def method_of(method: str | Learner) -> Method:
    """A learner has whatever parameters `tuneGrid` names, and its candidates are simplest first as they are given."""
    if isinstance(method, str):
        return METHODS[method]
    types = ("regr", "classif") if method.type is None else (method.type,)
    return Method(method.id, lambda _, given: method.with_parameters(given), types, parameters={})
