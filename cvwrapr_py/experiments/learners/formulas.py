"""`lm`, `glm` and `stepAIC` on a task: mlr's two named ones, and any fitted model's whole recipe."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.experiments.learners.base import Learner, Predictor, Training
from cvwrapr_py.families.distributions import binomial, gaussian
from cvwrapr_py.formula.syntax import Name, names_in
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.terms import parse_terms
from cvwrapr_py.learners.formula import FormulaFit, FormulaLearner
from cvwrapr_py.regression.recipe import Recipe
from cvwrapr_py.tasks.features import Features
from cvwrapr_py.tasks.task import Task


@dataclass(frozen=True, eq=False)
class FormulaPredictor(Predictor):
    model: FormulaFit
    features: Features
    classifies: bool

    @property
    def fit(self) -> Any:
        return self.model.fit

    def predict(self, data: Features, rows: Ints) -> Floats:
        if data is self.features:
            means = self.model.means(rows)
        else:
            means = np.asarray(self.fit.predict(data.frame.take(rows), type="response"), float)
        return np.column_stack([1 - means, means]) if self.classifies else means


def _on_all_features(task: Task) -> FormulaLearner:
    single = [name for name, value in task.features.factors.items() if len(value.levels) < 2]
    formula, table = f"{Name(task.target.names[0])} ~ .", Table(task.to_frame().drop(columns=single))
    recipe = (
        Recipe("lm", formula, gaussian(), table) if task.type == "regr" else Recipe("glm", formula, binomial(), table)
    )
    return FormulaLearner(recipe, weights=task.weights)


def _frame(task: Task, recipe: Recipe) -> pd.DataFrame:
    """A column that the formula only leaves out, as in `y ~ . - id`, need not be in the task."""
    frame, every, selection = task.to_frame(), [recipe.terms], recipe.selection
    while selection:
        every += [parse_terms(text) for text in (selection.start, selection.upper) if text]
        selection = selection.earlier
    mentioned = {name for terms in every for variable in terms.variables for name in names_in(variable)}
    left_out = mentioned.difference(*(terms.columns for terms in every))
    return frame.assign(**dict.fromkeys(left_out - set(frame), 0))


def _bound(task: Task, recipe: Recipe | None) -> FormulaLearner:
    """Made once for a task, since it holds the columns that all fits share."""
    if recipe not in task.cache:
        learner = (
            _on_all_features(task) if recipe is None else FormulaLearner(recipe, _frame(task, recipe), task.weights)
        )
        learner.bind()
        task.cache[recipe] = learner
    return task.cache[recipe]


def linear(training: Training, recipe: Recipe | None = None) -> FormulaPredictor:
    task = training.task
    return FormulaPredictor(_bound(task, recipe).fit(training.rows), task.features, task.type == "classif")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RecipeLearner(Learner):
    recipe: Recipe

    @classmethod
    def of(cls, recipe: Recipe) -> RecipeLearner:
        id, family = "stepAIC" if recipe.selection else recipe.function, recipe.family
        link = f", {family.family}({family.link.name})" * (recipe.function == "glm")
        kind = "classif" if family.is_binomial else "regr"
        return cls(id=id, longer_id=f"{id}({recipe.formula}{link})", type=kind, recipe=recipe)

    @property
    def properties(self) -> frozenset[str]:
        return frozenset({"weights", "missings", *["prob"] * (self.type == "classif")})

    def _checked(self, values: Mapping[str, Any]) -> dict[str, Any]:
        if values:
            raise InputTypeError(f"{self.id} takes its settings from the fitted model, so not {next(iter(values))!r}.")
        return {}

    def check(self, task: Task, prob_for: str | None = None, rows: Ints | slice = slice(None)) -> None:
        # A binomial model also suits a regression on proportions.
        Learner.check(replace(self, type="regr") if task.type == "regr" else self, task, prob_for, rows)
        response, target = str(self.recipe.terms.variables[0]), str(Name(task.target.names[0]))
        if response not in (target, f"factor({target})", f"as.factor({target})"):
            raise InputError(
                f"{self.id} predicts {response}, but the task's target is {target}, so its scores would mean nothing. "
                "Put the response in a column, and use that for both."
            )
        if task.weights is not None and self.recipe.weights is not None:
            raise InputError(f"Both {self.id} and the task have weights. Give them to one only.")
        _bound(task, self.recipe)

    def threads(self, task: Task) -> int | None:
        return _bound(task, self.recipe).threads

    def fit(self, training: Training) -> Predictor:
        return linear(training, self.recipe)
