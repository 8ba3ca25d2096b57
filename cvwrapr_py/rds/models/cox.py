"""R's `coxph` objects."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names, choice, confidence_level, flag
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.survival import grouping
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.values import Labels, as_labels, with_known_levels
from cvwrapr_py.rds.columns import column_values
from cvwrapr_py.rds.models.design import checked_design, usable
from cvwrapr_py.rds.models.saved import SavedModel, common_parts, own_class, present
from cvwrapr_py.rds.records import RObject, floats, scalar
from cvwrapr_py.rds.tables import surv
from cvwrapr_py.regression.cox.concordance import Concordance
from cvwrapr_py.regression.cox.prediction import CoxPrediction
from cvwrapr_py.regression.cox.summary import CoxSummary, model_text
from cvwrapr_py.survival.curves import Band, ConfType, Survfit, curve_names
from cvwrapr_py.survival.hazard import Baseline

_KEEP_X = "R stores them only for a model that was fitted with x = TRUE."


@dataclass(frozen=True, eq=False, repr=False)
class RCoxModel(SavedModel):
    """A `coxph` model that R fitted, from `read_rds`. It predicts from raw rows, prints and summarises as in R.

    It works with `coef`, `vcov`, `residuals`, `logLik`, `AIC`, `BIC` and `nobs`, and `survfit`. A
    field that had been removed to make the file smaller is named when something needs it.
    """

    @property
    def n(self) -> int:
        return int(self.part("n"))

    @property
    def nevent(self) -> int:
        return int(self.part("nevent"))

    @property
    def nobs(self) -> int:
        """As in R, the events."""
        return self.nevent

    @property
    def loglik(self) -> tuple[float, float]:
        values = self.part("loglik")
        return float(values[0]), float(values[-1])

    @property
    def log_likelihood(self) -> float:
        return self.loglik[1]

    @property
    def parameter_count(self) -> int:
        return self.rank

    @property
    def means(self) -> pd.Series:
        return pd.Series(self.part("means") if self.rank else [], self.coefficients.index, float, copy=True)

    @property
    def robust(self) -> bool:
        """Whether the variances are the sandwich estimate."""
        return "naive.var" in self.parts

    @property
    def score(self) -> float:
        return self.part("score")

    @property
    def wald_test(self) -> float:
        return self.part("wald.test")

    @property
    def robust_score(self) -> float:
        return self.part("rscore")

    @property
    def concordance(self) -> Concordance:
        """R's field ends with C and its standard error, after the counts of pairs."""
        *pairs, concordance, error = self.part("concordance").tolist()
        if len(pairs) != 5:
            raise InputError("The model's concordance is laid out as before survival 3.0, and is not read.")
        return Concordance(concordance, error**2, self.n, np.array([pairs]))

    @property
    def linear_predictors(self) -> pd.Series:
        return self.by_row(self.part("linear.predictors"))

    @property
    def fitted_values(self) -> pd.Series:
        return self.linear_predictors

    def residuals_of(self, type: str | None) -> pd.Series:
        """Only the martingale residuals are stored."""
        choice("martingale" if type is None else type, "type", ("martingale",))
        return self.by_row(self.part("residuals"))

    def _of_kept(self, name: str) -> Floats:
        size = len(self.coefficients)
        return self.part(name).reshape(size, size)[np.ix_(self.kept, self.kept)] if size else np.zeros((0, 0))

    def covariance(self) -> Floats:
        return self._of_kept("var")

    def naive_covariance(self) -> Floats:
        """The inverse of the information."""
        return self._of_kept("naive.var" if self.robust else "var")

    @checks_names
    def summary(self, conf_int: float = 0.95) -> CoxSummary:
        """Hazard ratios with their intervals at the level `conf_int`, and the tests of the whole model."""
        self.covariance()  # which names a field that is lacking now, and not when the summary is printed
        return CoxSummary(self, confidence_level(conf_int, "conf_int"))

    def _printout(self, digits: int) -> list[str]:
        return [model_text(self, digits)]

    def _strata_positions(self) -> list[int]:
        return [i for i, node in enumerate(usable(self.design).design.terms.variables) if grouping(node) == "strata"]

    @property
    def _has_strata_of_rows(self) -> bool:
        return "strata" in self.parts and len(self._strata_positions()) == 1

    def _strata(self) -> Labels:
        """Those of the training rows. R pads the labels of strata of several variables."""
        strata = self.parts["strata"]
        levels = tuple(", ".join(part.strip() for part in level.split(", ")) for level in strata.categories)
        return Labels(strata.codes.astype(np.int64), "factor", levels)

    def _strata_in(self, table: Table) -> Ints:
        """-1 where a new row lacks its stratum."""
        design, (position,) = usable(self.design), self._strata_positions()
        labels = as_labels(design.variable(position, table))
        return with_known_levels(labels, self._strata().levels, design.labels[position]).array

    def _stratum_means(self, table: Table) -> Floats:
        """The means of the training rows in each new row's stratum."""
        if "x" not in self.parts or not self._has_strata_of_rows or usable(self.design).has_offset:
            raise InputError(
                "R centres each row at the means of its stratum, which the file does not hold. Pass reference='sample' "
                "or 'zero', which shifts the rows of a stratum alike."
            )
        x, strata = self.parts["x"], self._strata().array
        weights = self.parts.get("weights", np.ones(len(x)))
        sums = np.array([np.bincount(strata, column * weights) for column in (np.ones(len(x)), *x.T)])
        means = np.vstack([(sums[1:] / sums[0]).T, np.full(x.shape[1], np.nan)])
        return means[self._strata_in(table)]

    @checks_names
    @np.errstate(all="ignore")
    def predict(
        self,
        newdata: Any = None,
        type: Literal["lp", "risk"] = "lp",
        *,
        se_fit: bool = False,
        reference: Literal["strata", "sample", "zero"] = "strata",
        offset: Any = None,
    ) -> Floats | CoxPrediction:
        """R's `predict`, with the model's own levels, contrasts and bases.

        Parameters
        ----------
        newdata : table, optional
            New rows, with the columns that the formula reads. By default, the rows that were fitted.
        type : {"lp", "risk"}, default "lp"
            The linear predictor, or its exponential. For survival at chosen times, use `survfit`.
        se_fit : bool, default False
            Whether to give standard errors too.
        reference : {"strata", "sample", "zero"}, default "strata"
            What has a linear predictor of 0: the means of a row's stratum, `means`, or columns of 0. The first needs
            a model with no strata, or one that was fitted with `x = TRUE`.
        offset : array-like or str, optional
            The new rows' values of the call's argument `offset`, if `newdata` does not give them.

        Returns
        -------
        ndarray or CoxPrediction
            A value for each row, which is NaN if the row lacks something. With `se_fit`, the result has the fields
            `fit` and `se_fit`.
        """
        is_risk, se_fit = choice(type, "type", ("lp", "risk")) == "risk", flag(se_fit, "se_fit")
        centred_at = choice(reference, "reference", ("strata", "sample", "zero"))
        by_stratum = centred_at == "strata" and bool(self._strata_positions())
        coefficients = self.coefficients.fillna(0).to_numpy()
        if newdata is None:
            if se_fit or by_stratum or offset is not None:
                raise InputError("se_fit, offset and centring by strata need newdata, for a model that R fitted.")
            shift = self.means.to_numpy() @ coefficients if centred_at == "zero" else 0
            values = self.part("linear.predictors") + shift
            return np.exp(values) if is_risk else values
        design = usable(self.design)
        table = design.table(newdata)
        x = design.matrix(table)
        if centred_at != "zero":
            x = x - (self._stratum_means(table) if by_stratum else self.means.to_numpy())
        values = x @ coefficients + design.total_offset(table, offset)
        values = np.exp(values) if is_risk else values
        if not se_fit:
            return values
        errors = np.sqrt(np.vecdot(x[:, self.kept] @ self.covariance(), x[:, self.kept]))
        return CoxPrediction(values, errors * values if is_risk else errors)

    def _baseline(self, stratum: int, efron: bool | None, has_bands: bool) -> Baseline:
        y = self.part("y")
        rows = np.flatnonzero(self._strata().array == stratum) if self._strata_positions() else np.arange(len(y))
        weights, risks = self.parts.get("weights", np.ones(len(y))), np.exp(self.part("linear.predictors"))
        xt = (self.parts["x"][rows] - self.means.to_numpy())[:, self.kept].T if has_bands else None
        is_efron = self.parts.get("method") != "breslow" if efron is None else efron
        return Baseline.of(y[rows], weights[rows], risks[rows], is_efron, xt)

    def _curve_rows(self, newdata: Any) -> tuple[Sequence[str | int], Floats, Ints]:
        """Each curve's name, centred columns and stratum. With no `newdata`, each stratum has one at the means."""
        design, positions = usable(self.design), self._strata_positions()
        if newdata is None:
            if any(position in positions for position, _ in design.design.codings):
                raise InputError("The model has an interaction with its strata, so its curves need newdata.")
            levels = self._strata().levels if positions else ("[1,]",)
            return levels, np.zeros((len(levels), len(self.means))), np.arange(len(levels))
        table = design.table(newdata)
        x = design.matrix(table) - self.means.to_numpy()
        strata = self._strata_in(table) if positions else np.zeros(table.n, np.int64)
        if (incomplete := np.isnan(x).any(axis=1) | (strata < 0)).any():
            raise InputError(f"newdata lacks a value in row {incomplete.argmax()}, which therefore has no curve.")
        return curve_names(table.index if isinstance(newdata, pd.DataFrame) else None, table.n), x, strata

    def survfit(
        self,
        newdata: Any = None,
        newoffset: Any = None,
        efron: bool | None = None,
        *,
        se_fit: bool | None = None,
        conf_int: float = 0.95,
        conf_type: ConfType = "log",
    ) -> Survfit:
        """See the function `survfit`. Bands and strata need a model that was fitted with `x = TRUE`."""
        if usable(self.design).has_offset or newoffset is not None:
            raise InputError("survfit cannot take a model from R with an offset. Fit it here, with coxph.")
        is_stratified = bool(self._strata_positions())
        if is_stratified and not self._has_strata_of_rows:
            raise InputError(f"survfit needs the strata of the model's rows, from a single strata(). {_KEEP_X}")
        choice(conf_type, "conf_type", get_args(ConfType))
        has_bands = "x" in self.parts if se_fit is None else flag(se_fit, "se_fit")
        if has_bands and "x" not in self.parts:
            raise InputError(f"se_fit needs the model's columns. {_KEEP_X}")
        names, x, strata = self._curve_rows(newdata)
        baselines = {stratum: self._baseline(stratum, efron, has_bands) for stratum in set(strata.tolist())}
        coefficients, covariance = self.coefficients.to_numpy()[self.kept], self.covariance() if has_bands else None
        curves = tuple(
            baselines[stratum].for_row(name, np.exp(row @ coefficients), row, covariance)
            for name, row, stratum in zip(names, x[:, self.kept], strata.tolist(), strict=True)
        )
        band = Band(confidence_level(conf_int, "conf_int"), conf_type) if has_bands else None
        return Survfit(curves, is_stratified, band, self._strata().levels if is_stratified and newdata is None else ())


def read_cox(record: RObject) -> RCoxModel:
    own_class(record, {"coxph", "coxph.null"})
    fields = record.fields
    if fields.get("coefficients") is None and "coxph.null" not in record.classes:
        raise InputError("It lacks 'coefficients', which prediction needs.")
    parts = common_parts(fields) | present(fields, scalar, "n", "nevent", "score", "wald.test", "rscore", "iter")
    parts |= present(fields, floats, "var", "naive.var", "loglik", "means", "concordance", "x")
    parts |= present(fields, lambda item: floats(item).ravel(), "linear.predictors", "residuals", "weights")
    parts |= present(fields, surv, "y") | present(fields, column_values, "strata")
    if fields.get("method"):
        parts["method"] = fields["method"].value[0]
    return RCoxModel(parts, checked_design(fields, parts["coefficients"].index.tolist(), is_cox=True), record)
