"""What resampling and tuning share: fit each candidate to each split, and score it. A failure is kept, not raised."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.engine.runner import Runner
from cvwrapr_py.errors import InputError
from cvwrapr_py.experiments.draws import Pair
from cvwrapr_py.experiments.learners.base import Fitted, Learner, Training
from cvwrapr_py.experiments.measures import Measure, needs_prob
from cvwrapr_py.experiments.model import WrappedModel
from cvwrapr_py.experiments.prediction import Prediction
from cvwrapr_py.tasks.task import Task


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
    """A candidate is dropped once it is scored, so that a search never holds all its models."""

    task: Task
    candidates: Sequence[Learner]
    pairs: Sequence[Pair]
    measures: Sequence[Measure]
    keep: Keep

    def outcome(self, candidate: Learner, training: Training, test: Ints) -> Outcome:
        task, keep, rows = self.task, self.keep, training.rows
        fitted, prob = Fitted.of(candidate, training), needs_prob(self.measures) is not None
        wrapped = functools.partial(WrappedModel.of, fitted, task, rows)
        pred = fitted.prediction(task.features, test, task.y, prob)
        both = keep.train_scores or any(measure.on_training for measure in self.measures)
        seen = fitted.prediction(task.features, rows, task.y, prob) if both else pred
        search = getattr(fitted.predictor, "result", None)
        return Outcome(
            [measure(seen if measure.on_training else pred, task, wrapped) for measure in self.measures],
            None,
            [measure(seen, task, wrapped) for measure in self.measures] if keep.train_scores else None,
            pred if keep.pred else None,
            search and (search.x, search.best),
            wrapped() if keep.models else None,
            keep.extract(wrapped()) if keep.extract else None,
        )

    def _on_split(self, split: Iteration) -> list[Outcome]:
        pair, outcomes = self.pairs[split.label - 1], []
        training, test = Training(self.task, pair.train), pair.test
        for candidate in self.candidates:
            try:
                outcomes.append(self.outcome(candidate, training, test))
            except Exception as error:
                text = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
                outcomes.append(Outcome([np.nan] * len(self.measures), text))
        return outcomes

    def run(self, runner: Runner) -> list[tuple[Outcome, ...]]:
        """For each candidate, its outcome on each split."""
        return list(zip(*runner.map(self._on_split, [Iteration(k + 1) for k in range(len(self.pairs))]), strict=True))

    def raise_first(self) -> None:
        """Repeat the first fit with nothing around it, so that the user gets the exception and its traceback."""
        self.outcome(self.candidates[0], Training(self.task, self.pairs[0].train), self.pairs[0].test)


def aggregated(outcomes: Sequence[Outcome], measures: Sequence[Measure]) -> Floats:
    """NaN after a failure: the splits that a learner survives are no fair sample of them."""
    if any(outcome.error for outcome in outcomes):
        return np.full(len(measures), np.nan)
    scores = np.array([outcome.scores for outcome in outcomes])
    return np.array([measure.aggregate(column) for measure, column in zip(measures, scores.T, strict=True)])
