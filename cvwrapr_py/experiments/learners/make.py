"""`makeLearner`, and whatever else may stand for a learner."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from cvwrapr_py.base.arguments import choice, nearest, number
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.experiments.learners.base import Learner
from cvwrapr_py.experiments.learners.estimators import EstimatorLearner
from cvwrapr_py.experiments.learners.formulas import RecipeLearner
from cvwrapr_py.experiments.learners.named import METHODS, NamedLearner
from cvwrapr_py.regression.model import FormulaModel


def as_learner(learner: Any) -> Learner:
    if isinstance(learner, Learner):
        return learner
    if isinstance(learner, str):
        if learner not in METHODS:
            same = [name for name in METHODS if name.partition(".")[2] == learner]
            hint = f" Did you mean {same[0]!r}?" if same else nearest(learner, METHODS)
            raise InputError(
                f"There is no learner named {learner!r}.{hint} The names are {sorted(METHODS)}. "
                "For another method, pass a scikit-learn estimator."
            )
        return NamedLearner(id=learner, type=learner.partition(".")[0], name=learner)
    if isinstance(learner, FormulaModel):
        return RecipeLearner.of(learner.recipe)
    if hasattr(learner, "get_params") and not isinstance(learner, type):
        return EstimatorLearner.of(learner)
    found = f"the class {learner.__name__}" if isinstance(learner, type) else f"a {type(learner).__name__}"
    raise InputTypeError(
        "learner must be a name such as 'classif.lda', a result of makeLearner or makeTuneWrapper, a scikit-learn "
        f"estimator such as Ridge(), or a model from lm, glm or stepAIC, not {found}."
    )


def _threshold(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {label: number(item, "predict_threshold", 0, 1) for label, item in value.items()}
    return number(value, "predict_threshold", 0, 1)


def makeLearner(
    cl: Any = None,
    id: str | None = None,
    predict_type: str | None = None,
    predict_threshold: Any = None,
    *,
    par_vals: Mapping[str, Any] | None = None,
    **parameters: Any,
) -> Learner:
    """A learner with an id and parameters. `cl` (or `name`) is one of mlr's names, or any other kind of learner.

    With `predict_type="prob"` a classifier's predictions hold probabilities, and the likeliest class is
    chosen. `predict_threshold` moves that choice: a number for the positive class, or a dict by class.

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
        kinds = ("response", "prob") if learner.type == "classif" else ("response",)
        learner = replace(
            learner, predict_type=choice(predict_type, f"predict_type of a {learner.type} learner", kinds)
        )
    return learner
