"""The rules that choose a row of the tuning results, which run from the simplest model to the most complex."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names, choice, flag, number, whole_number
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.errors import InputError


def _losses(x: pd.DataFrame, metric: str, maximize: bool) -> Floats:
    """The metric with its sign turned so that lower is better."""
    scores = np.asarray(x[choice(metric, "metric", list(x))], float)
    if np.isnan(scores).all():
        raise InputError(f"{metric} is undefined for every candidate, so none can be chosen.")
    return -scores if flag(maximize, "maximize") else scores


@checks_names
def best(x: pd.DataFrame, metric: str, maximize: bool) -> int:
    """The first candidate with the best score.

    Parameters
    ----------
    x : pandas.DataFrame
        A row for each candidate, the simplest first.
    metric : str
        The column to judge by.
    maximize : bool
        Whether higher is better.

    Returns
    -------
    int
        The 0-based position of the chosen row.

    Examples
    --------
    >>> import pandas as pd, cvwrapr_py as cw
    >>> cw.caret.best(pd.DataFrame({"RMSE": [3.0, 2.02, 2.0]}), "RMSE", maximize=False)
    2
    """
    losses = _losses(x, metric, maximize)
    # Equal models can differ in a score's last bits here, though not in R. Ratios of counts round as they do in R.
    rounding = 0 if metric in ("Accuracy", "Kappa", "Sens", "Spec") else 1e-14
    return int(np.argmax(np.isclose(losses, np.nanmin(losses), rtol=rounding, atol=0)))


@checks_names
def oneSE(x: pd.DataFrame, metric: str, num: int, maximize: bool) -> int:
    """The simplest candidate within one standard error of the best.

    Parameters
    ----------
    x : pandas.DataFrame
        A row for each candidate, the simplest first. It needs the metric's SD column too.
    metric : str
        The column to judge by.
    num : int
        The number of splits, by whose root the SD is divided.
    maximize : bool
        Whether higher is better.

    Returns
    -------
    int
        The 0-based position of the chosen row.

    Examples
    --------
    >>> import pandas as pd, cvwrapr_py as cw
    >>> cw.caret.oneSE(pd.DataFrame({"RMSE": [3.0, 2.1, 2.0], "RMSESD": 0.5}), "RMSE", 10, maximize=False)
    1
    """
    losses, top = _losses(x, metric, maximize), best(x, metric, maximize)
    spread = np.asarray(x[f"{metric}SD"], float)[top] if f"{metric}SD" in x else np.nan
    if np.isnan(spread):
        raise InputError(f"oneSE needs the standard deviation of {metric}, which takes two or more scored splits.")
    return int(np.argmax(losses <= losses[top] + spread / np.sqrt(whole_number(num, "num", 1))))


@checks_names
def tolerance(x: pd.DataFrame, metric: str, tol: float = 1.5, *, maximize: bool) -> int:
    """The simplest candidate whose score is less than `tol` percent worse than the best.

    Parameters
    ----------
    x : pandas.DataFrame
        A row for each candidate, the simplest first.
    metric : str
        The column to judge by.
    tol : float
        The loss to accept, in percent of the best score.
    maximize : bool
        Whether higher is better.

    Returns
    -------
    int
        The 0-based position of the chosen row.

    Examples
    --------
    >>> import pandas as pd, cvwrapr_py as cw
    >>> cw.caret.tolerance(pd.DataFrame({"RMSE": [3.0, 2.02, 2.0]}), "RMSE", maximize=False)
    1
    """
    losses = _losses(x, metric, maximize)
    lowest = np.nanmin(losses)
    return int(np.argmax((losses == lowest) | (losses - lowest < abs(lowest) * number(tol, "tol", 0) / 100)))


RULES: dict[str, Callable[..., int]] = {"best": best, "oneSE": oneSE, "tolerance": tolerance}
