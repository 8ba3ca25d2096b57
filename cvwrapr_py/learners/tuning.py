"""Tuning as a learner: it searches in every training set that it is given, and refits the winner."""

from __future__ import annotations

import functools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.storage import LeftOutError
from cvwrapr_py.engine.evaluate import evaluate
from cvwrapr_py.engine.protocol import Learner, Model, listing
from cvwrapr_py.engine.runner import INNER, Run
from cvwrapr_py.engine.training import Training
from cvwrapr_py.errors import CVWarning, InputError, warn
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.learners.search import Range, TuneControl
from cvwrapr_py.learners.tune_result import TuneResult
from cvwrapr_py.measures.choice import as_measures
from cvwrapr_py.measures.measure import Measure
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.description import ResampleDesc
from cvwrapr_py.splits.split import Split
from cvwrapr_py.splits.splitter import Splitter
from cvwrapr_py.tasks.task import Task


@dataclass(frozen=True, eq=False)
class Tuned(Model):
    """The winner's fit, with the search that chose it."""

    final: Model
    result: TuneResult

    @property
    def fit(self) -> Any:
        return self.final.fit

    @property
    def link_family(self) -> str | Family | None:
        return self.final.link_family

    @property
    def votes(self) -> bool:
        return self.final.votes

    @property
    def search(self) -> TuneResult:
        return self.result

    def predict_path(self, data: Any, rows: Ints, grid: Floats | None, prob: bool) -> Floats:
        return self.final.predict_path(data, rows, grid, prob)

    def coef(self, **at: Any) -> Any:
        return self.final.coef(**at)

    def detached(self) -> Model:
        return Tuned(self.final.detached(), self.result)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TuneWrapper(Learner):
    """With no `measures`, it tunes the task's default one."""

    learner: Learner
    resampling: ResampleDesc | Splitter | None
    measures: tuple[Measure, ...]
    ranges: dict[str, Range]
    control: TuneControl

    @property
    def _inner(self) -> Learner:
        return replace(self.learner, predict_type=self.predict_type, predict_threshold=self.predict_threshold)

    @functools.cached_property
    def _example(self) -> Learner:
        """The first point, since what an estimator can do may depend on its parameters."""
        try:
            return self._inner.with_parameters({name: values.grid(1)[0] for name, values in self.ranges.items()})
        except LeftOutError:  # a stored model predicts without its trafo
            return self._inner

    @property
    def properties(self) -> frozenset[str]:
        return self._example.properties

    @property
    def par_vals(self) -> dict[str, Any]:
        return self.learner.par_vals

    def with_parameters(self, values: Mapping[str, Any]) -> Self:
        return replace(self, learner=self.learner.with_parameters(values)) if values else self

    @property
    def reads(self) -> Collection[str] | None:
        return self.learner.reads

    def target_names(self) -> tuple[str, ...] | None:
        return self.learner.target_names()

    def scored_family(self, task: Task) -> str | Family:
        return self._example.scored_family(task)

    def _measures(self, task: Task) -> tuple[Measure, ...]:
        return as_measures(self.measures or None, task.target, self.scored_family(task))

    def tuning_measure(self, task: Task) -> Measure:
        return self._measures(task)[0]

    def check(self, task: Task, measures: Sequence[Measure] = (), rows: Ints | slice = slice(None)) -> None:
        own = self._measures(task) if self.type in (None, task.type) else ()
        self._example.check(task, [*measures, *own], rows)
        if isinstance(self.resampling, ResampleDesc):
            self.resampling.check(task)
            self.control.count(self.ranges, self.resampling.check_size(task.size))

    def threads(self, task: Task) -> int | None:
        users_code = [measure.own for measure in self.measures]
        users_code += [getattr(values, "trafo", None) for values in self.ranges.values()]
        return None if any(users_code) else self._example.threads(task)

    def search(self, task: Task, splits: Sequence[Split], rng: RNG, run: Run) -> TuneResult:
        """The first of the best points wins. One that fails on some split is out."""
        points, measures, id = tuple(self.control.points(self.ranges, rng)), self._measures(task), self.learner.id
        scores = evaluate(self._example, task, splits, measures, run, points=points, raising=False)
        values, errors = scores.values(), scores.errors()
        # A split that defeats every point, say by a rare level, favours none of them.
        defeated = errors.astype(bool).all(axis=1)
        if defeated.any() and not defeated.all():
            cause = errors[defeated.argmax(), 0]
            warn(CVWarning(f"Tuning {id} left out inner splits on which every point failed: {cause}"))
            values, errors = values[~defeated], errors[~defeated]
        first_errors = tuple(next(filter(None, column), None) for column in errors.T)
        failed = [f"at {listing(point)}: {error}" for point, error in zip(points, first_errors, strict=True) if error]
        means = np.array([measure.aggregate(values[..., k]) for k, measure in enumerate(measures)]).T
        means[errors.astype(bool).any(axis=0)] = np.nan
        losses = means[:, 0] if measures[0].minimize else -means[:, 0]
        if np.isnan(losses).all():
            cause = f"it failed {failed[0]}" if failed else f"{measures[0].id} is undefined on every inner split."
            raise InputError(f"Tuning {id} found no point, since {cause}")
        if failed:
            warn(CVWarning(f"Tuning {id} skipped {len(failed)} of {len(points)} points, first {failed[0]}"))
        # Equal scores can differ in their last bits, by the order in which they were added up.
        index = int(np.isclose(losses, np.nanmin(losses), rtol=1e-12, atol=0).argmax())
        winner, notes = self._inner.with_parameters(points[index]), tuple(task.target.positive_lines())
        return TuneResult(winner, points, measures, means, first_errors, index, notes)

    def fit(self, training: Training) -> Model:
        assert self.resampling is not None
        task, rng = training.task, training.stream()
        result = self.search(task, self.resampling.draw_within(task, training.rows, rng), rng, INNER)
        return Tuned(result.learner.bind(task, (), 1).fit(training), result)
