"""The indexes that rms's `validate` reports (Harrell, Regression Modeling Strategies, 2015).

Each function scores several fits at once, and gives an array with a value for each. `Ranked` has a row of linear
predictors for each fit, and `counts` says how often that fit's sample holds each row of the data.
With `recalibrate=False` the fits are maximum likelihood fits to those very rows, whose slope is known to be 1.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.regression.recipe import Control
from cvwrapr_py.survival.concordance import concordance
from cvwrapr_py.survival.partial_likelihood import PartialLikelihood
from cvwrapr_py.survival.surv import Surv

Indexes = dict[str, Floats]
# rms stops a Cox fit early. That moves its figures only in the fifth decimal, but can change what is printed.
RMS_COX_CONTROL = Control(1e-4, 10)
_ROUNDING = 1e-11  # equal rows can get predictions that differ by this share of the largest
_MOST_STEPS = 40
_STEP_DONE = 1e-7  # on a standardised scale. Newton's next step would be near its square.
_GRID = np.arange(1, 2000) / 2000  # the probabilities at which Emax is sought


class Ranked(NamedTuple):
    """Each fit's predictions in rising order. The ties of place i are the places `first[i]` to `after[i]` - 1."""

    order: Ints
    values: Floats
    first: Ints
    after: Ints

    @classmethod
    def of(cls, predictions: Floats) -> Ranked:
        order = np.argsort(predictions, axis=1)
        values, n = np.take_along_axis(predictions, order, axis=1), predictions.shape[1]
        rises = np.ones((len(values), n + 1), bool)
        rises[:, 1:-1] = np.diff(values) > _ROUNDING * np.abs(values[:, [0, -1]]).max(axis=1, keepdims=True)
        first = np.maximum.accumulate(rises[:, :-1] * np.arange(n), axis=1)
        after = n - np.maximum.accumulate(rises[:, :0:-1] * np.arange(n), axis=1)[:, ::-1]
        return cls(order, values, first, after)

    def sort(self, by_row: Floats) -> Floats:
        """A vector for all fits, or a row for each, in the order of each fit's predictions."""
        return by_row[self.order] if by_row.ndim == 1 else np.take_along_axis(by_row, self.order, axis=1)

    @property
    def is_constant(self) -> np.ndarray:
        return self.first[:, -1] == 0


def _mean(values: Floats, weights: Floats) -> Floats:
    return np.vecdot(values, weights) / weights.sum(axis=1)


def _gini(ordered: Floats, weights: Floats) -> Floats:
    """The mean absolute difference of two rows' values, which rise or fall along each row."""
    running = np.cumsum(weights, axis=1)
    total = running[:, -1]
    lower_less_higher = 2 * running - weights - total[:, None]
    return 2 * np.abs(np.vecdot(weights * ordered, lower_less_higher)) / (total * (total - 1))


def _somers(ranked: Ranked, successes: Floats, failures: Floats) -> Floats:
    """Dxy = 2 AUC - 1."""
    running = np.pad(np.cumsum(failures, axis=1), [(0, 0), (1, 0)])
    twice_beaten = np.take_along_axis(running, ranked.first, 1) + np.take_along_axis(running, ranked.after, 1)
    return np.vecdot(successes, twice_beaten) / (successes.sum(axis=1) * running[:, -1]) - 1


def _expit(eta: Floats) -> Floats:
    return 1 / (1 + np.exp(-eta))


def _logistic_deviance(eta: Floats, y: Floats, weights: Floats) -> Floats:
    return 2 * np.vecdot(weights, np.maximum(eta, 0) + np.log1p(np.exp(-np.abs(eta))) - y * eta)


