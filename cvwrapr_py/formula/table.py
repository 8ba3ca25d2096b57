"""The columns of a user's data, read as R's vectors when they are asked for."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import nearest
from cvwrapr_py.base.arrays import Bools, Ints
from cvwrapr_py.data.attributes import MatrixColumn, mark_matrices, matrices_in
from cvwrapr_py.data.columns import DTYPE_KINDS, read_column
from cvwrapr_py.data.diagnosis import listed, several_columns
from cvwrapr_py.data.marks import attach_marks, attached_marks, check_marks
from cvwrapr_py.data.numeric import as_floats
from cvwrapr_py.data.screening import check_row_labels, check_text, is_headless
from cvwrapr_py.data.tables import as_table, copied, dict_columns, foreign, is_pandas, pandas_values, take_rows
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.formula.columns import read, read_like
from cvwrapr_py.formula.syntax import Name
from cvwrapr_py.formula.values import Labels, Numbers, Value, by_row, common_text, take

_FEW, _SHORT = 5, 10_000  # columns and rows


class Table:
    """Any frame, a dict of columns or of single values, a list of dicts, or one row of a pandas frame.

    With `copy`, later changes to the caller's data do not reach it. `argument` is its name in messages.
    """

    _expected = 0

    def __init__(self, data: Any, copy: bool = False, argument: str = "data") -> None:
        self.argument = argument
        self._matrices: dict[str, MatrixColumn] = {}
        if isinstance(data, Mapping | pd.Series):
            data, self._index = dict_columns(dict(data.items()), argument)
            labels = list(data)
        elif isinstance(data := as_table(data, argument), pd.DataFrame):
            self._index, labels, self._matrices = data.index, data.columns.tolist(), matrices_in(data)
        elif hasattr(frame := foreign(data), "columns"):
            data, self._index, labels = frame.to_native(), pd.RangeIndex(len(frame)), frame.columns
        else:
            raise InputTypeError(
                f"{argument} must be a pandas or polars frame, or a dict of columns, not a {type(data).__name__}."
            )
        self.marks = attached_marks(data)
        self._data = copied(data) if copy else data
        self._order = labels
        self._labels: dict[str, list[Any]] = {}
        for label in labels:
            self._labels.setdefault(str(label), []).append(label)
        self._values: dict[str, Value] = {}
        self._screened: set[str] = set()
        # A matrix stands for its columns, under a dot too. They can still be named one by one.
        whole = {str(column): name for name, matrix in self._matrices.items() for column in matrix.columns}
        self.names = tuple(dict.fromkeys(whole.get(name, name) for name in self._labels))
        self.n = len(self._index)
        advice = several_columns(self.names)
        # With decimal commas, pandas takes the start of each line for an index.
        if advice and (self._index.inferred_type != "integer" or self.value(self.names[0]).kind == "text"):
            raise InputError(f"{argument} has only the column {self.names[0]!r}.{advice}")

    @property
    def data(self) -> Any:
        return self._data

    @property
    def index(self) -> pd.Index:
        return self._index

    def __contains__(self, name: str) -> bool:
        return name in self._labels or name in self._matrices

    def _label(self, name: str) -> Any:
        if name not in self._labels:
            hint = " It is in the index: use reset_index()." if name in self.index.names else nearest(name, self.names)
            hint = several_columns(self.names) or hint or f" It has {listed(self.names, 6)}."
            raise InputError(f"{self.argument} has no column {name!r}.{hint}")
        if (count := len(self._labels[name])) > 1:
            raise InputError(f"{self.argument} has {count} columns named {name!r}.")
        return self._labels[name][0]

    def column(self, name: str) -> Any:
        """In the caller's kind of container."""
        return self._data[self._label(name)]

    def flat_names(self, name: str) -> Sequence[str]:
        """A matrix's columns, or just the name."""
        return self._matrices[name].columns if name in self._matrices else [name]

    def expect(self, count: int) -> None:
        """About so many columns will be read, which decides whether to read them one by one."""
        self._expected = count

    def _read(self, name: str) -> Value:
        if matrix := self._matrices.get(name):
            return Numbers(as_floats(self._data[list(matrix.columns)], name).T, names=tuple(matrix.names))
        if max(len(self._values) + 1, self._expected) > _FEW and (plain := self._plain.get(self._label(name))):
            return plain
        return read(self.column(name), name)

    @functools.cached_property
    def _plain(self) -> dict[Any, Numbers]:
        """A short frame's numeric columns in one go. pandas takes longer to hand out each than to convert them all."""
        frame = self._data
        if not isinstance(frame, pd.DataFrame) or self.n > _SHORT:
            return {}
        kinds = {
            j: DTYPE_KINDS[t.kind]
            for j, t in enumerate(frame.dtypes.tolist())
            if isinstance(t, np.dtype) and t.kind in "fiub"
        }
        numeric = frame if len(kinds) == frame.shape[1] else frame.take(list(kinds), axis=1)
        block = np.ascontiguousarray(numeric.to_numpy(float).T)
        return {self._order[j]: Numbers(values, kind) for (j, kind), values in zip(kinds.items(), block, strict=True)}

    def value(self, name: str) -> Value:
        """It may share memory with the caller's data."""
        if name not in self._values:
            self._values[name] = self._read(name)
        return self._values[name]

    def missing(self, name: str) -> Bools:
        """Works on any type of column, so that dates and identifiers can be left out with a minus."""
        if name in self._values or name in self._matrices or self._label(name) in self._plain:
            return self.value(name).missing()
        column = self.column(name)
        return by_row(np.asarray(pd.isna(pandas_values(column))).T)

    def check_predictor(self, name: str, named: bool) -> None:
        """For a column that is used as it is. It is not `named` if a dot or a task has taken it with all the rest."""
        if not named and is_headless(name):
            remedy = "name it in a formula, or rename it"
            check_row_labels(read_column(self.column(name), name), name, self.argument, remedy)
        value = self.value(name)
        if isinstance(value, Labels) and value.kind == "text" and name not in self._screened:
            check_text(value.levels, name, f"write factor({Name(name)}), or make the column a Categorical")
            self._screened.add(name)

    def same(self, other: Table, name: str) -> bool:
        """Whether a column holds the same values in another table of as many rows."""
        ours, theirs = self.value(name), other.value(name)
        if isinstance(ours, Labels) or isinstance(theirs, Labels):
            ours, theirs = common_text(ours, theirs)
        return np.array_equal(ours.array, theirs.array, equal_nan=True)

    def take(self, rows: Ints) -> Table:
        return _Rows(self, rows)

    def select(self, names: Iterable[str], only_missing: Iterable[str] = ()) -> Table:
        """A table of only these columns, in their old order. Those in `only_missing` become 0, or NaN where missing."""
        data, wanted = self.data, {column for name in names for column in self.flat_names(name)}
        blanks = {name: np.where(self.missing(name), np.nan, 0) for name in only_missing if name not in wanted}
        columns = {}
        for name in dict.fromkeys((*self._labels, *blanks)):
            if name in wanted:
                values = data[self._label(name)]
                columns[name] = pandas_values(values) if len(getattr(values, "shape", ())) < 2 else values
            elif name in blanks:
                columns[name] = blanks[name]
        if any(np.ndim(values) > 1 for values in columns.values()):  # only a dict can hold a matrix
            indexed = {name: v if np.ndim(v) > 1 else pd.Series(v, self.index) for name, v in columns.items()}
            return Table(indexed, argument=self.argument)
        frame = pd.DataFrame(columns, self.index)
        mark_matrices(frame, self._matrices)
        attach_marks(frame, self.marks)
        return Table(frame, argument=self.argument)

    def require(self, names: Iterable[str]) -> None:
        """Lists the columns that are lacking, if there are several. One alone gets a hint when it is read."""
        if len(lacking := [name for name in names if name not in self]) > 1:
            more = f" and {len(lacking) - 10} more" if len(lacking) > 10 else ""
            raise InputError(f"{self.argument} lacks the columns {lacking[:10]}{more}, which the fit has.")

    def conform(self, types: Mapping[str, Value], marks: str | None = None) -> None:
        """From now on, columns have the `types` that they had in a fit, whose table had these `marks`."""
        check_marks(marks, self.marks, types, self.argument)
        self.require(types)
        for name, fitted in types.items():
            self._values[name] = read_like(self.value(name), fitted, name)

    def types(self, names: Iterable[str]) -> dict[str, Value]:
        """Those of these columns that it has, each with its kind and levels but with no rows."""
        return {name: take(self.value(name), np.zeros(0, np.int64)) for name in names if name in self}

    def _stored(self) -> dict[str, Any]:
        plain = self.select(self._labels)
        return {"data": plain.data, "matrices": plain._matrices, "marks": plain.marks}

    @classmethod
    def _restored(cls, fields: dict[str, Any]) -> Table:
        if is_pandas(data := fields["data"]):
            mark_matrices(data, fields["matrices"])
            attach_marks(data, fields["marks"])
        return Table(data)


class _Rows(Table):
    """Some rows of a table, whose columns are read and checked only once for all such views."""

    def __init__(self, whole: Table, rows: Ints) -> None:
        self._whole, self._rows, self._values, self.n = whole, rows, {}, len(rows)
        self._labels, self._matrices, self.names = whole._labels, whole._matrices, whole.names
        self.argument, self.marks = whole.argument, whole.marks

    @property
    def data(self) -> Any:
        if isinstance(data := self._whole.data, Mapping):
            return {name: take_rows(column, self._rows) for name, column in data.items()}
        return take_rows(data, self._rows)

    @property
    def index(self) -> pd.Index:
        return self._whole.index[self._rows]

    def column(self, name: str) -> Any:
        return take_rows(self._whole.column(name), self._rows)

    def _read(self, name: str) -> Value:
        return take(self._whole.value(name), self._rows)

    def missing(self, name: str) -> Bools:
        return self._whole.missing(name)[self._rows]

    def check_predictor(self, name: str, named: bool) -> None:
        self._whole.check_predictor(name, named)
