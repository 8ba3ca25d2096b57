"""caret's preprocessing of numeric columns: what to do, and what some training rows make of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import nearest, number, whole_number
from cvwrapr_py.base.arrays import Bools, Floats, Frozen, Ints
from cvwrapr_py.base.threads import single_threaded_blas
from cvwrapr_py.errors import FitWarning, InputError, warn
from cvwrapr_py.learners.correlated import redundant_columns

Step = Literal["center", "scale", "range", "zv", "nzv", "corr", "medianImpute", "pca"]
STEPS = get_args(Step)
_FILTERS = ("zv", "nzv", "corr")


class Spread(NamedTuple):
    """How each column's values are spread. `ratio` is the count of the commonest value over that of the next."""

    ratio: Floats
    percent_distinct: Floats
    constant: Bools

    @classmethod
    def of(cls, x: Floats) -> Spread:
        counts = [np.sort(np.unique(column[~np.isnan(column)], return_counts=True)[1]) for column in x.T]
        distinct = np.array([len(count) for count in counts])
        ratio = np.array([count[-1] / count[-2] if len(count) > 1 else 0.0 for count in counts])
        return cls(ratio, 100 * distinct / len(x), distinct < 2)

    def nearly_constant(self, freqCut: float, uniqueCut: float) -> Bools:
        return self.constant | ((self.ratio > freqCut) & (self.percent_distinct <= uniqueCut))


@dataclass(frozen=True, eq=False)
class Transform(Frozen):
    """Takes the `kept` columns, maps them to (x - shift) / divisor + base, fills gaps, and then rotates."""

    kept: Ints
    constant: Bools
    shift: Floats
    divisor: Floats
    base: Floats
    medians: Floats | None = None
    rotation: Floats | None = None

    def apply(self, x: Floats) -> Floats:
        out = (x[:, self.kept] - self.shift) / self.divisor + self.base
        if self.medians is not None:
            out = np.where(np.isnan(out), self.medians, out)
        return out if self.rotation is None else out @ self.rotation

    def names(self, columns: list[str]) -> list[str]:
        """The names of the result's columns, given those of x."""
        if self.rotation is None:
            return [columns[j] for j in self.kept]
        return [f"PC{k + 1}" for k in range(self.rotation.shape[1])]


@dataclass(frozen=True)
class Preprocessing:
    """The steps and their options, under caret's names. They run in caret's order, whatever theirs is here."""

    steps: tuple[Step, ...]
    thresh: float = 0.95
    pcaComp: int | None = None
    freqCut: float = 19
    uniqueCut: float = 10
    rangeBounds: tuple[float, float] = (0, 1)
    cutoff: float = 0.9

    def __post_init__(self) -> None:
        for step in self.steps:
            if step not in STEPS:
                hint = nearest(step, STEPS) or " For other steps, train a scikit-learn Pipeline."
                raise InputError(f"preProcess has no method {step!r}. It has {list(STEPS)}.{hint}")
        if "range" in self.steps and {"center", "scale"} & set(self.steps):
            raise InputError("preProcess takes either 'range', or 'center' and 'scale', since each undoes the other.")
        number(self.thresh, "thresh", 0, 1)
        number(self.cutoff, "cutoff", 0, 1)
        number(self.freqCut, "freqCut", 0)
        number(self.uniqueCut, "uniqueCut", 0)
        if self.pcaComp is not None:
            whole_number(self.pcaComp, "pcaComp", 1)
        bounds = [number(bound, "rangeBounds") for bound in np.ravel(self.rangeBounds)]
        if len(bounds) != 2 or bounds[0] >= bounds[1]:
            raise InputError(f"rangeBounds must be a lower and a higher number, not {self.rangeBounds!r}.")

    def applied(self, width: int) -> list[str]:
        """The steps that change the values of `width` columns. Components are taken of standardised columns."""
        steps: list[str] = [step for step in self.steps if step not in _FILTERS and (step != "pca" or width > 1)]
        if "pca" in steps and "range" not in steps:
            steps += ["center", "scale"]
        return list(dict.fromkeys(steps))

    def _filtered(self, x: Floats, constant: Bools) -> Ints:
        """The columns that the filters leave. "corr" passes over constant ones, which have no correlations."""
        removed = constant.copy() if "zv" in self.steps else np.zeros(len(constant), bool)
        if "nzv" in self.steps:
            removed = Spread.of(x).nearly_constant(self.freqCut, self.uniqueCut)
        if "corr" in self.steps and len(judged := np.flatnonzero(~removed & ~constant)) > 1:
            correlations = pd.DataFrame(x[:, judged]).corr().to_numpy()  # of the rows that each pair has in common
            if np.isnan(correlations).any():
                raise InputError("'corr' needs each pair of columns to vary over the rows in which both are known.")
            removed[judged[redundant_columns(correlations, self.cutoff)]] = True
        return np.flatnonzero(~removed)

    def learn(self, x: Floats, columns: list[str]) -> Transform:
        """`x` holds the training rows, with NaN where a value is missing."""
        steps = self.applied(x.shape[1])
        if "pca" in self.steps and "pca" not in steps:
            warn(FitWarning("preProcess leaves out 'pca', which needs at least two numeric columns."))
        low, high = np.fmin.reduce(x), np.fmax.reduce(x)
        kept = self._filtered(x, constant=~(low < high))
        x, low, high, names = x[:, kept], low[kept], high[kept], np.array(columns, object)[kept]
        if (empty := np.isnan(low)).any():
            raise InputError(f"Column {names[empty][0]!r} has no value in the training rows. Add 'zv' to drop it.")
        if (constant := low == high).any() and "pca" in steps:
            raise InputError(f"'pca' cannot standardise the constant column {names[constant][0]!r}. Add 'zv'.")
        if constant.any() and {"scale", "range"} & set(steps):
            warn(FitWarning(f"The columns {names[constant].tolist()[:10]} are constant, so they are not scaled."))

        shift: Floats = np.zeros(len(kept))
        divisor, base, varying = np.ones(len(kept)), np.zeros(len(kept)), ~constant
        if "center" in steps:
            shift[:] = np.where(constant, low, np.nanmean(x, axis=0))
        if "scale" in steps:
            divisor[varying] = np.nanstd(x[:, varying], axis=0, ddof=1)
        if "range" in steps:
            bottom, top = self.rangeBounds
            shift[varying], base[varying] = low[varying], bottom
            divisor[varying] = (high - low)[varying] / (top - bottom)
        if not {"medianImpute", "pca"} & set(steps):
            return Transform(kept, constant, shift, divisor, base)
        x = (x - shift) / divisor + base
        medians = np.nanmedian(x, axis=0) if "medianImpute" in steps else None
        rotation = self._components(x) if "pca" in steps else None
        return Transform(kept, constant, shift, divisor, base, medians, rotation)

    def _components(self, x: Floats) -> Floats:
        """Loadings from the complete rows: at least two, and enough to hold the share `thresh` of the variance."""
        x = x[~np.isnan(x).any(axis=1)]
        if len(x) < 2 or not x.size or not np.ptp(x, axis=0).all():
            raise InputError(f"'pca' needs columns that all vary over the complete rows, of which there are {len(x)}.")
        standardised = (x - x.mean(axis=0)) / x.std(axis=0, ddof=1)
        with single_threaded_blas():
            _, lengths, directions = np.linalg.svd(standardised, full_matrices=False)
        shares = np.cumsum(lengths**2 / (lengths**2).sum())
        count = self.pcaComp or max(2, int(np.searchsorted(shares, self.thresh)) + 1)
        return directions[: int(count)].T.copy()
