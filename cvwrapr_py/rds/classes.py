"""Which classes a file may name, and how one is found again by its name and fields, wherever it has moved."""

from __future__ import annotations

import dataclasses
import importlib
import pkgutil
import sys
from collections.abc import Collection, Iterator
from types import ModuleType
from typing import Any

import cvwrapr_py
from cvwrapr_py.rds.notes import NewerFormat

_PACKAGE = f"{cvwrapr_py.__name__}."
# The bridge's classes hold R's code, the estimators are scikit-learn's kind of object, and the last is a program.
_BARRED = tuple(_PACKAGE + name for name in ("rbridge", "estimators", "__main__"))


def _is_own_module(name: str) -> bool:
    return name.startswith(_PACKAGE) and not name.startswith(_BARRED)


def is_own(cls: type) -> bool:
    return _is_own_module(cls.__module__)


def described(value: Any) -> str:
    if callable(value) and hasattr(value, "__name__"):
        return f"the function {value.__name__}"
    name = type(value).__name__
    return f"an {name}" if name[0] in "AEIOUaeiou" else f"a {name}"


def declared(cls: Any) -> dict[str, Any] | None:
    """Each field's maker of a default, or None if it needs a value. None for a class that declares no fields."""
    if dataclasses.is_dataclass(cls):
        return {field.name: _default_maker(field) for field in dataclasses.fields(cls)}
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        defaults = {name: (lambda value=value: value) for name, value in cls._field_defaults.items()}
        return {name: defaults.get(name) for name in cls._fields}
    return None


def _default_maker(field: dataclasses.Field[Any]) -> Any:
    if field.default is not dataclasses.MISSING:
        return lambda: field.default
    return None if field.default_factory is dataclasses.MISSING else field.default_factory


def built_in_base(cls: type) -> type | None:
    """For a class that only adds methods or a heading to a frame, a dict, a tuple or a number."""
    import pandas as pd

    bases = (pd.DataFrame, pd.Series, dict, tuple, float)
    return None if declared(cls) is not None else next((base for base in bases if issubclass(cls, base)), None)


def stored_as(cls: type) -> type:
    """A private variant of a class that restores itself, such as some rows of a table, is stored as that class."""
    if hasattr(cls, "_restored"):
        return next(base for base in cls.__mro__ if not base.__name__.startswith("_"))
    return cls


def is_storable(cls: type) -> bool:
    """A private name may change at any time, so no file may rest on one."""
    if not is_own(cls) or cls.__name__.startswith("_"):
        return False
    return hasattr(cls, "_restored") or declared(cls) is not None or built_in_base(cls) is not None


def current_name(cls: type, stored: str) -> str:
    return getattr(cls, "_former_names", {}).get(stored, stored)


def fits(cls: type, name: str, fields: Collection[str]) -> bool:
    """Classes in different modules may share a name, so the fields must fit too."""
    if current_name(cls, name) != cls.__name__ or not is_storable(cls):
        return False
    known = declared(cls)
    if known is None or hasattr(cls, "_restored"):
        return True
    given = {current_name(cls, field) for field in fields}
    return given <= set(known) and all(default is not None for field, default in known.items() if field not in given)


def own_modules(package: ModuleType = cvwrapr_py) -> Iterator[ModuleType]:
    for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        if _is_own_module(found.name):
            yield (module := importlib.import_module(found.name))
            if found.ispkg:
                yield from own_modules(module)


def classes_in(module: ModuleType) -> list[type]:
    values = list(vars(module).values())
    return [value for value in values if isinstance(value, type) and value.__module__ == module.__name__]


def _modules_to_search(name: str) -> Iterator[ModuleType]:
    """The cheapest first. A result's own module loads nearly all the classes that it holds."""
    if name in dir(cvwrapr_py):
        getattr(cvwrapr_py, name)
    yield from [module for path, module in list(sys.modules.items()) if _is_own_module(path)]
    yield from own_modules()


_found: dict[tuple[str, tuple[str, ...]], type] = {}


def find_class(name: str, fields: tuple[str, ...]) -> type:
    if (name, fields) not in _found:
        candidates = (cls for module in _modules_to_search(name) for cls in classes_in(module))
        if (cls := next((cls for cls in candidates if fits(cls, name, fields)), None)) is None:
            raise NewerFormat(
                f"It holds a {name!r} with the fields {', '.join(fields)}, which this cvwrapr_py does not have. "
                "If a newer one wrote it, upgrade with: pip install -U cvwrapr_py"
            )
        _found[name, fields] = cls
    return _found[name, fields]
