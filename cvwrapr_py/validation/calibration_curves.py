"""What is observed at each predicted value. Every curve is NaN where the rows give no estimate."""

from __future__ import annotations

import contextlib

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.smoothing import lowess
from cvwrapr_py.errors import InputError, holding_warnings
from cvwrapr_py.families.distributions import poisson
from cvwrapr_py.regression.cox.fitting import fit as fit_cox
from cvwrapr_py.regression.cox.response import CoxResponse
from cvwrapr_py.regression.recipe import Control
from cvwrapr_py.survival.partial_likelihood import PartialLikelihood
from cvwrapr_py.survival.surv import Surv

_FEWEST_EVENTS = 5


def smoothed(predicted: Floats, y: Floats, at: Floats) -> Floats:
    """By lowess. Outliers keep their weight, since in a response of 0s and 1s they are the signal."""
    return np.interp(at, *lowess(predicted, y, 0), left=np.nan, right=np.nan)


def _baseline_hazards(likelihood: PartialLikelihood, y: Surv, risks: Floats, horizon: float, strata: int) -> Floats:
    """For each stratum, the cumulative hazard of a risk of 1."""
    events = likelihood.events
    jumps = events.weights / likelihood.faced_by_events(risks[None], likelihood.weights)[0]
    codes = np.zeros(len(jumps), np.int64) if y.strata is None else y.strata[events.rows]
    return np.bincount(codes, jumps * (y.time[events.rows] <= horizon), strata).astype(float)


def predicted_survival(eta: Floats, y: Surv, rows: Ints, horizon: float, efron: bool) -> Floats:
    """Every row's chance to outlast the horizon, with the baseline hazard of the training `rows`."""
    risks, sample = np.exp(eta - np.median(eta)), y[rows]
    codes = np.zeros(len(y), np.int64) if y.strata is None else y.strata
    likelihood = PartialLikelihood(sample, np.ones(len(rows)), efron)
    return np.exp(-risks * _baseline_hazards(likelihood, sample, risks[rows], horizon, codes.max() + 1)[codes])


def log_hazard(survival: Floats) -> Floats:
    """The scale on which a Cox model's predictions are linear."""
    return np.log(-np.log(np.clip(survival, 1e-12, 1 - 1e-12)))


def _spline(x: Floats, knots: Floats) -> Floats:
    """The columns of a cubic spline with three knots that is straight beyond the outer ones."""
    first, middle, last = knots
    if not first < middle < last:
        return x[None]
    cubes = np.maximum(x - knots[:, None], 0) ** 3
    return np.array([x, np.array([last - middle, first - last, middle - first]) @ cubes])


def smoothed_survival(predicted: Floats, y: Surv, horizon: float, knots: Floats, at: Floats) -> Floats:
    """From a Cox model on a spline of `log_hazard(predicted)`, as in Austin, Harrell and van Klaveren (2020).

    Follow-up ends at the horizon, since what happens later says nothing of survival until then.
    """
    followed = Surv(np.minimum(y.time, horizon), y.event & (y.time <= horizon))
    if followed.event.sum() >= _FEWEST_EVENTS:
        response = CoxResponse(poisson(), followed.event.astype(float), None, None, surv=followed, efron=True)
        with holding_warnings(), contextlib.suppress(InputError), np.errstate(all="ignore"):
            found = fit_cox(_spline(log_hazard(predicted), knots), response, Control(1e-9, 20))
            centre = np.median(found.eta)
            hazard = _baseline_hazards(response.likelihood, followed, np.exp(found.eta - centre), horizon, 1)
            survival = np.exp(-hazard * np.exp(found.solution.coefficients @ _spline(log_hazard(at), knots) - centre))
            return np.where((at >= predicted.min()) & (at <= predicted.max()), survival, np.nan)
    return np.full(len(at), np.nan)


def _kaplan_meier(time: Floats, event: Floats, horizon: float) -> float:
    """NaN if everyone was censored before the horizon."""
    times, places = np.unique(time, return_inverse=True)
    at_risk = np.cumsum(np.bincount(places)[::-1])[::-1]
    survival = np.prod((1 - np.bincount(places, event) / at_risk)[times <= horizon])
    return np.nan if times[-1] < horizon and survival > 0 else float(survival)


def grouped_survival(predicted: Floats, y: Surv, horizon: float, cuts: Floats) -> tuple[Floats, Floats]:
    """The mean prediction and the Kaplan-Meier estimate between each two cuts, which run from 0 to 1."""
    groups = np.searchsorted(cuts[1:-1], predicted, side="right")
    means, observed = np.full((2, len(cuts) - 1), np.nan)
    for group in np.flatnonzero(np.bincount(groups) > 1):
        rows = groups == group
        means[group], observed[group] = predicted[rows].mean(), _kaplan_meier(y.time[rows], y.event[rows], horizon)
    return means, observed
