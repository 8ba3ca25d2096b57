"""car's `Anova` and `vif`: what each term of a model adds to the others, and what it shares with them."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Literal, cast

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names, choice
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.threads import single_threaded_blas
from cvwrapr_py.errors import FitWarning, InputError, InputTypeError, warn, warning_once
from cvwrapr_py.regression.fitted_model import FittedModel, any_model
from cvwrapr_py.regression.layout import AnovaTable
from cvwrapr_py.regression.least_squares import householder
from cvwrapr_py.regression.model import FormulaModel
from cvwrapr_py.regression.number_table import NumberTable
from cvwrapr_py.regression.submodels import (
    Block,
    Fitter,
    blocks_of,
    columns_without,
    containing,
    fitter,
    labelled,
    least_squares_fitter,
)

if TYPE_CHECKING:
    from cvwrapr_py.regression.cox.model import CoxModel


def _refuse_aliases(model: FittedModel, what: str) -> None:
    if model.rank < len(model.problem.xt):
        name = model.coefficients.isna().idxmax()
        raise InputError(f"model has aliased coefficients, such as {name}, so {what}. Remove the terms that repeat.")


def _correlations(covariance: Floats) -> tuple[Floats, Floats]:
    errors = np.sqrt(np.diagonal(covariance))
    return covariance / errors / errors[:, None], errors


def _wald_fitter(model: FittedModel) -> Fitter:
    """Least squares on the quadratic approximation of the likelihood, whose rises are the Wald statistics."""
    solution = model.fit.solution
    correlations, errors = _correlations(model.covariance())
    whitening = np.linalg.inv(np.linalg.cholesky(correlations))
    system = np.zeros((model.rank + 1, len(solution.coefficients) + 1))
    system[:-1, solution.kept] = whitening
    system[:-1, -1] = whitening @ (solution.coefficients[solution.kept] / errors)
    return least_squares_fitter(system, 1e-13)


def _gains(model: FittedModel, fit: Fitter, marginal: bool, intercept: bool) -> tuple[list[str], Floats, Floats]:
    """Each term's label, degrees of freedom and fall in deviance. With `marginal`, its interactions are left out."""
    blocks, count = blocks_of(model.problem), len(model.problem.xt)
    without = functools.cache(lambda *absent: fit(columns_without(count, absent)))
    tested = {block: [blocks[i] for i in containing(term, blocks) if marginal] for term, block in blocks.items()}
    if intercept:
        tested = {Block("(Intercept)", range(1)): [], **tested}
    df, gains = np.zeros((2, len(tested)))
    for i, (block, absent) in enumerate(tested.items()):
        larger, smaller = without(*absent), without(*absent, block)
        df[i] = larger.rank - smaller.rank
        gains[i] = max(smaller.deviance - larger.deviance, 0) if df[i] else np.nan
    return [block.label for block in tested], df, gains


def _chosen_statistic(model: FittedModel, given: str | None) -> str:
    if model.recipe.kind.least_squares:
        offered = ["F"]
    elif isinstance(model, FormulaModel):
        offered = ["LR", "Wald", "F"]
    elif cast("CoxModel", model).robust:
        offered = ["Wald"]  # a likelihood ratio takes the rows as independent
    elif len(blocks_of(model.problem)) < len(labelled(model.problem.terms)):
        offered = ["Wald", "LR"]  # car has only the first for a model with strata
    else:
        offered = ["LR", "Wald"]
    return offered[0] if given is None else choice(given, "test_statistic", offered)


def _f_table(model: FormulaModel, heading: str, labels: list[str], df: Floats, gains: Floats, name: str) -> AnovaTable:
    from scipy.special import fdtrc

    error = float(np.square(model.residuals_of("pearson")).sum())
    ratios = gains / df / (error / model.df_residual)
    columns = {"Sum Sq": np.append(gains, error), "Df": np.append(df, model.df_residual)}
    columns |= {name: np.append(ratios, np.nan), "Pr(>F)": np.append(fdtrc(df, model.df_residual, ratios), np.nan)}
    return AnovaTable.of(heading, dict(columns), [*labels, "Residuals"])


