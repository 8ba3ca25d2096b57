"""Any scikit-learn estimator as a path over one of its parameters."""

from __future__ import annotations

import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvwrapr_py.base.arguments import choice, nearest
from cvwrapr_py.base.arrays import Floats, Frozen
from cvwrapr_py.base.optional import require
from cvwrapr_py.data.labels import as_factor, match_labels
from cvwrapr_py.data.numeric import as_grid, as_weights
from cvwrapr_py.data.tables import has_columns, is_pandas, list_as_array
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.families.distributions import to_scored_response
from cvwrapr_py.measures.cvwrapr import MEASURES, Measure
from cvwrapr_py.survival.surv import as_structured, as_surv, is_survival

_COX_MODELS = ("CoxPHSurvivalAnalysis", "CoxnetSurvivalAnalysis", "GlmnetCox")


def last_step(estimator: Any) -> tuple[str, Any]:
    """The model at the end of any pipelines, and the prefix of its parameters."""
    prefix = ""
    while hasattr(estimator, "steps"):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def _innermost(estimator: Any) -> Any:
    """The model inside any pipelines and searches."""
    model = last_step(estimator)[1]
    return _innermost(model.estimator) if hasattr(model, "cv") and hasattr(model, "estimator") else model


def _proportional_hazards(estimator: Any) -> bool:
    model = _innermost(estimator)
    return type(model).__name__ in _COX_MODELS or getattr(model, "loss", None) == "coxph"


def _copy(x: Any) -> Any:
    """A step may work in place, and the next model needs the same data."""
    return x.copy() if hasattr(x, "copy") else x


