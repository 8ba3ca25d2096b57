"""R's dates, which count days from 1970, and its times, which count seconds."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.values import DAY, Labels, Numbers, Value, strings


def is_time(value: Value) -> bool:
    return value.kind in ("date", "time")


def _parsed(labels: Labels, pattern: str) -> Numbers:
    times = pd.to_datetime(list(labels.levels), format=pattern, errors="coerce", utc=True)
    if times.hasnans:
        expected = "as in '2020-12-31'" if pattern == "ISO8601" else f"in the format {pattern!r}"
        raise InputError(f"{labels.levels[times.isna().argmax()]!r} is not a date {expected}.")
    return Numbers(np.append(times.as_unit("us").asi8 / 1e6, np.nan)[labels.array], "time")


def as_time(value: Value, kind: Any, name: str) -> Numbers:
    """A date, a time or text, in the unit of `kind`."""
    if isinstance(value, Labels):
        value = _parsed(value.drop_unused(), "ISO8601")
    if not is_time(value) and not value.missing().all():
        raise InputError(f"{name} had dates in the fit, but now holds numbers.")
    if value.kind == kind:
        return value
    return Numbers(value.array / DAY if kind == "date" else value.array * DAY, kind)


def as_date(x: Value, format: Value | None = None) -> Numbers:
    if isinstance(x, Labels):
        x = _parsed(x.drop_unused(), "ISO8601" if format is None else strings(format, "format")[0])
    return Numbers(np.floor(x.array / DAY) if x.kind == "time" else x.array, "date")


def aligned(symbol: str, operands: list[Value]) -> list[Value]:
    """The operands in one unit, if they are dates or times, or one of those and text."""
    kinds = {value.kind for value in operands}
    if len(operands) < 2 or kinds.isdisjoint(("date", "time")) or not kinds <= {"date", "time", "text"}:
        return operands
    if symbol == "-" and "time" in kinds:
        raise InputError("R picks the unit of a difference of times from the data. Subtract as.numeric() of each.")
    return [as_time(value, "time" if "time" in kinds else "date", "it") for value in operands]
