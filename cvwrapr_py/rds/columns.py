"""Vectors of every type, to and from R's: numbers, text, factors, dates and their missing values."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.data.attributes import NA_LEVEL, Contrasts, contrasts_of, with_contrasts
from cvwrapr_py.data.labels import label_text
from cvwrapr_py.data.tables import pandas_values
from cvwrapr_py.errors import InputError, InputTypeError, warn
from cvwrapr_py.rds.records import NA_INTEGER, ConversionWarning, RObject, axis_names, floats, name_lists, numbers, text

ATOMIC = ("logical", "integer", "double", "complex", "character")
VECTOR_CLASSES = ("factor", "Date", "POSIXct", "difftime", "integer64")
_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86400, "weeks": 604800}
_INFERRED = {"boolean": "boolean", "integer": "Int64"} | dict.fromkeys(("floating", "mixed-integer-float"), "float64")


def _contrasts_record(contrasts: Contrasts | None, levels: list[str]) -> RObject | None:
    if contrasts is None:
        return None
    if contrasts.function is not None:
        return text(contrasts.function)
    if list(contrasts.levels) != levels:  # R too drops a matrix with the levels that it was for
        return None
    return numbers(np.array(contrasts.rows)).having({"dimnames": name_lists(levels, contrasts.names)})


def read_contrasts(record: RObject, levels: Sequence[str]) -> Contrasts:
    """From the name of a function, or from a matrix, which may be sparse."""
    if record.kind == "character":
        return Contrasts(record.value[0])
    if record.kind == "S4":
        from cvwrapr_py.rds.sparse import sparse_matrix

        return Contrasts.of_matrix(sparse_matrix(record).toarray(), levels, axis_names(record, 1))
    return Contrasts.of_matrix(floats(record).reshape(len(levels), -1), levels, axis_names(record, 1))


def level_names(record: RObject) -> list[str]:
    """R's NA level, which `addNA` makes, is a level like any other."""
    levels = record.value if record.kind == "character" else map(label_text, floats(record).tolist())
    return [NA_LEVEL if level is None else level for level in levels]


def _factor(values: Any) -> RObject:
    levels = [label_text(level) for level in values.cat.categories]
    if len(set(levels)) < len(levels):
        raise InputError("Two of its categories have the same text, so R cannot tell them apart.")
    codes = values.cat.codes.to_numpy().astype(np.int32)
    classes = ["ordered", "factor"] if values.cat.ordered else ["factor"]
    attributes = {
        "levels": text(None if level == NA_LEVEL else level for level in levels),
        "class": text(classes),
        "contrasts": _contrasts_record(contrasts_of(values), levels),
    }
    return RObject("integer", np.where(codes < 0, NA_INTEGER, codes + 1)).having(attributes)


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
    if values.dtype.name.startswith("dictionary"):  # Arrow's categories
        values = pd.Series(pandas_values(values.array.__arrow_array__()))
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
    levels = level_names(record.attributes["levels"])
    merged, distinct = pd.factorize(pd.Index(levels))  # old versions of R let levels repeat
    codes = np.append(-1, merged)[np.maximum(np.nan_to_num(floats(record).ravel("F")), 0).astype(np.int64)]
    values = pd.Categorical.from_codes(codes, distinct, ordered="ordered" in record.classes)
    if "contrasts" in record.attributes:
        return with_contrasts(values, read_contrasts(record.attributes["contrasts"], levels))
    return values


def _in_zone(moments: Any, record: RObject) -> Any:
    """The same moments in UTC, if the zone is one that only the computer that saved them knew."""
    with contextlib.suppress(LookupError, ValueError, OSError):
        return moments.tz_convert((record.attribute("tzone") or [""])[0] or "UTC")
    return moments


def clock_times(record: RObject) -> Any:
    """A POSIXlt, which `strptime` returns, as the times that a clock showed."""
    part = {name: floats(record.fields[name]) for name in ("year", "mon", "mday", "hour", "min", "sec")}
    months = np.nan_to_num(12 * (part["year"] - 70) + part["mon"]).astype(np.int64).astype("M8[M]")
    seconds = 86400 * (part["mday"] - 1) + 3600 * part["hour"] + 60 * part["min"] + part["sec"]
    return months + _ticks(seconds, "m8[us]")


def column_values(record: RObject) -> Any:
    """A flat array: NumPy's, or pandas' where NumPy has no such type or no missing value."""
    classes, values = record.classes, record.value
    if "factor" in classes:
        return _categorical(record)
    if "Date" in classes:
        return _ticks(np.floor(floats(record).ravel("F")) * 86400, "M8[us]").astype("M8[s]")
    if "POSIXct" in classes:
        return _in_zone(pd.DatetimeIndex(_ticks(floats(record).ravel("F"), "M8[us]"), tz="UTC"), record).array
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
            typed = pd.Index(list(categories), name=values.cat.categories.name, tupleize_cols=False)
            return values.cat.rename_categories(typed)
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
