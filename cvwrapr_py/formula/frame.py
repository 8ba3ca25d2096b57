"""A formula's variables on the complete rows of a table: R's `model.frame`."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cvwrapr_py.base.arrays import Bools, Ints
from cvwrapr_py.errors import FitWarning, InputError, warn
from cvwrapr_py.formula.columns import unusable
from cvwrapr_py.formula.dates import is_time
from cvwrapr_py.formula.evaluate import Learnt, evaluate, function_name
from cvwrapr_py.formula.syntax import Call, Constant, Name, Node, Operation, names_in, nodes_in
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.terms import TOO_DEEP, Terms
from cvwrapr_py.formula.values import Value, take


@dataclass(frozen=True)
class ModelFrame:
    """`values` holds the variables that some term uses, by their positions in the formula.

    `rows` are the table's rows that it holds, or None for all, and `dropped` counts those that were incomplete.
    """

    values: dict[int, Value]
    rows: Ints | None
    n: int
    dropped: int = 0

    def take(self, rows: Ints) -> ModelFrame:
        values = {position: take(value, rows) for position, value in self.values.items()}
        return ModelFrame(values, rows if self.rows is None else self.rows[rows], len(rows))

    def index(self, table: Table) -> pd.Index:
        return table.index.copy() if self.rows is None else table.index[self.rows]


def value_of(node: Node, table: Table, learnt: Learnt) -> tuple[Value, Bools]:
    """The value, and where it is missing."""
    try:
        value = table.value(node.text) if isinstance(node, Name) else evaluate(node, table, learnt)
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    if is_time(value):
        raise unusable("datetime", node.text if isinstance(node, Name) else str(node))
    missing = value.missing()
    if len(missing) != table.n:
        raise InputError(f"{node} has length {len(missing)}, but {table.argument} has {table.n} rows.")
    return value, missing


def undefined_rows(node: Node, table: Table, missing: Bools) -> int:
    """How many of the rows in which a variable is `missing` have all the columns that it is computed from."""
    if isinstance(node, Name) or not missing.any():
        return 0
    for name in filter(table.__contains__, names_in(node)):
        missing = missing & ~table.missing(name)
    return int(missing.sum())


def warn_undefined(node: Node, count: int, n: int, fate: str) -> None:
    warn(FitWarning(f"{node} is undefined in {count} of the {n} rows, which {fate}"))


def _check_compared(node: Node, table: Table) -> None:
    """R would compare text with a number as text, in which "10" is less than 9."""
    for inner in nodes_in(node):
        if isinstance(inner, Operation) and inner.symbol in ("<", "<=", ">", ">="):
            with_text = any(isinstance(arg, Constant) and isinstance(arg.value, str) for arg in inner.args)
            for arg in inner.args:
                if isinstance(arg, Name) and arg.text in table and not with_text:
                    table.check_predictor(arg.text, named=True)


def variable(node: Node, table: Table, learnt: Learnt) -> tuple[Value, Bools]:
    """As `value_of`, for rows to be fitted."""
    value, missing = value_of(node, table, learnt)
    _check_compared(node, table)
    if count := undefined_rows(node, table, missing):
        warn_undefined(node, count, table.n, "are dropped.")
    return value, missing


def check_predictor(terms: Terms, position: int, table: Table) -> None:
    """A call such as factor(x) says what is meant, but a column that is used as it is may have been misread."""
    if isinstance(node := terms.variables[position], Name) and not (terms.has_response and position == 0):
        table.check_predictor(node.text, named=position not in terms.implied)


def missing_rows(node: Node, table: Table, learnt: Learnt) -> Bools:
    """Where a variable that has no column in the matrix is missing."""
    if isinstance(node, Name):
        return table.missing(node.text)
    if isinstance(node, Call) and function_name(node) == "Surv":
        parts = [missing_rows(arg, table, learnt) for arg in node.args if not isinstance(arg, Constant)]
        return np.any(parts, axis=0)
    return variable(node, table, learnt)[1]


def model_frame(
    terms: Terms,
    table: Table,
    learnt: Learnt,
    also: Collection[int] = (),
    subset: Ints | None = None,
    absent: Bools | None = None,
) -> ModelFrame:
    """Variables are computed on all rows. Then any variable drops the rows that it lacks, used or not.

    `also` are further variables to keep, and `absent` further rows to drop.
    """
    values = {}
    table.expect(len(terms.variables))
    dropped = np.zeros(table.n, dtype=bool) if absent is None else absent.copy()
    for position, node in enumerate(terms.variables):
        if position in terms.used:
            check_predictor(terms, position, table)
        if position in terms.used or position in also:
            values[position], missing = variable(node, table, learnt)
        else:
            missing = missing_rows(node, table, learnt)
        if np.count_nonzero(missing):
            dropped |= missing
            if dropped.all():
                place = "every row" if missing.all() else "every row that the variables before it leave"
                raise InputError(f"data has no complete row: {node} is missing in {place}.")
    frame = ModelFrame(values, None, table.n)
    if subset is None and not np.count_nonzero(dropped):
        return frame
    wanted = np.arange(table.n) if subset is None else subset
    rows = wanted[~dropped[wanted]]
    return replace(frame.take(rows), dropped=len(wanted) - len(rows))
