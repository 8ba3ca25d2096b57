"""How unusual each row is, and how far it moves the fit."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names, choice, flag, whole_number
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.errors import FitWarning, InputError, warn
from cvwrapr_py.formula.rewriting import spelled_out
from cvwrapr_py.formula.values import Labels
from cvwrapr_py.plotting.diagnostics import Cases, Cells, plot_diagnostics
from cvwrapr_py.regression.least_squares import column_norms
from cvwrapr_py.regression.model import FormulaModel, as_model

if TYPE_CHECKING:
    from cvwrapr_py.plotting.axes import Titles


class _Influence(NamedTuple):
    """The rows of positive weight. Both kinds of residual are weighted, and for an `lm` they are the same."""

    model: FormulaModel
    index: pd.Index
    hat: Floats
    deviance: Floats
    pearson: Floats

    @classmethod
    def of(cls, model: FormulaModel) -> _Influence:
        used, hat = as_model(model).problem.response.prior > 0, model.hatvalues()
        deviance, pearson = (model.residuals_of(kind).to_numpy()[used] for kind in ("deviance", "pearson"))
        # A row with a coefficient of its own has leverage 1, whatever rounding makes of it.
        leverages = np.where(hat > 1 - 1e-12, 1.0, hat)[used]
        return cls(model, hat.index[used], leverages, deviance, pearson)

    @property
    def free(self) -> Floats:
        """1 less the leverage, and NaN where the other rows say nothing of a row."""
        return np.where(self.hat < 1, 1 - self.hat, np.nan)

    def standardised(self, residuals: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return residuals / np.sqrt(self.model.dispersion * self.free)

    def cooks_distances(self) -> Floats:
        with np.errstate(all="ignore"):
            return self.standardised(self.pearson) ** 2 * self.hat / self.free / self.model.rank

    def sigmas(self) -> Floats:
        """The residual standard error of a fit without each row."""
        df = self.model.df_residual - 1 if self.model.df_residual > 1 else np.nan
        with np.errstate(all="ignore"):
            return np.sqrt((self.deviance @ self.deviance - self.deviance**2 / self.free) / df)

    def moves(self) -> Floats:
        """(rows, coefficients that are not aliased): the estimates, less those without each row."""
        model, solution = self.model, self.model.solution
        roots = 1.0 if model.fit.weights is None else np.sqrt(model.fit.weights)
        whitened = (solution.whiten(model.problem.xt) * roots)[:, model.problem.response.prior > 0]
        return (solution.inverse() @ whitened * self.deviance / self.free).T

    def frame(self, values: Floats) -> pd.DataFrame:
        names = self.model.coefficients.index[self.model.kept]
        return pd.DataFrame(np.where(np.isinf(values), np.nan, values), self.index, names)

    def series(self, values: Floats) -> pd.Series:
        return pd.Series(np.where(np.isinf(values), np.nan, values), self.index)


@checks_names
def hatvalues(model: FormulaModel) -> pd.Series:
    """R's `hatvalues`: each row's leverage, which is the share of its own response in its fitted value.

    Parameters
    ----------
    model : FormulaModel
        From `lm` or `glm`. A `glm` uses its working weights.

    Returns
    -------
    pandas.Series
        Indexed as the rows that were fitted, without those of zero weight.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.hatvalues(cw.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [3, 5, 6, 9]})).round(3).tolist()
    [0.7, 0.3, 0.3, 0.7]
    """
    rows = _Influence.of(model)
    return rows.series(rows.hat)


@checks_names
def rstandard(
    model: FormulaModel, type: Literal["sd.1", "predictive", "deviance", "pearson"] | None = None
) -> pd.Series:
    """R's `rstandard`: each residual over its standard error.

    Parameters
    ----------
    model : FormulaModel
        From `lm` or `glm`.
    type : str, optional
        For an `lm`, "sd.1" (the default), or "predictive" for each row's error when it is left out of the fit.
        For a `glm`, the residuals to use: "deviance" (the default) or "pearson".

    Returns
    -------
    pandas.Series
        Indexed as `hatvalues` is, and NaN where the leverage is 1.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.rstandard(cw.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [3, 5, 6, 9]})).round(3).tolist()
    [0.309, 0.404, -1.414, 1.234]
    """
    rows = _Influence.of(model)
    types = ("sd.1", "predictive") if model.recipe.kind.least_squares else ("deviance", "pearson")
    kind = types[0] if type is None else choice(type, "type", types)
    if kind == "predictive":
        return rows.series(rows.pearson / rows.free)
    return rows.series(rows.standardised(rows.deviance if kind == "deviance" else rows.pearson))


@checks_names
def rstudent(model: FormulaModel) -> pd.Series:
    """R's `rstudent`: each residual over the standard error that a fit without its row would give it.

    Parameters
    ----------
    model : FormulaModel
        From `lm` or `glm`. For a `glm` the values are Williams's (1987) approximation.

    Returns
    -------
    pandas.Series
        Indexed as `hatvalues` is, and NaN where the leverage is 1.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.rstudent(cw.lm("y ~ x", {"x": [1, 2, 3, 4, 5], "y": [3, 5, 6, 9, 9]})).round(3).tolist()
    [-0.365, 0.272, -0.535, 4.082, -1.604]
    """
    rows = _Influence.of(model)
    with np.errstate(all="ignore"):
        values = np.sign(rows.deviance) * np.sqrt(rows.deviance**2 + rows.hat * rows.pearson**2 / rows.free)
        if not model.problem.response.has_unit_dispersion:
            values /= rows.sigmas()
    return rows.series(values)


@checks_names
def cooks_distance(model: FormulaModel) -> pd.Series:
    """R's `cooks.distance`: how far the coefficients would move, for their precision, without each row.

    Parameters
    ----------
    model : FormulaModel
        From `lm` or `glm`. For a `glm` the move is approximated by one iteration.

    Returns
    -------
    pandas.Series
        Indexed as `hatvalues` is, and NaN where the leverage is 1.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.cooks_distance(cw.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [3, 5, 6, 9]})).round(3).tolist()
    [0.111, 0.035, 0.429, 1.778]
    """
    rows = _Influence.of(model)
    return rows.series(rows.cooks_distances())


@checks_names
def dffits(model: FormulaModel) -> pd.Series:
    """R's `dffits`: how far each row moves its own fitted value, in standard errors.

    Parameters
    ----------
    model : FormulaModel
        From `lm` or `glm`. For a `glm` it is R's approximation from the deviance residuals.

    Returns
    -------
    pandas.Series
        Indexed as `hatvalues` is, and NaN where the leverage is 1.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.dffits(cw.lm("y ~ x", {"x": [1, 2, 3, 4, 5], "y": [3, 5, 6, 9, 9]})).round(3).tolist()
    [-0.447, 0.178, -0.267, 2.673, -1.964]
    """
    rows = _Influence.of(model)
    with np.errstate(all="ignore"):
        return rows.series(rows.deviance * np.sqrt(rows.hat) / (rows.sigmas() * rows.free))


@checks_names
def dfbeta(model: FormulaModel) -> pd.DataFrame:
    """R's `dfbeta`: how far each row moves each coefficient.

    Parameters
    ----------
    model : FormulaModel
        From `lm` or `glm`. For a `glm` it is R's approximation from the deviance residuals.

    Returns
    -------
    pandas.DataFrame
        Indexed as `hatvalues` is, with a column for each coefficient that is not aliased. NaN where the leverage is 1.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.dfbeta(cw.lm("y ~ x", {"x": [1, 2, 3, 4, 5], "y": [3, 5, 6, 9, 9]})).loc[4].round(3).tolist()
    [0.6, -0.3]
    """
    rows = _Influence.of(model)
    return rows.frame(rows.moves())


@checks_names
def dfbetas(model: FormulaModel) -> pd.DataFrame:
    """R's `dfbetas`: how far each row moves each coefficient, in standard errors.

    Parameters
    ----------
    model : FormulaModel
        From `lm` or `glm`. For a `glm` it is R's approximation from the deviance residuals.

    Returns
    -------
    pandas.DataFrame
        Indexed as `hatvalues` is, with a column for each coefficient that is not aliased. NaN where the leverage is 1.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.dfbetas(cw.lm("y ~ x", {"x": [1, 2, 3, 4, 5], "y": [3, 5, 6, 9, 9]})).loc[4].round(3).tolist()
    [0.967, -1.604]
    """
    rows = _Influence.of(model)
    errors = np.outer(rows.sigmas(), column_norms(model.solution.inverse().T))
    with np.errstate(all="ignore"):
        return rows.frame(rows.moves() / errors)


def _cells(model: FormulaModel) -> Cells | None:
    """Each row's combination of the factors' levels, with the first factor varying slowest."""
    problem = model.problem
    factors = {i: value for i, value in sorted(problem.frame.values.items()) if i and isinstance(value, Labels)}
    if not factors:
        return None
    sizes = [len(factor.levels) for factor in factors.values()]
    codes = np.ravel_multi_index(tuple(factor.array for factor in factors.values()), sizes)
    first, width = min(factors), int(np.prod(sizes[1:]))
    return Cells(codes[problem.response.prior > 0], problem.terms.names[first], factors[first].levels, width)


def plot_model(
    model: FormulaModel,
    which: int | Sequence[int],
    id_n: int,
    labels_id: Sequence[object] | None,
    add_smooth: bool,
    ax: Any,
    titles: Titles,
) -> Any:
    """See `FormulaModel.plot`."""
    panels = sorted({whole_number(number, "which", 1, 6) for number in np.ravel(which).tolist()})
    if not panels:
        raise InputError("which must name at least one of the panels 1 to 6.")
    rows, is_lm = _Influence.of(model), model.recipe.kind.least_squares
    used = model.problem.response.prior > 0
    if labels_id is not None and len(labels_id) != len(used):
        raise InputError(f"labels_id has {len(labels_id)} labels, but the model was fitted on {len(used)} rows.")
    labels = rows.index if labels_id is None else np.asarray(labels_id, object)[used]
    if panels != [1] and (not model.df_residual or not model.deviance):
        raise InputError("model fits every row exactly, so its residuals cannot be standardised.")
    if panels != [1] and len(alone := np.flatnonzero(rows.hat == 1)):
        listed = ", ".join(map(str, labels[alone[:10]])) + (" and others" if len(alone) > 10 else "")
        warn(FitWarning(f"Rows with leverage one have no standardised residual, and are not drawn: {listed}."))
    is_balanced = np.ptp(rows.hat) <= 1e-10 * rows.hat.mean()
    cases = Cases(
        is_glm=not is_lm,
        rank=model.rank,
        labels=labels,
        predicted=model.fit.eta[used],
        residuals=model.residuals_of("response").to_numpy()[used] if is_lm else rows.pearson,
        standardised=rows.standardised(rows.pearson),
        deviance=rows.standardised(rows.deviance),
        hat=rows.hat,
        cook=rows.cooks_distances(),
        cells=_cells(model) if is_balanced else None,
    )
    caption = f"{model.recipe.kind.name}({spelled_out(model.recipe.formula)})"
    count, smooth = whole_number(id_n, "id_n"), flag(add_smooth, "add_smooth")
    return plot_diagnostics(cases, panels, count, smooth, caption, ax, titles)
