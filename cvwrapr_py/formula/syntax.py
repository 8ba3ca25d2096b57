"""R expressions as trees, and their spelling in column names."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from cvwrapr_py.base.printing import format_numbers

NAME = r"(?:[^\W\d_]|\.(?!\d))[\w.]*"
RESERVED = {"TRUE": True, "FALSE": False, "Inf": math.inf, "NaN": math.nan, "NA": None}
_KEYWORDS = {"if", "else", "repeat", "while", "function", "for", "in", "next", "break", "NULL", *RESERVED}
_SYNTACTIC = re.compile(NAME)
_TIGHT = {"^", ":", "/", "%%", "%/%"}
_ESCAPES = str.maketrans({"\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"})


def number_text(value: float) -> str:
    """R's spelling of a double: 15 digits at most, in the shorter of fixed and scientific notation."""
    return format_numbers([value], 15)[0]


def _quote(text: str, mark: str) -> str:
    return mark + text.translate(_ESCAPES).replace(mark, "\\" + mark) + mark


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


@dataclass(frozen=True)
class Operation:
    """A unary or binary operator, or a pair of parentheses, whose symbol is "("."""

    symbol: str
    args: tuple[Node, ...]

    def __str__(self) -> str:
        if len(self.args) == 1:
            return f"{self.symbol}{self.args[0]}{')' if self.symbol == '(' else ''}"
        # A loop, since a sum may have more terms than Python has stack frames.
        node: Node = self
        pieces = []
        while isinstance(node, Operation) and len(node.args) == 2:
            pieces += [str(node.args[1]), node.symbol if node.symbol in _TIGHT else f" {node.symbol} "]
            node = node.args[0]
        return "".join([str(node), *reversed(pieces)])


@dataclass(frozen=True)
class Call:
    """`tags` holds each argument's name, or "" for one given by position."""

    function: str
    args: tuple[Node, ...]
    tags: tuple[str, ...]

    def __str__(self) -> str:
        return self._text

    @functools.cached_property
    def _text(self) -> str:
        pairs = zip(self.tags, self.args, strict=True)
        return f"{self.function}({', '.join(f'{Name(t)} = {a}' if t else str(a) for t, a in pairs)})"


Node = Name | Constant | Operation | Call


def names_in(node: Node) -> Iterator[str]:
    waiting = [node]  # a sum may have more terms than Python has stack frames
    while waiting:
        if isinstance(node := waiting.pop(), Name):
            yield node.text
        elif not isinstance(node, Constant):
            waiting += reversed(node.args)
