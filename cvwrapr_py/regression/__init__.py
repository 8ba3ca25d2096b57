"""R's `lm`, `glm`, `coxph` and `stepAIC`. A recipe becomes a problem, that a fit, and the three together a model."""

from cvwrapr_py.base.generics import summary
from cvwrapr_py.regression.calls import glm, lm, update
from cvwrapr_py.regression.extractors import AIC, BIC, anova, extractAIC, fitted, logLik, nobs, residuals, vcov
from cvwrapr_py.regression.model import FormulaModel
from cvwrapr_py.regression.recipe import Recipe, Selection
from cvwrapr_py.regression.stepwise import stepAIC

__all__ = [
    "AIC",
    "BIC",
    "FormulaModel",
    "Recipe",
    "Selection",
    "anova",
    "extractAIC",
    "fitted",
    "glm",
    "lm",
    "logLik",
    "nobs",
    "residuals",
    "stepAIC",
    "summary",
    "update",
    "vcov",
]
