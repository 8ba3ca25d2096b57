"""Exceptions and warnings."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Any

from cvwrapr_py.base.threads import process_wide


class InputError(ValueError):
    """An argument has a value that cannot be used.

    >>> import cvwrapr_py as cw
    >>> cw.Surv([5, None], [1, 0])
    Traceback (most recent call last):
    cvwrapr_py.errors.InputError: time has missing values (NaN): 1 in all, the first at row 1.
    """


class InputTypeError(TypeError):
    """An argument is unknown, or of a type that cannot be used.

    >>> import cvwrapr_py as cw
    >>> cw.rnorm(3, means=1)
    Traceback (most recent call last):
    cvwrapr_py.errors.InputTypeError: rnorm has no argument 'means'. Did you mean 'mean'?
    """


class CVWarning(UserWarning):
    """Cross-validation went ahead in another way than was asked for.

    >>> import warnings, cvwrapr_py as cw
    >>> with warnings.catch_warnings(action="error", category=cw.CVWarning):
    ...     cw.computeError([1, 2, 3], [1, 2, 4], [1], [1, 2, 3], "mse", "gaussian")
    Traceback (most recent call last):
    cvwrapr_py.errors.CVWarning: Folds have under 3 rows, so grouped=False is used.
    """


class FitWarning(UserWarning):
    """A model or its design differs from what was asked for, or rests on very little data.

    >>> import warnings, cvwrapr_py as cw
    >>> with warnings.catch_warnings(action="error", category=cw.FitWarning):
    ...     cw.glmnet([1, 2, 3], [1, 2, 4], cox_ties="efron")
    Traceback (most recent call last):
    cvwrapr_py.errors.FitWarning: cox_ties='efron' has no meaning for the gaussian family, and is not used.
    """


_INTERNAL = (os.path.dirname(__file__) + os.sep, contextmanager.__code__.co_filename)
_held: ContextVar[list[Warning] | None] = ContextVar("held_warnings", default=None)


def warn(warning: Warning) -> None:
    """Issue a warning that points at the user's line."""
    held = _held.get()
    if held is not None:
        held.append(warning)
        return
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_INTERNAL):
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)


@contextmanager
def _routing() -> Iterator[None]:
    previous = warnings.showwarning

    def show(message: Any, *details: Any, **more: Any) -> None:
        if (held := _held.get()) is None:
            previous(message, *details, **more)
        else:
            held.append(message)

    warnings.showwarning = show
    try:
        yield
    finally:
        warnings.showwarning = previous


_routed = process_wide(_routing)


@contextmanager
def holding_warnings() -> Iterator[list[Warning]]:
    """Collect this thread's warnings. `warnings.catch_warnings` is not safe on threads."""
    held: list[Warning] = []
    token = _held.set(held)
    try:
        with _routed():
            yield held
    finally:
        _held.reset(token)


@contextmanager
def warning_once() -> Iterator[None]:
    """Issue each distinct warning of the block once, at its end."""
    try:
        with holding_warnings() as held:
            yield
    finally:
        for warning in {(type(w), str(w)): w for w in held}.values():
            warn(warning)
