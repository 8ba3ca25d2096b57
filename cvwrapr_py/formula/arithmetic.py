"""R's operators, and its functions of numbers."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.printing import rounded
from cvwrapr_py.data.attributes import NA_LEVEL
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.dates import as_date
from cvwrapr_py.formula.sequences import colon
from cvwrapr_py.formula.values import (
    FALSE,
    Labels,
    Numbers,
    Value,
    common_length,
    common_text,
    logical,
    matrix,
    numbers,
    scalar,
    switch,
    vector,
)

Function = Callable[..., Value]


def _elementwise(function: Callable[..., Any], *values: Value) -> Numbers:
    common_length(*values)
    operands = [numbers(value) for value in values]
    shapes = [operand.names for operand in operands if operand.names is not None]
    if len(set(map(len, shapes))) > 1:
        raise InputError("it mixes matrices of different widths.")
    return Numbers(function(*(operand.array for operand in operands)), names=shapes[0] if shapes else None)


def _unary(function: Callable[..., Any]) -> Function:
    return lambda x: _elementwise(function, x)


def _power(x: Floats, exponent: Floats) -> Floats:
    """To R's last bit, which `np.power` misses for one number in twenty on some processors."""
    square = exponent == 2
    return np.where(square, x * x, 0.0 if square.all() else np.float_power(x, exponent))


def _comparison(compare: np.ufunc, left: Value, right: Value) -> Numbers:
    common_length(left, right)
    if isinstance(left, Numbers) and isinstance(right, Numbers):
        return logical(compare(vector(left), vector(right)), left.missing() | right.missing())
    pair = common_text(left, right)
    factor = next((v for v in (left, right) if isinstance(v, Labels) and v.kind != "text"), None)
    if factor is not None and compare not in (np.equal, np.not_equal):
        if factor.kind != "ordered":
            raise InputError("the levels of a factor have no order, unless it is an ordered one.")
        pair = [labels.with_levels(factor.levels) for labels in pair]
    return logical(compare(pair[0].array, pair[1].array), pair[0].missing() | pair[1].missing())


def _connective(decisive: bool, left: Value, right: Value) -> Numbers:
    """One decisive operand settles the answer, even if the other is missing."""
    common_length(left, right)
    a, b = np.abs(vector(left)), np.abs(vector(right))
    settled = (a > 0) | (b > 0) if decisive else (a == 0) | (b == 0)
    return logical(settled == decisive, ~settled & (np.isnan(a) | np.isnan(b)))


def _is_in(left: Value, right: Value) -> Numbers:
    if isinstance(left, Labels) or isinstance(right, Labels):
        left, right = common_text(left, right)
        return logical(np.isin(left.array, right.array))
    return logical(np.isin(vector(left), vector(right)) | (left.missing() & right.missing().any()))


def _round(x: Value, digits: Value = FALSE) -> Numbers:
    return _elementwise(rounded, x, digits)


def _log(x: Value, base: Value | None = None) -> Numbers:
    if base is None:
        return _elementwise(np.log, x)
    b = scalar(base, "base")
    return _elementwise({2.0: np.log2, 10.0: np.log10}.get(b, lambda v: np.log(v) / np.log(b)), x)


def _extreme(keeping: np.ufunc, skipping: np.ufunc) -> Function:
    def extreme(x: Value, *others: Value, na_rm: Value = FALSE) -> Numbers:
        pick = skipping if switch(na_rm, "na.rm") else keeping
        return _elementwise(lambda *arrays: functools.reduce(pick, arrays), x, *others)

    return extreme


def _parse_number(label: str) -> float:
    try:
        return float(label)
    except ValueError:
        return np.nan


def _as_numeric(x: Value) -> Numbers:
    """Text is read as numbers, and a factor gives its codes from 1."""
    if isinstance(x, Numbers):
        return Numbers(vector(x))
    table = map(_parse_number, x.levels) if x.kind == "text" else range(1, len(x.levels) + 1)
    return Numbers(np.array([*table, np.nan])[x.array])


