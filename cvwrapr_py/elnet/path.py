"""The loop over lambdas, for every likelihood and design."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.jit import by_reference, inlined, kernel, routine
from cvwrapr_py.elnet.design import Design
from cvwrapr_py.elnet.newton import deviance, minimise, reweight, steepest
from cvwrapr_py.elnet.screening import Bounds, admit, refresh
from cvwrapr_py.elnet.state import DIVERGED, NOTHING_TO_FIT, SATURATED, Screen, State


@by_reference
class Trace(NamedTuple):
    """The path on the scale of the data. A generated grid comes in as shares of the largest lambda."""

    lambdas: Floats
    dev_ratio: Floats
    a0: Floats  # (responses, lambdas)
    coefs: Floats  # (columns in order of entry, responses, lambdas)


@inlined
def path_ends(runs: Any, dev_ratio: Floats, m: int, nonzero: int) -> bool:
    """Whether a generated grid stops early at point m."""
    run, ratio = runs[0], dev_ratio[m]
    if not run["generated"] or m + 1 < run["mnlam"]:
        return False
    gain = ratio - dev_ratio[m - run["lag"]] if m >= run["lag"] else math.inf
    under_way = dev_ratio[max(m - 1, 0)] - dev_ratio[0] >= run["first_gain"]
    stalled = under_way and gain < run["gain_floor"] + run["gain_share"] * ratio
    return nonzero > run["dfmax"] or ratio > run["devmax"] or stalled


@routine
def _record(s: State, out: Trace, m: int, ratio: float) -> bool:
    """Store point m, and say whether the path ends there."""
    run, nonzero = s.run[0], 0
    out.dev_ratio[m] = ratio
    for k in range(len(s.responses)):
        out.a0[k, m] = s.responses[k]["mean"] + s.responses[k]["a0"]
    for position in range(run["active"]):
        j, used = s.active[position], False
        for k in range(len(s.responses)):
            coef = s.terms[k, j]["beta"] * s.responses[k]["scale"] / s.columns[j]["scale"]
            out.coefs[position, k, m] = coef
            out.a0[k, m] -= coef * s.columns[j]["mean"]
            used |= coef != 0
        nonzero += used
    return path_ends(s.run, out.dev_ratio, m, nonzero)


def follow(likelihood: Any, design: Design, bounds: Bounds | None, s: State, screen: Screen, out: Trace) -> int:
    """Fit the lambdas in order, and return how many were fitted. `run["status"]` says why not more."""
    run, lambdas = s.run[0], out.lambdas
    alpha, previous, fitted = run["alpha"], 0.0, math.inf
    reweight(likelihood, s, screen.residual)
    # Point -1 has no candidates. It fits the intercepts to an offset, and gives the null deviance.
    for m in range(-1, len(lambdas)):
        finding_grid = run["generated"] != 0 and m == 0
        lam = run["big"] if finding_grid or m < 0 else lambdas[m]
        # Below this, a gradient's size matters neither at this lambda nor to the next one's strong rule.
        floor = 0.0 if finding_grid or m < 0 else alpha * (2 * lambdas[min(m + 1, len(lambdas) - 1)] - lam)
        if m < 0:
            run["null"] = deviance(likelihood, s)
            run["threshold"] = 1e-20 * run["null"]
        elif run["screen"]:
            admit(s, screen, alpha * (2 * lam - previous))
        resumed = False
        while True:
            if m >= 0 or run["refine_start"]:
                minimise(likelihood, design, s, screen, lam, resumed)
            if run["screen"] or finding_grid:
                refresh(design, bounds, s, screen, floor)
            resumed = m >= 0 and run["screen"] != 0 and not run["status"] and admit(s, screen, alpha * lam)
            if not resumed:
                break
        before, fitted = fitted, deviance(likelihood, s)
        # Along a path the deviance falls, and it is never negative. The slack is for a loose `thresh`.
        slack = 0.01 * run["null"]
        if m < 0 and fitted <= run["least_null"]:
            run["status"] = NOTHING_TO_FIT
        elif not -slack <= fitted < before + slack:
            run["status"] = DIVERGED
        if run["status"] > SATURATED:
            return max(m, 0)
        if m < 0:
            run["null"], run["threshold"], run["passes"] = fitted, run["thresh"] * fitted, 0
            continue
        if finding_grid:
            largest = steepest(likelihood, s, screen) / max(alpha, 1e-3)
            for point in range(len(lambdas)):
                lambdas[point] *= largest
        previous, run["points"] = lambdas[m], m + 1
        if _record(s, out, m, 1 - fitted / run["null"]) or run["status"]:
            return m + 1
    return len(lambdas)


follow_compiled = kernel(follow)  # a likelihood that is not compiled takes `follow` as plain Python
