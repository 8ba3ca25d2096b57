"""`train` and `performance`."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import checks_names
from cvwrapr_py.data.numeric import as_weights
from cvwrapr_py.engine.evaluate import fit_once
from cvwrapr_py.engine.scoring import score_table
from cvwrapr_py.engine.trained import WrappedModel
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.learners.make import as_learner
from cvwrapr_py.measures.choice import as_measures, is_deviance, needs_prob
from cvwrapr_py.rng.shared import stream
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.given import as_rows
from cvwrapr_py.tasks.prediction import Prediction
from cvwrapr_py.tasks.task import Task, as_task


@checks_names
def train(
    learner: Any,
    task: Task,
    subset: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    *,
    rng: RNG | None = None,
) -> WrappedModel:
    """Fit a learner to a task.

    Parameters
    ----------
    learner : learner
        One of mlr's names, a scikit-learn estimator, a fitted formula model, a `train_fun` such as `glmnet`, or a
        result of `makeLearner` or `makeTuneWrapper`.
    task : Task
        The data.
    subset : array-like, optional
        The rows to fit, as 0-based positions or a mask.
    weights : array-like, optional
        One for each of those rows. They replace the task's.
    rng : RNG, optional
        The stream that a tune wrapper or `cvglmnet` continues, by default the global one, as in R.

    Returns
    -------
    WrappedModel
        It has `predict` and `coef`, and the underlying fit in `learner_model`.

    Examples
    --------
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
    return fit_once(method, task, rows, stream(rng)).trained()


@checks_names
def performance(pred: Prediction, measures: Any = None, task: Task | None = None, model: Any = None) -> pd.Series:
    """Score a prediction. A resampling's prediction is scored split by split, and aggregated.

    Parameters
    ----------
    pred : Prediction
        From a trained learner's `predict`, or a result's `pred`.
    measures : measure or list of measures, optional
        Names, functions or results of `makeMeasure`. By default, the one that is usual for the task.
    task : Task, optional
        For your own measure, if it asks for the task or the features.
    model : WrappedModel, optional
        For a regression's deviance, which is that of its family, and for your own measure if it asks for the model.

    Returns
    -------
    Series
        The scores by measure.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> task = cw.makeClassifTask(data={"x": [1, 2, 3, 4], "y": list("aaab")}, target="y")
    >>> cw.performance(cw.predict(cw.train("classif.featureless", task), task), ["acc", "ber"]).to_dict()
    {'acc': 0.75, 'ber': 0.5}
    """
    if not isinstance(pred, Prediction):
        raise InputTypeError(f"pred must come from predict or be a result's pred, but is a {type(pred).__name__}.")
    if pred.y is None:
        raise InputError(f"pred has no truth to score against: newdata lacked {list(pred.target.names)}.")
    family: str | Family = pred.target.family
    if any(map(is_deviance, as_measures(measures, pred.target))):
        family = _deviance_family(pred, model)
    chosen, parts = as_measures(measures, pred.target, family), pred.by_split()
    if on_training := [measure.id for measure in chosen if measure.rows != "test"]:
        raise InputError(f"{on_training[0]} scores training rows, which pred lacks. Pass it to resample.")
    if (id := needs_prob(chosen)) and pred.probabilities is None:
        raise InputError(f"{id} needs probabilities. Make the learner with makeLearner(..., predict_type='prob').")
    scores = {}
    for measure in chosen:
        by_split = [score_table(measure, part, family, task, model) for part in parts]
        scores[measure.id] = measure.aggregate(np.array(by_split))
    return pd.Series(scores, dtype=float)


def _deviance_family(pred: Prediction, model: Any) -> str | Family:
    """Predictions alone do not always tell which deviance `resample` would give."""
    target = pred.target
    if target.type == "surv" and pred.iter is not None:
        raise InputError("A split's Cox deviance also needs its training rows, which pred lacks. Pass it to resample.")
    if target.type != "regr":
        return target.family
    if not isinstance(model, WrappedModel):
        raise InputError("The deviance depends on the learner's family, so pass model=, or pass it to resample.")
    return model.learner.scored_family(Task(model.task_id, target, target.truth(pred.y)))
