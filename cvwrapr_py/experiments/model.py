"""`train`, the model that it gives, and `performance`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names
from cvwrapr_py.base.arrays import Frozen, Ints
from cvwrapr_py.data.numeric import as_weights
from cvwrapr_py.engine.runner import Runner
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.experiments.instance import as_rows
from cvwrapr_py.experiments.learners.base import Fitted, Learner, Training, listing
from cvwrapr_py.experiments.learners.make import as_learner
from cvwrapr_py.experiments.measures import as_measures, needs_prob
from cvwrapr_py.experiments.prediction import Prediction
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.values import take
from cvwrapr_py.rng.shared import stream
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.tasks.features import Features
from cvwrapr_py.tasks.task import Task, as_task


@dataclass(frozen=True, eq=False, repr=False)
class WrappedModel(Frozen):
    """A trained learner. `columns` are the task's features with no rows, and `subset` the rows that it saw."""

    fitted: Fitted
    task_id: str
    columns: Features
    subset: Ints

    @classmethod
    def of(cls, fitted: Fitted, task: Task, rows: Ints) -> WrappedModel:
        columns = {name: take(value, rows[:0]) for name, value in task.features.values.items()}
        return cls(fitted, task.id, Features(columns, 0), rows)

    @property
    def learner(self) -> Learner:
        return self.fitted.learner

    @property
    def learner_model(self) -> Any:
        """The underlying fit: a `glmnet` or `glm` result, a scikit-learn estimator, and so on."""
        return self.fitted.predictor.fit

    @property
    def tune_result(self) -> Any:
        """What a tune wrapper's search found, or None."""
        return getattr(self.fitted.predictor, "result", None)

    @checks_names
    def predict(self, task: Any = None, newdata: Any = None, subset: Any = None) -> Prediction:
        """For a task or for a frame, which need not hold the target. `subset` is 0-based positions or a mask."""
        if (task is None) == (newdata is None):
            raise InputError("Give either task or newdata.")
        target, source = self.fitted.target, newdata if task is None else task
        if isinstance(source, Task):
            if source.type != target.type:
                raise InputError(f"task is {source.type}, but the model is {target.type}.")
            data, y, owner = source.features, source.y, "task"
            if source.class_levels != target.levels:
                y = target.read({target.names[0]: source.target.labels(y)}, owner)
        else:
            table, owner = Table(source, argument="newdata"), "newdata"
            data = Features.read(table, filter(table.__contains__, self.columns.values), owner)
            known = all(name in table and not table.missing(name).all() for name in target.names)
            y = target.read(source, owner) if known else None
        return self.fitted.prediction(self.columns.like(data, owner), as_rows(subset, "subset", data.n), y)

    @property
    def _parameters(self) -> dict[str, Any]:
        return self.learner.par_vals | (self.tune_result.x if self.tune_result else {})

    def to_frame(self) -> pd.DataFrame:
        """One row: what was trained on what, and the parameters, tuned ones included."""
        about = {"learner": self.learner.id, "task": self.task_id, "obs": len(self.subset)}
        return pd.DataFrame([about | self._parameters])

    def __repr__(self) -> str:
        lines = [
            f"Model for learner.id={self.learner.id}",
            f"Trained on: task.id = {self.task_id}; obs = {len(self.subset)}; features = {len(self.columns.values)}",
            f"Hyperparameters: {listing(self._parameters)}",
        ]
        return "\n".join(lines + self.fitted.target.positive_lines())


@checks_names
def train(learner: Any, task: Task, subset: Any = None, weights: Any = None, *, rng: RNG | None = None) -> WrappedModel:
    """Fit a learner to a task, or to the rows in `subset`. `weights`, one for each of those rows, replace the task's.

    A learner that draws, such as `cvglmnet` or a tune wrapper, continues the global stream, as in R.

    >>> import cvwrapr_py as cw
    >>> task = cw.makeClassifTask(data={"x": [1, 2, 3, 7, 8, 9], "y": list("aaabbb")}, target="y")
    >>> cw.predict(cw.train("classif.lda", task), newdata={"x": [4, 6]}).response.tolist()
    ['a', 'b']
    """
    method, rows = as_learner(learner), as_rows(subset, "subset", as_task(task).size)
    task.check_order(subset=subset if np.asarray(subset).dtype == bool else None, weights=weights)
    if weights is not None and len(np.atleast_1d(weights)) == len(rows):
        # The copies of a row share their weights equally, which gives the same weighted sums.
        total = np.bincount(rows, as_weights(weights, len(rows), "subset"), task.size)
        weights = total / np.bincount(rows, minlength=task.size).clip(1)
    task = task.weighted(weights)
    method.check(task, rows=rows)
    with Runner(None, method.threads(task)).running(1, False):
        return WrappedModel.of(Fitted.of(method, Training(task, rows, stream(rng))), task, rows)


@checks_names
def performance(pred: Prediction, measures: Any = None, task: Task | None = None, model: Any = None) -> pd.Series:
    """Each measure of a prediction, by name. A resampling's prediction is scored split by split and aggregated.

    >>> import cvwrapr_py as cw
    >>> task = cw.makeClassifTask(data={"x": [1, 2, 3, 4], "y": list("aaab")}, target="y")
    >>> cw.performance(cw.predict(cw.train("classif.featureless", task), task), ["acc", "ber"]).to_dict()
    {'acc': 0.75, 'ber': 0.5}
    """
    if not isinstance(pred, Prediction):
        raise InputTypeError(f"pred must come from predict or be a result's pred, but is a {type(pred).__name__}.")
    if pred.y is None:
        raise InputError(f"pred has no truth to score against: newdata lacked {list(pred.target.names)}.")
    chosen, parts = as_measures(measures, pred.target), pred.by_split()
    for measure in (measure for measure in chosen if measure.on_training):
        raise InputError(f"{measure.id} scores training rows, which pred lacks. Pass it to resample.")
    if (id := needs_prob(chosen)) and pred.probabilities is None:
        raise InputError(f"{id} needs probabilities. Make the learner with makeLearner(..., predict_type='prob').")
    return pd.Series({m.id: m.aggregate(np.array([m(part, task, lambda: model) for part in parts])) for m in chosen})
