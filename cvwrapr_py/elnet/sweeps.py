"""Coordinate descent on one quadratic: the only sweep, and glmnet's order of full and active sweeps."""

from __future__ import annotations

import math
from typing import Any

from cvwrapr_py.base.arrays import Ints
from cvwrapr_py.base.instructions import prefetch
from cvwrapr_py.base.jit import inlined, routine
from cvwrapr_py.elnet.design import MASS, SLOPE, SQUARES, Design, Quadratic, add, begin, finish, group_size, visit
from cvwrapr_py.elnet.state import OUT_OF_PASSES, STOPPED, TOO_MANY_COLUMNS, State

_AHEAD = 3  # columns are fetched this many groups before their turn


@inlined
def _clip(value: float, term: Any) -> float:
    return min(max(value, term["lower"]), term["upper"])


@inlined
def _clipped_norm(terms: Any, j: int, factor: float) -> float:
    squares = 0.0
    for k in range(len(terms)):
        value = _clip(factor * terms[k, j]["target"], terms[k, j])
        squares += value * value
    return math.sqrt(squares)


@inlined
def _block_factor(run: Any, terms: Any, j: int, l1: float, quadratic: float) -> float:
    """The c for which clip(c u) minimises quadratic |b|^2 / 2 - u.b + l1 |b| within the limits."""
    squares = 0.0
    for k in range(len(terms)):
        term = terms[k, j]
        if _clip(term["target"], term) != 0:
            squares += term["target"] * term["target"]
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
def _quadratic(s: State, k: int) -> Quadratic:
    return Quadratic(s.pull[k], s.weights[k], s.move[k], s.work[k])


@inlined
def _prepare(s: State, k: int, j: int, place: int) -> None:
    term, column, response = s.terms[k, j], s.columns[j], s.responses[k]
    slope, mass, squares = s.products[k, place, SLOPE], s.products[k, place, MASS], s.products[k, place, SQUARES]
    centre = column["centre"]
    term["slope"] = slope - centre * response["pull_total"]
    term["mass"] = mass - centre * response["weight_total"]
    term["curvature"] = squares - centre * (mass + term["mass"])
    if s.run[0]["bounded_curvature"]:
        term["curvature"] = column["spread"] / 4


@inlined
def _target(s: State, k: int, j: int, place: int) -> float:
    """Curvature times the unpenalised minimum of column j, the `place`-th of its group."""
    term, response = s.terms[k, j], s.responses[k]
    taken = response["shift"] * term["mass"] - s.columns[j]["centre"] * response["moved"]
    for earlier in range(place):
        taken += s.products[k, place, earlier] * s.steps[k, earlier]
    return term["slope"] + term["curvature"] * term["beta"] - taken - s.products[k, place, place]


@inlined
def _step(s: State, k: int, j: int, place: int, target: float, new: float) -> float:
    """Move a coefficient to `new`, within its limits. Returns curvature * step^2."""
    run, column, term, response = s.run[0], s.columns[j], s.terms[k, j], s.responses[k]
    old, new = term["beta"], _clip(new, term)
    step = s.steps[k, place] = new - old
    if step == 0:
        return 0.0
    term["beta"] = new
    if not column["entered"]:
        column["entered"] = 1
        s.active[run["active"]] = j
        run["active"] += 1
    response["shift"] -= step * column["centre"]
    response["moved"] += step * (term["mass"] + column["centre"] * response["weight_total"])
    run["gain"] += step * (2 * target - term["curvature"] * (2 * old + step))
    return term["curvature"] * step * step


