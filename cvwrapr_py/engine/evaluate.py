"""`evaluate`: fit a learner to each split, predict, and score. Every front comes here."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.storage import LeftOutError
from cvwrapr_py.base.threads import alongside
from cvwrapr_py.engine.fitted import Fitted, Predictions
from cvwrapr_py.engine.protocol import Learner, Model, Trainer
from cvwrapr_py.engine.runner import Run, Runner, in_fold
from cvwrapr_py.engine.scoring import Scorer
from cvwrapr_py.engine.training import Training
from cvwrapr_py.errors import InputError
from cvwrapr_py.measures.measure import Measure
from cvwrapr_py.measures.scores import Score
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.split import Split
from cvwrapr_py.tasks.task import Task

Point = Mapping[str, Any]
Keep = Callable[[Predictions], Any]


class Candidate(NamedTuple):
    """One fit for each split. It gives the points at `places`: one, or one for each value in `grid`."""

    learner: Learner
    grid: Floats | None
    places: list[int]


class Outcome(NamedTuple):
    """Of one candidate on one split: a score for each measure and what was kept, or else the error."""

    scores: tuple[Score, ...] = ()
    kept: Any = None
    error: str | None = None


class Scores(NamedTuple):
    """`outcomes[split][candidate]`. With `whole`, the fit to all rows, the one candidate's grid is that fit's."""

    measures: Sequence[Measure]
    candidates: Sequence[Candidate]
    outcomes: Sequence[Sequence[Outcome]]
    whole: Predictions | None = None

    def _by_point(self, fill: Any, *shape: int) -> Any:
        count = sum(len(candidate.places) for candidate in self.candidates)
        return np.full((len(self.outcomes), count, *shape), fill)

    def _each(self) -> Iterator[tuple[int, list[int], Outcome]]:
        for split, outcomes in enumerate(self.outcomes):
            for candidate, outcome in zip(self.candidates, outcomes, strict=True):
                yield split, candidate.places, outcome

    def values(self) -> Floats:
        """(splits, points, measures), with NaN where a measure is undefined or the fit failed."""
        values = self._by_point(np.nan, len(self.measures))
        for split, places, outcome in self._each():
            for k, score in enumerate(outcome.scores):
                if score.weight:
                    values[split, places, k] = score.total / score.weight
        return values

    def errors(self) -> Any:
        """(splits, points), with the message of each failure and None elsewhere."""
        errors = self._by_point(None)
        for split, places, outcome in self._each():
            errors[split, places] = outcome.error
        return errors


def _same(value: Any) -> Any:
    """Equal for equal values. 1 and 1.0 may mean different things to an estimator."""
    return (type(value), value) if isinstance(value, str | int | float | None) else id(value)


def candidates_for(learner: Learner, points: Sequence[Point]) -> list[Candidate]:
    """Points that differ only along a path share one fit."""
    on_path = (
        name for name in learner.path_parameters if all(isinstance(point.get(name), int | float) for point in points)
    )
    if (path := next(on_path, None)) is None:
        return [Candidate(learner.with_parameters(point), None, [k]) for k, point in enumerate(points)]
    groups: dict[Any, list[int]] = {}
    for k, point in enumerate(points):
        groups.setdefault(tuple((name, _same(v)) for name, v in point.items() if name != path), []).append(k)
    candidates = []
    for places in groups.values():
        first = learner.with_parameters(points[places[0]])
        if path in first.path_parameters:  # the other parameters can rule a path out
            grid = np.array([points[k][path] for k in places])
            candidates.append(Candidate(first.along(path, grid), grid, places))
        else:
            candidates += [Candidate(learner.with_parameters(points[k]), None, [k]) for k in places]
    return candidates


class Batch(NamedTuple):
    """The splits of one job, from position `first`. It has no label, since each split names itself."""

    first: int
    splits: Sequence[Split]
    seeds: Sequence[int] | None
    label: None = None


@dataclass(frozen=True, eq=False)
class _Job:
    """A fit is dropped once it is scored, so that a search never holds all its models."""

    task: Task
    candidates: Sequence[Candidate]
    measures: Sequence[Measure]
    keep: Keep | None
    raising: bool
    trainers: Sequence[Trainer] = field(hash=False)
    scorers: Sequence[Scorer] = field(hash=False)
    own_grid: Callable[[], Floats | None] | None = field(hash=False)

    def _outcome(self, candidate: Candidate, trainer: Trainer, training: Training) -> Outcome:
        fitted, split = Fitted.of(candidate.learner, trainer, training), training.split
        grid = candidate.grid if self.own_grid is None else self.own_grid()
        said = {"test": Predictions(fitted, self.task.predictors, split.test, grid, training)}
        for side in {measure.rows for measure in self.measures} - {"test"}:
            said[side] = said["test"].of_rows(training.rows if side == "train" else np.arange(split.n))
        scores = tuple(scorer(said[scorer.measure.rows], split) for scorer in self.scorers)
        return Outcome(scores, None if self.keep is None else self.keep(said["test"]))

    def _attempt(self, candidate: Candidate, trainer: Trainer, training: Training) -> Outcome:
        try:
            with in_fold(training.split.label if self.raising else None):
                return self._outcome(candidate, trainer, training)
        except Exception as error:
            if self.raising or isinstance(error, LeftOutError):  # which is no failure of the learner's
                raise
            return Outcome(error=str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}")

    def __call__(self, batch: Batch) -> list[list[Outcome]]:
        trainings = [
            Training(self.task, split, batch.first + k, None if batch.seeds is None else int(batch.seeds[k]))
            for k, split in enumerate(batch.splits)
        ]
        for trainer in self.trainers:
            trainer.prepare(trainings)
        pairs = list(zip(self.candidates, self.trainers, strict=True))
        return [[self._attempt(candidate, trainer, training) for candidate, trainer in pairs] for training in trainings]


@dataclass(frozen=True, eq=False)
class _Unbound(Trainer):
    """Stands for a learner that failed before any split, and fails in the same way on each."""

    error: Exception

    def fit(self, training: Training) -> Model:
        raise self.error


def _bound(learner: Learner, task: Task, splits: Sequence[Split], threads: int, raising: bool) -> Trainer:
    try:
        return learner.bind(task, splits, threads)
    except Exception as error:
        if raising:
            raise
        return _Unbound(error)


def _batch_size(splits: int, most: int) -> int:
    """Batches are even, and the same for any workers, since a fit's last bits depend on the others in its batch."""
    count = math.ceil(splits / most)
    return math.ceil(splits / count)


