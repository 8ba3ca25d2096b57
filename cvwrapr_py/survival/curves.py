"""Survival curves, their confidence bands, and their values at chosen times."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import checks_names, flag
from cvwrapr_py.base.arrays import Floats, Frozen
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.base.printing import Printout, format_numbers
from cvwrapr_py.base.result import Result
from cvwrapr_py.data.numeric import as_vector
from cvwrapr_py.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ConfType = Literal["log", "log-log", "plain", "logit", "arcsin"]
_COUNTS = ("n_risk", "n_event", "n_censor")


class Band(NamedTuple):
    """A pointwise confidence band, which is symmetric on the scale that `type` names."""

    level: float = 0.95
    type: ConfType = "log"

    @np.errstate(all="ignore")
    def limit(self, cumhaz: Floats, std_err: Floats, side: int) -> Floats:
        """The lower one for `side` -1, and the upper for 1."""
        surv, reach = np.exp(-cumhaz), side * NormalDist().inv_cdf((1 + self.level) / 2) * std_err
        if self.type == "log":
            limit = np.exp(reach - cumhaz)
        elif self.type == "log-log":
            limit = np.exp(-cumhaz * np.exp(-reach / cumhaz))
        elif self.type == "plain":
            limit = surv * (1 + reach)
        elif self.type == "logit":
            limit = 1 / (1 + np.expm1(cumhaz) * np.exp(-reach / (1 - surv)))
        else:
            angle = np.arcsin(np.sqrt(surv)) + reach * np.sqrt(surv / (1 - surv)) / 2
            limit = np.square(np.sin(np.clip(angle, 0, np.pi / 2)))
        return np.where(cumhaz == 0, 1, np.clip(limit, 0, 1))


@dataclass(frozen=True, eq=False)
class Curve(Frozen):
    """One survival curve. `name` is that of its row or stratum, and `std_err` is the cumulative hazard's."""

    name: str | int
    records: int
    time: Floats
    n_risk: Floats
    n_event: Floats
    n_censor: Floats
    cumhaz: Floats
    std_err: Floats | None = None

    @property
    def surv(self) -> Floats:
        return np.exp(-self.cumhaz)

    @property
    def median(self) -> float:
        return self.halved(self.surv)

    def halved(self, values: Floats) -> float:
        """The first time at which they are a half or less."""
        below = values <= 0.5
        return float(self.time[below.argmax()]) if below.any() else np.nan

    def restricted_mean(self, end: float) -> tuple[float, float]:
        """The area under the curve up to `end`, and its standard error by Greenwood's weights."""
        edges = np.concatenate([[min(0, self.time[0])], self.time, [end]])
        areas = np.diff(edges) * np.append(1, self.surv)
        later = np.cumsum(areas[::-1])[::-1][1:]
        survivors = self.n_risk - self.n_event
        weights = np.divide(self.n_event, self.n_risk * survivors, out=np.zeros(len(later)), where=survivors > 0)
        return float(edges[0] + areas.sum()), float(np.sqrt(np.square(later) @ weights))

    def at(self, times: Floats, extend: bool) -> Curve:
        """Events and censorings are those since the next smaller of the times."""
        passed, order = self.time.searchsorted(times, "right"), np.argsort(times, kind="stable")
        unknown = np.where((times > self.time[-1]) & (not extend), np.nan, 0)

        def reached(values: Floats) -> Floats:
            return np.append(0, values)[passed] + unknown

        def since_last(counts: Floats) -> Floats:
            return np.diff(reached(np.cumsum(counts))[order], prepend=0)[np.argsort(order)]

        at_risk = np.append(self.n_risk, 0)[self.time.searchsorted(times)]
        counts = at_risk, since_last(self.n_event), since_last(self.n_censor)
        errors = None if self.std_err is None else reached(self.std_err)
        return Curve(self.name, self.records, times, *counts, reached(self.cumhaz), errors)


def curve_names(index: pd.Index | None, n: int) -> list[str | int]:
    """The rows' index, or R's numbers if they have none. As in R, the repeats of a label get a suffix."""
    if index is None:
        return [str(i + 1) for i in range(n)]
    seen: Counter[str | int] = Counter()
    names = []
    for label in index.tolist():
        name = label if isinstance(label, int) else str(label)
        names.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return names