@checks_names
def Anova(
    model: FittedModel,
    type: Literal["II", "III", 2, 3] = "II",
    test_statistic: Literal["LR", "Wald", "F"] | None = None,
) -> AnovaTable:
    """car's `Anova`: a test of each term, given the others. Unlike `anova`, it does not depend on their order.

    Parameters
    ----------
    model : a model from `lm`, `glm` or `coxph`
        The fitted model.
    type : {"II", "III", 2, 3}, default "II"
        Type II tests a term without the interactions that contain it. Type III keeps them, and so depends on how
        the factors are coded.
    test_statistic : {"LR", "Wald", "F"}, optional
        An `lm` has only "F". The default is otherwise the likelihood ratio, but "Wald" for a Cox model with strata
        or robust variances.

    Returns
    -------
    AnovaTable
        A DataFrame that prints as in R, with a row for each term.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> data = {"x": [1, 2, 3, 4, 5, 6], "z": [1, 0, 0, 1, 1, 0], "y": [2, 4, 5, 9, 9, 13]}
    >>> cw.Anova(cw.lm("y ~ x + z", data))["Sum Sq"].round(2).to_dict()
    {'x': 77.56, 'z': 0.0, 'Residuals': 3.77}
    """
    from scipy.special import chdtrc

    if isinstance(type, FittedModel):
        raise InputTypeError("Anova tests the terms of one model. To compare models, use anova.")
    kind = choice("II" if type == 2 else "III" if type == 3 else type, "type", ("II", "III"))
    statistic = _chosen_statistic(any_model(model), test_statistic)
    problem, is_lm = model.problem, model.recipe.kind.least_squares
    has_intercept = problem.design.terms.intercept
    if isinstance(model, FormulaModel) and not model.df_residual and not problem.response.has_unit_dispersion:
        raise InputError("model has no residual degrees of freedom, so its terms cannot be tested.")
    if has_intercept and len(problem.xt) == 1 and kind == "II":
        warn(FitWarning("The model has only an intercept, so the test is of type III."))
        kind = "III"
    if kind == "III":
        _refuse_aliases(model, "its type III tests are not defined")
    with single_threaded_blas(), warning_once(), np.errstate(all="ignore"):
        fit = _wald_fitter(model) if statistic == "Wald" else fitter(model.recipe, problem)
        tests_intercept = kind == "III" and has_intercept and (is_lm or statistic == "Wald")
        labels, df, gains = _gains(model, fit, kind == "II", tests_intercept)
        title = f"{'Anova' if is_lm else 'Analysis of Deviance'} Table (Type {kind} tests)"
        heading = f"{title}\n\nResponse: {problem.terms.names[0]}"
        if statistic == "Wald":
            return AnovaTable.of(heading, {"Df": df, "Chisq": gains, "Pr(>Chisq)": chdtrc(df, gains)}, labels)
        if not isinstance(model, FormulaModel):
            return AnovaTable.of(title, {"LR Chisq": gains, "Df": df, "Pr(>Chisq)": chdtrc(df, gains)}, labels)
        if statistic == "LR":
            gains /= model.dispersion
            return AnovaTable.of(heading, {"LR Chisq": gains, "Df": df, "Pr(>Chisq)": chdtrc(df, gains)}, labels)
        if is_lm:
            return _f_table(model, heading, labels, df, gains, "F value")
        heading += "\nError estimate based on Pearson residuals \n"
        return _f_table(model, heading, labels, df, gains, "F value" if kind == "II" else "F values")


@checks_names
def vif(model: FittedModel) -> pd.Series | NumberTable:
    """car's `vif`: by what factor the other terms inflate the variance of each term's coefficients.

    Parameters
    ----------
    model : a model from `lm`, `glm` or `coxph`
        It needs two terms or more, and no aliased coefficient.

    Returns
    -------
    pandas.Series, or NumberTable
        A factor for each term. If a term has several columns, it is a DataFrame of Fox and Monette's (1992)
        generalised factors, "GVIF", with "Df" and "GVIF^(1/(2*Df))", which compares terms of different sizes.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> data = {"x": [1, 2, 3, 4, 5, 6], "z": [1, 0, 0, 1, 1, 0], "y": [2, 4, 5, 9, 9, 13]}
    >>> cw.vif(cw.lm("y ~ x + z", data)).round(3).to_dict()
    {'x': 1.01, 'z': 1.01}
    """
    blocks = list(blocks_of(any_model(model).problem).values())
    _refuse_aliases(model, "their variances are infinite")
    if len(blocks) < 2:
        raise InputError(f"model has {len(blocks)} terms with coefficients, and vif needs at least 2.")
    first = blocks[0].columns.start
    if isinstance(model, FormulaModel):
        if not first:
            warn(FitWarning("The model has no intercept, so its inflation factors may not be sensible."))
        root = model.fit.solution.triangle[first:, first:]
        inverse = np.linalg.inv(root)
    else:
        inverse = np.linalg.cholesky(_correlations(model.covariance())[0])
        root = np.linalg.inv(inverse)
    # A block's factor is the determinant of its covariance, times that of its part of the inverse covariance.
    factors = []
    for block in blocks:
        own = slice(block.columns.start - first, block.columns.stop - first)
        volumes = (householder(vectors.astype(float)).diagonal() for vectors in (inverse[own], root.T[own]))
        factors.append(np.prod(np.square(np.multiply(*volumes))))
    labels, df = [block.label for block in blocks], np.array([len(block.columns) for block in blocks], float)
    if (df == 1).all():
        return pd.Series(factors, labels)
    return NumberTable.of("", {"GVIF": factors, "Df": df, "GVIF^(1/(2*Df))": np.power(factors, 1 / (2 * df))}, labels)
