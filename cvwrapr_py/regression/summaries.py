"""R's `summary` of a formula model."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import number
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.printing import figure, format_column, format_numbers, named_vector
from cvwrapr_py.base.result import Result
from cvwrapr_py.base.storage import LeftOutError
from cvwrapr_py.errors import FitWarning, InputError, warn
from cvwrapr_py.formula.values import quantiles
from cvwrapr_py.regression.layout import coefficient_table, p_values, rounded_figure
from cvwrapr_py.regression.least_squares import column_norms
from cvwrapr_py.regression.model import FormulaModel
from cvwrapr_py.regression.number_table import NumberTable
from cvwrapr_py.regression.printouts import dropped_line

if TYPE_CHECKING:
    from cvwrapr_py.rds.models.linear import RLinearModel

_NAMES = {s: ["Estimate", "Std. Error", f"{s} value", f"Pr(>|{s}|)"] for s in "tz"}


class FStatistic(NamedTuple):
    value: float
    numdf: int
    dendf: int


@dataclass(frozen=True, eq=False, repr=False)
class Summary(Result):
    model: FormulaModel | RLinearModel
    known_dispersion: float | None = None

    def at_dispersion(self, dispersion: float | None) -> Self:
        """With the user's dispersion taken as known, if there is one."""
        if dispersion is None:
            return self
        if isinstance(self, LmSummary):
            raise InputError("dispersion is for a glm. Fit this model with glm to take its variance as known.")
        return replace(self, known_dispersion=number(dispersion, "dispersion", 0))

    @functools.cached_property
    def dispersion(self) -> float:
        return self.model.dispersion if self.known_dispersion is None else self.known_dispersion

    @property
    def df(self) -> tuple[int, int, int]:
        """The rank, the residual degrees of freedom, and the number of columns."""
        return self.model.rank, self.model.df_residual, len(self.model.solution.coefficients)

    def _tests(self) -> tuple[str, Floats]:
        """The statistic's letter, and the table's columns."""
        model, solution = self.model, self.model.solution
        estimates, inverse = solution.coefficients[solution.kept], solution.inverse()
        name = "z" if model.has_unit_dispersion or self.known_dispersion is not None else "t"
        with np.errstate(all="ignore"):
            errors = np.sqrt(self.dispersion) * column_norms(inverse.T)
            ratios = estimates / errors
        if name == "z":  # SciPy takes longer to load than a small script to run
            tails = np.array([math.erfc(abs(ratio) / math.sqrt(2)) / 2 for ratio in ratios])
        else:
            from scipy.special import stdtr

            tails = stdtr(model.df_residual, -np.abs(ratios))
        values = np.full((4, len(solution.coefficients)), np.nan)
        values[:, solution.kept] = estimates, errors, ratios, 2 * tails
        return name, values

    def to_frame(self) -> pd.DataFrame:
        """Estimates and their tests, with a row of NaN for an aliased column."""
        name, values = self._tests()
        return pd.DataFrame(values.T, self.model.coefficients.index, _NAMES[name])

    @property
    def coefficients(self) -> pd.DataFrame:
        """As in R, aliased columns are left out."""
        return NumberTable(self.to_frame().iloc[self.model.solution.kept])

    def coef(self) -> pd.DataFrame:
        return self.coefficients

    @property
    def cov_unscaled(self) -> pd.DataFrame:
        """The covariance of the coefficients that are not aliased, at a dispersion of 1."""
        solution = self.model.solution
        inverse, names = solution.inverse(), self.model.coefficients.index[solution.kept]
        return pd.DataFrame(inverse @ inverse.T, names, names)

    def _coefficient_lines(self, digits: int) -> str:
        rank, _, count = self.df
        if not count:
            return "No Coefficients"
        note = f" ({count - rank} not defined because of singularities)" if rank < count else ""
        name, values = self._tests()
        rows = self.model.coefficients.index.tolist()
        return f"Coefficients:{note}\n{coefficient_table(rows, _NAMES[name], values, digits)}"


