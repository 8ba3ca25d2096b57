"""`lm` or `glm` of whatever features a task has, with or without a stepwise search."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cvwrapr_py.base.arguments import argument_dict, check_names, choice, flag, number, whole_number
from cvwrapr_py.errors import InputError
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.formula.rewriting import updated
from cvwrapr_py.formula.syntax import Name
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.terms import parse_terms
from cvwrapr_py.learners.formula import FormulaLearner
from cvwrapr_py.learners.refitting import Refitter
from cvwrapr_py.regression.kinds import GLM, LM, glm_family
from cvwrapr_py.regression.recipe import Control, Recipe, Selection
from cvwrapr_py.tasks.task import Task

_OF_A_SEARCH = ("direction", "scope", "k", "steps", "trace")


@functools.lru_cache(maxsize=8)
def _type_of(classes: tuple[str, ...]) -> pd.CategoricalDtype:
    """pandas takes as long to check the classes as a small fit takes."""
    return pd.CategoricalDtype(list(classes))


def _table(task: Task) -> Table:
    """Without factors of one level. Behind preprocessing it is made for each split, and a frame would cost most."""
    features = task.features
    single = {name for name, value in features.factors.items() if len(value.levels) < 2}
    columns = {
        name: value.array if value.kind == "double" else features.frame[name].array
        for name, value in features.values.items()
        if name not in single
    }
    y = pd.Categorical.from_codes(task.y, dtype=_type_of(tuple(task.class_levels))) if task.class_levels else task.y
    return Table(columns | {task.target.names[0]: y})


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EveryFeature(FormulaLearner):
    """With a `family` it is a `glm`. A forward search of one starts from no terms, and any other search from all."""

    generalised: bool = False
    stepwise: bool = False

    def _checked(self, values: Mapping[str, Any]) -> dict[str, Any]:
        known = ["family", "maxit", "epsilon"] if self.generalised else []
        known += _OF_A_SEARCH if self.stepwise else ["intercept"]
        check_names(checked := argument_dict(values, "par_vals"), known, self.id)
        return checked

    def _family(self, task: Task) -> Family:
        family = glm_family(self.par_vals.get("family", task.target.family))
        if task.type == "classif" and not family.is_binomial:
            raise InputError(f"The outcome holds classes, so family must be binomial, not {family.family}.")
        return family

    def scored_family(self, task: Task) -> str | Family:
        family = self._family(task)
        return task.truth.family if task.type != "regr" or family.family == "gaussian" else family

    def _selection(self, full: str, empty: str) -> Selection:
        given = self.par_vals
        default = "backward" if "scope" not in given else "both"
        direction = choice(given.get("direction", default), "direction", ("both", "backward", "forward"))
        scope = given.get("scope", "~ .")
        scope = scope if isinstance(scope, Mapping) else {"upper": scope}
        check_names(scope, ("lower", "upper"), "scope")
        lower, upper = (scope.get(end) and updated(parse_terms(full), scope[end]) for end in ("lower", "upper"))
        start = lower or empty if self.generalised and direction == "forward" else full
        k, steps = number(given.get("k", 2), "k", 0), whole_number(given.get("steps", 1000), "steps")
        return Selection(start, lower, upper, direction, k, steps)

    def _recipe(self, task: Task) -> Recipe:
        given, response = self.par_vals, Name(task.target.names[0])
        table = _table(task)
        formula = f"{response} ~ ." if flag(given.get("intercept", True), "intercept") else f"{response} ~ 0 + ."
        selection = None
        if self.stepwise:
            selection = self._selection(parse_terms(formula, table.names).text(), f"{response} ~ 1")
            formula = selection.start
        control = Control(
            number(given.get("epsilon", 1e-8), "epsilon", 0), whole_number(given.get("maxit", 25), "maxit", 1)
        )
        kind = GLM if self.generalised else LM
        return Recipe(kind, formula, self._family(task), table, selection=selection, control=control)

    def refitter(self, task: Task) -> Refitter:
        key = (self.generalised, self.stepwise, *((name, id(value)) for name, value in self.settings))
        if key not in task.cache:
            # The entry holds the settings, so that no other object can take their ids.
            task.cache[key] = Refitter(self._recipe(task), weights=task.weights), self.settings
        return task.cache[key][0]
