"""Exceptions and warnings."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType


class InputError(ValueError):
    """An argument has a value that cannot be used."""


class InputTypeError(TypeError):
    """An argument is unknown, or of a type that cannot be used."""


class CVWarning(UserWarning):
    """Cross-validation went ahead in another way than was asked for."""


class FitWarning(UserWarning):
    """A model or its design differs from what was asked for, or rests on very little data."""


_PACKAGE = os.path.dirname(__file__) + os.sep
_held: ContextVar[list[Warning] | None] = ContextVar("held_warnings", default=None)


def warn(warning: Warning) -> None:
    """Issue a warning that points at the user's line."""
    held = _held.get()
    if held is not None:
        held.append(warning)
        return
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)


@contextmanager
def holding_warnings() -> Iterator[list[Warning]]:
    """Collect this thread's `warn` calls. `warnings.catch_warnings` is not safe on threads."""
    held: list[Warning] = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)
