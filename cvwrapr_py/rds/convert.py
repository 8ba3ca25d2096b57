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
from cvwrapr_py.rds.classes import described, is_own
from cvwrapr_py.rds.columns import ATOMIC, VECTOR_CLASSES, clock_times, column_record
from cvwrapr_py.rds.families import family_record, read_family
from cvwrapr_py.rds.notes import NewerFormat, check_format, noted, notes
from cvwrapr_py.rds.plain import RRecord
from cvwrapr_py.rds.records import RObject, Unsupported, axis_names, numbers, text
from cvwrapr_py.rds.stored import is_stored, restored, result_record
from cvwrapr_py.survival.surv import Surv

_SCALARS = (bool, int, float, complex, str, np.generic, datetime.date, datetime.timedelta)
_PLAIN = {"list", "AsIs", "matrix", "array", "numeric", "integer", "character", "logical", "table", "xtabs"}
# Matrix() picks the symmetric, triangular or diagonal class for any square matrix that fits it.
_SPARSE = {f"{content}{form}{layout}Matrix" for content in "dln" for form in "gst" for layout in "CRT"}
_SPARSE |= {"ddiMatrix", "ldiMatrix"}
# What reading raises where an object lacks the parts of its class.
_MISFITS = (LookupError, ValueError, TypeError, AttributeError, OverflowError, RecursionError)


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


def to_record(value: Any) -> RObject | None:
    value = tables.as_pandas(value)
    if value is None or isinstance(value, RObject):
        return value
    if isinstance(value, RRecord):
        return value.record
    if isinstance(value, Surv):
        return tables.surv_record(value)
    if isinstance(value, Family):
        return family_record(value)
    if is_sparse(value):
        from cvwrapr_py.rds.sparse import sparse_record

        return sparse_record(value)
    if is_own(type(value)):
        return result_record(value)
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
    if type(value) in (list, tuple, range) or isinstance(value, Mapping):
        return _list_record(value)
    raise InputTypeError(f"It is {described(value)}, which is neither data nor a result of this package.")


def _read_list(record: RObject) -> Any:
    names, items = record.attribute("names"), [read_part(item) for item in record.value]
    if np.size(record.attribute("dim")) > 1:  # as sapply makes from lists
        return tables.with_axes(record, np.fromiter(items, object, len(items)))
    names = axis_names(record, 0) if names is None else names  # tapply's list is an array of one axis
    if names is None:
        return items
    if (keys := notes(record).get("keys")) is not None and list(map(label_text, keys)) == names:
        return dict(zip(keys, items, strict=True))
    out: dict[Any, Any] = {}
    for position, key in enumerate(names):
        out[position if key in ("", None) or key in out else key] = items[position]
    return out


def _read_model(record: RObject) -> Any:
    """Each kind is imported only when a file has one."""
    if "lm" in record.classes:
        from cvwrapr_py.rds.models.linear import read_linear

        return read_linear(record)
    if "coxph" in record.classes:
        from cvwrapr_py.rds.models.cox import read_cox

        return read_cox(record)
    from cvwrapr_py.rds.models.train import read_preprocess, read_train

    return read_train(record, read_part) if "train" in record.classes else read_preprocess(record)


def _read(record: RObject) -> Any:
    check_format(record)
    classes = set(record.classes)
    if is_stored(record):
        return restored(record)
    if classes & {"glmnet", "cv.glmnet", "cvobj"} or "cvraw" in record.attributes or "scale" in notes(record):
        from cvwrapr_py.rds import curves  # it imports the solver, which a frame does not need

        if record.kind != "list":
            return curves.read_predmat(record)
        return curves.read_fit(record) if "glmnet" in classes else curves.read_cv(record, read_part)
    if record.kind == "list" and classes & {"lm", "coxph", "train", "preProcess"}:
        return _read_model(record)
    if "data.frame" in classes:
        return tables.data_frame(record, read_part)
    if "Surv" in classes:
        return tables.surv(record)
    if "family" in classes:
        return read_family(record)
    if "POSIXlt" in classes:
        return clock_times(record)
    if record.kind == "S4" and classes & _SPARSE:
        from cvwrapr_py.rds.sparse import read_sparse

        return read_sparse(record)
    if record.kind == "S4" and "dgeMatrix" in classes:
        slots = record.attributes
        names = slots["Dimnames"] if any(slots["Dimnames"].value) else None
        return _read(slots["x"].having({"dim": slots["Dim"], "dimnames": names}))
    if record.kind in ATOMIC and (classes <= _PLAIN or classes & set(VECTOR_CLASSES)):
        return tables.vector_or_array(record)
    if record.kind in ("list", "raw") and classes <= _PLAIN:
        return _read_list(record) if record.kind == "list" else record.value.tobytes()
    return RRecord(record, read_part)


def from_record(record: RObject | None) -> Any:
    """An object of an unknown class is a plain record. One that lacks what its class needs is an error."""
    try:
        return None if record is None else _read(record)
    except Unsupported as error:
        return RRecord(record, read_part, str(error))
    except InputError:
        raise
    except _MISFITS as error:
        raise InputError(f"It is {record}, but its parts do not fit that: {error!r}.") from error


def read_part(record: RObject | None) -> Any:
    """One part never blocks the rest: if it cannot be used, it is a plain record that says why."""
    try:
        return from_record(record)
    except NewerFormat:
        raise
    except InputError as error:
        return RRecord(record, read_part, str(error))
