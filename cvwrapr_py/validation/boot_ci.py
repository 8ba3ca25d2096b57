"""Bootstrap confidence intervals (Davison and Hinkley, 1997, chapter 5), as R's `boot.ci` gives them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names, choice, confidence_level
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.printing import format_numbers
from cvwrapr_py.base.result import Result
from cvwrapr_py.errors import FitWarning, InputError, warn
from cvwrapr_py.validation.boot import Boot, as_boot
from cvwrapr_py.validation.influence import acceleration

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Kind = Literal["norm", "basic", "stud", "perc", "bca"]
Transform = Callable[[Any], Any]
# Each kind's heading, and its name in the notes below the table.
_TITLES = {
    "norm": ("     Normal        ", ""),
    "basic": ("     Basic         ", "Basic"),
    "stud": ("   Studentized     ", "Studentized"),
    "perc": ("    Percentile     ", "Percentile"),
    "bca": ("      BCa          ", "BCa"),
}
_normal_quantiles = np.vectorize(NormalDist().inv_cdf, otypes=[float])
_normal_shares = np.vectorize(NormalDist().cdf, otypes=[float])


@dataclass(frozen=True, eq=False, repr=False)
class BootCI(Result):
    """What `boot_ci` returns. It can be indexed as its `to_frame()` is: `result.loc["bca", "lower"]`.

    `limits` is (types, levels, 2), and `ranks` holds the order statistics that they were read from.
    """

    types: tuple[str, ...]
    conf: Floats
    limits: Floats
    ranks: Floats
    t0: float
    R: int
    scale: str

    def to_frame(self) -> pd.DataFrame:
        """A row for each type, or for each type and level if there are several, with `lower` and `upper`."""
        index = pd.MultiIndex.from_product([self.types, self.conf], names=["type", "conf"])
        rows = index if len(self.conf) > 1 else index.droplevel("conf")
        return pd.DataFrame(self.limits.reshape(-1, 2), rows, ["lower", "upper"], copy=True)

    @property
    def loc(self) -> Any:
        return self.to_frame().loc

    @property
    def index(self) -> pd.Index:
        return self.to_frame().index

    def __getitem__(self, columns: str | list[str]) -> Any:
        return self.to_frame()[columns]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.limits.reshape(-1, 2), dtype)

    def _block(self, positions: range, decimals: int) -> str:
        """Some types side by side. Their limits share a format, and a width, with the levels."""
        levels = 100 * self.conf
        values = np.column_stack([levels, *(self.limits[k] for k in positions)])
        cells = format_numbers(values.round(decimals).ravel())
        width = max(map(len, cells))
        table = np.reshape([cell.rjust(width) for cell in cells], values.shape)
        lines = [" ".join(["Level", *(_TITLES[self.types[k]][0] for k in positions)])]
        for level, row in zip(levels, table, strict=True):
            pairs = (f"({lower}, {upper} )  " for lower, upper in row[1:].reshape(-1, 2))
            lines.append(" ".join([f"{level:g}%  ", *pairs]))
        return "\n".join(lines)

    def _printout(self, digits: int) -> list[str]:
        whole_digits = math.ceil(math.log10(abs(self.t0))) if self.t0 else 0
        decimals = max(digits - max(whole_digits, 0), 0)
        count = len(self.types)
        first = count if count < 4 else count - 2
        blocks = [self._block(positions, decimals) for positions in (range(first), range(first, count)) if positions]
        lines = [
            f"BOOTSTRAP CONFIDENCE INTERVAL CALCULATIONS\nBased on {self.R} bootstrap replicates\n",
            "Intervals : \n" + "\n\n".join(blocks),
            self.scale,
        ]
        for kind, ranks in zip(self.types, self.ranks.round(2), strict=True):
            name, from_the_end = _TITLES[kind][1], min(ranks.min(), self.R + 1 - ranks.max())
            if from_the_end <= 1:
                lines.append(f"Warning : {name} Intervals used Extreme Quantiles")
            if from_the_end <= 10:
                lines.append(f"Some {name if kind == 'bca' else name.lower()} intervals may be unstable")
        return lines


def order_statistics(values: Floats, shares: Floats) -> Floats:
    """The (R + 1) * share-th smallest values, interpolated on the normal scale between whole ranks."""
    count = len(values)
    ranks = (count + 1) * shares
    if (ranks <= 1).any() or (ranks >= count).any():
        warn(FitWarning("An interval ends at the most extreme replicate, so it is too short. Raise R."))
    inside = np.clip(shares, 1 / (count + 1), count / (count + 1))
    knots = _normal_quantiles(np.arange(1, count + 1) / (count + 1))
    return np.asarray(np.interp(_normal_quantiles(inside), knots, np.sort(values)))


def _bca_shares(t: Floats, t0: float, tails: Floats, skew: Callable[[], float]) -> Floats:
    below = float(np.mean(t < t0))
    if below in (0, 1):
        raise InputError(
            "Every replicate lies on one side of the original value, so there is no BCa interval. Pass type='perc'."
        )
    bias = NormalDist().inv_cdf(below)
    shifted = bias + _normal_quantiles(tails)
    return _normal_shares(bias + shifted / (1 - skew() * shifted))


def _kinds(given: str | Sequence[str], has_variance: bool, is_parametric: bool) -> list[str]:
    lacking = {}
    if not has_variance:
        lacking["stud"] = "needs each replicate's variance. Return it from statistic too, and pass index=(0, 1)"
    if is_parametric:
        lacking["bca"] = "needs resampled rows, which a parametric bootstrap lacks"
    asked = [choice(kind, "type", ["all", *_TITLES]) for kind in ([given] if isinstance(given, str) else given)]
    if not asked:
        raise InputError("type is empty.")
    if "all" in asked:
        return [kind for kind in _TITLES if kind not in lacking]
    for kind in set(asked) & set(lacking):
        raise InputError(f"type={kind!r} {lacking[kind]}.")
    return [kind for kind in _TITLES if kind in asked]


def _scale(is_transformed: bool, is_turned_back: bool) -> str:
    if is_transformed and is_turned_back:
        return "Calculations on Transformed Scale;  Intervals on Original Scale"
    if is_transformed:
        return "Calculations and Intervals on  Transformed Scale"
    if is_turned_back:
        return "Calculations on Original Scale  but Intervals Transformed"
    return "Calculations and Intervals on Original Scale"


@checks_names
def boot_ci(
    result: Boot,
    conf: ArrayLike = 0.95,
    type: Kind | Literal["all"] | Sequence[Kind] = "all",
    index: int | str | tuple[int | str, int | str] = 0,
    *,
    h: Transform | None = None,
    hdot: Transform | None = None,
    hinv: Transform | None = None,
) -> BootCI:
    """Confidence intervals from the replicates of `boot`. Replicates that are not finite are left out.

    Parameters
    ----------
    result : Boot
        What `boot` returned.
    conf : float or list of floats
        The confidence levels.
    type : str or list of str
        Any of "norm", "basic", "stud", "perc" and "bca". "all" gives those that the result allows.
    index : int, str or pair
        Which value of the statistic, counted from 0 or by its name. In a pair, the second is the value that
        estimates the variance of the first, which "stud" needs.
    h, hdot, hinv : callable, optional
        A rising function on whose scale to compute the intervals, its derivative (for "stud"), and a function to
        apply to their limits, which is usually the inverse of `h`.

    Returns
    -------
    BootCI
        A row for each type, with `lower` and `upper`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> result = cw.boot([3, 5, 7, 18, 43, 85, 91, 98], lambda x, rows: x[rows].mean(), 999, rng=cw.RNG(1))
    >>> cw.boot_ci(result, type="perc").loc["perc"].round(2).tolist()
    [17.5, 70.0]
    """
    result = as_boot(result)
    levels = np.array([confidence_level(level, "conf") for level in np.ravel(conf).tolist()])
    columns = [result.position(one) for one in (index if isinstance(index, tuple | list | range) else [index])]
    if len(columns) not in (1, 2) or not len(levels):
        raise InputError("conf needs a level, and index one value of the statistic, or that and its variance.")
    kinds = _kinds(type, len(columns) == 2, result.sim == "parametric")
    if "stud" in kinds and (h is None) != (hdot is None):
        raise InputError("A studentized interval on another scale needs both h and hdot, its derivative.")
    replicates = result.t[np.isfinite(result.t[:, columns]).all(axis=1)]
    raw, raw0 = replicates[:, columns[0]], float(result.t0[columns[0]])
    _check_replicates(raw, raw0, result.R)
    t, t0 = (raw, raw0) if h is None else (np.asarray(h(raw), float), float(h(raw0)))
    if not np.isfinite(t).all() or not math.isfinite(t0):
        raise InputError("h is not finite at some replicates.")
    tails = np.column_stack([1 - levels, 1 + levels]) / 2
    limits, ranks = [], []
    for kind in kinds:
        shares = tails[:, ::-1] if kind in ("basic", "stud") else tails
        if kind == "norm":
            ends, shares = 2 * t0 - t.mean() + t.std(ddof=1) * _normal_quantiles(tails), tails * np.nan
        elif kind == "basic":
            ends = 2 * t0 - order_statistics(t, shares)
        elif kind == "stud":
            errors, error0 = np.sqrt(replicates[:, columns[1]]), np.sqrt(result.t0[columns[1]])
            if hdot is not None:
                errors, error0 = errors * np.abs(hdot(raw)), error0 * abs(hdot(raw0))
            ends = t0 - error0 * order_statistics((t - t0)[errors > 0] / errors[errors > 0], shares)
        elif kind == "perc":
            ends = order_statistics(t, shares)
        else:
            shares = _bca_shares(raw, raw0, tails, lambda: acceleration(result, columns[0]))
            ends = order_statistics(raw, shares)
            ends = ends if h is None else h(ends)
        limits.append(ends if hinv is None else hinv(ends))
        ranks.append((len(t) + 1) * shares)
    centre, scale = t0 if hinv is None else float(hinv(t0)), _scale(h is not None, hinv is not None)
    return BootCI(tuple(kinds), levels, np.array(limits, float), np.array(ranks), centre, len(t), scale)


def _check_replicates(t: Floats, t0: float, count: int) -> None:
    if not math.isfinite(t0):
        raise InputError(f"The statistic is {t0} on the data, so it has no interval.")
    if len(t) < 2:
        raise InputError(f"result has {len(t)} finite replicates, which is too few for an interval.")
    if np.ptp(t) <= 1e-14 * abs(t0):
        raise InputError(f"Every replicate is {t[0]:g}, so there is no interval. Does statistic use its rows?")
    if len(t) < count:
        warn(FitWarning(f"{count - len(t)} of the {count} replicates are not finite, and are left out."))
