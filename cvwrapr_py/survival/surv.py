"""The survival response."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cvwrapr_py.base.arguments import checks_names
from cvwrapr_py.base.arrays import Bools, Floats, Frozen, Ints
from cvwrapr_py.base.printing import format_numbers
from cvwrapr_py.data.diagnosis import listed
from cvwrapr_py.data.labels import as_factor
from cvwrapr_py.data.numeric import as_vector, refuse
from cvwrapr_py.data.tables import as_table, check_rows, check_same_order, column_names, row_index
from cvwrapr_py.errors import InputError, InputTypeError

if TYPE_CHECKING:
    import pandas as pd

SURV_COLUMNS = (("time", "status"), ("start", "stop", "status"))
_TOLERANCE = np.sqrt(np.finfo(float).eps)


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Surv(Frozen):
    """`Surv(time, event)` for right-censored times, or `Surv(start, stop, event)` for intervals.

    Parameters
    ----------
    time : array-like
        The time of each row's event or censoring. With three arguments, the start of its interval.
    time2 : array-like, optional
        With three arguments, the end of the interval. With two, the event.
    event : array-like, optional
        1 against 0, 2 against 1, or True against False. By default every row has an event.
    start, stop : array-like, optional
        Other names for `time` and `time2`. A row is at risk after `start`, up to and including `stop`.

    Attributes
    ----------
    time, event : ndarray
        The time at which each row leaves, and whether that is by an event.
    start, strata : ndarray or None
        The time at which each row enters, and its stratum's position in `strata_levels`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.Surv([5, 8, 13], [1, 0, 1])
    Surv[5, 8+, 13]
    """

    __slots__ = ("row_index",)  # that of the Series it came from, which is no part of its value

    start: Floats | None
    time: Floats
    event: Bools
    strata: Ints | None
    strata_levels: tuple[Any, ...]

    @checks_names
    def __init__(
        self,
        time: ArrayLike | None = None,
        time2: ArrayLike | None = None,
        event: ArrayLike | None = None,
        *,
        start: ArrayLike | None = None,
        stop: ArrayLike | None = None,
    ) -> None:
        times = [value for value in (start, time, time2, stop) if value is not None]
        if event is None and time2 is not None and len(times) == 2:
            event = times.pop()
        if len(times) not in (1, 2) or (len(times) == 2 and event is None):
            raise InputTypeError("Surv takes (time, event) or (start, stop, event).")
        check_same_order(time=times[-1], start=times[0], event=event)
        end = as_vector(times[-1], "time")
        begin = as_vector(times[0], "start", len(end), "stop") if len(times) == 2 else None
        if begin is not None:
            refuse(begin >= end, "start", "times that are not before their stop")
        status = np.ones(len(end)) if event is None else as_vector(event, "event", len(end), "time")
        coded = status - (status.max(initial=0) == 2)
        if ((coded != 0) & (coded != 1)).any():
            raise InputError(
                "event has values that are not all 0/1, all 1/2 or all boolean: they are "
                f"{listed(np.unique(status).tolist(), 5)}. Say which is the event, as in status == 2."
            )
        self.__setstate__({"start": begin, "time": end, "event": coded == 1, "strata": None, "strata_levels": ()})
        indexes = (index for index in map(row_index, (*times, event)) if index is not None)
        object.__setattr__(self, "row_index", next(indexes, None))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def _with(self, **fields: Any) -> Surv:
        out = object.__new__(Surv)
        out.__setstate__(vars(self) | fields)
        return out

    def with_strata(self, codes: Ints, levels: tuple[Any, ...]) -> Surv:
        return self._with(strata=codes, strata_levels=levels)

    def __len__(self) -> int:
        return len(self.time)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), 2 if self.start is None else 3

    def __getitem__(self, rows: Any) -> Surv:
        if isinstance(rows, tuple) and rows[-1] is ...:  # as scikit-learn takes rows
            rows = rows[0]
        if isinstance(rows, tuple) and len(rows) > 1:
            raise InputError("A Surv is indexed by rows only. Its columns are time, event and start.")
        fields = {k: np.atleast_1d(v[rows]) for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return self._with(**fields)

    def __iter__(self) -> Any:
        return iter(np.asarray(self))

    def _columns(self) -> dict[str, Any]:
        times = {"time": self.time} if self.start is None else {"start": self.start, "stop": self.time}
        return times | {"status": self.event.astype(int)}

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.column_stack(list(self._columns().values())).astype(dtype or float)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Surv):
            return NotImplemented
        return np.array_equal(self, other) and np.array_equal(self.strata, other.strata)  # type: ignore[arg-type]

    def to_sksurv(self) -> NDArray[np.void]:
        """scikit-survival's form of a response, for its estimators, tests and scores.

        Returns
        -------
        ndarray
            A structured array with the fields `event` and `time`. Start times and strata are refused, since
            scikit-survival would leave them out.

        Examples
        --------
        >>> import cvwrapr_py as cw
        >>> cw.Surv([5, 8], [1, 0]).to_sksurv().tolist()
        [(True, 5.0), (False, 8.0)]
        """
        if self.start is not None or self.strata is not None:
            raise InputError(
                "y has start times or strata, which scikit-survival lacks. Use coxph, or glmnet with family='cox'."
            )
        return np.asarray(np.rec.fromarrays([self.event, self.time], [("event", bool), ("time", float)]))

    def to_frame(self) -> pd.DataFrame:
        """The columns `time` and `status`, or `start`, `stop` and `status`, and any `strata`."""
        import pandas as pd

        frame = pd.DataFrame(self._columns())
        if self.strata is not None:
            frame["strata"] = pd.Categorical.from_codes(self.strata, list(self.strata_levels))
        return frame

    def __repr__(self) -> str:
        head = self[:10]
        cells = [t + ("" if e else "+") for t, e in zip(format_numbers(head.time), head.event, strict=True)]
        if head.start is not None:
            cells = [f"({s},{c}]" for s, c in zip(format_numbers(head.start), cells, strict=True)]
        more = f", ... {len(self)} rows" if len(self) > 10 else ""
        strata = f" in {len(self.strata_levels)} strata" if self.strata_levels else ""
        return f"Surv[{', '.join(cells)}{more}]{strata}"


SurvLike: TypeAlias = "Surv | pd.DataFrame | Mapping[str, ArrayLike] | NDArray[np.void]"


def _survival_columns(y: Any) -> tuple[str, ...] | None:
    fields = getattr(getattr(y, "dtype", None), "names", None)
    if fields and len(fields) == 2 and y.dtype[0].kind == "b":
        return fields[::-1]
    names = set(fields or column_names(y) or ())
    return next((columns for columns in SURV_COLUMNS if set(columns) == names), None)


def is_survival(y: Any) -> bool:
    return isinstance(y, Surv) or _survival_columns(y) is not None


def with_close_times_merged(y: Surv) -> Surv:
    """R's survival package takes times that differ by rounding error to be one time. If none do, it is `y` itself."""
    times = np.unique(y.time if y.start is None else np.concatenate([y.start, y.time]))
    close = np.diff(times) <= _TOLERANCE * max(1.0, np.abs(times).mean())
    if not close.any():
        return y
    kept = times[np.concatenate([[True], ~close])]
    given = {"time": y.time, "start": y.start}.items()
    return y._with(**{k: kept[np.searchsorted(kept, v, side="right") - 1] for k, v in given if v is not None})


