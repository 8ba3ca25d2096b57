"""Vectors of every type, to and from R's: numbers, text, factors, dates and their missing values."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.data.labels import label_text
from cvwrapr_py.errors import InputError, InputTypeError, warn
from cvwrapr_py.rds.records import NA_INTEGER, RObject, floats, numbers, text

ATOMIC = ("logical", "integer", "double", "complex", "character")
VECTOR_CLASSES = ("factor", "Date", "POSIXct", "difftime", "integer64")
_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86400, "weeks": 604800}
_INFERRED = {"boolean": "boolean", "integer": "Int64"} | dict.fromkeys(("floating", "mixed-integer-float"), "float64")


class ConversionWarning(UserWarning):
    """Part of an object has no place on the other side."""


def _factor(values: Any) -> RObject:
    levels = [label_text(level) for level in values.cat.categories]
    if len(set(levels)) < len(levels):
        raise InputError("Two of its categories have the same text, so R cannot tell them apart.")
    codes = values.cat.codes.to_numpy().astype(np.int32)
    classes = ["ordered", "factor"] if values.cat.ordered else ["factor"]
    return RObject(
        "integer", np.where(codes < 0, NA_INTEGER, codes + 1), {"levels": text(levels), "class": text(classes)}
    )


def _times(values: Any) -> RObject:
    if values.dtype.kind == "m":
        ticks, attributes = pd.TimedeltaIndex(values), {"class": text("difftime"), "units": text("secs")}
    else:
        ticks = pd.DatetimeIndex(values)
        zone = getattr(ticks.tz, "key", None) or getattr(ticks.tz, "zone", "UTC")
        attributes = {"class": text(["POSIXct", "POSIXt"]), "tzone": text(zone)}
    seconds = np.where(ticks.isna(), np.nan, ticks.as_unit("us").asi8 / 1e6)
    if values.dtype.kind == "M" and ticks.tz is None and ticks.dropna().is_normalized:
        return numbers(seconds / 86400).having({"class": text("Date")})
    if (ticks.as_unit("us") != ticks)[ticks.notna()].any():
        warn(ConversionWarning("R's times hold microseconds, so the nanoseconds are dropped."))
    return numbers(seconds).having(attributes)


def column_record(values: Any) -> RObject:
    """From a Series."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return _factor(values)
    if values.dtype.kind in "mM":
        return _times(values)
    if values.dtype.kind == "f":
        return numbers(values.to_numpy(float, na_value=np.nan))
    if values.dtype.kind == "c":
        return RObject("complex", values.to_numpy(complex))
    if values.dtype.kind in "biu":
        kind, missing = values.dtype.kind, values.isna().to_numpy()
        record = numbers(values.to_numpy(bool if kind == "b" else f"{kind}8", na_value=0))
        if record.kind == "double":
            return numbers(np.where(missing, np.nan, record.value))
        return RObject(record.kind, np.where(missing, NA_INTEGER, record.value))
    if not isinstance(values.dtype, pd.StringDtype):
        values = values.astype(object)
    content = pd.api.types.infer_dtype(values)
    if content in ("string", "empty") or values.isna().all():
        return RObject("character", values.to_numpy(object, na_value=None).tolist())
    if content in _INFERRED:
        return column_record(values.where(values.notna(), None).astype(_INFERRED[content]))
    if content in ("date", "datetime"):
        return _times(pd.to_datetime(values))
    kinds = sorted({type(value).__name__ for value in values.dropna()})
    raise InputTypeError(f"It holds {' and '.join(kinds)} values, which no vector of R's does. Make them text.")


def _ticks(seconds: Any, dtype: str) -> Any:
    known = np.isfinite(seconds)
    out = np.rint(np.where(known, seconds, 0) * 1e6).astype(np.int64)
    return np.where(known, out, np.iinfo(np.int64).min).view(dtype)


def _categorical(record: RObject) -> Any:
    levels, codes = record.attribute("levels"), np.maximum(record.value, 0) - 1
    if None in levels:  # as addNA makes
        at = levels.index(None)
        levels, codes = levels[:at] + levels[at + 1 :], np.where(codes == at, -1, codes - (codes > at))
    return pd.Categorical.from_codes(codes, levels, ordered="ordered" in record.classes)


def column_values(record: RObject) -> Any:
    """A flat array: NumPy's, or pandas' where NumPy has no such type or no missing value."""
    classes, values = record.classes, record.value
    if "factor" in classes:
        return _categorical(record)
    if "Date" in classes:
        return _ticks(np.floor(floats(record).ravel("F")) * 86400, "M8[us]").astype("M8[s]")
    if "POSIXct" in classes:
        zone = (record.attribute("tzone") or [""])[0] or "UTC"
        return pd.DatetimeIndex(_ticks(floats(record).ravel("F"), "M8[us]"), tz="UTC").tz_convert(zone).array
    if "difftime" in classes:
        return _ticks(floats(record).ravel("F") * _SECONDS[record.attribute("units")[0]], "m8[us]")
    if "integer64" in classes:
        return pd.arrays.IntegerArray(values.view(np.int64), values.view(np.int64) == np.iinfo(np.int64).min)
    if record.kind == "character":
        return np.fromiter(values, object, len(values))
    if record.kind in ("logical", "integer"):
        missing, logical = values == NA_INTEGER, record.kind == "logical"
        values = values.astype(bool if logical else np.int64)
        masked = pd.arrays.BooleanArray if logical else pd.arrays.IntegerArray
        return masked(values, missing) if missing.any() else values
    return floats(record).ravel("F") if record.kind == "double" else values


def type_facts(values: Any, record: RObject) -> dict[str, Any]:
    """What reading the record back would not tell of a Series' type. Mostly nothing."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return {} if values.cat.categories.inferred_type == "string" else {"categories": list(values.cat.categories)}
    # The type that comes back depends only on whether a value is missing.
    rows = [0, int(values.isna().to_numpy().argmax())] if len(values) else []
    sample = [record.value[row] for row in rows] if record.kind == "character" else record.value[rows]
    if pd.Series(column_values(RObject(record.kind, sample, record.attributes))).dtype == values.dtype:
        return {}
    if values.dtype == object and record.classes == ["Date"] and pd.api.types.infer_dtype(values) == "date":
        return {"dtype": "date"}
    return {"dtype": str(values.dtype)}


def retyped(values: Any, facts: dict[str, Any]) -> Any:
    """A Series in the type that it had. R may have changed it since, so no value is allowed to change."""
    if (categories := facts.get("categories")) is not None:
        if values.dtype == "category" and list(map(label_text, categories)) == list(values.cat.categories):
            return values.cat.rename_categories(pd.Index(list(categories), tupleize_cols=False))
    elif (dtype := facts.get("dtype")) is not None:
        with contextlib.suppress(ValueError, TypeError, AttributeError, ImportError), np.errstate(all="ignore"):
            if dtype == "date":
                return values.dt.date.where(values.notna(), None)
            naive = (
                getattr(values.dtype, "tz", None) and dtype.startswith(("datetime", "timestamp")) and "," not in dtype
            )
            plain = values.dt.tz_localize(None) if naive else values
            changed = plain.astype(dtype)
            known = plain.notna()
            if changed.notna().equals(known) and changed[known].astype(plain.dtype).equals(plain[known]):
                return changed
    return values
