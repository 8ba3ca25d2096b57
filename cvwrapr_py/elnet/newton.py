"""What a likelihood gives the path, and the Newton rounds that minimise one by default."""

from __future__ import annotations

from typing import Any

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.jit import generic, generic_routine, inlined, routine
from cvwrapr_py.elnet.design import Design
from cvwrapr_py.elnet.state import OUT_OF_PASSES, SATURATED, Screen, State, total
from cvwrapr_py.elnet.sweeps import descend


@generic_routine
def reweight(likelihood: Any, s: State, residual: Floats) -> None:
    """Set the residuals, and the working weights, at the current coefficients."""
    raise NotImplementedError


@generic_routine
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
    response, pull_total, weight_total = s.responses[k], 0.0, 0.0
    pull, weights, move = s.pull[k], s.weights[k], s.move[k]
    for i in range(len(move)):
        pull_total += pull[i]
        weight_total += weights[i]
        move[i] = 0.0
    response["pull_total"], response["weight_total"] = pull_total, weight_total
    response["start"], response["shift"], response["moved"] = response["a0"], 0.0, 0.0
    for position in range(s.run[0]["candidates"]):
        term = s.terms[k, s.candidates[position]]
        term["start"] = term["beta"]


@inlined
def advance(s: State, k: int, eta: Floats) -> None:
    move, shift = s.move[k], s.responses[k]["shift"]
    for i in range(len(eta)):
        eta[i] += move[i] + shift


@inlined
def settled(s: State, k: int, weight_total: float) -> bool:
    """Whether the whole change since `restart` passes the sweeps' own test."""
    run, response = s.run[0], s.responses[k]
    change = response["a0"] - response["start"]
    largest = weight_total * change * change
    for position in range(run["candidates"]):
        term = s.terms[k, s.candidates[position]]
        change = term["beta"] - term["start"]
        largest = max(largest, term["curvature"] * change * change)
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
