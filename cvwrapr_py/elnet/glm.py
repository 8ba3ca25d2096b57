"""The likelihood of a family object. Its functions are Python's, so its rounds run uncompiled."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.elnet.design import Design
from cvwrapr_py.elnet.newton import advance, deviance, minimise, restart, reweight, settled
from cvwrapr_py.elnet.state import DIVERGED, NO_NEWTON_CONVERGENCE, Screen, State
from cvwrapr_py.elnet.sweeps import descend
from cvwrapr_py.families.distributions import Family

_HALVINGS = 40
_UNDAMPED = 8


@dataclass
class Glm:
    family: Family
    y: Floats
    w: Floats
    eta: Floats
    epsnr: float
    mxitnr: int
    mu: Floats = field(init=False)
    deviance: float = field(init=False)

    def __post_init__(self) -> None:
        self.evaluate()

    def evaluate(self) -> None:
        """The means and the deviance, which is infinite where `eta` is not valid."""
        family, (low, high) = self.family, self.family.bounds
        with np.errstate(all="ignore"):
            self.mu = family.link.linkinv(self.eta)
            value = float(self.w @ family.unit_deviance(self.y, self.mu))
        valid = low < self.mu.min() and self.mu.max() < high and (not family.link.positive or self.eta.min() > 0)
        self.deviance = value if valid and np.isfinite(value) else np.inf


@reweight.register
def _weights(model: Glm, s: State, residual: Floats) -> None:
    with np.errstate(all="ignore"):
        slope = model.family.link.mu_eta(model.eta)
        factor = model.w * slope / model.family.variance(model.mu)
    np.multiply(factor, model.y - model.mu, out=residual[0])
    np.multiply(factor, slope, out=s.weights[0])


@deviance.register
def _deviance(model: Glm, s: State) -> float:
    return model.deviance


def _objective(model: Glm, s: State, lam: float) -> float:
    beta, alpha = s.terms["beta"][0], s.run[0]["alpha"]
    return model.deviance / 2 + lam * (s.penalty @ (alpha * np.abs(beta) + (1 - alpha) / 2 * beta**2))


def _halve(model: Glm, s: State, start: Floats) -> None:
    model.eta = (model.eta + start) / 2
    s.terms["beta"] = (s.terms["beta"] + s.terms["start"]) / 2
    s.responses["a0"] = (s.responses["a0"] + s.responses["start"]) / 2
    model.evaluate()


@minimise.register
def _minimise(model: Glm, design: Design, s: State, screen: Screen, lam: float, resumed: bool) -> None:
    """Fisher scoring. A step that leaves the family's range, or that does harm, is halved."""
    run, before = s.run[0], _objective(model, s, lam)
    for count in range(model.mxitnr):
        start = model.eta.copy()
        restart(s, 0)
        descend(design, s, 0, None, lam, False)
        if run["status"]:
            return
        advance(s, 0, model.eta)
        model.evaluate()
        # Slow rounds usually swing about the minimum, so every other one stops halfway. The last is whole.
        if damped := _UNDAMPED <= count < model.mxitnr - 1 and count % 2 == 0:
            _halve(model, s, start)
        for _ in range(_HALVINGS):
            if (after := _objective(model, s, lam)) <= before + min(1e-12, model.epsnr / 4) * abs(before):
                break
            _halve(model, s, start)
        if not np.isfinite(after):
            run["status"] = DIVERGED
            return
        reweight(model, s, screen.residual)
        level = abs(before - after) <= model.epsnr * (0.1 * run["null"] + abs(after))
        if (settled(s, 0, s.responses[0]["weight_total"]) and level and not damped) or run["status"]:
            return
        before = after
    if not level:
        run["status"] = NO_NEWTON_CONVERGENCE
