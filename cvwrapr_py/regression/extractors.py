"""R's functions that read one thing from a model."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Literal, NamedTuple, overload

import pandas as pd

from cvwrapr_py.base.arguments import checks_names, number, whole_number
from cvwrapr_py.base.printing import figure
from cvwrapr_py.errors import FitWarning, InputError, InputTypeError, warn, warning_once
from cvwrapr_py.formula.rewriting import spelled_out
from cvwrapr_py.regression.estimates import Estimates, any_estimates
from cvwrapr_py.regression.fitted_model import FittedModel, any_model
from cvwrapr_py.regression.layout import AnovaTable

if TYPE_CHECKING:
    from cvwrapr_py.caret.fit import Train
    from cvwrapr_py.regression.subset_results import Subsets

ResidualType = Literal[
    "response", "deviance", "pearson", "working", "martingale", "score", "dfbeta", "dfbetas", "schoenfeld"
]


class LogLik(float):
    """A log likelihood, with the number of parameters as `df`."""

    df: int

    def __repr__(self) -> str:
        return f"'log Lik.' {figure(self, missing='NA')} (df={self.df})"


class ExtractedAIC(NamedTuple):
    edf: int
    aic: float


@checks_names
def logLik(model: Estimates) -> LogLik:
    """R's `logLik`: the log likelihood, which for a Cox model is the partial one.

    Parameters
    ----------
    model : FormulaModel or CoxModel
        A model from `lm`, `glm`, `coxph` or `stepAIC`.

    Returns
    -------
    LogLik
        A float that also has `df`, the number of parameters.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.logLik(cw.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [3, 5, 6, 9]}))
    'log Lik.' -2.189816 (df=3)
    """
    value = LogLik(any_estimates(model).log_likelihood)
    value.df = model.parameter_count
    return value


def _criterion(name: str, models: tuple[Estimates, ...], k: float | None) -> float | pd.DataFrame:
    likelihoods = [logLik(model) for model in models]
    penalties = [math.log(model.nobs) if k is None else k for model in models]
    values = [penalty * value.df - 2 * value for penalty, value in zip(penalties, likelihoods, strict=True)]
    if len(models) == 1:
        return values[0]
    if len({model.nobs for model in models}) > 1:
        warn(FitWarning("The models are not all fitted to the same number of rows."))
    formulas = [model.recipe.formula if isinstance(model, FittedModel) else model.formula for model in models]
    return pd.DataFrame({"df": [value.df for value in likelihoods], name: values}, list(map(spelled_out, formulas)))


@overload
def AIC(model: Estimates, *, k: float = 2) -> float: ...
@overload
def AIC(model: Estimates, other: Estimates, /, *others: Estimates, k: float = 2) -> pd.DataFrame: ...
@checks_names
def AIC(model: Estimates, *others: Estimates, k: float = 2) -> float | pd.DataFrame:
    """Akaike's criterion: -2 log likelihood, plus `k` for each parameter.

    Parameters
    ----------
    model : FormulaModel or CoxModel
        A model from `lm`, `glm`, `coxph` or `stepAIC`.
    *others : FormulaModel or CoxModel
        More models of the same rows, to compare with it.
    k : float, default 2
        The penalty for each parameter.

    Returns
    -------
    float or DataFrame
        Several models give a frame of their `df` and `AIC`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> round(cw.AIC(cw.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [3, 5, 6, 9]})), 4)
    10.3796
    """
    return _criterion("AIC", (model, *others), number(k, "k"))


@overload
def BIC(model: Estimates) -> float: ...
@overload
def BIC(model: Estimates, other: Estimates, /, *others: Estimates) -> pd.DataFrame: ...
@checks_names
def BIC(model: Estimates, *others: Estimates) -> float | pd.DataFrame:
    """`AIC` with k = log(n). For a Cox model, n is the number of events.

    Parameters
    ----------
    model : FormulaModel or CoxModel
        A model from `lm`, `glm`, `coxph` or `stepAIC`.
    *others : FormulaModel or CoxModel
        More models of the same rows, to compare with it.

    Returns
    -------
    float or DataFrame
        Several models give a frame of their `df` and `BIC`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> round(cw.BIC(cw.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [3, 5, 6, 9]})), 4)
    8.5385
    """
    return _criterion("BIC", (model, *others), None)


@checks_names
def extractAIC(model: FittedModel, *, k: float = 2) -> ExtractedAIC:
    """The criterion by which `stepAIC` selects. For an `lm` it is n log(RSS / n) + k edf.

    Parameters
    ----------
    model : FormulaModel or CoxModel
        A model from `lm`, `glm`, `coxph` or `stepAIC`.
    k : float, default 2
        The penalty for each parameter.

    Returns
    -------
    ExtractedAIC
        The degrees of freedom `edf`, and the criterion `aic`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> edf, aic = cw.extractAIC(cw.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [3, 5, 6, 9]}))
    >>> edf, round(aic, 4)
    (2, -2.9719)
    """
    response, found = any_model(model).problem.response, model.fit
    return ExtractedAIC(*model.recipe.kind.criterion(response, found.rank, found.deviance, number(k, "k"), found.mu))


def _with_residuals(model: Estimates | Train) -> Estimates | Train:
    return model if hasattr(model, "residuals_of") else any_estimates(model)


@checks_names
def fitted(model: Estimates | Train) -> pd.Series:
    """R's `fitted`: the fitted means, or a Cox model's linear predictor.

    Parameters
    ----------
    model : FormulaModel, CoxModel or Train
        A model from `lm`, `glm`, `coxph`, `stepAIC` or `caret.train`.

    Returns
    -------
    Series
        Indexed as the rows that the model used.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.fitted(cw.lm("y ~ x", {"x": [1, 2, None, 4], "y": [3, 5, 6, 9]})).round(6).to_dict()
    {0: 3.0, 1: 5.0, 3: 9.0}
    """
    return _with_residuals(model).fitted_values


@checks_names
def residuals(model: Estimates | Train, type: ResidualType | None = None) -> pd.Series | pd.DataFrame:
    """R's `residuals`.

    Parameters
    ----------
    model : FormulaModel, CoxModel or Train
        A model from `lm`, `glm`, `coxph`, `stepAIC` or `caret.train`.
    type : str, optional
        For an `lm` or a `glm`: "response" (the default for an `lm`), "deviance" (for a `glm`), "pearson" or "working".
        For a Cox model: "martingale" (the default), "deviance", "score", "dfbeta", "dfbetas" or "schoenfeld".

    Returns
    -------
    Series or DataFrame
        Indexed as the rows that the model used. A Cox model's last four types have a column for each coefficient,
        and its Schoenfeld residuals have a row for each event, under its time.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.residuals(cw.glm("y ~ 1", "poisson", {"y": [2, 4, 6]}), type="pearson").round(6).abs().tolist()
    [1.0, 0.0, 1.0]
    """
    return _with_residuals(model).residuals_of(type)


@checks_names
def nobs(model: Estimates) -> int:
    """R's `nobs`: the number of observations.

    Parameters
    ----------
    model : FormulaModel or CoxModel
        A model from `lm`, `glm`, `coxph` or `stepAIC`.

    Returns
    -------
    int
        The rows that were fitted, other than those of zero weight. For a Cox model, their events.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.nobs(cw.lm("y ~ x", {"x": [1, 2, None, 4], "y": [3, 5, 6, 9]}))
    3
    """
    return any_estimates(model).nobs


@checks_names
def vcov(model: Estimates | Subsets, id: int | None = None) -> pd.DataFrame:
    """R's `vcov`: the covariance matrix of the coefficients.

    Parameters
    ----------
    model : FormulaModel, CoxModel or Subsets
        A model from `lm`, `glm`, `coxph` or `stepAIC`, or the models of `regsubsets`.
    id : int, optional
        For `regsubsets`, the size of the model.

    Returns
    -------
    DataFrame
        Labelled by coefficient, with NaN for aliased ones. It is the robust estimate if a Cox model uses that.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.vcov(cw.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [3, 5, 6, 9]})).round(6).loc["x"].tolist()
    [-0.175, 0.07]
    """
    from cvwrapr_py.regression.subset_results import Subsets  # most scripts never load it

    if isinstance(model, Subsets):
        return model.vcov(whole_number(id, "id, which is a model's size,"))
    if id is not None:
        raise InputTypeError("id is for the models of regsubsets.")
    return any_estimates(model).covariance_frame()


@checks_names
def anova(
    model: FittedModel, *others: FittedModel, test: Literal["F", "Chisq", "LRT", "Rao", "Cp", False] | None = None
) -> AnovaTable:
    """R's `anova`: what each term adds to those before it, or each of several nested models to the one before it.

    Parameters
    ----------
    model : FormulaModel or CoxModel
        A model from `lm`, `glm`, `coxph` or `stepAIC`.
    *others : FormulaModel or CoxModel
        More models of the same rows, to compare with it.
    test : {"F", "Chisq", "LRT", "Rao", "Cp", False}, optional
        By default it is "F" where a dispersion is estimated, and else "Chisq". A Cox model has only the
        likelihood ratio test.

    Returns
    -------
    AnovaTable
        A DataFrame that prints as in R.

    Examples
    --------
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
