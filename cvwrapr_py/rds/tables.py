"""Arrays, sparse matrices, frames and Surv, to and from R's."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.data.attributes import MatrixColumn, mark_matrices, matrices_in
from cvwrapr_py.data.labels import label_array, label_text, match_labels
from cvwrapr_py.data.marks import attach_marks, attached_marks
from cvwrapr_py.data.tables import foreign, pandas_values
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.rds.columns import (
    ATOMIC,
    VECTOR_CLASSES,
    clock_times,
    column_record,
    column_values,
    retyped,
    type_facts,
)
from cvwrapr_py.rds.notes import noted, notes
from cvwrapr_py.rds.records import (
    NA_INTEGER,
    NUMBERS,
    RObject,
    Unsupported,
    axis_names,
    floats,
    name_lists,
    numbers,
    shaped,
    text,
)
from cvwrapr_py.survival.surv import Surv, stratifySurv


@contextmanager
def within(place: str) -> Iterator[None]:
    """Say where in a larger object a conversion failed."""
    try:
        yield
    except (InputError, InputTypeError) as error:
        error.args = (f"In {place}: {error}",)
        raise


def as_pandas(value: Any) -> Any:
    """A polars or Arrow frame or series as pandas'. Their own conversion needs pyarrow."""
    if (wrapped := foreign(value)) is None:
        return value
    if len(wrapped.shape) == 2:
        return pd.DataFrame({column.name: as_pandas(column) for column in wrapped.iter_columns()})
    if str(wrapped.dtype).startswith(("Enum", "Categorical")):
        return pd.Series(pandas_values(value))
    if wrapped.dtype.is_float() or (wrapped.dtype.is_integer() and not wrapped.null_count()):
        return pd.Series(wrapped.to_numpy())
    return pd.Series(wrapped.to_list(), dtype="Int64" if wrapped.dtype.is_integer() else None)


def array_record(array: Any) -> RObject:
    if np.ma.isMaskedArray(array):
        array = np.array(array.tolist(), object)
    array = np.asarray(array)
    if array.dtype.kind in "biuf":
        record, usual = numbers(array), array.dtype in (bool, float)
        usual = usual or (array.dtype == np.int64 and record.kind == "integer")
    else:
        record, usual = column_record(pd.Series(array.ravel("F"))), array.dtype == complex
        record = record.having({"dim": numbers(array.shape) if array.ndim > 1 else None})
    return record if usual and array.shape != (1,) else noted(record, dtype=str(array.dtype))


def _unique_texts(index: Any) -> list[str]:
    """R's row names cannot repeat."""
    names, seen = [label_text(label) for label in index.tolist()], set()
    for row, name in enumerate(names):
        while name in seen:
            name = names[row] = f"{name}.{row + 1}"
        seen.add(name)
    return names


def _is_default(index: Any) -> bool:
    return index.name is None and index.dtype.kind == "i" and index.equals(pd.RangeIndex(len(index)))


def _row_names(index: Any) -> RObject:
    """Positions count from 1 in R."""
    if _is_default(index):
        return RObject("integer", np.array([NA_INTEGER, -len(index)] if len(index) else [], np.int32))
    if index.dtype == np.int64 and len(index) and index.is_unique and 0 <= index.min() <= index.max() < 2**31 - 1:
        return numbers(index.to_numpy() + 1)
    return text(_unique_texts(index))


def _index_facts(index: Any, names: RObject) -> dict[str, Any]:
    same = names.kind == "integer" or (index.inferred_type == "string" and index.tolist() == names.value)
    if same and index.name is None:
        return {}
    levels = pd.DataFrame({str(k): index.get_level_values(k) for k in range(index.nlevels)})
    return {"index": frame_record(levels), "index_names": list(index.names)}


def _index(names: RObject, facts: dict[str, Any]) -> Any:
    if "index" in facts:
        levels = data_frame(facts["index"])
        index = levels.set_index(list(levels.columns)).index.set_names(list(facts["index_names"]))
        # R keeps a frame's attributes when it takes or sorts rows.
        now = _row_names(index).value if names.kind == "integer" else _unique_texts(index)
        if np.array_equal(now, names.value):
            return index
    if names.kind == "character":
        return pd.Index(names.value)
    if len(names.value) == 2 and names.value[0] == NA_INTEGER:
        return pd.RangeIndex(abs(int(names.value[1])))
    return pd.Index(names.value.astype(np.int64) - 1) if len(names.value) else pd.RangeIndex(0)


