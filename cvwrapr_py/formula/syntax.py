"""R expressions as trees, and their spelling in column names."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from cvwrapr_py.base.printing import figure

NAME = r"(?:[^\W\d_]|\.(?!\d))[\w.]*"
RESERVED = {"TRUE": True, "FALSE": False, "Inf": math.inf, "NaN": math.nan, "NA": None}
_KEYWORDS = {"if", "else", "repeat", "while", "function", "for", "in", "next", "break", *RESERVED}
_SYNTACTIC = re.compile(NAME)
_TIGHT = {"^", ":", "/", "%%", "%/%"}
ESCAPES = {"\\": "\\", "a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
# R spells out control characters: by letter if it can, else in octal, and beyond ASCII in hexadecimal.
_SPELLED = {code: f"\\{code:03o}" for code in (*range(32), 127)}
_SPELLED |= {code: f"\\u{code:04x}" for code in (*range(128, 160), 0x2028, 0x2029)}
_SPELLED |= {ord(character): f"\\{letter}" for letter, character in ESCAPES.items()}


def number_text(value: float) -> str:
    """R's spelling of a double: 15 digits at most, in the shorter of fixed and scientific notation."""
    return figure(value, 15)


def _quote(text: str, mark: str) -> str:
    return mark + text.translate(_SPELLED).replace(mark, "\\" + mark) + mark


@dataclass(frozen=True)
class Name:
    text: str

    def __str__(self) -> str:
        plain = _SYNTACTIC.fullmatch(self.text) and self.text not in _KEYWORDS
        return self.text if plain else _quote(self.text, "`")


@dataclass(frozen=True)
class Constant:
    """None is R's NA."""

    value: bool | int | float | str | None

    def __str__(self) -> str:
        if isinstance(self.value, str):
            return _quote(self.value, '"')
        if isinstance(self.value, float):
            return number_text(self.value)
        return "NA" if self.value is None else str(self.value).upper()


@dataclass(frozen=True, eq=False, repr=False)
class Operation:
    """A unary or binary operator, or a pair of parentheses, whose symbol is "(".

    A sum may have more terms than Python has stack frames, so whatever walks one goes through `chain`.
    """

    symbol: str
    args: tuple[Node, ...]

    def __str__(self) -> str:
        if len(self.args) == 1:
            return f"({self.args[0]})" if self.symbol == "(" else f"{self.symbol}{self.args[0]}"
        first, links = chain(self)
        pieces = (link.symbol if link.symbol in _TIGHT else f" {link.symbol} " for link in links)
        return str(first) + "".join(piece + str(link.args[1]) for piece, link in zip(pieces, links, strict=True))

    __repr__ = __str__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Operation) and self._stored() == other._stored()

    def __hash__(self) -> int:
        return hash(str(self))

    def _stored(self) -> dict[str, Any]:
        first, links = chain(self)
        if not links:
            return {"symbols": (self.symbol,), "operands": self.args}
        return {"symbols": tuple(x.symbol for x in links), "operands": (first, *(x.args[1] for x in links))}

    @classmethod
    def _restored(cls, fields: dict[str, Any]) -> Operation:
        node, *others = fields["operands"]
        if not others:
            return cls(fields["symbols"][0], (node,))
        for symbol, operand in zip(fields["symbols"], others, strict=True):
            node = cls(symbol, (node, operand))
        return node

    def __reduce__(self) -> tuple[Any, ...]:
        return Operation._restored, (self._stored(),)


@dataclass(frozen=True)
class Call:
    """`tags` holds each argument's name, or "" for one given by position."""

    function: str
    args: tuple[Node, ...]
    tags: tuple[str, ...]

    def __str__(self) -> str:
        pairs = zip(self.tags, self.args, strict=True)
        return f"{self.function}({', '.join(f'{Name(t)} = {a}' if t else str(a) for t, a in pairs)})"


Node = Name | Constant | Operation | Call


def chain(node: Node, symbols: Collection[str] | None = None) -> tuple[Node, list[Operation]]:
    """The leftmost operand of a run of binary operators, and those operations in the order in which they are done."""
    links = []
    while isinstance(node, Operation) and len(node.args) == 2 and (symbols is None or node.symbol in symbols):
        links.append(node)
        node = node.args[0]
    return node, links[::-1]


def nodes_in(node: Node) -> Iterator[Node]:
    """The node and all that it holds, from left to right."""
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, Call | Operation):
            waiting += reversed(node.args)


def names_in(node: Node) -> Iterator[str]:
    return (inner.text for inner in nodes_in(node) if isinstance(inner, Name))
