"""The gaussian, binomial and poisson likelihoods. Weights sum to 1."""

from __future__ import annotations

from typing import NamedTuple

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.jit import by_reference, inlined
from cvwrapr_py.elnet.design import Design
from cvwrapr_py.elnet.elementary import exp, log
from cvwrapr_py.elnet.newton import deviance, minimise, restart, reweight
from cvwrapr_py.elnet.state import Screen, State
from cvwrapr_py.elnet.sweeps import descend


class LeastSquares(NamedTuple):
    """Centred responses, whose quadratic is exact. Several responses move as a `block`, which is None for one."""

    null: float
    unscaled_null: float
    block: int | None


@by_reference
class Binomial(NamedTuple):
    y: Floats
    w: Floats
    eta: Floats
    mu: Floats
    saturated: float
    bounded: bool = True


@by_reference
class Poisson(NamedTuple):
    y: Floats
    w: Floats
    eta: Floats
    saturated: float
    bounded: bool = False


@minimise.register
def _least_squares(
    likelihood: LeastSquares, design: Design, s: State, screen: Screen, lam: float, resumed: bool
) -> None:
    for k in range(len(s.responses)):
        restart(s, k)
    descend(design, s, 0, likelihood.block, lam, s.run[0]["warm"] != 0 and not resumed)
    reweight(likelihood, s, screen.residual)


@reweight.register
def _least_squares_residuals(likelihood: LeastSquares, s: State, residual: Floats) -> None:
    for k in range(len(residual)):
        shift, pull, weights, move = s.responses[k]["shift"], residual[k], s.weights[k], s.move[k]
        for i in range(len(pull)):
            pull[i] -= weights[i] * (move[i] + shift)


@deviance.register
def _residual_squares(likelihood: LeastSquares, s: State) -> float:
    return likelihood.null - s.run[0]["gain"]


@inlined
def snapped(mu: float, low: float, high: float) -> float:
    """While fitting, a probability very near 0 or 1 becomes that value."""
    mu = 0.0 if mu < low else mu
    return 1.0 if mu > high else mu


@reweight.register
def _binomial_weights(likelihood: Binomial, s: State, residual: Floats) -> None:
    y, w, eta, mu = likelihood.y, likelihood.w, likelihood.eta, likelihood.mu
    pull, weights, pmin = residual[0], s.weights[0], s.run[0]["pmin"]
    for i in range(len(y)):
        mu[i] = snapped(1 / (1 + exp(-eta[i])), pmin, 1 - pmin)
    for i in range(len(y)):
        pull[i], weights[i] = w[i] * (y[i] - mu[i]), w[i] * mu[i] * (1 - mu[i])


@deviance.register
def _binomial_deviance(likelihood: Binomial, s: State) -> float:
    y, w, pmin, fitted = likelihood.y, likelihood.w, s.run[0]["pmin"], 0.0
    for i in range(len(y)):
        mu = min(max(likelihood.mu[i], pmin), 1 - pmin)
        fitted += w[i] * (y[i] * log(mu) + (1 - y[i]) * log(1 - mu))
    return 2 * (likelihood.saturated - fitted)


@reweight.register
def _poisson_weights(likelihood: Poisson, s: State, residual: Floats) -> None:
    y, w, eta, pull, weights = likelihood.y, likelihood.w, likelihood.eta, residual[0], s.weights[0]
    for i in range(len(y)):
        weights[i] = w[i] * exp(eta[i])
    for i in range(len(y)):
        pull[i] = w[i] * y[i] - weights[i]


@deviance.register
def _poisson_deviance(likelihood: Poisson, s: State) -> float:
    y, w, eta, expected, fitted = likelihood.y, likelihood.w, likelihood.eta, s.weights[0], 0.0
    for i in range(len(y)):
        fitted += w[i] * y[i] * eta[i] - expected[i]
    return 2 * (likelihood.saturated - fitted)
