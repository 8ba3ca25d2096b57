"""The likelihood of a family object, with glmnet 5.0's rounds.

A family's functions are Python's, so only each round's least squares are compiled.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.jit import routine
from cvwrapr_py.elnet.design import Design
from cvwrapr_py.elnet.glm_start import GlmStart, means_and_deviance, pull_and_weights
from cvwrapr_py.elnet.newton import advance, deviance, minimise, restart, reweight, steepest
from cvwrapr_py.elnet.screening import admit, measure
from cvwrapr_py.elnet.state import DIVERGED, Screen, State
from cvwrapr_py.elnet.sweeps import descend
from cvwrapr_py.families.distributions import Family

_HALVINGS = 60  # by then a step is lost in rounding
_RISE = 1e-7  # what a round may add to the objective
_HARMLESS = 1.01  # a whole step may raise the objective by this factor, and still be the one reported

Point = tuple[Floats, Floats]  # the intercept and the coefficients


@dataclass
class Glm:
    """`unsettled` counts the lambdas that used up their rounds. `steepest` is set by the first round.

    If a lambda's last step was halved, R goes on from the halved point, but reports the whole step's
    coefficients. `whole_step` and `resume_at` hold those two.
    """

    family: Family
    y: Floats
    w: Floats
    offset: Floats
    start: GlmStart
    epsnr: float
    mxitnr: int
    unsettled: int = 0
    steepest: float | None = None
    whole_step: Point | None = None
    resume_at: Point | None = None

    def __post_init__(self) -> None:
        self.unscaled_null = self.start.reported_null
        self.move_to(self.start.null_eta)

    def move_to(self, eta: Floats) -> None:
        self.eta = eta
        self.mu, self.deviance = means_and_deviance(self.family, self.y, self.w, eta)


@reweight.register
def _weights(model: Glm, s: State, residual: Floats) -> None:
    n = len(model.y)
    residual[0, :n], s.weights[0, :n] = pull_and_weights(model.family, model.y, model.w, model.eta, model.mu)


@deviance.register
def _deviance(model: Glm, s: State) -> float:
    return model.deviance


@steepest.register
def _steepest(model: Glm, s: State, screen: Screen) -> float | None:
    return model.steepest


@routine
def _solve_quadratic(design: Design, s: State, screen: Screen, lam: float, eta: Floats) -> None:
    """Minimise one round's quadratic, and add its move to `eta`. Columns are screened within the round."""
    run, response = s.run[0], s.responses[0]
    pull, weights, move = s.pull[0], s.weights[0], s.move[0]
    run["threshold"] = run["thresh"]
    measure(design, s, screen, 0.0)
    admit(s, screen, run["alpha"] * (2 * lam - response["lam"]))
    begin_with_active = run["warm"] != 0
    while True:
        restart(s, 0)
        descend(design, s, 0, None, lam, begin_with_active)
        advance(s, 0, eta)
        for i in range(len(pull)):
            pull[i] -= weights[i] * (move[i] + response["shift"])
        measure(design, s, screen, 0.0)
        if run["status"] or not admit(s, screen, run["alpha"] * lam):
            return
        begin_with_active = False


def _objective(model: Glm, s: State, lam: float) -> float:
    beta, alpha = s.terms["beta"][0], s.run[0]["alpha"]
    return model.deviance / 2 + lam * (s.penalty @ (alpha * np.abs(beta) + (1 - alpha) / 2 * beta**2))


def _point(s: State) -> Point:
    return s.responses["a0"].copy(), s.terms["beta"].copy()


def _round(model: Glm, design: Design, s: State, screen: Screen, lam: float, highest: float, first: bool) -> float:
    """One step of Fisher scoring, halved until the objective is at most `highest`. Returns the objective."""
    reweight(model, s, screen.residual)
    old_eta, (old_a0, old_beta) = model.eta, _point(s)
    eta = old_eta.copy()
    if first:  # the coefficients are still 0, so the whole predictor is left to explain
        s.pull[0, : len(eta)] += s.weights[0, : len(eta)] * (eta - model.offset)
        eta, old_eta, old_a0[0] = model.offset.copy(), model.start.null_eta, model.start.a0
    _solve_quadratic(design, s, screen, lam, eta)
    model.whole_step = None
    if s.run[0]["status"]:  # an unfinished step may be invalid, which would hide why it ended
        return np.inf
    for halvings in range(_HALVINGS):
        model.move_to(eta)
        objective = _objective(model, s, lam)
        if objective <= highest:
            return objective
        if not halvings and objective <= _HARMLESS * highest:
            model.whole_step = _point(s)
        eta = (eta + old_eta) / 2
        s.terms["beta"] = (s.terms["beta"] + old_beta) / 2
        s.responses["a0"] = (s.responses["a0"] + old_a0) / 2
    s.run[0]["status"] = DIVERGED
    return objective


def _begin_path(model: Glm, design: Design, s: State, screen: Screen) -> None:
    """Take the gradient that sets the grid, and move to where the first round starts."""
    model.move_to(model.start.grid_eta)
    reweight(model, s, screen.residual)
    measure(design, s, screen, 0.0)
    penalised = s.penalty > 0
    model.steepest = float((screen.gradient[penalised] / s.penalty[penalised]).max())
    model.move_to(model.start.first_eta)


@minimise.register
def _minimise(model: Glm, design: Design, s: State, screen: Screen, lam: float, resumed: bool) -> None:
    first = model.steepest is None
    if first:
        _begin_path(model, design, s, screen)
    if model.resume_at is not None:
        (s.responses["a0"], s.terms["beta"]), model.resume_at = model.resume_at, None
    before = _objective(model, s, lam)
    for _ in range(model.mxitnr):
        # No coefficients stand behind the first objective, so a halved step need not get back to it.
        highest = s.run[0]["big"] if first else before + _RISE
        after = _round(model, design, s, screen, lam, highest, first)
        if s.run[0]["status"] or abs(after - before) < model.epsnr * (0.1 + abs(after)):
            break
        before, first = after, False
    else:
        model.unsettled += 1
    if model.whole_step is not None:
        model.resume_at = _point(s)
        s.responses["a0"], s.terms["beta"] = model.whole_step