def _logistic_line(eta: Floats, y: Floats, weights: Floats) -> tuple[Floats, Floats, np.ndarray]:
    """The intercept and slope of a logistic regression of y on eta, and whether it converged."""
    centre = _mean(eta, weights)
    spread = np.sqrt(_mean((eta - centre[:, None]) ** 2, weights))
    z = (eta - centre[:, None]) / spread[:, None]
    share = _mean(y, weights)
    level, slope = np.log(share / (1 - share)), np.zeros(len(eta))
    for _ in range(_MOST_STEPS):
        p = _expit(level[:, None] + slope[:, None] * z)
        residuals, variances = weights * (y - p), weights * p * (1 - p)
        total, moment = variances.sum(axis=1), np.vecdot(variances, z)
        rise = residuals.sum(axis=1) / total
        turn = (np.vecdot(residuals, z) - moment * rise) / (np.vecdot(variances * z, z) - moment**2 / total)
        rise -= turn * moment / total
        size = np.abs(rise) + np.abs(turn)
        # Where the classes are separated the steps end as NaN, and the last line is as good as perfect.
        level, slope = (np.where(np.isfinite(size), old + step, old) for old, step in ((level, rise), (slope, turn)))
        if not (size > _STEP_DONE).any():
            break
    slope = np.where(slope == 0, 0, slope / spread)
    return level - slope * centre, slope, size <= _STEP_DONE


@np.errstate(all="ignore")
def logistic_indexes(ranked: Ranked, y: Floats, weights: Floats, recalibrate: bool = True) -> Indexes:
    """`ranked` holds log odds, and y each row's share of successes."""
    eta, y, weights = ranked.values, ranked.sort(y), ranked.sort(weights)
    n, share = weights.sum(axis=1), _mean(y, weights)
    null = -2 * n * (share * np.log(share) + (1 - share) * np.log(1 - share))
    p, as_it_is = _expit(eta), _logistic_deviance(eta, y, weights)
    intercept, slope, error = np.zeros(len(eta)), np.ones(len(eta)), np.zeros(len(eta))
    has_line, best, best_p, deviance = ~ranked.is_constant, eta, p, as_it_is
    if recalibrate:
        flattened = np.where(ranked.is_constant[:, None], 0, eta)
        intercept, slope, has_line = _logistic_line(flattened, y, weights)
        best = intercept[:, None] + slope[:, None] * eta
        best_p, deviance = _expit(best), _logistic_deviance(best, y, weights)
        error = np.abs(_GRID - _expit(intercept[:, None] + slope[:, None] * np.log(_GRID / (1 - _GRID)))).max(axis=1)
        error = np.where(slope < 0, 1, error)  # a falling line turns a probability of 0 into 1
    discrimination, unreliability = (null - deviance - 1) / n, (as_it_is - deviance - 2) / n
    return {
        "Dxy": _somers(ranked, weights * y, weights * (1 - y)),
        "R2": np.expm1((deviance - null) / n) / np.expm1(-null / n),
        "Intercept": np.where(has_line, intercept, np.nan),
        "Slope": np.where(has_line, slope, np.nan),
        "Emax": np.where(has_line, error, np.nan),
        "D": discrimination,
        "U": unreliability,
        "Q": discrimination - unreliability,
        "B": _mean(y * (1 - 2 * p) + p**2, weights),
        "g": np.where(has_line | ranked.is_constant, _gini(best, weights), np.nan),
        "gp": _gini(best_p, weights),
    }


@np.errstate(all="ignore")
def logistic_discrimination(ranked: Ranked, y: Floats, weights: Floats) -> Floats:
    """Dxy alone."""
    return _somers(ranked, ranked.sort(weights * y), ranked.sort(weights * (1 - y)))


