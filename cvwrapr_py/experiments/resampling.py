"""`resample`: one learner on every split of one task."""

from __future__ import annotations

import inspect
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import check_names, choice, flag, nearest
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.errors import CVWarning, InputError, InputTypeError, warn
from cvwrapr_py.experiments.evaluation import Evaluation, Keep, Outcome, aggregated
from cvwrapr_py.experiments.instance import ResampleInstance, as_instance
from cvwrapr_py.experiments.learners.base import Learner
from cvwrapr_py.experiments.learners.make import as_learner
from cvwrapr_py.experiments.measures import Measure, as_measures, needs_prob
from cvwrapr_py.experiments.model import WrappedModel
from cvwrapr_py.experiments.prediction import Prediction
from cvwrapr_py.experiments.tuning import runner_for, score_line
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.tasks.task import Task, as_task


@dataclass(frozen=True, eq=False, repr=False)
class ResampleResult:
    """Tables have a row for each split, labelled from 1, and each use of one gives a new copy."""

    learner_id: str
    task: Task
    instance: ResampleInstance
    measures: tuple[Measure, ...]
    outcomes: tuple[Outcome, ...]
    predictions: Prediction | None
    runtime: float

    @property
    def scores(self) -> Floats:
        return np.array([outcome.scores for outcome in self.outcomes])

    def _by_split(self, rows: Any, columns: Any = None) -> pd.DataFrame:
        return pd.DataFrame(rows, pd.RangeIndex(1, len(self.outcomes) + 1, name="iter"), columns)

    @property
    def measures_test(self) -> pd.DataFrame:
        """NaN where a measure is undefined, or the learner failed."""
        return self._by_split(self.scores, [measure.id for measure in self.measures])

    @property
    def measures_train(self) -> pd.DataFrame:
        if getattr(self.instance.desc, "predict", None) != "both":
            raise InputError("Training rows were not scored. Use makeResampleDesc(..., predict='both').")
        scores = [outcome.train_scores or outcome.scores for outcome in self.outcomes]
        return self._by_split(scores, [measure.id for measure in self.measures])

    @property
    def aggr(self) -> pd.Series:
        """Over the splits where a measure is defined. NaN if the learner failed on any."""
        return pd.Series(aggregated(self.outcomes, self.measures), [measure.id for measure in self.measures])

    @property
    def pred(self) -> Prediction:
        if self.predictions is None:
            cause = (
                "the learner failed on every split"
                if len(self.failures) == len(self.outcomes)
                else "keep_pred was False"
            )
            raise InputError(f"There are no predictions of {self.learner_id}, since {cause}.")
        return self.predictions

    @property
    def conf_mat(self) -> pd.DataFrame:
        return self.pred.conf_mat

    @property
    def tuned_pars(self) -> pd.DataFrame | None:
        """A tune wrapper's choices, its inner score for each, and the first measure on the outer test set."""
        if not any(outcome.tuned for outcome in self.outcomes):
            return None
        rows = [
            o.tuned[0] | {"tune_perf": o.tuned[1], "test_perf": o.scores[0]} if o.tuned else {} for o in self.outcomes
        ]
        return self._by_split(rows)

    @property
    def models(self) -> list[WrappedModel | None]:
        return [outcome.model for outcome in self.outcomes]

    @property
    def extract(self) -> list[Any]:
        return [outcome.extracted for outcome in self.outcomes]

    @property
    def failures(self) -> pd.DataFrame:
        rows = [(self.task.id, self.learner_id, k, o.error) for k, o in enumerate(self.outcomes, 1) if o.error]
        return pd.DataFrame(rows, columns=["task", "learner", "iter", "error"])

    def failure_lines(self) -> list[str]:
        if not (failed := [(k, outcome.error) for k, outcome in enumerate(self.outcomes, 1) if outcome.error]):
            return []
        listed = ", ".join(str(k) for k, _ in failed[:10]) + ", ..." * (len(failed) > 10)
        where = f"split{'s' * (len(failed) > 1)} {listed} ({len(failed)} of {len(self.outcomes)})"
        return [f"{self.learner_id} failed on {where}, so it has no mean. In split {failed[0][0]}: {failed[0][1]}"]

    def notes(self) -> list[str]:
        counts = np.isnan(self.scores[[not outcome.error for outcome in self.outcomes]]).sum(axis=0)
        return self.failure_lines() + [
            f"{self.learner_id}: {measure.id} is undefined in {count} of {len(self.outcomes)} splits, left out here."
            for measure, count in zip(self.measures, counts, strict=True)
            if count
        ]

    def to_frame(self) -> pd.DataFrame:
        return self.measures_test.reset_index()

    def plot(self, measure: str | None = None, type: str = "histogram", *, ax: Any = None, **titles: Any) -> Any:
        """A measure's "histogram" with a box plot above it, its "box" alone, or the "confusion" matrix."""
        from cvwrapr_py.plotting.scores import plot_boxes, plot_histogram

        if choice(type, "type", ("histogram", "box", "confusion")) == "confusion":
            return self.pred.plot(ax=ax, **titles)
        name = measure_id(measure, self.measures)
        scores = self.measures_test[name].to_numpy()
        if type == "box":
            return plot_boxes({self.learner_id: scores}, name, ax, titles)
        return plot_histogram(scores, name, ax, titles)

    def __repr__(self) -> str:
        lines = ["Resample Result", f"Task: {self.task.id}", f"Learner: {self.learner_id}"]
        lines += [f"Aggr perf: {score_line(self.measures, self.aggr.to_numpy())}"]
        return "\n".join(lines + self.task.target.positive_lines() + self.notes())

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"


