"""A response under a family: where the iterations start, their working values, the deviance and the likelihood."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Self

import numpy as np

from cvwrapr_py.base.arrays import Bools, Floats, Ints
from cvwrapr_py.errors import FitWarning, warn
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.families.links import EPS, LINKS

_CANONICAL = {"binomial": "logit", "quasibinomial": "logit", "poisson": "log", "quasipoisson": "log"}
# Families whose likelihood has a dispersion to estimate.
SCALED = ("gaussian", "Gamma", "inverse.gaussian")


@dataclass(frozen=True, eq=False)
class Response:
    """A binomial y is a proportion. `weights` includes the `totals` of a response of two columns."""

    family: Family
    y: Floats
    weights: Floats | None = None
    offset: Floats | None = None
    totals: Floats | None = None

    def take(self, rows: Ints) -> Response:
        weights, offset, totals = (None if v is None else v[rows] for v in (self.weights, self.offset, self.totals))
        return Response(self.family, self.y[rows], weights, offset, totals)

    @property
    def prior(self) -> Floats:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @property
    def count(self) -> int:
        """Rows of zero weight are no observations."""
        return len(self.y) if self.weights is None else int(np.count_nonzero(self.weights))

    @property
    def is_linear(self) -> bool:
        return self.family.family == "gaussian" and self.family.link is LINKS["identity"]

    @property
    def has_unit_dispersion(self) -> bool:
        return self.family.family in ("binomial", "poisson")

    @property
    def is_canonical(self) -> bool:
        return self.family.link is LINKS.get(_CANONICAL.get(self.family.family, ""))

    @functools.cached_property
    def _failures(self) -> Floats | None:
        binary = self.family.is_binomial and ((self.y == 0) | (self.y == 1)).all()
        return 1 - self.y if binary else None

    def difference_from(self, other: Self, name: str) -> str | None:
        """Why the likelihoods of fits to the two cannot be compared, if they cannot. `name` is the other's."""
        if len(self.y) != len(other.y):
            return f"was fitted on {len(self.y)} rows, and {name} on {len(other.y)}"
        if not (np.array_equal(self.y, other.y) and np.array_equal(self.prior, other.prior)):
            return f"has another response, other rows or other weights than {name}"
        if self.family.family != other.family.family:
            return f"is {self.family.family}, and {name} {other.family.family}"
        return None

    def parameter_count(self, rank: int) -> int:
        return rank + (self.family.family in SCALED)

    def less_offset(self, values: Floats) -> Floats:
        return values if self.offset is None else values - self.offset

    def plus_offset(self, values: Floats) -> Floats:
        return values if self.offset is None else values + self.offset

    def start(self) -> Floats:
        """R's first linear predictor."""
        trials = self.prior if self.totals is None else self.totals
        return self.family.link.linkfun(self.family.first_means(self.y, trials))

    def information(self, eta: Floats, mu: Floats) -> tuple[Floats, Floats]:
        """The working weights, before any prior ones, and the slope of the mean."""
        slope = self.family.link.mu_eta(eta)
        return slope * slope / self.family.variance(mu), slope

    def scoring(self, eta: Floats, mu: Floats) -> tuple[Floats, Floats]:
        """The working weights, and the working residuals times them, before any prior weights."""
        if self.is_canonical:  # the slope of the mean is its variance
            return self.family.variance(mu), self.y - mu
        weights, slope = self.information(eta, mu)
        return weights, (self.y - mu) * (weights / slope)

    def working_residuals(self, eta: Floats, mu: Floats) -> Floats:
        return (self.y - mu) / self.family.link.mu_eta(eta)

    def unit_deviances(self, mu: Floats) -> Floats:
        if self._failures is None:
            return self.family.unit_deviance(self.y, mu)
        chance = self._failures - mu  # one logarithm, where the general formula takes two
        np.log(np.abs(chance, out=chance), out=chance)
        chance *= -2
        return chance

    def deviance(self, mu: Floats) -> float:
        units = self.unit_deviances(mu)
        return float(units.sum() if self.weights is None else units @ self.weights)

    def valid(self, eta: Floats, mu: Floats) -> Bools:
        """For each fit, whether its means are within the family's range."""
        low, high = self.family.bounds
        if self.family.family == "inverse.gaussian":
            low = -np.inf
        inside = (mu.min(axis=-1) > low) & (mu.max(axis=-1) < high)
        return inside & (eta.min(axis=-1) > 0) if self.family.link.positive else inside

    def extremes(self, mu: Floats) -> str | None:
        name, margin = self.family.family, 10 * EPS
        if name == "binomial" and (mu.min() < margin or mu.max() > 1 - margin):
            return "fitted probabilities numerically 0 or 1 occurred. The classes may be separated."
        return "fitted rates numerically 0 occurred." if name == "poisson" and mu.min() < margin else None

    def warn_if_extreme(self, mu: Floats) -> None:
        if found := self.extremes(mu):
            warn(FitWarning(f"glm: {found}"))

    def log_likelihood(self, mu: Floats, deviance: float) -> float:
        """NaN for a family that has none."""
        name, y, weights = self.family.family, self.y, self.prior
        with np.errstate(all="ignore"):
            if name == "gaussian":
                n = self.count
                return float(np.log(weights[weights > 0]).sum() - n * (np.log(2 * np.pi * deviance / n) + 1)) / 2
            trials = self.totals if self.totals is not None and self.totals.max() > 1 else weights
            if name == "binomial" and self._failures is not None and (trials == 1).all():
                return -deviance / 2
            from scipy.special import gammaln, xlogy  # slow to load, and the usual models are done by now

            dispersion = deviance / weights.sum()
            if name == "binomial":
                size, hits = np.round(trials), np.round(trials * y)
                each = gammaln(size + 1) - gammaln(hits + 1) - gammaln(size - hits + 1)
                each += xlogy(hits, mu) + xlogy(size - hits, 1 - mu)
                weights = np.where(trials > 0, weights / trials, 0)
            elif name == "poisson":
                each = np.where(is_whole(y, 1e-7), xlogy(y, mu) - mu - gammaln(y + 1), -np.inf)
            elif name == "Gamma":
                shape = 1 / np.float64(dispersion)
                each = shape * (np.log(shape * y / mu) - y / mu) - np.log(y) - gammaln(shape)
            elif name == "inverse.gaussian":
                each = -(np.log(2 * np.pi * dispersion) + 1 + 3 * np.log(y)) / 2
            elif name.startswith("Negative Binomial") and (theta := self.family.parameter):
                each = gammaln(theta + y) - gammaln(theta) - gammaln(y + 1)
                each += xlogy(y, mu / (mu + theta)) - theta * np.log1p(mu / theta)
            else:
                return np.nan
            return float(each[weights > 0] @ weights[weights > 0])


def is_whole(values: Floats, tolerance: float) -> Bools:
    return np.abs(values - np.rint(values)) <= tolerance
