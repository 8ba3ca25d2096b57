"""The path, and the relaxed path, for any rows of one Dataset, with the reason if either ends early."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from cvwrapr_py.base.arrays import Bools, Floats, Ints
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.base.threads import core_count, single_threaded_blas
from cvwrapr_py.elnet import state
from cvwrapr_py.elnet.options import Options
from cvwrapr_py.elnet.problem import Problem, moments_for, prepare
from cvwrapr_py.elnet.solve import Path, Watcher, penalised_columns, solve
from cvwrapr_py.errors import FitWarning, InputError, warn
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.penalised.separation import separation
from cvwrapr_py.penalised.shortfall import FAR, stops_short
from cvwrapr_py.tasks.dataset import Dataset

_NEARLY_PERFECT = 0.99
_SHORT = (
    f"The fit stops short of the optimum, as it does in R: some coefficients are off by over {FAR:.0%} of the largest. "
    "A family object's tolerances depend on the units of y. Pass control={'thresh': 1e-16, 'epsnr': 1e-14}."
)


def _stop_reason(path: Path, options: Options) -> str | None:
    control = options.control
    return {
        state.OUT_OF_PASSES: f"it did not converge in maxit={control.maxit} passes",
        state.TOO_MANY_COLUMNS: "more than pmax columns had entered",
        state.DIVERGED: "its Newton steps diverged",
    }.get(path.status)


@dataclass(eq=False)
class PathFinder:
    solver: ClassVar[str] = "glmnet"
    data: Dataset
    options: Options
    relax: bool

    def __post_init__(self) -> None:
        self.watch: Watcher | None = None
        self.moments = moments_for(self.data, self.options)
        self._all_weighted = bool(self.data.weights.all())
        if self.moments is None and isinstance(x := self.data.x, np.ndarray):
            check_fits(x.size, f"A standardised copy of x, of shape {x.shape},")

    @functools.cached_property
    def _x_by_column(self) -> Any:
        return None if isinstance(self.data.x, np.ndarray) else self.data.x.tocsc()

    def _problem(self, rows: Ints, options: Options) -> tuple[Problem, Ints]:
        """And the rows that it uses."""
        data = self.data
        if not self._all_weighted:
            weighted = data.weights[rows] > 0
            if not weighted.any():
                raise InputError("weights are all zero.")
            rows = np.concatenate([rows[weighted], rows[~weighted]]) if options.cox_solver else rows[weighted]
        if data.family in ("binomial", "multinomial"):
            self._check_classes(rows)
        return prepare(data, rows, options, self.moments, self._x_by_column), rows

    @single_threaded_blas()  # once woken, its threads spin and slow the solver's own
    def paths(self, rows: Ints, options: Options) -> tuple[Path, Path | None]:
        problem, used = self._problem(rows, options)
        path = self.path(problem, used, options, len(rows))
        self._report(problem, used, options, path)
        return path, _relax(problem, options, path, len(rows)) if self.relax else None

    @single_threaded_blas()
    def relaxed_path(self, rows: Ints, path: Path) -> Path:
        """For a path that was fitted earlier."""
        problem, _ = self._problem(rows, self.options)
        return _relax(problem, self.options, path, len(rows))

    def path(self, problem: Problem, rows: Ints, options: Options, nobs: int) -> Path:
        return solve(problem, options, nobs, self.watch)

    def objective(self, path: Path) -> Floats:
        """What a path for one response minimises, at each of its lambdas."""
        problem, _ = self._problem(np.arange(len(self.data)), self.options)
        alpha, factors = self.options.alpha, penalised_columns(problem, self.options)[1][path.columns]
        scaled = path.coefs[:, 0] * problem.x.columns["scale"][path.columns, None]
        penalty = factors @ (alpha * np.abs(scaled) + (1 - alpha) / 2 * scaled**2)
        return (1 - path.dev_ratio) * path.nulldev / (2 * problem.total_weight) + path.lambdas * penalty

    def _separation(self, problem: Problem, rows: Ints, options: Options, path: Path) -> str | None:
        """The search costs more than a fit, so it waits for a sign: a failure, or a first point that fits all."""
        failed = path.status in (state.OUT_OF_PASSES, state.DIVERGED) or path.unsettled > 0
        at_zero = path.failed_at == 0 and options.lambdas is not None
        if not failed and not (len(path.lambdas) and path.dev_ratio[0] > _NEARLY_PERFECT):
            return None
        usable, penalty = penalised_columns(problem, options)
        free = usable if at_zero else usable & (penalty == 0)
        for limit in (options.lower, options.upper):  # it may keep a coefficient finite
            if limit is not None:
                free = free & np.isinf(limit)
        return separation(self.data, rows, np.flatnonzero(free), options.intercept)

    def _report(self, problem: Problem, rows: Ints, options: Options, path: Path) -> None:
        """Say why a path is short or unsound, and refuse an empty one."""
        if path.status == state.NOTHING_TO_FIT:
            raise InputError("y is fitted exactly with no columns, so there is nothing to fit.")
        reason, advice, count = _stop_reason(path, options), "", len(path.lambdas)
        if separated := self._separation(problem, rows, options, path):
            advice = " Give them a small penalty, or leave them out."
            if reason is None:
                warn(FitWarning(f"The fit is unreliable: {separated}.{advice}"))
                return
            reason = separated
        elif reason and self.data.family == "cox" and options.penalty is not None and not options.penalty.all():
            advice = " If unpenalised columns put the events in order, they have no finite optimum."
        if reason and not count:
            raise InputError(f"No lambda could be fitted: at the first, {reason}.{advice}")
        if reason:
            where = f"lambda {count + 1} ({path.failed_at:.4g})"
            warn(FitWarning(f"The path ends before {where}, where {reason}. The larger lambdas are returned.{advice}"))
        if path.unsettled:
            rounds = f"mxitnr={options.control.mxitnr} rounds"
            warn(FitWarning(f"Some lambdas did not converge in {rounds}, and are kept as they stood. Raise mxitnr."))
        elif not reason and self._stops_short(problem, rows, options, path):
            warn(FitWarning(_SHORT))

    def _stops_short(self, problem: Problem, rows: Ints, options: Options, path: Path) -> bool:
        has_absolute_tolerances = isinstance(self.data.family, Family) and self.solver == "glmnet"
        return has_absolute_tolerances and stops_short(self.data, rows, problem, options, path)

    def all_rows(self) -> Ints:
        """For a single fit, which can then have all the cores."""
        rows = np.arange(len(self.data))
        if self.moments is not None and self.data.x.size * (self.data.x.shape[1] + 30) > 2**25:
            self.moments.share([np.array_split(rows, 4)], core_count())
        return rows

    def _check_classes(self, rows: Ints) -> None:
        data = self.data
        counts = data.y[rows].sum(axis=0)
        k = int(counts.argmin())
        label = data.labels[k] if data.labels else k
        if counts[k] == 0:
            total, advice = np.count_nonzero(data.y[:, k] * data.weights), ""
            if total:
                remedy = "Spread them over the folds with make_foldid(n, strata=y)" if total > 1 else "Merge or drop it"
                advice = f" The class has {total} in all, and this fold holds them out. {remedy}."
            raise InputError(f"y has 0 rows of class {label!r}, and a fit needs every class.{advice}")
        if counts[k] < 8 and data.weights is data.given_weights:  # as in R, for labels but not for counts
            warn(FitWarning(f"Class {label!r} of y has fewer than 8 rows in a fit, which makes it unreliable."))


def _relax(problem: Problem, options: Options, path: Path, nobs: int) -> Path:
    """Refit each set of non-zero columns with no penalty, unless it is too large."""
    a0, coefs, ratio = path.a0.copy(), path.coefs.copy(), path.dev_ratio.copy()
    p, most = len(problem.x.columns), max(nobs - 3, 0) if options.maxp is None else options.maxp
    lambdas = np.append(path.lambdas, 0) if options.relax_by_path else np.zeros(1)
    place = np.zeros(p, np.int64)
    place[path.columns] = np.arange(len(path.columns))
    refits: dict[bytes, Path] = {}
    kept = np.zeros(len(path.lambdas), bool)
    for m, nonzero in enumerate(np.count_nonzero(path.coefs, axis=1).T > 0):
        if nonzero.sum() > most:
            continue
        if nonzero.any():
            if (key := nonzero.tobytes()) not in refits:
                excluded: Bools = np.ones(p, bool)
                excluded[path.columns[nonzero]] = False
                refits[key] = solve(problem, replace(options, lambdas=lambdas, excluded=excluded), nobs)
            refit = refits[key]
            if reason := _stop_reason(refit, options):
                warn(FitWarning(f"The relaxed path ends before lambda {m + 1} ({path.lambdas[m]:.4g}): {reason}."))
                break
            coefs[:, :, m] = 0
            coefs[place[refit.columns], :, m] = refit.coefs[:, :, -1]
            a0[:, m], ratio[m] = refit.a0[:, -1], refit.dev_ratio[-1]
        kept[m] = True
    if not kept.any():
        raise InputError(f"relax=True needs a lambda whose non-zero columns, at most maxp={most}, can be refitted.")
    return replace(path, lambdas=path.lambdas[kept], a0=a0[:, kept], coefs=coefs[:, :, kept], dev_ratio=ratio[kept])
