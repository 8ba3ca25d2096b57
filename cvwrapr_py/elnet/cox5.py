"""The Cox model as glmnet 5.0 steps through it, for those who need that version's digits.

Its columns are not centred, which shortens every step, so it stops short of the optimum. The likelihood
is that of `cox.py`. What differs is the curvature under Efron's rule, and when the rounds end.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.jit import by_reference, inlined
from cvwrapr_py.elnet.cox import TOTALS, Cox, cox_likelihood
from cvwrapr_py.elnet.design import Design, products
from cvwrapr_py.elnet.newton import advance, deviance, minimise, restart, reweight
from cvwrapr_py.elnet.state import OUT_OF_PASSES, Screen, State
from cvwrapr_py.elnet.sweeps import descend
from cvwrapr_py.survival.surv import Surv

_HIGHEST_ETA = 30.0
_NEGLIGIBLE = 1e-10


@by_reference
class Cox5(NamedTuple):
    """`score` keeps the pull of the round in hand. A row whose curvature is within `flat` of 0 does not pull."""

    cox: Cox
    w: Floats
    strata: Ints
    stratum_sizes: Ints
    stratum_totals: Floats
    events: Ints  # by slot, how many
    by_slot: Floats
    score: Floats
    efron: bool
    flat: float


def cox5_likelihood(y: Surv, w: Floats, offset: Floats, efron: bool, dense: bool) -> Cox5:
    """Rows of zero weight count as censored. They stay, since they count in the mean that is taken off eta."""
    y = y._with(event=y.event & (w > 0))
    cox = cox_likelihood(y, w, offset.copy(), efron)._replace(highest_eta=_HIGHEST_ETA)
    strata = np.zeros(len(w), np.int64) if y.strata is None else y.strata.astype(np.int64)
    sizes, slots = np.bincount(strata), len(cox.deaths)
    events = np.bincount(cox.sets.last[y.event], minlength=slots)
    buffers = np.empty(slots), np.empty(len(w))
    return Cox5(cox, w, strata, sizes, np.empty(len(sizes)), events, *buffers, efron, _NEGLIGIBLE if dense else -1.0)


@inlined
def _centre_in_strata(model: Cox5) -> None:
    eta, totals = model.cox.eta, model.stratum_totals
    for k in range(len(totals)):
        totals[k] = 0.0
    for i in range(len(eta)):
        totals[model.strata[i]] += eta[i]
    for i in range(len(eta)):
        eta[i] -= totals[model.strata[i]] / model.stratum_sizes[model.strata[i]]


@inlined
def _efron_curvature(model: Cox5, pull: Floats, weights: Floats) -> None:
    """Not the Hessian's diagonal: only an event has a squared term, and that from its own time alone."""
    cox, by_slot = model.cox, model.by_slot
    totals = cox.buffers[TOTALS, len(by_slot) :]
    for t in range(len(by_slot)):
        by_slot[t] = 0.0
    for i in range(len(model.w)):
        by_slot[cox.sets.last[i]] += cox.risk[i] if cox.died[i] > 0 else 0.0
    for t in range(len(by_slot)):
        leaving, squares, count = by_slot[t], 0.0, model.events[t]
        for earlier in range(count):
            gone = earlier / count
            facing = totals[t] - gone * leaving
            squares += cox.deaths[t] / count * ((1 + gone**2) / facing**2 - 2 * gone**2 / facing)
        by_slot[t] = squares
    for i in range(len(model.w)):
        expected = cox.died[i] - pull[i]
        weights[i] = expected - cox.risk[i] ** 2 * by_slot[cox.sets.last[i]] if cox.died[i] > 0 else expected


@reweight.register
def _weights(model: Cox5, s: State, residual: Floats) -> None:
    _centre_in_strata(model)
    reweight(model.cox, s, residual)
    if model.efron:
        _efron_curvature(model, residual[0], s.weights[0])


@deviance.register
def _deviance(model: Cox5, s: State) -> float:
    return deviance(model.cox, s)


@inlined
def _settled(model: Cox5, design: Design, s: State, lam: float) -> bool:
    """Whether the round moved little, and with no penalty also whether the gradient is small."""
    run, pull, move, change = s.run[0], s.pull[0], s.move[0], 0.0
    for i in range(len(model.w)):
        change += (pull[i] - model.score[i]) * move[i]
    if abs(change) > run["thresh"]:
        return False
    if lam * max(run["alpha"], 1 - run["alpha"]) < _NEGLIGIBLE:
        products(design, s.active[: run["active"]], pull, s.values)
        for position in range(run["active"]):
            if abs(s.values[position]) > run["threshold"]:
                return False
    return True


@minimise.register
def _minimise(model: Cox5, design: Design, s: State, screen: Screen, lam: float, resumed: bool) -> None:
    run, pull, weights = s.run[0], s.pull[0], s.weights[0]
    while run["passes"] <= run["maxit"]:
        for i in range(len(model.w)):
            model.score[i] = pull[i]
            pull[i] = 0.0 if abs(weights[i]) <= model.flat else pull[i]
        restart(s, 0)
        descend(design, s, 0, None, lam, False)
        if run["status"]:
            return
        advance(s, 0, model.cox.eta)
        reweight(model, s, screen.residual)
        if _settled(model, design, s, lam):
            return
    run["status"] = OUT_OF_PASSES
