"""One fit: least squares, or R's sequence of reweighted least squares."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.errors import FitWarning, InputError, warn
from cvwrapr_py.regression.least_squares import Solution, own_threads, solve
from cvwrapr_py.regression.likelihood import Response
from cvwrapr_py.regression.normal_equations import NormalEquations
from cvwrapr_py.regression.recipe import Control, Recipe

_NO_START = "glm found no valid coefficients to begin with, for this family and link. Give them as start."


class Fit(NamedTuple):
    """`weights` are the working weights of the last solve, as in R."""

    solution: Solution
    eta: Floats
    mu: Floats
    deviance: float
    weights: Floats | None
    iterations: int = 0
    converged: bool = True

    @property
    def rank(self) -> int:
        return len(self.solution.kept)


def tolerance(recipe: Recipe) -> float:
    """A column is aliased if its residual is below this share of its norm."""
    return recipe.kind.tolerance(recipe.control)


def has_converged(deviance: Any, previous: Any, control: Control) -> Any:
    return abs(deviance - previous) < control.epsilon * (abs(deviance) + 0.1)


def working_weights(response: Response, eta: Floats, mu: Floats) -> tuple[Floats, Floats]:
    """And the slope of the mean."""
    weights, slope = response.information(eta, mu)
    return weights if response.weights is None else weights * response.weights, slope


def first_weights(response: Response) -> Floats | None:
    """The weights of the first solve, which are the same for any columns."""
    if response.is_linear:
        return response.weights
    with np.errstate(all="ignore"):
        eta = response.start()
        return working_weights(response, eta, response.family.link.linkinv(eta))[0]


def fit(xt: Floats, response: Response, recipe: Recipe, start: Floats | None = None, eta: Floats | None = None) -> Fit:
    """Iterations begin at the coefficients `start`, or else at the linear predictor `eta`, or else at R's default."""
    if not response.count:
        raise InputError("weights are all zero in the rows that the fit uses.")
    with own_threads(xt), np.errstate(all="ignore"):
        if not response.is_linear:
            return _reweighted(xt, response, recipe, start, eta)
        solution = solve(xt, response.less_offset(response.y), response.weights, tolerance(recipe))
        mu = response.plus_offset(solution.coefficients.dot(xt))
        exact = recipe.kind.least_squares and len(solution.kept) >= response.count
        deviance = 0.0 if exact else response.deviance(mu)
        # R would solve a second time, only to find that nothing changes.
        iterations = 1 if has_converged(deviance, 0, recipe.control) else 2
        return Fit(solution, mu, mu, deviance, response.weights, iterations)


def _reweighted(xt: Floats, response: Response, recipe: Recipe, previous: Floats | None, eta: Floats | None) -> Fit:
    control, inverse = recipe.control, response.family.link.linkinv
    if previous is not None:
        eta = response.plus_offset(previous @ xt)
    elif eta is None:
        eta = response.start()
    mu = inverse(eta)
    if not (np.isfinite(eta).all() and response.valid(eta, mu)):
        raise InputError(_NO_START)
    deviance, halved, converged, iterations = response.deviance(mu), False, False, 0
    equations = NormalEquations.if_faster(xt)
    while not converged and iterations < control.maxit:
        iterations += 1
        weights, slope = working_weights(response, eta, mu)
        residuals = (response.y - mu) / slope
        if np.count_nonzero(slope) < len(slope):
            residuals[slope == 0] = 0
        working = response.less_offset(eta) + residuals
        solved = equations.coefficients(working, weights) if equations else None
        if solved is None:
            equations, solution = None, solve(xt, working, weights, tolerance(recipe))
            solved = solution.coefficients
        coefficients, before = solved, deviance
        for halvings in range(control.maxit + 1):
            eta = response.plus_offset(coefficients.dot(xt))
            mu = inverse(eta)
            deviance = response.deviance(mu)
            if math.isfinite(deviance) and response.valid(eta, mu):
                break
            if previous is None:
                raise InputError(_NO_START)
            if halvings == control.maxit:
                raise InputError("glm cannot find a step that keeps the means within the family's range.")
            coefficients, halved = (coefficients + previous) / 2, True
        previous, converged = coefficients, bool(has_converged(deviance, before, control))
    if not converged:
        warn(FitWarning(f"glm: algorithm did not converge in {control.maxit} iterations."))
    if halved:
        warn(FitWarning("glm: step size truncated, and the algorithm may have stopped at a boundary value."))
    response.warn_if_extreme(mu)
    if equations and solved is not None:
        solution = equations.solution(solved)
    return Fit(solution._replace(coefficients=coefficients), eta, mu, deviance, weights, iterations, converged)


def pearson_dispersion(response: Response, fit: Fit) -> float:
    """1 where the family fixes it."""
    if response.has_unit_dispersion:
        return 1.0
    if (df := response.count - fit.rank) <= 0:
        return np.nan
    if response.is_linear or fit.weights is None:
        return fit.deviance / df
    return float(fit.weights @ np.square(response.working_residuals(fit.eta, fit.mu))) / df
