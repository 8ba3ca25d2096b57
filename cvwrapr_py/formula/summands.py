"""glmnetUtils's reading of a formula: each summand is coded on its own, as a model with no intercept.

So a factor gets a column for every level, and a penalty favours none of them as the baseline.
"""

from __future__ import annotations

from collections.abc import Sequence

from cvwrapr_py.formula.design import coded_terms, factors_in
from cvwrapr_py.formula.frame import ModelFrame
from cvwrapr_py.formula.parser import parse
from cvwrapr_py.formula.syntax import Constant, Name, Node, Operation, chain, names_in
from cvwrapr_py.formula.terms import Terms, expand_terms


def _summands(right: Node, dot: list[str]) -> list[Node]:
    first, links = chain(right, ("+", "-"))
    added = [first, *(link.args[1] for link in links if link.symbol == "+")]
    return [node for summand in added for node in (map(Name, dot) if summand == Name(".") else [summand])]


def coded_summands(
    formula: str, terms: Terms, columns: Sequence[str], frame: ModelFrame
) -> tuple[list[tuple[int, ...]], set[str]]:
    """The formula's `terms` as `coded_terms` gives them, and the boolean columns, which stay one column each."""
    taken, flags = set(names_in(terms.variables[0])), set()
    dot = [name for name in columns if name not in taken]
    position_of = {label: position for position, label in enumerate(terms.names)}
    waiting, factors, coded = set(terms.terms) - {(0,)}, factors_in(frame), []
    for summand in _summands(parse(formula)[1], dot):
        own = expand_terms(None, Operation("+", (summand, Constant(0))), dot, frame.n)
        positions = [position_of[label] for label in own.names]
        own_factors = {i for i, position in enumerate(positions) if position in factors}
        for term in coded_terms(own, own_factors):
            keys = tuple(positions[key] if key >= 0 else ~positions[~key] for key in term)
            whole = tuple(sorted(max(key, ~key) for key in keys))
            if whole not in waiting:  # it is taken away with a minus, or is there already
                continue
            waiting.remove(whole)
            if isinstance(summand, Name) and frame.values[whole[0]].kind == "logical":
                flags.add(str(summand))
                keys = whole
            coded.append(keys)
    return coded, flags