class LmSummary(Summary):
    """The summary of an `lm`: `coefficients`, `residuals`, `sigma`, `r_squared`, `adj_r_squared` and `fstatistic`."""

    @classmethod
    def of(cls, model: FormulaModel) -> LmSummary:
        if model.dispersion < 1e-30 * (model.fit.mu @ model.fit.mu) / len(model.fit.mu):
            warn(FitWarning("The fit is essentially perfect, so its summary may be unreliable."))
        return cls(model)

    @property
    def residuals(self) -> pd.Series:
        """As in R, they are times the roots of any weights."""
        return self.model.residuals_of("pearson")

    @property
    def sigma(self) -> float:
        return float(np.sqrt(self.dispersion))

    @functools.cached_property
    def _explained(self) -> np.float64:
        """The sum of squares that the terms explain, beyond the intercept and any offset."""
        effects = self.model.solution.effects[int(self.model.has_intercept) :]
        return np.float64(effects @ effects)

    @functools.cached_property
    def r_squared(self) -> float:
        with np.errstate(all="ignore"):
            return float(self._explained / (self._explained + self.model.deviance))

    @property
    def adj_r_squared(self) -> float:
        model = self.model
        return 1 - (1 - self.r_squared) * model.df_null / model.df_residual if model.df_residual else np.nan

    @property
    def fstatistic(self) -> FStatistic | None:
        if not (df := self.model.df_null - self.model.df_residual):
            return None
        with np.errstate(all="ignore"):
            return FStatistic(float(self._explained / df / self.dispersion), df, self.model.df_residual)

    def _residual_lines(self, digits: int) -> str:
        model = self.model
        try:
            residuals, weights = self.residuals, model.prior_weights.to_numpy()
        except LeftOutError:
            return "Residuals: they had been removed from the model."
        if model.df_residual > 5:
            quartiles = quantiles(residuals.to_numpy(), np.arange(5) / 4).tolist()
            cells = format_numbers(map(float, format_column(quartiles, digits + 1)), digits)
            body = named_vector(["Min", "1Q", "Median", "3Q", "Max"], cells)
        elif model.df_residual:
            numbered = model.has_row_numbers
            body = named_vector(
                list(map(str, residuals.index + 1 if numbered else residuals.index)), format_numbers(residuals, digits)
            )
        else:
            body = f"ALL {model.rank} residuals are 0: no residual degrees of freedom!"
        return f"{'Weighted ' * bool(np.count_nonzero(weights != weights[0]))}Residuals:\n{body}"

    def _printout(self, digits: int) -> str:
        from scipy.special import fdtrc

        model = self.model
        text = (
            f"\nCall:\n{model.call_text}\n\n{self._residual_lines(digits)}\n\n{self._coefficient_lines(digits)}\n\n"
            f"Residual standard error: {rounded_figure(self.sigma, digits)} on {model.df_residual} degrees of freedom\n"
            f"{dropped_line(model.n_dropped)}"
        )
        if (f := self.fstatistic) is None:
            return text
        plain, adjusted, value = (
            f"{v:{digits + 1}.{digits}g}".replace("nan", "NaN").replace("inf", "Inf")
            for v in (self.r_squared, self.adj_r_squared, f.value)
        )
        p = p_values([float(fdtrc(f.numdf, f.dendf, f.value))], digits)[0]
        return (
            f"{text}Multiple R-squared:  {plain},\tAdjusted R-squared:  {adjusted} \n"
            f"F-statistic: {value} on {f.numdf} and {f.dendf} DF,  p-value: {p}\n"
        )


class GlmSummary(Summary):
    """The summary of a `glm`: `coefficients`, `dispersion`, the deviances, their degrees of freedom and `aic`."""

    deviance = property(lambda self: self.model.deviance)
    null_deviance = property(lambda self: self.model.null_deviance)
    df_residual = property(lambda self: self.model.df_residual)
    df_null = property(lambda self: self.model.df_null)
    aic = property(lambda self: self.model.aic)
    iter = property(lambda self: self.model.iter)
    deviance_resid = property(lambda self: self.model.residuals_of("deviance"))
    cov_scaled = property(lambda self: self.dispersion * self.cov_unscaled)

    def _printout(self, digits: int) -> str:
        model = self.model
        deviances = format_numbers([model.null_deviance, model.deviance], max(5, digits + 1))
        width, df_width = max(map(len, deviances)), len(str(model.df_null))
        rows = zip(("    Null", "Residual"), deviances, (model.df_null, model.df_residual), strict=True)
        return (
            f"\nCall:\n{model.call_text}\n\n{self._coefficient_lines(digits)}\n\n"
            f"(Dispersion parameter for {model.family_name} family taken to be {figure(self.dispersion)})\n\n"
            + "".join(
                f"{name} deviance: {v:>{width}}  on {df:{df_width}}  degrees of freedom\n" for name, v, df in rows
            )
            + f"{dropped_line(model.n_dropped)}AIC: {figure(model.aic, max(4, digits + 1), 'NA')}\n\n"
            f"Number of Fisher Scoring iterations: {model.iter}\n"
        )
