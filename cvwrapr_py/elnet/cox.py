"""The Cox partial likelihood, with the diagonal of its Hessian as working weights."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.jit import by_reference, inlined
from cvwrapr_py.elnet.elementary import exp, log
from cvwrapr_py.elnet.newton import deviance, reweight
from cvwrapr_py.elnet.state import State
from cvwrapr_py.survival.risk_sets import RiskSets, risk_sets, slot_buffer, sum_over_rows, sum_over_slots
from cvwrapr_py.survival.surv import Surv

TOTALS, _HAZARD, _SQUARES = range(3)


@by_reference
class Cox(NamedTuple):
    """`died` is a row's event weight and `deaths` a slot's. `tied` lists, slot by slot, the events
    that Efron's rule applies to, and is empty for Breslow's."""

    sets: RiskSets
    w: Floats
    died: Floats
    deaths: Floats
    tied: Ints
    eta: Floats
    risk: Floats
    buffers: Floats
    own: Floats  # by slot, what Efron's rule takes off a tied event's hazard, its square, and the log total
    saturated: float
    bounded: bool = False
    highest_eta: float = 700.0


def cox_likelihood(y: Surv, w: Floats, eta: Floats, efron: bool) -> Cox:
    sets, died = risk_sets(y), w * y.event
    slots = len(sets.opening)
    deaths: Any = np.bincount(sets.last, died, slots)
    saturated = -float(deaths[deaths > 0] @ np.log(deaths[deaths > 0]))
    counts = np.bincount(sets.last[y.event], minlength=slots)
    tied = np.flatnonzero(y.event & (counts[sets.last] > 1) & efron)
    tied = tied[np.argsort(sets.last[tied], kind="stable")]
    if len(tied):
        slot = sets.last[tied]
        left = np.arange(len(tied)) - np.searchsorted(slot, slot) + 1
        saturated -= float(deaths[slot] / counts[slot] @ np.log(left / counts[slot]))
    return Cox(
        sets, w, died, deaths, tied, eta, np.empty(len(w)), slot_buffer(sets, 3), np.zeros((3, slots)), saturated
    )


@inlined
def _spread_ties(model: Cox, totals: Floats, hazard: Floats, squares: Floats) -> None:
    """Efron's rule: the l-th of m tied events faces the risk total less l / m of their own."""
    begin = 0
    while begin < len(model.tied):
        t, end, leaving = model.sets.last[model.tied[begin]], begin, 0.0
        while end < len(model.tied) and model.sets.last[model.tied[end]] == t:
            leaving += model.risk[model.tied[end]]
            end += 1
        each = model.deaths[t] / (end - begin)
        hazard[t] = squares[t] = model.own[0, t] = model.own[1, t] = model.own[2, t] = 0.0
        for earlier in range(end - begin):
            gone = earlier / (end - begin)
            inverse = 1 / (totals[t] - gone * leaving)
            hazard[t] += each * inverse
            squares[t] += each * inverse * inverse
            model.own[0, t] += each * gone * inverse
            model.own[1, t] += each * gone * (2 - gone) * inverse * inverse
            model.own[2, t] += each * log(totals[t] * inverse)
        begin = end


@reweight.register
def _weights(model: Cox, s: State, residual: Floats) -> None:
    risk, slots = model.risk, len(model.deaths)
    pull, weights = residual[0, : len(risk)], s.weights[0, : len(risk)]
    totals, hazard = model.buffers[TOTALS, slots:], model.buffers[_HAZARD, slots:]
    squares = model.buffers[_SQUARES, slots:]
    for i in range(len(risk)):
        risk[i] = model.w[i] * exp(model.highest_eta if model.eta[i] > model.highest_eta else model.eta[i])
    sum_over_rows(model.sets, risk, model.buffers[TOTALS])
    for t in range(slots):
        totals[t] = totals[t] if model.deaths[t] > 0 else 1.0
    for t in range(slots):
        inverse = 1 / totals[t]
        hazard[t], squares[t] = model.deaths[t] * inverse, model.deaths[t] * inverse * inverse
    _spread_ties(model, totals, hazard, squares)
    sum_over_slots(model.sets, model.buffers[_HAZARD], pull)
    sum_over_slots(model.sets, model.buffers[_SQUARES], weights)
    for position in range(len(model.tied)):
        i = model.tied[position]
        pull[i] -= model.own[0, model.sets.last[i]]
        weights[i] -= model.own[1, model.sets.last[i]]
    for i in range(len(risk)):
        expected = risk[i] * pull[i]
        pull[i], weights[i] = model.died[i] - expected, max(expected - risk[i] * (risk[i] * weights[i]), 0.0)


@deviance.register
def _deviance(model: Cox, s: State) -> float:
    totals, fitted = model.buffers[TOTALS, len(model.deaths) :], 0.0
    for i in range(len(model.died)):
        fitted += model.died[i] * model.eta[i]
    for t in range(len(totals)):
        fitted += model.own[2, t] - model.deaths[t] * log(totals[t])
    return 2 * (model.saturated - fitted)
