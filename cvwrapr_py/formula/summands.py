"""glmnetUtils's reading of a formula: each summand is coded on its own, as a model with no intercept.

So a factor gets a column for every level, and a penalty favours none of them as the baseline.
"""

from __future__ import annotations

from collections.abc import Sequence

from cvwrapr_py.formula.design import coded_terms, factors_in, position_of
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
    places = {label: position for position, label in enumerate(terms.names)}
    waiting, factors, coded = set(terms.terms) - {(0,)}, factors_in(frame), []
    for summand in _summands(parse(formula)[1], dot):
        for keys in _coded_alone(summand, dot, places, factors):
            term = tuple(sorted(map(position_of, keys)))
            if term not in waiting:  # it is taken away with a minus, or is there already
                continue
            waiting.remove(term)
            is_flag = isinstance(summand, Name) and frame.values[term[0]].kind == "logical"
            coded.append(term if is_flag else keys)
            if is_flag:
                flags.add(str(summand))
    return coded, flags


def _coded_alone(summand: Node, dot: list[str], places: dict[str, int], factors: set[int]) -> list[tuple[int, ...]]:
    """With its variables numbered as in the whole formula."""
    if isinstance(summand, Name):
        position = places[str(summand)]
        return [(~position if position in factors else position,)]
    own = expand_terms(None, Operation("+", (summand, Constant(0))), dot if "." in names_in(summand) else (), 0)
    positions = [places[label] for label in own.names]
    coded = coded_terms(own, {i for i, position in enumerate(positions) if position in factors})
    return [tuple(positions[key] if key >= 0 else ~positions[~key] for key in term) for term in coded]
