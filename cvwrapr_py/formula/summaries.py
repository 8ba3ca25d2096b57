"""R's summaries of a vector. Each is learnt from the training rows, and keeps its value for new ones."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from cvwrapr_py.base.arguments import whole_number
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.values import FALSE, TRUE, Numbers, Value, constant, quantiles, scalar, switch, vector

_QUARTILES, _SEVEN = Numbers(np.linspace(0, 1, 5)), constant(7.0)
# Hyndman and Fan's nine definitions, which R numbers and NumPy names.
_TYPES: tuple[Any, ...] = ("inverted_cdf", "averaged_inverted_cdf", "closest_observation", "interpolated_inverted_cdf")
_TYPES += ("hazen", "weibull", "linear", "median_unbiased", "normal_unbiased")


def _present(x: Value, na_rm: Value) -> Floats:
    array = vector(x)
    return array[~np.isnan(array)] if switch(na_rm, "na.rm") else array


def _summary(function: Callable[[Floats], Any], least: int = 1, keeps_dates: bool = False) -> Callable[..., Numbers]:
    def summary(x: Value, *, na_rm: Value = FALSE) -> Numbers:
        array = _present(x, na_rm)
        found = np.atleast_1d(function(array) if len(array) >= least else np.nan)
        return Numbers(found, x.kind if keeps_dates and x.kind in ("date", "time") else "double")

    return summary


def _quantile(
    x: Value, probs: Value = _QUARTILES, na_rm: Value = FALSE, names: Value = TRUE, type: Value = _SEVEN
) -> Numbers:
    array, shares = _present(x, na_rm), vector(probs)
    if np.isnan(array).any() or not len(array):
        raise InputError("it has missing values. Pass na.rm = TRUE.")
    if not ((shares >= 0) & (shares <= 1)).all():
        raise InputError("probs must be between 0 and 1.")
    method = _TYPES[whole_number(scalar(type, "type"), "type", 1, 9) - 1]
    return Numbers(quantiles(array, shares) if method == "linear" else np.quantile(array, shares, method=method))


def _unique(x: Value) -> Numbers:
    array = vector(x)
    return Numbers(array[np.sort(np.unique(array, return_index=True)[1])])


SUMMARIES: dict[str, Callable[..., Numbers]] = {
    **{name: _summary(getattr(np, name), keeps_dates=True) for name in ("max", "mean", "median", "min")},
    "sum": _summary(np.sum, least=0),
    "sd": _summary(functools.partial(np.std, ddof=1), least=2),
    "var": _summary(functools.partial(np.var, ddof=1), least=2),
    "range": _summary(lambda array: [array.min(), array.max()]),
    "IQR": _summary(lambda array: np.diff(np.quantile(array, [0.25, 0.75]))),
    "quantile": _quantile,
    "unique": _unique,
}
