"""The multinomial likelihood: one class at a time, or all classes as a block."""

from __future__ import annotations

from typing import Any, NamedTuple

from cvwrapr_py.arrays import Floats
from cvwrapr_py.elnet.design import Design
from cvwrapr_py.elnet.elementary import exp, log
from cvwrapr_py.elnet.likelihoods import snapped
from cvwrapr_py.elnet.newton import advance, deviance, minimise, restart, reweight, settled
from cvwrapr_py.elnet.state import SATURATED, Screen, State
from cvwrapr_py.elnet.sweeps import descend
from cvwrapr_py.jit import routine


class Multinomial(NamedTuple):
    """Class k has probability `odds[k] * share`. Only differences between rows of `eta` matter."""

    y: Floats
    w: Floats
    eta: Floats
    odds: Floats
    share: Floats
    ordered: Floats
    saturated: float
    grouped: bool
    intercept: bool


@routine
def _update_odds(model: Multinomial, first: int, end: int, exmx: float) -> None:
    share = model.share
    for k in range(first, end):
        odds, eta = model.odds[k], model.eta[k]
        for i in range(len(share)):
            odds[i] = exp(exmx if eta[i] > exmx else eta[i])
    for i in range(len(share)):
        share[i] = 0.0
    for k in range(len(model.odds)):
        odds = model.odds[k]
        for i in range(len(share)):
            share[i] += odds[i]
    for i in range(len(share)):
        share[i] = 1 / share[i]


@reweight.register
def _residuals(model: Multinomial, s: State, residual: Floats) -> None:
    classes, n = model.y.shape
    top = model.share
    for i in range(n):
        top[i] = model.eta[0, i]
    for k in range(1, classes):
        for i in range(n):
            top[i] = max(top[i], model.eta[k, i])
    for k in range(classes):
        for i in range(n):
            model.eta[k, i] -= top[i]
    _update_odds(model, 0, classes, s.run[0]["exmx"])
    for k in range(classes):
        for i in range(n):
            residual[k, i] = model.w[i] * (model.y[k, i] - model.odds[k, i] * model.share[i])


@deviance.register
def _deviance(model: Multinomial, s: State) -> float:
    fitted = 0.0
    for i in range(len(model.w)):
        fitted += model.w[i] * log(model.share[i])
    for k in range(len(model.y)):
        for i in range(len(model.w)):
            fitted += model.w[i] * model.y[k, i] * model.eta[k, i]
    return 2 * (model.saturated - fitted)


@routine
def _cheapest_centre(terms: Any, j: int, alpha: float, ordered: Floats) -> float:
    """The c that minimises the penalty on column j's coefficients less c, within their limits."""
    classes, mean = len(terms), 0.0
    for k in range(classes):
        beta, place = terms[k, j]["beta"], k
        while place > 0 and ordered[place - 1] > beta:
            ordered[place] = ordered[place - 1]
            place -= 1
        ordered[place] = beta
        mean += beta / classes
    if alpha == 1:
        centre = (ordered[(classes - 1) // 2] + ordered[classes // 2]) / 2
    else:
        # With m coefficients below c, the slope is 0 at mean + (K - 2 m) unit.
        unit = alpha / ((1 - alpha) * classes)
        centre = mean - classes * unit
        for m in range(classes):
            centre = max(centre, min(ordered[m], mean + (classes - 2 * m) * unit))
    return max(min(centre, ordered[0] - terms[0, j]["lower"]), ordered[classes - 1] - terms[0, j]["upper"])


@routine
def _round_by_class(model: Multinomial, design: Design, s: State, lam: float) -> bool:
    run, done, informative = s.run[0], True, False
    for k in range(len(model.y)):
        y, odds, pull, weights, pmin = model.y[k], model.odds[k], s.pull[k], s.weights[k], run["pmin"]
        for i in range(len(y)):
            mu = snapped(odds[i] * model.share[i], pmin)
            pull[i], weights[i] = model.w[i] * (y[i] - mu), model.w[i] * mu * (1 - mu)
        restart(s, k)
        if s.responses[k]["weight_total"] > pmin:
            informative = True
            descend(design, s, k, k + 1, lam, False)
            done &= settled(s, k, s.responses[k]["weight_total"])
            advance(s, k, model.eta[k])
            _update_odds(model, k, k + 1, run["exmx"])
    for position in range(run["active"]):
        j = s.active[position]
        centre = _cheapest_centre(s.terms, j, run["alpha"] if s.penalty[j] > 0 else 0.0, model.ordered)
        for k in range(len(model.y)):
            s.terms[k, j]["beta"] -= centre
    if not informative:
        run["status"] = SATURATED
    return done


@routine
def _round_as_block(model: Multinomial, design: Design, s: State, residual: Floats, lam: float) -> bool:
    """One bound on the curvature serves every row and class."""
    classes, n = model.y.shape
    bound, done = 0.0, True
    for k in range(classes):
        for i in range(n):
            mu = model.odds[k, i] * model.share[i]
            bound = max(bound, 2 * mu * (1 - mu))
    if bound <= s.run[0]["pmin"]:
        s.run[0]["status"] = SATURATED
        return True
    for k in range(classes):
        for i in range(n):
            s.pull[k, i], s.weights[k, i] = residual[k, i] / bound, model.w[i]
        restart(s, k)
        if model.intercept:
            response = s.responses[k]
            response["shift"] = response["pull_total"]
            response["a0"] += response["shift"]
    descend(design, s, 0, classes, lam / bound, False)
    for k in range(classes):
        done &= settled(s, k, 1.0)
        advance(s, k, model.eta[k])
    return done


@minimise.register
def _minimise(model: Multinomial, design: Design, s: State, screen: Screen, lam: float, resumed: bool) -> None:
    done = False
    while not (done or s.run[0]["status"]):
        if model.grouped:
            done = _round_as_block(model, design, s, screen.residual, lam)
        else:
            done = _round_by_class(model, design, s, lam)
        reweight(model, s, screen.residual)
