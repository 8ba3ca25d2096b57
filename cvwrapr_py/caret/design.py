"""What `train` learns from: a formula with its data, or x and y."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from cvwrapr_py.base.arguments import choice
from cvwrapr_py.base.arrays import Floats, Frozen, Ints
from cvwrapr_py.caret.columns import read_table
from cvwrapr_py.data.labels import Factor, as_classes
from cvwrapr_py.data.numeric import as_weights, refuse
from cvwrapr_py.data.tables import check_rows, check_same_order, column_names, take_rows
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.blueprint import Blueprint
from cvwrapr_py.formula.design import Design
from cvwrapr_py.formula.evaluate import Learnt
from cvwrapr_py.formula.frame import ModelFrame, check_predictor, missing_rows, value_of, variable
from cvwrapr_py.formula.row_arguments import row_argument, row_numbers, subset_rows
from cvwrapr_py.formula.syntax import Name, names_in
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.terms import Terms, formula_text, parse_terms
from cvwrapr_py.formula.values import Labels, Numbers, Value, take, vector
from cvwrapr_py.splits.caret import read_outcome
from cvwrapr_py.tasks.features import Features
from cvwrapr_py.tasks.gaps import matrix_with_gaps
from cvwrapr_py.tasks.task import Target, Task

NaAction = Literal["na.fail", "na.omit", "na.exclude", "na.pass"]
OUTCOME = ".outcome"
_NO_OUTCOME = " Pass na_action='na.omit' to drop those rows."
_GAPS = " Pass na_action='na.omit' to drop those rows, or 'na.pass' with preProcess='medianImpute' to fill them."


def design_columns(blueprint: Blueprint, table: Table) -> Features:
    """The model matrix without its intercept. A column is NaN where one of its own variables is missing."""
    design, terms = blueprint.design, blueprint.design.terms
    table.conform(blueprint.types, blueprint.marks)
    learnt = dict(blueprint.learnt)
    values = {position: value_of(terms.variables[position], table, learnt)[0] for position, _ in design.codings}
    matrix = matrix_with_gaps(design, values, terms.names, table.n).T
    first = int(terms.intercept)
    refuse(np.isinf(matrix[first:].T), table.argument, "infinite values", design.names[first:])
    return Features(dict(zip(design.names[first:], map(Numbers, matrix[first:]), strict=True)), table.n)


@dataclass(frozen=True, eq=False)
class Study(Frozen):
    """The rows that `train` uses. `table` has the raw predictors, and `y` class codes or numbers.

    `blueprint` makes the columns that models see, if a formula was given. `mentioned` are the predictors that caret
    counts, which include those that a formula takes out again.
    """

    table: Table
    target: Target
    y: Floats | Ints
    weights: Floats | None
    mentioned: tuple[str, ...]
    blueprint: Blueprint | None = None
    coded: bool = True  # whether the model reads the formula's columns, and not the raw ones

    @classmethod
    def of(cls, terms: Terms | None, table: Table, target: Target, y: Floats | Ints, weights: Floats | None) -> Study:
        """From rows that have been checked."""
        if terms is None:
            return cls(table, target, y, weights, table.names)
        learnt: Learnt = {}
        values = {position: variable(terms.variables[position], table, learnt)[0] for position in sorted(terms.used)}
        return cls(table, target, y, weights, table.names, _blueprint(terms, values, learnt, table))

    @property
    def outcome(self) -> Factor | Floats:
        return Factor(self.y, self.target.levels) if self.target.levels else self.y  # type: ignore[arg-type, return-value]

    @property
    def has_gaps(self) -> bool:
        return any(self.table.missing(name).any() for name in self.table.names)

    def task(self, coded: bool = False, blocking: Ints | None = None) -> Task:
        """With the raw predictors, or `coded` as the formula says."""
        target = self.target
        if coded and self.blueprint is not None:
            features = design_columns(self.blueprint, self.table)
        else:
            features = Features.read(self.table, self.table.names, self.table.argument)
        if target.names[0] in features.values:
            target = target._replace(names=(OUTCOME,))
        return Task(target.names[0], target, target.truth(self.y), features, self.weights, blocking)


def _blueprint(terms: Terms, values: dict[int, Value], learnt: Learnt, table: Table) -> Blueprint:
    design = Design.learn(terms, ModelFrame(values, None, table.n))
    if design.width == terms.intercept:
        raise InputError("The formula has no predictor.")
    if len(set(design.names)) < design.width:
        twice = next(name for name in design.names if design.names.count(name) > 1)
        raise InputError(f"The formula gives two columns the name {twice!r}. Rename a variable or a level.")
    return Blueprint.of(design, learnt, table)


def _target(name: str, outcome: Factor | Floats) -> tuple[Target, Floats | Ints]:
    if not isinstance(outcome, Factor):
        return Target("regr", (name,)), outcome.copy()
    codes, levels = outcome.drop_unused()
    if len(levels) < 2:
        raise InputError(f"The outcome has only one class, {levels[0]!r}.")
    if len(levels) > max(12, 0.9 * len(codes)):
        raise InputError(f"The outcome has {len(levels)} classes in {len(codes)} rows. Is it numbers read as text?")
    return Target("classif", (name,), levels, 0 if len(levels) == 2 else None), codes.copy()


def from_x_and_y(x: Any, y: Any, weights: Any) -> Study:
    table = read_table(x, "x")
    if not table.names:
        raise InputError("x has no columns.")
    check_rows(y, "y", table.n)
    check_same_order(x=x, y=y, weights=weights)
    name = getattr(y, "name", None)
    target, values = _target(name if isinstance(name, str) else OUTCOME, read_outcome(y, classes=as_classes))
    if name in (column_names(x) or ()) and table.same(Table({name: y}), name):
        raise InputError(f"x holds the outcome, {name!r}, so any model would seem perfect. Drop that column.")
    weights = None if weights is None else as_weights(weights, table.n).copy()
    return Study.of(None, table.select(table.names), target, values, weights)


def _response(terms: Terms, table: Table, rows: Ints, learnt: Learnt) -> Factor | Floats:
    """A column keeps its own labels, such as whole numbers."""
    node = terms.variables[0]
    if isinstance(node, Name):
        return read_outcome(take_rows(table.column(node.text), rows), f"The outcome {node}", as_classes)
    value = take(variable(node, table, learnt)[0], rows)
    if isinstance(value, Labels):
        return Factor(value.array, value.levels)
    return read_outcome(vector(value) == 1 if value.kind == "logical" else vector(value), f"The outcome {node}")


def _complete_rows(terms: Terms, table: Table, rows: Ints, na_action: NaAction, learnt: Learnt) -> Ints:
    for position, node in enumerate(terms.variables):
        if na_action == "na.pass" and position:
            break
        missing = np.zeros(table.n, bool)
        missing[rows] = missing_rows(node, table, learnt)[rows]
        if na_action in ("na.fail", "na.pass"):
            refuse(missing, str(node), "missing values", advice=_GAPS if position else _NO_OUTCOME)
        rows = rows[~missing[rows]]
    if len(rows) < 2:
        raise InputError(f"data has {len(rows)} complete rows to train on.")
    return rows


def from_formula(formula: str, data: Any, weights: Any, subset: Any, na_action: NaAction) -> Study:
    """As in R, the variables are computed on all rows, before `subset` and `na_action` drop any."""
    choice(na_action, "na_action", get_args(NaAction))
    table = Table(data)
    terms = parse_terms(formula_text(formula), table.names, table.n)
    if not terms.has_response:
        raise InputError(f"The formula needs the outcome on its left, as in 'y ~ .', but is {formula!r}.")
    if terms.offsets:
        raise InputError("train cannot use an offset, which caret drops in silence. Resample a glm with cv_glm.")
    learnt: Learnt = {}
    for position in terms.used:
        check_predictor(terms, position, table)
    chosen = subset_rows(row_argument(subset, "subset", table), table)
    rows = _complete_rows(terms, table, np.arange(table.n) if chosen is None else chosen, na_action, learnt)
    weights = row_argument(weights, "weights", table)
    if weights is not None:
        every = row_numbers(weights, "weights", table, {})
        weights = as_weights(every[rows], len(rows), "data")
    values = {
        position: take(value_of(terms.variables[position], table, learnt)[0], rows) for position in sorted(terms.used)
    }
    for position, value in values.items():
        if isinstance(value, Labels) and value.kind == "text":
            values[position] = value.drop_unused()
    blueprint = _blueprint(terms, values, learnt, table)
    node = terms.variables[0]
    target, y = _target(node.text if isinstance(node, Name) else str(node), _response(terms, table, rows, learnt))
    mentioned = {name for variable in terms.variables[1:] for name in names_in(variable)} - set(names_in(node))
    names = tuple(name for name in table.names if name in mentioned)
    used = table.take(rows).select(name for name in blueprint.design.reads if name in table)
    return Study(used, target, y, weights, names, blueprint)
