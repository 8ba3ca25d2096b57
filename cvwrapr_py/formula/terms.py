"""A formula's terms, as R's `terms` finds them."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.formula.parser import parse
from cvwrapr_py.formula.syntax import Call, Constant, Name, Node, Operation, chain, names_in

Term = tuple[int, ...]  # the positions of its variables, ascending
# A term's bookkeeping takes about the memory of this many numbers.
_TERM_SIZE = 50
# More would take minutes to expand, however few the rows.
_MOST_TERMS = 1_000_000
TOO_DEEP = "formula is nested too deeply."


@dataclass(frozen=True, eq=False)
class Terms:
    """`variables` holds all that the formula mentions, by first appearance, so a response is the first.

    `implied` are the positions of those that only a dot stands for.
    """

    variables: tuple[Node, ...]
    terms: tuple[Term, ...]
    intercept: bool
    has_response: bool
    has_dot: bool = False
    implied: frozenset[int] = frozenset()

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(map(str, self.variables))

    @functools.cached_property
    def used(self) -> frozenset[int]:
        return frozenset(itertools.chain.from_iterable(self.terms))

    @functools.cached_property
    def offsets(self) -> tuple[int, ...]:
        return _offsets(self.variables)

    @functools.cached_property
    def columns(self) -> frozenset[str]:
        """The names that the response, the terms and the offsets are computed from."""
        return frozenset(name for i in {0, *self.used, *self.offsets} for name in names_in(self.variables[i]))

    def shared_with(self, other: Terms) -> list[Term]:
        theirs = {frozenset(other.names[i] for i in term) for term in other.terms}
        return [term for term in self.terms if frozenset(self.names[i] for i in term) in theirs]

    @functools.cached_property
    def _enclosed(self) -> list[str]:
        pairs = zip(self.names, self.variables, strict=True)
        return [f"({name})" if isinstance(node, Operation) else name for name, node in pairs]

    def label(self, term: Iterable[int]) -> str:
        return ":".join(map(self.names.__getitem__, term))

    @functools.cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(map(self.label, self.terms))

    def text(self, terms: Iterable[Iterable[int]] | None = None) -> str:
        """The formula written out term by term, as R's `update` leaves it. `terms` replace its own."""
        names = self._enclosed
        parts = [":".join(map(names.__getitem__, term)) for term in (self.terms if terms is None else terms)]
        parts += [names[position] for position in self.offsets]
        right = (" + ".join(parts) or "1") + ("" if self.intercept else " - 1")
        return f"{self.names[0]} ~ {right}" if self.has_response else f"~{right}"


def _offsets(variables: Sequence[Node]) -> tuple[int, ...]:
    return tuple(i for i, node in enumerate(variables) if isinstance(node, Call) and node.function == "offset")


