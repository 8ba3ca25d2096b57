"""Formulas made from other formulas, by filling in their dots."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import replace
from typing import cast

from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.parser import parse
from cvwrapr_py.formula.syntax import Call, Name, Node, Operation, chain, names_in
from cvwrapr_py.formula.terms import TOO_DEEP, Terms, expand_terms


def updated(old: Terms, change: str, rows: int = 0) -> str:
    """R's `update.formula`: a dot on either side of `change` stands for that side of `old`."""
    left, right = parse(old.text())
    new_left, new_right = parse(change)
    try:
        response = left if new_left is None or left is None else _filled(new_left, left)
        terms = expand_terms(response, _filled(new_right, Operation("(", (right,))), (), rows)
        return terms.text()
    except RecursionError:
        raise InputError(TOO_DEEP) from None


def spelled_out(formula: str, columns: tuple[str, ...] = ()) -> str:
    """The formula in R's spacing, with its dot replaced by any `columns`."""
    left, right = parse(formula)
    taken = set(names_in(left)) if left else ()
    if names := [Name(name) for name in columns if name not in taken]:
        dot = functools.reduce(lambda a, b: Operation("+", (a, b)), names[1:], cast(Node, names[0]))
        bare = len(names) == 1 or sum(node == Name(".") for node in _summands(right)) == [*names_in(right)].count(".")
        right = _filled(right, dot if bare else Operation("(", (dot,)))
    return f"{left} ~ {right}" if left else f"~{right}"


def without_dot(formula: str, terms: Terms, columns: tuple[str, ...]) -> str:
    """A formula that means on any table what this one, whose `terms` these are, means on `columns`."""
    if not terms.has_dot:
        return formula
    is_empty = terms.has_response and set(columns) <= set(names_in(terms.variables[0]))
    return terms.text() if is_empty else spelled_out(formula, columns)


def _summands(node: Node) -> Iterator[Node]:
    while isinstance(node, Operation) and node.symbol in "+-" and len(node.args) == 2:
        if node.symbol == "+":
            yield node.args[1]
        elif node.args[0] == Name("."):
            return  # R encloses a dot from which something is taken
        node = node.args[0]
    yield node


def _filled(node: Node, dot: Node) -> Node:
    node, links = chain(node)
    if isinstance(node, Call | Operation):
        node = replace(node, args=tuple(_filled(arg, dot) for arg in node.args))
    elif node == Name("."):
        node = dot
    for link in links:
        node = Operation(link.symbol, (node, _filled(link.args[1], dot)))
    return node
