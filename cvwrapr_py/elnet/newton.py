"""What a likelihood gives the path, and the Newton rounds that minimise one by default."""

from __future__ import annotations

from typing import Any

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.jit import generic, routine
from cvwrapr_py.elnet.design import Design
from cvwrapr_py.elnet.state import OUT_OF_PASSES, SATURATED, Screen, State, total
from cvwrapr_py.elnet.sweeps import descend


@generic
def reweight(likelihood: Any, s: State, residual: Floats) -> None:
    """Set the residuals, and the working weights, at the current coefficients."""
    raise NotImplementedError


@generic
def deviance(likelihood: Any, s: State) -> float:
    """The deviance for each unit of weight, as of the last `reweight`."""
    raise NotImplementedError


@generic
def steepest(likelihood: Any, s: State, screen: Screen) -> float:
    """The largest gradient for its penalty factor, with no penalised column in the fit. It sets the grid."""
    largest = 0.0
    for j in range(len(s.penalty)):
        if s.penalty[j] > 0:
            largest = max(largest, screen.gradient[j] / s.penalty[j])
    return largest


@routine
def restart(s: State, k: int) -> None:
    """Begin a new quadratic from response k's pull and weights."""
    response, move = s.responses[k], s.move[k]
    response["pull_total"], response["weight_total"] = total(s.pull[k]), total(s.weights[k])
    response["start"], response["shift"], response["moved"] = response["a0"], 0.0, 0.0
    for i in range(len(move)):
        move[i] = 0.0
    for position in range(s.run[0]["candidates"]):
        term = s.terms[k, s.candidates[position]]
        term["start"], term["ready"] = term["beta"], 0


@routine
def advance(s: State, k: int, eta: Floats) -> None:
    move, shift = s.move[k], s.responses[k]["shift"]
    for i in range(len(eta)):
        eta[i] += move[i] + shift


@routine
def settled(s: State, k: int, weight_total: float) -> bool:
    """Whether the whole change since `restart` passes the sweeps' own test."""
    run, response = s.run[0], s.responses[k]
    largest = weight_total * (response["a0"] - response["start"]) ** 2
    for position in range(run["active"]):
        term = s.terms[k, s.active[position]]
        largest = max(largest, term["curvature"] * (term["beta"] - term["start"]) ** 2)
    if largest > run["threshold"] and run["passes"] > run["maxit"]:
        run["status"] = OUT_OF_PASSES
    return not largest > run["threshold"]


@generic
def minimise(likelihood: Any, design: Design, s: State, screen: Screen, lam: float, resumed: bool) -> None:
    """Fit the candidates at one lambda, and leave the residuals in `screen`.

    `resumed` says that they were fitted already, and that more have joined.
    """
    run = s.run[0]
    while True:
        restart(s, 0)
        descend(design, s, 0, None, lam, False)
        if run["status"]:
            return
        advance(s, 0, likelihood.eta)
        reweight(likelihood, s, screen.residual)
        weight_total = total(s.weights[0])
        if weight_total <= run["pmin"] * likelihood.bounded:
            run["status"] = SATURATED
        if settled(s, 0, weight_total) or run["status"]:
            return
