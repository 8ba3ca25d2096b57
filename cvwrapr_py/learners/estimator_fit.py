"""One fit of a scikit-learn estimator, and its predictions in our order of classes."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.data.labels import match_labels
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.learners.estimator_parts import (
    innermost,
    innermost_names,
    last_step,
    libraries,
    parts,
    seeded,
    weight_argument,
)
from cvwrapr_py.learners.inner_folds import keep_groups_together
from cvwrapr_py.learners.stages import staged
from cvwrapr_py.rng.stream import RNG

Stages = Sequence[int] | None


@dataclass(frozen=True, eq=False)
class Estimated:
    """`labels` are a classifier's classes in our order. If the model was given codes, `coded` has their labels.

    Predictions have a last axis for `stages`, which are counts of boosting rounds. With None it has one entry.
    """

    model: Any
    labels: tuple[Any, ...] = ()
    coded: Any = None

    @classmethod
    def of(
        cls,
        estimator: Any,
        x: Any,
        y: Any,
        labels: tuple[Any, ...],
        weights: Floats | None,
        groups: Ints | None,
        seed: int,
        stream: Callable[[], RNG],
        **fit_params: Any,
    ) -> Estimated:
        """`stream()` draws the estimator's own folds, where they must keep `groups` whole."""
        model, coded = seeded(estimator, seed), None
        if labels and any("xgboost" in libraries(part) for part in parts(model)):  # it takes only 0, 1, ...
            coded, y = np.unique(np.asarray(y), return_inverse=True)
        if groups is not None:
            strata = np.unique(np.asarray(y), return_inverse=True)[1] if labels else None
            keep_groups_together(model, np.asarray(y), groups, strata, stream())
        if weights is not None and (argument := weight_argument(model)):
            fit_params[argument] = weights.copy()
        model.fit(x, y, **fit_params)
        return cls(model, labels, coded)

    def _stacked(self, method: str, x: Any, stages: Stages) -> Any:
        outputs = [getattr(self.model, method)(x)] if stages is None else staged(self.model, x, method, stages)
        return np.stack([np.asarray(output) for output in outputs], axis=-1)

    def numbers(self, x: Any, stages: Stages) -> Floats:
        """Means, or survival scores that are larger for an earlier event: for a Cox model, log relative risks."""
        values = self._stacked("predict", x, stages).astype(float)
        if values.shape[1:-1] == (1,):
            values = values[:, 0]
        return values if getattr(innermost(self.model), "_predict_risk_score", True) else -values

    def choices(self, x: Any, stages: Stages) -> Floats:
        """(rows, classes, stages), with 1 at the class that `predict` gives. It may have a threshold of its own."""
        values = self._stacked("predict", x, stages)
        values = values.reshape(len(values), -1)
        distinct, codes = np.unique(values if self.coded is None else self.coded[values], return_inverse=True)
        if None in (positions := match_labels(distinct.tolist(), self.labels)):
            raise InputError(f"It predicts {distinct.tolist()[positions.index(None)]!r}, which is no training class.")
        chosen = np.array(positions)[codes].reshape(values.shape)
        return (chosen[:, None] == np.arange(len(self.labels))[:, None]).astype(float)

    def probabilities(self, x: Any, stages: Stages) -> Floats:
        """Without `predict_proba`, numbers in [0, 1] that give the model's classes and, for two, its ranking."""
        if hasattr(self.model, "predict_proba"):
            values = self._stacked("predict_proba", x, stages).astype(float)
        elif len(self.labels) == 2 and hasattr(self.model, "decision_function"):
            score = np.arctan(self._stacked("decision_function", x, stages)) / np.pi
            values = 0.5 + np.stack([-score, score], axis=1)
        else:
            return self.choices(x, stages)
        own = self.model.classes_ if self.coded is None else self.coded
        return values[:, np.array(match_labels(self.labels, np.asarray(own).tolist()))]

    def coef(self, names: Sequence[str] | None) -> Any:
        """A linear model's coefficients, by the `names` of the columns that it was given."""
        import pandas as pd

        model = innermost(self.model)
        if not hasattr(model, "coef_"):
            raise InputTypeError(f"A {type(last_step(self.model)[1]).__name__} has no coefficients.")
        slopes = np.atleast_2d(model.coef_).T
        names = innermost_names(self.model, names)
        rows = [f"V{j + 1}" for j in range(len(slopes))] if names is None else list(names)
        if hasattr(model, "intercept_"):
            slopes = np.vstack([np.broadcast_to(model.intercept_, slopes.shape[1]), slopes])
            rows = ["(Intercept)", *rows]
        if slopes.shape[1] == 1:
            reversed_classes = self.labels and match_labels(self.labels, model.classes_.tolist()) == [1, 0]
            return pd.Series(-slopes[:, 0] if reversed_classes else slopes[:, 0], rows)
        columns = list(getattr(model, "classes_", range(slopes.shape[1])))
        if hasattr(model, "n_support_"):  # libsvm fits each pair of classes
            columns = [f"{first} vs {second}" for first, second in itertools.combinations(columns, 2)]
        return pd.DataFrame(slopes, rows, columns)
