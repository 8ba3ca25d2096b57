"""R's `lm` and `glm` objects."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names, choice, flag, number
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.errors import FitWarning, InputError, warn
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.families.links import LINKS, Link
from cvwrapr_py.formula.row_arguments import row_argument, row_numbers
from cvwrapr_py.rds.families import BY_POWER, read_family
from cvwrapr_py.rds.models.design import checked_design, usable
from cvwrapr_py.rds.models.saved import SavedModel, common_parts, own_class, present
from cvwrapr_py.rds.records import RObject, Unsupported, floats, scalar
from cvwrapr_py.regression.least_squares import Solution
from cvwrapr_py.regression.likelihood import SCALED
from cvwrapr_py.regression.prediction import Prediction, interval_frame, warn_aliased
from cvwrapr_py.regression.printouts import glm_text, lm_text
from cvwrapr_py.regression.summaries import GlmSummary, LmSummary

_RESIDUALS = ("deviance", "pearson", "working", "response")


@dataclass(frozen=True, eq=False, repr=False)
class RLinearModel(SavedModel):
    """An `lm` or `glm` that R fitted, from `read_rds`. It predicts from raw rows, prints and summarises as in R.

    It works with `coef`, `vcov`, `fitted`, `residuals`, `deviance`, `logLik`, `AIC`, `BIC` and `nobs`. A field that had
    been removed to make the file smaller is named when something needs it. To refit or resample the model, pass its
    `formula` and the data to `lm` or `glm`.
    """

    @property
    def is_lm(self) -> bool:
        return "family name" not in self.parts

    @property
    def family_name(self) -> str:
        return self.parts.get("family name", "gaussian")

    @property
    def family(self) -> Family:
        if "family" not in self.parts:
            raise InputError(f"The model's family {self.family_name!r} is R code, which is never run here.")
        return self.parts["family"]

    @property
    def link(self) -> Link:
        name = self.parts.get("link", "identity")
        if name not in LINKS:
            raise InputError(f"The model's link {name!r} is R code, which is never run here. Use type='link'.")
        return LINKS[name]

    @functools.cached_property
    def solution(self) -> Solution:
        estimates = self.parts["coefficients"].to_numpy()
        kept = np.flatnonzero(~np.isnan(estimates))
        triangle = self.part("qr")[:, : len(kept)] if len(kept) else np.zeros((0, 0))
        return Solution(np.nan_to_num(estimates), kept, triangle, triangle @ estimates[kept])

    @property
    def has_intercept(self) -> bool:
        return "(Intercept)" in self.parts["coefficients"].index

    @property
    def has_unit_dispersion(self) -> bool:
        """MASS's `glm.nb` has estimated theta in place of a dispersion."""
        return self.family_name in ("binomial", "poisson") or "theta" in self.parts

    @property
    def has_row_numbers(self) -> bool:
        return "rows" not in self.parts or self.parts["rows"].dtype.kind == "i"

    @property
    def df_residual(self) -> int:
        return int(self.part("df.residual"))

    @property
    def nobs(self) -> int:
        return self.df_residual + self.rank

    @property
    def df_null(self) -> int:
        return self.nobs - self.has_intercept

    @property
    def null_deviance(self) -> float:
        return self.part("null.deviance")

    @property
    def deviance(self) -> float:
        if "deviance" in self.parts or not self.is_lm:
            return self.part("deviance")
        return float(np.square(self.residuals_of("pearson")).sum())

    @property
    def dispersion(self) -> float:
        if self.has_unit_dispersion:
            return 1.0
        if not self.df_residual:
            return math.nan
        if self.is_lm or (self.family_name, self.parts["link"]) == ("gaussian", "identity"):
            return self.deviance / self.df_residual
        weights = self.part("weights")
        return float(weights[weights > 0] @ np.square(self.part("residuals")[weights > 0])) / self.df_residual

    @property
    def parameter_count(self) -> int:
        return self.rank + (self.family_name in SCALED or "theta" in self.parts)

    @property
    def log_likelihood(self) -> float:
        if not self.is_lm:
            return self.parameter_count - self.part("aic") / 2
        weights, n = self.parts.get("weights", np.ones(1)), self.nobs
        return float(np.log(weights[weights > 0]).sum() - n * (np.log(2 * np.pi * self.deviance / n) + 1)) / 2

    @property
    def fitted_values(self) -> pd.Series:
        return self.by_row(self.part("fitted.values"))

    @property
    def linear_predictors(self) -> pd.Series:
        return self.by_row(self.part("fitted.values" if self.is_lm else "linear.predictors"))

    @property
    def prior_weights(self) -> pd.Series:
        if self.is_lm:
            return self.by_row(self.parts.get("weights", np.ones(len(self.part("residuals")))))
        return self.by_row(self.part("prior.weights"))

    @property
    def residuals(self) -> pd.Series:
        return self.residuals_of("working")

    def residuals_of(self, type: str | None) -> pd.Series:
        """See `residuals`."""
        default = "response" if self.is_lm else "deviance"
        kind = default if type is None else choice(type, "type", _RESIDUALS)
        if kind == "working" or (self.is_lm and kind == "response"):
            return self.by_row(self.part("residuals"))
        prior = self.prior_weights.to_numpy()
        if self.is_lm:
            return self.by_row(self.part("residuals") * np.sqrt(prior))
        y, mu = self.part("y"), self.part("fitted.values")
        if kind == "response":
            return self.by_row(y - mu)
        if kind == "pearson":
            return self.by_row((y - mu) * np.sqrt(prior / self.family.variance(mu)))
        return self.by_row(np.sign(y - mu) * np.sqrt(np.maximum(prior * self.family.unit_deviance(y, mu), 0)))

    def covariance(self) -> Floats:
        inverse = self.solution.inverse()
        return self.dispersion * (inverse @ inverse.T)

    @checks_names
    def summary(self, dispersion: float | None = None) -> LmSummary | GlmSummary:
        """Standard errors and tests, printed as in R.

        Parameters
        ----------
        dispersion : float, optional
            For a `glm`, a dispersion to take as known, in place of the family's or the estimate. It gives z tests.
        """
        self.covariance()  # which names a field that is lacking now, and not when the summary is printed
        found = LmSummary(self) if self.is_lm else GlmSummary(self)
        return found.at_dispersion(dispersion)

    def _printout(self, digits: int) -> list[str]:
        has_deviances = {"df.residual", "null.deviance", "deviance", "aic"} <= set(self.parts)
        return [glm_text(self, digits) if has_deviances and not self.is_lm else lm_text(self, digits)]

    def _linear_predictor(self, x: Floats) -> Floats:
        """It warns if new rows do not share the relations that made some columns aliased."""
        estimates = self.parts["coefficients"]
        aliased = estimates.isna().to_numpy()
        doubtful = aliased[aliased]
        if aliased.any() and "qr" in self.parts:
            relations = self.solution.inverse() @ self.parts["qr"][:, self.rank :]
            gaps = np.abs(x[:, aliased] - x[:, ~aliased] @ relations)
            doubtful = (gaps > 1e-6 * (1 + np.abs(x[:, ~aliased]) @ np.abs(relations))).any(axis=0)
        if doubtful.any():
            warn_aliased(estimates.index[aliased][doubtful.argmax()])
        return x @ estimates.fillna(0).to_numpy()

    @checks_names
    @np.errstate(all="ignore")
    def predict(
        self,
        newdata: Any = None,
        type: Literal["link", "response"] = "link",
        *,
        se_fit: bool = False,
        interval: Literal["none", "confidence", "prediction"] = "none",
        level: float = 0.95,
        offset: Any = None,
        weights: Any = None,
    ) -> Any:
        """R's `predict`, with the model's own levels, contrasts and bases.

        Parameters
        ----------
        newdata : table, optional
            New rows, with the columns that the formula reads. By default, the stored values of the fitted rows.
        type : {"link", "response"}, default "link"
            The scale of the predictions.
        se_fit : bool, default False
            Whether to give standard errors too.
        interval : {"none", "confidence", "prediction"}, default "none"
            For an `lm`, an interval for the mean or for a new response.
        level : float, default 0.95
            The interval's level.
        offset : array-like or str, optional
            The new rows' values of the call's argument `offset`, if `newdata` does not give them.
        weights : array-like, str or float, optional
            The new rows' weights, for a prediction interval.

        Returns
        -------
        ndarray, DataFrame or Prediction
            A value for each row, which is NaN if the row lacks something. An interval gives a frame of `fit`, `lwr`
            and `upr`. With `se_fit`, the result has the fields `fit`, `se_fit`, `df` and `residual_scale`.
        """
        on_response, se_fit = choice(type, "type", ("link", "response")) == "response", flag(se_fit, "se_fit")
        has_interval = choice(interval, "interval", ("none", "confidence", "prediction")) != "none"
        if has_interval and not self.is_lm:
            raise InputError("interval is for an lm. For a glm, use se_fit=True on the link scale.")
        if newdata is None:
            if se_fit or has_interval or offset is not None:
                raise InputError("se_fit, interval and offset need newdata, for a model that R fitted.")
            return (self.fitted_values if on_response else self.linear_predictors).to_numpy(copy=True)
        design = usable(self.design)
        table = design.table(newdata)
        x = design.matrix(table)
        eta = self._linear_predictor(x) + design.total_offset(table, offset)
        values = self.link.linkinv(eta) if on_response else eta
        if not se_fit and not has_interval:
            return values
        errors = np.sqrt(self.dispersion * np.square(x[:, self.solution.kept] @ self.solution.inverse()).sum(axis=1))
        errors = np.where(np.isnan(eta), np.nan, errors * np.abs(self.link.mu_eta(eta)) if on_response else errors)
        result: Any = values
        if has_interval:
            noise = self.dispersion / self._new_weights(weights, table) if interval == "prediction" else 0
            result = interval_frame(values, np.square(errors) + noise, self.df_residual, level, table.index.copy())
        return Prediction(result, errors, self.df_residual, math.sqrt(self.dispersion)) if se_fit else result

    def _new_weights(self, given: Any, table: Any) -> Any:
        if given is None and "weights" in self.parts:
            warn(FitWarning("The fit is weighted, but the new rows are taken to have weight 1. Pass weights=."))
        if given is None or isinstance(given, int | float):
            return 1.0 if given is None else number(given, "weights", 0)
        return row_numbers(row_argument(given, "weights", table), "weights", table, {})


