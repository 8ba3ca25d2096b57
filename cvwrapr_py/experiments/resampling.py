"""`resample`: one learner on every split of one task."""

from __future__ import annotations

import inspect
import time
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import check_names, choice, flag, nearest
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.result import Result
from cvwrapr_py.engine.evaluate import evaluate
from cvwrapr_py.engine.fitted import Predictions
from cvwrapr_py.engine.protocol import Learner
from cvwrapr_py.engine.runner import Folder, Parallel, Run
from cvwrapr_py.engine.trained import WrappedModel
from cvwrapr_py.errors import CVWarning, InputError, InputTypeError, warn
from cvwrapr_py.learners.make import as_learner
from cvwrapr_py.learners.tune_result import measure_id, score_line
from cvwrapr_py.measures.choice import as_measures, needs_prob
from cvwrapr_py.measures.measure import Measure
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.instance import ResampleInstance, as_instance
from cvwrapr_py.tasks.held_out import HeldOutScores
from cvwrapr_py.tasks.prediction import Prediction
from cvwrapr_py.tasks.task import Task, as_task


class SplitRecord(NamedTuple):
    """What is left of one split. `tuned` has a search's chosen parameters and its inner score for them."""

    error: str | None = None
    tuned: dict[str, Any] | None = None
    model: WrappedModel | None = None
    extracted: Any = None


@dataclass(frozen=True, eq=False)
class Keep:
    """What to keep of each split's fit. `prob` says that a measure needs probabilities, which then are kept too."""

    pred: bool = False
    models: bool = False
    extract: Callable[[WrappedModel], Any] | None = None
    prob: bool = False

    def __call__(self, said: Predictions) -> tuple[SplitRecord, Prediction | None]:
        assert said.training is not None
        search = said.fitted.model.search
        record = SplitRecord(
            tuned=search and search.x | {"tune_perf": search.best},
            model=said.trained() if self.models else None,
            extracted=self.extract(said.trained()) if self.extract else None,
        )
        return record, said.tables(said.training.task.y, self.prob)[0] if self.pred and len(said.rows) else None


