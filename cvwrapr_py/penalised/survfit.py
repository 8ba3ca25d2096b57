"""Survival curves from a Cox fit."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import checks_names, whole_number
from cvwrapr_py.base.inputs import TableLike
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.data.labels import as_factor
from cvwrapr_py.data.tables import check_rows, check_same_order, row_index
from cvwrapr_py.errors import InputError
from cvwrapr_py.penalised.fit import GlmnetFit
from cvwrapr_py.survival.curves import ConfType, Survfit, curve_names
from cvwrapr_py.survival.hazard import Baseline
from cvwrapr_py.survival.surv import Surv, SurvLike

if TYPE_CHECKING:
    from cvwrapr_py.cv.glmnet_result import CVGlmnet
    from cvwrapr_py.regression.cox.model import CoxModel

_CURVE_SIZE = 120  # the room of a curve's Python objects, in numbers


def _new_strata(newstrata: Any, y: Surv, n: int) -> list[int]:
    if (newstrata is None) != (y.strata is None):
        raise InputError("With newx, newstrata must be given if y has strata, and only then.")
    if newstrata is None:
        return [0] * n
    factor = as_factor([newstrata] if np.isscalar(newstrata) else newstrata, "newstrata")
    check_rows(factor.codes, "newstrata", n, "newx")
    return factor.recode(y.strata_levels, "newstrata").codes.tolist()


def _refuse(arguments: dict[str, object], kind: str, advice: str) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise InputError(f"{name} is not for the curves of {kind}. {advice}")


@checks_names
def survfit(
    formula: CoxModel | GlmnetFit | CVGlmnet,
    s: TableLike | None = None,
    *,
    newdata: TableLike | None = None,
    x: TableLike | None = None,
    y: SurvLike | None = None,
    weights: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    newx: TableLike | None = None,
    newoffset: ArrayLike | None = None,
    newstrata: ArrayLike | None = None,
    gamma: float | None = None,
    ctype: int | None = None,
    se_fit: bool | None = None,
    conf_int: float | None = None,
    conf_type: ConfType | None = None,
) -> Survfit | list[Survfit]:
    """Survival curves from a `coxph` model, or from a Cox `glmnet` or `cv_glmnet` fit.

    There is a curve for each new row, labelled by its index. With no new rows there is one for each stratum, at the
    model's `means` or at a glmnet fit's mean linear predictor.

    Parameters
    ----------
    formula : CoxModel, GlmnetFit or CVGlmnet
        The fit. The name is R's.
    s : float, array-like or str, optional
        For a glmnet fit, the values of lambda. For a `coxph` model, the second argument is `newdata`, as in R.
    newdata : table, optional
        New rows for a `coxph` model. If they lack the strata's columns, each gets a curve in every stratum.
    x, y, weights, offset : array-like, optional
        For a glmnet fit, its data again.
    newx : array-like, optional
        New rows for a glmnet fit.
    newoffset, newstrata : array-like, optional
        The new rows' offset and strata. A `coxph` model needs `newoffset` only if its own was an array.
    gamma : float, optional
        For a relaxed fit, its blend.
    ctype : {1, 2}, optional
        Breslow's rule for tied events, or Efron's. By default it is a `coxph` model's own, and Efron's for glmnet.
    se_fit : bool, default True
        Whether a `coxph` model's curves have standard errors and confidence bands.
    conf_int : float, default 0.95
        The bands' level.
    conf_type : {"log", "log-log", "plain", "logit", "arcsin"}, default "log"
        The scale on which the bands are symmetric.

    Returns
    -------
    Survfit or list of Survfit
        Several values of `s` give a list. `summary(curves, times=...)` reads the curves at chosen times.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> x, y = [[2], [0], [1], [0]], cw.Surv([1, 2, 3, 4], [1, 1, 1, 0])
    >>> cw.survfit(cw.glmnet(x, y, "cox"), s=10, x=x, y=y).cumhaz.round(3)
    array([0.25 , 0.583, 1.083, 1.083])
    >>> model = cw.coxph("Surv(time, status) ~ 1", y.to_frame())
    >>> cw.summary(cw.survfit(model), times=[1.5, 3]).lower.round(3)
    array([[0.477],
           [0.095]])
    """
    efron = None if ctype is None else whole_number(ctype, "ctype", 1, 2) == 2
    bands = {"se_fit": se_fit, "conf_int": conf_int, "conf_type": conf_type}
    data = {"x": x, "y": y, "weights": weights, "offset": offset}
    if not hasattr(formula, "survfit"):
        _refuse({"newdata": newdata, **bands}, "a glmnet fit", "Give new rows as newx. For bands, refit with coxph.")
        return _of_glmnet(formula, s, gamma, data, newx, newoffset, newstrata, efron is not False)
    unused = data | {"newx": newx, "newstrata": newstrata, "gamma": gamma, "s": None if newdata is None else s}
    _refuse(unused, "a coxph model", "It keeps its data, and takes new rows as newdata.")
    options = {name: value for name, value in bands.items() if value is not None}
    return formula.survfit(s if newdata is None else newdata, newoffset, efron, **options)  # type: ignore[arg-type]


def _of_glmnet(
    formula: Any, s: Any, gamma: Any, given: dict[str, Any], newx: Any, newoffset: Any, newstrata: Any, efron: bool
) -> Survfit | list[Survfit]:
    fit = getattr(formula, "glmnet_fit", formula)
    if not isinstance(fit, GlmnetFit) or fit.family != "cox":
        raise InputError(
            "survfit needs a coxph model, or a glmnet or cv_glmnet fit of the cox family. For Kaplan-Meier curves, use "
            "scikit-survival's kaplan_meier_estimator(y.event, y.time)."
        )
    at = {"s": s, "gamma": 1 if gamma is None else gamma}
    if fit is not formula:
        at = formula.resolve("lambda.1se" if s is None else s, gamma)
    if newx is None and (newoffset is not None or newstrata is not None):
        raise InputError("newoffset and newstrata are used only with newx.")
    if given["offset"] is not None and not fit.offset:
        raise InputError("offset is given, but the fit has none.")
    check_same_order(newx=newx, newstrata=newstrata)
    data = fit.training_data("survfit", given)
    surv = data.y
    eta = replace(fit, design=None).predict(data.x, newoffset=data.offset, **at).reshape(len(data), -1)
    centre = data.weights @ eta / data.weights.sum()
    codes = np.zeros(len(data), int) if surv.strata is None else surv.strata
    members = {
        k: np.flatnonzero((codes == k) & (data.weights > 0)) for k in np.unique(codes[data.weights > 0]).tolist()
    }
    names = [f"strata={level}" for level in surv.strata_levels] or ["[1,]"]
    new = None if newx is None else fit.predict(newx, newoffset=newoffset, **at).reshape(-1, eta.shape[1])
    if fit.design and new is not None and newstrata is None:
        newstrata = fit.design.strata_of(newx)
    strata = [] if new is None else _new_strata(newstrata, surv, len(new))
    if absent := set(strata) - set(members):
        raise InputError(f"newstrata has {surv.strata_levels[absent.pop()]!r}, where y has no row of positive weight.")
    lengths = {k: len(np.unique(surv.time[rows])) + _CURVE_SIZE for k, rows in members.items()}
    numbers = eta.shape[1] * (5 * sum(lengths.values()) + sum(lengths[k] for k in strata))
    check_fits(numbers, f"A set of {len(strata or members):,} survival curves at each of {eta.shape[1]:,} values of s")

    def at_lambda(m: int) -> Survfit:
        risk = np.exp(eta[:, m] - centre[m])
        base = {k: Baseline.of(surv[rows], data.weights[rows], risk[rows], efron).curve for k, rows in members.items()}
        curves = [replace(curve, name=names[k]) for k, curve in base.items()]
        if new is not None:
            rows = zip(curve_names(row_index(newx), len(new)), strata, np.exp(new[:, m] - centre[m]), strict=True)
            curves = [replace(base[k], name=name, cumhaz=base[k].cumhaz * r) for name, k, r in rows]
        return Survfit(tuple(curves), surv.strata is not None)

    fits = [at_lambda(m) for m in range(eta.shape[1])]
    return fits[0] if len(fits) == 1 else fits