def _triangle(fields: dict[str, Any], estimates: pd.Series) -> dict[str, Floats]:
    """The first rows of R of the QR, whose columns are those that are kept and then the aliased ones."""
    packed = present(fields["qr"].fields if fields.get("qr") else {}, floats, "qr").get("qr")
    matrix = present(fields, floats, "R").get("R") if packed is None else packed
    if matrix is None or matrix.shape[1:] != estimates.shape:
        return {}
    return {"qr": np.triu(matrix[: estimates.count()])}


def _family_parts(record: RObject) -> dict[str, Any]:
    """Prediction needs only the link, so a family that is R's code, or that has lost its functions, will do."""
    link = record.fields["link"].value[0]
    parts = {"family name": record.fields["family"].value[0], "link": BY_POWER.get(link, link)}
    try:
        return parts | {"family": read_family(record)}
    except (Unsupported, KeyError):
        return parts


def read_linear(record: RObject) -> RLinearModel:
    own_class(record, {"lm", "aov", "glm", "negbin"})
    fields = record.fields
    if fields.get("coefficients") is None:
        raise InputError("It lacks 'coefficients', which prediction needs.")
    parts = common_parts(fields)
    parts |= present(fields, scalar, "df.residual", "deviance", "null.deviance", "aic", "iter", "theta")
    by_row = ("residuals", "fitted.values", "linear.predictors", "weights", "prior.weights", "y")
    parts |= present(fields, lambda item: floats(item).ravel(), *by_row) | _triangle(fields, parts["coefficients"])
    if "glm" in record.classes:
        unknown = {"family name": "unknown", "link": "that had been removed with the family"}
        parts |= _family_parts(fields["family"]) if fields.get("family") else unknown
    return RLinearModel(parts, checked_design(fields, parts["coefficients"].index.tolist()), record)
