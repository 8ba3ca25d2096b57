"""The columns of a user's data, read as R's vectors when they are asked for."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import nearest
from cvwrapr_py.base.arrays import Bools, Ints
from cvwrapr_py.data.tables import check_rows, check_same_order, foreign, is_pandas, row_count, take_rows
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.formula.columns import DTYPE_KINDS, copied, normalised, read, read_like
from cvwrapr_py.formula.values import Labels, Numbers, Value, by_row, common_text, take

_TINY, _SMALL = 20_000, 500_000
_COPY_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3


class Table:
    """With `copy`, later changes to the caller's data do not reach it."""

    def __init__(self, data: Any, copy: bool = False, argument: str = "data") -> None:
        self.argument, self._borrowed = argument, False
        self._plain: dict[int, Numbers] | None = None
        if isinstance(data, pd.DataFrame):
            size = len(data.index) * len(data.columns)
            if copy and size <= _TINY:
                self._plain = _plain_columns(data)
            # pandas copies a shared column when it is written to. So a frame whose columns have all just been
            # read needs no copy, and of a large one only the columns in use are copied.
            is_read = len(self._plain or ()) == len(data.columns)
            self._borrowed = copy and _COPY_ON_WRITE and (is_read or size > _SMALL)
            self._data = data.copy(deep=not self._borrowed) if copy else data
            self._columns, labels, self._index = self._data, data.columns.tolist(), self._data.index
        elif isinstance(data, Mapping):
            self._index = _dict_index(data)
            self._data = self._columns = {name: copied(c) for name, c in data.items()} if copy else data
            labels = list(data)
        elif hasattr(frame := foreign(data), "columns"):
            self._data, self._borrowed = (frame := frame.clone() if copy else frame).to_native(), copy
            self._columns, labels, self._index = frame, frame.columns, pd.RangeIndex(len(frame))
        else:
            raise InputTypeError(
                f"{argument} must be a pandas or polars frame, or a dict of columns, not a {type(data).__name__}."
            )
        self._labels, self._given = labels, list(map(str, labels))
        self._positions = {name: j for j, name in enumerate(self._given)}
        self._values: dict[str, Value] = {}
        self.names, self.n = tuple(self._positions), len(self._index)

    @property
    def data(self) -> Any:
        return self._data

    @property
    def index(self) -> pd.Index:
        return self._index

    def __contains__(self, name: str) -> bool:
        return name in self._positions

    def _position(self, name: str) -> int:
        if name not in self._positions:
            hint = " It is in the index: use reset_index()." if name in self.index.names else nearest(name, self.names)
            raise InputError(f"{self.argument} has no column {name!r}.{hint}")
        if len(self._given) > len(self.names) and (count := self._given.count(name)) > 1:
            raise InputError(f"{self.argument} has {count} columns named {name!r}.")
        return self._positions[name]

    def _column(self, name: str) -> Any:
        return normalised(self._columns[self._labels[self._position(name)]], name)

    def _read(self, name: str) -> Value:
        position = self._position(name)
        if self._plain is None:
            self._plain = _plain_columns(self._data) if isinstance(self._data, pd.DataFrame) else {}
        if value := self._plain.get(position):
            return value
        column = self._columns[self._labels[position]]
        found = read(normalised(column, name), name)
        # The caller may hold the array behind a column, and pandas never copies Arrow's.
        shared = self._borrowed or (isinstance(column, pd.Series) and isinstance(column.dtype, pd.ArrowDtype))
        return replace(found, array=found.array.copy()) if shared and isinstance(found, Numbers) else found

    def value(self, name: str) -> Value:
        """It may share memory with the caller's data."""
        if name not in self._values:
            self._values[name] = self._read(name)
        return self._values[name]

    def missing(self, name: str) -> Bools:
        """Works on any type of column, so that dates and identifiers can be left out with a minus."""
        if name in self._values or self._position(name) in (self._plain or ()):
            return self.value(name).missing()
        return by_row(np.asarray(pd.isna(self._column(name))).T)

    def same(self, other: Table, name: str) -> bool:
        """Whether a column holds the same values in another table of as many rows."""
        ours, theirs = self.value(name), other.value(name)
        if isinstance(ours, Labels) or isinstance(theirs, Labels):
            ours, theirs = common_text(ours, theirs)
        return np.array_equal(ours.array, theirs.array) or np.array_equal(ours.array, theirs.array, equal_nan=True)

    def take(self, rows: Ints) -> Table:
        return _Rows(self, rows)

    def require(self, names: Iterable[str]) -> None:
        """Lists the columns that are lacking, if there are several. One alone gets a hint when it is read."""
        if len(lacking := [name for name in names if name not in self._positions]) > 1:
            more = f" and {len(lacking) - 10} more" * (len(lacking) > 10)
            raise InputError(f"{self.argument} lacks the columns {lacking[:10]}{more}, which the fit has.")

    def conform(self, fitted: Table, names: Iterable[str]) -> None:
        """From now on, these columns have the types that they have in `fitted`."""
        for name in names:
            self._values[name] = read_like(self.value(name), fitted.value(name), name)


class _Rows(Table):
    """Some rows of a table, whose columns are read only once for all such views."""

    def __init__(self, whole: Table, rows: Ints) -> None:
        self._whole, self._rows, self._values = whole, rows, {}
        self._positions, self.names, self.argument, self.n = whole._positions, whole.names, whole.argument, len(rows)

    @property
    def data(self) -> Any:
        if isinstance(data := self._whole.data, Mapping):
            return {name: _take_column(column, self._rows) for name, column in data.items()}
        return take_rows(data, self._rows)

    @property
    def index(self) -> pd.Index:
        return self._whole.index[self._rows]

    def _read(self, name: str) -> Value:
        return take(self._whole.value(name), self._rows)

    def missing(self, name: str) -> Bools:
        return self._whole.missing(name)[self._rows]


def _plain_columns(frame: pd.DataFrame) -> dict[int, Numbers]:
    """A small frame's numeric columns in one go, since pandas takes longer to hand out a column than a fit takes."""
    n, p = frame.shape
    if n * p > _SMALL or p > 1000:
        return {}
    kinds = {j: t.kind for j, t in enumerate(frame.dtypes.tolist()) if isinstance(t, np.dtype) and t.kind in "fiub"}
    if len(kinds) < min(p, 12):
        return {}
    block = np.array((frame if len(kinds) == p else frame.take(list(kinds), axis=1)).to_numpy(float).T, order="C")
    return {j: Numbers(column, DTYPE_KINDS[kind]) for (j, kind), column in zip(kinds.items(), block, strict=True)}


def _take_column(column: Any, rows: Ints) -> Any:
    return [column[i] for i in rows] if isinstance(column, list | tuple) else take_rows(column, rows)


def _dict_index(data: Mapping[Any, Any]) -> pd.Index:
    named = {f"data[{name!r}]": column for name, column in data.items()}
    if not named:
        return pd.RangeIndex(0)
    first = next(iter(named))
    n = row_count(named[first], first)
    for name, column in named.items():
        check_rows(column, name, n, first)
    check_same_order(**named)
    return next((column.index for column in named.values() if is_pandas(column)), pd.RangeIndex(n))
