"""Formula text to trees, by R's grammar."""

from __future__ import annotations

import re
from typing import NamedTuple

from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.syntax import ESCAPES, NAME, RESERVED, Call, Constant, Name, Node, Operation

_TOKEN = re.compile(
    rf"""(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?L?)
    |(?P<name>(?:{NAME}::)?{NAME})
    |(?P<quoted>`(?:\\.|[^`\\])+`)
    |(?P<text>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')
    |(?P<symbol>%[^%\s]*%|\*\*|[<>=!]=|\S)""",
    re.VERBOSE,
)
# Binding powers, in the order of R's ?Syntax.
_INFIX = {"|": 1, "&": 2, "+": 5, "-": 5, "*": 6, "/": 6, "%in%": 7, "%%": 7, "%/%": 7, ":": 8, "^": 10}
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_INFIX |= dict.fromkeys(_COMPARISONS, 4)
_PREFIX = {"!": 3, "+": 9, "-": 9}
_ESCAPE = re.compile(
    r"""(?P<bytes>(?:\\(?:x[0-9a-fA-F]{1,2}|[0-7]{1,3}))+)
    |\\(?P<point>u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8}|[uU]\{[0-9a-fA-F]{1,8}\})
    |\\(?P<letter>.)""",
    re.VERBOSE | re.DOTALL,
)


class _Token(NamedTuple):
    kind: str | None
    text: str
    start: int


def _unescaped(escape: re.Match[str]) -> str:
    """Hexadecimal and octal escapes give the bytes of UTF-8, and \\u gives a character."""
    if escape["bytes"]:
        parts = escape["bytes"].split("\\")[1:]
        return bytes(int(part[1:], 16) if part[0] == "x" else int(part, 8) for part in parts).decode()
    if escape["point"]:
        return chr(int(escape["point"][1:].strip("{}"), 16))
    return escape["letter"] if escape["letter"] in "'\"` " else ESCAPES[escape["letter"]]


def _content(token: _Token) -> str:
    if token.kind == "name":
        return token.text
    try:
        content = _ESCAPE.sub(_unescaped, token.text[1:-1])
        return content.encode("utf-16", "surrogatepass").decode("utf-16")  # joins the halves of a pair
    except (KeyError, ValueError, OverflowError):
        raise InputError(
            f"formula has {token.text}, with an escape that stands for no character. Write a backslash itself as two."
        ) from None


class _Parser:
    def __init__(self, formula: str) -> None:
        self.formula = formula
        found = [
            _Token(m.lastgroup, m[0].replace("**", "^") if m.lastgroup == "symbol" else m[0], m.start())
            for m in _TOKEN.finditer(formula)
        ]
        self.stack = [_Token(None, "", len(formula)), *reversed(found)]

    def unexpected(self, wanted: str) -> InputError:
        token = self.stack[-1]
        before = self.formula[: token.start].strip()[-40:]
        found = f"has {token.text!r}" if token.kind else "ends"
        place = f"after {before!r}" if before else "at its start"
        advice = " Put a column name in back-quotes if it is not a plain word." if token.kind else ""
        if token.text in ("$", "["):
            advice = f" A formula takes its columns from data by name, so write x for R's d$x or d[, 'x'].{advice}"
        return InputError(f"formula {found} {place}, where {wanted} should be.{advice}")

    def accept(self, symbol: str) -> bool:
        if found := self.stack[-1].text == symbol:
            self.stack.pop()
        return found

    def expect(self, symbol: str, wanted: str) -> None:
        if not self.accept(symbol):
            raise self.unexpected(wanted)

    def expression(self, floor: int = 0) -> Node:
        node = self.operand()
        while (power := _INFIX.get(self.stack[-1].text, 0)) > floor:
            symbol = self.stack.pop().text
            # Only ^ groups from the right.
            node = Operation(symbol, (node, self.expression(power - (symbol == "^"))))
            if symbol in _COMPARISONS and self.stack[-1].text in _COMPARISONS:
                raise InputError(f"formula chains a comparison onto {node}. Join the two with &.")
        return node

    def operand(self) -> Node:
        token = self.stack[-1]
        if token.kind in (None, "symbol") and token.text not in ("(", *_PREFIX):
            raise self.unexpected("a variable")
        self.stack.pop()
        if token.text in _PREFIX:
            return Operation(token.text, (self.expression(_PREFIX[token.text]),))
        if token.text == "(":
            inner = self.expression()
            self.expect(")", "an operator or ')'")
            return Operation("(", (inner,))
        if token.kind == "number":
            value = float(token.text.removesuffix("L"))
            return Constant(int(value) if token.text.endswith("L") and value.is_integer() else value)
        if token.kind == "text":
            return Constant(_content(token))
        if token.text in RESERVED:
            return Constant(RESERVED[token.text])
        return self.call(_content(token)) if self.accept("(") else Name(_content(token))

    def call(self, function: str) -> Call:
        args: list[Node] = []
        tags = []
        while not self.accept(")"):
            if args:
                self.expect(",", "an operator, ',' or ')'")
            tag = ""
            if self.stack[-1].kind in ("name", "quoted", "text") and self.stack[-2].text == "=":
                tag = _content(self.stack.pop())
                self.stack.pop()
            tags.append(tag)
            args.append(self.expression())
        return Call(function, tuple(args), tuple(tags))


def parse_expression(text: str) -> Node:
    parser = _Parser(text)
    node = parser.expression()
    parser.expect("", "an operator")
    return node


def parse(formula: str) -> tuple[Node | None, Node]:
    """The response, if there is one, and the right-hand side."""
    if "~" not in formula:
        raise InputError(f"formula must have a '~', as in 'y ~ x' or '~ x', but it is {formula!r}.")
    parser = _Parser(formula)
    response = None
    if not parser.accept("~"):
        response = parser.expression()
        parser.expect("~", "an operator or '~'")
    right = parser.expression()
    parser.expect("", "an operator")
    return response, right
