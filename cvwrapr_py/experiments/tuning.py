"""Tuning: `tuneParams` searches once, and a tune wrapper searches in every training set that it is given."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names
from cvwrapr_py.base.arrays import Floats, Frozen, Ints
from cvwrapr_py.base.printing import format_numbers
from cvwrapr_py.engine.runner import Runner
from cvwrapr_py.errors import CVWarning, InputError, InputTypeError, warn
from cvwrapr_py.experiments.description import ResampleDesc, makeResampleDesc
from cvwrapr_py.experiments.draws import Pair
from cvwrapr_py.experiments.evaluation import Evaluation, Keep, aggregated
from cvwrapr_py.experiments.instance import as_instance
from cvwrapr_py.experiments.learners.base import Learner, Predictor, Training, listing
from cvwrapr_py.experiments.learners.make import as_learner
from cvwrapr_py.experiments.measures import Measure, as_measures, needs_prob
from cvwrapr_py.experiments.search import Choices, Range, TuneControl, as_ranges
from cvwrapr_py.rng.shared import stream
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.tasks.features import Features
from cvwrapr_py.tasks.task import Task, as_task


@dataclass(frozen=True, eq=False, repr=False)
class TuneResult(Frozen):
    """`x` is the best point, `y` its scores by measure, and `learner` has it set. `opt_path` has every point."""

    learner: Learner
    points: tuple[dict[str, Any], ...]
    measures: tuple[Measure, ...]
    scores: Floats
    errors: tuple[str | None, ...]
    index: int
    notes: tuple[str, ...]

    @property
    def x(self) -> dict[str, Any]:
        return dict(self.points[self.index])

    @property
    def y(self) -> pd.Series:
        return pd.Series(self.scores[self.index], [measure.id for measure in self.measures], copy=True)

    @property
    def best(self) -> float:
        return float(self.scores[self.index, 0])

    def to_frame(self) -> pd.DataFrame:
        scores = pd.DataFrame(self.scores, columns=[measure.id for measure in self.measures])
        return pd.concat([pd.DataFrame(self.points), scores], axis=1).assign(error=self.errors)

    @property
    def opt_path(self) -> pd.DataFrame:
        return self.to_frame()

    def __repr__(self) -> str:
        scores = score_line(self.measures, self.scores[self.index])
        return "\n".join(["Tune result:", f"Op. pars: {listing(self.x, '; ')}", scores, *self.notes])


def score_line(measures: Sequence[Measure], scores: Floats) -> str:
    texts = (f"{score:.7f}" if abs(score) >= 1e-4 or not score else format_numbers([score])[0] for score in scores)
    return ",".join(f"{measure.label}={text}" for measure, text in zip(measures, texts, strict=True))


@dataclass(frozen=True, eq=False)
class Tuned(Predictor):
    final: Predictor
    result: TuneResult

    @property
    def votes(self) -> bool:  # type: ignore[override]
        return self.final.votes

    @property
    def fit(self) -> Any:
        return self.final.fit

    def predict(self, data: Features, rows: Ints) -> Floats:
        return self.final.predict(data, rows)

    def probabilities(self, data: Features, rows: Ints) -> Floats:
        return self.final.probabilities(data, rows)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TuneWrapper(Learner):
    """With no `measures`, it tunes the task's default one."""

    learner: Learner
    resampling: Any
    measures: tuple[Measure, ...]
    ranges: dict[str, Range]
    control: TuneControl

    @property
    def properties(self) -> frozenset[str]:
        return self._example.properties

    @functools.cached_property
    def _example(self) -> Learner:
        """The first point, since what an estimator can do may depend on its parameters."""
        return self.learner.with_parameters({name: values.grid(1)[0] for name, values in self.ranges.items()})

    @property
    def par_vals(self) -> dict[str, Any]:
        return self.learner.par_vals

    def with_parameters(self, values: Mapping[str, Any]) -> Self:
        return replace(self, learner=self.learner.with_parameters(values))

    def _measures(self, task: Task) -> tuple[Measure, ...]:
        return as_measures(self.measures or None, task.target)

    def check(self, task: Task, prob_for: str | None = None, rows: Ints | slice = slice(None)) -> None:
        example = replace(self._example, predict_type=self.predict_type, predict_threshold=self.predict_threshold)
        example.check(task, prob_for or (needs_prob(self.measures) if self.type == task.type else None), rows)
        self._measures(task)
        if isinstance(self.resampling, ResampleDesc):
            self.resampling.check(task)
            self.control.count(self.ranges, self.resampling.check_size(task.size))

    def threads(self, task: Task) -> int | None:
        ours = not any(measure.own for measure in self.measures)
        ours &= not any(getattr(values, "trafo", None) for values in self.ranges.values())
        return self._example.threads(task) if ours else None

    def _candidates(self, rng: RNG) -> tuple[tuple[dict[str, Any], ...], list[Learner]]:
        learner = replace(self.learner, predict_type=self.predict_type, predict_threshold=self.predict_threshold)
        points = tuple(self.control.points(self.ranges, rng))
        return points, [learner.with_parameters(point) for point in points]

    def search(self, task: Task, pairs: Sequence[Pair], rng: RNG, runner: Runner) -> TuneResult:
        """The first of the best points wins. One that fails on some split is out."""
        (points, candidates), measures = self._candidates(rng), self._measures(task)
        outcomes = Evaluation(task, candidates, pairs, measures, Keep()).run(runner)
        # A split that defeats every point, say by a rare level, favours none of them.
        useful = [not all(outcome.error for outcome in split) for split in zip(*outcomes, strict=True)]
        if any(useful) and not all(useful):
            cause = outcomes[0][useful.index(False)].error
            warn(CVWarning(f"Tuning {self.learner.id} left out inner splits on which every point failed: {cause}"))
            outcomes = [tuple(itertools.compress(splits, useful)) for splits in outcomes]
        scores = np.array([aggregated(splits, measures) for splits in outcomes])
        errors = tuple(next((split.error for split in splits if split.error), None) for splits in outcomes)
        failed = [f"at {listing(point)}: {error}" for point, error in zip(points, errors, strict=True) if error]
        losses = scores[:, 0] if measures[0].minimize else -scores[:, 0]
        if np.isnan(losses).all():
            cause = f"it failed {failed[0]}" if failed else f"{measures[0].id} is undefined on every inner split."
            raise InputError(f"Tuning {self.learner.id} found no point, since {cause}")
        if failed:
            warn(
                CVWarning(f"Tuning {self.learner.id} skipped {len(failed)} of {len(points)} points, first {failed[0]}")
            )
        # Equal scores can differ in their last bits, by the order in which they were added up.
        index = int(np.isclose(losses, np.nanmin(losses), rtol=1e-12, atol=0).argmax())
        return TuneResult(candidates[index], points, measures, scores, errors, index, (*task.target.positive_lines(),))

    def fit(self, training: Training) -> Predictor:
        task, rng = training.task, training.stream()
        pairs = self.resampling.draw_within(task, training.rows, rng)
        result = self.search(task, pairs, rng, Runner(None, self.threads(task)))
        return Tuned(result.learner.fit(training), result)


