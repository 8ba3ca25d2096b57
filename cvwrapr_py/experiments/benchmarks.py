"""`benchmark`: several learners on the same splits of one or more tasks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names, choice, flag, number
from cvwrapr_py.base.printing import Printout, format_numbers
from cvwrapr_py.base.result import Result
from cvwrapr_py.engine.progress import Progress
from cvwrapr_py.errors import CVWarning, InputError, warn, warning_once
from cvwrapr_py.experiments.comparison import compare_all, overlap
from cvwrapr_py.experiments.description import ResampleDesc
from cvwrapr_py.experiments.evaluation import Keep
from cvwrapr_py.experiments.instance import ResampleInstance, as_instance
from cvwrapr_py.experiments.learners.base import Learner
from cvwrapr_py.experiments.learners.make import as_learner, makeLearner
from cvwrapr_py.experiments.measures import Measure, as_measures, needs_prob
from cvwrapr_py.experiments.resampling import ResampleResult, evaluate, measure_id
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.tasks.task import Task, as_task


def _listed(items: Any, name: str) -> list[Any]:
    if not (found := list(items) if isinstance(items, list | tuple) else [items]):
        raise InputError(f"{name} is empty.")
    return found


def _learners(given: Any, taken: Sequence[str], tasks: Sequence[Task], measures: Sequence[Measure]) -> list[Learner]:
    if isinstance(given, Mapping):
        given = [makeLearner(learner, id) for id, learner in given.items()]
    learners = [as_learner(learner) for learner in _listed(given, "learners")]
    counts = Counter([*taken, *(learner.id for learner in learners)])
    learners = [replace(one, id=one.longer_id) if counts[one.id] > 1 and one.longer_id else one for one in learners]
    for id, count in Counter([*taken, *(learner.id for learner in learners)]).items():
        if count > 1:
            raise InputError(f"Two learners have the id {id!r}. Give each its own with makeLearner(..., id=).")
    with warning_once():
        for learner in learners:
            for task in tasks:
                learner.check(task, needs_prob(measures))
    return learners


@dataclass(frozen=True, eq=False, repr=False)
class BenchmarkResult(Result):
    """Several tasks or measures add the index levels `task` and `measure` to its tables.

    `runs` has each learner's resampling of each task.
    """

    tasks: tuple[Task, ...]
    instances: tuple[ResampleInstance, ...]
    measures: tuple[Measure, ...]
    keep: Keep
    runs: tuple[tuple[ResampleResult, ...], ...] = ()

    @property
    def learner_ids(self) -> list[str]:
        return [runs[0].learner_id for runs in self.runs]

    @property
    def results(self) -> dict[str, dict[str, ResampleResult]]:
        """By task id and then learner id, as in mlr."""
        return {task.id: {runs[t].learner_id: runs[t] for runs in self.runs} for t, task in enumerate(self.tasks)}

    def _stacked(self, table: Callable[[dict[str, ResampleResult], int], pd.DataFrame]) -> pd.DataFrame:
        parts = {(t, m.id): table(runs, k) for t, runs in self.results.items() for k, m in enumerate(self.measures)}
        single = [name for name, items in (("task", self.tasks), ("measure", self.measures)) if len(items) == 1]
        stacked = pd.concat(parts, names=["task", "measure"])
        # With levels in the order of the rows, pandas takes the index as sorted, and `loc` gives no warning.
        codes, levels = zip(
            *(pd.factorize(stacked.index.get_level_values(n)) for n in stacked.index.names), strict=True
        )
        return stacked.set_axis(pd.MultiIndex(levels, codes, names=stacked.index.names)).droplevel(single)

    def _by_learner(self, table: Callable[[ResampleResult], pd.DataFrame | None]) -> dict[str, pd.DataFrame]:
        tables = {}
        for runs in self.runs:
            if parts := {run.task.id: part for run in runs if (part := table(run)) is not None}:
                tables[runs[0].learner_id] = pd.concat(parts, names=["task"]) if len(runs) > 1 else parts.popitem()[1]
        return tables

    @property
    def perf(self) -> pd.DataFrame:
        """A row for each split and a column for each learner."""
        return self._stacked(lambda runs, k: pd.DataFrame({id: r.measures_test.iloc[:, k] for id, r in runs.items()}))

    def summary(self) -> pd.DataFrame:
        """The mean and sd over splits. The mean of rmse is the root mean square, as in mlr."""

        def table(runs: dict[str, ResampleResult], k: int) -> pd.DataFrame:
            rows = [
                (r.aggr.iloc[k], np.nan if r.failure_lines() else r.measures_test.iloc[:, k].std())
                for r in runs.values()
            ]
            return pd.DataFrame(rows, pd.Index(list(runs), name="learner"), ["mean", "sd"])

        return self._stacked(table)

    @property
    def tuned_pars(self) -> dict[str, pd.DataFrame]:
        return self._by_learner(lambda run: run.tuned_pars)

    @property
    def conf_mats(self) -> dict[str, pd.DataFrame]:
        return self._by_learner(lambda run: None if self._lost(run) else run.conf_mat)

    @property
    def pred(self) -> dict[str, pd.DataFrame]:
        """Each learner's predictions."""
        return self._by_learner(lambda run: None if self._lost(run) else run.pred.to_frame())

    def _lost(self, run: ResampleResult) -> bool:
        return self.keep.pred and run.predictions is None

    @property
    def failures(self) -> pd.DataFrame:
        """A row for each task, learner and split that failed, with the error."""
        rows = [row for runs in self.runs for run in runs for row in run.failures.itertuples(index=False)]
        return pd.DataFrame(rows, columns=self.runs[0][0].failures.columns)

    def to_frame(self) -> pd.DataFrame:
        """A row for each task, learner and split, and a column for each measure."""
        parts = {(t, id): run.measures_test for t, runs in self.results.items() for id, run in runs.items()}
        return pd.concat(parts, names=["task", "learner"]).reset_index()

    @checks_names
    def add(self, learner: Any, *, parallel: bool | int | None = None, progress: bool | None = None) -> BenchmarkResult:
        """A new result with one or more learners added, on the same splits. Only they are fitted."""
        return self._extended(_learners(learner, self.learner_ids, self.tasks, self.measures), parallel, progress)

    def _extended(self, learners: Sequence[Learner], parallel: Any, progress: Any) -> BenchmarkResult:
        work = list(zip(self.tasks, self.instances, strict=True))
        with warning_once(), Progress(len(learners) * sum(len(i.pairs) for i in self.instances), progress) as bar:
            runs = [tuple(evaluate(one, *w, self.measures, self.keep, parallel, bar) for w in work) for one in learners]
        for line in (self._about(run.task, line) for part in runs for run in part for line in run.failure_lines()):
            warn(CVWarning(line))
        return replace(self, runs=(*self.runs, *runs))

    @checks_names
    def pairwise(self, conf_level: float = 0.95) -> pd.DataFrame:
        """For each pair of learners, the first's mean score less the second's, with an interval and a p-value.

        Both allow for overlapping training sets (Nadeau and Bengio, 2003). `p_value` is Holm-adjusted over the
        pairs of one task and measure. A learner that failed on any split gets NaN.
        """
        if len(self.runs) < 2:
            raise InputError("pairwise needs at least two learners.")
        if not 0 < (level := number(conf_level, "conf_level")) < 1:
            raise InputError(f"conf_level must be above 0 and below 1, not {conf_level}.")

        def table(runs: dict[str, ResampleResult], k: int) -> pd.DataFrame:
            scores = {id: run.scores[:, k] + (np.nan if run.failure_lines() else 0) for id, run in runs.items()}
            return compare_all(scores, overlap(next(iter(runs.values())).instance), level)

        return self._stacked(table)

    def plot(self, measure: str | None = None, task: str | None = None, *, ax: Any = None, **titles: Any) -> Any:
        """A box plot for each learner, of one measure (the first by default), on one task or on all."""
        from cvwrapr_py.plotting.scores import plot_boxes

        name, results = measure_id(measure, self.measures), self.results
        if task is not None:
            results = {task: results[choice(task, "task", results)]}
        boxes = {
            id if len(results) == 1 else f"{task_id}: {id}": run.measures_test[name].to_numpy()
            for task_id, runs in results.items()
            for id, run in runs.items()
        }
        return plot_boxes(boxes, name, ax, titles)

    def _about(self, task: Task, line: str) -> str:
        return line if len(self.tasks) == 1 else f"Task {task.id}: {line}"

    def _printout(self, digits: int) -> Printout:
        heading = [f"Benchmark result: {', '.join(measure.id for measure in self.measures)}"]
        for task, instance, runs in zip(self.tasks, self.instances, self.results.values(), strict=True):
            how = instance.desc.title if instance.desc else f"{len(instance.pairs)} given splits"
            lines = [
                f"Resampling: {how}",
                *task.target.positive_lines(),
                *(n for r in runs.values() for n in r.notes()),
            ]
            heading += [self._about(task, line) for line in lines]
        table = self.summary()
        rows = [" ".join(label) if isinstance(label, tuple) else label for label in table.index]
        return Printout(heading, rows, [(name, format_numbers(column, digits)) for name, column in table.items()])


