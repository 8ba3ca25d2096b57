"""Argument names and scalar options."""

from __future__ import annotations

import difflib
import functools
import inspect
import math
import reprlib
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Real
from typing import Any, ParamSpec, TypeVar

import numpy as np

from cvwrapr_py.errors import InputError, InputTypeError

P = ParamSpec("P")
T = TypeVar("T")
# What other functions, in R or in scikit-learn, call our arguments.
_SYNONYMS = {
    "newx": ("newdata", "data"),
    "s": ("lambda_",),
    "lambda_": ("lambdas", "alphas"),
    "alpha": ("l1_ratio",),
    "weights": ("sample_weight",),
    "intercept": ("fit_intercept",),
    "event": ("status",),
    "contrasts_arg": ("contrasts",),
    "contrasts": ("contrasts_arg",),
    "nfolds": ("cv", "k", "K", "n_splits"),
    "type_measure": ("scoring",),
    "rng": ("seed", "random_state"),
    "parallel": ("n_jobs",),
    "progress": ("trace_it", "verbose"),
    "ties": ("method",),
}
# Real arguments that we lack: one that shows the function to be of that kind, and what to do instead.
_LACKING = {
    "na_action": ("data", "Rows with missing values are always dropped, as by na.omit."),
    "singular_ok": ("formula", "An aliased column always gets a NaN coefficient."),
    "etastart": ("start", "Only start, which holds coefficients, can be given."),
    "mustart": ("start", "Only start, which holds coefficients, can be given."),
    "xlev": ("data", "A fit keeps its levels. For others, make the column a Categorical."),
    "drop_unused_levels": ("data", "Use the column's cat.remove_unused_categories()."),
    "x": ("formula", "A model always keeps its data, so leave x= and y= out."),
    "y": ("formula", "A model always keeps its data, so leave x= and y= out."),
    "transpose": ("best_method", "The result always has a row for each point, as with transpose = FALSE."),
    "C": ("lambda_", "scikit-learn's C is 1 / (rows * lambda_)."),
}
_ALIKE = 0.8
# What R's functions call the fit or result that comes first, and what ours call it.
_R_FIRST = ("object", "fit", "mod", "boot_out")
_OUR_FIRST = ("model", "result")


def python_name(name: str) -> str:
    """The Python spelling of one of R's argument names."""
    return "lambda_" if name == "lambda" else name.replace(".", "_")


def nearest(name: Any, known: Iterable[Any], lacking: Mapping[str, str] | None = None) -> str:
    """A sentence that suggests the known name of which this is a slip of the pen, or nothing.

    A name that is merely the closest may be another model. `lacking` has advice for real names that we lack.
    """
    if lacking and str(name) in lacking:
        return f" {lacking[str(name)]}"
    likeness = {candidate: _likeness(str(name), str(candidate)) for candidate in known}
    best = max(likeness, key=likeness.__getitem__, default=None)
    return f" Did you mean {best!r}?" if best is not None and likeness[best] >= _ALIKE else ""


def _likeness(given: str, known: str) -> float:
    if given == known:
        return 2
    given, known = given.lower().strip(), known.lower().strip()
    family = given[: given.rfind(".") + 1]
    if known.startswith(family):  # "classif." makes no two learners alike
        given, known = given.removeprefix(family), known.removeprefix(family)
    matcher = difflib.SequenceMatcher(None, python_name(given).rstrip("_"), python_name(known).rstrip("_"))
    ratio = matcher.ratio() if matcher.quick_ratio() >= _ALIKE else 0
    return max(ratio, _ALIKE) if len(given) > 2 and sorted(given) == sorted(known) else ratio


def check_names(given: Iterable[str], known: Collection[str], owner: str) -> None:
    for name in given:
        if name not in known:
            spelled = python_name(name)
            meant = (ours for ours, theirs in _SYNONYMS.items() if spelled in theirs and ours in known)
            hint = nearest(spelled if spelled in known else next(meant, spelled), known, _lacking(known))
            if "train_params" in known:
                hint += " Arguments for train_fun go in train_params."
            raise InputTypeError(f"{owner} has no argument {name!r}.{hint}")


def _lacking(known: Collection[str]) -> dict[str, str]:
    return {name: advice for name, (beside, advice) in _LACKING.items() if beside in known and name not in known}


def takes_object(function: Callable[P, T]) -> Callable[P, T]:
    """Let the first argument come under R's name for it, as in `predict(object=fit)`."""

    @functools.wraps(function)
    def called(*args: Any, **kwargs: Any) -> T:
        if not args and (name := next(filter(kwargs.__contains__, _R_FIRST), None)):
            args = (kwargs.pop(name),)
        return function(*args, **kwargs)

    return called


def checks_names(function: Callable[P, T]) -> Callable[P, T]:
    """Make an unknown keyword argument suggest the nearest name."""
    parameters = list(inspect.signature(function).parameters)
    known = frozenset(parameters) - {"self"}
    owner = function.__qualname__.removesuffix(".__init__").rpartition(".")[2]

    @functools.wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> T:
        check_names(kwargs, known, owner)
        return function(*args, **kwargs)

    return takes_object(checked) if parameters and parameters[0] in _OUR_FIRST else checked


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
    raise InputTypeError(f"{name} must be True or False, not {reprlib.repr(value)}.")


def number(value: Any, name: str, low: float = -math.inf, high: float = math.inf) -> float:
    if isinstance(value, np.ndarray) and value.size == 1:  # as a number comes from R
        value = value.item()
    if not isinstance(value, float | int | Real):
        raise InputTypeError(f"{name} must be a number, not {reprlib.repr(value)}.")
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        raise InputError(f"{name} is too large: it has {value.bit_length():,} bits.")
    result = float(value)
    if not math.isfinite(result):
        raise InputError(f"{name} must be a finite number, not {value}.")
    if not low <= result <= high:
        bounds = f"at least {low:,}" if high == math.inf else f"between {low:,} and {high:,}"
        raise InputError(f"{name} must be {bounds}, not {value}.")
    return result


def confidence_level(value: Any, name: str) -> float:
    if not 0 < (level := number(value, name)) < 1:
        raise InputError(f"{name} must be between 0 and 1, such as 0.95, not {value}.")
    return level


def whole_number(value: Any, name: str, low: float = 0, high: float = math.inf) -> int:
    if not number(value, name, low, high).is_integer():
        raise InputError(f"{name} must be a whole number, not {value}.")
    return int(value.item() if isinstance(value, np.ndarray) else value)
