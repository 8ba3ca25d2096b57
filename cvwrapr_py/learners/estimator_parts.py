"""What a scikit-learn estimator is made of, and what it takes."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

from cvwrapr_py.base.arguments import nearest
from cvwrapr_py.base.optional import require
from cvwrapr_py.errors import InputError
from cvwrapr_py.families.distributions import Family, Gamma, tweedie

_COX_MODELS = ("CoxPHSurvivalAnalysis", "CoxnetSurvivalAnalysis", "GlmnetCox")
# The power of the mean in the variance, by what scikit-learn, LightGBM, XGBoost and glum call a model or its loss.
_POWERS = {"PoissonRegressor": 1, "poisson": 1, "count:poisson": 1, "GammaRegressor": 2, "gamma": 2, "reg:gamma": 2}
_POWERS |= {"inverse.gaussian": 3}


def last_step(estimator: Any) -> tuple[str, Any]:
    """The model at the end of any pipelines, and the prefix of its parameters."""
    prefix = ""
    while hasattr(estimator, "steps"):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def wrapped(model: Any) -> Any:
    """The model that a search or a feature selector holds, fitted if it can be. None for any other."""
    if not hasattr(model, "estimator") or hasattr(model, "n_estimators"):  # an ensemble is a model of its own
        return None
    return getattr(model, "best_estimator_", getattr(model, "estimator_", model.estimator))


def innermost(estimator: Any) -> Any:
    """The model inside any pipelines, searches and feature selectors: the fitted one, if there is one."""
    model = last_step(estimator)[1]
    return model if (inner := wrapped(model)) is None else innermost(inner)


def innermost_names(fitted: Any, names: Sequence[str] | None) -> Sequence[str] | None:
    """Those of the columns that `innermost` is given, after any steps and selectors. None if one does not tell."""
    if hasattr(fitted, "steps"):
        changes, inner = [step for _, step in fitted.steps[:-1] if hasattr(step, "transform")], fitted.steps[-1][1]
    elif (inner := wrapped(fitted)) is not None:
        changes = [fitted] if hasattr(fitted, "get_support") else []
    else:
        return names
    for step in changes:
        if not hasattr(step, "get_feature_names_out"):
            return None
        names = list(step.get_feature_names_out(names))
    return innermost_names(inner, names)


def proportional_hazards(estimator: Any) -> bool:
    model = innermost(estimator)
    return type(model).__name__ in _COX_MODELS or getattr(model, "loss", None) == "coxph"


def libraries(estimator: Any) -> set[str]:
    """Those that its class, and the classes that it derives from, come from."""
    return {kind.__module__.partition(".")[0] for kind in type(estimator).__mro__}


def regression_family(estimator: Any) -> str | Family:
    """The family whose deviance a regressor minimises."""
    model = innermost(estimator)
    settings = model.get_params(deep=False)
    if isinstance(settings.get("family"), Family):
        return settings["family"]
    names = [kind.__name__ for kind in type(model).__mro__]
    names += [
        settings[key] for key in ("loss", "objective", "criterion", "family") if isinstance(settings.get(key), str)
    ]
    power = next((_POWERS[name] for name in names if name in _POWERS), 0)
    if "TweedieRegressor" in names:
        power = settings["power"]
    elif {"tweedie", "reg:tweedie"} & set(names):
        power = settings.get("tweedie_variance_power", 1.5)
    if power < 1:
        return "gaussian"
    return "poisson" if power == 1 else Gamma("log") if power == 2 else tweedie(power)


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
    parameters = inspect.signature(model.fit).parameters
    name: str | None = "sample_weight"
    if name not in parameters and not any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
        return None
    if hasattr(model, "param_grid") or hasattr(model, "param_distributions"):  # a search passes the name on as it is
        name = weight_argument(model.estimator)
    if name is None or require("sklearn").get_config()["enable_metadata_routing"]:
        return name
    return prefix + name


def check_parameter(estimator: Any, param: str, argument: str) -> None:
    if param not in (known := estimator.get_params()):
        within = [name for name in known if name.endswith(f"__{param}")]
        hint = f" Did you mean {within[-1]!r}?" if within else nearest(param, known)
        raise InputError(f"{argument} {param!r} is not a parameter of {type(estimator).__name__}.{hint}")