@dataclass(frozen=True, eq=False, repr=False)
class _Curves(Result):
    curves: tuple[Curve, ...]
    stratified: bool
    band: Band | None = None

    digits = 3

    @property
    def names(self) -> list[str | int]:
        """The curves' labels."""
        return [curve.name for curve in self.curves]

    def _values(self, curve: Curve, name: str) -> Floats:
        if name not in ("std_err", "lower", "upper"):
            return getattr(curve, name)
        if self.band is None or curve.std_err is None:
            raise AttributeError(f"These curves have no {name}, which needs a coxph model and se_fit=True.")
        if name == "std_err":
            return curve.std_err
        return self.band.limit(curve.cumhaz, curve.std_err, -1 if name == "lower" else 1)

    def to_frame(self) -> pd.DataFrame:
        """A row for each curve and time."""
        names = ["time", *_COUNTS, "surv", "cumhaz", *(["std_err", "lower", "upper"] if self.band else [])]
        labels = pd.Series(self.names).repeat([len(curve.time) for curve in self.curves]).reset_index(drop=True)
        columns = {name: np.concatenate([self._values(curve, name) for curve in self.curves]) for name in names}
        return pd.DataFrame({"curve": labels} | columns)


class _Field:
    """One of R's fields, which the curves' owner assembles when it is read."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, curves: Survfit | SurvfitSummary, owner: type) -> Floats:
        return self if curves is None else curves._field(self.name)


@dataclass(frozen=True, eq=False, repr=False)
class SurvfitSummary(_Curves):
    """Survival curves at common times, from `summary(curves, times=)`.

    Attributes
    ----------
    time : ndarray of shape (times,)
    surv, cumhaz, n_risk, n_event, n_censor : ndarray of shape (times, curves)
        Survival is NaN after a curve's last time, unless it was extended.
    std_err, lower, upper : ndarray of shape (times, curves)
        The standard error of `surv` and its band, for the curves of a `coxph` model.
    names : list
        The curves' labels.
    table : DataFrame
        A row for each whole curve, with its counts, its restricted mean, and its median with any limits.
    """

    events_only: bool = False
    whole: Survfit = field(kw_only=True)

    surv, cumhaz, std_err, lower, upper = _Field(), _Field(), _Field(), _Field(), _Field()
    n_risk, n_event, n_censor = _Field(), _Field(), _Field()

    @property
    def time(self) -> Floats:
        return self.curves[0].time.copy()

    @property
    def table(self) -> pd.DataFrame:
        return self.whole._overview()

    def _values(self, curve: Curve, name: str) -> Floats:
        values = super()._values(curve, name)
        return values * curve.surv if name == "std_err" else values

    def _field(self, name: str) -> Floats:
        return np.column_stack([self._values(curve, name) for curve in self.curves])

    def _table(self, curves: tuple[Curve, ...], digits: int) -> Printout:
        """For curves that share their counts."""
        first = curves[0]
        shown = first.n_event > 0 if self.events_only else ~np.isnan(first.cumhaz)
        columns = {"time": first.time, "n.risk": first.n_risk, "n.event": first.n_event}
        if len(curves) > 1:
            columns |= {f"survival{i}": curve.surv for i, curve in enumerate(curves, 1)}
        else:
            columns["survival"] = first.surv
        if self.band and len(curves) == 1:
            level = f"{100 * self.band.level:g}% CI"
            titles = {"std_err": "std.err", "lower": f"lower {level}", "upper": f"upper {level}"}
            columns |= {title: self._values(first, name) for name, title in titles.items()}
        cells = [(title, format_numbers(values[shown], digits, "NA")) for title, values in columns.items()]
        return Printout([f"{'':16}{first.name} "] if self.stratified else [], [""] * int(shown.sum()), cells)

    def _printout(self, digits: int) -> list[str | Printout]:
        if not self.stratified:
            return [self._table(self.curves, digits)]
        return [part for curve in self.curves for part in (self._table((curve,), digits), "")]


@dataclass(frozen=True, eq=False, repr=False)
class Survfit(_Curves):
    """Survival curves, from `survfit`. The fields are laid out as in R, and `to_frame` has them in long form.

    Attributes
    ----------
    time, n_risk, n_event, n_censor : ndarray of shape (times,)
        With strata, the strata's follow one another.
    surv, cumhaz : ndarray of shape (times,) or (times, rows)
        They have a column for each of several new rows, unless those name their strata.
    std_err, lower, upper : ndarray like `surv`
        The standard error of `cumhaz`, and the band of `surv`, for a `coxph` model.
    strata : dict or None
        The number of times in each stratum, by its name.
    names : list
        The curves' labels: the index of the new rows, or the strata.
    curves : tuple of Curve
    """

    # If each new row has a curve in every stratum, the strata's names. A row's curves follow one another.
    every_stratum: tuple[str, ...] = ()

    time, n_risk, n_event, n_censor = _Field(), _Field(), _Field(), _Field()
    surv, cumhaz, std_err, lower, upper = _Field(), _Field(), _Field(), _Field(), _Field()

    @property
    def _stacked(self) -> int:
        """How many curves follow one another in a column."""
        return (len(self.every_stratum) or len(self.curves)) if self.stratified else 1

    def _field(self, name: str) -> Floats:
        curves = self.curves[: self._stacked] if name in ("time", *_COUNTS) else self.curves
        values = np.concatenate([self._values(curve, name) for curve in curves])
        return values if len(curves) == self._stacked else values.reshape(len(curves) // self._stacked, -1).T

    @property
    def strata(self) -> dict[str | int, int] | None:
        names = self.every_stratum or self.names
        return {name: len(c.time) for name, c in zip(names, self.curves, strict=False)} if self.stratified else None

    def _overview(self) -> pd.DataFrame:
        """As in R, every curve's mean is restricted to the last time of any."""
        end = max(curve.time[-1] for curve in self.curves)

        def row(curve: Curve) -> dict[str, float]:
            mean, error = curve.restricted_mean(end)
            values = {"records": curve.records, "n.max": curve.n_risk.max(), "n.start": curve.n_risk[0]}
            values |= {"events": curve.n_event.sum(), "rmean": mean, "se(rmean)": error, "median": curve.median}
            if self.band:
                values[f"{self.band.level:g}LCL"] = curve.halved(self._values(curve, "lower"))
                values[f"{self.band.level:g}UCL"] = curve.halved(self._values(curve, "upper"))
            return values

        return pd.DataFrame(map(row, self.curves), self.names)

    def _printout(self, digits: int) -> Printout:
        table = self._overview().drop(columns=["rmean", "se(rmean)"])
        cells = {str(title): format_numbers(values, digits, "NA") for title, values in table.items()}
        if cells["records"] == cells["n.max"] == cells["n.start"]:
            del cells["records"]
        if cells["n.max"] == cells["n.start"]:
            del cells["n.start"]
            cells = {"n" if title == "n.max" else title: texts for title, texts in cells.items()}
        return Printout([], list(map(str, self.names)), list(cells.items()))

    @checks_names
    def summary(self, times: ArrayLike | None = None, *, extend: bool = False) -> SurvfitSummary:
        """The curves at chosen times.

        Parameters
        ----------
        times : float or array-like, optional
            By default, the times of the events.
        extend : bool, default False
            Whether a curve keeps its last value after its last time. Otherwise it is NaN there.

        Returns
        -------
        SurvfitSummary
            Its `surv`, `lower` and `upper` have a row for each time and a column for each curve. Its `table` has
            each curve's median and restricted mean.
        """
        if times is None:
            chosen = np.unique(np.concatenate([c.time[c.n_event > 0] for c in self.curves[: self._stacked]]))
        elif not len(chosen := as_vector([times] if np.isscalar(times) else times, "times").copy()):
            raise InputError("times is empty.")
        check_fits(5 * len(chosen) * len(self.curves), f"{len(self.curves):,} curves at {len(chosen):,} times")
        curves = tuple(curve.at(chosen, flag(extend, "extend")) for curve in self.curves)
        return SurvfitSummary(curves, self.stratified, self.band, events_only=times is None, whole=self)

    def plot(
        self,
        *,
        conf_int: bool | None = None,
        fun: str | Callable[[Floats], Floats] = "surv",
        col: str | Sequence[str] | None = None,
        ax: Axes | None = None,
        **titles: str | None,
    ) -> Axes:
        """A step line for each curve.

        Parameters
        ----------
        conf_int : bool, optional
            Whether to shade the bands. As in R, by default only a lone curve's is shown.
        fun : str or function, default "surv"
            What to draw: "surv", "pct" for percentages, "event" for 1 - survival, "cumhaz", "log" or "logpct" for a
            log axis, "cloglog" for the log cumulative hazard against a log axis of time, or a function of survival.
        col : str or sequence of str, optional
            Matplotlib's colours for the curves, which are used in turn.
        ax : matplotlib Axes, optional
            Where to draw. By default, a new figure.
        **titles : str
            `xlab`, `ylab` and `main`.

        Returns
        -------
        matplotlib Axes
        """
        from cvwrapr_py.plotting.survival import Steps, plot_survival

        shaded = bool(self.band) and len(self.curves) == 1 if conf_int is None else flag(conf_int, "conf_int")
        if shaded and not self.band:
            raise InputError("conf_int needs the curves of a coxph model, made with se_fit=True.")
        limits = ("lower", "upper") if shaded else ()
        steps = [Steps(str(c.name), c.time, c.surv, [self._values(c, name) for name in limits]) for c in self.curves]
        return plot_survival(steps, fun, col, ax, titles)
