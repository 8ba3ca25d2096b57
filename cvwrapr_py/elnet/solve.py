"""From a prepared problem to its path of coefficients."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Bools, Floats, Frozen, Ints, aligned, padded
from cvwrapr_py.base.team import helping
from cvwrapr_py.base.threads import core_count, interruptibly, stop_flag
from cvwrapr_py.elnet.dense import Dense
from cvwrapr_py.elnet.design import GROUP, SQUARES, Design
from cvwrapr_py.elnet.options import Options
from cvwrapr_py.elnet.path import Trace, follow, follow_compiled
from cvwrapr_py.elnet.problem import LEAST_SQUARES, Problem
from cvwrapr_py.elnet.screening import Bounds
from cvwrapr_py.elnet.state import STOPPED, TERM, TOO_MANY_COLUMNS, Screen, Settings, State, copied, new_run
from cvwrapr_py.errors import InputError
from cvwrapr_py.families.distributions import Family

_REFERENCES = 12
_QUICK = 20_000  # a design this small ends within a second, even at the default maxit


@dataclass(frozen=True, eq=False)
class Path(Frozen):
    """`coefs` is (entered columns, responses, lambdas). `failed_at` is the lambda that `status` is about.

    `unsettled` counts the lambdas at which a family object used up its rounds, and was kept as it stood.
    """

    lambdas: Floats
    a0: Floats
    columns: Ints
    coefs: Floats
    dev_ratio: Floats
    nulldev: float
    npasses: int
    status: int
    failed_at: float
    unsettled: int = 0


# Takes the number of lambdas, and a call that says how many are done. The path is fitted within its context.
Watcher = Callable[[int, Callable[[], int]], AbstractContextManager[Any]]


@functools.lru_cache(maxsize=16)
def _shares_of_largest(count: int, ratio: float) -> Floats:
    return np.cumprod([1.0] + [ratio ** (1 / max(count - 1, 1))] * (count - 1))


def _stopping_rule(family: str | Family, options: Options) -> tuple[float, float, float, int]:
    """Settings' gain_floor, gain_share, devmax and lag."""
    control = options.control
    fdev, devmax, lag = control.fdev, control.devmax, max(control.mnlam - 1, 1)
    rules = {
        "gaussian": (0.0, fdev, devmax, 1),
        "mgaussian": (fdev, -fdev, devmax, 1),
        "poisson": (0.0, 10 * fdev, devmax, lag),
        "cox": (0.0, 100 * fdev, devmax if options.cox_solver else devmax * 0.99 / 0.999, lag),
    }
    return rules.get(family.family if isinstance(family, Family) else family, (fdev, 0.0, devmax, 1))


def run_for(problem: Problem, options: Options) -> Any:
    """A new record of the settings, with no progress."""
    width, p = len(problem.responses), len(problem.x.columns)
    return copied(_first_run(options, problem.family, width, p, problem.refine_start))


@functools.lru_cache(maxsize=4)  # the folds ask for the same one
def _first_run(options: Options, family: str | Family, width: int, p: int, refine_start: bool) -> Any:
    control = options.control
    floor, share, devmax, lag = _stopping_rule(family, options)
    squares, is_object = family in LEAST_SQUARES, isinstance(family, Family)
    # With a limit of 0, a path may gain nothing for many lambdas. R minds that only for named families.
    held_at_zero = any(limit is not None and not limit.all() for limit in (options.lower, options.upper))
    if control.fdev == 0 or (held_at_zero and not is_object):
        floor = -np.inf
    if squares:
        thresh = control.thresh / width
    else:
        thresh = control.thresh if is_object or options.cox_solver else control.thresh / 2
    settings = Settings(
        alpha=options.alpha,
        thresh=thresh,
        gain_floor=floor,
        gain_share=share,
        first_gain=control.fdev if held_at_zero else -np.inf,
        devmax=devmax,
        pmin=control.pmin,
        exmx=control.exmx,
        big=control.big,
        prec=control.prec,
        least_null=1e-12 if family == "cox" else 0.0,
        mxit=control.mxit,
        lag=lag,
        mnlam=control.mnlam,
        dfmax=p + 1 if control.dfmax is None else control.dfmax,
        pmax=control.most_columns(p),
        maxit=control.maxit,
        passes_per_sweep=width if options.grouped and not squares else 1,
        generated=options.lambdas is None,
        grouped=options.grouped,
        screen=not options.covariance and not is_object,  # a family object screens within its rounds
        sweep_intercept=options.intercept and not squares and family != "cox" and not options.grouped,
        bounded_curvature=options.modified_newton,
        refine_start=refine_start,
    )
    return new_run(settings)


def _terms(problem: Problem, options: Options) -> Any:
    terms = aligned(len(problem.responses), len(problem.x.columns), TERM)
    terms.view(float).fill(0)
    for side, limits, default in (("lower", options.lower, -np.inf), ("upper", options.upper, np.inf)):
        scaled = limits is not None
        terms[side] = limits * problem.x.columns["scale"] / problem.responses["scale"][:, None] if scaled else default
    return terms


def _bounds(problem: Problem, usable: Bools, n: int) -> Bounds | None:
    wide = isinstance(problem.x.design, Dense) and np.count_nonzero(usable) >= max(500, n)
    if not wide or len(problem.responses) > 1 or isinstance(problem.family, Family):
        return None
    p, norms = len(usable), problem.x.columns["norm"].copy()
    return Bounds(aligned(_REFERENCES, n), np.empty((_REFERENCES, p)), np.empty(n), np.empty(p), norms)