def typed_labels(names: Sequence[str], stored: Sequence[Any] | None) -> tuple[Any, ...]:
    """The labels in their own types, unless R has renamed them."""
    return tuple(stored if stored is not None and list(map(label_text, stored)) == list(names) else names)


def series_record(series: Any) -> RObject:
    record = column_record(series)
    facts = type_facts(series, record)
    if not _is_default(series.index):
        record = record.having({"names": (names := text(_unique_texts(series.index)))})
        facts |= _index_facts(series.index, names)
    return noted(record, **facts, name=series.name)


def _matrix_record(frame: Any, matrix: MatrixColumn) -> RObject:
    values = frame[list(matrix.columns)].to_numpy(float, na_value=np.nan)
    is_numbered = list(matrix.names) == [str(j + 1) for j in range(len(matrix.names))]
    record = numbers(values).having({"dimnames": None if is_numbered else name_lists(None, matrix.names)})
    if matrix.is_surv:
        return record.having({"type": text("right" if values.shape[1] == 2 else "counting"), "class": text("Surv")})
    return record


def _is_text(values: Any) -> bool:
    return all(type(value) is str for value in values)


def frame_record(frame: Any, item_record: Callable[[Any], Any] | None = None) -> RObject:
    """Given `item_record`, a column of objects becomes a list of what that makes of each."""
    columns, types, names = [], [], []
    matrices = matrices_in(frame)
    owners = {column: name for name, matrix in matrices.items() for column in matrix.columns}
    for label, values in frame.items():
        name = label_text(label)
        with within(f"column {name!r}"):
            if item_record is not None and values.dtype == object and not _is_text(values):
                column = RObject("list", [item_record(value) for value in values], {"class": text("AsIs")})
            elif facts := type_facts(values, column := column_record(values)):
                types.append({"column": name} | facts)
        if label in owners:
            if owners[label] in names:
                continue
            name, column = owners[label], _matrix_record(frame, matrices[owners[label]])
        names.append(name)
        columns.append(column)
    rows = _row_names(frame.index)
    record = RObject("list", columns, {"names": text(names), "class": text("data.frame"), "row.names": rows})
    facts = _index_facts(frame.index, rows) | ({"types": types} if types else {})
    if marks := attached_marks(frame):
        facts["marks"] = marks
    if not _is_text(frame.columns) or any(frame.columns.names):
        facts |= {"columns": frame.columns.tolist(), "column_levels": list(frame.columns.names)}
    return noted(record, **facts) if facts else record


def _matrix_column(name: str, record: RObject) -> MatrixColumn | None:
    """None for a plain column. A matrix of one column, as `scale` gives, is one."""
    shape = record.attribute("dim")
    if record.kind not in ATOMIC or shape is None or len(shape) == 1 or shape[1:].tolist() == [1]:
        return None
    check_fits(100.0 * shape[1:].prod(dtype=float), "Its matrix")
    own = axis_names(record, 1) if len(shape) == 2 else None
    own = own or [str(j + 1) for j in range(shape[1:].prod())]
    flat = [f"{name}.{label if own.count(label) == 1 else j + 1}" for j, label in enumerate(own)]
    return MatrixColumn(flat, own, "Surv" in record.classes)


def _is_variable(record: RObject) -> bool:
    """Whether a formula could use this matrix. Other kinds of censoring have columns that mean something else."""
    if "Surv" in record.classes:
        return record.attribute("type") in (["right"], ["counting"])
    return record.kind in NUMBERS


def _flat_columns(name: str, record: RObject, rows: int, read_item: Callable[[Any], Any]) -> Iterator[tuple[str, Any]]:
    """A matrix or a frame inside a frame gives a column for each of its own, as R prints it."""
    if "data.frame" in record.classes:
        for inner, column in record.fields.items():
            yield from _flat_columns(f"{name}.{inner}", column, rows, read_item)
    elif "POSIXlt" in record.classes:
        yield name, clock_times(record)
    elif matrix := _matrix_column(name, record):
        values = column_values(record)
        for j, label in enumerate(matrix.columns):
            yield label, values[j * rows : (j + 1) * rows]
    elif record.kind in (*ATOMIC, "raw"):
        yield name, column_values(record)
    elif record.kind == "list" and len(record.value) == rows and not {"vctrs_rcrd"} & set(record.classes):
        yield name, pd.Series(np.fromiter(map(read_item, record.value), object, rows), dtype=object)
    else:  # it cannot be cut into rows, so each row holds all of it
        check_fits(rows, f"A column of {rows:,} rows")
        yield name, np.fromiter(itertools.repeat(read_item(record), rows), object, rows)


