"""Arrays, sparse matrices, frames and Surv, to and from R's."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.data.labels import label_array, label_text, match_labels
from cvwrapr_py.data.tables import foreign
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.rds.columns import ATOMIC, column_record, column_values, retyped, type_facts
from cvwrapr_py.rds.notes import noted, notes
from cvwrapr_py.rds.records import NA_INTEGER, RObject, axis_names, floats, name_lists, numbers, shaped, text
from cvwrapr_py.survival.surv import Surv, stratifySurv

# Matrix() picks the symmetric, triangular or diagonal class for any square matrix that fits it.
SPARSE_CLASSES = {f"{content}{form}{layout}Matrix" for content in "dln" for form in "gst" for layout in "CRT"}
SPARSE_CLASSES |= {"ddiMatrix", "ldiMatrix"}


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
    kind = str(wrapped.dtype)
    if kind.startswith(("Enum", "Categorical")):
        return pd.Series(pd.Categorical(wrapped.to_list(), getattr(wrapped.dtype, "categories", None)))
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


def csc_record(values: Any, index: Any, starts: Any, shape: Any, *names: Sequence[str] | None) -> RObject:
    slots = {"i": numbers(index), "p": numbers(starts), "Dim": numbers(shape)}
    slots |= {"Dimnames": name_lists(*names), "x": numbers(np.asarray(values, float))}
    slots |= {"factors": RObject("list", []), "class": text("dgCMatrix").having({"package": text("Matrix")})}
    return RObject("S4", None, slots)


def sparse_record(matrix: Any, columns: Sequence[str] | None = None) -> RObject:
    if matrix.dtype.kind == "c":
        raise InputTypeError("R has no sparse matrix of complex numbers.")
    matrix = matrix.reshape(matrix.shape[0], -1).tocsc(copy=True) if matrix.ndim == 1 else matrix.tocsc(copy=True)
    matrix.sum_duplicates()
    return csc_record(numbers(matrix.data).value, matrix.indices, matrix.indptr, matrix.shape, None, columns)


def sparse_matrix(record: RObject) -> Any:
    from scipy import sparse

    form, size = record.classes[0][1], int(record.attribute("Dim")[0])
    if form == "g":
        return _stored_entries(record)
    check_fits(4.0 * size, f"A sparse matrix of {size:,} columns")
    unit = record.attribute("diag") == ["U"]  # a diagonal of ones, which is not stored
    if form == "d":
        return sparse.diags_array(np.ones(size) if unit else floats(record.attributes["x"])).tocsc()
    half = _stored_entries(record)
    if form == "s":
        return (half + sparse.triu(half, 1).T + sparse.tril(half, -1).T).tocsc()
    return (half + sparse.eye_array(size)).tocsc() if unit else half


def _stored_entries(record: RObject) -> Any:
    from scipy import sparse

    layout, shape, slot = record.classes[0][2], tuple(record.attribute("Dim").tolist()), record.attribute
    index = slot("j" if layout == "R" else "i")
    values = floats(record.attributes["x"]) if "x" in record.attributes else np.ones(len(index))
    if layout != "C":
        check_fits(shape[1], f"A sparse matrix of {shape[1]:,} columns")
    if layout == "T":
        return sparse.coo_array((values, (index, slot("j"))), shape).tocsc()
    if slot("p")[-1] != len(index) or (np.diff(slot("p").astype(np.int64)) < 0).any():  # SciPy's check can miss it
        raise InputError("It is a damaged sparse matrix: its columns do not add up to its entries.")
    matrix = (sparse.csc_array if layout == "C" else sparse.csr_array)((values, index, slot("p")), shape)
    matrix.check_format()
    return matrix.tocsc()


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


def frame_record(frame: Any) -> RObject:
    columns, types, names = [], [], [label_text(name) for name in frame.columns]
    for name, (_, values) in zip(names, frame.items(), strict=True):
        with within(f"column {name!r}"):
            columns.append(column_record(values))
        if facts := type_facts(values, columns[-1]):
            types.append({"column": name} | facts)
    rows = _row_names(frame.index)
    record = RObject("list", columns, {"names": text(names), "class": text("data.frame"), "row.names": rows})
    facts = _index_facts(frame.index, rows) | ({"types": types} if types else {})
    if frame.columns.tolist() != names or any(frame.columns.names):
        facts |= {"columns": frame.columns.tolist(), "column_levels": list(frame.columns.names)}
    return noted(record, **facts) if facts else record


def _flat_columns(name: str, record: RObject, read_item: Callable[[Any], Any]) -> Iterator[tuple[str, Any]]:
    """A matrix or a frame inside a frame gives a column for each of its own, as R prints it."""
    if "data.frame" in record.classes:
        for inner, column in record.fields.items():
            yield from _flat_columns(f"{name}.{inner}", column, read_item)
    elif record.kind not in ATOMIC:
        if record.kind != "list" or set(record.classes) - {"AsIs", "list"}:
            raise InputError(f"It is {record}, which has no counterpart here.")
        yield name, np.fromiter(map(read_item, record.value), object, len(record.value))
    elif (shape := record.attribute("dim")) is None or len(shape) == 1 or shape[1:].tolist() == [1]:
        yield name, column_values(record)
    else:
        values, rows = column_values(record), int(shape[0])
        check_fits(100.0 * shape[1:].prod(dtype=float), "Its matrix")
        for j, label in enumerate(axis_names(record, 1) or range(1, shape[1:].prod() + 1)):
            yield f"{name}.{label}", values[j * rows : (j + 1) * rows]


def data_frame(record: RObject, read_item: Callable[[Any], Any] = column_values) -> Any:
    """`read_item` opens the items of a column that is a list."""
    facts, names, columns = notes(record), [], []
    types = {entry["column"]: entry for entry in facts.get("types", ())}
    for outer, item in zip(record.attribute("names") or (), record.value, strict=True):
        with within(f"column {outer!r}"):
            for name, values in _flat_columns(outer, item, read_item):
                names.append(name)
                columns.append(retyped(pd.Series(values), types[name]) if name in types else values)
    frame = pd.DataFrame(dict(enumerate(columns)), copy=False)
    index, labels = _index(record.attributes["row.names"], facts), list(typed_labels(names, facts.get("columns")))
    frame = frame.set_axis(index) if columns else pd.DataFrame(index=index)
    frame.columns = pd.Index(labels, None if labels else str)
    if len(facts.get("column_levels", ())) == frame.columns.nlevels:
        frame.columns.names = facts["column_levels"]
    return frame


def vector_or_array(record: RObject) -> Any:
    """A matrix with names is a frame, a vector with names a Series, and a single plain value a scalar."""
    facts, values, shape = notes(record), column_values(record), record.attribute("dim")
    if shape is not None and len(shape) > 1:
        array = shaped(record, floats(record).ravel("F") if hasattr(values, "isna") and not record.classes else values)
        if len(shape) == 2 and "dimnames" in record.attributes:
            return pd.DataFrame(array, axis_names(record, 0), axis_names(record, 1))
        return _as_stored(array, facts)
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
        raise InputError(f"It is a Surv of type {kind!r}, and only 'right' and 'counting' can be read.")
    y = Surv(*floats(record).T)
    if "strata" not in record.attributes:
        return y
    y, levels = stratifySurv(y, column_values(record.attributes["strata"])), notes(record).get("levels")
    if levels is None or None in (positions := match_labels(y.strata_levels, levels)):
        return y
    return y._with(strata=np.array(positions)[y.strata], strata_levels=levels)
