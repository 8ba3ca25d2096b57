"""Which of our objects is which of R's. rds files and rpy2 both go through here."""

from __future__ import annotations

import datetime
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.data.labels import label_text
from cvwrapr_py.data.tables import is_sparse, list_as_array
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.rds import tables
from cvwrapr_py.rds.columns import ATOMIC, VECTOR_CLASSES, column_record
from cvwrapr_py.rds.families import family_record, read_family
from cvwrapr_py.rds.notes import check_format, noted, notes
from cvwrapr_py.rds.records import RObject, numbers, text
from cvwrapr_py.survival.surv import Surv

_SCALARS = (bool, int, float, complex, str, np.generic, datetime.date, datetime.timedelta)
_PLAIN = {"list", "AsIs", "matrix", "array", "numeric", "integer", "character", "logical", "table"}
_READ = "glmnet, cv.glmnet, cvwrapr's results, data frames, matrices, vectors, lists, families and Surv"


def _list_record(value: Any) -> RObject:
    """A list of scalars of one kind, or of equal rows of them, is a vector or a matrix."""
    if isinstance(value, Mapping):
        keys, items = list(value), list(value.values())
    else:
        keys, items = None, list(value)
        if items and all(item is None or isinstance(item, (*_SCALARS, list, tuple)) for item in items):
            array = list_as_array(items)
            kinds = {type(item) for item in array.flat if item is not None} if array.dtype == object else {float}
            if kinds <= {int, float} or (len(kinds) == 1 and issubclass(*kinds, _SCALARS)):  # type: ignore[call-arg]
                return tables.array_record(array)
    records = []
    for key, item in zip(keys or range(len(items)), items, strict=True):
        with tables.within(f"item {key!r}"):
            records.append(to_record(item))
    if keys is None:
        return RObject("list", records)
    record = RObject("list", records, {"names": text(map(label_text, keys))})
    return record if all(isinstance(key, str) and key for key in keys) else noted(record, keys=keys)


def _result_record(value: Any) -> RObject:
    # These import the solver, which a frame does not need.
    from cvwrapr_py.rds import curves

    if isinstance(value, curves.GlmnetFit):
        return curves.fit_record(value)
    if isinstance(value, curves.CVResult):
        return curves.cv_record(value)
    if isinstance(value, curves.PredMat):
        return curves.predmat_record(value)
    advice = " Store its table instead: result.to_frame()." if hasattr(value, "to_frame") else ""
    if hasattr(value, "recipe"):
        advice = " Store model.coefficients or model.to_frame(), or store the data and fit the same formula in R."
    raise InputTypeError(f"R has no class for a {type(value).__name__}.{advice}")


def to_record(value: Any) -> RObject | None:
    value = tables.as_pandas(value)
    if value is None or isinstance(value, RObject):
        return value
    if isinstance(value, str):
        return text(str(value))
    if isinstance(value, bool | int | float | np.bool_ | np.integer | np.floating):
        return numbers(float(value) if isinstance(value, int) and abs(value) >= 2**63 else value)
    if isinstance(value, _SCALARS):
        return column_record(pd.Series([value]))
    if isinstance(value, bytes):
        return RObject("raw", np.frombuffer(value, np.uint8))
    if isinstance(value, pd.DataFrame):
        return tables.frame_record(value)
    if isinstance(value, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return tables.series_record(pd.Series(value))
    if isinstance(value, np.ndarray):
        return tables.frame_record(pd.DataFrame(value)) if value.dtype.names else tables.array_record(value)
    if is_sparse(value):
        record = tables.sparse_record(value)
        return record if value.format == "csc" else noted(record, layout=value.format)
    if isinstance(value, Surv):
        return tables.surv_record(value)
    if isinstance(value, Family):
        return family_record(value)
    if type(value) in (list, tuple, range) or isinstance(value, Mapping):
        return _list_record(value)
    return _result_record(value)


def _model(record: RObject) -> Any:
    """A curve is of use without its fit, so a fit of an unknown class stays a record."""
    try:
        return from_record(record)
    except InputError:
        return record


def _read_list(record: RObject) -> Any:
    names, items = record.attribute("names"), []
    for key, item in zip(names or range(len(record.value)), record.value, strict=True):
        with tables.within(f"item {key!r}"):
            items.append(item if item is not None and not _is_data(item) else from_record(item))
    if names is None:
        return items
    if (keys := notes(record).get("keys")) is not None and list(map(label_text, keys)) == names:
        return dict(zip(keys, items, strict=True))
    out: dict[Any, Any] = {}
    for position, key in enumerate(names):
        out[position if key in ("", None) or key in out else key] = items[position]
    return out


def _is_data(record: RObject) -> bool:
    return record.kind in (*ATOMIC, "list", "raw", "S4")


def _read(record: RObject) -> Any:
    check_format(record)
    classes = set(record.classes)
    if classes & {"glmnet", "cv.glmnet", "cvobj"} or "cvraw" in record.attributes or "scale" in notes(record):
        from cvwrapr_py.rds import curves

        if record.kind != "list":
            return curves.read_predmat(record)
        return curves.read_fit(record) if "glmnet" in classes else curves.read_cv(record, _model)
    if "data.frame" in classes:
        return tables.data_frame(record, from_record)
    if "Surv" in classes:
        return tables.surv(record)
    if "family" in classes:
        return read_family(record)
    if record.kind == "S4" and classes & tables.SPARSE_CLASSES:
        return tables.sparse_matrix(record).asformat(notes(record).get("layout"))
    if record.kind == "S4" and "dgeMatrix" in classes:
        slots = record.attributes
        names = slots["Dimnames"] if any(slots["Dimnames"].value) else None
        return _read(slots["x"].having({"dim": slots["Dim"], "dimnames": names}))
    if record.kind in ATOMIC and (classes <= _PLAIN or classes & set(VECTOR_CLASSES)):
        return tables.vector_or_array(record)
    if record.kind in ("list", "raw") and classes <= _PLAIN:
        return _read_list(record) if record.kind == "list" else record.value.tobytes()
    what = f"of the class {' / '.join(map(repr, record.classes))}" if classes else f"an R {record.kind}"
    raise InputError(f"It is {what}, which is unknown here. What can be read: {_READ}.")


def from_record(record: RObject | None) -> Any:
    """Functions and calls inside a list stay records."""
    try:
        return None if record is None else _read(record)
    except InputError:
        raise
    except (LookupError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"It is {record}, but its parts do not fit that: {error!r}.") from error
