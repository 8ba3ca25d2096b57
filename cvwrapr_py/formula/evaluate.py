"""The value of an expression. Only the functions in the tables here can be called."""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from cvwrapr_py.base.arguments import nearest, python_name
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.formula import arithmetic, factors
from cvwrapr_py.formula.bases import LEARNERS
from cvwrapr_py.formula.syntax import Call, Constant, Name, Node, Operation
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.values import Labels, Value, as_labels, constant, with_known_levels

Learnt = dict[str, Any]
_CODES = ("as.numeric", "as.double", "as.integer")
_FUNCTIONS: dict[str, Callable[..., Any]] = {**arithmetic.FUNCTIONS, **factors.FUNCTIONS, **LEARNERS}
# These need no matching of a lone argument, which takes longer than they do.
_DIRECT = set(arithmetic.FUNCTIONS) - {*arithmetic.SUMMARIES, *_CODES, "ifelse"}
_PACKAGES = ("base", "splines", "stats", "survival")
# A column of the same name hides these, as in R. True and False are for Python habits.
_CONSTANTS = {"T": True, "F": False, "True": True, "False": False, "pi": math.pi}


def function_name(call: Call) -> str:
    package, _, name = call.function.rpartition("::")
    return name if package in _PACKAGES else call.function


def _bind(function: Callable[..., Any], call: Call, values: list[Value]) -> inspect.BoundArguments:
    places = _places(function, call)
    arguments = {
        name: tuple(values[i] for i in place) if isinstance(place, tuple) else values[place]
        for name, place in places.arguments.items()
    }
    return inspect.BoundArguments(places.signature, arguments)


@functools.lru_cache(maxsize=256)
def _places(function: Callable[..., Any], call: Call) -> inspect.BoundArguments:
    """The arguments' positions, matched as R does: names first, where a unique beginning is enough, then the rest."""
    signature = inspect.signature(function)
    parameters = signature.parameters.values()
    known = [p.name for p in parameters if p.kind != p.VAR_POSITIONAL]
    named = {}
    for place, tag in enumerate(call.tags):
        if tag:
            spelled = python_name(tag).lower()
            matches = [spelled] if spelled in known else [name for name in known if name.startswith(spelled)]
            if len(matches) != 1:
                hint = nearest(tag, [name.replace("_", ".") for name in known])
                raise InputTypeError(f"{call.function} has no argument {tag!r}, in {call}.{hint}")
            if matches[0] in named:
                raise InputTypeError(f"{call} gives {tag!r} twice.")
            named[matches[0]] = place
    unnamed = [place for place, tag in enumerate(call.tags) if not tag]
    ordered = []
    for parameter in parameters:
        if unnamed and parameter.kind == parameter.POSITIONAL_OR_KEYWORD:
            ordered.append(named.pop(parameter.name) if parameter.name in named else unnamed.pop(0))
    try:
        return signature.bind(*ordered, *unnamed, **named)
    except TypeError as error:
        raise InputTypeError(f"Cannot compute {call}: {error}.") from None


def _as_learnt(name: str, label: str, arguments: dict[str, Any], learnt: Learnt) -> None:
    """Give a function the breaks or levels of the first rows that it saw, where it would find others in new rows."""
    x = arguments.get("x")
    if name == "cut" and arguments["breaks"].array.size == 1:
        if label not in learnt:
            learnt[label] = factors.equal_breaks(arguments["x"], arguments["breaks"])
        arguments["breaks"] = learnt[label]
    elif name in ("factor", "ordered") and "labels" in arguments and arguments.get("levels") is None:
        levels = learnt.setdefault(label, as_labels(arguments["x"]).drop_unused().levels)
        arguments["levels"] = Labels(np.arange(len(levels)), "text", levels)
        arguments["x"] = with_known_levels(as_labels(arguments["x"]), levels, "it")
    elif name == "relevel" and isinstance(x, Labels) and x.kind != "ordered":
        levels = learnt.setdefault(label, (x.drop_unused() if x.kind == "text" else x).levels)
        arguments["x"] = replace(x.with_levels(dict.fromkeys((*levels, *x.drop_unused().levels))), kind="factor")
    elif name in _CODES and (label in learnt or (isinstance(x, Labels) and x.kind != "text")):
        labels = as_labels(arguments["x"])
        arguments["x"] = replace(
            with_known_levels(labels, learnt.setdefault(label, labels.levels), "it"), kind="factor"
        )


def evaluate(node: Node, table: Table, learnt: Learnt) -> Value:
    """`learnt` holds what calls learnt from the training rows, such as a basis or a mean. What it lacks is added."""
    if isinstance(node, Constant):
        return constant(node.value)
    if isinstance(node, Name):
        is_constant = node.text in _CONSTANTS and node.text not in table
        return constant(_CONSTANTS[node.text]) if is_constant else table.value(node.text)
    if isinstance(node, Call) and (name := function_name(node)) not in _FUNCTIONS and name != "cbind":
        hint = nearest(name, [*_FUNCTIONS, "cbind"])
        raise InputError(f"formula calls {node.function!r}, which is not a function that it can use.{hint}")
    values = [evaluate(arg, table, learnt) for arg in node.args]
    try:
        with np.errstate(all="ignore"):
            return _applied(node, values, learnt)
    except InputError as error:
        raise InputError(f"Cannot compute {node}: {error}") from None


def _applied(node: Call | Operation, values: list[Value], learnt: Learnt) -> Value:
    if isinstance(node, Operation):
        return arithmetic.OPERATORS[node.symbol, len(values)](*values)
    if (name := function_name(node)) == "cbind":
        # Its columns are named after its arguments as they were written.
        pairs = zip(node.tags, node.args, strict=True)
        return arithmetic.cbind(values, [tag or (a.text if isinstance(a, Name) else "") for tag, a in pairs])
    function = _FUNCTIONS[name]
    if name in _DIRECT and node.tags == ("",):
        return function(values[0])
    bound = _bind(function, node, values)
    if name not in LEARNERS and name not in arithmetic.SUMMARIES:
        if name in ("cut", "factor", "ordered", "relevel", *_CODES):
            _as_learnt(name, str(node), bound.arguments, learnt)
        return function(*bound.args, **bound.kwargs)
    if (label := str(node)) not in learnt:
        learnt[label] = function(*bound.args, **bound.kwargs)
    if name in arithmetic.SUMMARIES:
        return learnt[label]
    return learnt[label](bound.arguments["x"], *bound.arguments.get("others", ()))