def measure_id(measure: Any, measures: Sequence[Measure]) -> str:
    ids = [known.id for known in measures]
    return ids[0] if measure is None else choice(getattr(measure, "id", measure), "measure", ids)


def evaluate(
    learner: Learner,
    task: Task,
    instance: ResampleInstance,
    measures: tuple[Measure, ...],
    keep: Keep,
    parallel: Any,
    progress: Any,
    raising: bool = False,
) -> ResampleResult:
    """With `raising`, a learner that fails on every split raises its first exception."""
    started = time.perf_counter()
    keep = keep._replace(train_scores=getattr(instance.desc, "predict", None) == "both")
    evaluation = Evaluation(task, [learner], instance.pairs, measures, keep)
    runner = runner_for(learner, task, parallel, bool(keep.extract) or any(measure.own for measure in measures))
    with runner.running(len(instance.pairs), progress):
        (outcomes,) = evaluation.run(runner)
        if raising and all(outcome.error for outcome in outcomes):
            evaluation.raise_first()
    parts = {label: outcome.pred for label, outcome in enumerate(outcomes, 1) if outcome.pred is not None}
    pred = Prediction.joined(list(parts.values()), list(parts), task.y) if parts else None
    outcomes = tuple(outcome._replace(pred=None) for outcome in outcomes)
    return ResampleResult(learner.id, task, instance, measures, outcomes, pred, time.perf_counter() - started)


def resample(
    learner: Any,
    task: Task,
    resampling: Any,
    measures: Any = None,
    weights: Any = None,
    models: bool = False,
    extract: Callable[[WrappedModel], Any] | None = None,
    keep_pred: bool = True,
    *,
    show_info: bool | None = None,
    rng: RNG | None = None,
    parallel: bool | int | None = None,
    progress: bool | None = None,
    **parameters: Any,
) -> ResampleResult:
    """Fit a learner to each training set of `resampling`, and score it on the test set.

    `models=True` keeps the models, and `extract` what it returns for each. Other arguments are the learner's
    parameters. `show_info` is mlr's name for `progress`.

    >>> import cvwrapr_py as cw
    >>> task = cw.makeClassifTask(data={"x": [1, 2, 3, 7, 8, 9], "y": list("aaabbb")}, target="y")
    >>> cw.resample("classif.lda", task, cw.makeResampleDesc("LOO"), ["mmce", "acc"]).aggr.to_dict()
    {'mmce': 0.0, 'acc': 1.0}
    """
    method, task = as_learner(learner), as_task(task).weighted(weights)
    try:
        method = method.with_parameters(parameters)
    except (InputError, InputTypeError):
        for name in parameters:
            if nearest(name, _ARGUMENTS):
                check_names([name], _ARGUMENTS, "resample")
        raise
    chosen = as_measures(measures, task.target)
    method.check(task, needs_prob(chosen))
    if extract is not None and not callable(extract):
        raise InputTypeError(f"extract must be a function of the model, not {extract!r}.")
    keep = Keep(flag(keep_pred, "keep_pred"), flag(models, "models"), extract=extract)
    instance = as_instance(resampling, task, rng)
    result = evaluate(method, task, instance, chosen, keep, parallel, show_info if progress is None else progress, True)
    for line in result.failure_lines():
        warn(CVWarning(line))
    return result


_ARGUMENTS = tuple(inspect.signature(resample).parameters)[:-1]
