"""The steps of `train` on one set of rows: draw, evaluate, choose and refit."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import whole_number
from cvwrapr_py.base.arrays import Ints
from cvwrapr_py.caret import schemes
from cvwrapr_py.caret.design import Study
from cvwrapr_py.caret.fit import Train
from cvwrapr_py.caret.grids import Point, distinct, ordered
from cvwrapr_py.caret.methods import UNTUNED, method_of
from cvwrapr_py.caret.preprocessing import PreProcess
from cvwrapr_py.caret.printout import assignments, failure_note, undefined_note
from cvwrapr_py.caret.scoring import Scoring
from cvwrapr_py.caret.selection import RULES, oneSE
from cvwrapr_py.caret.summaries import SUMMARIES
from cvwrapr_py.caret.trials import Trials
from cvwrapr_py.engine.evaluate import evaluate, fit_once
from cvwrapr_py.engine.protocol import Learner, listing
from cvwrapr_py.engine.runner import Run
from cvwrapr_py.errors import CVWarning, InputError, warn
from cvwrapr_py.learners import preprocessed
from cvwrapr_py.learners.transforms import Preprocessing
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.given import as_rows
from cvwrapr_py.splits.split import Split

if TYPE_CHECKING:
    from cvwrapr_py.caret.tuning import Tuning

_LOSSES = ("RMSE", "MAE", "logLoss")
_LOOKS_LIKE_A_LOSS = re.compile(r"err|loss|cost|devian|brier|misclass|(\b|_)(n?r?ms[lp]?e|[sw]?m[de]?a[ps]?e)(\b|_)")


class Search:
    """As in caret, the stream gives a seed for the splits, then any random candidates, and then the fits' seeds."""

    def __init__(self, call: Tuning, study: Study, rng: RNG, blocking: Ints | None = None) -> None:
        self.call, self.control, self.method, self.rng = call, call.control, method_of(call.method), rng
        self.study = replace(study, coded=not call.reads_raw_columns)
        self.task = self.study.task(self.study.coded, blocking)
        self.learner = self._learner()
        self._check_scores()
        self.final_rows = as_rows(self.control.indexFinal, "indexFinal", self.task.size)
        self.seed = int(rng.sample(2**31 - 1, 1)[0])
        self.splits = schemes.draw_splits(self.control, self.task, RNG(self.seed, rng.sample_kind))
        self.points = distinct(call.grid or self._default_candidates())
        self.arguments = [self.method.arguments(point, self.task) for point in self.points]
        self._check_candidates()

    def _learner(self) -> Learner:
        call, task = self.call, self.task
        if task.type == "regr" and "regr" not in self.method.types:
            advice = "If its numbers are labels, make it a Categorical."
            raise InputError(f"{call.id} predicts classes, but the outcome holds numbers. {advice}")
        if task.type not in self.method.types:
            raise InputError(f"{call.id} predicts numbers, but the outcome holds classes.")
        learner = self.method.learner(task, call.par_vals)
        if task.weights is not None and "weights" not in learner.properties:
            raise InputError(f"{call.id} cannot use weights, which caret would ignore in silence. Leave them out.")
        if call.preprocessing is not None:
            learner = preprocessed.Preprocessed.of(learner, call.preprocessing)
        if task.features.incomplete and "missings" not in learner.properties:
            raise InputError(
                f"Column {task.features.incomplete[0]!r} has missing values, which {call.id} cannot use. "
                "Drop those rows, or pass preProcess='medianImpute'."
            )
        learner.check(task)
        return learner

    def _check_scores(self) -> None:
        control, metric, classes = self.control, self.call.metric, self.task.class_levels
        if control.sampling and not classes:
            raise InputError("sampling balances classes, but the outcome holds numbers.")
        if isinstance(control.summaryFunction, str):
            SUMMARIES[control.summaryFunction].check(len(classes), control.classProbs)
            if metric in (("RMSE", "Rsquared", "MAE") if classes else ("Accuracy", "Kappa")):
                holds = "classes" if classes else "numbers. If they are labels, make it a Categorical"
                raise InputError(f"metric is {metric!r}, but the outcome holds {holds}.")
        if metric == "ROC" and not control.classProbs:
            raise InputError("metric='ROC' needs classProbs=True and summaryFunction=twoClassSummary in trainControl.")
        if classes and control.classProbs and "prob" not in self.learner.properties:
            raise InputError(f"classProbs is True, but {self.call.id} gives no probabilities.")
        if control.classProbs and (taken := {"pred", "obs", "weights", "rowIndex"} & set(classes)):
            raise InputError(f"With classProbs, no class can be called {taken.pop()!r}, since a column has that name.")

    def _default_candidates(self) -> list[Point]:
        task, preprocessing = self.task, self.call.preprocessing
        if preprocessing is not None and len(self.method.parameters) > 1:
            # caret prepares the data only for a grid of several parameters, and with no option but the threshold.
            options = Preprocessing(preprocessing.steps, preprocessing.thresh)
            transform = preprocessed.learn(options, task.features, np.arange(task.size))
            task = replace(task, predictors=preprocessed.transformed(task.features, transform))
        return self.method.candidates(task, self.call.length, self.rng, self.control.search == "random")

    def _check_candidates(self) -> None:
        if twice := self.call.par_vals.keys() & self.arguments[0].keys():
            raise InputError(f"{twice.pop()} is tuned, so its values go in tuneGrid and not in an argument of its own.")
        if not self.splits and len(self.points) > 1:
            raise InputError(f"method='none' fits one candidate, but there are {len(self.points)}.")
        for arguments in self.arguments:  # the engine sees only the first value of a path
            self.learner.with_parameters(arguments)

    def _fits(self) -> list[list[int]]:
        """The positions of the candidates that each of caret's fits gives."""
        fits: dict[Any, list[int]] = {}
        for k, point in enumerate(self.points):
            others = tuple(value for name, value in point.items() if name != self.method.path)
            fits.setdefault(others if self.method.path else k, []).append(k)
        return list(fits.values())

    def _scoring(self) -> Scoring:
        control, task, pooled = self.control, self.task, self.control.method == "LOOCV"
        words = (listing(point, ", ") for point in self.points)
        return Scoring(
            y=task.y,
            weights=task.weights,
            levels=task.class_levels,
            method=self.call.id,
            summary=control.summaryFunction,
            prob=control.classProbs and task.type == "classif",
            bounds=control.bounds(self.study.outcome),
            pooled=pooled,
            saving=pooled or control.savePredictions != "none",
            announced=tuple(zip(self.arguments, words, strict=True)) if control.verboseIter else (),
        )

    def _balanced(self, split: Split, seed: int) -> Split:
        if self.control.sampling is None:
            return split
        rows = schemes.balanced(split.train, self.task.y, self.control.sampling, RNG(seed, self.rng.sample_kind))
        return Split(split.label, split.n, rows, split.test)

    def _evaluate(self, run: Run) -> Trials:
        """Every candidate on every split. It leaves the stream at the final fit's seed."""
        splits, fits, apparent = self.splits, self._fits(), self.control.method == "boot632"
        if apparent:
            every = np.arange(self.task.size)
            splits = [Split("AllData", len(every), every, every), *splits]
        seeds = schemes.draw_seeds(self.control, len(splits), len(fits), self.rng)
        trials = Trials(self._scoring(), splits, self.points, apparent)
        # Each of caret's fits balances the classes from its own seed, so then each has its own training sets.
        for fit, places in enumerate(fits if self.control.sampling else [list(range(len(self.points)))]):
            own_seeds = [int(seeds[k][fit]) for k in range(len(splits))]
            scores = evaluate(
                self.learner,
                self.task,
                list(map(self._balanced, splits, own_seeds)),
                (),
                run,
                points=[self.arguments[k] for k in places],
                keep=trials.scoring,
                raising=False,
                seeds=own_seeds,
                users_code=callable(self.control.summaryFunction),
            )
            trials.add(scores, places)
        self.control, self.seed = replace(self.control, seeds=seeds), int(seeds[-1][0])
        self.rng.set_seed(self.seed, self.rng.sample_kind)
        return trials

    def _criterion(self, names: Sequence[str]) -> tuple[str, bool]:
        """The metric to choose by, and whether higher is better."""
        default = next((name for name in ("Accuracy", "RMSE") if name in names), names[0])
        metric, maximize = self.call.metric or default, self.call.maximize
        if metric not in names:
            warn(CVWarning(f"metric {metric!r} is not among the scores {list(names)}, so {names[0]} is used."))
            metric = names[0]
            if isinstance(self.control.summaryFunction, str):  # the direction was meant for another score
                maximize = None
        if maximize is not None:
            return metric, maximize
        is_loss = metric in _LOSSES or bool(_LOOKS_LIKE_A_LOSS.search(metric.lower()))
        if is_loss and metric not in _LOSSES and len(self.points) > 1:
            raise InputError(f"{metric} looks like a loss, and caret would maximise it. Pass maximize=False or True.")
        return metric, not is_loss

    def _choose(self, trials: Trials, results: pd.DataFrame, metric: str, maximize: bool) -> int:
        if len(results) == 1:
            return 0
        if results[metric].isna().all() and trials.failures:
            raise InputError(f"No candidate can be chosen, since each failed on some split. {trials.failures[0]}")
        order = ordered(self.points, self.method.simplest)
        rule, table = self.control.selectionFunction, results.iloc[order].reset_index(drop=True)
        if rule == "oneSE":
            return order[oneSE(table, metric, len(self.splits), maximize)]
        place = (RULES[rule] if isinstance(rule, str) else rule)(table, metric, maximize=maximize)
        return order[whole_number(place, "selectionFunction's result", 0, len(order) - 1)]

    def _resampled(self, run: Run) -> dict[str, Any]:
        """The fields of a train result that the splits give."""
        trials = self._evaluate(run)
        self._say("Aggregating results")
        results = trials.results()
        metric, maximize = self._criterion(trials.names)
        chosen = self._choose(trials, results, metric, maximize)
        order = [0] if self.points == [UNTUNED] else ordered(self.points, dict.fromkeys(self.method.parameters, 1))
        return trials.tables(results, order, chosen, self.control) | {"metric": metric, "maximize": maximize}

    def _not_resampled(self) -> dict[str, Any]:
        schemes.skip_trial_draws(self.control, self.task, self.rng)
        metric, maximize = self._criterion([self.call.metric or ("Accuracy" if self.task.class_levels else "RMSE")])
        return {
            "results": pd.DataFrame(columns=[*self.points[0], metric]),
            "tuned": self.points[0],
            "chosen": 0,
            "perfNames": (metric,),
            "scores": np.zeros((0, 0, 1)),
            "metric": metric,
            "maximize": maximize,
        }

    def _refitted(self, point: Point) -> dict[str, Any]:
        """The fields of a train result that the final fit gives."""
        task, rows, options = self.task, self.final_rows, self.call.preprocessing
        described = ", ".join(assignments(point, 3)) if len(self.points) > 1 else "final model"
        self._say(f"Fitting {described} on full training set")
        if self.control.sampling:
            rows = schemes.balanced(rows, task.y, self.control.sampling, self.rng)
        said = fit_once(self.learner.with_parameters(self.method.arguments(point, task)), task, rows, self.seed)
        fields: dict[str, Any] = {"model": said.trained()}
        if options is not None and isinstance(model := said.fitted.model, preprocessed.PreprocessedModel):
            fields["preProcess"] = PreProcess.of(task.features, rows, options, model.transform)
        return fields

    def _say(self, text: str) -> None:
        if self.control.verboseIter:
            print(text)

    def run(self, run: Run) -> Train:
        found = self._resampled(run) if self.splits else self._not_resampled()
        fit = Train(
            method=self.call.id,
            label=self.method.label,
            settings=self.control,
            splits=tuple(self.splits),
            study=self.study,
            learner=self.call,
            **found,
            **self._refitted(found["tuned"]),
        )
        for note in filter(None, (failure_note(fit), undefined_note(fit, fit.metric))):
            warn(CVWarning(note))
        return fit
