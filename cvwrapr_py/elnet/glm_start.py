"""Where the path of a family object starts: the unpenalised fits that glmnet 5.0 takes from `glm`."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.errors import InputError
from cvwrapr_py.families.distributions import Family

_ROUNDS, _EPSILON = 25, 1e-8  # the defaults of R's glm


class GlmStart(NamedTuple):
    """Linear predictors of the null model, and of the fit to the unpenalised columns.

    R makes each fit with the weights as given, for the grid and `nulldev`, and again with weights that sum
    to 1, for the rounds. The two stop at slightly different points.
    """

    a0: float
    null_eta: Floats
    first_eta: Floats
    grid_eta: Floats
    reported_null: float


def means_and_deviance(family: Family, y: Floats, w: Floats, eta: Floats) -> tuple[Floats, float]:
    """The deviance is infinite where `eta` is not valid."""
    with np.errstate(all="ignore"):
        mu = family.link.linkinv(eta)
        value = float(w @ family.unit_deviance(y, mu))
    low, high = family.bounds
    valid = low < mu.min() and mu.max() < high and (not family.link.positive or eta.min() > 0)
    return mu, value if valid and np.isfinite(value) else np.inf


def pull_and_weights(family: Family, y: Floats, w: Floats, eta: Floats, mu: Floats) -> tuple[Floats, Floats]:
    """Each row's score and expected information."""
    with np.errstate(all="ignore"):
        slope = family.link.mu_eta(eta)
        factor = w * slope / family.variance(mu)
    return factor * (y - mu), factor * slope


def _valid_intercept(family: Family, y: Floats, w: Floats, offset: Floats, intercept: bool) -> float:
    with np.errstate(all="ignore"):
        level = family.link.linkfun(np.array([w @ y]))[0]
    # Some links are valid on one side only, and an offset may reach across.
    for a0 in level - np.array([w @ offset, offset.min(), offset.max()]) if intercept else [0.0]:
        if means_and_deviance(family, y, w, offset + a0)[1] < np.inf:
            return float(a0)
    raise InputError(
        f"family {family.family} with the {family.link.name} link has no valid null model for this y. "
        "Fit an intercept, or choose another link."
    )


def _glm_predictor(family: Family, x: Floats, y: Floats, w: Floats, offset: Floats, valid: Floats) -> Floats:
    """The predictor of R's `glm`. Where that would find no start, this one falls back on the `valid` predictor."""
    with np.errstate(all="ignore"):
        eta = family.link.linkfun(family.first_means(y, w))
    if not np.isfinite(eta).all():
        eta = valid
    mu, deviance = means_and_deviance(family, y, w, eta)
    for _ in range(_ROUNDS):
        pull, weights = pull_and_weights(family, y, w, eta, mu)
        root, before = np.sqrt(weights), deviance
        working = root * (eta - offset) + np.divide(pull, root, out=np.zeros(len(y)), where=root > 0)
        eta = offset + x @ np.linalg.lstsq(x * root[:, None], working, rcond=1e-11)[0]
        for _ in range(_ROUNDS):
            mu, deviance = means_and_deviance(family, y, w, eta)
            if deviance < np.inf:
                break
            eta = (eta + valid) / 2
        else:
            return valid
        valid = eta
        if abs(deviance - before) < _EPSILON * (abs(deviance) + 0.1):
            break
    return eta


def glm_start(
    family: Family, y: Floats, w: Floats, total_weight: float, offset: Floats | None, intercept: bool, free: Floats
) -> GlmStart:
    """`w` sums to 1, and `free` holds the unpenalised columns, as (rows, columns)."""
    shift = np.zeros(len(y)) if offset is None else offset
    plain = shift + _valid_intercept(family, y, w, shift, intercept)
    ones = np.ones((len(y), int(intercept)))

    def predictors(weights: Floats) -> tuple[Floats, Floats]:
        null = _glm_predictor(family, ones, y, weights, shift, plain) if intercept and offset is not None else plain
        if not free.shape[1]:
            return null, null
        return null, _glm_predictor(family, np.hstack([ones, free]), y, weights, shift, null)

    null_eta, first_eta = predictors(w)
    # R's test of convergence is absolute, so under tiny weights its `glm` would end after one round.
    reported_eta, grid_eta = predictors(w * max(total_weight, 1.0))
    reported_null = means_and_deviance(family, y, w, reported_eta)[1]
    return GlmStart(float(w @ (null_eta - shift)), null_eta, first_eta, grid_eta, reported_null)
