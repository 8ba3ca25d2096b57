"""Results that are arrays, series, tables or sets of rows."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.comparison.differences import Fields
from cvwrapr_py.comparison.kind import Kind, Sides
from cvwrapr_py.comparison.report import Cause
from cvwrapr_py.data.labels import label_text
from cvwrapr_py.data.tables import is_pandas, is_sparse
from cvwrapr_py.rds.plain import RRecord
from cvwrapr_py.regression.layout import AnovaTable


def unboxed(value: Any) -> Any:
    """Numbers as they are, without sparse storage or the class of a vector such as pROC's auc."""
    if isinstance(value, RRecord) and value.record.kind in ("logical", "integer", "double"):
        return value.value
    return value.toarray() if is_sparse(value) else value


def is_array(value: Any) -> bool:
    return hasattr(value, "__array__") or isinstance(value, list | tuple | int | float)


def _labels(axis: pd.Index) -> list[str]:
    return [label_text(label).strip() for label in axis]


def _counts_rows(axis: pd.Index) -> bool:
    """Row numbers are no names, and R counts them from 1."""
    return all(label.isdigit() for label in _labels(axis))


def _holds_carets_rows(value: Any) -> bool:
    return isinstance(value, pd.DataFrame) and all(re.fullmatch(r"Resample\d+", str(name)) for name in value.columns)


def _align(sides: Sides) -> None:
    if isinstance(sides.ours, np.ndarray) and _holds_carets_rows(sides.theirs):
        sides.b["values"] = sides.theirs - 1
        sides.notes.append("R's matrix holds caret's rows, which count from 1. It was compared as from 0.")
    if not (is_pandas(sides.ours) and is_pandas(sides.theirs)):
        return
    for name, here, there in zip(("row_names", "names"), sides.ours.axes, sides.theirs.axes, strict=False):
        if name == "names" or not (_counts_rows(here) or _counts_rows(there)):
            sides.a[name], sides.b[name] = _labels(here), _labels(there)


def _causes(sides: Sides, failing: list[str]) -> Iterator[Cause]:
    a, b = sides.a, sides.b
    for field, what in (("row_names", "rows"), ("names", "columns")):
        if field not in failing:
            continue
        if sorted(a[field]) == sorted(b[field]):
            yield Cause(f"another order of {what}", f"Both sides have the same {what}.", tuple(failing))
        else:
            only = [[name for name in one[field] if name not in other[field]][:5] for one, other in ((a, b), (b, a))]
            yield Cause(f"other {what}", "Only here: {}. Only in R: {}.".format(*only), tuple(failing))
    if "values" in failing:
        here, there = np.ravel(a["values"]), np.ravel(b["values"])
        if here.dtype.kind == "i" and np.array_equal(here + 1, there):
            explanation = "Each of R's values is 1 higher. If they are positions, the two agree."
            yield Cause("R counts from 1", explanation, ("values",))


def by_column(frame: pd.DataFrame) -> Fields:
    """Each column has a scale of its own, and may be text."""
    return {label_text(name): column for name, column in frame.items()}


def has_unlike_columns(value: Any) -> bool:
    if not isinstance(value, pd.DataFrame):
        return False
    return isinstance(value, AnovaTable) or any(dtype.kind not in "biuf" for dtype in value.dtypes)


TABLE = Kind(pd.DataFrame, by_column, align=_align, causes=_causes)
ARRAY = Kind(object, lambda value: {"values": value}, align=_align, causes=_causes)
