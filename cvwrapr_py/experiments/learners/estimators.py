"""Any scikit-learn estimator as a learner."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.data.labels import label_array, match_labels
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.experiments.learners.base import Learner, Predictor, Training
from cvwrapr_py.experiments.learners.inner_folds import keep_groups_together
from cvwrapr_py.learners.estimator_path import check_parameter, last_step, parts, risk_scores, seeded, weight_argument
from cvwrapr_py.survival.surv import as_structured
from cvwrapr_py.tasks.features import Encoder, Features
from cvwrapr_py.tasks.task import Task


def _steps(estimator: Any) -> list[Any]:
    """The estimators that see exactly the rows that this one is given."""
    return (
        [part for _, step in estimator.steps for part in _steps(step)] if hasattr(estimator, "steps") else [estimator]
    )


def _completed(estimator: Any) -> Any:
    """A clone in which stacks have their default last model, without which they show neither `predict` nor its cv."""
    from sklearn.base import clone, is_classifier

    for part in parts(estimator := clone(estimator)):
        if vars(part).get("final_estimator", "none") is None:
            from sklearn.linear_model import LogisticRegression, RidgeCV

            part.final_estimator = LogisticRegression() if is_classifier(part) else RidgeCV()
    return estimator


def _input(encoder: Encoder | None, takes: str, data: Features, rows: Ints) -> Any:
    if encoder is None:
        frame = data.frame.take(rows).reset_index(drop=True)
        return frame.astype(dict.fromkeys(data.factors, "category")) if takes == "categories" else frame
    x = encoder.matrix(data, rows)
    return x if takes == "array" else pd.DataFrame(x, columns=encoder.names, copy=False)


@dataclass(frozen=True, eq=False)
class FittedEstimator(Predictor):
    votes = True  # its own `predict` decides, since it may have a threshold of its own
    model: Any
    encoder: Encoder | None
    takes: str
    kind: str
    labels: list[Any]

    @property
    def fit(self) -> Any:
        return self.model

    def predict(self, data: Features, rows: Ints) -> Floats:
        x = _input(self.encoder, self.takes, data, rows)
        if self.kind == "surv":
            return np.asarray(risk_scores(self.model, x), float)
        values = np.asarray(self.model.predict(x)).reshape(len(rows))
        if self.kind == "regr":
            return values.astype(float)
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        if None in (positions := match_labels(distinct.tolist(), self.labels)):
            raise InputError(f"It predicts {distinct.tolist()[positions.index(None)]!r}, which is no training class.")
        return np.eye(len(self.labels))[np.array(positions)[codes]]

    def probabilities(self, data: Features, rows: Ints) -> Floats:
        values = np.asarray(self.model.predict_proba(_input(self.encoder, self.takes, data, rows)), float)
        return values[:, np.array(match_labels(self.labels, list(self.model.classes_)))]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EstimatorLearner(Learner):
    """It gets factors as `model_matrix` codes them, unless it has a part that codes them itself."""

    estimator: Any

    @classmethod
    def of(cls, estimator: Any) -> EstimatorLearner:
        from sklearn.base import is_classifier

        estimator = _completed(estimator)
        model = last_step(estimator)[1]
        if not hasattr(estimator, "predict"):
            raise InputTypeError(f"learner is a {type(model).__name__}, which has no predict method.")
        homes = {kind.__module__.partition(".")[0] for part in parts(model) for kind in type(part).__mro__}
        survival = "sksurv" in homes or any(type(part).__name__ == "GlmnetCox" for part in parts(model))
        kind = "surv" if survival else "classif" if is_classifier(estimator) else "regr"
        id = ".".join(type(step).__name__ for step in _steps(estimator) if hasattr(step, "get_params"))
        return cls(id=id, type=kind, estimator=estimator, longer_id=" ".join(repr(estimator).split()))

    @functools.cached_property
    def _configured(self) -> Any:
        from sklearn.base import clone

        return clone(self.estimator).set_params(**clone(self.par_vals, safe=False))

    @functools.cached_property
    def properties(self) -> frozenset[str]:
        can = {"prob": hasattr(self._configured, "predict_proba"), "weights": weight_argument(self._configured)}
        return frozenset({"multiclass", "missings", *(name for name, yes in can.items() if yes)})

    @functools.cached_property
    def _takes(self) -> str:
        inside, first = parts(self._configured), _steps(self._configured)[0]
        if any(type(part).__name__.endswith(("ColumnTransformer", "Encoder")) for part in inside):
            return "frame"
        if getattr(first, "categorical_features", None) is not None:
            return "categories"
        # scikit-learn's own estimators check an array much faster than a frame, and have no use for names.
        own = all(type(part).__module__.startswith("sklearn.") and not hasattr(part, "func") for part in inside)
        return "array" if own else "named matrix"

    def _checked(self, values: Mapping[str, Any]) -> dict[str, Any]:
        for name in values:
            check_parameter(self.estimator, name, "The name")
        return dict(values)

    def check(self, task: Task, prob_for: str | None = None, rows: Ints | slice = slice(None)) -> None:
        super().check(task, prob_for, rows)
        if self._takes != "frame":
            task.features.check_text()

    def fit(self, training: Training) -> Predictor:
        data, takes = training.task.features, self._takes
        encoder = None if takes in ("frame", "categories") else data.encoder("contrasts", training.rows)
        model, y = seeded(self._configured, training.seed()), training.y
        if self.type == "surv":
            y = as_structured(y)
        else:
            y = label_array(training.labels)[y] if training.labels else y.copy()
        if training.groups is not None:
            keep_groups_together(model, y, training.groups, training.y if training.labels else None, training.stream())
        argument = None if training.weights is None else weight_argument(model)
        weights = {argument: np.array(training.weights)} if argument else {}
        model.fit(_input(encoder, takes, data, training.rows), y, **weights)
        return FittedEstimator(model, encoder, takes, self.type, training.labels)
