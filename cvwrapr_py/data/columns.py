"""The one reader of a column. Responses, folds, tasks and formulas all learn here what a container holds."""

from __future__ import annotations

import datetime
import itertools
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cvwrapr_py.base.arrays import Bools, Floats, Ints
from cvwrapr_py.data.attributes import Contrasts, contrasts_of
from cvwrapr_py.data.collation import sort_levels
from cvwrapr_py.data.numeric import is_missing
from cvwrapr_py.data.tables import foreign, is_pandas, is_sparse, list_as_array, pandas_values
from cvwrapr_py.errors import InputError

Kind = Literal["logical", "integer", "double", "text", "factor", "ordered", "datetime", "timedelta", "mixed"]
DTYPE_KINDS: dict[str, Any] = {"b": "logical", "i": "integer", "u": "integer", "f": "double"}
DTYPE_KINDS |= {"M": "datetime", "m": "timedelta"}
_OBJECT_KINDS: tuple[tuple[Kind, Any], ...] = (
    ("text", str),
    ("logical", bool | np.bool_),
    ("integer", Integral | np.bool_),
    ("double", Real | Decimal | np.bool_),
    ("datetime", datetime.date | np.datetime64),
    ("timedelta", datetime.timedelta),
)


class Column(NamedTuple):
    """`array` holds the values themselves or, if there are `levels`, positions in them with -1 for missing.

    Text, categories and Python's objects have levels. Those of a "factor" or an "ordered" one are in their
    declared order, used or not, and any others are sorted. `array` may be the caller's own.
    """

    kind: Kind
    array: NDArray[Any]
    levels: tuple[Any, ...] | None = None
    contrasts: Contrasts | None = None

    @property
    def is_declared(self) -> bool:
        """Whether the user has said that these are categories."""
        return self.kind in ("factor", "ordered")

    def missing(self) -> Bools:
        return self.array != self.array if self.levels is None else self.array < 0

    def floats(self) -> Floats:
        """Numbers or booleans, with NaN where missing."""
        if self.levels is None:
            return np.asarray(self.array, dtype=float)
        return np.array([*self.levels, np.nan], dtype=float)[self.array]

    def seconds(self) -> Floats:
        """Dates and times, from the start of 1970 in UTC."""
        import pandas as pd

        times = pd.to_datetime(self.array if self.levels is None else list(self.levels), utc=True)
        seconds = np.where(times.isna(), np.nan, times.as_unit("us").asi8 / 1e6)
        return seconds if self.levels is None else np.append(seconds, np.nan)[self.array]


def read_column(value: Any, name: str) -> Column:
    """From a list, an array, or a series of pandas, polars or Arrow. A table of one column counts."""
    if is_pandas(value) and value.shape[1:] == (1,):
        value = value.iloc[:, 0]
    elif (wrapped := foreign(value)) is not None:
        if wrapped.shape[1:] == (1,):
            wrapped = wrapped.get_column(wrapped.columns[0])
        value = pandas_values(wrapped) if len(wrapped.shape) == 1 else wrapped.to_numpy()
    if type(getattr(value, "dtype", None)).__module__.startswith("pandas") and value.ndim == 1:
        return _from_pandas_type(value, name)
    if is_sparse(value) and value.shape[1:] in ((), (1,)):
        value = value.toarray()
    elif isinstance(value, np.ma.MaskedArray):
        value = value.tolist()
    array = list_as_array(value)
    if array.shape[1:] == (1,):
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} must be a vector of labels, but has shape {array.shape}.")
    return _from_array(array, name)


def _from_array(array: NDArray[Any], name: str) -> Column:
    if array.ndim == 1 and array.dtype.kind in DTYPE_KINDS:
        return Column(DTYPE_KINDS[array.dtype.kind], array)
    return _from_objects(array.tolist(), name)


def _from_objects(values: list[Any], name: str) -> Column:
    position: defaultdict[Any, int] = defaultdict(itertools.count().__next__)  # numbers each value when first seen
    try:
        codes = np.fromiter(map(position.__getitem__, values), np.int64, len(values))
    except TypeError:
        raise InputError(f"{name} must have one value in each row, or rows of one length.") from None
    return _from_codes(codes, list(position))


def _kind_of(values: Sequence[Any]) -> Kind:
    types = set(map(type, values))
    if not types:
        return "double"
    return next((kind for kind, base in _OBJECT_KINDS if all(issubclass(t, base) for t in types)), "mixed")


def _from_codes(codes: Ints, distinct: Sequence[Any]) -> Column:
    """`distinct` is in any order, and may hold missing values."""
    present = [value for value in distinct if isinstance(value, str) or not is_missing(value)]
    try:
        levels = sort_levels(present)
    except TypeError:  # such as dates beside numbers
        levels = present
    position = {level: i for i, level in enumerate(levels)}
    places = np.array([*(position.get(value, -1) for value in distinct), -1])
    return Column(_kind_of(levels), places[codes], tuple(levels))


def _from_pandas_type(value: Any, name: str) -> Column:
    """A Series, an Index or an array whose type is one of pandas' own."""
    import pandas as pd

    array = getattr(value, "array", value)
    if isinstance(array, pd.arrays.NumpyExtensionArray) and not isinstance(array.dtype, pd.StringDtype):
        return _from_array(array.to_numpy(), name)
    if isinstance(array.dtype, pd.ArrowDtype):
        return read_column(array.__arrow_array__(), name)
    if isinstance(array.dtype, pd.CategoricalDtype):
        kind: Kind = "ordered" if array.ordered else "factor"
        return Column(kind, array.codes.astype(np.int64), tuple(array.categories.tolist()), contrasts_of(array))
    if array.dtype.kind == "f":
        return Column("double", array.to_numpy(float, na_value=np.nan))
    codes, distinct = array.factorize()
    return _from_codes(codes, distinct.tolist())
