"""The multinomial likelihood: one class at a time, or all classes as a block."""

from __future__ import annotations

from typing import Any, NamedTuple

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.jit import by_reference, inlined, routine
from cvwrapr_py.elnet.design import Design
from cvwrapr_py.elnet.elementary import exp, log
from cvwrapr_py.elnet.likelihoods import snapped
from cvwrapr_py.elnet.newton import advance, deviance, minimise, restart, reweight, settled
from cvwrapr_py.elnet.state import SATURATED, Screen, State
from cvwrapr_py.elnet.sweeps import descend

_FAR = 1e20


@by_reference
class Multinomial(NamedTuple):
    """Class k has probability `odds[k] / total`. Only differences between rows of `eta` matter.

    With two classes held at pmin, the third lies exactly where it is snapped to 1, so rounding decides.
    `total` is therefore a running sum, as in R, and is seldom rescaled. A fresh sum or one scaled to 1 rounds
    mostly one way, and on iris that drifts from R a hundred times further than R does when its rows are shuffled.
    """

    y: Floats
    w: Floats
    eta: Floats
    odds: Floats
    total: Floats
    ordered: Floats
    saturated: float
    block: int | None  # how many classes move together, if they do
    intercept: bool


@routine
def _update_class(model: Multinomial, s: State, k: int) -> None:
    """Take class k's move. Its odds against the other classes stay between pmin and 1 / pmin."""
    advance(s, k, model.eta[k])
    odds, eta, total, exmx = model.odds[k], model.eta[k], model.total, s.run[0]["exmx"]
    least = s.run[0]["pmin"] / (1 - s.run[0]["pmin"])
    for i in range(len(total)):
        others = total[i] - odds[i]
        new, low, high = exp(exmx if eta[i] > exmx else eta[i]), least * others, others / least
        new = low if new < low else new
        odds[i] = high if new > high else new
        total[i] = others + odds[i]


@reweight.register
def _residuals(model: Multinomial, s: State, residual: Floats) -> None:
    """Also scales back the odds of a row that are drifting out of range."""
    classes, n = model.y.shape
    total = model.total
    for k in range(classes):
        odds, y, out = model.odds[k], model.y[k], residual[k]
        for i in range(n):
            out[i] = model.w[i] * (y[i] - odds[i] / total[i])
    for i in range(n):
        if not 1 / _FAR < total[i] < _FAR:
            for k in range(classes):
                model.odds[k, i] /= total[i]
                model.eta[k, i] -= log(total[i])
            total[i] = 1.0


@deviance.register
def _deviance(model: Multinomial, s: State) -> float:
    fitted = 0.0
    for k in range(len(model.y)):
        y, odds = model.y[k], model.odds[k]
        for i in range(len(y)):
            fitted += model.w[i] * y[i] * log(odds[i] / model.total[i])
    return 2 * (model.saturated - fitted)


@inlined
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


@inlined
def _round_by_class(model: Multinomial, design: Design, s: State, lam: float) -> bool:
    run, done, informative = s.run[0], True, False
    for k in range(len(model.y)):
        y, odds, pull, weights, pmin = model.y[k], model.odds[k], s.pull[k], s.weights[k], run["pmin"]
        for i in range(len(y)):
            # The margins take in a class whose odds are held at their bound.
            mu = snapped(odds[i] / model.total[i], pmin * (1 + pmin), (1 - pmin) * (1 - pmin))
            pull[i], weights[i] = model.w[i] * (y[i] - mu), model.w[i] * mu * (1 - mu)
        restart(s, k)
        if s.responses[k]["weight_total"] > pmin:
            informative = True
            descend(design, s, k, None, lam, False)
            if run["status"]:
                return False
            done &= settled(s, k, s.responses[k]["weight_total"])
            _update_class(model, s, k)
    for position in range(run["active"]):
        j = s.active[position]
        centre = _cheapest_centre(s.terms, j, run["alpha"] if s.penalty[j] > 0 else 0.0, model.ordered)
        for k in range(len(model.y)):
            s.terms[k, j]["beta"] -= centre
    if not informative:
        run["status"] = SATURATED
    return done


@inlined
def _round_as_block(model: Multinomial, design: Design, s: State, residual: Floats, lam: float) -> bool:
    """One bound on the curvature serves every row and class."""
    classes, n = model.y.shape
    bound, done = 0.0, True
    for k in range(classes):
        for i in range(n):
            mu = model.odds[k, i] / model.total[i]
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
        _update_class(model, s, k)
    return done


@inlined
def _round(model: Multinomial, block: int | None, design: Design, s: State, residual: Floats, lam: float) -> bool:
    """numba compiles only one of these, since `block` is an argument."""
    done = False
    if block is None:
        done = _round_by_class(model, design, s, lam)
    if block is not None:
        done = _round_as_block(model, design, s, residual, lam)
    return done


@minimise.register
def _minimise(model: Multinomial, design: Design, s: State, screen: Screen, lam: float, resumed: bool) -> None:
    done = False
    while not (done or s.run[0]["status"]):
        done = _round(model, model.block, design, s, screen.residual, lam)
        reweight(model, s, screen.residual)
