"""R's calls, to and from the text that results print. A call is never run."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from cvwrapr_py.errors import InputError
from cvwrapr_py.formula import syntax
from cvwrapr_py.formula.parser import parse_expression
from cvwrapr_py.rds.records import NUMBERS, RObject, floats, numbers, text

_OPERATOR = re.compile(r"[-+*/^:<>=!&|~]+|%.*%")
_BRACKETS = {"[": "]", "[[": "]]"}
_SHOWN = 10  # `do.call` puts whole data sets in a call, and longer vectors are shown by their argument's name


def is_operator(name: str) -> bool:
    return name == "(" or _OPERATOR.fullmatch(name) is not None


def symbol(name: str) -> RObject:
    return RObject("symbol", name)


def call(function: str | RObject, /, *args: Any, **named: Any) -> RObject:
    if isinstance(function, str):
        package, _, name = function.rpartition("::")
        function = call_in(package, name) if package else symbol(name)
    return RObject("call", [("", function), *(("", arg) for arg in args), *named.items()])


def call_in(package: str, name: str) -> RObject:
    return RObject("call", [("", symbol(part)) for part in ("::", package, name)])


def tree_record(node: syntax.Node) -> RObject | None:
    if isinstance(node, syntax.Name):
        return None if node.text == "NULL" else symbol(node.text)
    if isinstance(node, syntax.Constant):
        return (
            text(node.value) if isinstance(node.value, str) else numbers(np.nan if node.value is None else node.value)
        )
    if isinstance(node, syntax.Operation):
        return call(symbol(node.symbol), *map(tree_record, node.args))
    return RObject("call", [*call(node.function).value, *zip(node.tags, map(tree_record, node.args), strict=True)])


def call_record(source: str) -> RObject | None:
    """A call with indexing or a function, which only R can have made, becomes one name that prints the same."""
    try:
        return symbol(source) if "function(...)" in source else tree_record(parse_expression(source))
    except InputError:
        return symbol(source)


def items_of(record: RObject) -> list[Any]:
    if record.kind == "character":
        return record.value
    kind = {"logical": bool, "integer": int, "double": float}[record.kind]
    return [None if value != value else kind(value) for value in floats(record).ravel().tolist()]


def _arguments(pairs: Any) -> str:
    return ", ".join(f"{syntax.Name(tag)} = {deparse(item, tag)}" if tag else deparse(item) for tag, item in pairs)


def _summands(record: RObject) -> list[RObject]:
    """By a loop, since a formula may have more terms than Python has stack frames."""
    terms = []
    while record is not None and record.kind == "call" and len(record.value) == 3 and head_name(record) == "+":
        record, last = record.value[1][1], record.value[2][1]
        terms.append(last)
    return [record, *reversed(terms)]


def head_name(record: RObject) -> str:
    """The name of the function that a call calls, or "" if it is not a plain name."""
    head = record.value[0][1]
    return head.value if head.kind == "symbol" else ""


def deparse(record: RObject | None, otherwise: str = "...") -> str:
    """`otherwise` stands for data or a function."""
    if record is None:
        return "NULL"
    if record.kind == "symbol":
        return record.value if not record.value or record.value.endswith(")") else str(syntax.Name(record.value))
    if record.kind in (*NUMBERS, "character") and 0 < len(record.value) <= _SHOWN and not record.attributes:
        items = ", ".join(str(syntax.Constant(item)) for item in items_of(record))
        if record.kind == "integer" and len(record.value) == 1 and items != "NA":
            return f"{items}L"
        return items if len(record.value) == 1 else f"c({items})"
    if record.kind != "call":
        return otherwise
    (_, head), *pairs = record.value
    name = head_name(record)
    if name in _BRACKETS and pairs:
        return f"{deparse(pairs[0][1])}{name}{_arguments(pairs[1:])}{_BRACKETS[name]}"
    if name in ("$", "@", "::", ":::"):
        return name.join(deparse(item) for _, item in pairs)
    if name == "+" and len(pairs) == 2:
        return " + ".join(deparse(term) for term in _summands(record))
    if is_operator(name) and len(pairs) in (1, 2):
        operands: Any = tuple(deparse(item) for _, item in pairs)
        return str(syntax.Operation(name, operands))
    return "function(...)" if name == "function" else f"{deparse(head, otherwise)}({_arguments(pairs)})"


def literal(record: RObject | None) -> Any:
    """The value of an argument that was written out. LookupError if it would take R to tell."""
    if record is None:
        return None
    if record.kind in (*NUMBERS, "character"):
        items = items_of(record)
        return items[0] if len(items) == 1 else items
    if record.kind == "symbol":
        return {"T": True, "F": False}[record.value]
    if record.kind == "list":
        return {name: literal(item) for name, item in record.fields.items()}
    if record.kind == "call":
        name, values = record.value[0][1].value, [literal(item) for _, item in record.value[1:]]
        if name == "list":
            return dict(zip((tag for tag, _ in record.value[1:]), values, strict=True))
        if name == "c" and values:
            return np.hstack(values).tolist()
        if name == "-" and len(values) == 1:
            return np.negative(values[0]).tolist()
    raise LookupError
