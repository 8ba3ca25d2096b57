"""What resampling and tuning share: fit each candidate to each split, and score it. A failure is kept, not raised."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.arrays import Floats, Ints
from cvwrapr_py.errors import InputError
from cvwrapr_py.experiments.draws import Pair
from cvwrapr_py.experiments.learners.base import TaskLearner, TaskModel
from cvwrapr_py.experiments.measures import Measure, needs_prob
from cvwrapr_py.experiments.model import WrappedModel
from cvwrapr_py.experiments.prediction import Prediction
from cvwrapr_py.runner import Runner


class Iteration(NamedTuple):
    """A split by its number, from 1. Workers get the splits once, with the job."""

    label: int


class Outcome(NamedTuple):
    """Of one candidate on one split. `tuned` has a search's chosen parameters and its score for them."""

    scores: list[float]
    error: str | None = None
    train_scores: list[float] | None = None
    pred: Prediction | None = None
    tuned: tuple[dict[str, Any], float] | None = None
    model: WrappedModel | None = None
    extracted: Any = None


class Keep(NamedTuple):
    pred: bool = False
    models: bool = False
    train_scores: bool = False
    extract: Callable[[WrappedModel], Any] | None = None


@dataclass(frozen=True, eq=False)
class Evaluation:
    learner: TaskLearner
    pairs: Sequence[Pair]
    measures: Sequence[Measure]
    keep: Keep

    def outcome(self, model: TaskModel, candidate: int, test: Ints) -> Outcome:
        task, keep, rows = self.learner.task, self.keep, model.training.rows
        fitted, prob = model.at(candidate), needs_prob(self.measures) is not None
        wrapped = functools.partial(WrappedModel.of, fitted, task, rows)
        pred = fitted.prediction(task.features, test, task.y, prob)
        seen = fitted.prediction(task.features, rows, task.y, prob) if keep.train_scores else None
        search = getattr(fitted.predictor, "result", None)
        return Outcome(
            [measure(pred, task, wrapped) for measure in self.measures],
            None,
            None if seen is None else [measure(seen, task, wrapped) for measure in self.measures],
            pred if keep.pred else None,
            search and (search.x, search.best),
            wrapped() if keep.models else None,
            keep.extract(wrapped()) if keep.extract else None,
        )

    def _on_split(self, fit: Callable[[Ints], TaskModel], split: Iteration) -> list[Outcome]:
        pair, outcomes = self.pairs[split.label - 1], []
        model, test = fit(pair.train), pair.test
        for candidate in range(len(self.learner.candidates)):
            try:
                outcomes.append(self.outcome(model, candidate, test))
            except Exception as error:
                text = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
                outcomes.append(Outcome([np.nan] * len(self.measures), text))
        return outcomes

    def run(self, runner: Runner) -> list[tuple[Outcome, ...]]:
        """For each candidate, its outcome on each split."""
        job = functools.partial(self._on_split, self.learner.bind(None, runner.threads))
        return list(zip(*runner.map(job, [Iteration(k + 1) for k in range(len(self.pairs))]), strict=True))

    def raise_first(self) -> None:
        """Repeat the first fit with nothing around it, so that the user gets the exception and its traceback."""
        self.outcome(self.learner.bind()(self.pairs[0].train), 0, self.pairs[0].test)


def aggregated(outcomes: Sequence[Outcome], measures: Sequence[Measure]) -> Floats:
    """NaN after a failure: the splits that a learner survives are no fair sample of them."""
    if any(outcome.error for outcome in outcomes):
        return np.full(len(measures), np.nan)
    scores = np.array([outcome.scores for outcome in outcomes])
    return np.array([measure.aggregate(column) for measure, column in zip(measures, scores.T, strict=True)])
