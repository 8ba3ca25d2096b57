"""Points on an ROC curve, as pROC's `coords` gives them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names, choice
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.data.numeric import as_floats, as_vector, refuse
from cvwrapr_py.errors import InputError
from cvwrapr_py.measures.roc import Roc, as_roc

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_AXES = ("threshold", "specificity", "sensitivity")


@checks_names
def coords(
    curve: Roc,
    x: Literal["all", "best", "local maximas"] | ArrayLike = "all",
    input: Literal["threshold", "specificity", "sensitivity"] = "threshold",
    ret: str | Sequence[str] = _AXES,
    *,
    best_method: Literal["youden", "closest.topleft"] = "youden",
    best_weights: tuple[float, float] = (1, 0.5),
) -> pd.DataFrame:
    """The specificity, sensitivity and other rates at some points of an ROC curve.

    Parameters
    ----------
    curve : Roc
        The curve, or a result that `roc` takes.
    x : {"all", "best", "local maximas"} or numbers
        Every point, the best ones, the upper corners, or the points at these values of `input`.
    input : {"threshold", "specificity", "sensitivity"}
        What the numbers in `x` are. A rate that no threshold gives is interpolated, and its threshold is NaN.
    ret : str or list of str
        The columns, under pROC's names, such as "accuracy", "ppv" or "tp". "all" gives every one.
    best_method : {"youden", "closest.topleft"}
        Whether the best point has the largest sum of sensitivity and specificity, or is the nearest to perfect.
    best_weights : pair of floats
        For the best point, the cost of a missed case relative to a false alarm, and the share of cases.

    Returns
    -------
    DataFrame
        A row for each point. Points that tie for the best each get one.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.coords(cw.roc([0, 0, 0, 1, 1], [1, 2, 4, 3, 5]), "best")
       threshold  specificity  sensitivity
    0        2.5     0.666667          1.0
    """
    found = as_roc(curve)
    choice(input, "input", _AXES)
    choice(best_method, "best_method", ("youden", "closest.topleft"))
    ratio = _weight_of_specificity(best_weights)
    points = np.array([found.thresholds, found.specificities, found.sensitivities])
    if isinstance(x, str):
        points = points[:, _named(points, choice(x, "x", ("all", "best", "local maximas")), best_method, ratio)]
    else:
        points = _at(found, points, _values(x, input), input)
    rates = _rates(points, len(found.controls), len(found.cases), ratio)
    names = [ret] if isinstance(ret, str) else list(ret)
    if names == ["all"]:
        names = list(rates)
    return pd.DataFrame({name: rates[choice(name, "ret", rates)] for name in names})


def _weight_of_specificity(best_weights: ArrayLike) -> float:
    weights = as_vector(best_weights, "best_weights")
    if len(weights) != 2 or weights[0] <= 0 or not 0 < weights[1] < 1:
        raise InputError(f"best_weights must be a positive cost and a share between 0 and 1, not {best_weights!r}.")
    cost, prevalence = weights
    return (1 - prevalence) / (cost * prevalence)


def _values(x: ArrayLike, input: str) -> Floats:
    values = np.ravel(as_floats(x, "x"))
    refuse(np.isnan(values), "x", "missing values (NaN)")
    if input != "threshold":
        refuse((values < 0) | (values > 1), "x", f"values outside [0, 1], the range of a {input}")
    return values


def _criteria(specificity: Floats, sensitivity: Floats, ratio: float) -> dict[str, Floats]:
    return {
        "youden": sensitivity + ratio * specificity,
        "closest.topleft": (1 - sensitivity) ** 2 + ratio * (1 - specificity) ** 2,
    }


def _named(points: Floats, name: str, method: str, ratio: float) -> slice | np.ndarray:
    _, specificity, sensitivity = points
    if name == "all":
        return slice(None)
    if name == "local maximas":
        gained = np.append(True, np.diff(specificity) > 0)
        about_to_lose = np.append(np.diff(sensitivity) < 0, True)
        return gained & about_to_lose
    criterion = _criteria(specificity, sensitivity, ratio)[method]
    return criterion == (criterion.max() if method == "youden" else criterion.min())


def _at(curve: Roc, points: Floats, values: Floats, input: str) -> Floats:
    if input == "threshold":
        found = points[:, np.searchsorted(curve.tally.values, curve.sign * values)]
        found[0] = values
        return found
    axis = _AXES.index(input)
    if input == "sensitivity":
        points = points[:, ::-1]
    # The given rate now rises and the other falls, so the first point that reaches a value is the best one there.
    after = np.searchsorted(points[axis], values)
    found = points[:, after]
    between = found[axis] != values
    high, low = points[1:, after[between]], points[1:, after[between] - 1]
    share = (values[between] - low[axis - 1]) / (high[axis - 1] - low[axis - 1])
    found[1:, between] = low + share * (high - low)
    found[0, between] = np.nan
    return found


def _rates(points: Floats, controls: int, cases: int, ratio: float) -> dict[str, Floats]:
    threshold, specificity, sensitivity = points
    tn, tp = specificity * controls, sensitivity * cases
    # Whole counts stay whole, though they went through a division.
    tn, tp = (np.where(np.isnan(threshold), count, np.round(count)) for count in (tn, tp))
    fp, fn = controls - tn, cases - tp
    accuracy = (tn + tp) / (controls + cases)
    with np.errstate(divide="ignore", invalid="ignore"):
        npv, ppv = tn / (tn + fn), tp / (tp + fp)
        lr_pos, lr_neg = sensitivity / (1 - specificity), (1 - sensitivity) / specificity
    return {
        "threshold": threshold,
        "specificity": specificity,
        "sensitivity": sensitivity,
        "accuracy": accuracy,
        "tn": tn,
        "tp": tp,
        "fn": fn,
        "fp": fp,
        "npv": npv,
        "ppv": ppv,
        "fdr": 1 - ppv,
        "fpr": 1 - specificity,
        "tpr": sensitivity,
        "tnr": specificity,
        "fnr": 1 - sensitivity,
        "1-specificity": 1 - specificity,
        "1-sensitivity": 1 - sensitivity,
        "1-accuracy": 1 - accuracy,
        "1-npv": 1 - npv,
        "1-ppv": 1 - ppv,
        "precision": ppv,
        "recall": sensitivity,
        "lr_pos": lr_pos,
        "lr_neg": lr_neg,
        **_criteria(specificity, sensitivity, ratio),
    }
