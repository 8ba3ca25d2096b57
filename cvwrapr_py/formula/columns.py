"""One column, in whatever container, as one of R's vectors."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.data.numeric import as_floats
from cvwrapr_py.data.tables import foreign, take_rows
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.formula.syntax import number_text
from cvwrapr_py.formula.values import Labels, Numbers, Value, as_labels, level_text, matrix, text, with_known_levels

# By the names that pandas gives to what an object column holds.
_NUMBER_KINDS: dict[str, Any] = {"boolean": "logical", "integer": "integer"}
_NUMBER_KINDS |= dict.fromkeys(("floating", "mixed-integer-float", "integer-na", "decimal", "empty"), "double")
DTYPE_KINDS: dict[str, Any] = {"b": "logical", "i": "integer", "u": "integer", "f": "double"}
_DATES = " R counts a Date in days from 1970: (column - pd.Timestamp(0)).dt.days."


def copied(column: Any) -> Any:
    """polars and Arrow would copy only a reference, to memory that may be the caller's array."""
    if foreign(column) is not None:
        return take_rows(column, np.arange(len(column)))
    if type(column).__module__.startswith("pyarrow"):
        return column.take(np.arange(len(column)))
    return column.copy() if hasattr(column, "copy") else copy.copy(column)


def normalised(column: Any, name: str) -> Any:
    """The column in a pandas or NumPy container. A dict can hold a matrix as one column."""
    if isinstance(column, pd.Series):
        if isinstance(dtype := column.dtype, np.dtype) and dtype.kind in DTYPE_KINDS:
            return column.values
        return column.array.__arrow_array__().to_pandas() if isinstance(dtype, pd.ArrowDtype) else column
    if type(column) is np.ndarray and column.ndim == 1 and column.dtype.kind in DTYPE_KINDS:
        return column
    wrapped = column if type(column).__module__ == "narwhals.series" else foreign(column)
    if wrapped is not None and len(wrapped.shape) == 1:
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


def read(column: Any, name: str) -> Value:
    if column.ndim == 2:
        return matrix(column.T)
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        factor = Labels(
            (column.array if isinstance(column, pd.Series) else column).codes.astype(np.int64), "factor", ()
        )
        factor = factor.renamed([level_text(level) for level in dtype.categories.tolist()])
        return replace(factor, kind="ordered") if dtype.ordered else factor
    if dtype.kind in DTYPE_KINDS:
        return Numbers(as_floats(column, name), DTYPE_KINDS[dtype.kind])
    if isinstance(dtype, pd.StringDtype):
        codes, distinct = column.array.factorize()
        return text(codes, distinct.tolist())
    try:
        codes, distinct = pd.factorize(column)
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
        "categories. Convert the column, or leave it out with a minus." + _DATES * found.startswith("date")
    )


def read_like(value: Value, fitted: Value, name: str) -> Value:
    """A column of new rows in the type that it had in the fit, on which codes, order and labels depend."""
    if isinstance(fitted, Numbers):
        if isinstance(value, Labels) and fitted.kind != "logical":
            try:
                value = Numbers(np.array([*map(float, value.levels), np.nan])[value.array])
            except ValueError:
                raise InputError(f"{name} was numeric in the fit, but now holds text or categories.") from None
        if isinstance(value, Labels) or value.kind == fitted.kind:
            return value
        present = value.array[~np.isnan(value.array)]
        if fitted.kind == "logical" and not np.isin(present, (0, 1)).all():
            return value
        return (
            value
            if fitted.kind == "integer" and (present != np.floor(present)).any()
            else replace(value, kind=fitted.kind)
        )
    labels = as_labels(value)
    if isinstance(value, Numbers):  # 100000 and 1e+05 are one level
        spelled = {number_text(float(level)): level for level in fitted.levels if level.lstrip("-").isdecimal()}
        spelled |= {level: level for level in fitted.levels}
        labels = labels.renamed([spelled.get(level, level) for level in labels.levels])
    if labels.levels == fitted.levels:
        return Labels(labels.array, fitted.kind, fitted.levels)
    if fitted.kind == "text":
        return text(labels.array, labels.levels)
    if fitted.kind == "ordered":  # a new level has no place in the order
        return replace(with_known_levels(labels, fitted.levels, name), kind="ordered")
    levels = dict.fromkeys((*fitted.levels, *labels.drop_unused().levels))
    return replace(labels.with_levels(levels), kind=fitted.kind)
