"""glmnet's `makeX`: a frame as a matrix, with a column for every level."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, overload

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, hstack

from cvwrapr_py.base.arguments import checks_names, flag
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.inputs import TableLike
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.data.collation import sort_levels
from cvwrapr_py.data.columns import Column, read_column
from cvwrapr_py.data.labels import label_text
from cvwrapr_py.data.marks import Mark, attach_marks, marks_text
from cvwrapr_py.data.screening import check_row_numbers, check_text
from cvwrapr_py.data.tables import as_table, column_names, is_pandas, named_columns, select_columns
from cvwrapr_py.errors import InputError, InputTypeError

_NUMBERS = ("logical", "integer", "double")


class TrainAndTest(NamedTuple):
    """What `makeX` gives for two frames. Both have the same columns."""

    x: pd.DataFrame
    xtest: pd.DataFrame


class _Block(NamedTuple):
    """The columns that one variable makes, in each frame, with the rows where it is missing left as 0."""

    names: list[str]
    levels: list[str]
    parts: list[csc_array]


def _levels(name: str, columns: Sequence[Column]) -> list[str]:
    """Declared levels keep their order, and any that only the test rows have come after them."""
    if columns[0].is_declared:
        return list(dict.fromkeys(label_text(level) for column in columns for level in column.levels or ()))
    levels = sort_levels({label_text(level) for column in columns for level in column.levels or ()})
    check_text(levels, f"The column {name!r}")
    return levels


def _indicators(column: Column, levels: list[str]) -> csc_array:
    position = {level: j for j, level in enumerate(levels)}
    places = np.array([position[label_text(level)] for level in column.levels or ()], np.int64)
    rows = np.flatnonzero(~column.missing())
    codes = places[column.array[rows].astype(np.int64)]
    return csc_array((np.ones(len(rows)), (rows, codes)), (len(column.array), len(levels)))


def _block(name: str, columns: Sequence[Column]) -> _Block:
    known = [column for column in columns if not column.missing().all()] or columns[:1]
    if all(column.kind in _NUMBERS for column in known):
        values = [np.where(column.missing(), 0, column.floats()) for column in columns]
        title = f"{name}TRUE" if known[0].kind == "logical" else name
        return _Block([title], [], [csc_array(part[:, None]) for part in values])
    if not all(column.kind == "text" or column.is_declared for column in known):
        kinds = " and ".join(dict.fromkeys(column.kind for column in known))
        raise InputTypeError(f"The column {name!r} holds {kinds} values, but must hold only numbers or only labels.")
    levels = _levels(name, known)
    return _Block([name + level for level in levels], levels, [_indicators(column, levels) for column in columns])


def _filled(part: csc_array, missing: Any, fill: Floats) -> csc_array:
    return part + csc_array(missing[:, None].astype(float)) @ csc_array(fill[None]) if missing.any() else part


def named_frame(matrix: Any, names: Sequence[str], index: pd.Index | None = None) -> pd.DataFrame:
    """A sparse matrix stays sparse."""
    if isinstance(matrix, np.ndarray):
        return pd.DataFrame(matrix, index, list(names))
    matrix = csc_array(matrix)
    columns = (pd.arrays.SparseArray.from_spmatrix(matrix[:, j : j + 1]) for j in range(len(names)))
    return pd.DataFrame(dict(enumerate(columns)), index).set_axis(list(names), axis=1)


def _frame(blocks: list[csc_array], names: list[str], table: Any, sparse: bool) -> pd.DataFrame:
    matrix, index = hstack(blocks, format="csc"), table.index.copy() if is_pandas(table) else None
    if not sparse:
        check_fits(float(np.prod(matrix.shape)), f"A dense matrix of shape {matrix.shape}, unless sparse=True,")
    return named_frame(matrix if sparse else matrix.toarray(), names, index)


@overload
def makeX(train: TableLike, test: None = None, na_impute: bool = False, sparse: bool = False) -> pd.DataFrame: ...
@overload
def makeX(train: TableLike, test: TableLike, na_impute: bool = False, sparse: bool = False) -> TrainAndTest: ...


@checks_names
def makeX(
    train: TableLike, test: TableLike | None = None, na_impute: bool = False, sparse: bool = False
) -> pd.DataFrame | TrainAndTest:
    """Turn a frame into glmnet's x, with an indicator for every level of each text or categorical column.

    Parameters
    ----------
    train : frame
        The predictors.
    test : frame, optional
        New rows with the same columns. Both results then have a column for each level that either has.
    na_impute : bool, default False
        Fill each missing value with its column's mean in `train`. For an indicator, that is its level's share.
    sparse : bool, default False
        Give frames of pandas' sparse columns, which `glmnet` reads as a sparse matrix with names.

    Returns
    -------
    DataFrame or TrainAndTest
        The matrix, or with `test` the pair `x` and `xtest`. After imputing, `attrs["means"]` has the means.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.makeX({"age": [30, None, 50], "sex": ["f", "m", "f"]}, na_impute=True)
        age  sexf  sexm
    0  30.0   1.0   0.0
    1  40.0   0.0   1.0
    2  50.0   1.0   0.0
    """
    impute, tables = flag(na_impute, "na_impute"), [as_table(train, "train")]
    variables = column_names(tables[0])
    if not variables:
        raise InputTypeError(f"train must be a frame with named columns, not a {type(train).__name__}.")
    check_row_numbers(tables[0], "train")
    if test is not None:
        if column_names(new := as_table(test, "test")) is None:
            raise InputTypeError(f"test must be a frame with train's columns, not a {type(test).__name__}.")
        tables.append(select_columns(new, variables, "test"))
    names, means, marks, parts = [], [], [], []
    for name, *pairs in zip(variables, *map(named_columns, tables), strict=True):
        columns = [read_column(values, f"The column {name!r}") for _, values in pairs]
        block, count = _block(name, columns), np.count_nonzero(~columns[0].missing())
        if impute and not count:
            raise InputError(f"train's column {name!r} has no values, so it has no mean to impute.")
        fill = block.parts[0].sum(axis=0) / count if impute else np.full(len(block.names), np.nan)
        parts.append([_filled(part, c.missing(), fill) for part, c in zip(block.parts, columns, strict=True)])
        names += block.names
        means += fill.tolist()
        marks += [Mark(name, block.names, block.levels)] if block.levels else []
        if impute and any(column.missing().any() for column in columns):
            marks.append(Mark(f"{name}, with its imputed values,", block.names, learnt=fill.tolist()))
    if len(set(names)) < len(names):
        repeated = pd.Index(names)[pd.Index(names).duplicated()][0]
        raise InputError(f"Two columns would be called {repeated!r}. Rename a column of train, or a level.")
    frames = [
        _frame([side[k] for side in parts], names, table, flag(sparse, "sparse")) for k, table in enumerate(tables)
    ]
    for frame in frames:
        attach_marks(frame, marks_text(marks))
    if impute:
        frames[0].attrs["means"] = dict(zip(names, means, strict=True))
    return frames[0] if test is None else TrainAndTest(*frames)
