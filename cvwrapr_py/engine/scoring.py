"""From one fit's predictions to its score on one split."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.engine.fitted import Predictions
from cvwrapr_py.errors import InputError
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.measures.measure import Measure, by_column
from cvwrapr_py.measures.scores import Score, combine, row_score
from cvwrapr_py.splits.split import Split
from cvwrapr_py.survival.deviance import breslow_deviance, mean_one_factor
from cvwrapr_py.survival.risk_sets import risk_sets
from cvwrapr_py.tasks.prediction import Prediction
from cvwrapr_py.tasks.task import Task


class Scorer:
    """Scores by one measure on one task. The score of a "fold" measure has weight 1, or 0 if there are no rows."""

    def __init__(self, task: Task, measure: Measure, family: str | Family | None = None) -> None:
        self.task, self.measure = task, measure
        self.truth = task.truth
        chosen_by_user = isinstance(task.truth.family, Family)
        if family not in (None, task.truth.family) and not chosen_by_user:
            self.truth = replace(task.truth, family=family)
        self.needs_training_rows = measure.kind == "training" and measure.grouped and measure.rows == "test"
        self._risk_sets = risk_sets(self.truth.y) if self.needs_training_rows else None
        if measure.own is not None:
            self._check_own()
        elif "equal weights" in measure.needs and (np.ptp(self.truth.weights) or self._has_counts):
            raise InputError(f"{measure.id} cannot weight the rows. Choose another, such as 'mse' or 'class'.")

    @property
    def _has_counts(self) -> bool:
        return bool(self.task.class_levels) and self.truth.weights is not self.truth.given_weights

    def _check_own(self) -> None:
        truth, id = self.truth, self.measure.id
        if self._has_counts:
            raise InputError(f"{id} needs one label for each row, but y has counts. Give y as labels with weights.")
        if np.ptp(truth.weights) and not self.measure.own.weight_argument:  # type: ignore[union-attr]
            raise InputError(f"The weights also weight the loss, so give {id}'s function an argument named weights.")

    def __call__(self, said: Predictions, split: Split) -> Score:
        """`said` is for the rows that the measure scores."""
        measure, rows = self.measure, said.rows
        if not len(rows):  # a bootstrap sample can hold every row
            return Score(0.0, np.full(1 if said.grid is None else len(said.grid), np.nan))
        if measure.own is not None:
            tables = said.tables(self.task.y, "prob" in measure.needs)
            weights = self.truth.weights[rows]
            return Score(1.0, np.array([measure.own(table, weights, self.task, said.trained) for table in tables]))
        if measure.kind == "row":
            return self._row_score(said)
        if self.needs_training_rows:
            return self.score_difference(split, self._deviances(said, split))
        part = self.truth.take(rows)
        with np.errstate(all="ignore"):
            values = measure.function(part, said.read_by(measure))
        if measure.kind == "training":
            return Score(*self._deviance_score(rows, values * self._factor(part.weights)))
        return Score(1.0, values)

    def _row_score(self, said: Predictions) -> Score:
        """With no matrix of all rows by all points, if the model can do without."""
        measure, truth, model, by_row = self.measure, self.truth, said.fitted.model, not self.measure.grouped
        if "squares" in measure.needs and not by_row:
            weights = truth.weights[said.rows]
            if (mean := model.squared_errors(truth, said.rows[weights > 0], said.grid)) is not None:
                return Score(weights.sum(), weights.sum() * mean)
        pieces = model.row_pieces(said.rows, said.grid)
        parts = [said] if pieces is None else (said.of_rows(*piece) for piece in pieces)
        score = combine([row_score(measure, truth.take(part.rows), part.read_by(measure), by_row) for part in parts])
        return score if by_row else Score(score.weight, score.total)

    def _deviances(self, said: Predictions, split: Split) -> Floats:
        """The deviance of the split's rows together, and of its training rows. A row counts as often as it is drawn."""
        truth, every = self.truth, np.arange(split.n)
        trained = np.bincount(split.train, minlength=split.n)
        weights = truth.weights * np.array([trained + np.bincount(split.test, minlength=split.n), trained])
        pieces = said.fitted.model.grid_pieces(every, said.grid)
        if pieces is None:
            whole = said.of_rows(every).own
            said.once("own", lambda: whole[said.rows])  # so that keeping them takes no second call
            pieces = iter([whole])
        assert self._risk_sets is not None
        risks = (by_column(said.fitted.to_response(piece)) for piece in pieces)
        return np.hstack([breslow_deviance(self._risk_sets, truth.y, risk, weights) for risk in risks])

    def score_difference(self, split: Split, deviances: Floats) -> Score:
        """The grouped Cox deviance: what the test rows add to that of the training rows."""
        weights, train = self.truth.weights, split.train
        whole = deviances[0] * self._factor(weights[np.concatenate([train, split.test])])
        training = deviances[1] * self._factor(weights[train])
        with np.errstate(invalid="ignore"):
            added = np.where(np.isfinite(training), whole - training, np.inf)
        return Score(*self._deviance_score(split.test, added), deviances=deviances)

    def _factor(self, weights: Floats) -> float:
        return mean_one_factor(weights) if self.measure.cox_scale == "events" else 1.0

    def _deviance_score(self, rows: Any, deviance: Floats) -> tuple[float, Floats]:
        weights = self.truth.weights[rows]
        if not weights.any():
            return 0.0, np.full(len(deviance), np.nan)
        return weights @ self.truth.y.event[rows] if self.measure.cox_scale == "events" else weights.sum(), deviance


def score_table(measure: Measure, pred: Prediction, family: str | Family, task: Task | None, model: Any) -> float:
    """The score of predictions that are all that is left of a model."""
    if measure.own is not None:
        return measure.own(pred, np.ones(len(pred)), task, lambda: model)
    target, values = pred.target, pred.predicted
    if target.levels:
        values = pred.probabilities if "prob" in measure.needs else np.eye(len(target.levels))[pred.predicted]
    elif target.type == "surv" and "link" not in measure.needs:
        values = np.exp(values - values.mean())
    truth = replace(target.truth(pred.y), family=family)
    with np.errstate(all="ignore"):
        scores = measure.function(truth, values[..., None])
        return float(scores[0] / truth.y.event.sum() if measure.kind == "training" else scores.mean())