def _estimators_in(value: Any) -> list[Any]:
    if isinstance(value, list | tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        return [part for item in items for part in _estimators_in(item)]
    return [value] if hasattr(value, "get_params") and not isinstance(value, type) else []


def children(estimator: Any) -> list[Any]:
    """The estimators in its parameters, steps and grids. What a frozen one holds is the caller's, and is not fitted."""
    return [] if type(estimator).__name__ == "FrozenEstimator" else _estimators_in(estimator.get_params(deep=False))


def parts(estimator: Any) -> list[Any]:
    """It and every estimator inside it."""
    return [estimator, *(part for child in children(estimator) for part in parts(child))]


def seeded(estimator: Any, seed: int = 0) -> Any:
    """A clone in which nothing seeds itself, which would give other numbers on each run and each worker."""
    model = require("sklearn.base").clone(estimator)
    for part in parts(model):
        for holder in (part, vars(part).get("cv")):
            if holder is not None and getattr(holder, "__dict__", {}).get("random_state", 0) is None:
                holder.random_state = seed
    return model


def weight_argument(estimator: Any) -> str | None:
    """The name under which `fit` takes weights, if it does."""
    prefix, model = last_step(estimator)
    parameters, name = inspect.signature(model.fit).parameters, "sample_weight"
    if name not in parameters and not any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
        return None
    if hasattr(model, "param_grid") or hasattr(model, "param_distributions"):  # a search passes the name on as it is
        name = weight_argument(model.estimator) or ""
    routed = require("sklearn").get_config()["enable_metadata_routing"]
    return None if not name else name if routed else prefix + name


def check_parameter(estimator: Any, param: str, argument: str) -> None:
    if param not in (known := estimator.get_params()):
        within = [name for name in known if name.endswith(f"__{param}")]
        hint = f" Did you mean {within[-1]!r}?" if within else nearest(param, known)
        raise InputError(f"{argument} {param!r} is not a parameter of {type(estimator).__name__}.{hint}")


def probabilities(model: Any, newx: Any) -> Floats:
    """Without `predict_proba`, numbers in [0, 1] that give the model's classes and, for two, its ranking."""
    if hasattr(model, "predict_proba"):
        return model.predict_proba(newx)
    if len(model.classes_) == 2 and hasattr(model, "decision_function"):
        score = np.arctan(model.decision_function(newx)) / np.pi
        return 0.5 + np.column_stack([-score, score])
    return (model.predict(newx)[:, None] == model.classes_).astype(float)


def risk_scores(model: Any, newx: Any) -> Floats:
    """Larger means an earlier event. For a Cox model they are log relative risks."""
    score = model.predict(newx)
    return score if getattr(_innermost(model), "_predict_risk_score", True) else -score


def risks(model: Any, newx: Any) -> Floats:
    """Relative risks, or for other survival models positive numbers in the order of risk."""
    score = risk_scores(model, newx)
    return to_scored_response("cox", score) if _proportional_hazards(model) else np.exp(np.arcsinh(score))


@dataclass(frozen=True, eq=False)
class EstimatorFit(Frozen):
    """A fitted estimator for each value in `lambda_`. `classnames` labels a classifier's predictions."""

    lambda_: Any
    estimators: tuple[Any, ...]
    survival: bool
    classnames: tuple[Any, ...] | None

    def predict(self, newx: Any, s: Any = None, type: str = "response") -> Floats:
        """Means, risks, or (rows, classes, s) probabilities in the order of `classnames`.

        A scalar `s` drops the last axis.
        """
        choice(type, "type", ["response"])
        fitted = dict(zip(self.lambda_.tolist(), self.estimators, strict=True))
        values = self.lambda_.tolist() if s is None else as_grid(s, "s").tolist()
        for value in (value for value in values if value not in fitted):
            raise InputError(f"s has {value}, but the estimator was fitted only at {list(fitted)}.")
        method = risks if self.survival else probabilities if self.classnames else lambda m, x: m.predict(x)
        out = np.stack([method(fitted[value], _copy(newx)) for value in values], axis=-1)
        if self.classnames:  # y's own order, which is not scikit-learn's
            out = out[:, np.array(match_labels(self.classnames, self.estimators[0].classes_.tolist()))]
        return out[..., 0] if s is not None and np.ndim(s) == 0 else out

    def to_frame(self) -> Any:
        import pandas as pd

        return pd.DataFrame({"lambda_": self.lambda_, "estimator": pd.Series(self.estimators, dtype=object)})


@dataclass(frozen=True, eq=False)
class EstimatorPath:
    """The `train_fun` that `estimator_path` makes."""

    estimator: Any
    param: str
    simpler: str

    def __call__(self, x: Any, y: Any, lambda_: Any = None, weights: Any = None, **fit_params: Any) -> EstimatorFit:
        if lambda_ is None:
            raise InputError(f"lambda_ is needed: the values of {self.param!r} to try.")
        grid = np.unique(as_grid(lambda_, "lambda_"))[:: -1 if self.simpler == "larger" else 1]
        target = self._target(y)
        if weights is not None:
            if (argument := weight_argument(self.estimator)) is None:
                name = type(last_step(self.estimator)[1]).__name__
                raise InputError(f"weights were given, but {name}.fit takes no sample_weight.")
            fit_params[argument] = as_weights(weights, len(target), "y")
        models = [seeded(self.estimator).set_params(**{self.param: value}) for value in grid.tolist()]
        for model in models:
            model.fit(_copy(x), target, **fit_params)
        classes = as_factor(y, "y").drop_unused().levels if self._is_classifier else None
        return EstimatorFit(grid, tuple(models), is_survival(y), classes)

    def _target(self, y: Any) -> Any:
        if is_survival(y):
            return as_structured(as_surv(y))
        if not has_columns(y):
            return y if is_pandas(y) and y.ndim == 1 else np.ravel(list_as_array(y))
        if self._is_classifier:
            raise InputError("y has several columns, but a scikit-learn classifier needs one label for each row.")
        return y

    @property
    def _is_classifier(self) -> bool:
        return bool(require("sklearn.base").is_classifier(self.estimator))

    def family_for(self, y: Any) -> str:
        if is_survival(y):
            return "cox"
        if self._is_classifier:
            return "binomial" if len(set(self._target(y))) <= 2 else "multinomial"
        return "mgaussian" if has_columns(y) else "gaussian"

    def check_measure(self, y: Any, measure: Measure) -> None:
        """Some models only rank or choose, and their numbers must not be scored as more than that."""
        name, ranks = type(last_step(self.estimator)[1]).__name__, measure.kind == "fold"
        if is_survival(y) and not ranks and not _proportional_hazards(self.estimator):
            raise InputError(f"{name} gives no relative risks, so type_measure must be 'C'.")
        chooses = measure is MEASURES["binomial"]["class"]
        scores = hasattr(self.estimator, "decision_function")
        if self._is_classifier and not hasattr(self.estimator, "predict_proba") and not (chooses or (ranks and scores)):
            allowed = "'class' or 'auc'" if scores else "'class'"
            raise InputError(f"{name} has no predict_proba, so type_measure must be {allowed}.")


def estimator_path(estimator: Any, param: str, *, simpler: str) -> EstimatorPath:
    """A `train_fun` that fits a scikit-learn regressor, classifier or survival model at each value of `param`.

    `simpler` is "larger" or "smaller": which values give the simpler model. The grid is sorted by it.
    In a pipeline, name the step too, as in "model__alpha".

    >>> import cvwrapr_py as cw
    >>> from sklearn.linear_model import Ridge
    >>> train = cw.estimator_path(Ridge(), "alpha", simpler="larger")
    >>> train([[0], [1], [2]], [0, 1, 2], lambda_=[1, 10]).lambda_
    array([10,  1])
    """
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        raise InputTypeError(f"estimator must be a scikit-learn estimator, such as Ridge(), not {estimator!r}.")
    check_parameter(estimator, param, "param")
    return EstimatorPath(
        require("sklearn.base").clone(estimator), param, choice(simpler, "simpler", ("larger", "smaller"))
    )
