"""The path, and the relaxed path, for any rows of one Dataset, with the reason if either ends early."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from cvwrapr_py.base.arrays import Bools, Ints
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.base.threads import core_count, single_threaded_blas
from cvwrapr_py.elnet import state
from cvwrapr_py.elnet.options import Options
from cvwrapr_py.elnet.problem import Problem, moments_for, prepare
from cvwrapr_py.elnet.solve import Path, solve
from cvwrapr_py.errors import FitWarning, InputError, warn
from cvwrapr_py.tasks.dataset import Dataset


def _stop_reason(path: Path, options: Options) -> str | None:
    control = options.control
    return {
        state.OUT_OF_PASSES: f"it did not converge in maxit={control.maxit} passes",
        state.TOO_MANY_COLUMNS: "more than pmax columns had entered",
        state.DIVERGED: "its Newton steps diverged",
    }.get(path.status)


@dataclass(eq=False)
class PathFinder:
    data: Dataset
    options: Options
    relax: bool

    def __post_init__(self) -> None:
        self.moments = moments_for(self.data, self.options)
        self._all_weighted = bool(self.data.weights.all())
        if self.moments is None and isinstance(x := self.data.x, np.ndarray):
            check_fits(x.size, f"A standardised copy of x, of shape {x.shape},")

    @single_threaded_blas()  # once woken, its threads spin and slow the solver's own
    def paths(self, rows: Ints, options: Options) -> tuple[Path, Path | None]:
        data, nobs = self.data, len(rows)
        if not self._all_weighted:
            weighted = data.weights[rows] > 0
            if not weighted.any():
                raise InputError("weights are all zero.")
            rows = np.concatenate([rows[weighted], rows[~weighted]]) if options.cox_solver else rows[weighted]
        if data.family in ("binomial", "multinomial"):
            self._check_classes(rows)
        problem = prepare(data, rows, options, self.moments)
        path = self.path(problem, rows, options, nobs)
        if path.status == state.NOTHING_TO_FIT:
            raise InputError("y is fitted exactly with no columns, so there is nothing to fit.")
        if reason := _stop_reason(path, options):
            count = len(path.lambdas)
            if not count:
                raise InputError(f"No lambda could be fitted: at the first, {reason}.")
            where = f"lambda {count + 1} ({path.failed_at:.4g})"
            warn(FitWarning(f"The path ends before {where}, where {reason}. The larger lambdas are returned."))
        if path.unsettled:
            rounds = f"mxitnr={options.control.mxitnr} rounds"
            warn(FitWarning(f"Some lambdas did not converge in {rounds}, and are kept as they stood. Raise mxitnr."))
        return path, _relax(problem, options, path, nobs) if self.relax else None

    def path(self, problem: Problem, rows: Ints, options: Options, nobs: int) -> Path:
        return solve(problem, options, nobs)

    def all_rows(self) -> Ints:
        """For a single fit, which can then have all the cores."""
        rows = np.arange(len(self.data))
        if self.moments is not None and self.data.x.size * (self.data.x.shape[1] + 30) > 2**25:
            self.moments.share(np.array_split(rows, 4), core_count())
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
    """Refit each set of non-zero columns with no penalty, for as long as it leaves 3 rows to spare."""
    a0, coefs, ratio = path.a0.copy(), path.coefs.copy(), path.dev_ratio.copy()
    p = len(problem.x.columns)
    place = np.zeros(p, np.int64)
    place[path.columns] = np.arange(len(path.columns))
    refits: dict[bytes, Path] = {}
    kept = np.zeros(len(path.lambdas), bool)
    for m, nonzero in enumerate(np.count_nonzero(path.coefs, axis=1).T > 0):
        if nonzero.sum() > max(nobs - 3, 0):
            continue
        if nonzero.any():
            if (key := nonzero.tobytes()) not in refits:
                excluded: Bools = np.ones(p, bool)
                excluded[path.columns[nonzero]] = False
                refits[key] = solve(problem, replace(options, lambdas=np.zeros(1), excluded=excluded), nobs)
            refit = refits[key]
            if reason := _stop_reason(refit, options):
                warn(FitWarning(f"The relaxed path ends before lambda {m + 1} ({path.lambdas[m]:.4g}): {reason}."))
                break
            coefs[:, :, m] = 0
            coefs[place[refit.columns], :, m] = refit.coefs[:, :, 0]
            a0[:, m], ratio[m] = refit.a0[:, 0], refit.dev_ratio[0]
        kept[m] = True
    if not kept.any():
        raise InputError(
            f"relax=True needs a lambda whose non-zero columns, at most {max(nobs - 3, 0)}, can be refitted."
        )
    return replace(path, lambdas=path.lambdas[kept], a0=a0[:, kept], coefs=coefs[:, :, kept], dev_ratio=ratio[kept])
