"""Intervals and tests for areas under ROC curves (DeLong, DeLong and Clarke-Pearson, 1988)."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Literal

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names, choice, confidence_level, flag
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.printing import Printout, figure, format_numbers
from cvwrapr_py.base.result import Result
from cvwrapr_py.errors import FitWarning, InputError, InputTypeError, warn
from cvwrapr_py.measures.roc import Direction, Roc, as_roc, roc

Alternative = Literal["two.sided", "less", "greater"]
_RELATIONS = {"two.sided": "not equal to", "less": "less than", "greater": "greater than"}


def normal_quantile(level: float) -> float:
    """The half-width, in standard errors, of a two-sided interval."""
    return NormalDist().inv_cdf((1 + level) / 2)


def _placements(curve: Roc, of_cases: bool) -> Floats:
    """For each distinct score, the part of the area's error that one entry of a class with that score makes.

    A case's placement is the share of controls that it beats, and a control's the share of cases that beat it. They
    are centred, and scaled so that their squares sum to DeLong's variance.
    """
    members = curve.scored.rows[curve.scored.is_case == of_cases]
    distinct = np.count_nonzero(np.bincount(members))
    if distinct < 2:
        raise InputError(f"response has one row of {curve.levels[of_cases]!r}, and a variance needs two of each class.")
    shares = curve.specificities if of_cases else curve.sensitivities
    scale = math.sqrt(distinct / (distinct - 1)) / len(members)
    return scale * ((shares[:-1] + shares[1:]) / 2 - curve.auc)


def _influences(curve: Roc) -> Floats:
    """Each row's part. A row that was predicted several times is still one row, so its parts are added up."""
    places = np.unique(curve.sign * curve.scored.scores, return_inverse=True)[1]
    parts = np.where(curve.scored.is_case, _placements(curve, True)[places], _placements(curve, False)[places])
    return np.bincount(curve.scored.rows, parts).astype(float)


def _variance(curve: Roc) -> float:
    if np.bincount(curve.scored.rows).max() > 1:
        return float(np.sum(_influences(curve) ** 2))
    # Counts are enough, which saves finding each row's score among the others.
    controls, cases = curve.tally.controls, curve.tally.cases
    return float(np.sum(controls * _placements(curve, False) ** 2) + np.sum(cases * _placements(curve, True) ** 2))


@dataclass(frozen=True, eq=False, repr=False)
class AucInterval(Result):
    """What `ci_auc` returns. As in R, it is also the three numbers `lower`, `auc` and `upper`, in that order."""

    lower: float
    auc: float
    upper: float
    variance: float
    conf_level: float

    def __iter__(self) -> Iterator[float]:
        return iter((self.lower, self.auc, self.upper))

    def __len__(self) -> int:
        return 3

    def __getitem__(self, position: int) -> float:
        return tuple(self)[position]

    def _printout(self, digits: int) -> list[str]:
        lower, upper = (figure(end, digits) for end in (self.lower, self.upper))
        return [f"{100 * self.conf_level:g}% CI: {lower}-{upper} (DeLong)"]

    def to_frame(self) -> pd.DataFrame:
        """One row, of `lower`, `auc` and `upper`."""
        return pd.DataFrame([list(self)], columns=["lower", "auc", "upper"])


def ci_auc(
    curve: Any, predictor: Any = None, *, conf_level: float = 0.95, method: Literal["delong"] = "delong", **options: Any
) -> AucInterval:
    """DeLong's confidence interval for the area under an ROC curve, as pROC's `ci.auc` gives it.

    It takes the scores as fixed. For an interval that allows for the fitting of a model too, see `cv_interval`.

    Parameters
    ----------
    curve : Roc
        Or the first argument of `roc`.
    predictor : array-like, optional
        The second argument of `roc`.
    conf_level : float
        The confidence level.
    method : {"delong"}
        Of pROC's methods, only DeLong's is available.
    **options
        Further arguments of `roc`.

    Returns
    -------
    AucInterval
        `lower`, `auc`, `upper` and `variance`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.ci_auc([0, 0, 0, 0, 1, 1, 1, 1], [1, 2, 3, 6, 4, 5, 7, 8])
    95% CI: 0.5921-1 (DeLong)
    """
    choice(method, "method", ("delong",))
    found, level = as_roc(curve, predictor, **options), confidence_level(conf_level, "conf_level")
    area, variance = float(found.auc), _variance(found)
    if area in (0, 1):
        warn(FitWarning("The classes do not overlap, so DeLong's interval has no width and is misleading."))
    margin = normal_quantile(level) * math.sqrt(variance)
    return AucInterval(max(area - margin, 0.0), area, min(area + margin, 1.0), variance, level)


@dataclass(frozen=True, eq=False, repr=False)
class RocTest(Result):
    """What `roc_test` returns. `df` is None for paired curves, and `conf_int` for unpaired ones."""

    statistic: float
    p_value: float
    estimate: tuple[float, float]
    conf_int: tuple[float, float] | None
    df: float | None
    alternative: Alternative
    conf_level: float

    digits = 7

    def _printout(self, digits: int) -> list[str]:
        def shown(value: float, fewer: int) -> str:
            return format_numbers([value], max(digits - fewer, 1))[0]

        p = "< 2.2e-16" if self.p_value < np.finfo(float).eps else f"= {shown(self.p_value, 3)}"
        if self.df is None:
            curves, figures = "correlated ROC curves", f"Z = {shown(self.statistic, 2)}"
        else:
            curves, figures = "ROC curves", f"D = {shown(self.statistic, 2)}, df = {shown(self.df, 2)}"
        lines = [
            f"\n\tDeLong's test for two {curves}\n\ndata:  roc1 and roc2\n{figures}, p-value {p}",
            f"alternative hypothesis: true difference in AUC is {_RELATIONS[self.alternative]} 0",
        ]
        if self.conf_int is not None:
            ends = format_numbers(self.conf_int, digits)
            width = max(map(len, ends))
            lines.append(f"{100 * self.conf_level:g} percent confidence interval:")
            lines.append("".join(end.rjust(width + 1) for end in ends))
        areas = format_numbers(self.estimate, digits)
        table = Printout([], [""], [("AUC of roc1", areas[:1]), ("AUC of roc2", areas[1:])]).text()
        return [*lines, "sample estimates:", *(f"{line[1:]} " for line in table.split("\n")), ""]

    def to_frame(self) -> pd.DataFrame:
        """One row, with both areas, the test, and the interval of their difference."""
        values = [*self.estimate, self.statistic, self.df, self.p_value, *(self.conf_int or (None, None))]
        columns = ["auc1", "auc2", "statistic", "df", "p_value", "lower", "upper"]
        return pd.DataFrame([values], columns=columns, dtype=float)


