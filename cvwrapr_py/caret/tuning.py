"""One call of `train` without its data: draw, evaluate, choose and refit. So it is a learner too."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import whole_number
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.caret import schemes
from cvwrapr_py.caret.control import TrainControl
from cvwrapr_py.caret.design import Study
from cvwrapr_py.caret.fit import Train
from cvwrapr_py.caret.grids import Point, distinct, ordered
from cvwrapr_py.caret.methods import UNTUNED, Method, method_of
from cvwrapr_py.caret.preprocessing import PreProcess
from cvwrapr_py.caret.printout import assignments, failure_note, undefined_note
from cvwrapr_py.caret.scoring import Scoring
from cvwrapr_py.caret.selection import RULES
from cvwrapr_py.caret.summaries import SUMMARIES
from cvwrapr_py.caret.trials import Trials
from cvwrapr_py.engine.evaluate import evaluate, fit_once
from cvwrapr_py.engine.fitted import Predictions
from cvwrapr_py.engine.protocol import Learner, Model
from cvwrapr_py.engine.runner import INNER, Run
from cvwrapr_py.engine.trained import WrappedModel
from cvwrapr_py.engine.training import Training
from cvwrapr_py.errors import CVWarning, InputError, warn
from cvwrapr_py.formula.syntax import Name
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.terms import parse_terms
from cvwrapr_py.learners import preprocessed
from cvwrapr_py.learners.estimator import EstimatorLearner
from cvwrapr_py.learners.transforms import Preprocessing
from cvwrapr_py.measures.measure import Measure, by_class
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.given import as_rows
from cvwrapr_py.splits.split import Split
from cvwrapr_py.tasks.features import Features
from cvwrapr_py.tasks.task import Task

_LOSSES = ("RMSE", "MAE", "logLoss")
_LOOKS_LIKE_A_LOSS = re.compile(r"err|loss|cost|devian|brier|misclass|(\b|_)(n?r?ms[lp]?e|[sw]?m[de]?a[ps]?e)(\b|_)")


@dataclass(frozen=True, eq=False)
class TrainedModel(Model):
    """A train result as the engine's model."""

    train: Train

    @property
    def fit(self) -> Train:
        return self.train

    @property
    def votes(self) -> bool:
        return bool(self.train.levels)

    def predict_path(self, data: Features, rows: Ints, grid: Floats | None, prob: bool) -> Floats:
        train = self.train
        columns = train.columns_of(Table(data.frame.take(rows), argument="newdata"))
        said = Predictions(train.model.fitted, columns, np.arange(len(rows)))
        if train.levels:
            return by_class(said.response if prob else said.votes)
        return said.response.clip(*train.settings.bounds(train.study.outcome))

    def coef(self, **at: Any) -> Any:
        return self.train.coef(**at)


