"""`glmnet` and `cv_glmnet` on a task."""

from __future__ import annotations

import pickle
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.cv.cv_glmnet import cv_glmnet
from cvwrapr_py.experiments.learners.base import Predictor, Training
from cvwrapr_py.penalised.glmnet import DEFAULTS, glmnet
from cvwrapr_py.tasks.features import Encoder, Features

# mlr lists these among a learner's parameters, and hands them to glmnet.control.
CONTROLS = ("fdev", "devmax", "eps", "big", "mnlam", "pmin", "exmx", "prec", "mxit")
PATH_PARAMETERS = (*(name for name in DEFAULTS if name not in ("x", "y", "weights", "offset")), *CONTROLS, "gamma")
CV_PARAMETERS = (*PATH_PARAMETERS, "nfolds", "type_measure", "grouped", "alignment")


@dataclass(frozen=True, eq=False)
class Penalised(Predictor):
    encoder: Encoder
    model: Any
    kind: str
    at: dict[str, Any]

    @property
    def fit(self) -> Any:
        return self.model

    def predict(self, data: Features, rows: Ints) -> Floats:
        scale = "link" if self.kind == "surv" else "response"
        values = self.model.predict(self.encoder.matrix(data, rows), type=scale, **self.at)
        return np.column_stack([1 - values, values]) if self.kind == "classif" and values.ndim == 1 else values


def _arguments(training: Training, parameters: dict[str, Any]) -> dict[str, Any]:
    task, (encoder, x), y = training.task, training.design("indicators"), training.y
    family = "cox" if task.type == "surv" else "gaussian"
    if task.type == "classif":
        family = "binomial" if len(task.class_levels) == 2 else "multinomial"
        y = pd.Categorical.from_codes(y, training.labels)
    arguments = {"x": pd.DataFrame(x, columns=encoder.names, copy=False), "y": y, "weights": training.weights}
    if controls := {name: parameters[name] for name in CONTROLS if name in parameters}:
        parameters = parameters | {"control": {**parameters.get("control", {}), **controls}}
    return arguments | {"family": family} | {name: v for name, v in parameters.items() if name not in CONTROLS}


def _shared(training: Training, function: Any, parameters: dict[str, Any], **more: Any) -> Any:
    """Candidates that differ only in `s` share one path."""

    def fit() -> Any:
        return function(**_arguments(training, parameters), **more)

    if any(map(callable, parameters.values())):
        return fit()
    return training.once((function, pickle.dumps(parameters)), fit)


def path(training: Training, s: float = 0.01, gamma: float = 1, **parameters: Any) -> Penalised:
    model = _shared(training, glmnet, parameters)
    return Penalised(training.design("indicators")[0], model, training.task.type, {"s": s, "gamma": gamma})


def validated_path(training: Training, s: float | str = "lambda.1se", **parameters: Any) -> Penalised:
    if (groups := training.groups) is not None:
        parameters = {"nfolds": max(min(10, len(np.unique(groups))), 3)} | parameters
    model = _shared(training, cv_glmnet, parameters, groups=groups, rng=training.stream(), progress=False)
    return Penalised(training.design("indicators")[0], model, training.task.type, {"s": s})
