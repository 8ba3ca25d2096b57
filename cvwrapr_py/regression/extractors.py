"""R's functions that read one thing from a model."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names, number
from cvwrapr_py.base.printing import format_numbers
from cvwrapr_py.errors import FitWarning, InputError, warn, warning_once
from cvwrapr_py.formula.rewriting import spelled_out
from cvwrapr_py.regression.fitted_model import FittedModel, any_model
from cvwrapr_py.regression.layout import AnovaTable


class LogLik(float):
    """A log likelihood, with the number of parameters as `df`."""

    df: int

    def __repr__(self) -> str:
        return f"'log Lik.' {format_numbers([self])[0].replace('NaN', 'NA')} (df={self.df})"


class ExtractedAIC(NamedTuple):
    edf: int
    aic: float


@checks_names
def logLik(model: FittedModel) -> LogLik:
    """The log likelihood, as a float that also has `df`.

    >>> import cvwrapr_py as cw
    >>> cw.logLik(cw.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [3, 5, 6, 9]}))
    'log Lik.' -2.189816 (df=3)
    """
    value = LogLik(any_model(model).log_likelihood)
    value.df = model.problem.response.parameter_count(model.rank)
    return value


def _criterion(name: str, models: tuple[FittedModel, ...], k: float | None) -> Any:
    likelihoods = [logLik(model) for model in models]
    penalties = [math.log(model.nobs) if k is None else k for model in models]
    values = [penalty * value.df - 2 * value for penalty, value in zip(penalties, likelihoods, strict=True)]
    if len(models) == 1:
        return values[0]
    if len({model.nobs for model in models}) > 1:
        warn(FitWarning("The models are not all fitted to the same number of rows."))
    return pd.DataFrame(
        {"df": [value.df for value in likelihoods], name: values}, [spelled_out(m.formula) for m in models]
    )


@checks_names
def AIC(model: FittedModel, *others: FittedModel, k: float = 2) -> Any:
    """Akaike's criterion: -2 log likelihood + `k` for each parameter. Several models give a frame.

    >>> import cvwrapr_py as cw
    >>> round(cw.AIC(cw.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [3, 5, 6, 9]})), 4)
    10.3796
    """
    return _criterion("AIC", (model, *others), number(k, "k"))


@checks_names
def BIC(model: FittedModel, *others: FittedModel) -> Any:
    """`AIC` with k = log(n).

    >>> import cvwrapr_py as cw
    >>> round(cw.BIC(cw.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [3, 5, 6, 9]})), 4)
    8.5385
    """
    return _criterion("BIC", (model, *others), None)


@checks_names
def extractAIC(model: FittedModel, *, k: float = 2) -> ExtractedAIC:
    """The degrees of freedom and the criterion that `stepAIC` uses: for an `lm`, n log(RSS / n) + k edf.

    >>> import cvwrapr_py as cw
    >>> edf, aic = cw.extractAIC(cw.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [3, 5, 6, 9]}))
    >>> edf, round(aic, 4)
    (2, -2.9719)
    """
    response, found = any_model(model).problem.response, model.fit
    return ExtractedAIC(*model.recipe.kind.criterion(response, found.rank, found.deviance, number(k, "k"), found.mu))


@checks_names
def fitted(model: FittedModel) -> pd.Series:
    """The fitted means, indexed as the rows that the model used.

    >>> import cvwrapr_py as cw
    >>> cw.fitted(cw.lm("y ~ x", {"x": [1, 2, None, 4], "y": [3, 5, 6, 9]})).round(6).to_dict()
    {0: 3.0, 1: 5.0, 3: 9.0}
    """
    return any_model(model).fitted_values


@checks_names
def residuals(model: FittedModel, type: str | None = None) -> pd.Series:
    """`type` is "deviance" (the default for a `glm`), "pearson", "working" or "response" (for an `lm`).

    >>> import cvwrapr_py as cw
    >>> cw.residuals(cw.glm("y ~ 1", "poisson", {"y": [2, 4, 6]}), type="pearson").round(6).abs().tolist()
    [1.0, 0.0, 1.0]
    """
    return any_model(model).residuals_of(type)


@checks_names
def nobs(model: FittedModel) -> int:
    """The number of rows that were fitted, other than those of zero weight.

    >>> import cvwrapr_py as cw
    >>> cw.nobs(cw.lm("y ~ x", {"x": [1, 2, None, 4], "y": [3, 5, 6, 9]}))
    3
    """
    return any_model(model).nobs


@checks_names
def vcov(model: FittedModel) -> pd.DataFrame:
    """The covariance matrix of the coefficients, with NaN for aliased ones.

    >>> import cvwrapr_py as cw
    >>> cw.vcov(cw.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [3, 5, 6, 9]})).round(6).loc["x"].tolist()
    [-0.175, 0.07]
    """
    solution, names = any_model(model).fit.solution, model.problem.design.names
    matrix = np.full((len(names), len(names)), np.nan)
    matrix[np.ix_(solution.kept, solution.kept)] = model.covariance()
    return pd.DataFrame(matrix, names, names)


@checks_names
def anova(model: FittedModel, *others: FittedModel, test: Any = None) -> AnovaTable:
    """What each term adds to those before it, or each of several nested models to the one before it.

    `test` is "F", "Chisq" (or "LRT"), "Rao", "Cp" or False. By default it is "Chisq" for binomial and poisson
    models, and "F" where the dispersion is estimated. The result is a DataFrame that prints as in R.

    >>> import cvwrapr_py as cw
    >>> model = cw.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [3, 5, 6, 9]})
    >>> cw.anova(model)["Sum Sq"].round(6).to_dict()
    {'x': 18.05, 'Residuals': 0.7}
    """
    models = [any_model(model), *(any_model(other, "Each further argument but test=") for other in others)]
    if len(set(map(type, models))) > 1:
        raise InputError("anova cannot compare a coxph model with an lm or a glm.")
    with warning_once():
        return model.recipe.kind.anova(models, test)