def _as_integer(x: Value) -> Numbers:
    array = np.trunc(_as_numeric(x).array)
    return Numbers(np.where(np.abs(array) < 2**31, array, np.nan), "integer")


def _as_character(x: Value) -> Labels:
    labels = common_text(x)[0]
    return labels if x.kind == "text" else labels.without([NA_LEVEL])


def _merged(merge: Callable[..., Any], *values: Value) -> Value:
    """Entries drawn from several vectors, in the type that can hold them all."""
    values = tuple(v if v.kind == "text" or isinstance(v, Numbers) else _as_integer(v) for v in values)
    if any(value.kind == "text" for value in values):
        texts = common_text(*values)
        return replace(texts[0], array=merge(-1, *(labels.array for labels in texts)))
    kinds = {value.kind for value in values}
    widest: Any = "logical" if kinds == {"logical"} else "integer" if kinds <= {"logical", "integer"} else "double"
    return Numbers(merge(np.nan, *map(vector, values)), widest)


def _ifelse(test: Value, yes: Value, no: Value) -> Value:
    common_length(test, yes, no)
    return _merged(lambda na, a, b: np.where(test.missing(), na, np.where(vector(test) != 0, a, b)), yes, no)


def _concatenate(first: Value, *others: Value) -> Value:
    return _merged(lambda _, *arrays: np.concatenate(arrays), first, *others)


def cbind(values: list[Value], names: list[str]) -> Numbers:
    """`names` are those that the vectors would give to their columns."""
    if not values:
        raise InputError("it needs at least one column.")
    n = common_length(*values)
    blocks, labels = [], []
    for value, name in zip(values, names, strict=True):
        block = numbers(value) if isinstance(value, Numbers) or value.kind == "text" else _as_numeric(value)
        labels += [name] if block.names is None else list(block.names)
        blocks.append(np.broadcast_to(block.array, (len(block.names or [name]), n)))
    return Numbers(np.vstack(blocks), names=tuple(labels)) if any(labels) else matrix(np.vstack(blocks))


_BINARY: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": _power,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
_COMPARISONS = {"==": np.equal, "!=": np.not_equal, "<": np.less, "<=": np.less_equal}
_COMPARISONS |= {">": np.greater, ">=": np.greater_equal}
_SAME_NAME = ("abs", "exp", "expm1", "floor", "log10", "log1p", "log2", "sign", "sqrt", "trunc")
_TRIGONOMETRIC = ("cos", "cosh", "sin", "sinh", "tan", "tanh")

# By symbol and number of operands.
OPERATORS: dict[tuple[str, int], Function] = {
    ("(", 1): lambda x: x,
    ("+", 1): _unary(np.positive),
    ("-", 1): _unary(np.negative),
    ("!", 1): lambda x: logical(vector(x) == 0, x.missing()),
    ("&", 2): functools.partial(_connective, False),
    ("|", 2): functools.partial(_connective, True),
    ("%in%", 2): _is_in,
    (":", 2): colon,
    **{(symbol, 2): functools.partial(_elementwise, function) for symbol, function in _BINARY.items()},
    **{(symbol, 2): functools.partial(_comparison, compare) for symbol, compare in _COMPARISONS.items()},
}

FUNCTIONS: dict[str, Function] = {
    **{name: _unary(getattr(np, name)) for name in _SAME_NAME + _TRIGONOMETRIC},
    **{f"a{name}": _unary(getattr(np, f"arc{name}")) for name in _TRIGONOMETRIC},
    "ceiling": _unary(np.ceil),
    "log": _log,
    "round": _round,
    "pmin": _extreme(np.minimum, np.fmin),
    "pmax": _extreme(np.maximum, np.fmax),
    "I": lambda x: x,
    "offset": lambda object: numbers(object),
    "c": _concatenate,
    "ifelse": _ifelse,
    "is.na": lambda x: logical(x.missing()),
    "as.numeric": _as_numeric,
    "as.double": _as_numeric,
    "as.integer": _as_integer,
    "as.character": _as_character,
    "as.Date": as_date,
}
