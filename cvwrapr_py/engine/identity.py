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
from io import IOBase
from pathlib import Path
from queue import Queue
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from joblib.hashing import NumpyHasher

from cvwrapr_py.formula.table import Table
from cvwrapr_py.rng.stream import RNG

_PACKAGE = Path(__file__).parents[1]
_LOADS = ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_NAME")
_LOOKUPS = ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM")
_STORES = ("STORE_GLOBAL", "STORE_DEREF")
_ADDS_TO_A_LOG = ("append", "extend", "add", "put", "write")
_LOGS = (list, set, deque, Queue, IOBase)  # not all that has such a method: a Series adds with it


@functools.cache
def _own_source() -> int:
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py"))))


@functools.cache
def _release(name: str | None) -> Any:
    """What stands for the code of an installed module. None for a user's own, which may be edited at any time."""
    module, top = sys.modules.get(name or ""), (name or "").partition(".")[0]
    if top == "__main__":
        return None
    if top == _PACKAGE.name:
        return _own_source()
    file = Path(getattr(module, "__file__", None) or ".")
    if top in sys.stdlib_module_names:  # a user's statistics.py has such a name too
        standard = not file.is_absolute() or file.is_relative_to(sys.base_prefix)
        return sys.version if standard else None
    if "site-packages" not in file.parts and not file.is_relative_to(sysconfig.get_path("purelib")):
        return None
    # A package may have no version, or be installed again under the same one.
    source = file.read_bytes() if file.is_file() else b""
    return str(getattr(sys.modules.get(top), "__version__", None)), zlib.crc32(source)


def _class_release(kind: type) -> Any:
    """A class that `exec` made, in a namespace with no name, claims to be built in."""
    by_exec = kind.__module__ == "builtins" and "__module__" in vars(kind)
    return None if by_exec else _release(kind.__module__)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _imported(code: CodeType, home: dict[str, Any]) -> Iterator[ModuleType]:
    """What a function imports in its body. The two steps before an import give its level and its names."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            with suppress(ImportError):  # the function may guard it
                yield __import__(step.argval, home, None, names.argval, level.argval)


def _outside_values(function: FunctionType) -> dict[str, Any]:
    """The globals and closed-over variables that it reads. Those that it counts in or logs to are no input."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    read: dict[str, Any] = {}
    records = set()
    for code in _nested(function.__code__):
        for step, following in itertools.pairwise(dis.get_instructions(code)):
            if step.opname in _LOADS:
                name = step.argval
                read[name] = cells[name].cell_contents if name in cells else function.__globals__.get(name)
                if following.argval in _ADDS_TO_A_LOG and isinstance(read[name], _LOGS):
                    records.add(name)
            elif step.argrepr == "+=" and following.opname in _STORES:
                records.add(following.argval)
    return {name: value for name, value in read.items() if name not in records}


def _function_behind(attribute: Any) -> Any:
    """Those of a property, a cached one, or a static or class method. Any other attribute of a class is itself."""
    if isinstance(attribute, property):
        return attribute.fget, attribute.fset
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
        self._own_modules: list[ModuleType] = []
        self._names: set[str] = set()  # all that a user's code could look up in them

    def memoize(self, obj: Any) -> None:
        """Equal tuples hash alike, whether or not they are one object."""
        if not isinstance(obj, tuple):
            super().memoize(obj)

    def save(self, obj: Any) -> None:
        """joblib sorts a dict, whose order may be that of columns. A frozenset's order differs from run to run."""
        if type(obj) is dict:
            obj = list(obj.items())
        elif type(obj) is frozenset:
            obj = set(obj)
        elif isinstance(obj, MethodType):  # of which joblib takes only the name
            obj = obj.__func__, obj.__self__
        elif isinstance(obj, np.ma.MaskedArray):  # and of this only the data
            obj = obj.data, obj.mask
        super().save(obj)

    def _function(self, function: FunctionType) -> Any:
        """Its globals tell where it is from, since `functools.wraps` copies another function's names."""
        code, home = function.__code__, function.__globals__.get("__name__")
        if (release := _release(home)) is None:
            imported = [module for part in _nested(code) for module in _imported(part, function.__globals__)]
            defaults = function.__defaults__, function.__kwdefaults__
            return code, defaults, vars(function), _outside_values(function), imported
        # A library's wrapper may hold a user's function.
        return home, release, code.co_firstlineno, [cell.cell_contents for cell in function.__closure__ or ()]

    def _code(self, code: CodeType) -> Any:
        """Without its file and line numbers, so that it may move. The names of arguments say which gets what."""
        self._names.update(step.argval for step in dis.get_instructions(code) if step.opname in _LOOKUPS)
        self._names.update(value for value in code.co_consts if isinstance(value, str))  # for getattr
        arguments = code.co_argcount, code.co_kwonlyargcount, code.co_varnames, code.co_freevars
        return code.co_code, code.co_consts, code.co_names, code.co_exceptiontable, arguments

    def _module(self, module: ModuleType) -> Any:
        if (release := _release(module.__name__)) is None:
            self._own_modules.append(module)
        return module.__name__, release

    def with_modules(self, job: Any) -> str:
        """The hash of the job, and of each part of a user's module that some code names, as `helpers.prepare` does.

        Such a part may be a function that names more.
        """
        key = self.hash(job)
        done: set[tuple[str, str]] = set()
        while parts := [
            (module.__name__, name, value)
            for module in self._own_modules
            for name, value in sorted(vars(module).items())
            if name in self._names and not name.startswith("__") and (module.__name__, name) not in done
        ]:
            done.update((home, name) for home, name, _ in parts)
            key = self.hash((key, parts))
        return key

    def _class(self, kind: type) -> Any:
        name = kind.__module__, kind.__qualname__
        if (release := _class_release(kind)) is not None:
            return name, release
        own = {}
        for key, attribute in vars(kind).items():
            value = _function_behind(attribute)
            set_by_python = key.startswith(("__", "_abc_")) and not isinstance(value, FunctionType)
            set_by_library = hasattr(type(value), "__set_name__") and _class_release(type(value)) is not None
            if not set_by_python and not set_by_library:
                own[key] = value
        return name, kind.__bases__, own

    def _description(self, obj: Any) -> Any:
        if isinstance(obj, FunctionType) and obj is not _described:
            return self._function(obj)
        if isinstance(obj, type):
            return self._class(obj)
        if hasattr(type(obj), "cache_info"):  # from functools.cache, which is pickled by its name
            return obj.__wrapped__, {name: value for name, value in vars(obj).items() if not name.startswith("__")}
        if isinstance(obj, CodeType):
            return self._code(obj)
        if isinstance(obj, ModuleType):
            return self._module(obj)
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
    return hasher.with_modules(job), hasher.streams
