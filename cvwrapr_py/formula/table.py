"""The columns of a user's data, read as R's vectors when they are asked for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.arrays import Bools
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.formula.values import Labels, Numbers, Value, by_row, level_text, matrix, text
from cvwrapr_py.inputs.arguments import nearest
from cvwrapr_py.inputs.numeric import as_floats
from cvwrapr_py.inputs.tables import check_rows, check_same_order, foreign, is_pandas, row_count

# By the names that pandas gives to what an object column holds.
_NUMBER_KINDS: dict[str, Any] = {"boolean": "logical", "integer": "integer"}
_NUMBER_KINDS |= dict.fromkeys(("floating", "mixed-integer-float", "integer-na", "decimal", "empty"), "double")
_DTYPE_KINDS: dict[str, Any] = {"b": "logical", "i": "integer", "u": "integer", "f": "double"}


class Table:
    def __init__(self, data: Any) -> None:
        if isinstance(data, pd.DataFrame):
            pairs, self.index = list(data.items()), data.index
        elif isinstance(data, Mapping):
            pairs, self.index = list(data.items()), _dict_index(data)
        elif hasattr(frame := foreign(data), "columns"):
            pairs, self.index = list(frame.to_dict().items()), pd.RangeIndex(len(frame))
        else:
            raise InputTypeError(
                f"data must be a pandas or polars frame, or a dict of columns, not a {type(data).__name__}."
            )
        self._columns = {str(name): column for name, column in pairs}
        self._counts = Counter(str(name) for name, _ in pairs)
        self._values: dict[str, Value] = {}
        self.names = tuple(self._columns)

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    def _column(self, name: str) -> Any:
        if name not in self:
            raise InputError(f"data has no column {name!r}.{nearest(name, self.names)}")
        if self._counts[name] > 1:
            raise InputError(f"data has {self._counts[name]} columns named {name!r}.")
        return _normalised(self._columns[name], name)

    def value(self, name: str) -> Value:
        """It may share memory with the caller's data."""
        if name not in self._values:
            self._values[name] = _read(self._column(name), name)
        return self._values[name]

    def missing(self, name: str) -> Bools:
        """Works on any type of column, so that dates and identifiers can be left out with a minus."""
        return by_row(np.asarray(pd.isna(self._column(name))).T)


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
        factor = Labels(pd.Categorical(column).codes.astype(np.int64), "factor", ())
        factor = factor.renamed([level_text(level) for level in dtype.categories])
        return replace(factor, kind="ordered") if dtype.ordered else factor
    if dtype.kind in _DTYPE_KINDS:
        return Numbers(as_floats(column, name), _DTYPE_KINDS[dtype.kind])
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:
        found = "unhashable"
    else:
        distinct = np.asarray(pd.Index(distinct), dtype=object)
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
