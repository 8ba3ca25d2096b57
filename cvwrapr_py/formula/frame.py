"""A formula's variables on the complete rows of a table: R's `model.frame`."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cvwrapr_py.arrays import Bools
from cvwrapr_py.errors import FitWarning, InputError, warn
from cvwrapr_py.formula.bases import Transform
from cvwrapr_py.formula.evaluate import evaluate, function_name
from cvwrapr_py.formula.syntax import Call, Constant, Name, Node, names_in
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.terms import Terms
from cvwrapr_py.formula.values import Value, take


@dataclass(frozen=True)
class ModelFrame:
    """`values` holds the variables that some term uses, by their positions in the formula."""

    values: dict[int, Value]
    index: pd.Index


def _variable(node: Node, table: Table, learnt: dict[str, Transform]) -> tuple[Value, Bools]:
    """The value, and where it is missing."""
    value = table.value(node.text) if isinstance(node, Name) else evaluate(node, table, learnt)
    missing = value.missing()
    if len(missing) != len(table.index):
        raise InputError(f"{node} has length {len(missing)}, but data has {len(table.index)} rows.")
    if not isinstance(node, Name) and missing.any():
        made = missing.copy()
        for name in filter(table.__contains__, names_in(node)):
            made &= ~table.missing(name)
        if count := np.count_nonzero(made):
            warn(FitWarning(f"{node} is undefined in {count} of the {len(made)} rows, which are dropped."))
    return value, missing


def _missing(node: Node, table: Table, learnt: dict[str, Transform]) -> Bools:
    """Where a variable that has no column in the matrix is missing."""
    if isinstance(node, Name):
        return table.missing(node.text)
    if isinstance(node, Call) and function_name(node) == "Surv":
        parts = [_missing(arg, table, learnt) for arg in node.args if not isinstance(arg, Constant)]
        return np.any(parts, axis=0)
    return _variable(node, table, learnt)[1]


def model_frame(terms: Terms, table: Table, learnt: dict[str, Transform]) -> ModelFrame:
    """Variables are computed on all rows. Then any variable drops the rows that it lacks, used or not."""
    used = set(itertools.chain.from_iterable(terms.terms))
    values = {}
    dropped = np.zeros(len(table.index), dtype=bool)
    for position, node in enumerate(terms.variables):
        if position in used:
            values[position], missing = _variable(node, table, learnt)
        else:
            missing = _missing(node, table, learnt)
        dropped |= missing
        if len(dropped) and dropped.all():
            place = "every row" if missing.all() else "every row that the variables before it leave"
            raise InputError(f"data has no complete row: {node} is missing in {place}.")
    if not dropped.any():
        return ModelFrame(values, table.index.copy())
    rows = np.flatnonzero(~dropped)
    return ModelFrame({i: take(value, rows) for i, value in values.items()}, table.index[rows])
