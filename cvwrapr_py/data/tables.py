"""Arrays, frames, series and sparse matrices as users hold them: their kind and their rows."""

from __future__ import annotations

import contextlib
import copy
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from cvwrapr_py.base.arguments import nearest
from cvwrapr_py.base.arrays import Ints
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.data.collation import sort_levels
from cvwrapr_py.errors import InputError, InputTypeError


# A library that was never imported cannot have made the value, and importing it is slow.
def is_pandas(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series)


def is_sparse(value: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(value)


def foreign(value: Any) -> Any:
    """A narwhals frame or series for polars and Arrow data, else None."""
    if not type(value).__module__.startswith(("polars", "pyarrow", "narwhals")):
        return None
    import narwhals as nw

    if arrow := sys.modules.get("pyarrow"):  # narwhals knows only the chunked kinds
        if isinstance(value, arrow.RecordBatch):
            value = arrow.Table.from_batches([value])
        elif isinstance(value, arrow.Array):
            value = arrow.chunked_array([value])
    wrapped = nw.from_native(value, allow_series=True, pass_through=True)
    return wrapped if isinstance(wrapped, nw.DataFrame | nw.Series) else None


def is_dict(value: Any) -> bool:
    return isinstance(value, Mapping) and not is_sparse(value)  # as a DOK matrix is too


def _has_records(value: Any) -> bool:
    is_sequence = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)
    return is_sequence and len(value) > 0 and isinstance(value[0], np.void | Mapping)


def dict_columns(data: Mapping[Any, Any], name: str) -> tuple[dict[Any, Any], Any]:
    """Columns of one length, and their index. As in R's `data.frame`, a single value stands for every row."""
    import pandas as pd

    given = {f"{name}[{key!r}]": column for key, column in data.items() if not pd.api.types.is_scalar(column)}
    first = next(iter(given), None)
    n = min(len(data), 1) if first is None else row_count(given[first], first)
    for label, column in given.items():
        if is_dict(column):
            raise InputError(f"{label} must be one column of values.")
        check_rows(column, label, n, first or name)
    check_same_order(**given)
    index = next((column.index for column in given.values() if is_pandas(column)), pd.RangeIndex(n))
    return {key: [column] * n if pd.api.types.is_scalar(column) else column for key, column in data.items()}, index


def as_table(value: Any, name: str) -> Any:
    """A dict of columns, a list of dicts or a record array as a frame. Anything else is left as it is."""
    if not is_dict(value) and not _has_records(value):
        return value
    import pandas as pd

    if not is_dict(value):
        return pd.DataFrame(list(value) if isinstance(value[0], Mapping) else value)
    columns, index = dict_columns(value, name)
    for key, column in columns.items():
        if len(getattr(column, "shape", ())) > 1:
            raise InputError(f"{name}[{key!r}] must be one column of values.")
    return pd.DataFrame({key: pandas_values(column) for key, column in columns.items()}, index)


def pandas_values(column: Any) -> Any:
    """A column as pandas can hold it, with its categories, and with no index by which pandas would pair it."""
    import pandas as pd

    if is_pandas(column):
        return column.array
    if isinstance(column, pd.api.extensions.ExtensionArray | pd.Index):
        return column
    if (wrapped := foreign(column)) is None:
        return list_as_array(column.tolist() if np.ma.isMaskedArray(column) else column)
    if wrapped.implementation.is_pyarrow():
        return wrapped.to_native().to_pandas().array
    if hasattr(wrapped.dtype, "categories"):
        return pd.Categorical(wrapped.to_list(), wrapped.dtype.categories)
    if str(wrapped.dtype).startswith("Categorical"):  # polars gives it no order of its own
        return pd.Categorical(wrapped.to_list(), sort_levels(wrapped.drop_nulls().unique().to_list()))
    if getattr(wrapped.dtype, "time_zone", None) or (wrapped.dtype.is_integer() and wrapped.null_count()):
        return pd.array(wrapped.to_list())  # NumPy has no time zones, and no missing value among whole numbers
    return pd.Series(wrapped.to_list(), dtype=object).to_numpy() if wrapped.dtype.is_nested() else wrapped.to_numpy()


def named_columns(table: Any, wanted: Callable[[str], bool] = lambda name: True) -> Iterator[tuple[str, Any]]:
    """The columns of a frame with their names. An array has none."""
    for j, name in enumerate(() if is_sparse(table) else column_names(table) or ()):
        if wanted(name):
            yield name, column_at(table, j)


def column_at(frame: Any, position: int) -> Any:
    return frame.iloc[:, position] if is_pandas(frame) else foreign(frame)[:, position].to_native()


def column_names(value: Any) -> tuple[str, ...] | None:
    if is_sparse(value):  # one from R's files has names
        return getattr(value, "colnames", None)
    frame = value if is_pandas(value) else foreign(value)
    if frame is None or len(frame.shape) != 2:
        return None
    return tuple(map(str, frame.columns.tolist() if is_pandas(frame) else frame.columns))


def has_columns(value: Any) -> bool:
    shape = value.shape if hasattr(value, "shape") else list_as_array(value).shape
    return len(shape) == 2 and shape[1] > 1


