"""A fitted `coxph` model."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, cast, get_args, overload

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names, choice, confidence_level, flag
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.inputs import TableLike
from cvwrapr_py.formula.design import position_of
from cvwrapr_py.formula.survival import grouping
from cvwrapr_py.regression.cox import hazards, prediction
from cvwrapr_py.regression.cox.concordance import Concordance
from cvwrapr_py.regression.cox.fitting import combined
from cvwrapr_py.regression.cox.response import CoxResponse
from cvwrapr_py.regression.cox.summary import CoxSummary
from cvwrapr_py.regression.fitted_model import FittedModel
from cvwrapr_py.regression.recipe import RowValues
from cvwrapr_py.survival.curves import Band, ConfType, Survfit
from cvwrapr_py.survival.partial_likelihood import Point
from cvwrapr_py.survival.surv import Surv

if TYPE_CHECKING:
    from cvwrapr_py.regression.cox.kind import Cox

_RESIDUALS = ("martingale", "deviance", "score", "schoenfeld", "dfbeta", "dfbetas")


@dataclass(frozen=True, eq=False, repr=False)
class CoxModel(FittedModel):
    """What `coxph` returns. Fields have R's names.

    Attributes
    ----------
    coefficients : Series
        The log hazard ratios, with NaN for an aliased column.
    loglik : tuple of float
        The log partial likelihood at the initial coefficients, which are 0 by default, and at the fitted ones.
    var : DataFrame
        The covariance of the coefficients, as `vcov` gives it.
    score, wald_test : float
        The score and Wald statistics of all coefficients together.
    n, nevent, n_dropped : int
        The rows that were fitted, their events, and the rows that were dropped for missing values.
    means : Series
        Where the columns are centred. It is 0 for a column of -1, 0 and 1 alone.
    linear_predictors, residuals : Series
        The centred linear predictor and the martingale residuals, indexed as the rows that were fitted.
    concordance : Concordance
    y : Surv
    terms : tuple of str
    iter : int

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> data = {"time": [4, 3, 1, 1, 2, 2, 3], "status": [1, 1, 1, 0, 1, 1, 0], "x": [0, 2, 1, 1, 1, 0, 0]}
    >>> model = cw.coxph("Surv(time, status) ~ x", data)
    >>> model.n, model.nevent, model.terms
    (7, 5, ('x',))
    """

    @property
    def response(self) -> CoxResponse:
        return cast(CoxResponse, self.problem.response)

    @property
    def y(self) -> Surv:
        return self.response.surv

    @property
    def terms(self) -> tuple[str, ...]:
        terms = self.problem.terms
        pairs = zip(terms.terms, terms.labels, strict=True)
        return tuple(label for term, label in pairs if grouping(terms.variables[term[0]]) != "cluster")

    @property
    def spans(self) -> dict[str, range]:
        """The columns of each term that has any."""
        label = self.problem.terms.label
        return {label(map(position_of, term)): span for term, span in self.problem.design.spans.items()}

    @property
    def n(self) -> int:
        return self.response.count

    @property
    def nevent(self) -> int:
        return len(self.response.likelihood.events.rows)

    @property
    def nobs(self) -> int:
        """As in R, the events."""
        return self.nevent

    @property
    def robust(self) -> bool:
        """Whether the variances are the sandwich estimate."""
        return cast("Cox", self.recipe.kind).is_robust(self.response)

    @functools.cached_property
    def centre(self) -> Floats:
        """The values of `means`. R weights them only if there are no start times."""
        xt = self.problem.xt
        weights = self.response.prior if self.y.start is None else np.ones(xt.shape[1])
        means = xt @ weights / weights.sum()
        is_coded = ((xt == 0) | (xt == 1) | (xt == -1)).all(axis=1)
        return np.where(is_coded, 0, means)

    @property
    def means(self) -> pd.Series:
        return pd.Series(self.centre, self.problem.design.index, copy=True)

    @property
    def linear_predictors(self) -> pd.Series:
        return self._by_row(self.fit.eta - self.fit.solution.coefficients @ self.centre)

    @property
    def fitted_values(self) -> pd.Series:
        return self.linear_predictors

    @property
    def log_likelihood(self) -> float:
        return -self.fit.deviance / 2

    @property
    def _initial(self) -> Floats:
        return np.zeros(len(self.problem.xt)) if self.recipe.start is None else self.recipe.start

    @functools.cached_property
    def _at_start(self) -> Point:
        eta = self.response.plus_offset(combined(self._initial, self.problem.xt))
        return self.response.likelihood.at(eta[None])

    @property
    def loglik(self) -> tuple[float, float]:
        return float(self._at_start.log_likelihoods[0]), self.log_likelihood

    def _centred(self) -> Floats:
        """The columns that are not aliased, about their means."""
        columns = self.problem.xt[self.fit.solution.kept]
        columns -= columns.mean(axis=1, keepdims=True)
        return columns

    def _score_residuals(self, point: Point | None = None) -> Floats:
        likelihood = self.response.likelihood
        return likelihood.score_residuals(self._centred(), point or likelihood.at(self.fit.eta[None]))

    def _by_cluster(self, residuals: Floats) -> Floats:
        weighted, clusters = residuals * self.response.prior, self.response.clusters
        return weighted if clusters is None else np.array([np.bincount(clusters, row) for row in weighted], ndmin=2)

    def naive_covariance(self) -> Floats:
        """The inverse of the information."""
        inverse = self.fit.solution.inverse()
        return inverse @ inverse.T

    @functools.cached_property
    def _covariance(self) -> Floats:
        if not (self.robust and self.rank):
            return self.naive_covariance()
        influences = self.naive_covariance() @ self._by_cluster(self._score_residuals())
        return influences @ influences.T

    def covariance(self) -> Floats:
        return self._covariance.copy()

    @property
    def var(self) -> pd.DataFrame:
        return self.covariance_frame()

    @functools.cached_property
    def score(self) -> float:
        likelihood, columns = self.response.likelihood, self._centred()
        gradient = likelihood.scores(columns, self._at_start)[0]
        return _quadratic_form(gradient, likelihood.information(columns, self._at_start))

    @functools.cached_property
    def robust_score(self) -> float:
        """The score statistic, with the variance that the clusters' own scores show."""
        scores = self._by_cluster(self._score_residuals(self._at_start))
        return _quadratic_form(scores.sum(axis=1), scores @ scores.T)

    @property
    def wald_test(self) -> float:
        solution = self.fit.solution
        return _quadratic_form((solution.coefficients - self._initial)[solution.kept], self._covariance)

    @functools.cached_property
    def concordance(self) -> Concordance:
        response = self.response
        return Concordance.of(response.surv, self.fit.eta, response.prior, response.clusters)

    def residuals_of(self, type: str | None) -> pd.Series | pd.DataFrame:
        """See `residuals`."""
        kind = "martingale" if type is None else choice(type, "type", _RESIDUALS)
        status, expected = self.response.y, self.fit.mu
        if kind == "martingale":
            return self._by_row(status - expected)
        if kind == "deviance":
            squares = self.recipe.family.unit_deviance(status, np.maximum(expected, 1e-300))
            return self._by_row(np.sign(status - expected) * np.sqrt(np.maximum(squares, 0)))
        likelihood, index = self.response.likelihood, self.problem.frame.index(self.recipe.table)
        if kind == "schoenfeld":
            columns, index = self._centred(), pd.Index(self.y.time[likelihood.events.rows], name="time")
            means = likelihood.means(columns, likelihood.at(self.fit.eta[None]))
            values = likelihood.schoenfeld_residuals(columns, means)
        else:
            values = self._score_residuals()
        if kind in ("dfbeta", "dfbetas"):
            covariance = self.naive_covariance()
            values = covariance @ values * self.response.prior
            if kind == "dfbetas":
                values /= np.sqrt(covariance.diagonal())[:, None]
        names = self.problem.design.index
        return pd.DataFrame(values.T, index, names[self.fit.solution.kept]).reindex(columns=names)

    @checks_names
    def summary(self, conf_int: float = 0.95) -> CoxSummary:
        """Hazard ratios with their intervals, and the tests of the whole model.

        Parameters
        ----------
        conf_int : float, default 0.95
            The intervals' level.

        Returns
        -------
        CoxSummary
        """
        return CoxSummary(self, confidence_level(conf_int, "conf_int"))

    @overload
    def predict(
        self,
        newdata: TableLike | None = None,
        type: Literal["lp", "risk", "expected", "survival"] = "lp",
        *,
        se_fit: Literal[False] = False,
        reference: Literal["strata", "sample", "zero"] | None = None,
        offset: RowValues | None = None,
    ) -> Floats: ...
    @overload
    def predict(
        self,
        newdata: TableLike | None = None,
        type: Literal["lp", "risk", "expected", "survival", "terms"] = "lp",
        *,
        se_fit: bool = False,
        reference: Literal["strata", "sample", "zero"] | None = None,
        offset: RowValues | None = None,
    ) -> Floats | pd.DataFrame | prediction.CoxPrediction: ...
    @checks_names
    def predict(
        self,
        newdata: TableLike | None = None,
        type: Literal["lp", "risk", "expected", "survival", "terms"] = "lp",
        *,
        se_fit: bool = False,
        reference: Literal["strata", "sample", "zero"] | None = None,
        offset: RowValues | None = None,
    ) -> Floats | pd.DataFrame | prediction.CoxPrediction:
        """R's `predict` for a Cox model.

        Parameters
        ----------
        newdata : table, optional
            New rows. By default, the rows that were fitted.
        type : {"lp", "risk", "expected", "survival", "terms"}, default "lp"
            The linear predictor, its exponential, the events expected over each row's own time at risk, the chance
            of lasting that time, or each term's part of the linear predictor.
        se_fit : bool, default False
            Whether to give standard errors too.
        reference : {"strata", "sample", "zero"}, optional
            What has a linear predictor of 0: the means of a row's stratum, `means`, or columns of 0. The default is
            "strata", but "sample" for `type="terms"`.
        offset : array-like, optional
            The new rows' offset, if the model's own was an array.

        Returns
        -------
        ndarray, DataFrame or CoxPrediction
            A value for each row, which is NaN if the row lacks something. "terms" gives a frame. With `se_fit`, the
            result has the fields `fit` and `se_fit`.
        """
        return prediction.predictions(self, newdata, type, se_fit, reference, offset)

    def survfit(
        self,
        newdata: TableLike | None = None,
        newoffset: RowValues | None = None,
        efron: bool | None = None,
        *,
        se_fit: bool = True,
        conf_int: float = 0.95,
        conf_type: ConfType = "log",
    ) -> Survfit:
        """See the function `survfit`."""
        choice(conf_type, "conf_type", get_args(ConfType))
        band = Band(confidence_level(conf_int, "conf_int"), conf_type) if flag(se_fit, "se_fit") else None
        return hazards.curves(self, newdata, newoffset, efron, band)


def _quadratic_form(vector: Floats, variance: Floats) -> float:
    """v' V^-1 v, whatever the columns' units. Fewer clusters than columns leave a robust V singular."""
    if not len(vector):
        return 0.0
    scales = np.sqrt(variance.diagonal())
    scaled = vector / scales
    return float(scaled @ np.linalg.pinv(variance / scales / scales[:, None], 1e-13, hermitian=True) @ scaled)