@dataclass(frozen=True, eq=False, repr=False)
class ResampleResult(Result):
    """What `resample` returns. Tables have a row for each split, labelled from 1, and each use gives a new copy.

    `scores` and `train_scores` are (splits, measures). `tuned_scores` has a tune wrapper's own measure, by its id,
    on each test set.
    """

    learner_id: str
    task: Task
    instance: ResampleInstance
    measures: tuple[Measure, ...]
    scores: Floats
    train_scores: Floats | None
    tuned_scores: tuple[str, Floats] | None
    outcomes: tuple[SplitRecord, ...]
    predictions: Prediction | None
    runtime: float
    unused: tuple[str, ...] = ()  # the task's features that the learner did not read

    _storing_advice = "Pass models=False and no extract."

    def _stored(self) -> dict[str, Any]:
        task = replace(self.task, predictors=self.task.features.without(self.unused))
        return {field.name: getattr(self, field.name) for field in fields(self)} | {"task": task}

    def _by_split(self, rows: Any, columns: Any = None) -> pd.DataFrame:
        return pd.DataFrame(rows, pd.RangeIndex(1, len(self.outcomes) + 1, name="iter"), columns, copy=True)

    @property
    def measures_test(self) -> pd.DataFrame:
        """NaN where a measure is undefined, or the learner failed."""
        return self._by_split(self.scores, [measure.id for measure in self.measures])

    @property
    def measures_train(self) -> pd.DataFrame:
        if self.train_scores is None:
            raise InputError("Training rows were not scored. Use makeResampleDesc(..., predict='both').")
        return self._by_split(self.train_scores, [measure.id for measure in self.measures])

    @property
    def aggr(self) -> pd.Series:
        """Over the splits where a measure is defined.

        It is NaN after a failure, since the splits that a learner survives are no fair sample of them.
        """
        failed = any(outcome.error for outcome in self.outcomes)
        columns = zip(self.measures, self.scores.T, strict=True)
        return pd.Series({m.id: np.nan if failed else m.aggregate(column) for m, column in columns}, dtype=float)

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
        """A tune wrapper's choices, with their inner and their outer score, both by the measure that it tunes."""
        if self.tuned_scores is None or not any(outcome.tuned for outcome in self.outcomes):
            return None
        id, scores = self.tuned_scores
        table = self._by_split([outcome.tuned or {} for outcome in self.outcomes])
        return table.assign(test_perf=scores).rename_axis(columns=f"by {id}")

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

    def held_out_scores(self) -> HeldOutScores:
        """What `roc` takes from it."""
        if failed := len(self.failures):
            raise InputError(f"{self.learner_id} failed on {failed} splits, and the rest are no fair sample of rows.")
        return self.pred.held_out_scores()._replace(name=self.learner_id, size=self.task.size)

    def failure_lines(self) -> list[str]:
        if not (failed := [(k, outcome.error) for k, outcome in enumerate(self.outcomes, 1) if outcome.error]):
            return []
        listed = ", ".join(str(k) for k, _ in failed[:10]) + (", ..." if len(failed) > 10 else "")
        where = f"{'splits' if len(failed) > 1 else 'split'} {listed} ({len(failed)} of {len(self.outcomes)})"
        return [f"{self.learner_id} failed on {where}, so it has no mean. In split {failed[0][0]}: {failed[0][1]}"]

    def notes(self) -> list[str]:
        counts = np.isnan(self.scores[[not outcome.error for outcome in self.outcomes]]).sum(axis=0)
        return self.failure_lines() + [
            f"{self.learner_id}: {measure.id} is undefined in {count} of {len(self.outcomes)} splits, left out here."
            for measure, count in zip(self.measures, counts, strict=True)
            if count
        ]

    def to_frame(self) -> pd.DataFrame:
        """A row for each split, and a column for each measure."""
        return self.measures_test.reset_index()

    def plot(
        self,
        measure: str | None = None,
        type: Literal["histogram", "box", "confusion"] = "histogram",
        *,
        ax: Any = None,
        **titles: Any,
    ) -> Any:
        """Plot the splits' scores, or the confusion matrix.

        Parameters
        ----------
        measure : str, optional
            The measure's id, by default the first.
        type : {"histogram", "box", "confusion"}, default "histogram"
            A histogram with a box plot above it, the box plot alone, or the confusion matrix.
        ax : Axes, optional
            Where to draw.
        **titles
            `xlab`, `ylab` and `main`.

        Returns
        -------
        Axes
        """
        from cvwrapr_py.plotting.scores import plot_boxes, plot_histogram

        if choice(type, "type", ("histogram", "box", "confusion")) == "confusion":
            return self.pred.plot(ax=ax, **titles)
        name = measure_id(measure, self.measures)
        scores = self.measures_test[name].to_numpy()
        if type == "box":
            return plot_boxes({self.learner_id: scores}, name, ax, titles)
        return plot_histogram(scores, name, ax, titles)

    def _printout(self, digits: int) -> list[str]:
        lines = ["Resample Result", f"Task: {self.task.id}", f"Learner: {self.learner_id}"]
        lines += [f"Aggr perf: {score_line(self.measures, self.aggr.to_numpy())}"]
        return lines + self.task.target.positive_lines() + self.notes()


