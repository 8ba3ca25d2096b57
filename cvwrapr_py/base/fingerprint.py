"""A hash of everything that a kernel can reach: its code, its callees' code, and the constants that they read.

Paths, line numbers and code that the kernel never calls play no part, so an install can be moved,
and a change to one kernel leaves the others cached.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from cvwrapr_py.base.jit import BY_REFERENCE, MARKED, Marked

_LIBRARIES = ("builtins", "math", "numpy", "numba", "llvmlite")


def _in_library(name: str) -> bool:
    return name.partition(".")[0] in _LIBRARIES


def _names(code: CodeType) -> list[str]:
    """The globals and attributes that the code, or a function within it, may read."""
    inner = [name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant)]
    return [*code.co_names, *inner]


def _function_parts(function: FunctionType) -> Iterator[Any]:
    yield from (function.__module__, function.__qualname__, function.__code__, function.__defaults__)
    yield from (cell.cell_contents for cell in function.__closure__ or ())
    names = _names(function.__code__)
    for value in [function.__globals__[name] for name in names if name in function.__globals__]:
        yield value
        if isinstance(value, ModuleType) and not _in_library(value.__name__):
            yield from (vars(value)[name] for name in names if name in vars(value))


def _class_parts(kind: type) -> Iterator[Any]:
    yield from (kind.__module__, kind.__qualname__, getattr(kind, "_fields", None))
    yield from (getattr(kind, "_field_defaults", None), kind in BY_REFERENCE)
    for function in MARKED.copy():
        if kind in getattr(function, "registry", ()):
            yield function.dispatch(kind)  # type: ignore[attr-defined]


def _parts(value: Any) -> Any:
    """What `value` is made of, or None if its text says all."""
    if isinstance(value, Marked):
        generic = hasattr(value.function, "dispatch")  # its other cases come with their classes
        function: Any = value.function.__wrapped__ if generic else value.function  # type: ignore[attr-defined]
        return [value.reordered, value.inline, *_function_parts(function)]
    if isinstance(value, FunctionType) and not _in_library(value.__module__):
        return [MARKED[value]] if value in MARKED else _function_parts(value)
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names, value.co_varnames
    if isinstance(value, type):
        return _class_parts(value)
    if isinstance(value, np.ndarray):
        return str(value.dtype), value.shape, value.tobytes()
    if isinstance(value, tuple | list):
        return value
    if isinstance(value, dict):
        return value.items()
    if isinstance(value, frozenset):
        return sorted(value, key=repr)
    return None


def fingerprint(*values: Any) -> str:
    digest = hashlib.sha256()
    seen: dict[Any, int] = {}

    def add(value: Any) -> None:
        if isinstance(value, FunctionType | type):
            if value in seen:
                digest.update(f"again {seen[value]},".encode())
                return
            seen[value] = len(seen)
        parts = _parts(value)
        if parts is None:
            # The text of a module or a library's function would hold a path or an address.
            digest.update(f"{getattr(value, '__name__', value)!r},".encode())
            return
        digest.update(b"(")
        for part in parts:
            add(part)
        digest.update(b")")

    add(values)
    return digest.hexdigest()
