"""Coordinate descent on one quadratic: the only sweep, and glmnet's order of full and active sweeps."""

from __future__ import annotations

import math
from typing import Any

from cvwrapr_py.arrays import Ints
from cvwrapr_py.elnet.design import Design, add, column_sums, group_size, products
from cvwrapr_py.elnet.state import OUT_OF_PASSES, STOPPED, TOO_MANY_COLUMNS, State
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


@inlined
def _update(s: State, first: int, end: int, j: int, place: int, lam: float) -> float:
    """Move column j, the `place`-th of its group, to its minimum. Returns the largest curvature * step^2."""
    run, column, largest = s.run[0], s.columns[j], 0.0
    for k in range(first, end):
        term, response = s.terms[k, j], s.responses[k]
        taken = s.products[k, place, place] + response["shift"] * term["mass"] - column["centre"] * response["moved"]
        for earlier in range(place):
            taken += s.products[k, place, earlier] * s.steps[k, earlier]
        term["target"] = term["slope"] - taken + term["curvature"] * term["beta"]
    l1 = lam * run["alpha"] * s.penalty[j]
    quadratic = s.terms[first, j]["curvature"] + lam * (1 - run["alpha"]) * s.penalty[j]
    factor = _block_factor(run, s.terms, j, l1, quadratic) if end > first + 1 else 0.0
    for k in range(first, end):
        term, response = s.terms[k, j], s.responses[k]
        target, old = term["target"], term["beta"]
        new = factor * target
        if end == first + 1 and abs(target) > l1:
            new = math.copysign(abs(target) - l1, target) / quadratic
        term["beta"] = _clip(new, term)
        step = s.steps[k, place] = term["beta"] - old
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
    return largest


@routine
def _sweep(design: Design, s: State, first: int, end: int, columns: Ints, lam: float) -> float:
    """Update each column, for responses `first` to `end` - 1 as one block, and then the intercept."""
    size, largest = group_size(design), 0.0
    for top in range(0, len(columns), size):
        group = columns[top : top + size]
        for k in range(first, end):
            for place in range(len(group)):
                if not s.terms[k, group[place]]["ready"]:
                    _prepare(design, s, k, group[place])
            products(design, group, s.weights[k], s.move[k], s.products[k])
        for place in range(len(group)):
            largest = max(largest, _update(s, first, end, group[place], place, lam))
        for k in range(first, end):
            steps, moves = s.steps[k], False
            for place in range(size):
                steps[place] = steps[place] if place < len(group) else 0.0
                moves |= steps[place] != 0
            if moves:
                add(design, group, steps, s.move[k])
    if s.run[0]["sweep_intercept"]:
        response = s.responses[first]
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
        if s.stop[0]:
            run["status"] = STOPPED
        elif run["active"] > run["pmax"]:
            run["status"] = TOO_MANY_COLUMNS
        elif not converged and run["passes"] > run["maxit"]:
            run["status"] = OUT_OF_PASSES
        if run["status"] or (converged and not active):
            return
        active = not converged
        run["warm"] = 1
