"""The columns of one of R's models for new rows, from its `terms`, `xlevels` and `contrasts`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.design import Design, coded_terms, factors_in, position_of
from cvwrapr_py.formula.evaluate import Learnt, function_name
from cvwrapr_py.formula.frame import ModelFrame, undefined_rows, value_of, warn_undefined
from cvwrapr_py.formula.row_arguments import computed, row_argument
from cvwrapr_py.formula.survival import grouping
from cvwrapr_py.formula.syntax import Call, Constant, Name, Node, names_in
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.terms import Term, Terms
from cvwrapr_py.formula.values import Labels, Numbers, Value, matrix, vector
from cvwrapr_py.rds.columns import level_names, read_contrasts
from cvwrapr_py.rds.language import deparse, head_name
from cvwrapr_py.rds.models.expressions import BY_LABEL, check_nothing_learnt, tree
from cvwrapr_py.rds.records import RObject, floats, scalar
from cvwrapr_py.tasks.gaps import matrix_with_gaps

_NO_ROWS = np.zeros(0, np.int64)
_KINDS: dict[str, Any] = {"factor": "factor", "ordered": "ordered", "character": "text"}


def _refusal(label: str, problem: object) -> InputError:
    return InputError(f"The model's term {label} cannot be computed here: {problem}")


@dataclass(frozen=True, eq=False)
class SavedDesign:
    """`design` has the variables as R's `predvars` does, and `labels` as its formula does.

    `types` has the kind and levels of each column that is a variable by itself. `offset` is the call's argument, or
    its text if only R could compute it.
    """

    design: Design
    labels: tuple[str, ...]
    types: dict[str, Value]
    offset: Node | str | None = None

    def table(self, newdata: Any) -> Table:
        table = Table(newdata, argument="newdata")
        table.conform(self.types)
        return table

    def value(self, node: Node, label: str, table: Table, levels: tuple[str, ...] | None = None) -> Value:
        """`levels` are those that R stored for the variable, of which a few new rows may show only some."""
        is_recoded = isinstance(node, Call) and function_name(node) in BY_LABEL
        learnt: Learnt = {str(node): levels} if is_recoded and levels else {}
        try:
            value, missing = value_of(node, table, learnt)
            if learnt:
                factors = [Name(name) for name, column in self.types.items() if column.kind in ("factor", "ordered")]
                check_nothing_learnt(node, learnt, factors)
        except InputError as error:
            raise error if isinstance(node, Name) else _refusal(label, error) from None
        if count := undefined_rows(node, table, missing):
            warn_undefined(node, count, table.n, "have no prediction.")
        return value

    def variable(self, position: int, table: Table) -> Value:
        levels = next((coding.levels for used, coding in self.design.codings if used == position), None)
        return self.value(self.design.terms.variables[position], self.labels[position], table, levels)

    def matrix(self, table: Table) -> Floats:
        """(rows, columns), with NaN in the columns of each term that a row lacks."""
        design = self.design
        check_fits(table.n * design.width, f"A model matrix of {table.n:,} rows and {design.width:,} columns")
        values = {position: self.variable(position, table) for position, _ in design.codings}
        return matrix_with_gaps(design, values, self.labels, table.n)

    @property
    def has_offset(self) -> bool:
        return self.offset is not None or bool(self.design.terms.offsets)

    def total_offset(self, table: Table, given: Any) -> Floats:
        """Those in the formula, and that of the call, which `given` replaces."""
        total = np.zeros(table.n)
        for position in self.design.terms.offsets:
            total += vector(self.variable(position, table))
        if given is not None and self.offset is None:
            raise InputError("offset is for a model that was fitted with the argument offset.")
        argument = self.offset if given is None else row_argument(given, "offset", table)
        if given is None and isinstance(argument, str):
            raise InputError(f"The model's offset was {argument}, so the new rows need their own. Pass offset=.")
        if isinstance(argument, str):
            return total + computed(argument, "offset", table, {}).array
        if isinstance(argument, Node):
            return total + vector(self.value(argument, f"offset = {argument}", table))
        return total if argument is None else total + argument


def _prototype(kind: str, levels: RObject | None, label: str) -> Value:
    """A variable with no rows. `kind` is from R's `dataClasses`."""
    if levels is not None:
        return Labels(_NO_ROWS, _KINDS.get(kind, "factor"), tuple(level_names(levels)))
    if kind in _KINDS:
        raise InputError(f"The levels of {label} had been removed from the model's xlevels, and prediction needs them.")
    if kind.startswith("nmatrix."):
        width = int(kind.removeprefix("nmatrix."))
        check_fits(10.0 * width, f"A term of {width:,} columns")
        return matrix(np.zeros((width, 0)))
    return Numbers(np.zeros(0), "logical" if kind == "logical" else "double")


