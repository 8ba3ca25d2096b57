"""Whether a formula's columns for some rows can be taken from its columns for all rows."""

from __future__ import annotations

import itertools

from cvwrapr_py.formula.arithmetic import FUNCTIONS
from cvwrapr_py.formula.evaluate import CONSTANTS, function_name
from cvwrapr_py.formula.syntax import Call, Constant, Node, Operation, chain, names_in
from cvwrapr_py.formula.terms import Terms

_BY_ROW = {*FUNCTIONS, "cbind", "Surv", "strata", "cluster"} - {"c"}
_FACTORS = ("factor", "as.factor", "relevel", "interaction", "droplevels", "ordered", "as.ordered", "addNA", "C")


def _is_fixed(node: Node) -> bool:
    return all(name in CONSTANTS for name in names_in(node))


def is_by_row(node: Node) -> bool:
    """Whether each row's value depends on that row alone."""
    if not isinstance(node, Call | Operation) or _is_fixed(node):
        return True
    if isinstance(node, Operation):
        first, links = chain(node)
        if not links:
            return _all_by_row(node)
        others = (_is_fixed(link.args[1]) if link.symbol == "%in%" else is_by_row(link.args[1]) for link in links)
        return is_by_row(first) and all(others)
    name = function_name(node)
    if name == "cut":
        breaks = node.args[node.tags.index("breaks") if "breaks" in node.tags else 1]
        is_listed = isinstance(breaks, Call) and breaks.function in ("c", "seq") and len(breaks.args) > 1
        return is_listed and _all_by_row(node)
    if name == "poly":
        return ("raw", Constant(True)) in zip(node.tags, node.args, strict=True) and _all_by_row(node)
    return name in _BY_ROW and _all_by_row(node)


def _all_by_row(node: Call | Operation) -> bool:
    return all(map(is_by_row, node.args))


def learns(terms: Terms) -> bool:
    """Whether a fit to rows that show every level would predict otherwise, had it built its own columns.

    `poly` and `scale` learn too, but beside all their lower-order terms they span the same space whatever they learn.
    """
    present = set(terms.terms)
    for position in {0, *terms.used, *terms.offsets}:
        node = terms.variables[position]
        if is_by_row(node):
            continue
        if not (isinstance(node, Call) and _all_by_row(node)):
            return True
        if (name := function_name(node)) in _FACTORS:
            continue
        if name not in ("poly", "scale") or not position or not terms.intercept:
            return True
        holding = [term for term in terms.terms if position in term]
        if not all(present.issuperset(itertools.combinations(t, size)) for t in holding for size in range(1, len(t))):
            return True
    return False