def as_surv(y: Any) -> Surv:
    """A Surv, a frame with R's column names, or scikit-survival's structured array."""
    if not isinstance(y, Surv):
        y = y if isinstance(y, np.ndarray) else as_table(y, "y")
        if not (columns := _survival_columns(y)):
            found = f"has the columns {listed(names)}" if (names := column_names(y)) else f"is a {type(y).__name__}"
            raise InputTypeError(
                "y must be a Surv for a Cox model, such as Surv(time, event), or a frame with the columns "
                f"'time' and 'status'. It {found}."
            )
        y = Surv(*(y[name] for name in columns))
    if not len(y):
        raise InputError("y is empty.")
    return y


@checks_names
def stratifySurv(y: SurvLike, strata: ArrayLike | None = None) -> Surv:
    """Attach strata to a survival response. Rows are compared only within their stratum.

    Parameters
    ----------
    y : Surv
        Or a frame with the columns `time` and `status`, or scikit-survival's array.
    strata : array-like, optional
        A label for each row. By default all rows are in one stratum.

    Returns
    -------
    Surv

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.stratifySurv(cw.Surv([5, 8, 13], [1, 0, 1]), ["f", "m", "f"])
    Surv[5, 8+, 13] in 2 strata
    """
    y = as_surv(y)
    check_same_order(y=y, strata=strata)
    codes, levels = as_factor(np.ones(len(y), int) if strata is None else strata, "strata").drop_unused()
    check_rows(codes, "strata", len(y), "y")
    stratified = y.with_strata(codes, levels)
    object.__setattr__(stratified, "row_index", row_index(y))
    return stratified
