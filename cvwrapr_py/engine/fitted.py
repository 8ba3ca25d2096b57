"""A learner's fit, and what it says about some rows on each scale that a measure may read."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.engine.protocol import ConstantModel, Learner, Model, Trainer
from cvwrapr_py.engine.training import Memo, Training
from cvwrapr_py.errors import InputError
from cvwrapr_py.families.distributions import to_scored_response
from cvwrapr_py.measures.measure import Measure, by_class, predicted_class
from cvwrapr_py.tasks.prediction import Prediction
from cvwrapr_py.tasks.task import Target

if TYPE_CHECKING:
    from cvwrapr_py.engine.trained import WrappedModel
    from cvwrapr_py.tasks.features import Features


class Fitted(NamedTuple):
    """`classes` are those that the training rows have, if they lack some. The others get probability 0."""

    learner: Learner
    target: Target
    model: Model
    classes: Ints | None = None

    @classmethod
    def of(cls, learner: Learner, trainer: Trainer, training: Training) -> Fitted:
        task = training.task
        # A learner that holds its own x and y answers for its classes itself.
        if task.predictors is None or len(training.classes) == len(task.class_levels):
            return cls(learner, task.target, trainer.fit(training))
        model = ConstantModel([1.0]) if len(training.classes) == 1 else trainer.fit(training)
        return cls(learner, task.target, model, training.classes)

    def values(self, data: Features | None, rows: Ints, grid: Floats | None, prob: bool) -> Floats:
        """On the model's own scale."""
        if data is not None and "missings" not in self.learner.properties:
            data.check_complete(rows, self.learner.id)
        values = self.model.predict_path(data, rows, grid, prob)
        if data is not None and (undefined := np.isnan(values)).any():
            row = rows[undefined.nonzero()[0][0]]
            raise InputError(f"{self.learner.id} predicts NaN for row {row}. Is a value missing in that row?")
        return values

    def to_response(self, values: Floats) -> Floats:
        if (family := self.model.link_family) is not None:
            values = to_scored_response(family, values)
        if self.classes is None:
            return values
        every = np.zeros((len(values), len(self.target.levels), values.shape[-1]))
        every[:, self.classes] = by_class(values)
        return every


class Predictions(Memo):
    """Each scale is computed when it is first asked for. All have the grid on their last axis.

    `training` is what the model was fitted on, where that is known, and `own` its values if they exist already.
    """

    def __init__(
        self,
        fitted: Fitted,
        data: Features | None,
        rows: Ints,
        grid: Floats | None = None,
        training: Training | None = None,
        own: Floats | None = None,
    ) -> None:
        super().__init__()
        self.fitted, self.data, self.rows, self.grid, self.training = fitted, data, rows, grid, training
        self._asked_prob = fitted.learner.predict_type == "prob"
        if own is not None:
            self._done["own"] = own

    def of_rows(self, rows: Ints, own: Floats | None = None) -> Predictions:
        """The same fit's predictions for other rows."""
        return Predictions(self.fitted, self.data, rows, self.grid, self.training, own)

    @property
    def own(self) -> Floats:
        return self.once("own", lambda: self.fitted.values(self.data, self.rows, self.grid, self._asked_prob))

    @property
    def _only_votes(self) -> bool:
        return self.fitted.model.votes and not self._asked_prob

    @property
    def _own_response(self) -> Floats:
        return self.once("own response", lambda: self.fitted.to_response(self.own))

    @property
    def response(self) -> Floats:
        """Means, probabilities or relative risks."""
        fitted = self.fitted
        if not self._only_votes:
            return self._own_response
        return self.once("prob", lambda: fitted.to_response(fitted.values(self.data, self.rows, self.grid, True)))

    @property
    def compact(self) -> Floats:
        """`response` as cvwrapr lays it out: for a binomial task, only the probability of the second class."""
        binomial = self.data is not None and self.fitted.target.family == "binomial"
        return by_class(self.response)[:, 1] if binomial else self.response

    @property
    def log_risk(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.own) if self.fitted.model.link_family is None else self.own

    @property
    def votes(self) -> Floats:
        """Shaped as probabilities are, with the largest at the predicted class."""
        learner = self.fitted.learner
        if learner.predict_threshold is None:
            return self._own_response
        return by_class(self.response) / np.maximum(learner.thresholds(self.fitted.target), 1e-300)[:, None]

    def read_by(self, measure: Measure) -> Floats:
        if "link" in measure.needs:
            return self.log_risk
        return self.votes if self.fitted.target.levels and "prob" not in measure.needs else self.response

    def tables(self, y: Any, prob: bool = False) -> list[Prediction]:
        """One for each point, beside the truth `y` of all rows.

        `prob` asks for probabilities too, and leaves the predicted classes as they would be without.
        """
        target, rows = self.fitted.target, self.rows
        y = None if y is None else y[rows]
        if not target.levels:
            values = self.log_risk if target.type == "surv" else self.response
            return [Prediction(target, "response", rows, y, values[..., k]) for k in range(values.shape[-1])]
        chosen = predicted_class(self.votes).astype(np.int64)
        kind = "prob" if prob or self._asked_prob else "response"
        shares = by_class(self.response) if prob or not self._only_votes else None
        return [
            Prediction(target, kind, rows, y, chosen[:, k], None if shares is None else shares[..., k])
            for k in range(chosen.shape[1])
        ]

    def trained(self) -> WrappedModel:
        """The model as a user gets it."""
        from cvwrapr_py.engine.trained import WrappedModel

        training = self.training
        assert training is not None
        return self.once("trained", lambda: WrappedModel.of(self.fitted, training.task, training.rows))
