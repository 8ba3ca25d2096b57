"""The columns of a user's data, read as R's vectors when they are asked for."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.arrays import Bools, Ints
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.formula.values import Labels, Numbers, Value, by_row, common_text, level_text, matrix, take, text
from cvwrapr_py.inputs.arguments import nearest
from cvwrapr_py.inputs.numeric import as_floats
from cvwrapr_py.inputs.tables import check_rows, check_same_order, foreign, is_pandas, row_count, take_rows

# By the names that pandas gives to what an object column holds.
_NUMBER_KINDS: dict[str, Any] = {"boolean": "logical", "integer": "integer"}
_NUMBER_KINDS |= dict.fromkeys(("floating", "mixed-integer-float", "integer-na", "decimal", "empty"), "double")
_DTYPE_KINDS: dict[str, Any] = {"b": "logical", "i": "integer", "u": "integer", "f": "double"}
_SMALL = 500_000
_COPY_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3


class Table:
    """With `copy`, later changes to the caller's data do not reach it."""

    def __init__(self, data: Any, copy: bool = False, argument: str = "data") -> None:
        self.argument, self._borrowed = argument, False
        if isinstance(data, pd.DataFrame):
            # Of a large frame only the columns in use are copied, if pandas copies the rest when they are written to.
            self._borrowed = copy and _COPY_ON_WRITE and len(data.index) * len(data.columns) > _SMALL
            self._data = data.copy(deep=not self._borrowed) if copy else data
            self._columns, labels, self._index = self._data, data.columns.tolist(), self._data.index
        elif isinstance(data, Mapping):
            self._index = _dict_index(data)
            self._data = self._columns = {name: _copied(c) for name, c in data.items()} if copy else data
            labels = list(data)
        elif hasattr(frame := foreign(data), "columns"):
            self._data, self._borrowed = (frame := frame.clone() if copy else frame).to_native(), copy
            self._columns, labels, self._index = frame.to_dict(), frame.columns, pd.RangeIndex(len(frame))
        else:
            raise InputTypeError(
                f"{argument} must be a pandas or polars frame, or a dict of columns, not a {type(data).__name__}."
            )
        self._labels, self._given = labels, list(map(str, labels))
        self._positions = {name: j for j, name in enumerate(self._given)}
        self._values: dict[str, Value] = {}
        self._plain: dict[int, Numbers] | None = None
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
            raise InputError(f"{self.argument} has no column {name!r}.{nearest(name, self.names)}")
        if len(self._given) > len(self.names) and (count := self._given.count(name)) > 1:
            raise InputError(f"{self.argument} has {count} columns named {name!r}.")
        return self._positions[name]

    def _column(self, name: str) -> Any:
        return _normalised(self._columns[self._labels[self._position(name)]], name)

    def _read(self, name: str) -> Value:
        if self._plain is None:
            self._plain = _plain_columns(self._data) if isinstance(self._data, pd.DataFrame) else {}
        value = self._plain.get(self._position(name)) or _read(self._column(name), name)
        # The caller may hold the array behind a column.
        return replace(value, array=value.array.copy()) if self._borrowed and isinstance(value, Numbers) else value

    def value(self, name: str) -> Value:
        """It may share memory with the caller's data."""
        if name not in self._values:
            self._values[name] = self._read(name)
        return self._values[name]

    def missing(self, name: str) -> Bools:
        """Works on any type of column, so that dates and identifiers can be left out with a minus."""
        if name in self._values:
            return self._values[name].missing()
        return by_row(np.asarray(pd.isna(self._column(name))).T)

    def same(self, other: Table, name: str) -> bool:
        """Whether a column holds the same values in another table of as many rows."""
        ours, theirs = self.value(name), other.value(name)
        if isinstance(ours, Labels) or isinstance(theirs, Labels):
            ours, theirs = common_text(ours, theirs)
        return np.array_equal(ours.array, theirs.array) or np.array_equal(ours.array, theirs.array, equal_nan=True)

    def take(self, rows: Ints) -> Table:
        return _Rows(self, rows)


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
    block = np.ascontiguousarray((frame if len(kinds) == p else frame.take(list(kinds), axis=1)).to_numpy(float).T)
    return {j: Numbers(column, _DTYPE_KINDS[kind]) for (j, kind), column in zip(kinds.items(), block, strict=True)}


def _copied(column: Any) -> Any:
    return column.copy() if hasattr(column, "copy") else copy.copy(column)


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


def _normalised(column: Any, name: str) -> Any:
    """The column in a pandas or NumPy container. A dict can hold a matrix as one column."""
    if isinstance(column, pd.Series):
        return column.array.__arrow_array__().to_pandas() if isinstance(column.dtype, pd.ArrowDtype) else column
    if type(column) is np.ndarray and column.ndim == 1 and column.dtype.kind in _DTYPE_KINDS:
        return column
    if (wrapped := foreign(column)) is not None and len(wrapped.shape) == 1:
        return _from_foreign(wrapped)
    if len(getattr(column, "shape", ())) > 1:
        array = as_floats(column, f"data[{name!r}]")
        if array.ndim > 2:
            raise InputError(f"data[{name!r}] must be a vector or a matrix, but has shape {array.shape}.")
        return array
    return column.to_pandas() if type(column).__module__.startswith("pyarrow") else pd.Series(column)


def _from_foreign(series: Any) -> Any:
    if series.implementation.is_pyarrow():
        return series.to_native().to_pandas()
    if series.dtype.is_nested():
        return pd.Series(series.to_list(), dtype=object)
    if hasattr(series.dtype, "categories"):
        return pd.Categorical(series.to_numpy(), series.dtype.categories)
    return series.to_numpy()


def _read(column: Any, name: str) -> Value:
    if column.ndim == 2:
        return matrix(column.T)
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        factor = Labels(
            (column.array if isinstance(column, pd.Series) else column).codes.astype(np.int64), "factor", ()
        )
        factor = factor.renamed([level_text(level) for level in dtype.categories.tolist()])
        return replace(factor, kind="ordered") if dtype.ordered else factor
    if dtype.kind in _DTYPE_KINDS:
        plain = isinstance(dtype, np.dtype) and isinstance(column, pd.Series)
        return Numbers(as_floats(column.values if plain else column, name), _DTYPE_KINDS[dtype.kind])
    try:
        codes, distinct = pd.factorize(column.array if isinstance(column, pd.Series) else column)
    except TypeError:
        found = "unhashable"
    else:
        distinct = np.asarray(distinct if dtype.kind in "OU" else pd.Index(distinct), dtype=object)
        found = pd.api.types.infer_dtype(distinct)
    if found == "string":
        return text(codes, distinct.tolist())
    if found in _NUMBER_KINDS:
        return Numbers(np.append(distinct.astype(float), np.nan)[codes], _NUMBER_KINDS[found])
    what = "mixed" if found.startswith("mixed") else found
    raise InputTypeError(
        f"data has {what} values in column {name!r}, where a formula needs numbers, booleans, text or "
        "categories. Convert the column, or leave it out with a minus."
    )
