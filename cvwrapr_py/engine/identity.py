"""A hash of a job that changes with its data, its settings and its code.

Pickling names a function and leaves its code out, so an edited function would look the same.
"""

from __future__ import annotations

import dataclasses
import dis
import functools
import itertools
import sys
import sysconfig
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from io import IOBase
from pathlib import Path
from queue import Queue
from types import CodeType, FunctionType, ModuleType
from typing import Any

from joblib.hashing import NumpyHasher

from cvwrapr_py.formula.table import Table
from cvwrapr_py.rng.stream import RNG

_PACKAGE = Path(__file__).parents[1]
_LOADS = ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_NAME")
_STORES = ("STORE_GLOBAL", "STORE_DEREF")
_ADDS_TO_A_LOG = ("append", "extend", "add", "put", "write")
_LOGS = (list, set, deque, Queue, IOBase)  # not all that has such a method: a Series adds with it


@functools.cache
def _own_source() -> int:
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py"))))


@functools.cache
def _release(module: str | None) -> Any:
    """What stands for the code of an installed module. None for a user's own, which may be edited at any time."""
    if (top := (module or "__main__").partition(".")[0]) == "__main__":
        return None
    if top == _PACKAGE.name:
        return _own_source()
    if top in sys.stdlib_module_names:
        return sys.version
    package = sys.modules.get(top)
    file = Path(getattr(package, "__file__", None) or ".")
    installed = "site-packages" in file.parts or file.is_relative_to(sysconfig.get_path("purelib"))
    return str(getattr(package, "__version__", top)) if installed else None


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _used_part(value: Any, names: frozenset[str]) -> Any:
    """Of a user's own module, what has one of these names, as in `helpers.prepare(x)`. Other values count whole."""
    if not isinstance(value, ModuleType) or _release(value.__name__) is not None:
        return value
    return {name: _used_part(part, names - {name}) for name, part in sorted(vars(value).items()) if name in names}


def _outside_values(function: FunctionType) -> dict[str, Any]:
    """The globals, closed-over variables and modules that it reads. Those that it counts in or logs to are no input."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    read: dict[str, Any] = {}
    written = set()
    for code in _nested(function.__code__):
        for step, following in itertools.pairwise(dis.get_instructions(code)):
            name = step.argval
            if step.opname in _STORES:
                written.add(name)
            elif step.opname == "IMPORT_NAME":
                with suppress(ImportError, ValueError):  # an import that is relative, or that the function guards
                    read[f"import {name}"] = import_module(name)
            elif step.opname in _LOADS:
                read[name] = cells[name].cell_contents if name in cells else function.__globals__.get(name)
                if following.argval in _ADDS_TO_A_LOG and isinstance(read[name], _LOGS):
                    written.add(name)
    names = frozenset(name for code in _nested(function.__code__) for name in code.co_names)
    return {name: _used_part(value, names) for name, value in read.items() if name not in written or callable(value)}


def _function_behind(attribute: Any) -> Any:
    """That of a property, a cached one, or a static or class method. Any other attribute of a class is itself."""
    if isinstance(attribute, property):
        return attribute.fget
    if isinstance(attribute, functools.cached_property):
        return attribute.func
    return getattr(attribute, "__func__", attribute)


def _described(*parts: Any) -> None:
    """Stands in a pickle that is only ever hashed."""


class _Hasher(NumpyHasher):
    """`streams` collects the random streams that it meets, whose states are left out of the hash."""

    def __init__(self) -> None:
        super().__init__()
        self.streams: list[RNG] = []

    def memoize(self, obj: Any) -> None:
        """Equal tuples hash alike, whether or not they are one object."""
        if not isinstance(obj, tuple):
            super().memoize(obj)

    def save(self, obj: Any) -> None:
        """joblib sorts a dict, whose order may be that of columns. A frozenset's order differs from run to run."""
        if type(obj) is dict:
            obj = list(obj.items())
        super().save(set(obj) if type(obj) is frozenset else obj)

    def _function(self, function: FunctionType) -> Any:
        """Its globals tell where it is from, since `functools.wraps` copies another function's names."""
        code, home = function.__code__, function.__globals__.get("__name__")
        if (release := _release(home)) is None:
            return code, function.__defaults__, function.__kwdefaults__, _outside_values(function)
        # A library's wrapper may hold a user's function.
        return home, release, code.co_firstlineno, [cell.cell_contents for cell in function.__closure__ or ()]

    def _class(self, kind: type) -> Any:
        name, release = (kind.__module__, kind.__qualname__), _release(kind.__module__)
        if release is not None:
            return name, release
        own = {}
        for key, attribute in vars(kind).items():
            value = _function_behind(attribute)
            set_by_python = key.startswith(("__", "_abc_")) and not isinstance(value, FunctionType)
            if not set_by_python and not hasattr(type(value), "__set_name__"):
                own[key] = value
        return name, kind.__bases__, own

    def _description(self, obj: Any) -> Any:
        if isinstance(obj, FunctionType) and obj is not _described:
            return self._function(obj)
        if isinstance(obj, type):
            return self._class(obj)
        if hasattr(type(obj), "cache_info"):  # from functools.cache, which is pickled by its name
            return [obj.__wrapped__]
        if isinstance(obj, CodeType):
            return obj.co_code, obj.co_consts, obj.co_names
        if isinstance(obj, ModuleType):
            return obj.__name__, _release(obj.__name__)
        if isinstance(obj, RNG):
            self.streams.append(obj)
            return "a stream"
        if isinstance(obj, Table):
            return obj.names, obj.data
        if dataclasses.is_dataclass(obj) and type(obj).__module__.startswith(_PACKAGE.name):  # with no cached values
            fields = [f.name for f in dataclasses.fields(obj) if f.hash is not False and f.name != "cache"]
            return type(obj), [getattr(obj, name) for name in fields]
        return None

    def reducer_override(self, obj: Any) -> Any:
        """pickle's hook. The description goes in as state, so that an object may refer to itself."""
        if (description := self._description(obj)) is None:
            return NotImplemented
        return _described, (), description


def identity(job: Any) -> tuple[str, list[RNG]]:
    """The hash, and the streams that the job can reach."""
    hasher = _Hasher()
    return hasher.hash(job), hasher.streams