@np.errstate(all="ignore")
def linear_indexes(ranked: Ranked, y: Floats, weights: Floats, recalibrate: bool = True) -> Indexes:
    """`ranked` holds predicted means."""
    mu, y, weights = ranked.values, ranked.sort(y), ranked.sort(weights)
    mean_mu, mean_y, error = _mean(mu, weights), _mean(y, weights), _mean((y - mu) ** 2, weights)
    centred_mu, centred_y = mu - mean_mu[:, None], y - mean_y[:, None]
    intercept, slope = np.zeros(len(mu)), np.ones(len(mu))
    if recalibrate:
        slope = _mean(centred_mu * centred_y, weights) / _mean(centred_mu**2, weights)
        intercept = mean_y - slope * mean_mu
    return {
        "R-square": 1 - error / _mean(centred_y**2, weights),
        "MSE": error,
        "g": np.where(ranked.is_constant, 0, np.abs(slope) * _gini(centred_mu, weights)),
        "Intercept": np.where(ranked.is_constant, np.nan, intercept),
        "Slope": np.where(ranked.is_constant, np.nan, slope),
    }


def _cox_slopes(likelihood: PartialLikelihood, eta: Floats) -> tuple[Floats, Floats, np.ndarray]:
    """The coefficient of each row of eta in a Cox model of its own, its log likelihood, and whether it converged."""
    z, count = eta - eta.mean(axis=1, keepdims=True), len(eta)
    slope, step, reached, done = np.zeros(count), np.zeros(count), np.full(count, -np.inf), np.zeros(count, bool)
    for _ in range(RMS_COX_CONTROL.maxit + 1):
        point = likelihood.at((slope + step)[:, None] * z)
        values = point.log_likelihoods
        has_settled = np.abs(values - reached) <= RMS_COX_CONTROL.epsilon * np.abs(values)
        moves = ~done & (has_settled | (values > reached))
        slope, reached = np.where(moves, slope + step, slope), np.where(moves, values, reached)
        done |= has_settled
        if done.all():
            break
        expected = likelihood.weights * point.expected
        means = likelihood.faced_by_events(z * point.risks, likelihood.weights) / point.totals
        information = np.vecdot(expected * z, z) - means**2 @ likelihood.events.weights
        step = np.where(moves, np.vecdot(likelihood.event_weights - expected, z) / information, step / 2)
    return slope, reached, done


def cox_discrimination(ranked: Ranked, y: Surv, weights: Floats) -> Floats:
    """Dxy = 2 C - 1, of fits that share their rows."""
    places = np.empty(ranked.values.shape)
    np.put_along_axis(places, ranked.order, ranked.first, axis=1)  # in which rounding parts no ties
    return 2 * concordance(y, places, weights) - 1


@np.errstate(all="ignore")
def cox_indexes(eta: Floats, y: Surv, weights: Floats, efron: bool, recalibrate: bool = True) -> Indexes:
    """Of fits that share their rows. Under Efron's rule two copies of an event tie, so counts cannot stand for them."""
    ranked, likelihood, n = Ranked.of(eta), PartialLikelihood(y, weights, efron), weights.sum()
    eta = np.where(ranked.is_constant[:, None], 0, eta)
    deviances = -2 * likelihood.at(np.vstack([np.zeros(len(y)), eta])).log_likelihoods
    null, as_it_is = deviances[0], deviances[1:]
    deviance = as_it_is
    slope, has_slope = np.ones(len(eta)), ~ranked.is_constant
    if recalibrate:
        slope, best, has_slope = _cox_slopes(likelihood, eta)
        deviance = -2 * best
    discrimination = (null - deviance - 1) / null
    # rms allows for the slope's degree of freedom only where it does not fit one.
    unreliability = (as_it_is - deviance - (0 if recalibrate else 2)) / null
    spread = np.abs(slope) * _gini(ranked.values, ranked.sort(weights))
    return {
        "Dxy": cox_discrimination(ranked, y, weights),
        "R2": np.expm1((deviance - null) / n) / np.expm1(-null / n),
        "Slope": np.where(has_slope, slope, np.nan),
        "D": discrimination,
        "U": unreliability,
        "Q": discrimination - unreliability,
        "g": np.where(has_slope | ranked.is_constant, spread, np.nan),
    }
