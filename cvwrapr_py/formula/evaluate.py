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
from cvwrapr_py.formula import arithmetic, contrast_matrices, factors, sequences, survival
from cvwrapr_py.formula.bases import LEARNERS
from cvwrapr_py.formula.dates import aligned
from cvwrapr_py.formula.lacking import unknown_function
from cvwrapr_py.formula.summaries import SUMMARIES
from cvwrapr_py.formula.syntax import Call, Constant, Name, Node, Operation, chain, names_in
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.values import FALSE, NULL, TRUE, Labels, Value, as_labels, constant, with_known_levels

Learnt = dict[str, Any]
_CODES = ("as.numeric", "as.double", "as.integer")
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **arithmetic.FUNCTIONS,
    **sequences.FUNCTIONS,
    **factors.FUNCTIONS,
    **contrast_matrices.FUNCTIONS,
    **SUMMARIES,
    **LEARNERS,
    "Surv": survival.surv,
}
_BY_NAME = ("cbind", "strata", "cluster")  # which need their arguments as they were written
_signature = functools.cache(inspect.signature)
_PACKAGES = ("base", "rms", "splines", "stats", "survival")
# A column of the same name hides these, as in R. True and False are for Python habits.
CONSTANTS = {"T": TRUE, "F": FALSE, "True": TRUE, "False": FALSE, "pi": constant(math.pi), "NULL": NULL}


def function_name(call: Call) -> str:
    package, _, name = call.function.rpartition("::")
    return name if package in _PACKAGES else call.function


def _bind(function: Callable[..., Any], call: Call, values: list[Value]) -> inspect.BoundArguments:
    """The arguments, matched as R does: names first, where a unique beginning is enough, then the rest."""
    signature = _signature(function)
    parameters = signature.parameters.values()
    known = [p.name for p in parameters if p.kind != p.VAR_POSITIONAL]
    named = {}
    for value, tag in zip(values, call.tags, strict=True):
        if tag:
            spelled = python_name(tag).lower()
            matches = [spelled] if spelled in known else [name for name in known if name.startswith(spelled)]
            if len(matches) != 1:
                hint = nearest(tag, [name.replace("_", ".") for name in known])
                raise InputTypeError(f"{call.function} has no argument {tag!r}, in {call}.{hint}")
            if matches[0] in named:
                raise InputTypeError(f"{call} gives {tag!r} twice.")
            named[matches[0]] = value
    unnamed = [value for value, tag in zip(values, call.tags, strict=True) if not tag]
    ordered = []
    for parameter in parameters:
        if unnamed and parameter.kind == parameter.POSITIONAL_OR_KEYWORD:
            ordered.append(named.pop(parameter.name) if parameter.name in named else unnamed.pop(0))
    try:
        bound = signature.bind(*ordered, *unnamed, **named)
    except TypeError as error:
        raise InputTypeError(f"Cannot compute {call}: {error}.") from None
    for name, value in bound.arguments.items():
        if value is NULL and signature.parameters[name].default is None:
            bound.arguments[name] = None
    return bound


