"""Numbers: vectors, weights and predictor matrices."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Bools, Floats
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.data.diagnosis import ENCODE, not_numeric, place, spread_of_missing
from cvwrapr_py.data.tables import (
    as_table,
    check_rows,
    column_names,
    foreign,
    is_pandas,
    is_sparse,
    list_as_array,
    row_count,
)
from cvwrapr_py.errors import InputError, InputTypeError


def is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ in ("NAType", "NaTType") or (np.isscalar(value) and value != value)


def refuse(bad: Bools, name: str, what: str, names: Sequence[str] | None = None, advice: str = "") -> None:
    """Raise if any entry is bad, with their count and the 0-based place of the first."""
    if count := np.count_nonzero(bad):
        first = place([int(i) for i in np.unravel_index(np.argmax(bad), bad.shape)], names)
        raise InputError(f"{name} has {what}: {count} in all, the first at {first}.{advice}")


def _refuse_missing(missing: Bools, name: str, names: Sequence[str] | None) -> None:
    if missing.any():
        refuse(missing, name, "missing values (NaN)", names, spread_of_missing(missing, names))


def _from_objects(array: Any, name: str, names: Sequence[str] | None) -> Floats:
    out = np.empty(array.shape)
    for index, value in np.ndenumerate(array):
        if isinstance(value, float | int | Real | np.bool_ | Decimal):
            out[index] = value
        elif is_missing(value):
            out[index] = np.nan
        else:
            raise not_numeric(array, index, name, names)
    return out


def _from_pandas(value: Any, name: str) -> Any:
    dtypes = set(value.dtypes) if value.ndim == 2 else {value.dtype}
    if all(dtype.kind in "fiub" for dtype in dtypes):
        plain = all(isinstance(dtype, np.dtype) for dtype in dtypes)
        return value.to_numpy(dtype=float) if plain else value.to_numpy(dtype=float, na_value=np.nan)
    for column, dtype in value.dtypes.items() if value.ndim == 2 else ():
        _check_column(dtype.name.startswith(("category", "dictionary")), dtype.kind in "mM", name, column)
    return value.to_numpy(dtype=object)


def _from_foreign(table: Any, name: str) -> Any:
    """polars would turn dates into numbers, and Arrow would turn categories into them."""
    for column, dtype in table.schema.items() if len(table.shape) == 2 else ():
        _check_column(str(dtype).startswith(("Categorical", "Enum")), dtype.is_temporal(), name, column)
    return table.to_numpy()


def _check_column(categorical: bool, temporal: bool, name: str, column: Any) -> None:
    if categorical or temporal:
        what = f"is categorical.{ENCODE}" if categorical else "has dates or durations. Convert it, to days for example."
        raise InputError(f"{name} must be numeric, but column {column!r} {what}")


def as_floats(value: Any, name: str) -> Floats:
    """Any numeric container as a float64 array, with NaN where missing. It may be the caller's own."""
    if type(value) is np.ndarray and value.dtype == np.float64 and value.flags.forc:
        return value
    if is_pandas(value):
        array = _from_pandas(value, name)
    elif (wrapped := foreign(value)) is not None:
        array = _from_foreign(wrapped, name)
    elif is_sparse(value):
        check_fits(math.prod(value.shape), f"{name} as a dense array of shape {value.shape}")
        array = value.toarray()
    elif isinstance(value, np.ma.MaskedArray):
        array = np.where(np.ma.getmaskarray(value), np.nan, as_floats(value.data, name))
    else:
        array = list_as_array(value)
    if array.dtype.kind in "OT":
        return _from_objects(array, name, column_names(value))
    if array.dtype.kind not in "fiub":
        raise InputTypeError(f"{name} must hold real numbers, not {array.dtype}.")
    if array.dtype != np.float64 or not array.flags.forc:
        check_fits(array.size, f"A copy of {name}, of shape {array.shape},")
    return np.asarray(array, dtype=np.float64)


def check_finite(array: Floats, name: str, names: Sequence[str] | None = None) -> None:
    # One pass with no temporary array. Overflow only sends us to the exact check.
    with np.errstate(all="ignore"):
        if np.isfinite(np.einsum("i->", array.ravel(order="K"))):
            return
    _refuse_missing(np.isnan(array), name, names)
    refuse(np.isinf(array), name, "infinite values", names)


