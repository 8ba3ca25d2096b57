"""`subset`, `weights` and `offset`: each an array, the name of a column, or an R expression in the columns."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import nearest
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.data.columns import read_column
from cvwrapr_py.data.numeric import as_floats, refuse
from cvwrapr_py.data.tables import check_rows, check_same_order, is_pandas, row_count
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.formula.frame import variable
from cvwrapr_py.formula.parser import parse_expression
from cvwrapr_py.formula.syntax import Name
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.values import Labels, Numbers


def computed(expression: str, name: str, table: Table, learnt: dict[str, Any]) -> Numbers:
    try:
        value = variable(parse_expression(expression), table, learnt)[0]
    except InputError as error:
        raise InputError(f"In {name}: {error}") from None
    if isinstance(value, Labels) or value.array.size != table.n:
        raise InputError(f"{name} must be one number or truth value for each row, which {expression} is not.")
    return Numbers(value.array.reshape(-1), value.kind)


def row_numbers(held: str | Floats | None, name: str, table: Table, learnt: dict[str, Any]) -> Any:
    """Weights or an offset for each row of the table, from what `row_argument` gave. None stays None."""
    return computed(held, name, table, learnt).array if isinstance(held, str) else held


def row_argument(value: Any, name: str, table: Table) -> Any:
    """A user's `subset`, `weights` or `offset`, as a recipe holds it."""
    if value is None:
        return None
    if isinstance(value, str):
        return _expression(value, name, table)
    if name == "subset" and isinstance(value, slice):
        return np.arange(table.n)[value]
    row_count(value, name)
    if is_pandas(value) and not value.index.equals(table.index):
        check_same_order(**{table.argument: pd.Series(index=table.index, dtype=float), name: value})
    array = as_floats(value, name)
    if array.shape[1:] not in ((), (1,)):
        raise InputError(f"{name} must be a vector, but has shape {array.shape}.")
    array = array.flatten()
    if name == "subset" and not _is_mask(value):
        return _positions(array, value, table)
    check_rows(array, name, table.n, table.argument)
    return np.flatnonzero(array == 1) if name == "subset" else array


def _expression(text: str, name: str, table: Table) -> str:
    if text in table:
        return str(Name(text))
    try:
        return str(parse_expression(text))
    except (InputError, RecursionError):
        hint = nearest(text, table.names)
        raise InputError(f"{name} is {text!r}, which is neither a column nor an R expression.{hint}") from None


def _is_mask(value: Any) -> bool:
    return read_column(value, "subset").kind == "logical"


def _positions(array: Floats, given: Any, table: Table) -> Ints:
    if isinstance(given, pd.Index) and not table.index.equals(pd.RangeIndex(table.n)):
        raise InputTypeError("subset is an Index, which may hold labels or positions. Pass data.index.isin(subset).")
    if len(array) == table.n > 2 and np.isin(array, (0, 1)).all():
        raise InputError("subset has a 0 or 1 for each row, which may be a mask or positions. Pass subset == 1.")
    outside = ~((array >= 0) & (array < table.n) & (array == np.floor(array)))
    advice = " Positions count from 0. To leave rows out, pass a mask."
    refuse(outside, "subset", f"values that are no position in {table.n} rows", advice=advice)
    return array.astype(np.int64)


def subset_rows(subset: str | Ints | None, table: Table) -> Ints | None:
    """From what `row_argument` gave."""
    if not isinstance(subset, str):
        return subset
    if re.fullmatch(r"-?(\(?\d+:\d+\)?|c\([-\d:, ]+\))", subset):
        raise InputError(f"subset is R's positions {subset}. Pass a mask, or a range or list counted from 0.")
    mask = computed(subset, "subset", table, {})
    if mask.kind != "logical":
        raise InputError(f"subset must be true or false in each row, but {subset} is numeric. Compare it.")
    return np.flatnonzero(mask.array == 1)
