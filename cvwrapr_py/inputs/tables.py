"""Arrays, frames, series and sparse matrices as users hold them: their kind and their rows."""

from __future__ import annotations

import contextlib
import sys
from typing import Any

import numpy as np

from cvwrapr_py.arrays import Ints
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
    raise InputTypeError(f"{name} must have one entry for each row, but it is a {type(value).__name__}.")


def check_rows(value: Any, name: str, n: int, source: str = "x") -> None:
    if (count := row_count(value, name)) != n:
        raise InputError(f"{name} has {count} rows, but {source} has {n}.")


def check_same_order(**values: Any) -> None:
    """Rows are paired by position, so refuse pandas objects whose indexes say otherwise."""
    indexed = [(name, value.index) for name, value in values.items() if is_pandas(value)]
    for name, index in indexed[1:]:
        first_name, first = indexed[0]
        if len(index) == len(first) and not index.equals(first) and set(index) == set(first):
            raise InputError(
                f"{name} has the index labels of {first_name} in another order, so it is unclear which rows "
                f"belong together. Pass {name}.loc[{first_name}.index] to pair them by label, or "
                f"{name}.to_numpy() to pair them by position."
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


def list_as_array(value: Any) -> Any:
    """Anything but a regular array of numbers stays as objects, since NumPy would turn it all into text."""
    with contextlib.suppress(ValueError):  # rows of different lengths
        if (array := np.asarray(value)).dtype.kind not in "US":
            return array
    return np.asarray(value, dtype=object)


def select_columns(value: Any, wanted: tuple[str, ...] | None, name: str) -> Any:
    """A frame's columns in the order of a fit. Data without names is taken by position."""
    if wanted and len(wanted) > 1 and is_pandas(value) and value.ndim == 1 and set(map(str, value.index)) & set(wanted):
        value = value.to_frame().T  # one row of a frame
    present = column_names(value)
    if wanted is None or present is None or present == wanted:
        return value
    position = {column: j for j, column in enumerate(present)}
    if missing := [column for column in wanted if column not in position]:
        more = f" and {len(missing) - 10} more" if len(missing) > 10 else ""
        raise InputError(f"{name} lacks the columns {missing[:10]}{more}, which the fit has.")
    if len(position) < len(present) or len(set(wanted)) < len(wanted):
        raise InputError(f"{name} cannot be matched to the fit by name, since column names repeat.")
    return (
        value.iloc[:, [position[c] for c in wanted]]
        if is_pandas(value)
        else foreign(value)[:, list(wanted)].to_native()
    )
