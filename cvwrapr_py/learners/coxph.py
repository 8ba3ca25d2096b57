"""Cox models as learners: any `coxph` model's whole recipe, and mlr's "surv.coxph"."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import check_names, choice
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.engine.protocol import Learner, Model, Trainer
from cvwrapr_py.engine.training import Training
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.formula.frame import variable
from cvwrapr_py.formula.survival import grouping_positions
from cvwrapr_py.formula.syntax import Name, names_in
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.values import as_labels
from cvwrapr_py.learners.formula import FormulaLearner, task_frame
from cvwrapr_py.learners.named import register_learner
from cvwrapr_py.learners.refitting import Refit, Refitter
from cvwrapr_py.measures.measure import Measure
from cvwrapr_py.regression.cox.calls import cox_recipe
from cvwrapr_py.regression.cox.hazards import stratum_effects
from cvwrapr_py.regression.cox.model import CoxModel
from cvwrapr_py.regression.recipe import Recipe
from cvwrapr_py.splits.split import Split, mask_of
from cvwrapr_py.survival.surv import Surv
from cvwrapr_py.tasks.features import Features
from cvwrapr_py.tasks.task import Task


@dataclass(frozen=True, eq=False)
class CoxFit(Model):
    """It predicts log risks. With `across_strata` they include each stratum's own level of hazard."""

    model: CoxModel
    across_strata: bool

    @property
    def fit(self) -> CoxModel:
        return self.model

    @property
    def link_family(self) -> str:
        return "cox"

    def predict(self, data: Features, rows: Ints) -> Floats:
        frame = data.frame.take(rows)
        eta = self.model.predict(frame, reference="sample")
        return eta + stratum_effects(self.model, Table(frame, argument="newdata")) if self.across_strata else eta


@dataclass(frozen=True, eq=False)
class _InPlace(Model):
    """Predicts rows of the table that it was refitted on."""

    refit: Refit
    table: Table
    across_strata: bool

    @property
    def fit(self) -> CoxModel:
        return cast(CoxModel, self.refit.model())

    @property
    def link_family(self) -> str:
        return "cox"

    def predict(self, data: Features, rows: Ints) -> Floats:
        eta = self.refit.linear_predictors(rows)
        return eta + stratum_effects(self.fit, self.table.take(rows)) if self.across_strata else eta

    def detached(self) -> Model:
        return CoxFit(self.fit, self.across_strata)


@dataclass(frozen=True, eq=False)
class _Trainer(Trainer):
    refitter: Refitter

    def fit(self, training: Training) -> Model:
        recipe = self.refitter.recipe
        # A task without strata compares all pairs of rows, and its risks must therefore be on one scale.
        across_strata = bool(grouping_positions(recipe.terms, "strata")) and training.task.y.strata is None
        refit = self.refitter.fit(training.rows, alone=across_strata or training.position is None)
        return _InPlace(refit, recipe.table, across_strata)


def _is_response(recipe: Recipe, frame: pd.DataFrame, y: Surv) -> bool:
    """Whether the formula makes the task's response of these columns. The unit of time does not matter."""
    try:
        columns = variable(recipe.terms.variables[0], Table(frame), {})[0].array
    except InputError:
        return False
    wanted = np.asarray(y).T
    if columns.shape != wanted.shape or not np.array_equal(columns[-1], y.event):
        return False
    ranks, wanted_ranks = (np.unique(both[:-1], return_inverse=True)[1] for both in (columns, wanted))
    return np.array_equal(ranks, wanted_ranks)


def _frame(task: Task, recipe: Recipe, id: str) -> pd.DataFrame:
    """The task's columns, with the event coded as the formula reads it, and its blocks as any cluster."""
    terms, names = recipe.terms, task.target.names
    if len(names) == task.y.shape[1] and set(names_in(terms.variables[0])) <= set(names):
        frame = task_frame(task, recipe)
        clusters = [name for i in grouping_positions(terms, "cluster") for name in names_in(terms.variables[i])]
        if task.blocking is not None:
            frame = frame.assign(**{name: task.blocking for name in clusters if name not in frame})
        for censored in (0, 1):
            frame[names[-1]] = task.y.event + censored
            if _is_response(recipe, frame, task.y):
                return frame
    raise InputError(
        f"{id} predicts {terms.names[0]}, but the task's target is {', '.join(names)}, so its scores would mean "
        "nothing. Make the task from the same columns, with the start first if there is one, and the same events."
    )


def _check_clusters(recipe: Recipe, splits: Sequence[Split]) -> None:
    """Rows that belong together must be held out together. A split that scores its own training rows holds none out."""
    for position in grouping_positions(recipe.terms, "cluster"):
        node = recipe.terms.variables[position]
        codes = as_labels(variable(node, recipe.table, {})[0]).array
        for split in splits:
            train, test = split.train, split.test
            if not mask_of(train, split.n)[test].any() and (np.intersect1d(codes[train], codes[test]) >= 0).any():
                raise InputError(
                    f"The model has {node}, but rows of one cluster are on both sides of a split, which would "
                    "flatter it. Pass that column as blocking= to makeSurvTask, or as groups= to kfoldcv."
                )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CoxLearner(FormulaLearner):
    """With no `recipe`, it is a Cox model of all the task's features."""

    @classmethod
    def of(cls, recipe: Recipe) -> CoxLearner:
        id = "stepAIC" if recipe.selection else recipe.kind.name
        return cls(id=id, longer_id=f"{id}({recipe.formula})", type="surv", recipe=recipe)

    def _checked(self, values: Mapping[str, Any]) -> dict[str, Any]:
        if self.recipe is not None:
            raise InputTypeError(f"{self.id} takes its settings from the fitted model, so not {next(iter(values))!r}.")
        check_names(values, ("ties",), self.id)
        return {"ties": choice(values["ties"], "ties", ("efron", "breslow"))}

    def _on_all_features(self, task: Task) -> Refitter:
        frame, right = task.varying_frame(), "."
        if task.y.strata is not None:
            frame["(strata)"], right = task.y.strata, ". - `(strata)` + strata(`(strata)`)"
        response = ", ".join(str(Name(name)) for name in task.target.names)
        recipe = cox_recipe(f"Surv({response}) ~ {right}", Table(frame))
        return Refitter(recipe.kind.configured(recipe, self.par_vals), weights=task.weights)

    def refitter(self, task: Task) -> Refitter:
        if (key := (self.recipe, self.type, self.settings)) not in task.cache:
            if self.recipe is None:
                task.cache[key] = self._on_all_features(task)
            elif task.predictors is None:
                task.cache[key] = Refitter(self.recipe)
            else:
                task.cache[key] = Refitter(self.recipe, _frame(task, self.recipe, self.id), task.weights)
        return task.cache[key]

    def check(self, task: Task, measures: Sequence[Measure] = (), rows: Ints | slice = slice(None)) -> None:
        Learner.check(self, task, measures, rows)
        if self.recipe is None:
            task.features.check_text()
        elif task.predictors is not None and task.weights is not None and self.recipe.weights is not None:
            raise InputError(f"Both {self.id} and the task have weights. Give them to one only.")
        self.refitter(task)

    def bind(self, task: Task, splits: Sequence[Split], threads: int) -> Trainer:
        refitter = self.refitter(task)
        _check_clusters(refitter.recipe, splits)
        return _Trainer(refitter)


register_learner(CoxLearner(id="surv.coxph", type="surv"))
