"""The value of an expression. Only the functions in the tables here can be called."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.formula import arithmetic, factors
from cvwrapr_py.formula.bases import LEARNERS, Transform
from cvwrapr_py.formula.syntax import Call, Constant, Name, Node, Operation
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.values import Value, constant
from cvwrapr_py.inputs.arguments import nearest, python_name

_FUNCTIONS: dict[str, Callable[..., Any]] = {**arithmetic.FUNCTIONS, **factors.FUNCTIONS, **LEARNERS}
_PACKAGES = ("base", "splines", "stats", "survival")
# A column of the same name hides these, as in R. True and False are for Python habits.
_CONSTANTS = {"T": True, "F": False, "True": True, "False": False, "pi": math.pi}


def function_name(call: Call) -> str:
    package, _, name = call.function.rpartition("::")
    return name if package in _PACKAGES else call.function


@contextmanager
def _computing(node: Node) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except InputError as error:
        raise InputError(f"Cannot compute {node}: {error}") from None


def _bind(function: Callable[..., Any], call: Call, values: list[Value]) -> inspect.BoundArguments:
    """As R does: names first, where a unique beginning is enough, and then the rest by position."""
    signature = inspect.signature(function)
    parameters = signature.parameters.values()
    known = [p.name for p in parameters if p.kind != p.VAR_POSITIONAL]
    named = {}
    for tag, value in zip(call.tags, values, strict=True):
        if tag:
            spelled = python_name(tag).lower()
            matches = [spelled] if spelled in known else [name for name in known if name.startswith(spelled)]
            if len(matches) != 1:
                hint = nearest(tag, [name.replace("_", ".") for name in known])
                raise InputTypeError(f"{call.function} has no argument {tag!r}, in {call}.{hint}")
            if matches[0] in named:
                raise InputTypeError(f"{call} gives {tag!r} twice.")
            named[matches[0]] = value
    unnamed = [value for tag, value in zip(call.tags, values, strict=True) if not tag]
    ordered = []
    for parameter in parameters:
        if unnamed and parameter.kind == parameter.POSITIONAL_OR_KEYWORD:
            ordered.append(named.pop(parameter.name) if parameter.name in named else unnamed.pop(0))
    try:
        return signature.bind(*ordered, *unnamed, **named)
    except TypeError as error:
        raise InputTypeError(f"Cannot compute {call}: {error}.") from None


def evaluate(node: Node, table: Table, learnt: dict[str, Transform]) -> Value:
    """`learnt` holds the transform of each `poly`, `scale` and spline. Those that it lacks are added."""
    if isinstance(node, Constant):
        return constant(node.value)
    if isinstance(node, Name):
        is_constant = node.text in _CONSTANTS and node.text not in table
        return constant(_CONSTANTS[node.text]) if is_constant else table.value(node.text)
    if isinstance(node, Call) and (name := function_name(node)) not in _FUNCTIONS and name != "cbind":
        hint = nearest(name, [*_FUNCTIONS, "cbind"])
        raise InputError(f"formula calls {node.function!r}, which is not a function that it can use.{hint}")
    values = [evaluate(arg, table, learnt) for arg in node.args]
    with _computing(node):
        if isinstance(node, Operation):
            return arithmetic.OPERATORS[node.symbol, len(values)](*values)
        if name == "cbind":
            # Its columns are named after its arguments as they were written.
            pairs = zip(node.tags, node.args, strict=True)
            return arithmetic.cbind(values, [tag or (a.text if isinstance(a, Name) else "") for tag, a in pairs])
        function = _FUNCTIONS[name]
        bound = _bind(function, node, values)
        if name not in LEARNERS:
            return function(*bound.args, **bound.kwargs)
        if (label := str(node)) not in learnt:
            learnt[label] = function(*bound.args, **bound.kwargs)
        return learnt[label](bound.arguments["x"], *bound.arguments.get("others", ()))
