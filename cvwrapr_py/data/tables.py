"""Arrays, frames, series and sparse matrices as users hold them: their kind and their rows."""

from __future__ import annotations

import contextlib
import sys
from typing import Any

import numpy as np

from cvwrapr_py.base.arguments import nearest
from cvwrapr_py.base.arrays import Ints
from cvwrapr_py.base.memory import check_fits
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

    wrapped = nw.from_native(value, allow_series=True, pass_through=True)
    return wrapped if isinstance(wrapped, nw.DataFrame | nw.Series) else None


def is_dict(value: Any) -> bool:
    return isinstance(value, dict) and not is_sparse(value)  # as a DOK matrix is too


def _has_records(value: Any) -> bool:
    if not (isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim == 1)) or not len(value):
        return False
    return isinstance(value[0], np.void | dict)


def as_table(value: Any, name: str) -> Any:
    """A dict of columns, a list of dicts or a record array as a frame. Anything else is left as it is."""
    if is_dict(value):
        value = {key: [column] if np.isscalar(column) else column for key, column in value.items()}
        columns = {f"{name}[{key!r}]": column for key, column in value.items()}
        first = next(iter(columns), "")
        for label, column in columns.items():
            if is_dict(column) or len(getattr(column, "shape", ())) > 1:
                raise InputError(f"{label} must be one column of values.")
            check_rows(column, label, row_count(columns[first], first), first)
        check_same_order(**columns)
        index = next((column.index for column in columns.values() if is_pandas(column)), None)
        # pandas would pair Series by label.
        value = {k: column.array if is_pandas(column) else list_as_array(column) for k, column in value.items()}
    elif _has_records(value):
        value, index = list(value) if isinstance(value[0], dict) else value, None
    else:
        return value
    import pandas as pd

    return pd.DataFrame(value, index)


def column_names(value: Any) -> tuple[str, ...] | None:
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


def check_same_order(**values: Any) -> None:
    """Rows are paired by position, so refuse pandas objects whose indexes say otherwise."""
    distinct: dict[str, Any] = {}
    for name, value in values.items():
        if value is None or type(value) is np.ndarray or (index := row_index(value)) is None:
            continue
        if any(index.equals(other) for other in distinct.values()):
            continue
        for first in (k for k, other in distinct.items() if len(index) == len(other) and set(index) == set(other)):
            advice = f"Pass {name}.loc[{first}.index] to pair them by label, or {name}.to_numpy()"
            if not (is_pandas(value) and is_pandas(values[first])):
                advice = "Put the Series in one order before calling Surv, or give it their to_numpy()"
            raise InputError(
                f"{name} has the index labels of {first} in another order, so it is unclear which rows "
                f"belong together. {advice} to pair them by position."
            )
        distinct[name] = index


def take_rows(value: Any, rows: Ints) -> Any:
    """A copy of some rows, in the same kind of container. Lists become arrays."""
    if is_pandas(value):
        return value.take(rows)
    if is_sparse(value):
        return value.tocsr()[rows].asformat(value.format)
    if (wrapped := foreign(value)) is not None:
        return wrapped[rows].to_native()
    return (value if hasattr(value, "shape") else list_as_array(value))[rows]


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
    return (
        value.iloc[:, [position[c] for c in wanted]]
        if is_pandas(value)
        else foreign(value)[:, list(wanted)].to_native()
    )