@inlined
def _update(s: State, first: int, block: int | None, j: int, place: int, lam: float) -> float:
    """Move column j to its minimum. Returns the largest curvature * step^2."""
    run, largest = s.run[0], 0.0
    l1 = lam * run["alpha"] * s.penalty[j]
    quadratic = s.terms[first, j]["curvature"] + lam * (1 - run["alpha"]) * s.penalty[j]
    if block is None:
        target, inverse = _target(s, first, j, place), 1 / quadratic  # the division need not wait for the target
        new = (target - l1) * inverse if target > l1 else (target + l1) * inverse if target < -l1 else 0.0
        return _step(s, first, j, place, target, new)
    for k in range(block):
        s.terms[k, j]["target"] = _target(s, k, j, place)
    factor = _block_factor(run, s.terms, j, l1, quadratic)
    for k in range(block):
        target = s.terms[k, j]["target"]
        largest = max(largest, _step(s, k, j, place, target, factor * target))
    return largest


@inlined
def _sweep(design: Design, s: State, first: int, block: int | None, columns: Ints, lam: float, new: bool) -> float:
    """Update each column, and then the intercept. `new` says that some have yet to meet this quadratic."""
    end = first + (1 if block is None else block)
    size, largest, behind = group_size(design), 0.0, columns[:0]
    for top in range(0, len(columns), size):
        group, ahead = columns[top : top + size], columns[min(top + _AHEAD * size, len(columns) - 1)]
        prefetch(s.terms, first, ahead)
        prefetch(s.columns, ahead)
        for k in range(first, end):
            visit(design, _quadratic(s, k), behind, s.steps[k], group, ahead, new, s.products[k])
            for place in range(len(group) if new else 0):
                _prepare(s, k, group[place], place)
        for place in range(len(group)):
            largest = max(largest, _update(s, first, block, group[place], place, lam))
        moves = False
        for k in range(first, end):
            for place in range(size):
                step = s.steps[k, place] = s.steps[k, place] if place < len(group) else 0.0
                moves |= step != 0
        behind = group if moves else columns[:0]
    for k in range(first, end if len(behind) else first):
        add(design, _quadratic(s, k), behind, s.steps[k])
        for place in range(size):
            s.steps[k, place] = 0.0
    if s.run[0]["sweep_intercept"]:
        response = s.responses[first]
        step = (response["pull_total"] - response["moved"]) / response["weight_total"] - response["shift"]
        response["a0"] += step
        response["shift"] += step
        largest = max(largest, response["weight_total"] * step * step)
    return largest


@inlined
def _finish(design: Design, s: State, k: int) -> None:
    count = 0
    for position in range(s.run[0]["candidates"]):
        j = s.listed[count] = s.candidates[position]
        change = s.values[count] = s.terms[k, j]["beta"] - s.terms[k, j]["start"]
        count += change != 0
    finish(design, _quadratic(s, k), s.listed[:count], s.values)


@routine
def descend(design: Design, s: State, first: int, block: int | None, lam: float, active: bool) -> None:
    """Minimise a new quadratic: alternate a full sweep with active sweeps to convergence, until a full sweep converges.

    `block` responses from `first` move together. None stands for one, and leaves less to compile.
    """
    run, response, visits = s.run[0], s.responses[first], 0
    end = first + (1 if block is None else block)
    candidates, again = s.candidates[: run["candidates"]], response["lam"] == lam
    expected = response["later_visits"] if again else response["first_visits"]
    for k in range(first, end):
        begin(design, _quadratic(s, k), candidates, expected if block is None else 0)
    all_visited = False
    while True:
        columns = s.active[: run["active"]] if active else candidates
        new = visits == 0 if active else not all_visited
        converged = _sweep(design, s, first, block, columns, lam, new) <= run["threshold"]
        all_visited |= not active
        run["passes"] += run["passes_per_sweep"]
        visits += len(columns)
        if s.stop[0]:
            run["status"] = STOPPED
        elif run["active"] > run["pmax"]:
            run["status"] = TOO_MANY_COLUMNS
        elif not converged and run["passes"] > run["maxit"]:
            run["status"] = OUT_OF_PASSES
        if run["status"] or (converged and not active):
            break
        active = not converged
        run["warm"] = 1
    for k in range(first, end):
        _finish(design, s, k)
    response["lam"] = lam
    if again:
        response["later_visits"] = visits
    else:
        response["first_visits"] = visits
