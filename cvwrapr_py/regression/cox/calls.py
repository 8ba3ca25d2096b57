"""`coxph`, `concordance` and `basehaz`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import checks_names, flag
from cvwrapr_py.base.inputs import TableLike
from cvwrapr_py.data.numeric import as_vector
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.families.distributions import poisson
from cvwrapr_py.formula.contrast_matrices import ContrastsArgument, as_contrasts
from cvwrapr_py.formula.rewriting import spelled_out
from cvwrapr_py.formula.row_arguments import row_argument
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.terms import formula_text
from cvwrapr_py.regression.cox import hazards, prediction
from cvwrapr_py.regression.cox.concordance import Concordance
from cvwrapr_py.regression.cox.fitting import combined
from cvwrapr_py.regression.cox.kind import Cox
from cvwrapr_py.regression.cox.model import CoxModel
from cvwrapr_py.regression.cox.response import CoxResponse
from cvwrapr_py.regression.fitted_model import FittedModel, any_model
from cvwrapr_py.regression.problem import Problem
from cvwrapr_py.regression.recipe import Control, Recipe, RowValues, row_arguments
from cvwrapr_py.survival.surv import Surv, with_close_times_merged


def cox_recipe(formula: str, table: Table) -> Recipe:
    """With `coxph`'s defaults."""
    return Recipe(Cox(), formula, poisson(), table, control=Control(1e-9, 20))


@checks_names
def coxph(
    formula: str,
    data: TableLike,
    weights: RowValues | None = None,
    subset: RowValues | slice | None = None,
    ties: Literal["efron", "breslow"] = "efron",
    *,
    robust: bool | None = None,
    cluster: str | None = None,
    offset: RowValues | None = None,
    init: ArrayLike | None = None,
    control: Mapping[str, float] | None = None,
    eps: float | None = None,
    iter_max: int | None = None,
    contrasts: ContrastsArgument | None = None,
) -> CoxModel:
    """survival's `coxph`: Cox's proportional hazards model, by R's own sequence of iterations.

    Parameters
    ----------
    formula : str
        An R formula whose response is ``Surv(time, status)`` or ``Surv(start, stop, status)``. Its terms may include
        ``strata(g)``, ``offset(x)`` and ``cluster(id)``.
    data : pandas or polars frame, or dict of columns
        Rows with missing values are dropped. The model keeps a copy.
    weights, subset : array-like or str, optional
        As for `lm`. A row of zero weight is left out.
    ties : {"efron", "breslow"}, default "efron"
        The rule for events at the same time.
    robust : bool, optional
        Whether variances are the sandwich estimate. As in R, by default they are if there is a cluster, or a weight
        that is not a whole number.
    cluster : str, optional
        A column or an R expression that tells which rows belong together, such as those of one patient.
    offset : array-like or str, optional
        As for `lm`.
    init : array-like, optional
        The first coefficients. By default they are 0.
    control : dict, optional
        `eps` and `iter_max`, as in R's `coxph.control`.
    eps : float, default 1e-9
        Iterations end when the log likelihood changes by less than this share.
    iter_max : int, default 20
        The most iterations. With 0, the model has the coefficients `init`.
    contrasts : dict, optional
        As for `lm`.

    Returns
    -------
    CoxModel
        It works with `summary`, `confint`, `anova`, `predict`, `residuals`, `survfit`, `stepAIC` and `resample`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> data = {"time": [4, 3, 1, 1, 2, 2, 3], "status": [1, 1, 1, 0, 1, 1, 0], "x": [0, 2, 1, 1, 1, 0, 0]}
    >>> data["sex"] = [0, 0, 0, 0, 1, 1, 1]
    >>> cw.coxph("Surv(time, status) ~ x + strata(sex)", data).coefficients.round(4).to_dict()
    {'x': 0.8023}
    """
    text, table = formula_text(formula), Table(data, copy=True)
    if cluster is not None:
        if not isinstance(cluster, str):
            raise InputTypeError(f"cluster must be the name of a column, not a {type(cluster).__name__}.")
        text = f"{spelled_out(text)} + cluster({row_argument(cluster, 'cluster', table)})"
    first = None if init is None else as_vector([init] if np.isscalar(init) else init, "init")
    by_row, coded = row_arguments(table, subset, weights, offset), as_contrasts(contrasts, "contrasts", text, table)
    recipe = replace(cox_recipe(text, table), **by_row, start=first, contrasts=coded)
    settings = {"ties": ties, "robust": robust, "control": control, "eps": eps, "iter_max": iter_max}
    return CoxModel.of(recipe.kind.configured(recipe, settings))


