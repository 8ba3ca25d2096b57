"""A user's column as one of R's vectors, and a column of new rows as the vector that it was in the fit."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from cvwrapr_py.data.columns import Column, read_column
from cvwrapr_py.data.numeric import as_floats
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.formula.dates import as_time, is_time
from cvwrapr_py.formula.syntax import number_text
from cvwrapr_py.formula.values import (
    DAY,
    Labels,
    Numbers,
    Value,
    as_labels,
    level_text,
    matrix,
    text,
    with_known_levels,
)
from cvwrapr_py.survival.surv import SURV_COLUMNS, Surv

_ADVICE = {
    "datetime": "For R's number, which is days from 1970 for a date, write as.numeric() around it.",
    "timedelta": "Convert it to a unit of your choice, as with column.dt.days.",
}


def unusable(kind: str, name: str) -> InputTypeError:
    advice = _ADVICE.get(kind, "Convert the column, or leave it out with a minus.")
    return InputTypeError(
        f"data has {kind} values in column {name!r}, where a formula needs numbers, booleans, text or categories. "
        + advice
    )


def read(values: Any, name: str) -> Value:
    """A dict can hold a matrix or a `Surv` as one column."""
    if isinstance(values, Surv):
        if values.strata is not None:
            raise InputError(f"data[{name!r}] has strata. Make them a column, and write strata() in the formula.")
        return Numbers(np.asarray(values).T, names=SURV_COLUMNS[values.start is not None])
    shape: tuple[int, ...] = getattr(values, "shape", ())
    if len(shape) > 2:
        raise InputError(f"data[{name!r}] must be a vector or a matrix, but has shape {shape}.")
    if len(shape) == 2 and shape[1] != 1:
        return matrix(as_floats(values, f"data[{name!r}]").T)
    try:
        column = read_column(values, name)
    except InputError:  # it holds lists or the like
        raise unusable("unhashable", name) from None
    match column.kind:
        case "logical" | "integer" | "double":
            return Numbers(column.floats(), column.kind)
        case "text":
            return Labels(column.array, "text", column.levels or ())
        case "factor" | "ordered":
            labels = Labels(column.array, column.kind, ()).renamed([level_text(x) for x in column.levels or ()])
            return replace(labels, contrasts=column.contrasts)
        case "datetime":
            return _times(column)
    raise unusable(column.kind, name)


def _times(column: Column) -> Numbers:
    """pandas has no type for dates, so times with no zone that are all at midnight are R's Date, as in `write_rds`."""
    seconds = column.seconds()
    has_zone = any(getattr(level, "tzinfo", None) for level in column.levels or ())
    if has_zone or (seconds % DAY > 0).any():
        return Numbers(seconds, "time")
    return Numbers(seconds / DAY, "date")


def read_like(value: Value, fitted: Value, name: str) -> Value:
    """A column of new rows in the type that it had in the fit, on which codes, order and labels depend."""
    if isinstance(fitted, Labels):
        return _labels_like(value, fitted, name)
    if is_time(fitted):
        return as_time(value, fitted.kind, name)
    if is_time(value):
        raise InputError(f"{name} was numeric in the fit, but now holds dates.")
    if isinstance(value, Labels):
        if fitted.kind == "logical":
            return value
        try:
            value = Numbers(np.array([*map(float, value.levels), np.nan])[value.array])
        except ValueError:
            raise InputError(f"{name} was numeric in the fit, but now holds text or categories.") from None
    if value.kind == fitted.kind:
        return value
    present = value.array[~np.isnan(value.array)]
    if fitted.kind == "logical" and not np.isin(present, (0, 1)).all():
        return value
    if fitted.kind == "integer" and (present != np.floor(present)).any():
        return value
    return replace(value, kind=fitted.kind)


def _labels_like(value: Value, fitted: Labels, name: str) -> Labels:
    labels = as_labels(value)
    if isinstance(value, Numbers):  # 100000 and 1e+05 are one level
        spelled = {number_text(float(level)): level for level in fitted.levels if level.lstrip("-").isdecimal()}
        spelled |= {level: level for level in fitted.levels}
        labels = labels.renamed([spelled.get(level, level) for level in labels.levels])
    if fitted.kind == "text":
        return text(labels.array, labels.levels)
    if fitted.has_na_level:
        labels = labels.with_na_level()
    if fitted.kind == "ordered":  # a new level has no place in the order
        return replace(with_known_levels(labels, fitted.levels, name), kind="ordered")
    levels = dict.fromkeys((*fitted.levels, *labels.drop_unused().levels))
    return replace(labels.with_levels(levels), kind=fitted.kind)
