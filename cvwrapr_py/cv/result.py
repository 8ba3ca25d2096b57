"""A cross-validation curve."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cvwrapr_py.base.arguments import flag
from cvwrapr_py.base.arrays import Floats, read_only
from cvwrapr_py.base.printing import Printout, format_column
from cvwrapr_py.base.result import Result
from cvwrapr_py.cv.provenance import Provenance
from cvwrapr_py.errors import InputError
from cvwrapr_py.measures.cvwrapr import Measure

_TIE = 1e-12


def best_positions(cvm: Floats, cvsd: Floats, measure: Measure) -> tuple[int, int]:
    """The first position of the best score, and the first within one standard error of it."""
    loss = -cvm if measure.larger_is_better else cvm
    least = loss.min()
    if not np.isfinite(least):
        raise InputError(f"The {measure.name} is infinite at every lambda, so none can be chosen.")
    best = int(np.argmax(loss <= least + _TIE * abs(least)))
    return best, int(np.argmax(loss <= loss[best] + np.fmax(cvsd[best], 0) + _TIE * abs(least)))


def curve_fields(grid: Floats, cvm: Floats, cvsd: Floats, measure: Measure) -> tuple[Any, ...]:
    """The positional fields of a CVResult."""
    return grid, cvm, cvsd, *best_positions(cvm, cvsd, measure), measure.name


def summary_columns(curves: Sequence[CVResult], rows: list[int], digits: int) -> list[tuple[str, list[str]]]:
    """The printed columns for one chosen position on each curve."""

    def column(name: str) -> list[str]:
        return format_column([getattr(c, name)[row] for c, row in zip(curves, rows, strict=True)], digits)

    index = [str(row + 1) for row in rows]
    return [("Lambda", column("lambda_")), ("Index", index), ("Measure", column("cvm")), ("SE", column("cvsd"))]


@dataclass(frozen=True, eq=False, repr=False)
class CVResult(Result):
    """The result of `kfoldcv` and `computeError`. `index_min` and `index_1se` are 0-based.

    `classes` is the order of classes that was used. What was not asked for is None.

    >>> import cvwrapr_py as cw
    >>> y = [1, 2, 3, 4, 5, 6, 7, 8, 9]
    >>> cv = cw.computeError([[5, value + 1] for value in y], y, [2, 1], [1, 2, 3] * 3, "mae", "gaussian")
    >>> cv.index_min, cv.lambda_min
    (1, 1)
    """

    lambda_: Floats
    cvm: Floats
    cvsd: Floats
    index_min: int
    index_1se: int
    name: str
    classes: tuple[Any, ...] | None = field(default=None, kw_only=True)
    overallfit: Any = field(default=None, kw_only=True)
    fit_preval: Any = field(default=None, kw_only=True)
    foldid: Any = field(default=None, kw_only=True)
    cvfitlist: tuple[Any, ...] | None = field(default=None, kw_only=True)
    provenance: Provenance | None = field(default=None, kw_only=True)

    @property
    def cvup(self) -> Floats:
        with np.errstate(invalid="ignore"):  # R's curves can be infinite
            return read_only(self.cvm + self.cvsd)

    @property
    def cvlo(self) -> Floats:
        with np.errstate(invalid="ignore"):
            return read_only(self.cvm - self.cvsd)

    @property
    def lambda_min(self) -> float:
        return self.lambda_[self.index_min].item()

    @property
    def lambda_1se(self) -> float:
        return self.lambda_[self.index_1se].item()

    def without_fits(self) -> CVResult:
        """The curve and what was kept, which `write_rds` can store whatever the model was."""
        kept = {name: getattr(self, name) for name in ("classes", "foldid", "provenance")}
        predictions = self.fit_preval.get(1.0) if isinstance(self.fit_preval, dict) else self.fit_preval
        curve = self.lambda_, self.cvm, self.cvsd, self.index_min, self.index_1se, self.name
        return CVResult(*curve, fit_preval=predictions, **kept)

    def to_frame(self) -> Any:
        """A row for each lambda."""
        import pandas as pd

        return pd.DataFrame({name: getattr(self, name) for name in ("lambda_", "cvm", "cvsd", "cvup", "cvlo")})

    def _printout(self, digits: int) -> Printout:
        columns = summary_columns([self, self], [self.index_min, self.index_1se], digits)
        return Printout([f"Measure: {self.name} ", ""], ["min", "1se"], columns)

    def plot(self, sign_lambda: int = 1, log_lambda: bool = True, *, ax: Any = None, **titles: str | None) -> Any:
        """The curve with its error bars, and both chosen lambdas. Also takes `xlab`, `ylab` and `main`."""
        from cvwrapr_py.plotting.axes import lambda_axis, set_titles
        from cvwrapr_py.plotting.curves import plot_cv_curve

        x, xlab = lambda_axis(self.lambda_, sign_lambda, flag(log_lambda, "log_lambda"))
        ax = plot_cv_curve(x, self.cvm, self.cvsd, x[[self.index_min, self.index_1se]], ax)
        set_titles(ax, xlab, self.name, titles)
        return ax