def _arguments(call: RObject) -> list[RObject]:
    return [item for _, item in call.value[1:]]


def _node(record: RObject, label: str) -> Node:
    try:
        return tree(record)
    except InputError as error:
        raise _refusal(label, error) from None


def _offset_argument(call: RObject | None) -> Node | str | None:
    record = dict(call.value).get("offset") if call is not None and call.kind == "call" else None
    if record is None:
        return None
    try:
        node = tree(record)
    except InputError:
        return deparse(record)
    return node if any(names_in(node)) else "a vector of the training rows"


def _named(record: RObject | None) -> dict[str, Any]:
    return {} if record is None else record.fields


def read_design(fields: Mapping[str, Any], is_cox: bool = False) -> SavedDesign:
    """From the fields of an lm, glm, coxph or train object. A Cox model has no intercept and no columns for strata."""
    if (record := fields.get("terms")) is None:
        raise InputError("The model's terms had been removed, and prediction from new rows needs them.")
    written = _arguments(record.attributes["variables"])
    labels, factors = tuple(map(deparse, written)), record.attributes["factors"]
    members = floats(factors).T if len(factors.value) else []
    products = tuple(Term(np.flatnonzero(column).tolist()) for column in members)
    used = {position for term in products for position in term}
    offsets = {i for i, item in enumerate(written) if item.kind == "call" and head_name(item) == "offset"}
    computed_as = _arguments(record.attributes.get("predvars", record.attributes["variables"]))
    nodes = [_node(item, labels[i]) if i in used | offsets else Constant(None) for i, item in enumerate(computed_as)]
    has_intercept, has_response = (bool(scalar(record.attributes[name])) for name in ("intercept", "response"))

    # xlevels, contrasts and dataClasses spell a column's name without back-quotes.
    names = [item.value if item.kind == "symbol" else label for item, label in zip(written, labels, strict=True)]
    kinds = [""] * len(written)
    if (stated := record.attributes.get("dataClasses")) is not None:
        names, kinds = stated.attribute("names"), stated.value
    for position in used:
        if kinds[position] == "other":  # a date or a time, which R takes as its number
            nodes[position] = Call("as.numeric", (nodes[position],), ("",))
    terms = Terms(tuple(nodes), products, has_intercept or is_cox, has_response)
    xlevels, contrasts, values = _named(fields.get("xlevels")), _named(fields.get("contrasts")), {}
    for position in used:
        value = _prototype(kinds[position], xlevels.get(names[position]), labels[position])
        if (coded_by := contrasts.get(names[position])) is not None:
            value = value if isinstance(value, Labels) else Labels(_NO_ROWS, "factor", ("FALSE", "TRUE"))
            value = replace(value, contrasts=read_contrasts(coded_by, value.levels))
        if isinstance(value, Labels) and value.kind == "text":  # whose levels would be those of its rows
            value = replace(value, kind="factor")
        values[position] = value

    frame = ModelFrame(values, None, 0)
    coded = list(coded_terms(terms, factors_in(frame)))
    if is_cox:
        coded = [term for term in coded if not all(grouping(nodes[position_of(key)]) for key in term)]
        terms = replace(terms, intercept=False)
    types = {
        node.text: _prototype(kinds[i], xlevels.get(names[i]), labels[i])
        for i, node in enumerate(nodes)
        if isinstance(node, Name)
    }
    return SavedDesign(Design.of(terms, coded, frame), labels, types, _offset_argument(fields.get("call")))


def checked_design(fields: Mapping[str, Any], columns: Sequence[str], is_cox: bool = False) -> SavedDesign | str:
    """Or why the model cannot predict new rows, which need not keep it from printing."""
    try:
        saved = read_design(fields, is_cox)
    except InputError as error:
        return str(error)
    if saved.design.width != len(columns):
        return f"The model's terms give {saved.design.width} columns here, but it has {len(columns)} coefficients."
    for term, span in saved.design.spans.items():
        position = max(term[0], ~term[0])
        is_factor = dict(saved.design.codings)[position].levels is not None
        for column in span if is_factor and len(term) == 1 else ():
            suffix = saved.design.names[column].removeprefix(saved.design.terms.names[position])
            if not columns[column].endswith(suffix):
                return f"The model's column {columns[column]} does not follow from its stored levels and contrasts."
    return saved


def usable(design: SavedDesign | str) -> SavedDesign:
    if isinstance(design, str):
        raise InputError(design)
    return design
