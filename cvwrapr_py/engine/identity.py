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
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from joblib.hashing import NumpyHasher

from cvwrapr_py.formula.table import Table
from cvwrapr_py.rng.stream import RNG

_PACKAGE = Path(__file__).parents[1]
_LOADS = ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_NAME")
_STORES = ("STORE_GLOBAL", "STORE_DEREF")
_ADDS_TO_A_LOG = ("append", "extend", "add", "put", "write")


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


def _outside_values(function: FunctionType) -> dict[str, Any]:
    """The globals and closed-over variables that it reads. Those that it counts in or logs to are no input."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    read, written = {}, set()
    for code in _nested(function.__code__):
        steps = list(dis.get_instructions(code))
        for step, following in itertools.pairwise(steps):
            if step.opname in _STORES or (step.opname in _LOADS and following.argval in _ADDS_TO_A_LOG):
                written.add(step.argval)
            if step.opname not in _LOADS:
                continue
            name = step.argval
            value = cells[name].cell_contents if name in cells else function.__globals__.get(name)
            read[name] = value
            if isinstance(value, ModuleType) and _release(value.__name__) is None:  # as in `helpers.prepare(x)`
                read[f"{name}.{following.argval}"] = getattr(value, str(following.argval), None)
    return {name: value for name, value in read.items() if name not in written or callable(value)}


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
        own = {key: getattr(v, "__func__", getattr(v, "fget", v)) for key, v in vars(kind).items()}
        kept = {key: v for key, v in own.items() if isinstance(v, FunctionType) or not key.startswith("_")}
        return name, kind.__bases__, {key: v for key, v in kept.items() if not hasattr(type(v), "__set_name__")}

    def _description(self, obj: Any) -> Any:
        if isinstance(obj, FunctionType) and obj is not _described:
            return self._function(obj)
        if isinstance(obj, type):
            return self._class(obj)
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
