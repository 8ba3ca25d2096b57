"""Cox deviance, with Breslow's treatment of ties."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import checks_names, flag
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.jit import kernel
from cvwrapr_py.data.numeric import as_floats, as_weights, check_finite, refuse
from cvwrapr_py.data.tables import check_rows, check_same_order
from cvwrapr_py.errors import InputError
from cvwrapr_py.survival.risk_sets import RiskSets, risk_sets, slot_buffer, sum_over_rows
from cvwrapr_py.survival.surv import Surv, SurvLike, as_surv


@kernel
def _risk_totals(
    sets: RiskSets, risk: Floats, weights: Floats, deaths: Floats, row: Floats, buffer: Floats, out: Floats
) -> None:
    totals = buffer[len(deaths) :]
    for column in range(len(risk)):
        for i in range(len(weights)):
            row[i] = weights[i] * risk[column, i] if weights[i] > 0 else 0.0
        sum_over_rows(sets, row, buffer)
        for t in range(len(deaths)):
            out[column, t] = totals[t] if deaths[t] > 0 else 1.0


@np.errstate(divide="ignore", invalid="ignore")
def breslow_deviance(sets: RiskSets, y: Surv, risk: Floats, weights: Floats) -> Floats:
    """The deviance of each row of `risk`, a C-ordered (predictions, rows) array.

    2 sum_t [d_t log(sum_{at risk} w risk / d_t) - sum_{events} w log risk], with d_t the event weight at t.
    A row of zero weight is absent. A risk that makes an event impossible gives infinity.
    Several rows of `weights` give a row of deviances each.
    """
    events, each = np.flatnonzero(y.event), np.atleast_2d(weights)
    own, totals = risk.take(events, axis=1), np.empty((len(risk), len(sets.opening)))
    np.log(own, out=own)
    deviances = np.empty((len(each), len(risk)))
    for w, deviance in zip(each, deviances, strict=True):
        died = w[events]
        deaths: Any = np.bincount(sets.last[events], died, len(sets.opening))
        shares = w / (w.sum() or 1.0)  # so that the totals cannot overflow
        _risk_totals(sets, risk, shares, deaths, np.empty(len(w)), slot_buffer(sets), totals)
        if not np.isfinite(logs := own @ died).all():
            logs = own[:, died > 0] @ died[died > 0]
        counted = deaths[deaths > 0]
        deviance[:] = 2 * (np.log(totals, out=totals) @ deaths - logs - counted @ np.log(counted / w.sum()))
    return np.where(np.isfinite(deviances), deviances, np.inf).reshape(*weights.shape[:-1], -1)


def mean_one_factor(weights: Floats) -> float:
    """Deviance is linear in the weights, so this factor gives its value under weights of mean 1."""
    return len(weights) / (weights.sum() or 1.0)


@checks_names
def coxnet_deviance(
    pred: ArrayLike | None = None, y: SurvLike | None = None, weights: ArrayLike | None = None, std_weights: bool = True
) -> float | Floats:
    """The Cox deviance of relative risks, under Breslow's rule for ties.

    Parameters
    ----------
    pred : array-like of shape (rows,) or (rows, predictions), optional
        Relative risks, which are exp(linear predictor). By default every risk is 1.
    y : Surv
        Or a frame with the columns `time` and `status`, or scikit-survival's array.
    weights : array-like, optional
        A weight for each row.
    std_weights : bool, default True
        Whether the weights are rescaled to a mean of 1.

    Returns
    -------
    float or ndarray
        A number for a vector, or one for each column of a matrix.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> round(cw.coxnet_deviance([3, 2, 1], cw.Surv([1, 2, 3], [1, 1, 0])), 6)
    2.197225
    """
    check_same_order(y=y, pred=pred, weights=weights)
    y = as_surv(y)
    risk = np.ones(len(y)) if pred is None else as_floats(pred, "pred")
    if risk.ndim not in (1, 2):
        raise InputError(f"pred must be a vector or a matrix, but has shape {risk.shape}.")
    check_rows(risk, "pred", len(y), "y")
    check_finite(risk, "pred")
    refuse(risk < 0, "pred", "negative values", advice=" Pass relative risks, exp(linear predictor).")
    weights = as_weights(weights, len(y), "y")
    deviance = breslow_deviance(risk_sets(y), y, np.array(risk.T, order="C", ndmin=2), weights)
    if flag(std_weights, "std_weights"):
        deviance *= mean_one_factor(weights)
    return float(deviance[0]) if risk.ndim == 1 else deviance
