"""`lm` and `glm` as kinds of formula model."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from cvwrapr_py.base.arguments import choice
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.printing import figure
from cvwrapr_py.errors import InputTypeError
from cvwrapr_py.families import distributions
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.formula.frame import ModelFrame
from cvwrapr_py.formula.terms import Terms
from cvwrapr_py.regression import anova_tables, fitting, printouts, summaries
from cvwrapr_py.regression.family_response import read_response
from cvwrapr_py.regression.judges import GeneralisedJudge, LinearJudge
from cvwrapr_py.regression.kind import Kind
from cvwrapr_py.regression.layout import AnovaTable
from cvwrapr_py.regression.likelihood import Response
from cvwrapr_py.regression.model import FormulaModel
from cvwrapr_py.regression.pool import Pool
from cvwrapr_py.regression.prediction import linear_predictor
from cvwrapr_py.regression.recipe import Control, Recipe
from cvwrapr_py.regression.search import Judge

FamilyArgument = str | Family | Callable[..., Family]
_NAMED = ("gaussian", "binomial", "poisson", "Gamma", "inverse.gaussian", "quasibinomial", "quasipoisson")
_FAMILIES = {name: getattr(distributions, name.replace(".", "_"))() for name in _NAMED}


def glm_family(family: FamilyArgument) -> Family:
    if isinstance(family, str):
        return _FAMILIES[choice(family.replace("_", "."), "family", _FAMILIES)]
    if family is distributions.negative_binomial or family is distributions.tweedie:
        raise InputTypeError(f"family {family.__name__} needs its parameter, as in {family.__name__}(1.5).")
    if not (isinstance(family, Family) or callable(family)):
        raise InputTypeError(
            f"family must be a name such as 'binomial' or a family object, not a {type(family).__name__}. "
            "As in R, glm's second argument is family, so pass data by name."
        )
    return glm_family(made) if isinstance(made := distributions.as_family(family), str) else made


def _edf(response: Response, rank: int) -> int:
    """As in R, rows of zero weight count, which shifts every model alike."""
    return rank + len(response.y) - response.count


class _WithFamily(Kind):
    model_class = FormulaModel

    def response(
        self,
        recipe: Recipe,
        terms: Terms,
        frame: ModelFrame,
        weights: Floats | None,
        offset: Floats | None,
        classes: tuple[str, ...] | None,
    ) -> Response:
        return read_response(recipe.family, f"The response {terms.names[0]}", frame, weights, offset, classes)

    def fit(self, xt: Floats, response: Response, recipe: Recipe, start: Floats | None = None) -> fitting.Fit:
        return fitting.fit(xt, response, recipe, start)

    def linear_predictor(self, model: FormulaModel, xt: Floats, offset: Floats | None) -> Floats:
        return linear_predictor(model.problem, model.fit, xt, offset)

    def judge(self, pool: Pool, k: float) -> Judge:
        return LinearJudge(pool, k) if pool.response.is_linear else GeneralisedJudge(pool, k)


class Lm(_WithFamily):
    name = "lm"
    least_squares = True

    def tolerance(self, control: Control) -> float:
        return 1e-7

    def criterion(
        self, response: Response, rank: int, deviance: float, k: float, mu: Floats | None = None
    ) -> tuple[int, float]:
        n, edf = len(response.y), _edf(response, rank)
        exact = deviance <= 0 or rank >= response.count
        return edf, -math.inf if exact else n * math.log(deviance / n) + k * edf

    def text(self, model: FormulaModel, digits: int) -> str:
        return printouts.lm_text(model, digits)

    def summary(self, model: FormulaModel) -> summaries.LmSummary:
        return summaries.LmSummary.of(model)

    def anova(self, models: Sequence[FormulaModel], test: str | bool | None) -> AnovaTable:
        return anova_tables.of_variance(models, test)


class Glm(_WithFamily):
    name = "glm"
    settings = ("family", "control", "epsilon", "maxit")

    def configured(self, recipe: Recipe, settings: Mapping[str, Any]) -> Recipe:
        family = recipe.family if settings.get("family") is None else glm_family(settings["family"])
        return replace(recipe, family=family, control=recipe.control.changed(settings, ("epsilon", "maxit"), least=1))

    def tolerance(self, control: Control) -> float:
        return min(1e-7, control.epsilon / 1000)

    def criterion(
        self, response: Response, rank: int, deviance: float, k: float, mu: Floats | None = None
    ) -> tuple[int, float]:
        edf = _edf(response, rank)
        likelihood = response.log_likelihood(response.y if mu is None else mu, deviance)
        return edf, 2 * (response.parameter_count(rank) - likelihood) + (k - 2) * edf

    def call_arguments(self, recipe: Recipe) -> list[str]:
        family = recipe.family
        name, first = family.family, ""
        if family.parameter:
            name, first = name.partition("(")[0].lower().replace(" ", "."), f"{figure(family.parameter)}, "
        return [f'family = {name}({first}"{family.link.name}")']

    def text(self, model: FormulaModel, digits: int) -> str:
        return printouts.glm_text(model, digits)

    def summary(self, model: FormulaModel) -> summaries.GlmSummary:
        return summaries.GlmSummary(model)

    def anova(self, models: Sequence[FormulaModel], test: str | bool | None) -> AnovaTable:
        return anova_tables.of_deviance(models, test)


LM, GLM = Lm(), Glm()