class _Expansion:
    def __init__(self, dot: Sequence[str], rows: int) -> None:
        self.dot, self.rows = dot, rows
        self.variables: list[Node] = []
        self.positions: dict[str, int] = {}
        self.named: set[int] = set()
        self.intercept, self.has_dot = True, False

    def variable(self, node: Node) -> Term:
        position = self.positions.setdefault(str(node), len(self.variables))
        if position == len(self.variables):
            self.variables.append(node)
        return (position,)

    def expand(self, node: Node, adding: bool) -> list[Term]:
        """`adding` is false under an odd number of minus signs, where 0 and 1 swap meanings."""
        match node:
            case Name("."):
                self.has_dot = True
                return [self.variable(Name(name)) for name in self.dot]
            case Constant(0 | 1 as value):
                self.intercept = bool(value) == adding
                return []
            case Constant():
                raise InputError(f"formula has the constant {node} as a term. {_constant_advice(node)}")
            case Operation("(" | "+", (inner,)):
                return self.expand(inner, adding)
            case Operation("-", (inner,)):
                self.expand(inner, not adding)
                return []
            case Operation("+" | "-", _):
                return self.sum(node, adding)
            case Operation("^", (base, power)):
                return self.power(self.expand(base, adding), power)
            case Operation("*", _):
                return self.crossed(node, adding)
            case Operation(":" | "/" | "%in%" as symbol, (left, right)):
                return _combine(symbol, self.expand(left, adding), self.expand(right, adding))
            case Operation("|", (Constant(0 | 1) | Operation("+", _), _)):
                raise InputError(
                    f"formula has the random effect ({node}), and mixed models are not available. Use statsmodels' "
                    "MixedLM. To keep a group's rows in one fold, pass groups= or blocking=."
                )
        term = self.variable(node)
        self.named.update(term)
        return [term]

    def sum(self, node: Node, adding: bool) -> list[Term]:
        first, links = chain(node, ("+", "-"))
        terms = dict.fromkeys(self.expand(first, adding))
        for link in links:
            if link.symbol == "+":
                terms.update(dict.fromkeys(self.expand(link.args[1], adding)))
            else:
                for term in self.expand(link.args[1], not adding):
                    terms.pop(term, None)
        return list(terms)

    def crossed(self, node: Node, adding: bool) -> list[Term]:
        """A chain of stars doubles at each link, so its size is checked before the first."""
        first, links = chain(node, ("*",))
        parts = [self.expand(part, adding) for part in (first, *(link.args[1] for link in links))]
        seen: set[int] = set()
        least = 1
        for part in parts:
            if seen.isdisjoint(variables := set(itertools.chain(*part))):
                least *= len(part) + 1
            seen |= variables
        self.check_size(least - 1)
        return functools.reduce(functools.partial(_combine, "*"), parts)

    def check_size(self, terms: int) -> None:
        least = min(terms, 10**18)  # keeps an astronomical count within a float
        request = f"A model matrix of {self.rows:,} rows and at least {least:,} columns"
        check_fits(least * (self.rows + _TERM_SIZE), request)
        if least > _MOST_TERMS:
            raise InputError(f"formula has at least {least:,} terms, and the limit is {_MOST_TERMS:,}.")

    def power(self, base: list[Term], power: Node) -> list[Term]:
        if not (isinstance(power, Constant) and isinstance(power.value, float | int) and 2 <= power.value < math.inf):
            raise InputError(
                f"formula has the power {power}, where ^ needs an order of interaction of 2 or more. "
                "For arithmetic, use I()."
            )
        order = int(power.value)
        mains = sum(len(term) == 1 for term in base)
        self.check_size(sum(math.comb(mains, k) for k in range(1, min(order, mains) + 1)))
        terms = _distinct(map(_product, itertools.combinations_with_replacement(base, 2)))
        for _ in range(order - 2):
            previous, terms = terms, _combine(":", base, terms)
            if terms == previous:
                break
        return terms


def _constant_advice(node: Constant) -> str:
    name = node.value if isinstance(node.value, str) else str(node)
    return f"For a column of that name write {Name(name)}, and for arithmetic use I()."


def _product(terms: Iterable[Term]) -> Term:
    return tuple(sorted(set(itertools.chain(*terms))))


def _distinct(*runs: Iterable[Term]) -> list[Term]:
    return list(dict.fromkeys(itertools.chain(*runs)))


def _combine(symbol: str, left: list[Term], right: list[Term]) -> list[Term]:
    if not left:
        return left  # R makes nothing of 1 * x or 1 / x
    if symbol == "/":
        return _distinct(left, _combine(":", [_product(left)], right))
    if symbol == "%in%":
        return _combine(":", left, [_product(right)])
    count = len(left) * len(right)
    if count > 10 * _MOST_TERMS:
        raise InputError(f"formula has {count:,} interactions to expand, and the limit is {_MOST_TERMS:,} terms.")
    products = map(_product, itertools.product(left, right))
    return _distinct(products) if symbol == ":" else _distinct(left, right, products)


def formula_text(formula: Any, name: str = "formula") -> str:
    if not isinstance(formula, str):
        raise InputTypeError(f"{name} must be text such as 'y ~ x', not a {type(formula).__name__}.")
    return formula


def expand_terms(response: Node | None, right: Node, columns: Sequence[str], rows: int) -> Terms:
    taken = set() if response is None else set(names_in(response))
    expansion = _Expansion([name for name in columns if name not in taken], rows)
    if response is not None:
        expansion.variable(response)
    terms = expansion.expand(right, adding=True)
    variables = tuple(expansion.variables)
    kept = sorted(filter(set(_offsets(variables)).isdisjoint, terms), key=len)
    implied = frozenset(range(response is not None, len(variables))) - expansion.named
    return Terms(variables, tuple(kept), expansion.intercept, response is not None, expansion.has_dot, implied)


@functools.lru_cache(maxsize=64)  # a recipe asks for its terms at every step, and .^2 can take a second
def parse_terms(formula: str, columns: tuple[str, ...] = (), rows: int = 0) -> Terms:
    """`columns` is what `.` stands for. `rows` lets a hopeless formula be refused before it is expanded."""
    try:
        return expand_terms(*parse(formula), columns, rows)
    except RecursionError:
        raise InputError(TOO_DEEP) from None
