"""Argument names and scalar options."""

from __future__ import annotations

import difflib
import functools
import inspect
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Real
from typing import Any, ParamSpec, TypeVar

import numpy as np

from cvwrapr_py.errors import InputError, InputTypeError

P = ParamSpec("P")
T = TypeVar("T")


def python_name(name: str) -> str:
    """The Python spelling of one of R's argument names."""
    return "lambda_" if name == "lambda" else name.replace(".", "_")


def nearest(name: Any, known: Iterable[Any]) -> str:
    """A sentence that suggests the closest known name, or nothing."""
    spelled = {str(k).lower(): k for k in known}
    close = difflib.get_close_matches(str(name).lower(), spelled, n=1)
    return f" Did you mean {spelled[close[0]]!r}?" if close else ""


def check_names(given: Iterable[str], known: Collection[str], owner: str) -> None:
    for name in given:
        if name not in known:
            raise InputTypeError(f"{owner} has no argument {name!r}.{nearest(name, known)}")


def checks_names(function: Callable[P, T]) -> Callable[P, T]:
    """Make an unknown keyword argument suggest the nearest name."""
    known = frozenset(inspect.signature(function).parameters)

    @functools.wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> T:
        check_names(kwargs, known, function.__name__)
        return function(*args, **kwargs)

    return checked


def argument_dict(value: Any, name: str, reserved: Collection[str] = ()) -> dict[str, Any]:
    """A copy of a dict of arguments, with R's spellings made Python's."""
    if value is None:
        return {}
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise InputTypeError(f"{name} must be a dict of arguments by name, not {type(value).__name__}.")
    out: dict[str, Any] = {}
    for key, item in value.items():
        if key in reserved:
            raise InputError(f"{name} cannot hold {key!r}, which is passed for each fold.")
        if python_name(key) in out:
            raise InputError(f"{name} gives {python_name(key)!r} twice, in two spellings.")
        out[python_name(key)] = item
    return out


def choice(value: Any, name: str, options: Collection[str]) -> str:
    if isinstance(value, str) and value in options:
        return value
    listed = ", ".join(map(repr, options))
    raise InputError(f"{name} must be one of {listed}, not {value!r}.{nearest(value, options)}")


def flag(value: Any, name: str) -> bool:
    if isinstance(value, int | np.bool_ | np.integer) and value in (0, 1):
        return bool(value)
    raise InputTypeError(f"{name} must be True or False, not {value!r}.")


def number(value: Any, name: str, low: float = -math.inf, high: float = math.inf) -> float:
    if not isinstance(value, float | int | Real):
        raise InputTypeError(f"{name} must be a number, not {value!r}.")
    result = float(value)
    if not math.isfinite(result):
        raise InputError(f"{name} must be a finite number, not {value}.")
    if not low <= result <= high:
        bounds = f"at least {low:,}" if high == math.inf else f"between {low:,} and {high:,}"
        raise InputError(f"{name} must be {bounds}, not {value}.")
    return result


def whole_number(value: Any, name: str, low: float = 0, high: float = math.inf) -> int:
    if not number(value, name, low, high).is_integer():
        raise InputError(f"{name} must be a whole number, not {value}.")
    return int(value)
