"""The survival times, strata and clusters of a model frame."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from cvwrapr_py.base.arrays import Ints
from cvwrapr_py.regression.likelihood import Response
from cvwrapr_py.survival.partial_likelihood import PartialLikelihood
from cvwrapr_py.survival.surv import Surv


@dataclass(frozen=True, eq=False, kw_only=True)
class CoxResponse(Response):
    """Given the baseline hazard, the events are poisson counts. So `y` is the status, and its mean is `expected`."""

    surv: Surv
    efron: bool
    clusters: Ints | None = None

    def take(self, rows: Ints) -> CoxResponse:
        weights, offset = (None if values is None else values[rows] for values in (self.weights, self.offset))
        clusters = None if self.clusters is None else self.clusters[rows]
        return replace(self, y=self.y[rows], weights=weights, offset=offset, surv=self.surv[rows], clusters=clusters)

    def difference_from(self, other: Self, name: str) -> str | None:
        if cause := super().difference_from(other, name):
            return cause
        if not np.array_equal(self.surv, other.surv):
            return f"has other times than {name}"
        if self.efron != other.efron:
            return f"has another rule for ties than {name}"
        if not np.array_equal(pd.factorize(self.strata)[0], pd.factorize(other.strata)[0]):
            return f"has other strata than {name}"
        return None

    @functools.cached_property
    def likelihood(self) -> PartialLikelihood:
        return PartialLikelihood(self.surv, self.prior, self.efron)

    @property
    def strata(self) -> Ints:
        return np.zeros(len(self.y), np.int64) if self.surv.strata is None else self.surv.strata
