"""A formula and its data as glmnet's x and y, and the same columns for new rows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import flag
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.data.numeric import as_floats
from cvwrapr_py.data.tables import check_rows, check_same_order, has_columns, pandas_values, take_rows
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.blueprint import Blueprint, total_offset
from cvwrapr_py.formula.design import Design
from cvwrapr_py.formula.evaluate import Learnt
from cvwrapr_py.formula.frame import ModelFrame, missing_rows, model_frame, variable
from cvwrapr_py.formula.row_arguments import row_argument, row_numbers, subset_rows
from cvwrapr_py.formula.summands import coded_summands
from cvwrapr_py.formula.survival import crossed, grouping
from cvwrapr_py.formula.syntax import Call, Name, names_in, nodes_in
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.terms import Terms, formula_text, parse_terms
from cvwrapr_py.formula.values import Labels, Value, as_labels
from cvwrapr_py.survival.surv import SURV_COLUMNS, Surv, stratifySurv

_TAKE_MISSING = ("addNA", "is.na")


class NewRows(NamedTuple):
    """`x` and `offset` are for the complete `rows` among `n`, or for all if that is None."""

    x: Any
    offset: Floats | None
    rows: Ints | None
    n: int


@dataclass(frozen=True, eq=False)
class FormulaDesign:
    """What a fit keeps of its formula. `expressions` has those of subset, weights and offset that were text."""

    formula: str
    blueprint: Blueprint
    names: tuple[str, ...]
    strata: tuple[int, ...]
    expressions: dict[str, str]
    has_offset_array: bool
    sparse: bool

    def matrix(self, frame: ModelFrame) -> Any:
        design = self.blueprint.design
        x = design.apply_sparse(frame) if self.sparse else design.apply(frame)
        return x[:, 1:] if design.terms.intercept else x

    def new_rows(self, newx: Any, newoffset: Any) -> NewRows:
        table = Table(newx, argument="newx")
        frame = self.blueprint.frame(table)
        if self.has_offset_array != (newoffset is not None) and "offset" not in self.expressions:
            needed = "came as an array, so newoffset is needed" if self.has_offset_array else "is only its formula's"
            raise InputError(f"The fit's offset {needed}.")
        given = self.expressions.get("offset") if newoffset is None else newoffset
        offset = _by_row(given, "newoffset", table, dict(self.blueprint.learnt))
        if not frame.n:
            return NewRows(np.empty((0, len(self.names))), None, frame.rows, table.n)
        offset = total_offset(self.blueprint.design.terms, frame, _kept(offset, frame))
        return NewRows(self.matrix(frame), offset, frame.rows, table.n)

    def _variables(self, table: Table, positions: tuple[int, ...]) -> dict[int, Value]:
        nodes, learnt = self.blueprint.design.terms.variables, dict(self.blueprint.learnt)
        return {position: variable(nodes[position], table, learnt)[0] for position in positions}

    def response(self, newx: Any) -> Any:
        table = Table(newx, argument="newx")
        frame = ModelFrame(self._variables(table, (0, *self.strata)), None, table.n)
        return _response(self.blueprint.design.terms, self.strata, table, frame)

    def strata_of(self, newx: Any) -> pd.Categorical | None:
        values = self._variables(Table(newx, argument="newx"), self.strata)
        return _strata(list(values.values())) if values else None

    def training_rows(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """x, y, weights and offset, from the fit's data as `x`."""
        table, design = Table(given["x"], argument="x"), self.blueprint.design
        table.conform(self.blueprint.types)
        by_row = self.expressions | {name: value for name, value in given.items() if value is not None}
        frame, arguments = _rows(
            design.terms, self.strata, table, dict(self.blueprint.learnt), by_row, drop_first=False
        )
        for position, coding in design.codings:
            frame.values[position] = coding.conform(frame.values[position], design.terms.names[position])
        return arguments | {"x": self.matrix(frame)}


def _by_row(value: Any, name: str, table: Table, learnt: Learnt) -> Floats | None:
    """Weights or an offset, which may have a column for each class."""
    if value is not None and not isinstance(value, str) and has_columns(value):
        _check_pairing(value, name, table)
        return as_floats(value, name)
    return row_numbers(row_argument(value, name, table), name, table, learnt)


def _check_pairing(value: Any, name: str, table: Table) -> None:
    check_rows(value, name, table.n, table.argument)
    check_same_order(**{table.argument: pd.DataFrame(index=table.index), name: value})


def _kept(values: Any, frame: ModelFrame) -> Any:
    return values if values is None or frame.rows is None else take_rows(values, frame.rows)


def _complete_columns(terms: Terms, table: Table) -> Any:
    """Where no column is missing, apart from those that a term is there to find missing."""
    complete, needed = np.ones(table.n, bool), set[str]()
    for node in terms.variables:
        if not any(isinstance(inner, Call) and inner.function in _TAKE_MISSING for inner in nodes_in(node)):
            needed.update(names_in(node))
    for name in filter(table.__contains__, needed):
        complete &= ~table.missing(name)
    return complete