def resampled(
    learner: Learner, task: Task, instance: ResampleInstance, measures: tuple[Measure, ...], keep: Keep, run: Run
) -> ResampleResult:
    started, count = time.perf_counter(), len(measures)
    both, tuning = getattr(instance.desc, "predict", None) == "both", learner.tuning_measure(task)
    scored = list(measures)
    if both:
        scored += [replace(measure, aggr="train.mean") for measure in measures]
    if tuning is not None:
        scored.append(replace(tuning, aggr="test.mean"))
    keep = replace(keep, prob=needs_prob(measures) is not None)
    done = evaluate(
        learner, task, instance.splits, scored, run, keep=keep, raising=False, users_code=bool(keep.extract)
    )
    scores, kept = done.values()[:, 0], [one.kept or (SplitRecord(one.error), None) for (one,) in done.outcomes]
    parts = {label: pred for label, (_, pred) in enumerate(kept, 1) if pred is not None}
    used = None if (reads := learner.reads) is None else set(reads)
    return ResampleResult(
        learner.id,
        task,
        instance,
        measures,
        scores[:, :count],
        scores[:, count : 2 * count] if both else None,
        None if tuning is None else (tuning.id, scores[:, -1]),
        tuple(record for record, _ in kept),
        Prediction.joined(list(parts.values()), list(parts), task.y) if parts else None,
        time.perf_counter() - started,
        () if used is None else tuple(name for name in task.features.values if name not in used),
    )


def resample(
    learner: Any,
    task: Task,
    resampling: Any,
    measures: Any = None,
    weights: ArrayLike | None = None,
    models: bool = False,
    extract: Callable[[WrappedModel], Any] | None = None,
    keep_pred: bool = True,
    *,
    show_info: bool | None = None,
    rng: RNG | None = None,
    parallel: Parallel = None,
    progress: bool | None = None,
    checkpoint: Folder = None,
    **parameters: Any,
) -> ResampleResult:
    """Fit a learner to each training set, and score it on the test set.

    Parameters
    ----------
    learner : learner
        One of mlr's names, a scikit-learn estimator, a fitted formula model, a `train_fun` such as `glmnet`, or a
        result of `makeLearner` or `makeTuneWrapper`.
    task : Task
        The data.
    resampling : resampling
        A result of `makeResampleDesc` or `makeResampleInstance`, a scheme's name, a fold label for each row, a
        scikit-learn splitter, or a list of (train, test) pairs.
    measures : measure or list of measures, optional
        Names, functions or results of `makeMeasure`. By default, the one that is usual for the task.
    weights : array-like, optional
        Weights for fitting, in place of the task's.
    models : bool, default False
        Keep each split's model in `models`.
    extract : function, optional
        It gets each split's model, and what it returns is kept in `extract`.
    keep_pred : bool, default True
        Keep the test predictions in `pred`.
    show_info : bool, optional
        mlr's name for `progress`.
    rng : RNG, optional
        The stream to draw from, by default the global one.
    parallel : bool or int, optional
        The number of workers, or True for all cores. By default, our own large fits use threads.
    progress : bool, optional
        Whether to show a progress bar. By default, one appears after two seconds.
    checkpoint : path, optional
        A folder in which finished splits are kept, so that an interrupted run goes on where it stopped.
    **parameters
        The learner's parameters, as in `makeLearner`.

    Returns
    -------
    ResampleResult

    Examples
    --------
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
    chosen = as_measures(measures, task.target, method.scored_family(task))
    method.check(task, chosen)
    if extract is not None and not callable(extract):
        raise InputTypeError(f"extract must be a function of the model, not {extract!r}.")
    keep = Keep(flag(keep_pred, "keep_pred"), flag(models, "models"), extract=extract)
    instance = as_instance(resampling, task, rng)
    run = Run(parallel, show_info if progress is None else progress, checkpoint)
    result = resampled(method, task, instance, chosen, keep, run)
    if all(outcome.error for outcome in result.outcomes):
        # Repeat the first fit with nothing to catch its exception, so that the user gets that and its traceback.
        first = instance.splits[0]._replace(label=None)
        evaluate(method, task, [first], chosen, Run(progress=False), keep=keep, users_code=True)
    for line in result.failure_lines():
        warn(CVWarning(line))
    return result


_ARGUMENTS = tuple(inspect.signature(resample).parameters)[:-1]
