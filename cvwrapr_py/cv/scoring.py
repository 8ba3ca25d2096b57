"""From predictions to a fold's score, and from the folds' scores to a curve."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvwrapr_py.base.arguments import choice, flag
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.errors import CVWarning, InputError, warn
from cvwrapr_py.measures.cvwrapr import MEASURES, Measure, by_column, find_measure
from cvwrapr_py.measures.scores import Score, combine, pool, row_score
from cvwrapr_py.splits.folds import Folds, Split
from cvwrapr_py.survival.deviance import breslow_deviance, mean_one_factor
from cvwrapr_py.survival.risk_sets import RiskSets, risk_sets
from cvwrapr_py.tasks.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Scorer:
    data: Dataset
    measure: Measure
    grouped: bool
    cox_scale: str

    @property
    def needs_training_rows(self) -> bool:
        return self.measure.kind == "training" and self.grouped

    @property
    def by_row(self) -> bool:
        return self.measure.kind == "row" and not self.grouped

    @property
    def is_mean_square(self) -> bool:
        return self.grouped and self.measure.function is MEASURES["gaussian"]["mse"].function

    def score(self, split: Split, predictions: Floats) -> Score:
        """From the predictions for the fold's own rows."""
        if self.measure.kind == "row":
            return self.score_pieces([(split.test, predictions)])
        part = self.data.take(split.test)
        value = self.measure.function(part, predictions)
        if self.measure.kind == "training":
            return self._deviance_score(split, value * self._factor(part.weights))
        weight = part.given_weights.sum()
        return Score(weight, weight * value)

    def score_pieces(self, pieces: Iterable[tuple[Ints, Floats]]) -> Score:
        """A row measure, from some rows at a time with their predictions."""
        score = combine([row_score(self.measure, self.data.take(rows), mu, self.by_row) for rows, mu in pieces])
        return score if self.by_row else Score(score.weight, score.total)

    def deviances(self, split: Split, predictions: Floats) -> Floats:
        """The deviance of all rows and of the training rows, from one fold's predictions for all rows."""
        weights = self.data.weights.copy()
        weights[split.test] = 0
        both = np.array([self.data.weights, weights])
        return breslow_deviance(self._risk_sets, self.data.y, by_column(predictions), both)

    @functools.cached_property
    def _risk_sets(self) -> RiskSets:
        return risk_sets(self.data.y)

    def score_difference(self, split: Split, deviances: Floats) -> Score:
        weights = self.data.weights
        whole, training = deviances[0] * self._factor(weights), deviances[1] * self._factor(weights[split.train])
        with np.errstate(invalid="ignore"):
            return self._deviance_score(split, np.where(np.isfinite(training), whole - training, np.inf))

    def _factor(self, weights: Floats) -> float:
        return mean_one_factor(weights) if self.cox_scale == "events" else 1.0

    def _deviance_score(self, split: Split, deviance: Floats) -> Score:
        weights = self.data.weights[split.test]
        if not weights.any():
            return Score(0.0, np.full(len(deviance), np.nan))
        return Score(weights @ self.data.y.event[split.test] if self.cox_scale == "events" else weights.sum(), deviance)

    def curve(self, scores: Sequence[Score], folds: Folds) -> tuple[Floats, Floats]:
        """cvm and cvsd."""
        scored = [not np.isnan(score.total[0]) for score in scores]
        usable = [ok and score.weight > 0 for ok, score in zip(scored, scores, strict=True)]
        if not self.by_row and not all(usable):
            self._report([split.label for split, ok in zip(folds.splits, usable, strict=True) if not ok], sum(usable))
        with np.errstate(invalid="ignore", over="ignore"):
            pooled = pool([score for score, ok in zip(scores, usable, strict=True) if ok])
        # A Cox fold with no events has no weight, but its deviance still counts.
        total = sum((s.total for s, ok in zip(scores, scored, strict=True) if ok and not s.weight), pooled.total)
        count = len(self.data) if self.by_row else sum(usable)
        return total / pooled.weight, np.sqrt(pooled.scatter / pooled.weight / (count - 1))

    def _report(self, labels: list[Any], usable: int) -> None:
        listed = ", ".join(map(repr, labels[:10])) + (", ..." if len(labels) > 10 else "")
        cause = {"row": "zero weight", "fold": "no pair of rows to compare", "training": "no events of any weight"}
        problem = f"Fold{'s' * (len(labels) > 1)} {listed} of foldid: {cause[self.measure.kind]}"
        if usable < 2:
            raise InputError(f"{problem}. That leaves {usable} to give the {self.measure.name}, and 2 are needed.")
        left_out = "cvsd" if self.measure.kind == "training" else "cvm and cvsd"
        warn(CVWarning(f"{problem}, so skipped in {left_out}."))


def make_scorer(
    data: Dataset, type_measure: Any, grouped: Any, cox_scale: Any, folds: Folds, can_regroup: bool = True
) -> Scorer:
    """Applies R's switches for small folds. `can_regroup` says that training rows can be predicted."""
    measure, grouped, size = find_measure(data.family, type_measure), flag(grouped, "grouped"), folds.mean_size
    if type_measure == "auc" and size < 10:
        warn(CVWarning("Folds have under 10 rows, so type_measure 'auc' is changed to 'deviance'. Use fewer folds."))
        measure = find_measure(data.family, "deviance")
    if measure.kind == "row" and grouped and size < 3:
        warn(CVWarning("Folds have under 3 rows, so grouped=False is used."))
        grouped = False
    if measure.kind == "training" and not grouped and size < 10 and can_regroup:
        warn(CVWarning("Folds have under 10 rows, so grouped=True is used for the Cox deviance."))
        grouped = True
    return Scorer(data, measure, grouped, choice(cox_scale, "cox_scale", ("events", "rows")))