def _has_no_failure(outcomes: list[list[Outcome]]) -> bool:
    """A failure may pass, as when memory ran out, so it is not kept for a later run."""
    return not any(outcome.error for split in outcomes for outcome in split)


@contextmanager
def _beforehand(function: Callable[[], Predictions]) -> Iterator[Callable[[], Predictions]]:
    result = function()
    yield lambda: result


def _runner(learner: Learner, task: Task, run: Run, users_code: bool, searches: bool) -> Runner:
    threads = None if users_code else learner.threads(task)
    # A search on little data spends its time in Python, so the workers that are asked for must be processes.
    if threads == 1 and run.parallel is not None and (searches or learner.tuning_measure(task) is not None):
        threads = None
    return Runner(run.parallel, threads, run.checkpoint)


def fit_once(learner: Learner, task: Task, rows: Ints, rng: RNG | int | None = None) -> Predictions:
    """One fit outside any resampling, with its predictions for its own rows."""
    training, runner = Training.of(task, rows, rng), Runner(None, learner.threads(task))
    with runner.running(1, False):
        fitted = Fitted.of(learner, learner.bind(task, (), runner.threads), training)
    return Predictions(fitted, task.predictors, rows, None, training)


def evaluate(
    learner: Learner,
    task: Task,
    splits: Sequence[Split],
    measures: Sequence[Measure],
    run: Run,
    *,
    points: Sequence[Point] = ({},),
    keep: Keep | None = None,
    raising: bool = True,
    seeds: Sequence[int] | None = None,
    users_code: bool = False,
    whole: Callable[[Predictions], None] | None = None,
) -> Scores:
    """Score the learner at each of `points`, on each split, by each measure.

    `keep` gets a fit's predictions for its test rows, on the worker, and returns what is to be kept of it.
    Without `raising`, a failure is recorded and the run goes on. `seeds` has one for each split, which otherwise
    is seeded from its rows. `users_code` says that `keep` runs some.
    With `whole`, all rows are fitted too. That fit is shown to `whole`, and its path is the grid.
    """
    users_code = users_code or any(measure.own for measure in measures)
    candidates = candidates_for(learner, points)
    runner = _runner(candidates[0].learner, task, run, users_code, len(candidates) > 1)
    scorers = [Scorer(task, measure, learner.scored_family(task)) for measure in measures]
    with runner.running(len(splits) + (whole is not None), run.progress) as bar:
        trainers = [_bound(one.learner, task, splits, runner.threads, raising) for one in candidates]

        def fit_all() -> Predictions:
            training = Training.of(task, np.arange(task.size))
            fitted = Fitted.of(candidates[0].learner, trainers[0], training)
            grid = fitted.model.grid if candidates[0].grid is None else candidates[0].grid
            said = Predictions(fitted, task.predictors, training.rows, grid, training)
            whole(said)  # type: ignore[misc]
            bar.advance()
            return said

        size = _batch_size(len(splits), min(trainer.batch_size for trainer in trainers))
        starts = range(0, len(splits), size)
        batches = [Batch(k, splits[k : k + size], None if seeds is None else seeds[k : k + size]) for k in starts]
        # Splits need the grid only to predict, so the cores need not wait for it.
        early = run.parallel is None and run.checkpoint is None and learner.has_room(runner.threads, len(splits))
        with nullcontext() if whole is None else (alongside if early else _beforehand)(fit_all) as overall:
            if overall is not None and not early:
                candidates = [candidates[0]._replace(grid=overall().grid)]
            own_grid = (lambda: overall().grid) if overall is not None and early else None
            job = _Job(task, candidates, measures, keep, raising, trainers, scorers, own_grid)
            done = runner.map(job, batches, steps=len, lasting=_has_no_failure)
            fit = None if overall is None else overall()
    if fit is not None and fit.grid is not None:
        candidates = [Candidate(candidates[0].learner, fit.grid, list(range(len(fit.grid))))]
    return Scores(measures, candidates, [outcomes for batch in done for outcomes in batch], fit)
