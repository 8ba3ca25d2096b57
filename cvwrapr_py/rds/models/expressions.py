"""The variables of R's formulas as our own trees, which can call only the functions that formulas here have."""

from __future__ import annotations

from collections.abc import Collection

from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.evaluate import Learnt, function_name
from cvwrapr_py.formula.parser import parse_expression
from cvwrapr_py.formula.syntax import Call, Constant, Name, Node, Operation, names_in, nodes_in
from cvwrapr_py.rds.language import deparse, is_operator, items_of
from cvwrapr_py.rds.records import NUMBERS, RObject

# The arguments by which R's `predvars` fixes what a function learnt from the training rows.
_FIXED_BY = {"ns": ("knots", "Boundary.knots"), "bs": ("knots", "Boundary.knots"), "scale": ("center", "scale")}
BY_LABEL = ("relevel", "C")  # what these learn does not change a row's label
_TRUE = (Constant(True), Name("T"))


def tree(record: RObject | None) -> Node:
    """Numbers keep all their digits, which the text of a call would lose."""
    if record is None:
        return parse_expression("NULL")
    if record.kind == "symbol":
        return Name(record.value)
    if record.kind in (*NUMBERS, "character") and not record.classes:
        items = tuple(map(Constant, items_of(record)))
        if not items:
            return parse_expression("numeric(0)")
        return items[0] if len(items) == 1 else Call("c", items, ("",) * len(items))
    if record.kind == "list":
        tags = record.attribute("names") or [""] * len(record.value)
        return Call("list", tuple(map(tree, record.value)), tuple(tags))
    if record.kind != "call":
        raise InputError(f"it holds {record}.")
    (_, head), *pairs = record.value
    name = head.value if head.kind == "symbol" else deparse(head)
    if name in ("$", "@", "[", "[["):
        raise InputError("it takes a part of an object in R's workspace, and so does not read new rows.")
    args = tuple(tree(item) for _, item in pairs)
    if is_operator(name):
        return _checked(Operation(name, args))
    return _with_degree(Call(name, args, tuple(tag for tag, _ in pairs)))


def _checked(operation: Operation) -> Operation:
    """Refuses an operator that formulas here lack."""
    parse_expression(str(Operation(operation.symbol, (Name("x"),) * len(operation.args))))
    return operation


def _with_degree(call: Call) -> Call:
    """In `poly(x, d)`, d may be a variable of R's workspace. The stored coefficients tell its value."""
    if function_name(call) != "poly" or "coefs" not in call.tags:
        return call
    coefs = call.args[call.tags.index("coefs")]
    if not isinstance(coefs, Call) or "alpha" not in coefs.tags:  # one list for each of several variables
        return call
    alpha = coefs.args[coefs.tags.index("alpha")]
    degree = Constant(float(len(alpha.args) if isinstance(alpha, Call) else 1))
    x = call.args[call.tags.index("x" if "x" in call.tags else "")]
    return Call(call.function, (x, degree, coefs), ("", "degree", "coefs"))


def _is_fixed(call: Call, factors: Collection[Node]) -> bool:
    name, given = function_name(call), dict(zip(call.tags, call.args, strict=True))
    if name.startswith("as.") and call.args[0] in factors:
        return True
    if name == "poly":
        return "coefs" in given or given.get("raw") in _TRUE
    if name == "rcs":  # a lone number is only the count of knots
        return isinstance(knots := given.get("parms"), Call) and len(knots.args) > 1 and not any(names_in(knots))
    if name in _FIXED_BY:
        return all(tag in given and given[tag] not in _TRUE for tag in _FIXED_BY[name])
    return name in BY_LABEL or not any(names_in(call))  # a summary of constants is the same for any rows


def check_nothing_learnt(node: Node, learnt: Learnt, factors: Collection[Node]) -> None:
    """R would take a mean or the breaks from the new rows, and so predict on another scale than it fitted.

    `factors` are the columns whose levels R did store.
    """
    for call in nodes_in(node):
        if isinstance(call, Call) and str(call) in learnt and not _is_fixed(call, factors):
            raise InputError(
                f"{call} depends on all the training rows, and R did not store what it found there. In R, put the "
                "number itself in the formula, or compute the column before fitting."
            )