def _vectors(problem: Problem, likelihood: Any) -> tuple[Floats, Floats, Floats, Floats]:
    """The state's pull, weights, move and work."""
    design, width = problem.x.design, len(problem.responses)
    n = len(likelihood.w if problem.weights is None else problem.weights)
    vectors = aligned(3 * width, padded(n) if isinstance(design, Dense) else n)
    vectors.fill(0)
    pull, weights, move = vectors.reshape(3, width, -1)
    if problem.pull is not None:
        pull[:, :n], weights[:, :n] = problem.pull, problem.weights
    return pull, weights, move, aligned(width, design.work_length(n))


def _helpers(design: Design) -> AbstractContextManager[None]:
    """Within a fold, the other cores have folds of their own, and `core_count` is 1."""
    if isinstance(design, Dense) and design.team is not None:
        return helping(design.team, min(core_count(), design.blocks) - 1)
    return nullcontext()


def penalised_columns(problem: Problem, options: Options) -> tuple[Bools, Floats]:
    """Which columns can enter, and every column's penalty factor. The factors sum to the number of columns."""
    spread = problem.x.columns["spread"]
    if not math.isfinite(spread.sum()):
        raise InputError(f"x has values too large to square in column {np.argmin(np.isfinite(spread))}.")
    excluded, factors = options.excluded, np.ones(len(spread))
    if options.penalty is not None:
        excluded = np.isinf(options.penalty) | (False if excluded is None else excluded)
        factors = np.where(excluded, 1.0, options.penalty)
        if isinstance(problem.family, Family):  # in R, only these count a constant column as excluded
            factors[spread == 0] = 1.0
        factors *= len(factors) / factors.sum()
    usable = spread > 0 if excluded is None else (spread > 0) & ~excluded
    if not np.count_nonzero(usable):
        raise InputError("x has no column that varies" + ("." if excluded is None else " and is not excluded."))
    return usable, factors


def grid_shares(problem: Problem, options: Options, nobs: int) -> Floats:
    """A generated grid, as shares of the largest lambda."""
    ratio = options.lambda_min_ratio
    if ratio is None:
        ratio = 0.01 if nobs < len(problem.x.columns) else 1e-4
    if ratio == 0 or not isinstance(problem.family, Family):
        ratio = max(ratio, options.control.eps)
    return _shares_of_largest(options.nlambda, ratio).copy()


def solve(problem: Problem, options: Options, nobs: int, watch: Watcher | None = None) -> Path:
    """`nobs` counts rows of zero weight too, as R does when it chooses the grid."""
    # A lasso seldom enters more than a few columns a row, so room for all of a wide x's is made only if needed.
    room = 8 * nobs * len(problem.responses)
    if (
        options.alpha == 1
        and 2 * room < len(problem.x.columns)
        and options.control.pmax is options.control.dfmax is None
    ):
        path = solve(problem, replace(options, control=options.control._replace(pmax=room)), nobs, watch)
        if path.status != TOO_MANY_COLUMNS:
            return path
    design, columns = problem.x
    width, p = len(problem.responses), len(columns)
    (usable, penalty), run = penalised_columns(problem, options), run_for(problem, options)
    pmax = int(run[0]["pmax"])
    likelihood = problem.start(np.flatnonzero(usable & (penalty == 0)))
    pull, weights, move, work = _vectors(problem, likelihood)
    # Classes take turns at `pull`. All other rounds pull on the residuals themselves.
    residual = np.zeros_like(pull) if problem.family == "multinomial" else pull
    candidates = usable.nonzero()[0] if options.covariance else np.empty(p, np.int64)
    if options.covariance:
        run["candidates"] = len(candidates)
    active = np.empty(p, np.int64)
    terms, responses = _terms(problem, options), copied(problem.responses)
    scratch = np.empty((width, GROUP, SQUARES + 1)), np.zeros((width, GROUP)), np.empty(p, np.int64), np.empty(p)

    unit = responses["scale"][0] if problem.family == "gaussian" else 1.0
    lambdas = grid_shares(problem, options, nobs) if options.lambdas is None else options.lambdas / unit
    size = len(lambdas)
    out = Trace(lambdas, np.empty(size), np.empty((width, size)), np.zeros((pmax, width, size)))
    trace = follow_compiled if isinstance(likelihood, tuple) else follow

    def fit() -> int:
        lists = copied(columns), responses, penalty, candidates, active
        s = State(run, terms, *lists, pull, weights, move, work, *scratch, stop_flag())
        bounds = _bounds(problem, usable, pull.shape[1])
        return trace(likelihood, design, bounds, s, Screen(usable, np.zeros(p), residual), out)

    progress = run[0]
    with watch(size, lambda: int(progress["points"])) if watch else nullcontext(), _helpers(design):
        count = interruptibly(fit) if pull.size * p > _QUICK else fit()
    if progress["status"] == STOPPED:
        raise CancelledError
    entered = min(progress["active"], pmax)
    reported = lambdas * unit if options.lambdas is None else options.lambdas
    return Path(
        lambdas=reported[:count],
        a0=out.a0[:, :count],
        columns=active[:entered].copy(),
        coefs=out.coefs[:entered, :, :count].copy(),
        dev_ratio=out.dev_ratio[:count],
        nulldev=float(getattr(likelihood, "unscaled_null", progress["null"]) * problem.total_weight),
        npasses=int(progress["passes"]),
        status=int(progress["status"]),
        failed_at=float(reported[min(count, size - 1)]),
        unsettled=getattr(likelihood, "unsettled", 0),
    )