def _learnt_steps(model: WrappedModel, task: Task, options: Preprocessing | None) -> PreProcess | None:
    if options is None or not isinstance(inner := model.fitted.model, preprocessed.PreprocessedModel):
        return None
    return PreProcess.of(task.features, model.subset, options, inner.transform)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Tuning(Learner):
    """The `settings` are passed on to the model. `formula` is written out, and `columns` are those that it needs.

    `rows` is the number of rows that a user's `index` refers to.
    """

    method: str | Learner
    control: TrainControl
    preprocessing: Preprocessing | None
    grid: tuple[Point, ...] | None
    length: int
    metric: str | None
    maximize: bool | None
    formula: str | None
    columns: tuple[str, ...]
    rows: int

    # The search

    def _learner(self, method: Method, task: Task) -> Learner:
        if task.type not in method.types:
            holds, wants = ("numbers", "classes") if task.type == "regr" else ("classes", "numbers")
            advice = " If its numbers are labels, make it a Categorical." if task.type == "regr" else ""
            raise InputError(f"{self.id} predicts {wants}, but the outcome holds {holds}.{advice}")
        learner = method.learner(task, self.par_vals)
        if task.weights is not None and "weights" not in learner.properties:
            raise InputError(f"{self.id} cannot use weights, which caret would ignore in silence. Leave them out.")
        if self.preprocessing is not None:
            learner = preprocessed.Preprocessed.of(learner, self.preprocessing)
        if task.features.incomplete and "missings" not in learner.properties:
            raise InputError(
                f"Column {task.features.incomplete[0]!r} has missing values, which {self.id} cannot use. "
                "Drop those rows, or pass preProcess='medianImpute'."
            )
        return learner

    def _check(self, learner: Learner, task: Task) -> None:
        control, classes = self.control, len(task.class_levels)
        learner.check(task)
        if control.sampling and not classes:
            raise InputError("sampling balances classes, but the outcome holds numbers.")
        unsuited = ("RMSE", "Rsquared", "MAE") if classes else ("Accuracy", "Kappa")
        if self.metric in unsuited and isinstance(control.summaryFunction, str):
            holds = "classes" if classes else "numbers. If they are labels, make it a Categorical"
            raise InputError(f"metric is {self.metric!r}, but the outcome holds {holds}.")
        if isinstance(control.summaryFunction, str):
            SUMMARIES[control.summaryFunction].check(classes, control.classProbs)
        if self.metric == "ROC" and not control.classProbs:
            raise InputError("metric='ROC' needs classProbs=True and summaryFunction=twoClassSummary in trainControl.")
        if classes and control.classProbs and "prob" not in learner.properties:
            raise InputError(f"classProbs is True, but {self.id} gives no probabilities.")
        if control.classProbs and (taken := {"pred", "obs", "weights", "rowIndex"} & set(task.class_levels)):
            raise InputError(f"With classProbs, no class can be called {taken.pop()!r}, since a column has that name.")

    def _candidates(self, method: Method, task: Task, rng: RNG) -> list[Point]:
        if self.grid is not None:
            return distinct(self.grid)
        if self.preprocessing is not None and len(method.parameters) > 1:
            # caret prepares the data only for a grid of several parameters, and with no option but the threshold.
            options = Preprocessing(self.preprocessing.steps, self.preprocessing.thresh)
            transform = preprocessed.learn(options, task.features, np.arange(task.size))
            task = replace(task, predictors=preprocessed.transformed(task.features, transform))
        return distinct(method.candidates(task, self.length, rng, self.control.search == "random"))

    def _trials(
        self, learner: Learner, study: Study, task: Task, splits: list[Split], points: list[Point], rng: RNG, run: Run
    ) -> tuple[Trials, tuple[Ints, ...]]:
        """Every candidate on every split, and the seeds that were drawn for them."""
        control, method = self.control, method_of(self.method)
        if control.method == "boot632":
            splits = [Split("AllData", task.size, np.arange(task.size), np.arange(task.size)), *splits]
        fits: dict[Any, list[int]] = {}
        for k, point in enumerate(points):
            others = tuple(value for name, value in point.items() if name != method.path) if method.path else k
            fits.setdefault(others, []).append(k)
        seeds = schemes.draw_seeds(control, len(splits), len(fits), rng)
        pooled = control.method == "LOOCV"
        scoring = Scoring(
            y=task.y,
            weights=task.weights,
            levels=task.class_levels,
            method=self.id,
            summary=control.summaryFunction,
            prob=control.classProbs and task.type == "classif",
            bounds=control.bounds(study.outcome),
            pooled=pooled,
            saving=pooled or control.savePredictions != "none",
            verbose=control.verboseIter,
        )
        trials = Trials(scoring, splits, points, control.method == "boot632")
        # Each of caret's fits balances the classes from its own seed, so then each has its own training sets.
        for fit, places in enumerate(fits.values() if control.sampling else [list(range(len(points)))]):
            own_seeds = [int(seeds[k][fit]) for k in range(len(splits))]
            used = splits
            if control.sampling:
                streams = (RNG(seed, rng.sample_kind) for seed in own_seeds)
                used = [
                    Split(s.label, s.n, schemes.balanced(s.train, task.y, control.sampling, stream), s.test)
                    for s, stream in zip(splits, streams, strict=True)
                ]
            arguments = [method.arguments(points[k], task) for k in places]
            users_code = callable(control.summaryFunction)
            options = {"keep": scoring, "raising": False, "seeds": own_seeds, "users_code": users_code}
            trials.add(evaluate(learner, task, used, (), run, points=arguments, **options), places)
        return trials, seeds

    def _criterion(self, names: Sequence[str], tuned: bool) -> tuple[str, bool]:
        """The metric to choose by, and whether higher is better."""
        default = next((name for name in ("Accuracy", "RMSE") if name in names), names[0])
        metric, maximize = self.metric or default, self.maximize
        if metric not in names:
            warn(CVWarning(f"metric {metric!r} is not among the scores {list(names)}, so {names[0]} is used."))
            metric, maximize = names[0], None if isinstance(self.control.summaryFunction, str) else maximize
        if maximize is None and metric not in _LOSSES and _LOOKS_LIKE_A_LOSS.search(metric.lower()):
            if tuned:
                raise InputError(
                    f"{metric} looks like a loss, and caret would maximise it. Pass maximize=False or True."
                )
            return metric, False
        return metric, metric not in _LOSSES if maximize is None else maximize

    def _choose(self, trials: Trials, results: pd.DataFrame, metric: str, maximize: bool, splits: int) -> int:
        if len(results) == 1:
            return 0
        if results[metric].isna().all() and trials.failures:
            raise InputError(f"No candidate can be chosen, since each failed on some split. {trials.failures[0]}")
        order = ordered(trials.points, method_of(self.method).simplest)
        rule, table = self.control.selectionFunction, results.iloc[order].reset_index(drop=True)
        if isinstance(rule, str):
            return order[RULES[rule](table, metric, maximize=maximize, **({"num": splits} if rule == "oneSE" else {}))]
        return order[whole_number(rule(table, metric, maximize), "selectionFunction's result", 0, len(order) - 1)]

    def _final(self, learner: Learner, task: Task, seed: int, rng: RNG) -> WrappedModel:
        rows = as_rows(self.control.indexFinal, "indexFinal", task.size)
        if self.control.sampling:
            rows = schemes.balanced(rows, task.y, self.control.sampling, rng)
        return fit_once(learner, task, rows, seed).trained()

    def _say(self, text: str) -> None:
        if self.control.verboseIter:
            print(text)

    def run(self, study: Study, rng: RNG, run: Run, blocking: Ints | None = None) -> Train:
        """As in caret, the stream gives a seed for the splits, then any random candidates, then the fits' seeds."""
        control, method = self.control, method_of(self.method)
        study = replace(study, coded=not self._reads_raw_columns)
        task = study.task(study.coded, blocking)
        learner = self._learner(method, task)
        self._check(learner, task)
        seed = int(rng.sample(2**31 - 1, 1)[0])
        splits = schemes.draw_splits(control, task, RNG(seed, rng.sample_kind))
        points = self._candidates(method, task, rng)
        for point in points:  # so that a bad value is named before anything is sorted or fitted
            learner.with_parameters(method.arguments(point, task))
        if splits:
            trials, seeds = self._trials(learner, study, task, splits, points, rng, run)
            self._say("Aggregating results")
            results = trials.results()
            metric, maximize = self._criterion(trials.names, len(points) > 1)
            chosen = self._choose(trials, results, metric, maximize, len(splits))
            order = ordered(points, dict.fromkeys(method.parameters, 1) if points != [UNTUNED] else {})
            found = trials.tables(results, order, chosen, control)
            rng.set_seed(seed := int(seeds[-1][0]), rng.sample_kind)
            control = replace(control, seeds=seeds)
        else:
            if len(points) > 1:
                raise InputError(f"method='none' fits one candidate, but there are {len(points)}.")
            schemes.skip_trial_draws(control, task, rng)
            metric, maximize = self._criterion([self.metric or ("Accuracy" if task.class_levels else "RMSE")], False)
            chosen, names = 0, [*points[0], metric]
            found = {"results": pd.DataFrame(columns=names), "tuned": points[0], "chosen": 0}
            found |= {"perfNames": (metric,), "scores": np.zeros((0, 0, 1))}
        described = ", ".join(assignments(points[chosen], 3)) if len(points) > 1 else "final model"
        self._say(f"Fitting {described} on full training set")
        model = self._final(learner.with_parameters(method.arguments(points[chosen], task)), task, seed, rng)
        fit = Train(
            method=self.id,
            label=method.label,
            metric=metric,
            maximize=maximize,
            settings=control,
            splits=tuple(splits),
            study=study,
            model=model,
            preProcess=_learnt_steps(model, task, self.preprocessing),
            learner=self,
            **found,
        )
        for note in filter(None, (failure_note(fit), undefined_note(fit, metric))):
            warn(CVWarning(note))
        return fit

    @property
    def _reads_raw_columns(self) -> bool:
        """Whether the method names the columns that it reads, and so codes factors itself."""
        if isinstance(self.method, str):
            return False
        return self.method.target_names() is not None or (
            isinstance(self.method, EstimatorLearner) and self.method.codes_factors
        )

    # As a learner

    def _checked(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return dict(values)  # the model checks them

    @property
    def properties(self) -> frozenset[str]:
        return frozenset({"multiclass", "prob", "weights", "missings"})

    def check(self, task: Task, measures: Sequence[Measure] = (), rows: Ints | slice = slice(None)) -> None:
        super().check(task, measures, rows)
        if lacking := [name for name in self.columns if name not in task.features.values]:
            raise InputError(f"The task lacks the columns {lacking[:10]}, which {self.id} was trained on.")
        if self.formula is not None:
            response, target = parse_terms(self.formula).variables[0], Name(task.target.names[0])
            same = (str(target), target.text, f"factor({target})", f"as.factor({target})")
            if str(response) not in same:
                raise InputError(f"{self.id} predicts {response}, but the task's target is {target}.")
        if self.control.index is not None and task.size != self.rows:
            raise InputError(f"{self.id}'s index refers to {self.rows} rows, but the task has {task.size}.")

    def _within(self, rows: Ints) -> TrainControl:
        """The user's own splits and final rows, as far as they lie in these rows."""

        def places(chosen: Ints) -> Ints:
            return np.arange(len(rows)).repeat(np.bincount(chosen, minlength=self.rows)[rows])

        control = self.control
        if control.indexFinal is not None:
            control = replace(control, indexFinal=places(control.indexFinal))
        if control.index is None:
            return control
        sides = {s.label: (places(s.train), places(s.test)) for s in schemes.given_splits(control, self.rows)}
        index, indexOut = ({k: v[side] for k, v in sides.items() if all(map(len, v))} for side in (0, 1))
        return replace(control, index=index, indexOut=indexOut, drawn_for=None)

    def fit(self, training: Training) -> Model:
        task, rows = training.task, np.sort(training.rows)
        names = list(self.columns or task.features.values)
        table = Table(task.features.frame[names].take(rows))
        y, target = task.y[rows], task.target._replace(levels=tuple(training.labels))
        if target.levels:
            y, target = (
                np.searchsorted(training.classes, y),
                target._replace(positive=0 if len(target.levels) == 2 else None),
            )
        terms = None if self.formula is None else parse_terms(self.formula)
        study = Study.of(terms, table, target, y, None if task.weights is None else task.weights[rows])
        units = rows if task.blocking is None else task.blocking[rows]
        blocking = None if training.groups is None else np.unique(units, return_inverse=True)[1]
        quiet = replace(self._within(rows), verboseIter=False, savePredictions="none", returnResamp="none")
        return TrainedModel(replace(self, control=quiet).run(study, training.stream(), INNER, blocking))