def _labels_by_row(curve: Roc, size: int) -> Any:
    """-1 for a row that the curve lacks, and else its label's place in sorted order, which `levels` leaves alone."""
    labels = np.full(size, -1)
    labels[curve.scored.rows] = curve.scored.is_case ^ (curve.levels[0] > curve.levels[1])
    return labels


def _on_shared_rows(first: Roc, second: Roc) -> tuple[Roc, Roc] | None:
    """Both curves on the rows that they share, or None if they are not about the same rows."""
    if first.scored.size != second.scored.size:
        return None
    size = first.scored.size
    one, other = _labels_by_row(first, size), _labels_by_row(second, size)
    shared = (one >= 0) & (other >= 0)
    if len(np.unique(one[shared])) < 2:
        return None
    # The same classes may go by other names, such as 0 and 1 for "yes" and "no".
    is_renamed = set(first.levels) != set(second.levels) and np.array_equal(one[shared], 1 - other[shared])
    if not (np.array_equal(one[shared], other[shared]) or is_renamed):
        return None
    return Roc(first.scored.within(shared), first.direction), Roc(second.scored.within(shared), second.direction)


@checks_names
def roc_test(
    roc1: Any,
    roc2: Any,
    predictor2: Any = None,
    *,
    method: Literal["delong"] = "delong",
    alternative: Alternative = "two.sided",
    paired: bool | None = None,
    conf_level: float = 0.95,
    levels: Sequence[Any] | None = None,
    direction: Direction | None = None,
) -> RocTest:
    """DeLong's test of whether two ROC curves have the same area, as pROC's `roc.test` gives it.

    Parameters
    ----------
    roc1, roc2 : Roc
        The curves, or results that `roc` takes. With `predictor2`, they are the response and the first predictor.
    predictor2 : array-like, optional
        The second predictor, as in `roc_test(response, predictor1, predictor2)`.
    method : {"delong"}
        Of pROC's methods, only DeLong's is available.
    alternative : {"two.sided", "less", "greater"}
        What the first area is, against the second, if they are not the same.
    paired : bool, optional
        Whether both curves score the same rows. By default they do if their responses agree row by row.
        Paired curves are compared on the rows that both have.
    conf_level : float
        The level of the interval for the difference of paired curves.
    levels, direction : optional
        With a response and two predictors, these arguments of `roc` for both curves.

    Returns
    -------
    RocTest
        `statistic`, `p_value`, `estimate` (both areas) and `conf_int`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> y = [0, 0, 0, 0, 1, 1, 1, 1]
    >>> test = cw.roc_test(cw.roc(y, [1, 2, 3, 6, 4, 5, 7, 8]), cw.roc(y, [5, 1, 7, 3, 2, 8, 4, 6]))
    >>> test.estimate
    (0.875, 0.625)
    """
    from scipy.special import ndtr, stdtr

    choice(method, "method", ("delong",))
    choice(alternative, "alternative", _RELATIONS)
    level = confidence_level(conf_level, "conf_level")
    if predictor2 is None:
        if levels is not None or direction is not None:
            raise InputTypeError("levels and direction go with a response and two predictors. Pass them to roc.")
        curves = as_roc(roc1), as_roc(roc2)
    elif isinstance(roc1, Roc):
        raise InputTypeError("predictor2 cannot be used with a finished curve. Pass the other arguments by name.")
    else:
        curves = roc(roc1, roc2, levels, direction), roc(roc1, predictor2, levels, direction)
    pair = _on_shared_rows(*curves) if paired is None or flag(paired, "paired") else None
    if paired and pair is None:
        raise InputError("paired is True, but roc1 and roc2 do not have the same response in the same rows.")
    first, second = pair or curves
    areas = float(first.auc), float(second.auc)
    difference, df, conf_int = areas[0] - areas[1], None, None
    if pair:
        error = math.sqrt(np.sum((_influences(first) - _influences(second)) ** 2))
        conf_int = difference - normal_quantile(level) * error, difference + normal_quantile(level) * error
    else:
        variances = np.array([_variance(curve) for curve in curves])
        counts = np.array([len(np.unique(curve.scored.rows)) for curve in curves])
        error = math.sqrt(variances.sum())
        df = float(error**4 / (variances**2 / (counts - 1)).sum()) if error else math.inf  # Welch's
    if difference and not error:
        raise InputError("The areas differ, but their difference has a variance of 0, so DeLong's test is undefined.")
    statistic = difference / error if error else 0.0
    bound = {"two.sided": -abs(statistic), "less": statistic, "greater": -statistic}[alternative]
    tail = float(ndtr(bound) if df is None else stdtr(df, bound))
    p_value = 2 * tail if alternative == "two.sided" else tail
    return RocTest(statistic, p_value, areas, conf_int, df, alternative, level)