def runner_for(learner: Learner, task: Task, parallel: Any, users_code: bool = False) -> Runner:
    """A search on little data spends its time in Python, so the workers that are asked for must be processes."""
    threads = None if users_code else learner.threads(task)
    searching = isinstance(learner, TuneWrapper) and threads == 1
    return Runner(parallel, None if searching and parallel is not None else threads)


def _wrapper(learner: Any, resampling: Any, measures: Any, par_set: Any, control: Any) -> TuneWrapper:
    inner, chosen, ranges = as_learner(learner), as_measures(measures, None), as_ranges(par_set)
    if chosen and chosen[0].minimize is None:
        raise InputError(
            f"Tuning must know whether {chosen[0].id} is better low or high. "
            f"Pass makeMeasure({chosen[0].id!r}, minimize=..., fun=...)."
        )
    if not isinstance(control, TuneControl | None):
        raise InputTypeError(f"control must come from makeTuneControlGrid or makeTuneControlRandom, not {control!r}.")
    control = control or TuneControl(resolution=10)
    control.count(ranges)
    for name, values in ranges.items():
        for value in values.grid(2) if isinstance(values, Choices) else values.grid(1):
            inner.with_parameters({name: value})
    return TuneWrapper(
        id=f"{inner.id}.tuned",
        longer_id=inner.longer_id and f"{inner.longer_id}.tuned",
        type=inner.type,
        predict_type=inner.predict_type,
        predict_threshold=inner.predict_threshold,
        learner=inner,
        resampling=resampling,
        measures=chosen,
        ranges=ranges,
        control=control,
    )


@checks_names
def makeTuneWrapper(
    learner: Any,
    resampling: ResampleDesc | str,
    measures: Any = None,
    par_set: Mapping[str, Any] | None = None,
    control: TuneControl | None = None,
    show_info: bool | None = None,
) -> Learner:
    """A learner that tunes itself on each training set by `resampling`, and then refits the winner to all of it.

    `par_set` gives each parameter a list of values, a scipy.stats distribution or an interval. The first of
    `measures` decides, and `control` is a grid by default. It prints nothing, whatever `show_info` is.

    >>> import cvwrapr_py as cw
    >>> cw.makeTuneWrapper("classif.kknn", cw.makeResampleDesc("CV", iters=3), par_set={"k": [1, 3]}).id
    'classif.kknn.tuned'
    """
    if not isinstance(resampling, ResampleDesc | str):
        raise InputTypeError("resampling must come from makeResampleDesc, since each training set gets its own splits.")
    desc = makeResampleDesc(resampling) if isinstance(resampling, str) else resampling
    return _wrapper(learner, desc, measures, par_set, control)


@checks_names
def tuneParams(
    learner: Any,
    task: Task,
    resampling: Any,
    measures: Any = None,
    par_set: Mapping[str, Any] | None = None,
    control: TuneControl | None = None,
    show_info: bool | None = None,
    *,
    rng: RNG | None = None,
    parallel: bool | int | None = None,
    progress: bool | None = None,
) -> TuneResult:
    """Search once, on the whole task. The best score is optimistic: resample a tune wrapper for an honest one.

    >>> import cvwrapr_py as cw
    >>> task = cw.makeClassifTask(data={"x": [1, 2, 3, 7, 8, 9], "y": list("aaabbb")}, target="y")
    >>> cw.tuneParams("classif.kknn", task, "LOO", par_set={"k": [1, 3, 5]})
    Tune result:
    Op. pars: k=1
    mmce.test.mean=0.0000000
    Positive class: a
    """
    wrapper = _wrapper(learner, None, measures, par_set, control)
    wrapper.check(as_task(task))
    pairs, runner = as_instance(resampling, task, rng).pairs, runner_for(wrapper, task, parallel)
    wrapper.control.count(wrapper.ranges, len(pairs))
    with runner.running(len(pairs), show_info if progress is None else progress):
        return wrapper.search(task, pairs, stream(rng), runner)
