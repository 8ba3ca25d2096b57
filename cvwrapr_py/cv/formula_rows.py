"""Folds and groups that were given for a formula's data, for the rows that the fit uses."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from cvwrapr_py.base.arrays import Ints
from cvwrapr_py.data.tables import check_rows, check_same_order, row_count, take_rows
from cvwrapr_py.errors import InputError
from cvwrapr_py.splits.description import ResampleDesc
from cvwrapr_py.splits.given import is_labels, listed_splits

if TYPE_CHECKING:
    from cvwrapr_py.penalised.formulas import FormulaData


def on_rows_in_use(found: FormulaData, foldid: Any, groups: Any) -> dict[str, Any]:
    rows, n = found.rows, found.table.n
    if rows is not None and len(np.unique(rows)) < len(rows):
        raise InputError("subset repeats rows, whose copies would be on both sides of a split.")
    if rows is not None and len(getattr(foldid, "test_fold", ())) == n:  # scikit-learn's PredefinedSplit
        foldid = list(foldid.split())
    draws_its_own = isinstance(foldid, ResampleDesc) or hasattr(foldid, "get_n_splits")  # from the rows in use
    if not draws_its_own and (foldid is None or is_labels(foldid)):
        foldid = _labels(foldid, "foldid", found)
    elif not draws_its_own and rows is not None:
        foldid = _renumbered(foldid, rows, n)
    return {"foldid": foldid, "groups": _labels(groups, "groups", found)}


def _labels(value: Any, name: str, found: FormulaData) -> Any:
    """As in glmnetUtils, they may also be given for just the rows in use."""
    import pandas as pd

    if value is None:
        return None
    rows, index = found.rows, found.table.index
    if rows is not None and row_count(value, name) == len(rows) < len(index):
        rows, index = None, index[rows]
    check_rows(value, name, len(index), "data")
    check_same_order(**{"data": pd.DataFrame(index=index), name: value})
    return value if rows is None else take_rows(value, rows)


def _renumbered(foldid: Any, rows: Ints, n: int) -> Any:
    place = np.full(n, -1)
    place[rows] = np.arange(len(rows))

    def kept(given: Ints) -> Ints:
        return place[given][place[given] >= 0]

    splits = listed_splits(foldid, "foldid", None, range(n), None)
    if isinstance(foldid, Mapping):
        return {split.label: kept(split.test) for split in splits}
    return [(kept(split.train), kept(split.test)) for split in splits]
