"""Coordinate descent on one quadratic: the only sweep, and glmnet's order of full and active sweeps."""

from __future__ import annotations

import math
from typing import Any

from cvwrapr_py.arrays import Ints
from cvwrapr_py.elnet.design import Design, add, add_then_dot, column_sums
from cvwrapr_py.elnet.state import OUT_OF_PASSES, TOO_MANY_COLUMNS, State
from cvwrapr_py.jit import inlined, routine


@inlined
def _clip(value: float, term: Any) -> float:
    return min(max(value, term["lower"]), term["upper"])


@inlined
def _clipped_norm(terms: Any, j: int, factor: float) -> float:
    squares = 0.0
    for k in range(len(terms)):
        squares += _clip(factor * terms[k, j]["target"], terms[k, j]) ** 2
    return math.sqrt(squares)


@inlined
def _block_factor(run: Any, terms: Any, j: int, l1: float, quadratic: float) -> float:
    """The c for which clip(c u) minimises quadratic |b|^2 / 2 - u.b + l1 |b| within the limits."""
    squares = 0.0
    for k in range(len(terms)):
        term = terms[k, j]
        if _clip(term["target"], term) != 0:
            squares += term["target"] ** 2
    if squares <= l1 * l1:
        return 0.0
    high = (1 - l1 / math.sqrt(squares)) / quadratic
    if _clipped_norm(terms, j, high) >= high * math.sqrt(squares) * (1 - 1e-14):
        return high
    # A limit binds. The optimum has c (quadratic + l1 / |clip(c u)|) = 1, and that rises with c.
    low = 0.0
    for _ in range(run["mxit"]):
        middle = (low + high) / 2
        if middle * (quadratic + l1 / _clipped_norm(terms, j, middle)) > 1:
            high = middle
        else:
            low = middle
        if high - low <= run["prec"] * high:
            break
    return high


@inlined
def _prepare(design: Design, s: State, k: int, j: int) -> None:
    term, column, response = s.terms[k, j], s.columns[j], s.responses[k]
    slope, mass, squares = column_sums(design, j, s.pull[k], s.weights[k])
    centre = column["centre"]
    term["slope"] = slope - centre * response["pull_total"]
    term["mass"] = mass - centre * response["weight_total"]
    term["curvature"] = squares - centre * (mass + term["mass"])
    if s.run[0]["bounded_curvature"]:
        term["curvature"] = column["spread"] / 4
    term["ready"] = 1


@routine
def _sweep(design: Design, s: State, first: int, end: int, columns: Ints, lam: float) -> float:
    """Update each column for responses `first` to `end` - 1 as one block. Returns max curvature * step^2."""
    run, largest, last = s.run[0], 0.0, 0
    l1, l2 = lam * run["alpha"], lam * (1 - run["alpha"])
    for position in range(len(columns)):
        j = columns[position]
        column = s.columns[j]
        for k in range(first, end):
            term, response = s.terms[k, j], s.responses[k]
            if not term["ready"]:
                _prepare(design, s, k, j)
            taken = add_then_dot(design, last, response["step"], j, s.weights[k], s.move[k])
            taken += response["shift"] * term["mass"] - column["centre"] * response["moved"]
            term["target"] = term["slope"] - taken + term["curvature"] * term["beta"]
        last, penalty = j, s.penalty[j]
        quadratic = s.terms[first, j]["curvature"] + l2 * penalty
        factor = _block_factor(run, s.terms, j, l1 * penalty, quadratic) if end > first + 1 else 0.0
        for k in range(first, end):
            term, response = s.terms[k, j], s.responses[k]
            target, old = term["target"], term["beta"]
            excess = abs(target) - l1 * penalty
            new = factor * target
            if end == first + 1 and excess > 0:
                new = math.copysign(excess, target) / quadratic
            term["beta"] = _clip(new, term)
            step = response["step"] = term["beta"] - old
            if step == 0:
                continue
            if not column["entered"]:
                column["entered"] = 1
                s.active[run["active"]] = j
                run["active"] += 1
            response["shift"] -= step * column["centre"]
            response["moved"] += step * (term["mass"] + column["centre"] * response["weight_total"])
            run["gain"] += step * (2 * target - term["curvature"] * (2 * old + step))
            largest = max(largest, term["curvature"] * step * step)
    for k in range(first, end):
        response = s.responses[k]
        add(design, last, response["step"], s.move[k])
        response["step"] = 0.0
        if run["sweep_intercept"]:
            step = (response["pull_total"] - response["moved"]) / response["weight_total"] - response["shift"]
            response["a0"] += step
            response["shift"] += step
            largest = max(largest, response["weight_total"] * step * step)
    return largest


@routine
def descend(design: Design, s: State, first: int, end: int, lam: float, active: bool) -> None:
    """Alternate a full sweep with active sweeps to convergence, until a full sweep converges."""
    run = s.run[0]
    while True:
        columns = s.active[: run["active"]] if active else s.candidates[: run["candidates"]]
        converged = _sweep(design, s, first, end, columns, lam) <= run["threshold"]
        run["passes"] += run["passes_per_sweep"]
        if run["active"] > run["pmax"]:
            run["status"] = TOO_MANY_COLUMNS
        elif not converged and run["passes"] > run["maxit"]:
            run["status"] = OUT_OF_PASSES
        if run["status"] or (converged and not active):
            return
        active = not converged
        run["warm"] = 1