def row_count(value: Any, name: str) -> int:
    shape = getattr(value, "shape", None)
    if shape:
        return int(shape[0])
    if shape is None and hasattr(value, "__len__") and not isinstance(value, str | dict | set):
        return len(value)
    found = "None" if value is None else f"a{'n' * (type(value).__name__[0] in 'aeiou')} {type(value).__name__}"
    if isinstance(value, str):
        advice = " For a formula, use model_matrix." if "~" in value else " Pass the column itself, not its name."
    else:
        advice = " Call its collect() first." if hasattr(value, "collect") else ""
    raise InputTypeError(f"{name} must have one entry for each row, but it is {found}.{advice}")


def check_rows(value: Any, name: str, n: int, source: str = "x") -> None:
    if (count := row_count(value, name)) != n:
        raise InputError(f"{name} has {count} rows, but {source} has {n}.")


def row_index(value: Any) -> Any:
    """The index of a pandas object, or of those that a Surv was made from."""
    return value.index if is_pandas(value) else getattr(value, "row_index", None)


def _is_positions(index: Any) -> bool:
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))


def check_same_order(**values: Any) -> None:
    """Rows are paired by position, so refuse pandas objects whose indexes say otherwise.

    An index of just 0 to n - 1 says nothing about other labels, since it is what an array gets.
    """
    distinct: dict[str, Any] = {}
    for name, value in values.items():
        index = row_index(value)
        if index is None or any(index.equals(other) for other in distinct.values()):
            continue
        for first, other in distinct.items():
            if len(index) == len(other):  # else the caller has a better message
                _check_pair(name, index, first, other, is_pandas(value) and is_pandas(values[first]))
        distinct[name] = index


def _check_pair(name: str, index: Any, first: str, other: Any, both_pandas: bool) -> None:
    labels = set(other)
    if set(index) == labels:
        advice = f"Pass {name}.loc[{first}.index] to pair them by label, or {name}.to_numpy()"
        if not both_pandas:
            advice = "Put the Series in one order before calling Surv, or give it their to_numpy()"
        raise InputError(
            f"{name} has the index labels of {first} in another order, so it is unclear which rows "
            f"belong together. {advice} to pair them by position."
        )
    if not _is_positions(index) and not _is_positions(other):
        pairs = enumerate(zip(index, other, strict=True))
        row, (ours, theirs) = next((row, pair) for row, pair in pairs if pair[0] != pair[1])
        raise InputError(
            f"{name} and {first} have different index labels, such as {ours!r} and {theirs!r} in row {row}. "
            "If rows were dropped or chosen from each apart, do that once, on a frame that holds both. "
            f"To pair them by position, use to_numpy() on {name}."
        )


def take_rows(value: Any, rows: Ints) -> Any:
    """A copy of some rows, in the same kind of container. Lists become arrays."""
    if is_pandas(value):
        return value.take(rows)
    if is_sparse(value):
        return value.tocsr()[rows].asformat(value.format)
    if (wrapped := foreign(value)) is not None:
        return wrapped[rows].to_native()
    return (value if hasattr(value, "shape") else list_as_array(value))[rows]


def copied(value: Any) -> Any:
    """A table or a column that shares no memory with the caller's.

    Arrow's memory is taken to be immutable, so that no library copies it. But it may be a NumPy array's.
    """
    if is_dict(value):
        return {name: copied(column) for name, column in value.items()}
    if is_pandas(value) and value.ndim == 2:
        value = value.copy()
        for j, dtype in enumerate(value.dtypes.tolist()):
            if hasattr(dtype, "pyarrow_dtype"):
                value.isetitem(j, copied(value.iloc[:, j]))
        return value
    if foreign(value) is not None or hasattr(getattr(value, "dtype", None), "pyarrow_dtype"):
        backwards = np.arange(len(value))[::-1]  # to take all rows in order copies nothing
        return take_rows(take_rows(value, backwards), backwards)
    return value.copy() if hasattr(value, "copy") else copy.copy(value)


def list_as_array(value: Any) -> Any:
    """Anything but a regular array of numbers stays as objects, since NumPy would turn it all into text."""
    if isinstance(value, range):
        check_fits(6 * len(value), f"A range of {len(value):,} numbers")  # NumPy makes a list of it first
    with contextlib.suppress(ValueError):  # rows of different lengths
        if (array := np.asarray(value)).dtype.kind not in "US":
            return array
    return np.asarray(value, dtype=object)


def select_columns(value: Any, wanted: tuple[str, ...] | None, name: str) -> Any:
    """A frame's columns in the order of a fit. Data without names is taken by position."""
    value = as_table(value, name)
    if wanted and len(wanted) > 1 and is_pandas(value) and value.ndim == 1 and set(map(str, value.index)) & set(wanted):
        value = value.to_frame().T  # one row of a frame
    present = column_names(value)
    if wanted is None or present is None or present == wanted:
        return value
    position = {column: j for j, column in enumerate(present)}
    if missing := [column for column in wanted if column not in position]:
        more = f" and {len(missing) - 10} more" if len(missing) > 10 else ""
        hint = nearest(missing[0], sorted(set(present) - set(wanted)))
        hint = hint or f" To take its columns by position, pass {name}.to_numpy()." * (len(present) == len(wanted))
        raise InputError(f"{name} lacks the columns {missing[:10]}{more}, which the fit has.{hint}")
    if len(position) < len(present) or len(set(wanted)) < len(wanted):
        raise InputError(f"{name} cannot be matched to the fit by name, since column names repeat.")
    positions = [position[column] for column in wanted]
    if is_sparse(value):
        return value[:, positions]
    return value.iloc[:, positions] if is_pandas(value) else foreign(value)[:, positions].to_native()
