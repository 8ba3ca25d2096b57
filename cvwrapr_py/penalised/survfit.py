"""Survival curves from a Cox fit."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvwrapr_py.base.arguments import checks_names, whole_number
from cvwrapr_py.base.arrays import Floats, Frozen
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.base.printing import Printout, format_numbers
from cvwrapr_py.base.result import Result
from cvwrapr_py.data.labels import as_factor
from cvwrapr_py.data.tables import check_rows, check_same_order
from cvwrapr_py.errors import InputError
from cvwrapr_py.penalised.fit import GlmnetFit
from cvwrapr_py.survival.risk_sets import risk_sets, slot_buffer, sum_over_rows
from cvwrapr_py.survival.surv import Surv

_CURVE_SIZE = 120  # the room of a curve's Python objects, in numbers


@dataclass(frozen=True, eq=False)
class Curve(Frozen):
    name: str
    records: int
    time: Floats
    n_risk: Floats
    n_event: Floats
    n_censor: Floats
    cumhaz: Floats

    @property
    def surv(self) -> Floats:
        return np.exp(-self.cumhaz)

    @property
    def median(self) -> float:
        below = self.surv <= 0.5
        return float(self.time[below.argmax()]) if below.any() else np.nan


@dataclass(frozen=True, eq=False, repr=False)
class Survfit(Result):
    """R's fields. With strata the curves follow one another, and `strata` has their lengths by name.
    Without, `surv` and `cumhaz` have a column for each of several rows of `newx`.
    """

    curves: tuple[Curve, ...]
    stratified: bool

    def _field(self, name: str, by_curve: bool = False) -> Floats:
        parts = [getattr(curve, name) for curve in self.curves]
        if self.stratified or len(parts) == 1:
            return np.concatenate(parts)
        if by_curve:
            check_fits(len(parts) * len(parts[0]), f"A matrix of {len(parts):,} survival curves")
        return np.column_stack(parts) if by_curve else parts[0].copy()

    time = property(lambda self: self._field("time"))
    n_risk = property(lambda self: self._field("n_risk"))
    n_event = property(lambda self: self._field("n_event"))
    n_censor = property(lambda self: self._field("n_censor"))
    surv = property(lambda self: self._field("surv", by_curve=True))
    cumhaz = property(lambda self: self._field("cumhaz", by_curve=True))

    @property
    def strata(self) -> dict[str, int] | None:
        return {curve.name: len(curve.time) for curve in self.curves} if self.stratified else None

    def to_frame(self) -> Any:
        """A row for each curve and time."""
        import pandas as pd

        fields = ("time", "n_risk", "n_event", "n_censor", "surv", "cumhaz")
        frames = [pd.DataFrame({"curve": c.name} | {name: getattr(c, name) for name in fields}) for c in self.curves]
        return pd.concat(frames, ignore_index=True)

    def _printout(self, digits: int) -> Printout:
        columns = {
            "n": [curve.records for curve in self.curves],
            "events": [curve.n_event.sum() for curve in self.curves],
            "median": [curve.median for curve in self.curves],
        }
        cells = [(k, [c.replace("NaN", "NA") for c in format_numbers(v, digits - 1)]) for k, v in columns.items()]
        return Printout([], [curve.name for curve in self.curves], cells)

    def plot(self, *, ax: Any = None, **titles: str | None) -> Any:
        """A step line for each curve. Also takes `xlab`, `ylab` and `main`."""
        from cvwrapr_py.plotting.axes import set_titles
        from cvwrapr_py.plotting.curves import plot_survival

        ax = plot_survival([(curve.name, curve.time, curve.surv) for curve in self.curves], ax)
        set_titles(ax, "Time", "Survival", titles)
        return ax


def _baseline(name: str, y: Surv, weights: Floats, risk: Floats, efron: bool) -> Curve:
    """The curve at a risk of 1, for one stratum."""
    sets = risk_sets(y, np.ones(len(y), bool))
    slot, time = sets.last - 1, np.unique(y.time)

    def at_risk(values: Floats) -> Floats:
        sum_over_rows(sets, values, buffer := slot_buffer(sets))
        return buffer[-len(time) :]

    def by_time(values: Any) -> Any:
        return np.bincount(slot, values, len(time))

    died, events = by_time(weights * y.event), np.sort(slot[y.event])
    tied = by_time(y.event)[events]
    # Under Efron's rule, each of a time's events finds a share of the others gone.
    gone = efron * (np.arange(len(events)) - np.searchsorted(events, events)) / tied
    facing = at_risk(weights * risk)[events] - gone * by_time(weights * risk * y.event)[events]
    hazard = np.bincount(events, died[events] / tied / facing, len(time))
    return Curve(name, len(y), time, at_risk(weights), died, by_time(weights * ~y.event), np.cumsum(hazard))


def _new_strata(newstrata: Any, y: Surv, n: int) -> list[int]:
    if (newstrata is None) != (y.strata is None):
        raise InputError("With newx, newstrata must be given if y has strata, and only then.")
    if newstrata is None:
        return [0] * n
    factor = as_factor([newstrata] if np.isscalar(newstrata) else newstrata, "newstrata")
    check_rows(factor.codes, "newstrata", n, "newx")
    return factor.recode(y.strata_levels, "newstrata").codes.tolist()


@checks_names
def survfit(
    formula: Any,
    s: Any = None,
    *,
    x: Any = None,
    y: Any = None,
    weights: Any = None,
    offset: Any = None,
    newx: Any = None,
    newoffset: Any = None,
    newstrata: Any = None,
    gamma: Any = None,
    ctype: int = 2,
) -> Any:
    """Survival curves from a Cox `glmnet` or `cv_glmnet` fit. Several values of `s` give a list.

    Pass the data of the fit again. There is a curve for each row of `newx`, or else one for each stratum at
    the mean linear predictor. As in R, tied events follow Efron's rule, or Breslow's with `ctype=1`.

    >>> import cvwrapr_py as cw
    >>> x, y = [[2], [0], [1], [0]], cw.Surv([1, 2, 3, 4], [1, 1, 1, 0])
    >>> cw.survfit(cw.glmnet(x, y, "cox"), s=10, x=x, y=y).cumhaz.round(3)
    array([0.25 , 0.583, 1.083, 1.083])
    """
    fit = getattr(formula, "glmnet_fit", formula)
    if not isinstance(fit, GlmnetFit) or fit.family != "cox":
        raise InputError("survfit needs a glmnet or cv_glmnet fit of the cox family.")
    at = {"s": s, "gamma": 1 if gamma is None else gamma}
    if fit is not formula:
        at = formula.resolve("lambda.1se" if s is None else s, gamma)
    if newx is None and (newoffset is not None or newstrata is not None):
        raise InputError("newoffset and newstrata are used only with newx.")
    if offset is not None and not fit.offset:
        raise InputError("offset is given, but the fit has none.")
    check_same_order(newx=newx, newstrata=newstrata)
    data = fit.training_data("survfit", {"x": x, "y": y, "weights": weights, "offset": offset})
    efron, surv = whole_number(ctype, "ctype", 1, 2) == 2, data.y
    eta = fit.predict(data.x, newoffset=data.offset, **at).reshape(len(data), -1)
    centre = data.weights @ eta / data.weights.sum()
    codes = np.zeros(len(data), int) if surv.strata is None else surv.strata
    members = {
        k: np.flatnonzero((codes == k) & (data.weights > 0)) for k in np.unique(codes[data.weights > 0]).tolist()
    }
    names = [f"strata={level}" for level in surv.strata_levels] or ["[1,]"]
    new = None if newx is None else fit.predict(newx, newoffset=newoffset, **at).reshape(-1, eta.shape[1])
    strata = [] if new is None else _new_strata(newstrata, surv, len(new))
    if absent := set(strata) - set(members):
        raise InputError(f"newstrata has {surv.strata_levels[absent.pop()]!r}, where y has no row of positive weight.")
    lengths = {k: len(np.unique(surv.time[rows])) + _CURVE_SIZE for k, rows in members.items()}
    numbers = eta.shape[1] * (5 * sum(lengths.values()) + sum(lengths[k] for k in strata))
    check_fits(numbers, f"A set of {len(strata or members):,} survival curves at each of {eta.shape[1]:,} values of s")

    def at_lambda(m: int) -> Survfit:
        risk = np.exp(eta[:, m] - centre[m])
        base = {
            k: _baseline(names[k], surv[rows], data.weights[rows], risk[rows], efron) for k, rows in members.items()
        }
        curves = list(base.values())
        if new is not None:
            risks = enumerate(zip(strata, np.exp(new[:, m] - centre[m]), strict=True), 1)
            curves = [replace(base[k], name=str(i), cumhaz=base[k].cumhaz * r) for i, (k, r) in risks]
        return Survfit(tuple(curves), surv.strata is not None)

    fits = [at_lambda(m) for m in range(eta.shape[1])]
    return fits[0] if len(fits) == 1 else fits
