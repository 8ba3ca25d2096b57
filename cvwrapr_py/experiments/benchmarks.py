"""`benchmark`: several learners on the same splits of one or more tasks."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names, choice, confidence_level, flag
from cvwrapr_py.base.printing import Printout, format_numbers
from cvwrapr_py.base.result import Result
from cvwrapr_py.engine.progress import Progress
from cvwrapr_py.engine.protocol import Learner
from cvwrapr_py.engine.runner import Folder, Parallel, Run
from cvwrapr_py.errors import CVWarning, InputError, warn, warning_once
from cvwrapr_py.experiments.resampling import Keep, ResampleResult, resampled
from cvwrapr_py.learners.make import as_learner, makeLearner
from cvwrapr_py.learners.tune_result import measure_id
from cvwrapr_py.measures.choice import as_measures, check_same_deviance, deviance_name, is_deviance
from cvwrapr_py.measures.differences import compare_all, overlap
from cvwrapr_py.measures.measure import Measure
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.description import ResampleDesc
from cvwrapr_py.splits.instance import ResampleInstance, as_instance
from cvwrapr_py.tasks.held_out import HeldOutScores
from cvwrapr_py.tasks.task import Task, as_task


def _listed(items: Any, name: str) -> list[Any]:
    if not (found := list(items) if isinstance(items, list | tuple) else [items]):
        raise InputError(f"{name} is empty.")
    return found


def _learners(given: Any, taken: Sequence[str]) -> list[Learner]:
    if isinstance(given, Mapping):
        given = [makeLearner(learner, id) for id, learner in given.items()]
    learners = [as_learner(learner) for learner in _listed(given, "learners")]
    counts = Counter([*taken, *(learner.id for learner in learners)])
    learners = [replace(one, id=one.longer_id) if counts[one.id] > 1 and one.longer_id else one for one in learners]
    for id, count in Counter([*taken, *(learner.id for learner in learners)]).items():
        if count > 1:
            raise InputError(f"Two learners have the id {id!r}. Give each its own with makeLearner(..., id=).")
    return learners


def _check(learners: Sequence[Learner], tasks: Sequence[Task], measures: Any, family: str) -> None:
    """`family` is that of the first learner on the first task."""
    with warning_once():
        for learner, task in itertools.product(learners, tasks):
            chosen = as_measures(measures, task.target, learner.scored_family(task))
            learner.check(task, chosen)
            if task.type == "regr" and any(map(is_deviance, chosen)):
                check_same_deviance(learner.id, deviance_name(learner.scored_family(task)), family)


@dataclass(frozen=True, eq=False, repr=False)
class BenchmarkResult(Result):
    """Several tasks or measures add the index levels `task` and `measure` to its tables.

    `runs` has each learner's resampling of each task.
    """

    tasks: tuple[Task, ...]
    instances: tuple[ResampleInstance, ...]
    measures: tuple[Measure, ...]
    keep: Keep
    family: str
    runs: tuple[tuple[ResampleResult, ...], ...] = ()

    def _stored(self) -> dict[str, Any]:
        """A learner that is added later may need any feature, but has no use for an identifier."""
        tasks = []
        for t, task in enumerate(self.tasks):
            unused = set(task.features.identifiers).intersection(*(runs[t].unused for runs in self.runs))
            tasks.append(replace(task, predictors=task.features.without(unused)))
        return {field.name: getattr(self, field.name) for field in fields(self)} | {"tasks": tuple(tasks)}

    @property
    def learner_ids(self) -> list[str]:
        return [runs[0].learner_id for runs in self.runs]

    @property
    def results(self) -> dict[str, dict[str, ResampleResult]]:
        """By task id and then learner id, as in mlr."""
        return {task.id: {runs[t].learner_id: runs[t] for runs in self.runs} for t, task in enumerate(self.tasks)}

    @checks_names
    def held_out_scores(self, learner: str | None = None, task: str | None = None) -> HeldOutScores:
        """What `roc` takes from it, given the id of a `learner` and of a `task` where there are several."""
        results = self.results
        runs = results[choice(next(iter(results)) if task is None and len(results) == 1 else task, "task", results)]
        chosen = next(iter(runs)) if learner is None and len(runs) == 1 else learner
        return runs[choice(chosen, "learner", runs)].held_out_scores()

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
    def add(
        self, learner: Any, *, parallel: Parallel = None, progress: bool | None = None, checkpoint: Folder = None
    ) -> BenchmarkResult:
        """A new result with one or more learners added, on the same splits. Only they are fitted.

        Parameters
        ----------
        learner : learner, list or dict
            As in `benchmark`.
        parallel, progress, checkpoint
            As in `benchmark`.

        Returns
        -------
        BenchmarkResult
        """
        learners = _learners(learner, self.learner_ids)
        _check(learners, self.tasks, self.measures, self.family)
        return self._extended(learners, Run(parallel, progress, checkpoint))

    def _extended(self, learners: Sequence[Learner], how: Run) -> BenchmarkResult:
        def on_task(learner: Learner, task: Task, instance: ResampleInstance) -> ResampleResult:
            measures = as_measures(self.measures, task.target, learner.scored_family(task))
            return resampled(learner, task, instance, measures, self.keep, how._replace(progress=bar))

        work = list(zip(self.tasks, self.instances, strict=True))
        with warning_once(), Progress(len(learners) * sum(len(i.splits) for i in self.instances), how.progress) as bar:
            runs = [tuple(on_task(learner, *pair) for pair in work) for learner in learners]
        for run in itertools.chain(*runs):
            for line in run.failure_lines():
                warn(CVWarning(self._about(run.task, line)))
        return replace(self, runs=(*self.runs, *runs))

    @checks_names
    def pairwise(self, conf_level: float = 0.95) -> pd.DataFrame:
        """For each pair of learners, the first's mean score less the second's, with an interval and a p-value.

        Both allow for overlapping training sets (Nadeau and Bengio, 2003). `p_value` is Holm-adjusted over the
        pairs of one task and measure. A learner that failed on any split gets NaN.

        Parameters
        ----------
        conf_level : float, default 0.95
            The level of the intervals.

        Returns
        -------
        DataFrame
        """
        if len(self.runs) < 2:
            raise InputError("pairwise needs at least two learners.")
        level = confidence_level(conf_level, "conf_level")

        def table(runs: dict[str, ResampleResult], k: int) -> pd.DataFrame:
            scores = {id: run.scores[:, k] + (np.nan if run.failure_lines() else 0) for id, run in runs.items()}
            return compare_all(scores, overlap(next(iter(runs.values())).instance), level)

        return self._stacked(table)

    def plot(self, measure: str | None = None, task: str | None = None, *, ax: Any = None, **titles: Any) -> Any:
        """Draw a box plot for each learner.

        Parameters
        ----------
        measure : str, optional
            The measure's id, by default the first.
        task : str, optional
            One task's id. By default all are shown.
        ax : Axes, optional
            Where to draw.
        **titles
            `xlab`, `ylab` and `main`.

        Returns
        -------
        Axes
        """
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
            how = instance.desc.title if instance.desc else f"{len(instance.splits)} given splits"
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
    tasks: Task | Sequence[Task],
    resamplings: Any = "CV",
    measures: Any = None,
    keep_pred: bool = True,
    *,
    models: bool = False,
    show_info: bool | None = None,
    rng: RNG | None = None,
    parallel: Parallel = None,
    progress: bool | None = None,
    checkpoint: Folder = None,
) -> BenchmarkResult:
    """Resample each learner on each task. A task's splits are drawn first, and all learners share them.

    Parameters
    ----------
    learners : learner, list or dict
        Whatever `resample` takes. A dict gives them ids. One that fails is reported, and the others go on.
    tasks : Task or list of Task
        The data, all of one type.
    resamplings : resampling or list, default "CV"
        Whatever `resample` takes, for all tasks, or a list with one for each.
    measures : measure or list of measures, optional
        Names, functions or results of `makeMeasure`. By default, the one that is usual for the tasks.
    keep_pred : bool, default True
        Keep the test predictions.
    models : bool, default False
        Keep each split's model.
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

    Returns
    -------
    BenchmarkResult
        It has `summary`, `pairwise`, `add` and `plot`.

    Examples
    --------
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
    methods = _learners(learners, [])
    family = deviance_name(methods[0].scored_family(checked[0]))
    chosen = as_measures(measures, checked[0].target, methods[0].scored_family(checked[0]))
    _check(methods, checked, chosen, family)
    plans = _listed(resamplings, "resamplings")
    one_each = all(
        hasattr(plan, "get_n_splits") or isinstance(plan, str | ResampleDesc | np.ndarray | pd.Series) for plan in plans
    )
    if not one_each or len(plans) == checked[0].size > len(checked):  # (train, test) pairs, or fold labels
        plans = [resamplings]
    if len(plans) not in (1, len(checked)):
        raise InputError(f"resamplings has {len(plans)} entries for {len(checked)} tasks.")
    keep = Keep(flag(keep_pred, "keep_pred"), flag(models, "models"))
    instances = tuple(as_instance(plans[k % len(plans)], task, rng) for k, task in enumerate(checked))
    empty = BenchmarkResult(tuple(checked), instances, chosen, keep, family)
    return empty._extended(methods, Run(parallel, show_info if progress is None else progress, checkpoint))
