"""Predictors as caret's functions take them: any table, or a matrix whose columns get R's names."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.data.numeric import as_floats
from cvwrapr_py.data.tables import as_table, column_names, is_pandas, is_sparse, row_count
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.table import Table
from cvwrapr_py.tasks.features import Features


def _unnamed(count: int) -> tuple[str, ...]:
    return tuple(f"V{j + 1}" for j in range(count))


def _dense(x: Any, name: str) -> Any:
    """A sparse matrix from R's files keeps the names of its columns."""
    x = as_table(x, name)
    if is_sparse(x) and (names := column_names(x)) is not None:
        return pd.DataFrame(as_floats(x, name), columns=names)
    return x


def read_table(x: Any, name: str) -> Table:
    x = _dense(x, name)
    if not row_count(x, name):
        raise InputError(f"{name} has no rows.")
    if is_pandas(x) and x.ndim == 1:
        x = x.to_frame("V1" if x.name is None else x.name)
    elif column_names(x) is None:
        matrix = as_floats(x, name)
        if matrix.ndim > 2:
            raise InputError(f"{name} must be a table or a matrix, but has shape {matrix.shape}.")
        matrix = matrix.reshape(len(matrix), -1)
        x = pd.DataFrame(matrix, columns=_unnamed(matrix.shape[1]))
    return Table(x, argument=name)


def read_new_rows(newdata: Any, names: tuple[str, ...]) -> Table:
    """A matrix's columns are taken by position, as are a frame's if the fit had a matrix."""
    if not isinstance(newdata, pd.Series):  # one row of a frame
        newdata = _dense(newdata, "newdata")
        given = column_names(newdata)
        if given is None or (names == _unnamed(len(names)) and not set(names) <= set(given)):
            matrix = as_floats(newdata, "newdata")
            if matrix.ndim < 2:  # the rows of a single predictor, or else a single row
                matrix = matrix.reshape((-1, 1) if len(names) == 1 else (1, -1))
            if matrix.shape[1:] != (len(names),):
                raise InputError(f"newdata has shape {matrix.shape}, but the model has {len(names)} predictors.")
            newdata = pd.DataFrame(matrix, newdata.index if is_pandas(newdata) else None, names)
    return Table(newdata, argument="newdata")


def read_columns(table: Table, names: tuple[str, ...]) -> Features:
    table.require(names)
    return Features.read(table, names, table.argument)


def stacked(features: Features, names: list[str]) -> np.ndarray:
    """These columns as a matrix, with a label as its position among the levels, and NaN where a value is missing."""
    out = np.empty((features.n, len(names)), order="F")
    for j, name in enumerate(names):
        value = features.values[name]
        out[:, j] = np.where(value.missing(), np.nan, value.array)
    return out
