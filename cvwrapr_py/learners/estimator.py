"""Any scikit-learn estimator as a learner."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from cvwrapr_py.base.arguments import python_name
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.data.labels import label_array
from cvwrapr_py.engine.protocol import Learner, Model
from cvwrapr_py.engine.training import Training
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.learners.estimator_fit import Estimated
from cvwrapr_py.learners.estimator_parts import (
    check_parameter,
    last_step,
    libraries,
    parts,
    proportional_hazards,
    regression_family,
    weight_argument,
)
from cvwrapr_py.learners.stages import round_counts, stage_parameter
from cvwrapr_py.measures.measure import Measure
from cvwrapr_py.tasks.features import Encoder, Features
from cvwrapr_py.tasks.task import Task

_PATH_NAMES = ("s", "lambda_")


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
class FittedEstimator(Model):
    estimated: Estimated
    encoder: Encoder | None
    takes: str
    survival: bool

    @property
    def fit(self) -> Any:
        return self.estimated.model

    @property
    def votes(self) -> bool:
        return bool(self.estimated.labels)

    @property
    def link_family(self) -> str | None:
        return "cox" if self.survival else None

    def predict_path(self, data: Features, rows: Ints, grid: Floats | None, prob: bool) -> Floats:
        x, stages = _input(self.encoder, self.takes, data, rows), None
        if grid is not None:
            stages = round_counts(grid, "s", self.fit.get_params()[stage_parameter(self.fit)])
        if not self.votes:
            return self.estimated.numbers(x, stages)
        return self.estimated.probabilities(x, stages) if prob else self.estimated.choices(x, stages)

    def coef(self, **at: Any) -> Any:
        if at and stage_parameter(self.fit) is None:
            raise InputTypeError(f"A {type(self.fit).__name__} has no path, so coef takes no {next(iter(at))}.")
        return self.estimated.coef(None if self.encoder is None else self.encoder.names)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EstimatorLearner(Learner):
    """It gets factors as `model_matrix` codes them, unless it has a part that codes them itself.

    From an `estimator_path`, `s` and `lambda_` are other names for its parameter `path`.
    """

    estimator: Any
    path: str | None = None

    @classmethod
    def of(cls, estimator: Any, path: str | None = None) -> EstimatorLearner:
        from sklearn.base import is_classifier

        estimator = _completed(estimator)
        model = last_step(estimator)[1]
        if not hasattr(estimator, "predict"):
            raise InputTypeError(f"learner is a {type(model).__name__}, which has no predict method.")
        survival = any("sksurv" in libraries(part) or type(part).__name__ == "GlmnetCox" for part in parts(model))
        kind = "surv" if survival else "classif" if is_classifier(estimator) else "regr"
        id = ".".join(type(step).__name__ for step in _steps(estimator) if hasattr(step, "get_params"))
        return cls(id=id, type=kind, estimator=estimator, path=path, longer_id=" ".join(repr(estimator).split()))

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
        # XGBoost and LightGBM refuse some characters in names.
        plain = ("sklearn.", "xgboost.", "lightgbm.")
        own = all(type(part).__module__.startswith(plain) and not hasattr(part, "func") for part in inside)
        return "array" if own else "named matrix"

    @property
    def codes_factors(self) -> bool:
        return self._takes in ("frame", "categories")

    def _own_name(self, name: str) -> str:
        return self.path if self.path and python_name(name) in _PATH_NAMES else name

    def _checked(self, values: Mapping[str, Any]) -> dict[str, Any]:
        for name in values:
            check_parameter(self.estimator, self._own_name(name), "The name")
        return {self._own_name(name): value for name, value in values.items()}

    @property
    def path_parameters(self) -> tuple[str, ...]:
        if (rounds := stage_parameter(self._configured)) is None:
            return ()
        return (rounds, *_PATH_NAMES) if rounds == self.path else (rounds,)

    def along(self, name: str, values: Floats) -> Self:
        return self.with_parameters({name: max(round_counts(values, name))})

    def scored_family(self, task: Task) -> str | Family:
        return regression_family(self._configured) if task.type == "regr" else task.truth.family

    def check(self, task: Task, measures: Sequence[Measure] = (), rows: Ints | slice = slice(None)) -> None:
        super().check(task, measures, rows)
        if any(measure.kind == "training" for measure in measures) and not proportional_hazards(self._configured):
            raise InputError(f"{self.id} gives no relative risks, so it has no deviance. Use 'cindex'.")
        if self._takes != "frame":
            task.features.check_text()

    def fit(self, training: Training) -> Model:
        data, takes, labels, y = training.task.features, self._takes, tuple(training.labels), training.y
        encoder = None if takes in ("frame", "categories") else data.encoder("contrasts", training.rows)
        if self.type == "surv":
            y = y.to_sksurv()
        elif labels:
            y = label_array(labels)[y]
        else:
            y = y.copy()
        x, seed = _input(encoder, takes, data, training.rows), training.seed()
        fit = Estimated.of(self._configured, x, y, labels, training.weights, training.groups, seed, training.stream)
        return FittedEstimator(fit, encoder, takes, self.type == "surv")
