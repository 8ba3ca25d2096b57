"""Which of rms's indexes suit a procedure, and their values for the fits of a bootstrap."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.errors import InputError
from cvwrapr_py.learners.formula import FormulaLearner
from cvwrapr_py.validation import indexes
from cvwrapr_py.validation.indexes import Indexes, Ranked
from cvwrapr_py.validation.optimism import Sample
from cvwrapr_py.validation.procedure import Procedure

_PLAIN = ("gaussian", "binomial", "quasibinomial")


class Sides(NamedTuple):
    training: Indexes
    test: Indexes


@dataclass(frozen=True)
class IndexScorer:
    """It gives no indexes. Rows count as often as `weights` say.

    `is_exact` says that each fit is a maximum likelihood fit with a slope of 1 on its own rows.
    """

    procedure: Procedure
    weights: Floats
    is_exact: bool

    @staticmethod
    def of(procedure: Procedure, has_measures: bool) -> IndexScorer:
        task, weights = procedure.task, procedure.weights
        if (weights % 1).any():  # they are no counts, so only their ratios mean anything
            weights = weights * (np.count_nonzero(weights) / weights.sum())
        kind: type[IndexScorer] = {"classif": _Logistic, "regr": _Linear, "surv": _Cox}[task.type]
        if task.type == "classif" and (len(task.class_levels) > 2 or "prob" not in procedure.learner.properties):
            if not has_measures:
                raise InputError(
                    f"rms's indexes need probabilities, and {procedure.name} gives none. Pass measures='mmce', or "
                    "wrap it in scikit-learn's CalibratedClassifierCV."
                )
            kind = IndexScorer
        if task.type == "surv" and not procedure.gives_relative_risks():
            kind = _Ranking
        return kind(procedure, weights, _is_exact(procedure))

    def __call__(self, samples: Sequence[Sample]) -> Sides:
        return Sides({}, {})

    def out_of_sample(self, samples: Sequence[Sample]) -> Floats:
        """The first index, on the rows that each sample lacks."""
        raise NotImplementedError

    def _counts(self, samples: Sequence[Sample]) -> Ints:
        return np.array([np.bincount(sample.rows, minlength=len(self.weights)) for sample in samples])


def _is_exact(procedure: Procedure) -> bool:
    recipe = getattr(procedure.learner, "recipe", None)
    if recipe is None:
        # Only "classif.logreg" and "regr.lm" are exact without a formula.
        return type(procedure.learner) is FormulaLearner and procedure.task.weights is None
    if recipe.offset is not None or recipe.terms.offsets:
        return False
    if procedure.model is None and (recipe.weights is not None or procedure.task.weights is not None):
        return False  # they weight the fit and not the scores
    if procedure.task.type == "surv":
        return True
    link = {"classif": "logit", "regr": "identity"}[procedure.task.type]
    return recipe.terms.intercept and recipe.family.link.name == link and recipe.family.family in _PLAIN


def _predicted(samples: Sequence[Sample]) -> Floats:
    return np.array([sample.predicted for sample in samples])


class _Linear(IndexScorer):
    def __call__(self, samples: Sequence[Sample]) -> Sides:
        ranked, y = Ranked.of(_predicted(samples)), self.procedure.task.y
        training = indexes.linear_indexes(ranked, y, self._counts(samples) * self.weights, not self.is_exact)
        return Sides(training, indexes.linear_indexes(ranked, y, self.weights))

    def out_of_sample(self, samples: Sequence[Sample]) -> Floats:
        weights = (self._counts(samples) == 0) * self.weights
        return indexes.linear_indexes(Ranked.of(_predicted(samples)), self.procedure.task.y, weights, False)["R-square"]


class _Logistic(IndexScorer):
    def __call__(self, samples: Sequence[Sample]) -> Sides:
        ranked, y = Ranked.of(_predicted(samples)), self.procedure.task.truth.y[:, 1]
        training = indexes.logistic_indexes(ranked, y, self._counts(samples) * self.weights, not self.is_exact)
        return Sides(training, indexes.logistic_indexes(ranked, y, self.weights))

    def out_of_sample(self, samples: Sequence[Sample]) -> Floats:
        weights = (self._counts(samples) == 0) * self.weights
        return indexes.logistic_discrimination(
            Ranked.of(_predicted(samples)), self.procedure.task.truth.y[:, 1], weights
        )


class _Cox(IndexScorer):
    def __call__(self, samples: Sequence[Sample]) -> Sides:
        y, efron = self.procedure.task.y, self.procedure.efron
        each = [
            indexes.cox_indexes(eta[None, rows], y[rows], self.weights[rows], efron, not self.is_exact)
            for rows, eta, *_ in samples
        ]
        training = {name: np.concatenate([one[name] for one in each]) for name in each[0]}
        return Sides(training, indexes.cox_indexes(_predicted(samples), y, self.weights, efron))

    def out_of_sample(self, samples: Sequence[Sample]) -> Floats:
        y, weights = self.procedure.task.y, (self._counts(samples) == 0) * self.weights
        pairs = zip(_predicted(samples), weights, strict=True)
        return np.concatenate([indexes.cox_discrimination(Ranked.of(eta[None]), y, w) for eta, w in pairs])


class _Ranking(_Cox):
    """A score that is no log relative risk has no meaningful slope or likelihood."""

    def __call__(self, samples: Sequence[Sample]) -> Sides:
        return Sides(*({"Dxy": side["Dxy"]} for side in super().__call__(samples)))
