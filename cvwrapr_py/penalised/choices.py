"""The types of glmnet's arguments. Each list of choices stands here once, for editors and for the checks."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Literal, TypeAlias

from numpy.typing import ArrayLike

TypeGaussian = Literal["covariance", "naive"]
TypeLogistic = Literal["Newton", "modified.Newton"]
TypeMultinomial = Literal["ungrouped", "grouped"]
CoxTies = Literal["breslow", "efron"]
CoxSolver = Literal["5.0"]
PredictionType = Literal["link", "response", "class", "coefficients", "nonzero"]
XVar = Literal["lambda", "norm", "dev"]
TypeCoef = Literal["coef", "2norm"]

ByColumn: TypeAlias = ArrayLike | Mapping[str, float]
Columns: TypeAlias = ArrayLike | Collection[int] | Collection[str]
Exclude: TypeAlias = Columns | Callable[..., Columns]