def _of_formula(formula: str, data: TableLike | None, weights: RowValues | None, reverse: bool) -> Concordance:
    table = Table(data)
    problem = Problem.of(replace(cox_recipe(formula, table), **row_arguments(table, None, weights, None)))
    if len(problem.xt) != 1:
        raise InputError(f"concordance needs one predictor, of one column, but the formula has {len(problem.xt)}.")
    response = cast(CoxResponse, problem.response)
    return Concordance.of(response.surv, problem.xt[0] * (1 if reverse else -1), response.prior, response.clusters)


@checks_names
def concordance(
    object: FittedModel | str,
    data: TableLike | None = None,
    *,
    newdata: TableLike | None = None,
    weights: RowValues | None = None,
    reverse: bool | None = None,
) -> Concordance:
    """survival's `concordance`: Harrell's C, with its standard error.

    Parameters
    ----------
    object : model or str
        A model from `coxph`, `lm` or `glm`, or a formula such as ``"Surv(time, status) ~ score + strata(g)"``.
    data : table, optional
        The columns of a formula.
    newdata : table, optional
        Rows on which to score a `coxph` model. By default, a model is scored on the rows that it was fitted on.
    weights : array-like or str, optional
        The weights of the rows of `data` or `newdata`.
    reverse : bool, optional
        For a formula: True if a higher predictor means a shorter time, as a risk does. As in R, the default is False.

    Returns
    -------
    Concordance
        It has `concordance`, `var`, `se` and the `count` of each kind of pair. Only rows of one stratum are paired.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> data = {"time": [1, 2, 3, 4], "status": [1, 1, 1, 0], "risk": [3, 1, 2, 2]}
    >>> cw.concordance("Surv(time, status) ~ risk", data, reverse=True).count.tolist()
    [3.0, 2.0, 1.0, 0.0, 0.0]
    """
    if isinstance(object, str):
        if newdata is not None:
            raise InputError("newdata is for a model. Give a formula its data.")
        return _of_formula(object, data, weights, reverse is not None and flag(reverse, "reverse"))
    model = any_model(object, "object")
    if data is not None or reverse is not None or (weights is not None and newdata is None):
        raise InputError("data, weights and reverse are for a formula. To score a model on other rows, pass newdata=.")
    if newdata is not None:
        if not isinstance(model, CoxModel):
            raise InputError("concordance takes newdata only for a coxph model.")
        return prediction.concordance_on(model, newdata, weights)
    if isinstance(model, CoxModel):
        return model.concordance
    response = model.problem.response
    eta = response.plus_offset(combined(model.fit.solution.coefficients, model.problem.xt))
    return Concordance.of(with_close_times_merged(Surv(response.y)), -eta, response.prior)


@checks_names
def basehaz(fit: CoxModel, newdata: TableLike | None = None, centered: bool = True) -> pd.DataFrame:
    """survival's `basehaz`: the cumulative hazard of a Cox model.

    Parameters
    ----------
    fit : CoxModel
        A model from `coxph`.
    newdata : table, optional
        Rows whose hazards to give, in place of the baseline's.
    centered : bool, default True
        Whether the baseline is a row at the model's `means`, or else a row whose columns are all 0. As in R, its
        offset is the mean offset.

    Returns
    -------
    DataFrame
        The columns `hazard` and `time`, and `strata` if the model has them. Several new rows give a column each,
        named `hazard.1` and so on, unless they name their strata.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> model = cw.coxph("Surv(time, status) ~ 1", {"time": [1, 2, 3, 4], "status": [1, 1, 0, 1]})
    >>> cw.basehaz(model)["hazard"].round(3).tolist()
    [0.25, 0.583, 0.583, 1.583]
    """
    if not isinstance(fit, CoxModel):
        raise InputTypeError(f"fit must be a model from coxph, not a {type(fit).__name__}.")
    centre = None if flag(centered, "centered") else np.zeros(len(fit.centre))
    curves = hazards.curves(fit, newdata, None, None, None, centre)
    cumhaz = curves.cumhaz
    columns = {"hazard": cumhaz} if cumhaz.ndim == 1 else {f"hazard.{j}": h for j, h in enumerate(cumhaz.T, 1)}
    frame = pd.DataFrame(columns | {"time": curves.time})
    if strata := curves.strata:
        codes = np.repeat(np.arange(len(strata)), list(strata.values()))
        frame["strata"] = pd.Categorical.from_codes(codes, list(strata))
    return frame
