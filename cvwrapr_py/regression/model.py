"""A fitted `lm`, `glm` or `stepAIC` model."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, cast, overload

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names, choice
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.inputs import TableLike
from cvwrapr_py.errors import InputError, InputTypeError, holding_warnings
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.regression.fitted_model import FittedModel
from cvwrapr_py.regression.fitting import fit, pearson_dispersion
from cvwrapr_py.regression.least_squares import Solution
from cvwrapr_py.regression.prediction import Prediction, predictions
from cvwrapr_py.regression.recipe import RowValues

if TYPE_CHECKING:
    from cvwrapr_py.regression.summaries import GlmSummary, LmSummary

_RESIDUALS = ("deviance", "pearson", "working", "response")


@dataclass(frozen=True, eq=False, repr=False)
class FormulaModel(FittedModel):
    """What `lm`, `glm` and `stepAIC` return. Fields have R's names, and each Series is the caller's own copy.

    Attributes
    ----------
    coefficients : Series
        NaN for an aliased column.
    fitted_values, linear_predictors, residuals, y, prior_weights : Series
        Indexed as the rows that were fitted. As in R, a `glm`'s field has the working residuals, and the function
        `residuals` gives its deviance residuals.
    weights : Series or None
        As in R, a `glm`'s working weights, or any weights of an `lm`.
    deviance, null_deviance, aic, dispersion : float
    rank, df_residual, df_null, iter, n_dropped : int
        `n_dropped` counts the rows that were dropped for missing values.
    converged : bool
    formula : str
    terms : tuple of str
    family : Family
    classes : tuple of str or None
        The labels of a binomial response, failure first.
    anova : AnovaTable
        The moves of the search, for a model from `stepAIC`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> model = cw.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [3, 5, 6, 9]})
    >>> model.coefficients.round(3).to_dict(), model.terms, round(model.deviance, 3)
    ({'(Intercept)': 1.0, 'x': 1.9}, ('x',), 0.7)
    """

    @property
    def family(self) -> Family:
        return self.recipe.family

    @property
    def family_name(self) -> str:
        return self.family.family

    @property
    def solution(self) -> Solution:
        return self.fit.solution

    @property
    def has_intercept(self) -> bool:
        return self.problem.terms.intercept

    @property
    def has_unit_dispersion(self) -> bool:
        return self.problem.response.has_unit_dispersion

    @property
    def has_row_numbers(self) -> bool:
        """Whether the rows have no labels of their own, so that R would print their numbers from 1."""
        return self.recipe.table.index.equals(pd.RangeIndex(self.recipe.table.n))

    @property
    def classes(self) -> tuple[str, ...] | None:
        """The labels of a binomial response. Predictions are the probability of not being the first."""
        return self.problem.classes

    @property
    def y(self) -> pd.Series:
        return self._by_row(self.problem.response.y)

    @property
    def prior_weights(self) -> pd.Series:
        return self._by_row(self.problem.response.prior)

    @property
    def weights(self) -> pd.Series | None:
        if self.fit.weights is not None:
            return self._by_row(self.fit.weights)
        return None if self.recipe.kind.least_squares else self.prior_weights

    @property
    def fitted_values(self) -> pd.Series:
        return self._by_row(self.fit.mu)

    @property
    def linear_predictors(self) -> pd.Series:
        return self._by_row(self.fit.eta)

    @property
    def residuals(self) -> pd.Series:
        return self.residuals_of("working")

    def residuals_of(self, type: str | None) -> pd.Series:
        """See `residuals`."""
        default = "response" if self.recipe.kind.least_squares else "deviance"
        kind = default if type is None else choice(type, "type", _RESIDUALS)
        response, found = self.problem.response, self.fit
        values = response.y - found.mu
        if kind == "working":
            values = response.working_residuals(found.eta, found.mu)
        elif kind == "pearson":
            values *= np.sqrt(response.prior / self.family.variance(found.mu))
        elif kind == "deviance":
            values = np.sign(values) * np.sqrt(np.maximum(response.prior * response.unit_deviances(found.mu), 0))
        return self._by_row(values)

    @checks_names
    def summary(self, dispersion: float | None = None) -> LmSummary | GlmSummary:
        """Standard errors and tests, printed as in R.

        Parameters
        ----------
        dispersion : float, optional
            For a `glm`, a dispersion to take as known, in place of the family's or the estimate. It gives z tests.
        """
        found = cast("LmSummary | GlmSummary", self.recipe.kind.summary(self))
        return found.at_dispersion(dispersion)

    def hatvalues(self) -> pd.Series:
        """R's `hatvalues`: each row's leverage, under the working weights. It is 0 for a row of zero weight."""
        squares = np.square(self.fit.solution.whiten(self.problem.xt)).sum(axis=0)
        return self._by_row(squares if self.fit.weights is None else squares * self.fit.weights)

    @property
    def deviance(self) -> float:
        return self.fit.deviance

    @property
    def nobs(self) -> int:
        return self.problem.response.count

    @property
    def df_residual(self) -> int:
        return self.nobs - self.rank

    @property
    def df_null(self) -> int:
        return self.nobs - self.problem.terms.intercept

    @functools.cached_property
    def null_deviance(self) -> float:
        response, intercept = self.problem.response, self.problem.terms.intercept
        n = len(response.y)
        if intercept and response.offset is not None:
            with holding_warnings(), contextlib.suppress(InputError):
                return fit(self.problem.xt[:1], response, self.recipe, eta=self.fit.eta).deviance
            return np.nan  # the intercept alone found no valid means, which should not keep the model from printing
        with np.errstate(all="ignore"):
            if intercept:
                return response.deviance(np.full(n, np.average(response.y, weights=response.weights)))
            return response.deviance(self.family.link.linkinv(response.plus_offset(np.zeros(n))))

    @property
    def dispersion(self) -> float:
        return pearson_dispersion(self.problem.response, self.fit)

    @functools.cached_property
    def log_likelihood(self) -> float:
        return self.problem.response.log_likelihood(self.fit.mu, self.deviance)

    def covariance(self) -> Floats:
        inverse = self.fit.solution.inverse()
        return self.dispersion * (inverse @ inverse.T)

    @overload
    def predict(
        self,
        newdata: TableLike | None = None,
        type: Literal["link", "response"] = "link",
        *,
        se_fit: Literal[False] = False,
        interval: Literal["none"] = "none",
        offset: RowValues | None = None,
    ) -> Floats: ...
    @overload
    def predict(
        self,
        newdata: TableLike | None = None,
        type: Literal["link", "response"] = "link",
        *,
        se_fit: bool = False,
        interval: Literal["none", "confidence", "prediction"] = "none",
        level: float = 0.95,
        offset: RowValues | None = None,
        weights: RowValues | None = None,
    ) -> Floats | pd.DataFrame | Prediction: ...
    @checks_names
    def predict(
        self,
        newdata: TableLike | None = None,
        type: Literal["link", "response"] = "link",
        *,
        se_fit: bool = False,
        interval: Literal["none", "confidence", "prediction"] = "none",
        level: float = 0.95,
        offset: RowValues | None = None,
        weights: RowValues | None = None,
    ) -> Floats | pd.DataFrame | Prediction:
        """R's `predict` for an `lm` or a `glm`.

        Parameters
        ----------
        newdata : table, optional
            New rows. By default, the rows that were fitted.
        type : {"link", "response"}, default "link"
            The linear predictor, or the mean.
        se_fit : bool, default False
            Whether to give standard errors too.
        interval : {"none", "confidence", "prediction"}, default "none"
            For an `lm`, an interval for the mean or for a new observation.
        level : float, default 0.95
            The interval's level.
        offset : array-like or str, optional
            The new rows' offset, if the model's own was an array.
        weights : float, array-like or str, optional
            The new rows' weights, for a prediction interval.

        Returns
        -------
        ndarray, DataFrame or Prediction
            A value for each row, which is NaN if the row lacks something. An interval makes that a frame of `fit`,
            `lwr` and `upr`. With `se_fit`, the result has the fields `fit`, `se_fit`, `df` and `residual_scale`.
        """
        return predictions(self.recipe, self.problem, self.fit, newdata, type, se_fit, interval, level, offset, weights)

    def plot(
        self,
        which: int | Sequence[int] = (1, 2, 3, 5),
        *,
        id_n: int = 3,
        labels_id: Sequence[object] | None = None,
        add_smooth: bool = True,
        ax: Any = None,
        **titles: str | None,
    ) -> Any:
        """R's diagnostic plots.

        Parameters
        ----------
        which : int or sequence of int, default (1, 2, 3, 5)
            The panels, by R's numbers: 1 residuals against fitted values, 2 Q-Q, 3 scale and location, 4 Cook's
            distances, 5 residuals against leverage, and 6 Cook's distance against leverage.
        id_n : int, default 3
            How many of the most extreme rows to label in each panel.
        labels_id : sequence, optional
            A label for each fitted row. The default is the data's index.
        add_smooth : bool, default True
            Whether to draw lowess curves.
        ax : matplotlib Axes, or an array of them, optional
            One for each panel.
        **titles : str
            `main`, `xlab` and `ylab`.

        Returns
        -------
        matplotlib Axes, or an array of them for several panels
        """
        from cvwrapr_py.regression.influence import plot_model

        return plot_model(self, which, id_n, labels_id, add_smooth, ax, titles)


def as_model(model: object, name: str = "model") -> FormulaModel:
    """For what only an `lm` or a `glm` has. `any_model` also takes a `coxph`."""
    if not isinstance(model, FormulaModel):
        raise InputTypeError(f"{name} must be a model from lm, glm or stepAIC, not a {type(model).__name__}.")
    return model
