"""What the models of `lm`, `glm` and `coxph` have in common."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self, TypeVar, cast

import pandas as pd

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.regression.estimates import Estimates
from cvwrapr_py.regression.fitting import Fit
from cvwrapr_py.regression.layout import AnovaTable
from cvwrapr_py.regression.printouts import call_text, path_table
from cvwrapr_py.regression.problem import Problem
from cvwrapr_py.regression.recipe import Recipe
from cvwrapr_py.regression.search import Step


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel(Estimates):
    """A recipe, its numbers and their fit. `path` has the moves of the search that reached it, if one did."""

    recipe: Recipe
    problem: Problem
    fit: Fit
    path: tuple[Step, ...] | None = None

    @classmethod
    def of(cls, recipe: Recipe, classes: tuple[str, ...] | None = None) -> Self:
        problem = Problem.of(recipe, classes)
        if recipe.start is not None and len(recipe.start) != len(problem.xt):
            name, count = recipe.kind.start_name, len(recipe.start)
            raise InputError(f"{name} has {count} values, but the model has {len(problem.xt)} coefficients.")
        return cast(Self, recipe.kind.model(recipe, problem))

    def _by_row(self, values: Floats) -> pd.Series:
        return pd.Series(values, self.problem.frame.index(self.recipe.table), copy=True)

    @property
    def coefficients(self) -> pd.Series:
        """NaN for an aliased column."""
        return pd.Series(self.fit.solution.estimates, self.problem.design.index, copy=False)

    @property
    def terms(self) -> tuple[str, ...]:
        terms = self.problem.terms
        return tuple(label for term, label in zip(terms.terms, terms.labels, strict=True) if term != (0,))

    @property
    def formula(self) -> str:
        """As R's `formula(model)`: with its dot written out, so that it offers the same terms as a search's scope."""
        return self.recipe.written

    @property
    def call_text(self) -> str:
        return call_text(self.recipe)

    @property
    def parameter_count(self) -> int:
        return self.problem.response.parameter_count(self.rank)

    @property
    def rank(self) -> int:
        return self.fit.rank

    @property
    def n_dropped(self) -> int:
        return self.problem.frame.dropped

    @property
    def iter(self) -> int:
        return self.fit.iterations if len(self.problem.xt) else 0

    @property
    def converged(self) -> bool:
        return self.fit.converged

    @property
    def anova(self) -> AnovaTable:
        """The moves by which `step` or `stepAIC` reached this model."""
        if self.path is None or self.recipe.selection is None:
            raise AttributeError(
                "Only a model from step or stepAIC has the field anova. For a table of terms, call anova(model)."
            )
        return path_table(self, self.recipe.selection, *zip(*self.path, strict=True))

    def _printout(self, digits: int) -> list[str]:
        return [self.recipe.kind.text(self, digits)]


Model = TypeVar("Model", bound=FittedModel)


def any_model(model: object, name: str = "model") -> FittedModel:
    if isinstance(model, Estimates) and not isinstance(model, FittedModel):
        raise InputTypeError(
            f"{name} was fitted by R, and this needs its data. Fit it here: pass {name}.formula and the data to lm, "
            "glm or coxph."
        )
    if not isinstance(model, FittedModel):
        raise InputTypeError(f"{name} must be a model from lm, glm, coxph or stepAIC, not a {type(model).__name__}.")
    return model
