"""One call, made here and in R."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np

from cvwrapr_py.base.arguments import argument_dict, check_names, number
from cvwrapr_py.comparison.compare import compared
from cvwrapr_py.comparison.report import Report
from cvwrapr_py.cv.cva_glmnet import CVAGlmnet
from cvwrapr_py.cv.result import CVResult
from cvwrapr_py.errors import InputError, InputTypeError, holding_warnings
from cvwrapr_py.rbridge import caret_calls, cv_calls, model_calls, validation_calls
from cvwrapr_py.rbridge.arguments import Translation
from cvwrapr_py.rbridge.call import Arguments, Call
from cvwrapr_py.rbridge.known_faults import with_known_fault
from cvwrapr_py.rbridge.session import helper, interface, r_function, receive, run
from cvwrapr_py.rbridge.witnesses import WITNESSES, Reruns
from cvwrapr_py.rng.shared import stream
from cvwrapr_py.rng.stream import RNG

_CALLS: dict[Any, Call] = {**cv_calls.CALLS, **model_calls.CALLS, **validation_calls.CALLS, **caret_calls.CALLS}
_FUNCTIONS = (
    *("train_fun", "predict_fun", "exclude", "cost"),
    *("statistic", "ran_gen", "h", "hdot", "hinv"),
    *("summaryFunction", "selectionFunction"),
)
_KEPT = ("fit_preval", "cvraw")


def _by_name(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters
    positional = [name for name, p in parameters.items() if p.kind is p.POSITIONAL_OR_KEYWORD]
    rest = next((name for name, p in parameters.items() if p.kind is p.VAR_POSITIONAL), None)
    if rest is not None and len(args) > len(positional):
        kwargs = kwargs | {"*": args[len(positional) :]}
    elif len(args) > len(positional):
        raise InputTypeError(f"{function.__name__} takes at most {len(positional)} arguments by position.")
    if twice := [name for name in positional[: len(args)] if name in kwargs]:
        raise InputTypeError(f"{function.__name__} was given {twice[0]} twice.")
    given = dict(zip(positional, args, strict=False)) | kwargs
    # Both sides read it.
    return {name: list(value) if isinstance(value, Iterator) else value for name, value in given.items()}


def _here(function: Any, given: Arguments) -> Any:
    if "*" not in given:
        return function(**given)
    positional = list(inspect.signature(function).parameters)[:1]
    named = {name: value for name, value in given.items() if name not in ("*", *positional)}
    return function(*(given[name] for name in positional), *given["*"], **named)


def _in_r(call: Call, t: Translation, given: Arguments, ours: Any, rng: RNG) -> Any:
    """R's result, as a record. R draws from `rng`."""
    arguments = call.arguments(t, given, ours)
    if unused := sorted(set(t.r_functions) - t.used):
        raise InputError(f"r_functions has {unused[0]!r}, which this call does not use.")
    with t.with_settings():
        result = run(r_function(call.source, call.name), call.name, arguments.items(), rng, t.scope)
    record = receive(helper(call.finish)(result) if call.finish else result)
    return call.read(record) if call.read else record


def _unkept(result: Any) -> Any:
    if isinstance(result, CVAGlmnet):
        return replace(result, modlist=tuple(map(_unkept, result.modlist)))
    if not isinstance(result, CVResult):
        return result
    call = {"call": result.call.replace(", keep = TRUE", "")} if hasattr(result, "call") else {}
    return replace(result, fit_preval=None, foldid=None, **call)


def cross_check(
    function: Callable[..., Any],
    /,
    *args: Any,
    rtol: float = 1e-8,
    r_functions: Mapping[str, Any] | None = None,
    **kwargs: Any,
) -> Report:
    """Run `function(*args, **kwargs)` here and in R, from the same data and random state, and compare the results.

    Parameters
    ----------
    function : function
        One of this package's that R has too, such as `cv_glmnet`, `coxph`, `step`, `boot` or `caret.train`.
    *args, **kwargs
        Its arguments. The random stream ends where the plain call would leave it.
    rtol : float, default 1e-8
        Each element must agree to this share of its own size.
    r_functions : dict, optional
        R's code for arguments that are Python functions, such as `train_fun`, `cost` or `statistic`.

    Returns
    -------
    Report
        It is true if all agrees. Its `ours` is the result of the plain call, and its `theirs` is R's.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> x = cw.rnorm(300).reshape(100, 3, order="F")
    >>> cw.rbridge.cross_check(cw.cv_glmnet, x, x[:, 0] + cw.rnorm(100), alpha=0.5).ok
    True
    """
    if not any(function is known for known in _CALLS):
        listed = ", ".join(known.__name__ for known in _CALLS)
        raise InputTypeError(f"function must be one of cvwrapr_py's {listed}, not {function!r}.")
    rtol, given = number(rtol, "rtol", 0, 1), _by_name(function, args, kwargs)
    call, translation = _CALLS[function], Translation(argument_dict(r_functions, "r_functions"))
    check_names(translation.r_functions, _FUNCTIONS, "r_functions")
    interface()
    translation.need(*call.packages)

    parameters = inspect.signature(function).parameters
    hidden = _KEPT if call.keeps and not given.get("keep") else ()
    given |= {"keep": True} if hidden else {}
    rng = stream(given.get("rng"))
    r_rng, start = copy.copy(rng), copy.copy(rng)
    ours = _here(function, given)
    theirs = _in_r(call, translation, given, ours, r_rng)
    if given.get("groups") is None and not np.array_equal(r_rng.state, rng.state):
        translation.notes.append("The two sides drew different amounts of random numbers, so later draws will differ.")

    def reported(ours: Any, theirs: Any) -> Report:
        report = compared(ours, theirs, rtol, hidden)
        versions = {"Python": report.versions["Python"] | {"rpy2": version("rpy2")}, "R": translation.versions}
        return replace(report, versions=versions)

    def again_here(changed: Arguments) -> Report:
        return reported(_here(function, changed | ({"rng": copy.copy(start)} if "rng" in parameters else {})), theirs)

    def again_in_r(changed: Arguments) -> Report:
        return reported(ours, _in_r(call, Translation(translation.r_functions), changed, ours, copy.copy(start)))

    report = reported(ours, theirs)
    with holding_warnings():  # the first runs gave them
        for witness in WITNESSES if not report.ok else ():
            report = witness(report, Reruns(given, again_here, again_in_r))
    report = with_known_fault(report, function.__name__, given)
    report = replace(report, notes=(*dict.fromkeys(translation.notes), *report.notes))
    return replace(report, ours=_unkept(ours), theirs=_unkept(report.theirs)) if hidden else report