def _rows(
    terms: Terms, strata: tuple[int, ...], table: Table, learnt: Learnt, given: Mapping[str, Any], drop_first: bool
) -> tuple[ModelFrame, dict[str, Any]]:
    """The rows to fit, with their y, weights and offset. With `drop_first`, terms learn from no other rows."""
    weights, offset = (_by_row(given.get(name), name, table, learnt) for name in ("weights", "offset"))
    rows = subset_rows(row_argument(given.get("subset"), "subset", table), table)
    absent = np.zeros(table.n, bool)
    for values in (weights, offset):
        if values is not None:
            absent |= np.isnan(values).reshape(table.n, -1).any(axis=1)
    also = (0, *terms.offsets, *strata)
    left = np.arange(table.n) if rows is None else rows
    if drop_first:
        left = left[(_complete_columns(terms, table) & ~absent)[left]]
    if drop_first and len(left) and (rows is not None or len(left) < table.n):
        frame = model_frame(terms, table.take(left), learnt, also)
        frame = replace(frame, rows=_kept(left, frame))
    else:
        frame = model_frame(terms, table, learnt, also, rows, absent)
    if not frame.n:
        raise InputError("data has no rows to fit" + (" within subset." if rows is not None else "."))
    offset = total_offset(terms, frame, _kept(offset, frame))
    return frame, {"y": _response(terms, strata, table, frame), "weights": _kept(weights, frame), "offset": offset}


def _strata(values: list[Value]) -> pd.Categorical:
    groups = crossed([as_labels(value) for value in values])
    return pd.Categorical.from_codes(groups.array, groups.levels)


def _response(terms: Terms, strata: tuple[int, ...], table: Table, frame: ModelFrame) -> Any:
    node, value = terms.variables[0], frame.values[0]
    if not isinstance(value, Labels) and value.names in SURV_COLUMNS and not str(node).startswith("cbind"):
        if not strata:
            return Surv(*value.array)
        return stratifySurv(Surv(*value.array), _strata([frame.values[position] for position in strata]))
    if strata:
        raise InputError(f"formula has {terms.names[strata[0]]}, which needs a Surv() response and family='cox'.")
    if isinstance(node, Name) and value.array.ndim == 1:  # so that classes keep their own type
        return _kept(pandas_values(table.column(node.text)), frame)
    if isinstance(value, Labels):
        return pd.Categorical.from_codes(value.array, value.levels)
    if value.array.ndim == 2:
        return pd.DataFrame(value.array.T, columns=[name or f"y{k + 1}" for k, name in enumerate(value.names or ())])
    return value.array == 1 if value.kind == "logical" and not value.missing().any() else value.array


def _without_strata(terms: Terms) -> tuple[Terms, tuple[int, ...]]:
    strata = tuple(position for position in sorted(terms.used) if grouping(terms.variables[position]))
    for position in strata:
        if grouping(terms.variables[position]) != "strata" or any(position in t for t in terms.terms if len(t) > 1):
            raise InputError(
                f"formula has {terms.names[position]}, but glmnet takes only strata(), as a term of its own."
            )
    return replace(terms, terms=tuple(term for term in terms.terms if term[0] not in strata)), strata


def _without_removed(terms: Terms, strata: tuple[int, ...], table: Table) -> Terms:
    """With no model frame, a variable taken away with a minus drops no rows. The response takes its position."""
    variables = list(terms.variables)
    for position in set(range(1, len(variables))).difference(terms.used, terms.offsets, strata):
        missing_rows(variables[position], table, {})  # refuses a misspelt name, which would take nothing away
        variables[position] = variables[0]
    return replace(terms, variables=tuple(variables), intercept=False)


def _column_names(design: Design, flags: set[str]) -> tuple[str, ...]:
    """A boolean column that is a summand keeps its name."""
    spelled = {f"{flag}TRUE": flag for flag in flags}
    return tuple(spelled.get(name, name) for name in design.names[design.terms.intercept :])


class FormulaData(NamedTuple):
    """`arguments` are x, y, weights and offset for the `rows` of the table that are in use, or for all if None."""

    arguments: dict[str, Any]
    design: FormulaDesign
    rows: Ints | None
    table: Table


def from_formula(formula: Any, data: Any, given: Mapping[str, Any]) -> FormulaData:
    """`given` has the other arguments of the call."""
    text, table = formula_text(formula), Table(data)
    terms, strata = _without_strata(parse_terms(text, table.names, table.n))
    if not terms.has_response:
        raise InputError(f"formula must have a response, as in 'y ~ x', but it is {text!r}.")
    learnt: Learnt = {}
    if not flag(given["use_model_frame"], "use_model_frame"):
        reading = _without_removed(terms, strata, table)
        frame, arguments = _rows(reading, strata, table, learnt, given, drop_first=True)
        coded, flags = coded_summands(text, terms, table.names, frame)
        design = Design.of(reading, coded, frame)
    else:
        frame, arguments = _rows(terms, strata, table, learnt, given, drop_first=False)
        design, flags = Design.learn(terms, frame), set()
    if not design.coded:
        raise InputError(f"formula must have a predictor, but it is {text!r}.")
    texts = {name: given.get(name) for name in ("subset", "weights", "offset")}
    kept = FormulaDesign(
        formula=text,
        blueprint=Blueprint.of(design, learnt, table),
        names=_column_names(design, flags),
        strata=strata,
        expressions={name: value for name, value in texts.items() if isinstance(value, str)},
        has_offset_array=not isinstance(texts["offset"], str | None),
        sparse=flag(given["sparse"], "sparse"),
    )
    return FormulaData(arguments | {"x": kept.matrix(frame)}, kept, frame.rows, table)