def as_vector(value: Any, name: str, n: int | None = None, source: str = "x") -> Floats:
    """Finite numbers in one dimension, as a new array. A single column counts."""
    array = np.atleast_1d(as_floats(value, name))
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} must be a vector, but has shape {array.shape}.")
    if n is not None:
        check_rows(array, name, n, source)
    check_finite(array, name)
    return array.copy()


def as_grid(value: Any, name: str) -> Floats:
    """Tuning values. Whole numbers stay integers, since functions count and index with them."""
    grid = np.atleast_1d(as_floats(value, name))
    if grid.ndim != 1 or not len(grid):
        raise InputError(f"{name} must be a vector of numbers, but has shape {grid.shape}.")
    refuse(np.isnan(grid), name, "missing values (NaN)")
    return grid.astype(np.int64 if np.asarray(value).dtype.kind in "iu" else float)


def as_weights(value: Any, n: int, source: str = "x") -> Floats:
    if value is None:
        return np.ones(n)
    weights = as_vector(value, "weights", n, source)
    refuse(weights < 0, "weights", "negative values")
    if not (largest := weights.max(initial=0)):
        raise InputError("weights are all zero.")
    if largest > 1e300 / n:
        raise InputError(f"weights are too large to add up: the largest is {largest:g}. Rescale them.")
    return weights


def as_matrix(value: Any, name: str = "x") -> tuple[Any, tuple[str, ...] | None]:
    """Finite predictors, contiguous in either order or as a CSR array, and their column names."""
    row_count(value := as_table(value, name), name)
    names = column_names(value)
    if is_pandas(value) and value.ndim == 2 and value.size and hasattr(value, "sparse"):
        stored_zeros = all(dtype.fill_value == 0 for dtype in set(value.dtypes))
        value = value.sparse.to_coo() if stored_zeros else value
    matrix = _as_sparse(value, name, names) if is_sparse(value) else _as_dense(value, name, names)
    if 0 in matrix.shape:
        raise InputError(f"{name} is empty: its shape is {matrix.shape}.")
    return matrix, names


def _as_dense(value: Any, name: str, names: Sequence[str] | None) -> Floats:
    array = as_floats(value, name)
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2:
        raise InputError(f"{name} must be a matrix, but has shape {array.shape}.")
    if not (array.flags.forc and array.flags.aligned):
        array = array.copy(order="K")
    check_finite(array, name, names)
    return array


def _as_sparse(value: Any, name: str, names: Sequence[str] | None) -> Any:
    from scipy.sparse import csr_array

    if value.dtype.kind not in "fiub":
        raise InputTypeError(f"{name} must hold real numbers, not {value.dtype}.")
    check_fits(value.shape[0] + 2 * value.nnz, f"A copy of {name}, of shape {value.shape},")
    if value.format in ("csr", "csc"):  # SciPy trusts their indices when it converts them
        try:
            copy.copy(value).check_format(full_check=True)
        except ValueError as error:
            raise InputError(f"{name} is not a valid sparse matrix: {error}. Are its indices 0-based?") from None
    matrix = csr_array(value.reshape(-1, 1) if value.ndim == 1 else value, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    for bad, what in ((np.isnan, "missing values (NaN)"), (np.isinf, "infinite values")):
        if len(found := np.flatnonzero(bad(matrix.data))):
            row = int(np.searchsorted(matrix.indptr, found[0], side="right")) - 1
            first = place((row, matrix.indices[found[0]]), names)
            raise InputError(f"{name} has {what}: {len(found)} in all, the first at {first}.")
    matrix.eliminate_zeros()
    return matrix


def check_complete(value: Any, name: str) -> None:
    """Refuse missing values in data that goes to a user's function as it is, text columns and all."""
    if is_sparse(value):
        _as_sparse(value, name, None)
        return
    if is_pandas(value):
        missing = value.isna().to_numpy()
    else:
        wrapped = foreign(value)
        array = list_as_array(value) if wrapped is None else wrapped.to_numpy()
        missing = np.vectorize(is_missing, otypes=[bool])(array) if array.dtype == object else array != array
    _refuse_missing(missing, name, column_names(value))
