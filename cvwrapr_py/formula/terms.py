"""A formula's terms, as R's `terms` finds them."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from formulaic.parser import DefaultOperatorResolver
from formulaic.parser.types import OrderedSet

from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.formula.parser import parse
from cvwrapr_py.formula.syntax import Call, Constant, Name, Node, Operation, names_in

_ALGEBRA = {op.symbol: op.to_terms for op in DefaultOperatorResolver().operators if op.arity == 2}
# A term's bookkeeping takes about the memory of this many numbers.
_TERM_SIZE = 50
# More would take minutes to expand, however few the rows.
_MOST_TERMS = 1_000_000
TOO_DEEP = "formula is nested too deeply."


class Term(tuple[int, ...]):
    """The positions of a term's variables, ascending. It multiplies as formulaic's does, but faster."""

    __slots__ = ()

    def __mul__(self, other: Term) -> Term:  # type: ignore[override]
        return Term(sorted({*self, *other}))


@dataclass(frozen=True, eq=False)
class Terms:
    """`variables` holds all that the formula mentions, by first appearance, so a response is the first."""

    variables: tuple[Node, ...]
    terms: tuple[Term, ...]
    intercept: bool
    has_response: bool
    has_dot: bool = False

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
        self.intercept, self.has_dot = True, False

    def variable(self, node: Node) -> Term:
        position = self.positions.setdefault(str(node), len(self.variables))
        if position == len(self.variables):
            self.variables.append(node)
        return Term((position,))

    def expand(self, node: Node, adding: bool) -> Collection[Term]:
        """`adding` is false under an odd number of minus signs, where 0 and 1 swap meanings."""
        match node:
            case Name("."):
                self.has_dot = True
                return OrderedSet(self.variable(Name(name)) for name in self.dot)
            case Constant(0 | 1 as value):
                self.intercept = bool(value) == adding
                return OrderedSet()
            case Constant():
                raise InputError(f"formula has the constant {node} as a term. {_constant_advice(node)}")
            case Operation("(" | "+", (inner,)):
                return self.expand(inner, adding)
            case Operation("-", (inner,)):
                self.expand(inner, not adding)
                return OrderedSet()
            case Operation("+" | "-", _):
                return self.sum(node, adding)
            case Operation("^", (base, power)):
                return self.power(self.expand(base, adding), power)
            case Operation("*", _):
                return self.crossed(node, adding)
            case Operation(":" | "/" | "%in%" as symbol, (left, right)):
                return _combine(symbol, self.expand(left, adding), self.expand(right, adding))
        return OrderedSet([self.variable(node)])

    def sum(self, node: Node, adding: bool) -> Collection[Term]:
        # A loop, since generated formulas have more summands than Python has stack frames.
        summands = []
        while isinstance(node, Operation) and node.symbol in ("+", "-") and len(node.args) == 2:
            summands.append((node.symbol, node.args[1]))
            node = node.args[0]
        terms = self.expand(node, adding)
        for symbol, run in itertools.groupby(reversed(summands), key=lambda summand: summand[0]):
            parts = [self.expand(part, adding == (symbol == "+")) for _, part in run]
            terms = _ALGEBRA[symbol](terms, OrderedSet(itertools.chain(*parts)))
        return terms

    def crossed(self, node: Node, adding: bool) -> Collection[Term]:
        """A chain of stars doubles at each link, so its size is checked before the first."""
        nodes = []
        while isinstance(node, Operation) and node.symbol == "*":
            node, last = node.args
            nodes.append(last)
        parts = [self.expand(part, adding) for part in (node, *reversed(nodes))]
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

    def power(self, base: Collection[Term], power: Node) -> Collection[Term]:
        """By repeated products, since formulaic's own power visits len(base) ** power of them."""
        if not (isinstance(power, Constant) and isinstance(power.value, float | int) and 2 <= power.value < math.inf):
            raise InputError(
                f"formula has the power {power}, where ^ needs an order of interaction of 2 or more. "
                "For arithmetic, use I()."
            )
        order = int(power.value)
        mains = sum(len(term) == 1 for term in base)
        self.check_size(sum(math.comb(mains, k) for k in range(1, min(order, mains) + 1)))
        terms = OrderedSet(a * b for a, b in itertools.combinations_with_replacement(base, 2))
        for _ in range(order - 2):
            previous, terms = terms, _combine(":", base, terms)
            if list(terms) == list(previous):
                break
        return terms


def _constant_advice(node: Constant) -> str:
    name = node.value if isinstance(node.value, str) else str(node)
    return f"For a column of that name write {Name(name)}, and for arithmetic use I()."


def _combine(symbol: str, left: Collection[Term], right: Collection[Term]) -> Collection[Term]:
    if not left:
        return left  # R makes nothing of 1 * x or 1 / x
    if symbol == "%in%":
        # formulaic's operator of this name keeps the right-hand terms, and R's does not.
        symbol, right = ":", [math.prod(right, start=Term())]
    if symbol != "/":
        count = len(left) * len(right)
        check_fits(count * _TERM_SIZE, f"Expanding the formula's {count:,} interactions")
    return _ALGEBRA[symbol](left, right)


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
    return Terms(variables, tuple(kept), expansion.intercept, response is not None, expansion.has_dot)


def parse_terms(formula: str, columns: tuple[str, ...] = (), rows: int = 0) -> Terms:
    """`columns` is what `.` stands for. `rows` lets a hopeless formula be refused before it is expanded."""
    return _parse_terms(formula, columns if "." in formula else (), rows if "^" in formula or "*" in formula else 0)


@functools.lru_cache(maxsize=64)  # a loop over folds fits the same formulas again and again
def _parse_terms(formula: str, columns: tuple[str, ...], rows: int) -> Terms:
    try:
        return expand_terms(*parse(formula), columns, rows)
    except RecursionError:
        raise InputError(TOO_DEEP) from None
