"""Formula models as learners: any fitted model's whole recipe, and mlr's two named ones."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.engine.protocol import Learner, Model, Trainer
from cvwrapr_py.engine.training import Training
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.families.distributions import Family, binomial, gaussian
from cvwrapr_py.formula.syntax import Name, names_in
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.terms import parse_terms
from cvwrapr_py.learners.formula_batches import batched
from cvwrapr_py.learners.named import register_learner
from cvwrapr_py.learners.refitting import Refit, Refitter
from cvwrapr_py.measures.measure import Measure
from cvwrapr_py.regression.fitted_model import FittedModel
from cvwrapr_py.regression.kinds import GLM, LM
from cvwrapr_py.regression.model import FormulaModel
from cvwrapr_py.regression.recipe import Recipe
from cvwrapr_py.splits.split import Split
from cvwrapr_py.tasks.features import Features
from cvwrapr_py.tasks.task import Task


def _for_task(means: Floats, classifies: bool) -> Floats:
    return np.column_stack([1 - means, means]) if classifies else means


@dataclass(frozen=True, eq=False)
class FormulaFit(Model):
    model: FittedModel
    classifies: bool

    @property
    def fit(self) -> FittedModel:
        return self.model

    def predict(self, data: Features, rows: Ints) -> Floats:
        means = cast(FormulaModel, self.model).predict(data.frame.take(rows), type="response")
        return _for_task(np.asarray(means, float), self.classifies)


@dataclass(frozen=True, eq=False)
class _InPlace(Model):
    """Predicts rows of the table that it was refitted on."""

    refit: Refit
    classifies: bool

    @property
    def fit(self) -> FittedModel:
        return self.refit.model()

    def predict(self, data: Features, rows: Ints) -> Floats:
        return _for_task(self.refit.means(rows), self.classifies)

    def detached(self) -> Model:
        return FormulaFit(self.fit, self.classifies)


@dataclass(frozen=True, eq=False)
class _Trainer(Trainer):
    refitter: Refitter

    def fit(self, training: Training) -> Model:
        refit = self.refitter.fit(training.rows, alone=training.position is None)
        return _InPlace(refit, training.task.type == "classif")


def _on_all_features(task: Task) -> Refitter:
    formula, table = f"{Name(task.target.names[0])} ~ .", Table(task.varying_frame())
    kind, family = (LM, gaussian()) if task.type == "regr" else (GLM, binomial())
    return Refitter(Recipe(kind, formula, family, table), weights=task.weights)


def task_frame(task: Task, recipe: Recipe) -> pd.DataFrame:
    """A column that the formula only leaves out, as in `y ~ . - id`, need not be in the task."""
    frame, every, selection = task.to_frame(), [recipe.terms], recipe.selection
    while selection:
        every += [parse_terms(text) for text in (selection.start, selection.upper) if text]
        selection = selection.earlier
    mentioned = {name for terms in every for variable in terms.variables for name in names_in(variable)}
    left_out = mentioned.difference(*(terms.columns for terms in every))
    return frame.assign(**dict.fromkeys(left_out - set(frame), 0))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FormulaLearner(Learner):
    """With no `recipe`, it is a linear or logistic model of all the task's features."""

    recipe: Recipe | None = None

    @classmethod
    def of(cls, recipe: Recipe) -> FormulaLearner:
        id, family = "stepAIC" if recipe.selection else recipe.kind.name, recipe.family
        link = "" if recipe.kind.least_squares else f", {family.family}({family.link.name})"
        kind = "classif" if family.is_binomial else "regr"
        return cls(id=id, longer_id=f"{id}({recipe.formula}{link})", type=kind, recipe=recipe)

    @property
    def properties(self) -> frozenset[str]:
        can = {"weights", "prob"} if self.type == "classif" else {"weights"}
        return frozenset(can if self.recipe is None else can | {"missings"})

    def _checked(self, values: Mapping[str, Any]) -> dict[str, Any]:
        if self.recipe is None:
            return super()._checked(values)
        raise InputTypeError(f"{self.id} takes its settings from the fitted model, so not {next(iter(values))!r}.")

    @property
    def reads(self) -> list[str] | None:
        return None if self.recipe is None else self.recipe.columns

    def target_names(self) -> tuple[str, ...] | None:
        return None if self.recipe is None else tuple(names_in(self.recipe.terms.variables[0]))

    def scored_family(self, task: Task) -> str | Family:
        if self.recipe is None or task.type != "regr" or self.recipe.family.family == "gaussian":
            return task.truth.family
        return self.recipe.family

    def refitter(self, task: Task) -> Refitter:
        """Made once for a task, since it holds the columns that all fits share."""
        if (recipe := self.recipe) not in task.cache:
            if recipe is None:
                task.cache[recipe] = _on_all_features(task)
            elif task.predictors is None:
                task.cache[recipe] = Refitter(recipe)
            else:
                task.cache[recipe] = Refitter(recipe, task_frame(task, recipe), task.weights)
        return task.cache[recipe]

    def check(self, task: Task, measures: Sequence[Measure] = (), rows: Ints | slice = slice(None)) -> None:
        if self.recipe is None:
            super().check(task, measures, rows)
            task.features.check_text()
            return
        # A binomial model also suits a regression on proportions.
        Learner.check(replace(self, type="regr") if task.type == "regr" else self, task, measures, rows)
        response, target = str(self.recipe.terms.variables[0]), str(Name(task.target.names[0]))
        if response not in (target, f"factor({target})", f"as.factor({target})"):
            raise InputError(
                f"{self.id} predicts {response}, but the task's target is {target}, so its scores would mean nothing. "
                "Put the response in a column, and use that for both."
            )
        if task.weights is not None and self.recipe.weights is not None:
            raise InputError(f"Both {self.id} and the task have weights. Give them to one only.")
        self.refitter(task)

    def threads(self, task: Task) -> int | None:
        return self.refitter(task).threads

    def bind(self, task: Task, splits: Sequence[Split], threads: int) -> Trainer:
        return batched(_Trainer(self.refitter(task)), self.refitter(task), len(splits))


register_learner(FormulaLearner(id="classif.logreg", type="classif"))
register_learner(FormulaLearner(id="regr.lm", type="regr"))
