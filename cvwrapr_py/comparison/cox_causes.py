"""Why two Cox paths differ, where the cause is the version of glmnet."""

from __future__ import annotations

import numpy as np

from cvwrapr_py.comparison.report import Cause
from cvwrapr_py.penalised.fit import GlmnetFit

COX_SOLVER = "the Cox solver of another glmnet version"
COX_GRID = "the single-precision Cox grid of glmnet 4.1"
TIED_CENSORING = "glmnet 4.1's fault with a censoring tied to an event"
WHY_TIED = (
    "At times of 256 or more, as in days, that version can leave a row that is censored at an event's time out of "
    "that event's risk set. It belongs there, and here it is. In R, use a unit in which all times are below 256."
)
_WHY_SHORT = "glmnet 5.0 does not centre x, and stops short of the optimum, which our default reaches."


def _shared(a: GlmnetFit, b: GlmnetFit) -> slice:
    return slice(min(len(a.lambda_), len(b.lambda_)))


def _grid_of_4(a: GlmnetFit, b: GlmnetFit) -> bool:
    """Single precision moves each step of a generated grid by the same tiny factor."""
    ours, theirs = (fit.lambda_[_shared(a, b)] for fit in (a, b))
    if len(ours) < 3 or not (ours.all() and theirs.all()):
        return False
    drift = np.diff(np.log(ours / theirs))
    return bool(1e-12 < abs(drift[0]) < 1e-6 and np.allclose(drift, drift[0], rtol=1e-2, atol=0))


def tied_censoring(a: GlmnetFit, b: GlmnetFit) -> Cause | None:
    """Smaller risk sets lower the null deviance a little. Other data can do the same."""
    if a.family == "cox" and _grid_of_4(a, b) and 1e-9 < 1 - b.nulldev / a.nulldev < 5e-3:
        evidence = f"R's grid is 4.1's, and its null deviance is {b.nulldev:.8g} where ours is {a.nulldev:.8g}."
        return Cause(f"{TIED_CENSORING}, probably", f"{evidence} {WHY_TIED} cross_check can tell for certain.")
    return None


def other_solver(a: GlmnetFit, b: GlmnetFit) -> Cause | None:
    """For two fits whose calls and null deviances agree."""
    shared = _shared(a, b)
    gain = a.dev_ratio[shared] - b.dev_ratio[shared]
    grid = np.abs(a.lambda_[shared] - b.lambda_[shared]).max(initial=0) / max(a.lambda_[0], 1e-300)
    gap = np.abs(gain).max()
    # The grid follows from the fit to any unpenalised columns, in which 5.0 stops short too.
    unpenalised = a.options.penalty is not None and not a.options.penalty.all()
    if a.family != "cox" or gap > 0.05 or grid > (0.5 if unpenalised else 1e-4):
        return None
    if _grid_of_4(a, b):
        if a.options.cox_solver is not None:
            return Cause(COX_SOLVER, "R's grid is that of glmnet 4.1, whose steps our default takes. Drop cox_solver.")
        if gap < 1e-5 and a.npasses == b.npasses:
            advice = "Compare with rtol=1e-5."
            return Cause(COX_GRID, f"The passes are the same, and the lambdas differ by rounding. {advice}")
        return None
    if a.options.cox_solver is None and (a.npasses != b.npasses or np.median(np.abs(gain)) > 1e-10):
        return Cause(
            COX_SOLVER,
            f"{_WHY_SHORT} The deviance ratios differ by up to {gap:.0e}, after {a.npasses} passes here and "
            f'{b.npasses} in R. That would hide a mistake in the port, so pass cox_solver="5.0" and compare again: '
            "a right port is then the same as R. "
            "glmnet 4.1, with strata, start times or sparse x, agrees only once both have converged.",
        )
    return None


def proved(objectives: str) -> Cause:
    """For a port that agreed with R once it was run with that version's solver."""
    verdict = 'The port is right: run again with cox_solver="5.0", it gives R\'s digits.'
    return Cause(COX_SOLVER, f"{verdict} {_WHY_SHORT} {objectives}", on_purpose=True)
