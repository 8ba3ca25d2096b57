"""The baseline hazard of a Cox model, and its variance."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.survival.curves import Curve
from cvwrapr_py.survival.partial_likelihood import PartialLikelihood
from cvwrapr_py.survival.surv import Surv


class Baseline(NamedTuple):
    """One stratum's curve at a risk of 1.

    At each of its times, `variance` is that of the cumulative hazard were the coefficients known, and `drift`,
    (columns, times), is how fast it falls as each coefficient grows.
    """

    curve: Curve
    variance: Floats
    drift: Floats

    @classmethod
    def of(cls, y: Surv, weights: Floats, risk: Floats, efron: bool, xt: Floats | None = None) -> Baseline:
        """All weights are positive. `xt` is centred where the risk is 1."""
        xt = np.empty((0, len(y))) if xt is None else xt
        likelihood = PartialLikelihood(y, weights, efron)
        events, (time, slot) = likelihood.events, np.unique(y.time, return_inverse=True)
        totals = likelihood.faced_by_events(risk[None], likelihood.weights)[0]
        jumps = events.weights / totals
        falls = likelihood.faced_by_events(xt, weights * risk) * (jumps / totals)
        so_far = np.searchsorted(y.time[events.rows], time, side="right")
        sums = np.cumsum(np.pad(np.vstack([jumps, jumps / totals, falls]), [(0, 0), (1, 0)]), axis=1)[:, so_far]
        died, censored = (np.bincount(slot, weights * part, len(time)).astype(float) for part in (y.event, ~y.event))
        change = died + censored
        if y.start is not None:  # going back in time, a row is gone once its start is reached
            change -= np.bincount(time.searchsorted(y.start, "right"), weights, len(time) + 1)[1:]
        at_risk = np.cumsum(change[::-1])[::-1]
        return cls(Curve("", len(y), time, at_risk, died, censored, sums[0]), sums[1], sums[2:])

    def for_row(self, name: str | int, risk: float, x: Floats, covariance: Floats | None) -> Curve:
        """The curve of a row with these centred columns. It has standard errors if given their `covariance`."""
        errors = None
        if covariance is not None:
            slopes = x[:, None] * self.curve.cumhaz - self.drift
            errors = risk * np.sqrt(self.variance + np.vecdot(slopes.T, slopes.T @ covariance))
        return replace(self.curve, name=name, cumhaz=risk * self.curve.cumhaz, std_err=errors)

    def over(self, y: Surv, xt: Floats, covariance: Floats) -> tuple[Floats, Floats]:
        """At a risk of 1, the hazard over each row's time at risk, and its standard error."""
        sums = np.pad(np.vstack([self.curve.cumhaz, self.variance, self.drift]), [(0, 0), (1, 0)])
        gained = sums[:, self.curve.time.searchsorted(y.time, "right")]
        if y.start is not None:
            gained -= sums[:, self.curve.time.searchsorted(y.start, "right")]
        slopes = xt * gained[0] - gained[2:]
        return gained[0], np.sqrt(gained[1] + np.vecdot(slopes.T, slopes.T @ covariance))