@checks_names
def benchmark(
    learners: Any,
    tasks: Any,
    resamplings: Any = "CV",
    measures: Any = None,
    keep_pred: bool = True,
    *,
    models: bool = False,
    show_info: bool | None = None,
    rng: RNG | None = None,
    parallel: bool | int | None = None,
    progress: bool | None = None,
) -> BenchmarkResult:
    """Resample each learner on each task. A task's splits are drawn first, and all learners share them.

    Single items need no list, and a dict of learners gives them ids. `resamplings` is one for all tasks, or a
    list with one for each. A learner that fails is reported, and the others go on.

    >>> import cvwrapr_py as cw
    >>> task = cw.makeClassifTask(data={"x": [1, 2, 3, 7, 8, 9], "y": list("aaabbb")}, target="y")
    >>> cw.benchmark(["classif.lda", "classif.featureless"], task, "LOO").summary()["mean"].to_dict()
    {'classif.lda': 0.0, 'classif.featureless': 1.0}
    """
    checked = [as_task(task, "tasks") for task in _listed(tasks, "tasks")]
    if len({task.type for task in checked}) > 1:
        raise InputError(f"tasks must be of one type, not {[task.type for task in checked]}.")
    counts = Counter(task.id for task in checked)
    checked = [replace(task, id=f"{task.id}.{k}") if counts[task.id] > 1 else task for k, task in enumerate(checked, 1)]
    if len({task.id for task in checked}) < len(checked):
        raise InputError("Two tasks have the same id. Give each its own with id=.")
    (chosen, *_) = (as_measures(measures, task.target) for task in checked)
    methods = _learners(learners, [], checked, chosen)
    plans = _listed(resamplings, "resamplings")
    if not all(isinstance(plan, str | ResampleDesc) or hasattr(plan, "get_n_splits") for plan in plans):
        plans = [resamplings]  # a list of (train, test) pairs
    if len(plans) not in (1, len(checked)):
        raise InputError(f"resamplings has {len(plans)} entries for {len(checked)} tasks.")
    keep = Keep(flag(keep_pred, "keep_pred"), flag(models, "models"))
    instances = tuple(as_instance(plans[k % len(plans)], task, rng) for k, task in enumerate(checked))
    empty = BenchmarkResult(tuple(checked), instances, chosen, keep)
    return empty._extended(methods, parallel, show_info if progress is None else progress)
