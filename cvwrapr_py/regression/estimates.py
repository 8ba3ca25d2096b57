"""What can be read from a model's estimates alone, whether it was fitted here or saved by R."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np
import pandas as pd

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.result import Result
from cvwrapr_py.errors import InputTypeError


class Estimates(Result, ABC):
    @property
    @abstractmethod
    def coefficients(self) -> pd.Series:
        """NaN for an aliased column."""

    @property
    @abstractmethod
    def call_text(self) -> str:
        """The call, as R's printouts show it."""

    @property
    @abstractmethod
    def formula(self) -> str: ...

    @property
    @abstractmethod
    def nobs(self) -> int: ...

    @property
    @abstractmethod
    def n_dropped(self) -> int:
        """The rows that were dropped for missing values."""

    @property
    @abstractmethod
    def parameter_count(self) -> int:
        """The coefficients, and a dispersion that the likelihood estimates."""

    @property
    @abstractmethod
    def log_likelihood(self) -> float: ...

    @property
    @abstractmethod
    def fitted_values(self) -> pd.Series: ...

    @abstractmethod
    def residuals_of(self, type: str | None) -> pd.Series | pd.DataFrame: ...

    @abstractmethod
    def covariance(self) -> Floats:
        """That of the coefficients that are not aliased."""

    @property
    def kept(self) -> Ints:
        """The positions of the columns that are not aliased."""
        return np.flatnonzero(self.coefficients.notna())

    @property
    def rank(self) -> int:
        return len(self.kept)

    @property
    def residuals(self) -> pd.Series:
        return self.residuals_of(None)

    @property
    def aic(self) -> float:
        return 2 * (self.parameter_count - self.log_likelihood)

    def covariance_frame(self) -> pd.DataFrame:
        """See `vcov`."""
        names = self.coefficients.index
        matrix = np.full((len(names), len(names)), np.nan)
        matrix[np.ix_(self.kept, self.kept)] = self.covariance()
        return pd.DataFrame(matrix, names, names)

    def to_frame(self) -> pd.DataFrame:
        """The coefficients. See `summary` for their tests."""
        return self.coefficients.to_frame("Estimate")

    def coef(self) -> pd.Series:
        return self.coefficients


def any_estimates(model: object) -> Estimates:
    if not isinstance(model, Estimates):
        raise InputTypeError(f"model must be a model from lm, glm, coxph or stepAIC, not a {type(model).__name__}.")
    return model