def _as_learnt(name: str, label: str, arguments: dict[str, Any], learnt: Learnt) -> None:
    """Give a function the breaks or levels of the first rows that it saw, where it would find others in new rows."""
    x = arguments.get("x")
    if name == "cut" and arguments["breaks"].array.size == 1:
        if label not in learnt:
            learnt[label] = factors.equal_breaks(arguments["x"], arguments["breaks"])
        arguments["breaks"] = learnt[label]
    elif name in ("factor", "ordered") and arguments.get("labels") is not None and arguments.get("levels") is None:
        levels = learnt.setdefault(label, as_labels(arguments["x"]).drop_unused().levels)
        arguments["levels"] = Labels(np.arange(len(levels)), "text", levels)
        arguments["x"] = with_known_levels(as_labels(arguments["x"]), levels, "it")
    elif name == "relevel" and isinstance(x, Labels) and x.kind != "ordered":
        levels = learnt.setdefault(label, (x.drop_unused() if x.kind == "text" else x).levels)
        arguments["x"] = replace(x.with_levels(dict.fromkeys((*levels, *x.drop_unused().levels))), kind="factor")
    elif name == "C":
        factor = factors.as_factor(arguments["object"])
        arguments["object"] = with_known_levels(factor, learnt.setdefault(label, factor.levels), "it")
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
        is_constant = node.text in CONSTANTS and node.text not in table
        return CONSTANTS[node.text] if is_constant else table.value(node.text)
    first, links = chain(node)
    if links:
        value = evaluate(first, table, learnt)
        for link in links:
            value = _computed(link, [value, evaluate(link.args[1], table, learnt)], learnt)
        return value
    if isinstance(node, Call) and function_name(node) not in _FUNCTIONS and function_name(node) not in _BY_NAME:
        raise unknown_function(node.function, [*_FUNCTIONS, *_BY_NAME])
    args = _plain_arguments(node) if isinstance(node, Call) else node.args
    return _computed(node, [evaluate(arg, table, learnt) for arg in args], learnt)


def _plain_arguments(call: Call) -> list[Node]:
    """Two arguments are no vectors in R: the function in C(g, sum), and the list in poly(x, 2, coefs = list(...))."""
    args = list(call.args)
    for i, (tag, arg) in enumerate(zip(call.tags, call.args, strict=True)):
        if function_name(call) == "C" and (tag == "contr" or (i == 1 and not tag)) and isinstance(arg, Name):
            args[i] = Constant(contrast_matrices.named_function(arg.text) or arg.text)
        elif function_name(call) == "poly" and tag == "coefs":
            args[i] = _unlisted(arg)
    return args


def _unlisted(node: Node) -> Node:
    if not isinstance(node, Call) or node.function != "list":
        return node
    by_tag = sorted(zip(node.tags, node.args, strict=True), key=lambda pair: pair[0])
    return Call("c", tuple(_unlisted(arg) for _, arg in by_tag), ("",) * len(by_tag))


def _computed(node: Call | Operation, values: list[Value], learnt: Learnt) -> Value:
    try:
        with np.errstate(all="ignore"):
            if isinstance(node, Operation):
                return arithmetic.OPERATORS[node.symbol, len(values)](*aligned(node.symbol, values))
            return _called(node, values, learnt)
    except InputError as error:
        raise InputError(f"Cannot compute {node}: {error}") from None


def _called(call: Call, values: list[Value], learnt: Learnt) -> Value:
    name, label = function_name(call), str(call)
    if name == "cbind":  # whose columns are named after its arguments as they were written
        pairs = zip(call.tags, call.args, strict=True)
        return arithmetic.cbind(values, [tag or (a.text if isinstance(a, Name) else "") for tag, a in pairs])
    if survival.grouping(call):
        return survival.groups(call, values)
    if name == "c":  # whose names do not matter
        call = replace(call, tags=("",) * len(values))
    function = _FUNCTIONS[name]
    bound = _bind(function, call, values)
    if name == "Surv":
        response, learnt[label] = survival.with_events(function(*bound.args, **bound.kwargs), learnt.get(label, False))
        return response
    if name not in LEARNERS and name not in SUMMARIES:
        _as_learnt(name, label, bound.arguments, learnt)
        return function(*bound.args, **bound.kwargs)
    if label not in learnt:
        learnt[label] = function(*bound.args, **bound.kwargs)
    if name in SUMMARIES:
        return learnt[label]
    basis = learnt[label](bound.arguments["x"], *bound.arguments.get("others", ()))
    if name == "rcs":  # whose columns are named after its variable
        variable = next(iter(names_in(call)), "")
        return replace(basis, names=tuple(variable + primes for primes in basis.names))
    return basis
