"""R's `confint`."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from cvwrapr_py.base.arguments import checks_names, confidence_level, nearest, whole_number
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.printing import format_numbers
from cvwrapr_py.errors import InputError, warning_once
from cvwrapr_py.regression.estimates import Estimates, any_estimates
from cvwrapr_py.regression.model import FormulaModel
from cvwrapr_py.regression.number_table import NumberTable

Coefficients = str | int | Iterable[str] | Iterable[int] | None


def _positions(parm: Coefficients, names: list[str]) -> Ints:
    if parm is None:
        return np.arange(len(names))
    positions = []
    for item in parm if isinstance(parm, Iterable) and not isinstance(parm, str) else [parm]:
        if isinstance(item, bool | np.bool_):
            raise InputError("parm must hold names or positions, not truth values.")
        if isinstance(item, str) and item not in names:
            raise InputError(f"parm has {item!r}, which is no coefficient of the model.{nearest(item, names)}")
        place = names.index(item) if isinstance(item, str) else item
        positions.append(whole_number(place, "A position in parm, which counts from 0,", 0, len(names) - 1))
    return np.array(positions, np.int64)


def _table(model: Estimates, positions: Ints, limits: Floats, percentages: Iterable[str]) -> NumberTable:
    columns = {f"{percentage} %": values for percentage, values in zip(percentages, limits.T, strict=True)}
    if len(columns) < 2:
        raise InputError("level is so near 0 that both limits are the estimate.")
    return NumberTable.of("", columns, model.coefficients.index[positions])


def _wald(model: Estimates, parm: Coefficients, level: float, df: float) -> NumberTable:
    from scipy.special import stdtrit

    estimates = model.coefficients
    positions = _positions(parm, list(estimates.index))
    tails = np.array([1 - level, 1 + level]) / 2
    errors = np.full(len(estimates), np.nan)
    errors[model.kept] = np.sqrt(np.diagonal(model.covariance()))
    limits = estimates.to_numpy()[:, None] + errors[:, None] * stdtrit(df, tails)
    return _table(model, positions, limits[positions], format_numbers(100 * tails, 3))


@checks_names
def confint(model: Estimates, parm: Coefficients = None, level: float = 0.95) -> NumberTable:
    """R's `confint`: t intervals for an `lm`, profile likelihood ones for a `glm`, and Wald ones for `coxph`.

    Parameters
    ----------
    model : a model from `lm`, `glm` or `coxph`
        The intervals take its terms as given, so they are too narrow after a search on the same rows.
    parm : names or 0-based positions, optional
        The coefficients. The default is all.
    level : float, default 0.95
        The confidence level.

    Returns
    -------
    NumberTable
        A DataFrame with a row for each coefficient, and the lower and upper limits under R's labels. A limit is NaN
        if the coefficient is aliased, or if the profile never falls that far, as when classes are separated.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.confint(cw.glm("y ~ x", "poisson", {"x": [1, 2, 3, 4], "y": [3, 5, 6, 9]}), "x").round(2).to_dict("list")
    {'2.5 %': [-0.03], '97.5 %': [0.74]}
    """
    level = confidence_level(level, "level")
    # A model read from R's file says which it is, and a Cox model is neither.
    is_lm = model.recipe.kind.least_squares if isinstance(model, FormulaModel) else getattr(model, "is_lm", None)
    if is_lm is None:
        return confint_default(model, parm, level)
    if is_lm:
        return _wald(model, parm, level, model.nobs - model.rank)
    if not isinstance(model, FormulaModel):
        raise InputError("model came from R, and profiling has to refit it. Fit it with glm, or use confint_default.")
    from cvwrapr_py.regression.profiles import profile_limits

    positions, kept = _positions(parm, model.problem.design.names), model.fit.solution.kept
    limits, known = np.full((len(positions), 2), np.nan), np.isin(positions, kept)
    with warning_once():
        limits[known] = profile_limits(model, np.searchsorted(kept, positions[known]), level)
    return _table(model, positions, limits, [f"{round(50 * (1 + side * level), 1):g}" for side in (-1, 1)])


@checks_names
def confint_default(model: Estimates, parm: Coefficients = None, level: float = 0.95) -> NumberTable:
    """R's `confint.default`: each estimate, less and plus a normal quantile times its standard error.

    Parameters
    ----------
    model : a model from `lm`, `glm` or `coxph`
        The fitted model.
    parm : names or 0-based positions, optional
        The coefficients. The default is all.
    level : float, default 0.95
        The confidence level.

    Returns
    -------
    NumberTable
        A DataFrame like that of `confint`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.confint_default(cw.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [3, 5, 6, 9]}), "x")
         2.5 %   97.5 %
    x 1.381442 2.418558
    """
    return _wald(any_estimates(model), parm, confidence_level(level, "level"), np.inf)