def data_frame(record: RObject, read_item: Callable[[Any], Any] = column_values) -> Any:
    """`read_item` opens the items of a column that is a list."""
    facts, names, columns, matrices = notes(record), [], [], {}
    index = _index(record.attributes["row.names"], facts)
    types = {entry["column"]: entry for entry in facts.get("types", ())}
    for outer, item in zip(record.attribute("names") or [""] * len(record.value), record.value, strict=True):
        with within(f"column {outer!r}"):
            for name, values in _flat_columns(outer, item, len(index), read_item):
                names.append(name)
                columns.append(retyped(pd.Series(values), types[name]) if name in types else values)
            if (matrix := _matrix_column(outer, item)) and _is_variable(item):
                matrices[outer] = matrix
    frame = pd.DataFrame(dict(enumerate(columns)), copy=False)
    labels = list(typed_labels(names, facts.get("columns")))
    frame = frame.set_axis(index) if columns else pd.DataFrame(index=index)
    frame.columns = pd.Index(labels, None if labels else str)
    if len(facts.get("column_levels", ())) == frame.columns.nlevels:
        frame.columns.names = facts["column_levels"]
    mark_matrices(frame, matrices)
    attach_marks(frame, facts.get("marks"))
    return frame


def with_axes(record: RObject, values: Any) -> Any:
    """Flat values in the record's shape, as a frame if that has two axes and names."""
    array = shaped(record, values)
    if array.ndim == 2 and "dimnames" in record.attributes:
        return pd.DataFrame(array, axis_names(record, 0), axis_names(record, 1))
    return array


def vector_or_array(record: RObject) -> Any:
    """A matrix with names is a frame, a vector with names a Series, and a single plain value a scalar."""
    facts, values, shape = notes(record), column_values(record), record.attribute("dim")
    if shape is not None and len(shape) > 1:
        if hasattr(values, "isna"):  # pandas' arrays have one axis
            values = np.asarray(values) if set(record.classes) & set(VECTOR_CLASSES) else floats(record).ravel("F")
        array = with_axes(record, values)
        return array if isinstance(array, pd.DataFrame) else _as_stored(array, facts)
    names = record.attribute("names") or axis_names(record, 0)
    if names is not None or "name" in facts:
        series = retyped(pd.Series(values, name=facts.get("name")), facts)
        return series if names is None else series.set_axis(_index(text(names), facts))
    if len(values) == 1 and not facts and "factor" not in record.classes:
        return pd.Series(values).tolist()[0]
    return _as_stored(values, facts)


def _as_stored(array: Any, facts: dict[str, Any]) -> Any:
    if facts.get("dtype", "object") == "object":
        return array
    if facts["dtype"].startswith("<U"):
        return array if None in array else array.astype(str)
    return retyped(pd.Series(array.ravel()), facts).to_numpy().reshape(array.shape)


def surv_record(y: Surv) -> RObject:
    columns = ["time", "status"] if y.start is None else ["start", "stop", "status"]
    attributes = {"dimnames": name_lists(None, columns), "type": text("right" if y.start is None else "counting")}
    record = numbers(np.asarray(y)).having(attributes | {"class": text("Surv")})
    if y.strata is None:
        return record
    levels = label_array(y.strata_levels)
    strata = numbers(levels[y.strata]) if levels.dtype.kind in "biuf" else text(map(label_text, levels[y.strata]))
    return noted(record.having({"class": text(["stratifySurv", "Surv"]), "strata": strata}), levels=y.strata_levels)


def surv(record: RObject) -> Surv:
    if (kind := record.attribute("type")[0]) not in ("right", "counting"):
        raise Unsupported(f"It is a Surv of type {kind!r}, and only 'right' and 'counting' can be read.")
    y = Surv(*floats(record).T)
    if "strata" not in record.attributes:
        return y
    y, levels = stratifySurv(y, column_values(record.attributes["strata"])), notes(record).get("levels")
    if levels is None or None in (positions := match_labels(y.strata_levels, levels)):
        return y
    return y._with(strata=np.array(positions)[y.strata], strata_levels=levels)
