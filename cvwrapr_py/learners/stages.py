"""Boosting as a path: the first k rounds of one fit are the model that k rounds would give."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.errors import InputError
from cvwrapr_py.learners.estimator_parts import last_step, libraries

_ROUNDS = {
    "GradientBoostingRegressor": "n_estimators",
    "GradientBoostingClassifier": "n_estimators",
    "GradientBoostingSurvivalAnalysis": "n_estimators",
    "HistGradientBoostingRegressor": "max_iter",
    "HistGradientBoostingClassifier": "max_iter",
    "AdaBoostRegressor": "n_estimators",
    "AdaBoostClassifier": "n_estimators",
    "LGBMModel": "n_estimators",
    "XGBModel": "n_estimators",
}
_LIBRARIES = ("sklearn", "sksurv", "lightgbm", "xgboost")
_CHANGING = ("dropout_rate", "rate_drop", "one_drop", "early_stopping_rounds", "callbacks", "warm_start")
# How LightGBM's other names for n_estimators begin. Any of them overrides it.
_COUNTS = ("num_iter", "num_round", "num_boost", "num_tree", "n_iter", "nrounds", "max_iter")


def _rounds_stand(model: Any) -> bool:
    """Whether later rounds leave earlier ones as they were. Dropout does not, and a forest has no rounds."""
    settings = model.get_params(deep=False)
    boosters = {settings.get(name) for name in ("booster", "boost", "boosting", "boosting_type")}
    changing = any(settings.get(name) for name in _CHANGING)
    other_count = "lightgbm" in libraries(model) and any(name.startswith(_COUNTS) for name in settings)
    forest = type(model).__name__.startswith("XGBRF")
    times = "sksurv" in libraries(model) and settings["loss"] != "coxph"
    return boosters <= {None, "gbtree", "gbdt", "goss"} and not (changing or other_count or forest or times)


def stage_parameter(estimator: Any) -> str | None:
    """The parameter that counts its rounds, if one fit gives every smaller count."""
    prefix, model = last_step(estimator)
    name = next((_ROUNDS[kind.__name__] for kind in type(model).__mro__ if kind.__name__ in _ROUNDS), None)
    # A subclass that predicts in its own way has no stages that we know of.
    methods = [getattr(type(model), method) for method in ("predict", "predict_proba") if hasattr(type(model), method)]
    inherited = all(getattr(method, "__module__", "").startswith(_LIBRARIES) for method in methods)
    return prefix + name if name and inherited and _rounds_stand(model) else None


def round_counts(values: Floats, name: str, most: float = math.inf) -> list[int]:
    if values.min() < 1 or (values % 1).any():
        raise InputError(f"{name} counts rounds of boosting, so its values must be whole numbers from 1.")
    if values.max() > most:
        raise InputError(f"{name} has {values.max():g}, but only {most} rounds of boosting were fitted.")
    return values.astype(int).tolist()


def staged(model: Any, x: Any, method: str, counts: Sequence[int]) -> list[Any]:
    """What `method` gives after each of these counts of rounds."""
    while hasattr(model, "steps"):
        x = model[:-1].transform(x) if len(model.steps) > 1 else x
        model = model.steps[-1][1]
    if "lightgbm" in libraries(model):
        return [getattr(model, method)(x, num_iteration=count) for count in counts]
    if "xgboost" in libraries(model):
        return [getattr(model, method)(x, iteration_range=(0, count)) for count in counts]
    wanted, found, last = set(counts), {}, None
    for count, last in enumerate(getattr(model, f"staged_{method}")(x), 1):
        if count in wanted:
            found[count] = last.copy()
    return [found.get(count, last) for count in counts]  # it may have stopped early
